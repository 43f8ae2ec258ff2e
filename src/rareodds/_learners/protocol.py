"""What rareodds needs from a learner, and from what it has learnt.

A class that inherits from these protocols gets their defaults, so the least that a learner has to
write is `Learner.fit` and `Margin.logits`.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Protocol, runtime_checkable

import numpy as np

from rareodds._core.labels import Labels
from rareodds._core.rows import Rows
from rareodds._core.splits import Split
from rareodds._core.types import Bools, Floats, Ints
from rareodds._features.schema import Schema
from rareodds._learners.ensemble import PortableTrees


@dataclass(frozen=True)
class Folds:
    """How many splits to make, the share that each holds out, and the seed that places the rows."""

    count: int
    share: float
    seed: int
    #: The most members that the learner can have, whatever ``cv`` asks for.
    most: int | None = None


@dataclass(frozen=True)
class TrainingSet:
    """A sample as a learner gets it."""

    #: The rows, in the type that the user passed.
    X: Any
    #: Whether each row is an event.
    y: Bools
    labels: Labels
    #: What the learner's `schema` gave.
    schema: Schema | None
    #: The rows that may be learnt from. The others are only ever scored.
    trains: Bools
    splits: Sequence[Split]
    #: Set only for a learner that `takes_weights`.
    weight: Floats | None
    #: Set only for a learner that `takes_offsets`: what to add to the event's logit in training,
    #: and to leave out afterwards.
    offset: Floats | None
    #: Whether the held-out rows are later in time than the others.
    in_time: bool

    def usable(self, side: Bools) -> Ints:
        """The positions of the rows on one side of a split that may be learnt from."""
        return np.flatnonzero(side & self.trains)

    @property
    def second_class(self) -> Bools:
        """Whether each row is of the second class, whose logit a scikit-learn estimator learns."""
        return np.asarray(self.y == self.labels.index)

    @property
    def second_class_offset(self) -> Floats | None:
        """The offsets of that class's logit."""
        return None if self.offset is None else self.offset * self.labels.sign


class Margin(Protocol):
    """A fitted learner, as a function from rows to the event's logit on the sampled scale."""

    def logits(self, X: Any) -> Floats:
        """The event's logit for each row."""

    def shown(self) -> Any:
        """What the user gets as ``estimator_``."""
        return self

    @property
    def bounded(self) -> bool:
        """Whether the logits come from probabilities, which may be exactly 0 or 1."""
        return False

    @property
    def encodes(self) -> bool:
        """Whether it reads X through the schema, so that any table with those columns will do."""
        return False

    def own_probabilities(self, X: Any) -> Floats | None:
        """Both classes' probabilities as it gives them itself, if those stand for `logits`."""
        return None

    def portable(self, schema: Schema | None) -> PortableTrees | None:
        """The form in which it is saved and exported, if it has one."""
        return None

    def on_one_thread(self) -> "Margin":
        """The same function, for a process that has one core."""
        return self


#: The event's logits that one split's model gives to some rows of the training set.
Member = Callable[[Ints], Floats]


@dataclass(frozen=True)
class LearnerFit:
    """What ships, and for each split the member that was blind to its held-out rows."""

    margin: Margin
    members: list[Member]
    #: Whether what ships is the average of the members, and not a fit of its own.
    averaged: bool


@runtime_checkable
class Learner(Protocol):
    """A way to learn. No method changes it, so one learner serves any number of fits."""

    def fit(self, training: TrainingSet) -> LearnerFit:
        """Learn one member for each split, and the model that ships."""

    @property
    def name(self) -> str:
        """What messages and reports call it."""
        return type(self).__name__

    @property
    def takes_offsets(self) -> bool:
        """Whether it can learn a logit on top of a given one."""
        return False

    @property
    def takes_weights(self) -> bool:
        """Whether rows can count unequally."""
        return False

    @property
    def gives_probabilities(self) -> bool:
        """Whether its margin is meant as a logit, and not only as a ranking."""
        return True

    @property
    def constrained(self) -> bool:
        """Whether its margin must rise or fall with some column."""
        return False

    def prepared(self, seed: int, n_jobs: int | None) -> "Learner":
        """Check it, and give it this seed and these threads wherever it has none of its own."""
        return self

    def schema(self, X: Any, y: Bools) -> Schema | None:
        """The columns that it reads. None if that is unknown, as for raw text."""
        try:
            return Schema.fit(X)
        except (ValueError, TypeError, AttributeError):
            return None

    def ignoring(self, columns: Sequence[str]) -> "Learner | None":
        """A learner that leaves these columns of X alone, if it can be told to."""
        return None

    def folds(self, usual: Folds) -> Folds:
        """The splits that suit it, given those that suit the sample."""
        return usual

    def own_splits(self, rows: Rows, labels: Labels, seed: int) -> list[Split]:
        """The splits that it makes when it is fitted outside rareodds, if any."""
        return []

    def class_weights(self) -> list[str]:
        """The settings by which it shifts the odds itself."""
        return []
