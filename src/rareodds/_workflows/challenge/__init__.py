"""Comparing fitted models on one table: a champion, and its challengers.

`workflow.py` has `compare_models`, and the steps that it shares with the command. `lineup.py`
checks that the models can be compared, and `overlap.py` whether they have seen the rows. `swaps.py`
sets two models' alerts against each other, and `verdict.py` words the outcome. `result.py` has the
results.
"""
