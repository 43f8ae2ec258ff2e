"""The small tables behind the figures, read from the sorted scores."""

from dataclasses import dataclass

import numpy as np

from rareodds._core.metrics.estimates import Isotonic
from rareodds._core.metrics.intervals import event_rate_interval
from rareodds._core.metrics.ranked_rows import RankedRows
from rareodds._core.metrics.ranking import Ranking, SortedScores
from rareodds._core.metrics.share_intervals import WeightedCount, share_interval
from rareodds._support.pickling import Picklable
from rareodds._support.types import Floats

# The figures' thresholds come from three lists, so that a line is smooth on any axis.
# The first holds up to so many of the events' scores.
_EVENT_THRESHOLDS = 150
# The second flags these shares of the population.
_ALERT_RATES = np.geomspace(1e-5, 1, 100)
# The third is evenly spaced.
_EVEN_THRESHOLDS = np.arange(1, 100) / 100

# The top tenth of the population is halved up to so many times, to make narrower bins.
_TOP_BIN_HALVINGS = 12
# A top bin with fewer events than this would show mostly noise.
_MIN_TOP_BIN_EVENTS = 20


@dataclass(frozen=True)
class CalibrationBins(Picklable):
    """Ranges of the score: their population, mean probability, event rate and its 95% interval."""

    weight: Floats
    events: Floats
    predicted: Floats
    low: Floats
    high: Floats

    @property
    def observed(self) -> Floats:
        """The event rate of each bin."""
        return self.events / self.weight


@dataclass(frozen=True)
class FigureTables(Picklable):
    """Everything that the figures draw for one set of probabilities."""

    #: Exact counts at a few hundred ascending thresholds, dense among the highest scores.
    threshold: Floats
    tp: Floats
    fp: Floats
    #: The weights of all events and of all negatives.
    events: float
    others: float
    #: The population in each score range of 0.01, and the mean and highest scores.
    histogram: Floats
    mean: float
    highest: float
    even_bins: CalibrationBins
    equal_count_bins: CalibrationBins
    isotonic: Isotonic

    @property
    def total(self) -> float:
        """The weight of the whole population."""
        return self.events + self.others

    def rate(self, name: str) -> Floats:
        """A rate at each threshold; NaN for the precision where nothing is flagged."""
        alerts = self.tp + self.fp
        precision = self.tp / np.where(alerts > 0, alerts, np.nan)
        # The net benefit weighs false alerts by the threshold's odds, which 1 doesn't have.
        threshold = np.where(self.threshold < 1, self.threshold, np.nan)
        rates = {
            "accuracy": (self.tp + self.others - self.fp) / self.total,
            "precision": precision,
            "recall": self.tp / self.events,
            "f1": 2 * self.tp / (alerts + self.events),
            "alert_rate": alerts / self.total,
            "lift": precision * self.total / self.events,
            "net_benefit": (self.tp - self.fp * threshold / (1 - threshold)) / self.total,
        }
        return np.asarray(rates[name])


def tabulate(
    ranked: RankedRows, isotonic: Isotonic, chosen_threshold: float | None, *, by_group: bool
) -> FigureTables:
    """Build the tables. `by_group` makes the bins' intervals respect groups, at some cost."""
    ranking = ranked.ranking
    thresholds = _thresholds_to_draw(ranking, chosen_threshold)
    tp, fp = ranking.counts(thresholds)
    hundredths = np.append(np.arange(100) / 100, np.inf)
    even_bins = _calibration_bins(ranking, hundredths[::10], grouped=None)
    grouped = ranked if by_group and ranked.rows.groups is not None else None
    return FigureTables(
        threshold=thresholds,
        tp=tp,
        fp=fp,
        events=ranking.pos.total,
        others=ranking.neg.total,
        histogram=-np.diff(sum(ranking.counts(hundredths))),
        mean=float(np.average(even_bins.predicted, weights=even_bins.weight)),
        highest=float(max(ranking.pos.scores[-1], ranking.neg.scores[-1])),
        even_bins=even_bins,
        equal_count_bins=_calibration_bins(ranking, _equal_count_edges(ranking), grouped),
        isotonic=isotonic,
    )


def _thresholds_to_draw(ranking: Ranking, chosen_threshold: float | None) -> Floats:
    """A few hundred ascending thresholds, with the chosen one among them."""
    steps = ranking.steps
    picked = np.linspace(0, len(steps) - 1, min(len(steps), _EVENT_THRESHOLDS)).astype(int)
    by_alert_rate = ranking.cut_within(_ALERT_RATES * ranking.total)
    thresholds = [steps[picked], by_alert_rate[np.isfinite(by_alert_rate)], _EVEN_THRESHOLDS]
    if chosen_threshold is not None:
        thresholds.append(np.array([chosen_threshold]))
    return np.unique(np.concatenate(thresholds))


def _equal_count_edges(ranking: Ranking) -> Floats:
    """The edges of the population's tenths. Events crowd into the top one, so it is subdivided."""
    top_shares = 0.1 / 2 ** np.arange(1, _TOP_BIN_HALVINGS + 1)
    top_edges = ranking.cut_within(top_shares * ranking.total)
    top_edges = top_edges[ranking.pos.rows_at_or_above(top_edges) >= _MIN_TOP_BIN_EVENTS]
    tenths = ranking.cut_within(np.arange(1, 10) / 10 * ranking.total)
    return np.unique(np.concatenate([[0, np.inf], tenths, top_edges]))


def _calibration_bins(
    ranking: Ranking, edges: Floats, grouped: RankedRows | None
) -> CalibrationBins:
    """The bins between these edges that hold rows. With `grouped`, intervals respect its groups."""
    events = _counts_between(ranking.pos, edges)
    negatives = _counts_between(ranking.neg, edges)
    weight = events.total + negatives.total
    filled = np.flatnonzero(weight > 0)
    intervals = []
    for index in filled:
        if grouped is None:
            intervals.append(share_interval(events.at(index), negatives.at(index)))
        else:
            in_bin = (grouped.p >= edges[index]) & (grouped.p < edges[index + 1])
            intervals.append(event_rate_interval(grouped.rows.take(in_bin)))
    low, high = np.array(intervals).T
    predicted_events = ranking.pos.sum_scores(edges) + ranking.neg.sum_scores(edges)
    mean_p = predicted_events[filled] / weight[filled]
    return CalibrationBins(weight[filled], events.total[filled], mean_p, low, high)


def _counts_between(class_scores: SortedScores, edges: Floats) -> WeightedCount:
    """One class's weighted count in each bin."""
    return WeightedCount(
        total=-np.diff(class_scores.at_or_above(edges)),
        variance=-np.diff(class_scores.squares_at_or_above(edges)),
        row_weight=class_scores.weight_near(edges[:-1]),
    )
