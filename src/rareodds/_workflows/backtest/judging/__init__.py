"""Measuring each policy, in each period and in all the periods together.

`judge.py` has what every judge does. `probabilities.py` also judges alerts, and any cap.
`rates.py` judges the rates of counts.
"""
