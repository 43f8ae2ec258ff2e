"""What rareodds needs from a learner, and from what it has learnt.

A class that inherits from these protocols gets their defaults, so the least that a learner has to
write is `Learner.fit` and `Margin.logits`.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from typing import Any, Protocol, runtime_checkable

import numpy as np

from rareodds._core.contributions import Contributions
from rareodds._core.labels import Labels
from rareodds._core.results import Finding
from rareodds._core.rows import Rows
from rareodds._core.splits import Split
from rareodds._core.types import Bools, Floats, Ints
from rareodds._features.frames import Header
from rareodds._features.schema import Schema
from rareodds._features.value_counts import SampleCounts
from rareodds._learners.ensemble import PortableTrees
from rareodds._learners.explainers.linear import LinearExplainer
from rareodds._learners.explainers.trees import TreeExplainer
from rareodds._learners.linear import PortableLinear

#: What a learner has learnt, in a form that holds no code.
Portable = PortableTrees | PortableLinear

#: Up to this many positives, holding some out for good would cost more than four fits do.
SCARCE = 3000


class Route(Enum):
    """How a learner meets keep rates that differ by row."""

    #: It learns on top of their logarithm. The pilot must read no column that it doesn't.
    OFFSETS = auto()
    #: Each negative counts in inverse proportion to its keep rate. This is right for any pilot.
    WEIGHTS = auto()
    #: It learns the sample as it is, and the pilot ships as a term of the score. It must have no
    #: monotone constraint, and must read every column that the pilot does.
    PILOT_TERM = auto()
    #: None of these suits it, so every negative is kept at one rate.
    UNIFORM = auto()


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
    #: Set only on the route of offsets: what to add to the event's logit in training, and to leave
    #: out afterwards.
    offset: Floats | None
    #: Whether the held-out rows are later in time than the others.
    in_time: bool
    #: How much of the population each row stands for, if they differ.
    population_weight: Floats | None = None
    #: Set only for a learner that `takes_counts`. No split then divides a part.
    counts: SampleCounts | None = None
    #: The rows of the table from which these were sampled, if they were.
    drawn_from: int = 0
    #: The log of the share of the population's negatives that train.
    log_keep_rate: float = 0.0
    #: Rows of one group are not independent.
    groups: Ints | None = None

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


class Explainer(Protocol):
    """Splits the second class's logit among the columns."""

    @property
    def names(self) -> list[str]:
        """Those columns."""

    def weigh(self, X: Any, weight: Floats, threads: int) -> Floats:
        """The weight of its leaves in the population that these rows stand for."""

    def contributions(self, X: Any, leaves: Floats | None, threads: int) -> Contributions:
        """Set against leaves of these weights, or else against the rows that it was trained on."""


class Margin(Protocol):
    """A fitted learner, as a function from rows to the event's logit on the sampled scale."""

    def logits(self, X: Any) -> Floats:
        """The event's logit for each row."""

    def shown(self) -> list[Any]:
        """What the user gets as ``estimators_``."""
        return [self]

    @property
    def name(self) -> str:
        """What messages call it."""
        return type(self.shown()[0]).__name__

    @property
    def bounded(self) -> bool:
        """Whether the logits come from probabilities, which may be exactly 0 or 1."""
        return False

    @property
    def encodes(self) -> bool:
        """Whether it reads X through the schema, so that any table with those columns will do."""
        return False

    @property
    def needs_typical_values(self) -> bool:
        """Whether it takes a gap in a column that had none in training for some extreme value."""
        return False

    def own_probabilities(self, X: Any) -> Floats | None:
        """Both classes' probabilities as it gives them itself, if those stand for `logits`."""
        return None

    def portable(self, schema: Schema | None) -> Portable | None:
        """The form in which it is saved and exported, if it has one."""
        return None

    def explainers(self, schema: Schema | None, header: Header) -> list[Explainer]:
        """One for each of the logits that it averages. None at all if it can't be explained."""
        learnt = self.portable(schema)
        if isinstance(learnt, PortableLinear):
            return [LinearExplainer(learnt)]
        return [TreeExplainer(learnt)] if learnt and learnt.ensemble.is_plain else []

    def on_one_thread(self) -> "Margin":
        """The same function, for a process that has one core."""
        return self


#: The event's logits that one split's model gives to some rows of the training set.
Member = Callable[[Ints], Floats]


@dataclass(frozen=True)
class LearnerFit:
    """For each split the member that was blind to its held-out rows, and what may ship."""

    members: list[Member]
    #: The average of the members, as `average_of` gives it, unless the learner `is_calibrated`.
    margin: Margin
    #: One more fit, on the whole sample. It ships only if it is found to score as they do.
    refit: Margin | None = None
    #: If `margin` holds the labels of rows that did not train: its logits without a row's own.
    blind: Member | None = None
    #: If it fitted several models where one would do without rareodds: the seconds of one.
    seconds_of_one: float | None = None
    findings: Sequence[Finding] = ()


@runtime_checkable
class Learner(Protocol):
    """A way to learn. No method changes it, so one learner serves any number of fits."""

    def fit(self, training: TrainingSet) -> LearnerFit:
        """Learn one member for each split."""

    @property
    def name(self) -> str:
        """What messages and reports call it."""
        return type(self).__name__

    @property
    def route(self) -> Route:
        """How it is to meet an informed sample."""
        return Route.WEIGHTS if self.takes_weights else Route.UNIFORM

    @property
    def takes_weights(self) -> bool:
        """Whether rows can count unequally."""
        return False

    @property
    def takes_counts(self) -> bool:
        """Whether it encodes columns of many values, from the counts of `columns_to_count`."""
        return False

    @property
    def gives_probabilities(self) -> bool:
        """Whether its margin is meant as a logit, and not only as a ranking."""
        return True

    @property
    def is_calibrated(self) -> bool:
        """Whether it fits the population's own likelihood, so that the formula is all it needs."""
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

    def confirms(self, fitted: Any, X: Any, y: Bools, names: Sequence[str]) -> bool:
        """Whether an estimator that it has fitted does read these columns of its `schema`."""
        return True

    def columns_to_count(self, schema: Schema) -> list[str]:
        """The columns whose values it wants counted over all rows, the discarded ones included."""
        return []

    def ignoring(self, columns: Sequence[str], X: Any) -> "Learner | None":
        """A learner that leaves these columns of X alone, if it can be told to."""
        return None

    def folds(self, usual: Folds) -> Folds:
        """The splits that suit it, given those that suit the sample."""
        return usual

    def own_splits(self, rows: Rows, labels: Labels, seed: int) -> list[Split]:
        """The splits that it makes when it is fitted outside rareodds, if any."""
        return []
