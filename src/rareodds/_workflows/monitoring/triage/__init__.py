"""Turning what a run has found into one ordered list of what to do.

Whatever deserves a warning is a `problems.Problem`. `changes` makes those that the labels and the
scores show, and `alerts` those of the alerts. `dating` says since when one has lasted. `ordering`
sorts them all, and makes the steps that the page, the terminal and the JSON show.
"""
