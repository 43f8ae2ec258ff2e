"""Which of a file's columns a learner gets."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from sklearn.base import clone

from rareodds._core.errors import InputError
from rareodds._core.rules import Rule
from rareodds._files.labelled import LabelledTable
from rareodds._files.rule_columns import read_by_rule
from rareodds._learners.boosted import BoostedTrees
from rareodds._learners.builtin import TreeClassifier


@dataclass(frozen=True)
class LearningOptions:
    """How to learn from a file."""

    learner: TreeClassifier = field(default_factory=BoostedTrees)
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


@dataclass(frozen=True)
class Features:
    """The columns of X, and the learner that reads them."""

    columns: list[str]
    learner: TreeClassifier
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
        categorical = table.find_all(learning.categorical)
        numeric = table.find_all(learning.numeric)
        if idle := [name for name in (*categorical, *numeric) if name in others]:
            flag = "--categorical" if idle[0] in categorical else "--numeric"
            raise InputError(f"{flag} names {idle[0]!r}, which is no feature.", "Drop one flag.")
        if both := set(categorical) & set(numeric):
            raise InputError(f"--categorical and --numeric both name {min(both)!r}.", "Drop one.")
        declared = set(table.source.nominal) - {*others, *numeric, *categorical}
        categorical += [name for name in features if name in declared]
        table.types.force(dict.fromkeys(numeric, "float"))
        table.types.watch([name for name in features if name not in categorical])
        ignored = [name for name in read_by_rule(rule, labelled) if name in others]
        learner = clone(learning.learner).set_params(
            categorical_features=categorical or None, ignored_features=ignored or None
        )
        return cls(features + ignored, learner, identifier)
