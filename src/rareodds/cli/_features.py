"""Which of a file's columns a learner gets."""

from dataclasses import dataclass
from typing import Any

import pyarrow as pa

from rareodds._core import checks
from rareodds._core.errors import InputError
from rareodds._core.periods import UNITS
from rareodds._core.rules import Rule, rule_columns
from rareodds._files.table import Table
from rareodds._models.classifier import with_rule_columns
from rareodds.cli._arguments import find_all, make_learner
from rareodds.cli._console import note
from rareodds.cli._flags import Learning
from rareodds.cli._labelled import Labelled, Part


def read_by_rule(rule: Rule | float, labelled: Labelled) -> list[str]:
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


@dataclass(frozen=True)
class Features:
    """The columns of X, and the learner that reads them."""

    columns: list[str]
    learner: Any
    id: str | None

    @classmethod
    def choose(cls, labelled: Labelled, flags: Learning, rule: Rule | float) -> "Features":
        """Every column that has no other role, and those that the rule reads."""
        table = labelled.table
        identifier = flags.id and table.find(flags.id)
        unnamed = [name for name in table.unnamed if name not in {*labelled.reserved, identifier}]
        if unnamed:
            note(f"note: a column with no name is not a feature ({', '.join(unnamed)})")
        others = {*labelled.reserved, *unnamed, identifier}
        features = [name for name in table.names if name not in others]
        if not features:
            raise InputError(
                f"{table.label} has no column left to learn from.",
                "Drop fewer columns, or check the delimiter.",
            )
        categorical = find_all(table, flags.categorical)
        if idle := [name for name in categorical if name in others]:
            raise InputError(
                f"--categorical names {idle[0]!r}, which is no feature.", "Drop one flag."
            )
        # One stray word must not turn measurements into thousands of categories.
        table.types.force(
            {n: "float" for n in features if table.types.measures(n) and n not in categorical}
        )
        ignored = [name for name in read_by_rule(rule, labelled) if name in others]
        return cls(features + ignored, make_learner(flags, categorical, ignored), identifier)

    def row_bytes(self, table: Table) -> float:
        """Roughly what a row of X takes in memory."""
        types = table.schema(self.columns).types
        return float(
            sum(max(t.bit_width // 8, 4) if pa.types.is_primitive(t) else 24 for t in types)
        )
