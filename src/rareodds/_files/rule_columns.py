"""The columns of a file that a decision rule reads."""

import pyarrow as pa

from rareodds._core import checks
from rareodds._core.periods import UNITS
from rareodds._core.rules import Rule, read_rule, rule_columns, with_columns
from rareodds._features.rule_inputs import with_rule_columns
from rareodds._files.labelled import LabelledTable, Part
from rareodds._files.table import Table


def bind_rule(threshold: Rule | float | str, table: Table) -> Rule | float:
    """The rule, with its columns spelled as the table spells them. A period may be a unit."""
    return with_columns(read_rule(threshold), table.find, lambda per: table.look_up(per) or per)


def read_by_rule(rule: Rule | float, labelled: LabelledTable) -> list[str]:
    """The table's columns that the rule reads."""
    names = [name for name in rule_columns(rule) if name in labelled.table.names]
    time = labelled.time and labelled.table.schema([labelled.time]).types[0]
    dated = bool(time) and pa.types.is_temporal(time)
    return [name for name in names if not (dated and name in UNITS)]


def check_rule_columns(rule: Rule | float, part: Part) -> None:
    """Refuse a bad cost or period while its row in the file is still known."""
    if rule_columns(rule):
        with checks.rows_at(part.positions):
            with_rule_columns(part.rows, rule, part.batch.typed)
