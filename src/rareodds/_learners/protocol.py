"""What rareodds needs from a learner, before and after it is fitted.

A class that inherits from these protocols gets their defaults, so the least that a learner has to
write is `Learner.fit` and `FittedLearner.logits`.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from typing import Any, Protocol, runtime_checkable

import numpy as np

from rareodds._core.contributions import Contributions
from rareodds._core.families.family import Family, family_of
from rareodds._core.labels import FamilyName, Labels
from rareodds._core.rows import Rows
from rareodds._core.splits import Split
from rareodds._features.frames import InputColumns
from rareodds._features.schema import Schema
from rareodds._features.value_counts import SampleCounts
from rareodds._learners.explainers.linear import LinearExplainer
from rareodds._learners.explainers.trees import TreeExplainer
from rareodds._learners.linear.model import PortableLinear
from rareodds._learners.trees.ensemble import PortableTrees
from rareodds._support.errors import InputError
from rareodds._support.findings.finding import Finding
from rareodds._support.types import Bools, Floats, Ints

#: A fitted learner as plain numbers, with no code.
Portable = PortableTrees | PortableLinear

#: Up to this many events, it is worth fitting four members so that no event is held out from all.
MAX_EVENTS_FOR_FOLDS = 3000
#: With few events, folds give every one of them a held-out score.
DEFAULT_FOLDS = 4


class KeepRateHandling(Enum):
    """How a learner is given an informed sample, whose keep rates differ by row."""

    #: It learns on top of the keep rates' logarithm. The pilot must read no column that the
    #: learner doesn't.
    OFFSETS = auto()
    #: Each negative counts in inverse proportion to its keep rate. This is right for any pilot.
    WEIGHTS = auto()
    #: It learns the sample as it is, and the pilot ships as a term of the score. The learner must
    #: have no monotone constraint, and must read every column that the pilot does.
    PILOT_TERM = auto()
    #: None of these suits it, so every negative is kept at one rate.
    UNIFORM = auto()


@dataclass(frozen=True)
class FoldPlan:
    """How to split the rows into those that train a member and those that it holds out."""

    #: The number of splits.
    count: int
    #: The share of the rows that each split holds out.
    share: float
    #: The seed that assigns the rows.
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
    #: Whether each row may be trained on. The others are only ever scored.
    trains: Bools
    splits: Sequence[Split]
    #: Set only for a learner that `takes_weights`.
    weight: Floats | None
    #: What to add to the event's logit in training, and to leave out afterwards. Set only for a
    #: learner whose keep rate handling is `OFFSETS`.
    offset: Floats | None
    #: Whether the rows have a time. A single split then holds out later rows than it trains on,
    #: and several splits hold out blocks of time.
    in_time: bool
    #: How much of the population each row stands for, if they differ.
    population_weight: Floats | None = None
    #: The counts for target encoding. Set only for a learner that `takes_counts`, and then no
    #: split divides an encoding fold.
    encoding_counts: SampleCounts | None = None
    #: The number of rows in the table from which these were sampled, or 0 if they were not.
    drawn_from: int = 0
    #: The log of the share of the population's negatives that train.
    log_keep_rate: float = 0.0
    #: Each row's group, if there are groups.
    groups: Ints | None = None
    #: Whether nothing of this fit will ship. Its one member only stands for those of a later fit.
    is_trial: bool = False
    #: Each row's number of events and its exposure. Set only where the outcome is a count.
    count: Floats | None = None
    exposure: Floats | None = None
    #: How much of the population each row stands for, if those that don't train count too. Set
    #: only for a learner that `balances`.
    inclusion_weight: Floats | None = None

    @property
    def family(self) -> Family:
        """The link, the loss and the curve of this kind of outcome."""
        return family_of(self.labels)

    @property
    def population(self) -> Rows:
        """The rows' outcomes and groups, weighted by how much of the population each stands for."""
        weight = self.weight if self.population_weight is None else self.population_weight
        return Rows(self.y, weight, groups=self.groups, count=self.count, exposure=self.exposure)

    @property
    def has_folds_in_time(self) -> bool:
        """Whether the splits hold out blocks of time, so that the members see the latest rows."""
        return self.in_time and len(self.splits) > 1

    def trainable_rows(self, side: Bools) -> Ints:
        """Return the positions of the rows on one side of a split that may be trained on."""
        return np.flatnonzero(side & self.trains)

    def count_held_out(self) -> int:
        """Return the number of held-out rows, summed over the splits."""
        return sum(int(split.held.sum()) for split in self.splits)

    @property
    def second_class(self) -> Bools:
        """Whether each row is of the second class, whose logit a scikit-learn estimator learns."""
        return np.asarray(self.y == self.labels.index)

    @property
    def second_class_offset(self) -> Floats | None:
        """The offsets, as they apply to the second class's logit."""
        return None if self.offset is None else self.offset * self.labels.sign


