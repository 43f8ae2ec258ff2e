"""The columns of X that a decision rule reads: periods and costs."""

from typing import Any

import numpy as np

from rareodds._core.rows import Rows
from rareodds._core.rules import Costs, Rule, attach, costs_per_row, rule_columns, worth_flagging
from rareodds._core.types import Bools, Floats
from rareodds._features.frames import named_columns
from rareodds._features.records import as_records, require_keys


def with_rule_columns(rows: Rows, rule: Rule | float, X: Any) -> Rows:
    """Add the periods or costs that the rule reads from X to the rows."""
    return attach(rule, rows, named_columns(X, rule_columns(rule)))


def flag_by_costs(p: Floats, rule: Costs, X: Any) -> Bools:
    """Flag each row by its own costs."""
    names = rule_columns(rule)
    if (records := as_records(X)) is None:
        columns = named_columns(X, names)
    else:
        for at, record in enumerate(records):
            require_keys(record, names, at + 1)
        columns = {name: [record[name] for record in records] for name in names}
    costs = costs_per_row(rule, len(p), columns)
    return np.asarray(worth_flagging(p, *costs))
