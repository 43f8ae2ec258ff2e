"""Judging probabilities against labels: `evaluate`, `compare` and `scorer`."""