class Explainer(Protocol):
    """Divides the second class's logit into a contribution from each feature."""

    @property
    def names(self) -> list[str]:
        """The names of the features, in the order of their contributions."""

    def weigh(self, X: Any, weight: Floats, threads: int) -> Floats:
        """Return each leaf's weight in the population that these weighted rows stand for."""

    def contributions(self, X: Any, leaf_weights: Floats | None, threads: int) -> Contributions:
        """Return the rows' contributions.

        The baseline is the population that gave these leaf weights, or else the training rows.
        """


class FittedLearner(Protocol):
    """A fitted learner, as a function from rows to the event's logit on the sampled scale.

    For counts, the logarithm of the population's rate takes the place of that logit.
    """

    def logits(self, X: Any) -> Floats:
        """Return the event's logit for each row."""

    def expect_rows(self, count: float) -> None:
        """Announce work that its own calls won't show in time, as a number of rows to score.

        A learner that uses the tree scorer counts it toward starting the compiled kernels.
        """
        return

    def estimators(self) -> list[Any]:
        """Return what the user gets as ``estimators_``."""
        return [self]

    @property
    def name(self) -> str:
        """What messages call it."""
        return type(self.estimators()[0]).__name__

    @property
    def from_probabilities(self) -> bool:
        """Whether the logits come from probabilities, which may be exactly 0 or 1."""
        return False

    @property
    def reads_through_schema(self) -> bool:
        """Whether it reads X through the schema, so that any table with those columns will do."""
        return False

    @property
    def needs_typical_values(self) -> bool:
        """Whether missing values must be filled in where training had none.

        Otherwise it would read them as some extreme value.
        """
        return False

    @property
    def missing_marker(self) -> float | None:
        """The number that the user has told it a missing value is, if any.

        It then stands in for a new missing value, in place of the median.
        """
        return None

    def native_probabilities(self, X: Any) -> Floats | None:
        """Return both classes' probabilities as it gives them itself, if they match `logits`."""
        return None

    def portable(self, schema: Schema | None) -> Portable | None:
        """Return the form in which it is saved and exported, if it has one."""
        return None

    def explainers(self, schema: Schema | None, input_columns: InputColumns) -> list[Explainer]:
        """Return an explainer for each logit that it averages, or none if it can't be explained."""
        portable = self.portable(schema)
        if isinstance(portable, PortableLinear):
            return [LinearExplainer(portable)]
        if isinstance(portable, PortableTrees) and portable.ensemble.is_plain:
            return [TreeExplainer(portable)]
        return []

    def on_one_thread(self) -> "FittedLearner":
        """Return a version of it that uses one thread, for a process that has one core."""
        return self


#: A member, as a function from positions in the training set to the event's logits.
Member = Callable[[Ints], Floats]


