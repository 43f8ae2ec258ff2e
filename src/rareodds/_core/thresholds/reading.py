"""Reading a rule or a threshold from a user's argument, and to and from plain values."""

from collections.abc import Mapping
from dataclasses import fields
from typing import Any

import numpy as np

from rareodds._core import checks
from rareodds._core.thresholds.rules import (
    Costs,
    MaxAlertRate,
    MaxAlerts,
    MaxF,
    MinPrecision,
    MinRecall,
    Rule,
)
from rareodds._support.errors import InputError
from rareodds._support.results import to_json_values

_RULES_BY_NAME = {
    rule.__name__: rule for rule in (MaxF, MinPrecision, MinRecall, MaxAlertRate, MaxAlerts, Costs)
}


def read_rule(threshold: Any) -> Rule | float:
    """Check a `threshold` argument: "f1", a probability or a rule."""
    if isinstance(threshold, Rule):
        return threshold
    if isinstance(threshold, str) and threshold == "f1":
        return MaxF()
    return read_threshold(threshold)


def read_threshold(threshold: Any) -> float:
    """Check a threshold that is no rule."""
    # A threshold that flags nothing may lie one rounding step above 1.
    if checks.is_number(threshold) and 0 <= threshold <= np.nextafter(1, 2):
        return float(threshold)
    raise InputError(
        f"The threshold can't be {threshold!r}.",
        'Give a probability in [0, 1], "f1", or a rule such as MinPrecision(0.9).',
        cli="Give a probability in [0, 1].",
    )


def rule_to_dict(rule: Rule | float) -> dict[str, Any]:
    """Write a rule as plain values."""
    if not isinstance(rule, Rule):
        return {"name": "fixed", "threshold": rule}
    values = {field.name: to_json_values(getattr(rule, field.name)) for field in fields(rule)}
    return {"name": type(rule).__name__, **values}


def rule_from_dict(stored: Mapping[str, Any]) -> Rule | float:
    """Undo `rule_to_dict`."""
    if stored["name"] == "fixed":
        return read_rule(stored["threshold"])
    rule_class = _RULES_BY_NAME[stored["name"]]
    arguments = {field.name: stored[field.name] for field in fields(rule_class)}
    return read_rule(rule_class(**arguments))
