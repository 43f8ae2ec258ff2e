"""Keeping a learner from what holds only for the training rows: their days, and their ids."""
