"""Telling a column that is broken from one that has merely drifted.

`values` counts what the bins can't show, `takeover` finds a single value that has taken a column
over, `units` finds the factor of a new unit, and `diagnosis` names the fault.
"""
