"""Judging expected counts against actual ones: `evaluate_counts`."""
