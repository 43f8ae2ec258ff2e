"""The columns of X that a decision rule reads: periods and costs."""

from typing import Any

import numpy as np

from rareodds._core.rows import Rows
from rareodds._core.thresholds.rules import (
    Costs,
    Rule,
    attach_rule_columns,
    costs_per_row,
    rule_columns,
    worth_flagging,
)
from rareodds._features.frames import named_columns
from rareodds._features.records import as_records, columns_of_records
from rareodds._support.types import Bools, Floats


def with_rule_columns(rows: Rows, rule: Rule | float | None, X: Any) -> Rows:
    """Return the rows with the periods or the costs that the rule reads from X."""
    return attach_rule_columns(rule, rows, named_columns(X, rule_columns(rule)))


def flag_by_costs(p: Floats, rule: Costs, X: Any) -> Bools:
    """Flag each row by its own costs, which the rule reads from a table or from records."""
    names = rule_columns(rule)
    records = as_records(X)
    columns = named_columns(X, names) if records is None else columns_of_records(records, names)
    costs = costs_per_row(rule, len(p), columns)
    return np.asarray(worth_flagging(p, *costs))
