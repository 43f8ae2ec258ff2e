"""The columns of a file that a rule reads: its costs, or the periods of its alert budget."""

from typing import overload

from rareodds._core import checks
from rareodds._core.periods import UNITS
from rareodds._core.thresholds.reading import read_rule
from rareodds._core.thresholds.rules import Rule, rule_columns, with_columns
from rareodds._features.rule_inputs import with_rule_columns
from rareodds._files.roles.labelled import LabelledBatch, LabelledTable
from rareodds._files.roles.time_column import has_dates
from rareodds._files.table import Table


@overload
def bind_rule(
    threshold: Rule | float | str, table: Table, time: str | None = None
) -> Rule | float: ...


@overload
def bind_rule(threshold: None, table: Table, time: str | None = None) -> None: ...


def bind_rule(
    threshold: Rule | float | str | None, table: Table, time: str | None = None
) -> Rule | float | None:
    """Return the rule with its columns spelled as the table spells them. `time` names a column.

    A model of counts has no rule, so None stays None.
    """
    if threshold is None:
        return None

    def find_period(period: str) -> str:
        # Where the rows have dates, "day" is the unit, even beside a column called "Day".
        if period in UNITS and _holds_dates(table, time):
            return period
        return table.look_up(period) or period

    return with_columns(read_rule(threshold), table.find, find_period)


def columns_read_by(rule: Rule | float | None, labelled: LabelledTable) -> list[str]:
    """Return the table's columns that the rule reads."""
    table = labelled.table
    names = [name for name in rule_columns(rule) if name in table.names]
    if _holds_dates(table, labelled.time):
        # Where the rows have dates, "day" is the unit, even if a column has that name too.
        return [name for name in names if name not in UNITS]
    return names


def check_rule_columns(rule: Rule | float | None, batch: LabelledBatch) -> None:
    """Refuse a bad cost or period while its row in the file is still known."""
    if rule_columns(rule):
        with checks.rows_at(batch.positions):
            with_rule_columns(batch.rows, rule, batch.columns.typed)


def _holds_dates(table: Table, name: str | None) -> bool:
    column = table.find_if_named(name)
    return column is not None and has_dates(table, column)
