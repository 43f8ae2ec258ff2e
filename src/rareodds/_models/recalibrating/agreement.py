"""How well a model's predictions agree with labelled rows, in their level and in their order."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np

from rareodds._core.families.family import POISSON
from rareodds._core.metrics import estimates
from rareodds._core.metrics.intervals import VarianceEstimator, slope_of
from rareodds._core.metrics.ranked_rows import RankedRows
from rareodds._core.metrics.ranking import Ranking, SortedScores
from rareodds._core.rows import Rows
from rareodds._support.threads import dot
from rareodds._support.types import Floats

# The variance of a rank that is spread evenly from 0 to 1.
_VARIANCE_OF_RANK = 1 / 12
# Stands in for a sum of 0, so that a ratio of two sums is defined.
_TINY = 1e-300


@dataclass(frozen=True)
class Agreement(ABC):
    """Rows that hold an event, and their predictions. Each figure is worked out on first use."""

    rows: Rows
    prediction: Floats

    #: Whether `auc` and the slope stay as they are when negatives are dropped unnoticed.
    order_survives_sampling: ClassVar[bool]

    @staticmethod
    def of(rows: Rows, prediction: Floats) -> "Agreement":
        """Compare probabilities with labels, or rates with counts."""
        kind = _OfProbabilities if rows.count is None else _OfRates
        return kind(rows, prediction)

    @property
    @abstractmethod
    def shift(self) -> float:
        """What must be added to every score, so that the expected events are those that came."""

    @property
    def factor(self) -> float:
        """By how much that multiplies the odds, or the rates."""
        return float(np.exp(self.shift))

    @property
    @abstractmethod
    def sampling_factor(self) -> float:
        """One over the keep rate that would explain the surplus of events."""

    @property
    @abstractmethod
    def events(self) -> float:
        """The number of independent events that would tell `factor` as precisely."""

    @property
    @abstractmethod
    def auc(self) -> float:
        """The chance that an event has a higher score than a negative, or a unit of exposure."""

    @property
    def aucs(self) -> tuple[float, ...]:
        """The `auc`, and any like it. A wrong join of the outcomes takes one of them to a half."""
        return (self.auc,)

    @property
    @abstractmethod
    def auc_error(self) -> float:
        """The standard error that `auc` has on these rows if the scores are random."""

    @abstractmethod
    def slope(self) -> tuple[float, float]:
        """Return the calibration slope and its standard error, or two NaNs."""

    @abstractmethod
    def in_words(self) -> str:
        """Give `factor` as a clause about the rows and the model."""


class _OfProbabilities(Agreement):
    order_survives_sampling = True

    @cached_property
    def _ranked(self) -> RankedRows:
        return RankedRows.of(self.rows, self.prediction)

    @cached_property
    def shift(self) -> float:
        return estimates.calibration_line(self._ranked.ranking).intercept

    @property
    def sampling_factor(self) -> float:
        return self.factor

    @property
    def events(self) -> float:
        return self.rows.positives

    @cached_property
    def auc(self) -> float:
        return estimates.roc_auc(self._ranked.ranking)

    @property
    def auc_error(self) -> float:
        row_count, events = self.rows.counted()
        return float(np.sqrt((row_count + 1) / (12 * max(events * (row_count - events), 1))))

    def slope(self) -> tuple[float, float]:
        return slope_of(self._ranked)

    def in_words(self) -> str:
        return f"their odds are {self.factor:,.1f} times what it expects"


class _OfRates(Agreement):
    order_survives_sampling = False

    @cached_property
    def _weight(self) -> Floats:
        return self.rows.population_weight()

    @cached_property
    def _expected(self) -> Floats:
        return self.rows.times_exposure(self.prediction)

    @cached_property
    def _actual(self) -> float:
        return float(dot(self._weight, self.rows.outcome))

    @cached_property
    def shift(self) -> float:
        return float(np.log(self._actual / max(dot(self._weight, self._expected), _TINY)))

    @property
    def sampling_factor(self) -> float:
        # The rows with events are all there, so only the zeros can make up for the surplus.
        expected = self._weight * self._expected
        in_zeros = float(expected[~self.rows.y].sum())
        if not in_zeros:
            return 1.0
        surplus = self._actual - float(expected.sum())
        # Where zeros are few, the least surplus would take a tiny keep rate to explain.
        return min(1 + surplus / in_zeros, self.factor**2)

    @cached_property
    def events(self) -> float:
        residual = self.rows.outcome - self.factor * self._expected
        variance = VarianceEstimator(self.rows).variance(residual)
        # A few rows may agree by luck, so the counts are taken to vary as Poisson's at least.
        return min(self._actual**2 / max(variance, _TINY), float(self.rows.outcome.sum()))

    @cached_property
    def auc(self) -> float:
        return self._auc_against(self.rows.times_exposure(self._weight))

    @property
    def aucs(self) -> tuple[float, ...]:
        # Counts that were joined without their exposures are spread evenly over the rows.
        return self.auc, self._auc_against(self._weight)

    def _auc_against(self, weight: Floats) -> float:
        events = SortedScores.sort(self.prediction, self._weight * self.rows.outcome)
        return estimates.roc_auc(Ranking(events, SortedScores.sort(self.prediction, weight)))

    @property
    def auc_error(self) -> float:
        return float(np.sqrt(_VARIANCE_OF_RANK / self.events))

    def slope(self) -> tuple[float, float]:
        return POISSON.calibration_slope(self.rows, self.prediction)

    def in_words(self) -> str:
        return f"their counts are {self.factor:,.1f} times what it expects"
