"""Precision and recall when the K highest scores of each period are flagged.

The candidates for an alert are rows, or else entities. An entity is a candidate once in each period
in which it has rows. Its score there is the highest of those rows' scores, and it is an event if
any of them is. For cards and days this is the "card precision" of Le Borgne, Siblini, Lebichot and
Bontempi's Fraud Detection Handbook (2022).
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from rareodds._core import checks
from rareodds._core.metrics.intervals import Interval
from rareodds._core.metrics.share_intervals import WeightedCount, share_interval
from rareodds._core.rows import Rows
from rareodds._support.errors import InputError, python_value
from rareodds._support.types import Bools, Floats, Ints

# The event rate at the cut is read from the ranks that lie within this share of K on either side.
# A narrower window is noisy, and a wider one reaches the top, where the rate is much higher.
_WINDOW_AROUND_CUT = 0.5
# Weights such as 1 / 0.1 may add up to a whole number only to within this share.
_ROUNDING_ERROR = 1e-9


def read_top_count(top: Any) -> int:
    """Check the K of a cap."""
    if not (checks.is_number(top) and top >= 1 and float(top).is_integer()):
        raise InputError(
            f"The number of alerts in the top can't be {python_value(top)!r}.",
            "Give top a whole number of 1 or more.",
            cli="Give --top a whole number of 1 or more.",
        )
    return int(top)


@dataclass(frozen=True)
class Candidates:
    """The rows or the entities that compete for the alerts. They don't depend on any scores."""

    y: Bools
    #: How much of the population each candidate stands for.
    weight: Floats
    #: Each candidate's period, numbered from 0.
    period: Ints
    period_count: int
    #: Candidates of one cluster are not independent. None if all of them are.
    cluster: Ints | None = None
    #: For entities, the candidate that each row belongs to.
    candidate_of_row: Ints | None = None

    @classmethod
    def of_rows(cls, rows: Rows, period: Ints) -> "Candidates":
        """Let the rows compete. `period` numbers their periods from 0."""
        return cls(rows.y, rows.population_weight(), period, int(period.max()) + 1, rows.groups)

    @classmethod
    def of_entities(cls, rows: Rows, period: Ints, entity: Ints) -> "Candidates":
        """Let the entities compete, which are numbered from 0. The rows must have no weights."""
        period_count = int(period.max()) + 1
        pairs, candidate_of_row = np.unique(
            entity.astype(np.int64) * period_count + period, return_inverse=True
        )
        y = np.bincount(candidate_of_row, rows.y) > 0
        # A card that is compromised today is likely to be so tomorrow.
        cluster = pairs // period_count
        if rows.groups is not None:
            group_of_entity = np.zeros(entity.max() + 1, rows.groups.dtype)
            group_of_entity[entity] = rows.groups
            cluster = group_of_entity[cluster]
        return cls(
            y, np.ones(len(y)), pairs % period_count, period_count, cluster, candidate_of_row
        )

    def scores(self, row_scores: Floats) -> Floats:
        """Give each candidate its row's score, or the highest of its rows' scores."""
        if self.candidate_of_row is None:
            return row_scores
        highest = np.full(len(self.y), -np.inf)
        np.maximum.at(highest, self.candidate_of_row, row_scores)
        return highest

    def per_period(self, values: Floats | Bools) -> Floats:
        """Add up each period's values, weighted to the population."""
        return np.asarray(np.bincount(self.period, self.weight * values, self.period_count), float)

    @cached_property
    def population(self) -> Floats:
        """The weight of each period's candidates."""
        return self.per_period(np.ones(len(self.y)))

    @cached_property
    def events(self) -> Floats:
        """The weight of each period's events."""
        return self.per_period(self.y)

    @cached_property
    def members(self) -> list[Ints]:
        """The positions of each period's candidates."""
        ends = np.cumsum(np.bincount(self.period, minlength=self.period_count))
        return np.split(np.argsort(self.period, kind="stable"), ends[:-1])