@dataclass(frozen=True)
class LearnerFit:
    """What a fit gives: the members that score the held-out rows, and what may ship."""

    #: One for each split. It has never seen that split's held-out rows.
    members: list[Member]
    #: The average of the members. A learner that `is_calibrated` gives its fit on all rows instead.
    fitted: FittedLearner
    #: One more fit, on the whole sample. It ships only if it is found to score as the members do.
    refit: FittedLearner | None = None
    #: With target encoding, `fitted` has counted the labels of rows that did not train. This gives
    #: its logits for such rows with their own labels left out.
    without_own_labels: Member | None = None
    #: The seconds that one model took, which is all that a user would fit without rareodds.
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
    def families(self) -> tuple[FamilyName, ...]:
        """The kinds of outcome that it can learn."""
        return ("binomial",)

    def refusal(self, family: FamilyName) -> InputError | None:
        """Return the error for a family that it can't learn, if it knows a particular reason."""
        return None

    @property
    def keep_rate_handling(self) -> KeepRateHandling:
        """How it must be given an informed sample."""
        return KeepRateHandling.WEIGHTS if self.takes_weights else KeepRateHandling.UNIFORM

    @property
    def takes_weights(self) -> bool:
        """Whether rows can count unequally."""
        return False

    @property
    def takes_counts(self) -> bool:
        """Whether it uses target encoding, from the counts of `columns_to_count`."""
        return False

    @property
    def gives_probabilities(self) -> bool:
        """Whether its margin is meant as a logit, and not only as a ranking."""
        return True

    @property
    def is_calibrated(self) -> bool:
        """Whether it fits the population's own likelihood, so that the formula is all it needs."""
        return False

    @property
    def balances(self) -> bool:
        """Whether it sets its own level by the rows that don't train, and so needs many of them."""
        return False

    @property
    def sample_multiple(self) -> float:
        """How many times the usual number of negatives for each event it gets by default."""
        return 1.0

    def prepared(self, seed: int, n_jobs: int | None) -> "Learner":
        """Check it, and return a copy with this seed and these threads where it has none."""
        return self

    def schema(self, X: Any, y: Bools) -> Schema | None:
        """Return the features that it reads, or None if they are unknown, as for raw text."""
        try:
            return Schema.fit(X)
        except (ValueError, TypeError, AttributeError):
            return None

    def lasting_features(self, schema: Schema, X: Any, population_rows: float) -> Schema:
        """Return its schema without what won't hold for new rows, if it can leave that out.

        That is ids, the columns that a history stands in for, and the single days of dates.
        X may be a sample, in the table's order, of a population with so many rows.
        """
        return schema

    def confirms(self, fitted: Any, X: Any, y: Bools, names: Sequence[str]) -> bool:
        """Whether an estimator that it has fitted does read these columns of its `schema`."""
        return True

    def columns_to_count(self, schema: Schema) -> list[str]:
        """Return the columns whose values must be counted over all rows, even those not kept."""
        return []

    def columns_that_may_be_codes(self, X: Any, schema: Schema) -> list[str]:
        """Return the columns that it takes for numbers, and could be told to read as categories."""
        return []

    def ignoring(self, columns: Sequence[str], X: Any) -> "Learner | None":
        """Return a learner that does not read these columns of X, if it can be told not to."""
        return None

    def folds(self, usual: FoldPlan) -> FoldPlan:
        """Return the splits that suit it, given those that suit the sample."""
        return usual

    def stopped_at(self, fit: LearnerFit) -> int | None:
        """Return the number of trees at which a fit of one member stopped early, if it did."""
        return None

    def with_trees(self, count: int, fit: LearnerFit) -> "Learner":
        """Return a copy that never stops early, for a learner that `stopped_at` some number.

        It grows `count` trees, which is that number or more, unless its own limit is lower.
        """
        return self

    def standalone_splits(self, rows: Rows, labels: Labels, seed: int) -> list[Split]:
        """Return the splits that it makes as a bare learner, if it makes any."""
        return []


def wrong_family(learner: Learner, family: FamilyName) -> InputError:
    """Describe a learner that can't learn this kind of outcome."""
    if refusal := learner.refusal(family):
        return refusal
    if family == "poisson":
        return InputError(
            f"This {learner.name} learns two classes, so it can't learn counts.",
            "Use Poisson, a regressor with a Poisson loss, or BoostedTrees with no Pipeline or "
            "search around it.",
            cli="Use --model boost or --model poisson.",
        )
    return InputError(
        f"{learner.name} is not a classifier.",
        "Pass a classifier. For counts, give it to a DownsampledRegressor.",
    )
