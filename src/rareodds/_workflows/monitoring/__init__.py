"""Watching a model on new rows, with their labels or without."""