@dataclass(frozen=True)
class TopAlerts:
    """What flagging the top K of each period does. An array has a value for each period."""

    candidates: Candidates
    k: int
    #: For each candidate, the share of it that is flagged. Those tied at the cut share what is left
    #: of K, which gives the figures that breaking the ties at random would give on average.
    flagged: Floats
    #: The event rate among the candidates that are ranked near K, in all periods together.
    rate_at_cut: float

    @classmethod
    def of(cls, candidates: Candidates, row_scores: Floats, k: int) -> "TopAlerts":
        """Flag the K candidates of the highest scores in each period."""
        scores = candidates.scores(row_scores)
        flagged = np.zeros(len(scores))
        near_cut = np.zeros(len(scores))
        window = _WINDOW_AROUND_CUT * k
        for members in candidates.members:
            above, tied = _weights_above_and_tied(scores[members], candidates.weight[members])
            flagged[members] = _share_within(k, above, tied)
            near_cut[members] = _share_within(k + window, above, tied)
            near_cut[members] -= _share_within(k - window, above, tied)
        weight_near_cut = candidates.per_period(near_cut).sum()
        events_near_cut = candidates.per_period(near_cut * candidates.y).sum()
        rate_at_cut = float(events_near_cut / weight_near_cut) if weight_near_cut else 0.0
        return cls(candidates, k, flagged, rate_at_cut)

    @cached_property
    def is_short(self) -> Bools:
        """Whether a period has fewer than K candidates, so that all of them are flagged."""
        return self.candidates.population < self.k * (1 - _ROUNDING_ERROR)

    @cached_property
    def alerts(self) -> Floats:
        """The number of alerts, which is K unless the period is short."""
        return np.where(self.is_short, self.candidates.population, self.k)

    @cached_property
    def caught(self) -> Floats:
        """The events among the alerts."""
        return self.candidates.per_period(self.flagged * self.candidates.y)

    @cached_property
    def precisions(self) -> Floats:
        """The events' share of the alerts. It is NaN for a period that has no weight."""
        return _shares(self.caught, self.alerts)

    @cached_property
    def recalls(self) -> Floats:
        """The share of the events that is caught. It is NaN for a period that has none."""
        return _shares(self.caught, self.candidates.events)

    @property
    def precision(self) -> float:
        """The mean of the periods' precisions."""
        return float(np.nanmean(self.precisions))

    @property
    def recall(self) -> float:
        """The share of all the periods' events that is caught."""
        events = self.candidates.events.sum()
        return float(self.caught.sum() / events) if events else np.nan

    def derivatives(self) -> dict[str, Floats]:
        """The derivatives of `precision` and `recall` by each candidate's weight."""
        candidates = self.candidates
        return {
            "precision": self._precision_gain * self._part_in_mean,
            "recall": _shares(
                self._caught_gain - self.recall * candidates.y, candidates.events.sum()
            ),
        }

    def intervals(self) -> dict[str, Interval]:
        """The 95% intervals of `precision` and `recall`."""
        everyone = np.arange(len(self.flagged))
        return self._intervals(everyone, self._part_in_mean, self.recall)

    def period_intervals(self, period: int) -> dict[str, Interval]:
        """The 95% intervals of one period's precision and recall."""
        members = self.candidates.members[period]
        return self._intervals(members, 1.0, float(self.recalls[period]))

    @cached_property
    def _part_in_mean(self) -> Floats:
        """How much one alert in each candidate's period counts in the mean precision."""
        has_alerts = self.alerts > 0
        part = np.nan_to_num(_shares(np.ones(len(self.alerts)), self.alerts * has_alerts.sum()))
        return part[self.candidates.period]

    @cached_property
    def _caught_gain(self) -> Floats:
        """How many more events are caught for one more of each candidate.

        In a full period, a new alert pushes out the candidate at the cut.
        """
        pushed_out = np.where(self.is_short, 0.0, self.rate_at_cut)
        return self.flagged * (self.candidates.y - pushed_out[self.candidates.period])

    @cached_property
    def _precision_gain(self) -> Floats:
        """The same for the precision times the alerts. In a short period the alerts grow too."""
        dilution = np.where(self.is_short, np.nan_to_num(self.precisions), 0.0)
        return self._caught_gain - self.flagged * dilution[self.candidates.period]

    def _intervals(self, members: Ints, part: Floats | float, recall: float) -> dict[str, Interval]:
        """Intervals for these candidates, each of whose alerts has this `part` in the precision."""
        candidates = self.candidates
        y, flagged = candidates.y[members], self.flagged[members]
        weight = candidates.weight[members]
        cluster = None if candidates.cluster is None else candidates.cluster[members]
        precision_gain = self._precision_gain[members]
        recall_gain = self._caught_gain[members] - np.nan_to_num(recall) * y
        return {
            "precision": _interval(
                flagged * y, flagged * ~y, precision_gain, weight * part, cluster, (y, ~y)
            ),
            "recall": _interval(
                flagged * y, (1 - flagged) * y, recall_gain, weight, cluster, (y, y)
            ),
        }


def _weights_above_and_tied(scores: Floats, weight: Floats) -> tuple[Floats, Floats]:
    """For each candidate, the weight of those with a higher score, and of those with its own."""
    _, place = np.unique(-scores, return_inverse=True)
    tied = np.asarray(np.bincount(place, weight), float)
    above = np.cumsum(tied) - tied
    return above[place], tied[place]


def _share_within(rank: float, above: Floats, tied: Floats) -> Floats:
    """The share of each candidate that lies within this rank."""
    return np.nan_to_num(_shares(np.clip(rank - above, 0, tied), tied))


def _shares(part: Floats, whole: Floats | float) -> Floats:
    """Divide, and give NaN where the whole is 0."""
    return np.asarray(np.divide(part, whole, out=np.full(len(part), np.nan), where=whole > 0))


def _interval(
    hit: Floats,
    miss: Floats,
    gain: Floats,
    weight: Floats,
    cluster: Ints | None,
    classes: tuple[Bools, Bools],
) -> Interval:
    """An interval for the hits' weighted share of hits and misses. It is NaN if there are none.

    The interval of a plain share holds down to counts of zero, but knows nothing of clusters or of
    a cut that moves. So its variance is raised to that of `gain`, the share's derivative times its
    divisor. `classes` mark the candidates that could have been hits, and misses.
    """
    hits, misses = hit * weight, miss * weight
    total = hits.sum() + misses.sum()
    if total == 0:
        return np.nan, np.nan
    share = hits.sum() / total
    # A candidate that is flagged in part stands for a draw among ties, with that draw's variance.
    hit_variance, miss_variance = float((hits * weight).sum()), float((misses * weight).sum())
    plain_variance = (1 - share) ** 2 * hit_variance + share**2 * miss_variance
    influence = gain * weight
    if cluster is not None:
        matters = influence != 0
        _, cluster_index = np.unique(cluster[matters], return_inverse=True)
        influence = np.asarray(np.bincount(cluster_index, influence[matters]), float)
    inflation = max(1.0, np.square(influence).sum() / plain_variance) if plain_variance else 1.0

    def count(counted: Floats, variance: float, in_class: Bools) -> WeightedCount:
        if counted.any():
            row_weight = variance / counted.sum()
        else:
            row_weight = weight[in_class].mean() if weight[in_class].any() else weight.max()
        return WeightedCount(counted.sum(), variance * inflation, row_weight * inflation)

    return share_interval(
        count(hits, hit_variance, classes[0]), count(misses, miss_variance, classes[1])
    )
