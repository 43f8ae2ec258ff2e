"""Which of a file's columns a learner gets."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import Any

from sklearn.base import clone

from rareodds._core.errors import InputError
from rareodds._core.rules import Rule
from rareodds._files.labelled import LabelledTable
from rareodds._files.rule_columns import read_by_rule
from rareodds._files.table import Table
from rareodds._learners.boosted import BoostedTrees
from rareodds._learners.builtin import BuiltinClassifier


@dataclass(frozen=True)
class LearningOptions:
    """How to learn from a file."""

    learner: BuiltinClassifier = field(default_factory=BoostedTrees)
    #: Columns of numbers that are really codes.
    categorical: Sequence[str] | None = None
    #: The column that identifies a row, and is no feature.
    id: str | None = None
    gap: str | None = None
    seed: int = 0
    #: The memory to plan for, such as "4GB". By default what is free.
    memory: str | None = None
    #: Columns of digits that are really amounts.
    numeric: Sequence[str] | None = None
    #: Columns with which the event's probability may only rise, and only fall.
    increasing: Sequence[str] | None = None
    decreasing: Sequence[str] | None = None


@dataclass(frozen=True)
class Features:
    """The columns of X, and the learner that reads them."""

    columns: list[str]
    learner: BuiltinClassifier
    id: str | None

    @classmethod
    def choose(
        cls, labelled: LabelledTable, learning: LearningOptions, rule: Rule | float
    ) -> "Features":
        """Every column that has no other role, and those that the rule reads."""
        table = labelled.table
        identifier = learning.id and table.find(learning.id)
        unnamed = [name for name in table.unnamed if name not in {*labelled.reserved, identifier}]
        if unnamed:
            table.observer.note(
                f"note: a column with no name is not a feature ({', '.join(unnamed)})"
            )
        others = {*labelled.reserved, *unnamed, identifier}
        features = [name for name in table.names if name not in others]
        if not features:
            raise InputError(
                f"{table.label} has no column left to learn from.",
                "Drop fewer columns, or check the delimiter.",
            )
        categorical, numeric = _opposites(table, learning, "categorical", "numeric", others)
        rising, falling = _opposites(table, learning, "increasing", "decreasing", others)
        declared = set(table.source.nominal) - {*others, *numeric, *categorical}
        categorical += [name for name in features if name in declared]
        table.types.force(dict.fromkeys(numeric, "float"))
        table.types.watch([name for name in features if name not in categorical])
        ignored = [name for name in read_by_rule(rule, labelled) if name in others]
        learner = clone(learning.learner).set_params(
            categorical_features=categorical or None, ignored_features=ignored or None
        )
        if rising or falling:
            learner.set_params(monotonic_cst=dict.fromkeys(rising, 1) | dict.fromkeys(falling, -1))
        return cls(features + ignored, learner, identifier)


def _opposites(
    table: Table, learning: LearningOptions, first: str, second: str, no_features: Collection[Any]
) -> tuple[list[str], list[str]]:
    """The features that two flags name, of which no column can have both."""
    named = {flag: table.find_all(getattr(learning, flag)) for flag in (first, second)}
    for flag, names in named.items():
        if idle := [name for name in names if name in no_features]:
            raise InputError(f"--{flag} names {idle[0]!r}, which is no feature.", "Drop one flag.")
    if both := set(named[first]) & set(named[second]):
        raise InputError(f"--{first} and --{second} both name {min(both)!r}.", "Drop one.")
    return named[first], named[second]
