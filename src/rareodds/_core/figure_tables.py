"""The small tables behind the figures, read from the sorted scores."""

from dataclasses import dataclass

import numpy as np

from rareodds._core.bounds import share_interval
from rareodds._core.decision import Scored
from rareodds._core.intervals import event_rate_interval
from rareodds._core.metrics import Isotonic
from rareodds._core.ranking import Ranking
from rareodds._core.types import Floats


@dataclass(frozen=True)
class Bins:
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
class FigureTables:
    """Everything that the figures draw for one set of probabilities."""

    #: Exact counts at a few hundred ascending thresholds, dense among the highest scores.
    threshold: Floats
    tp: Floats
    fp: Floats
    events: float
    others: float
    #: The population in each score range of 0.01, and the mean and highest scores.
    histogram: Floats
    mean: float
    highest: float
    even_bins: Bins
    equal_count_bins: Bins
    isotonic: Isotonic

    @property
    def total(self) -> float:
        """The population."""
        return self.events + self.others

    def rate(self, name: str) -> Floats:
        """A rate at each threshold; NaN for the precision where nothing is flagged."""
        alerts = self.tp + self.fp
        precision = self.tp / np.where(alerts > 0, alerts, np.nan)
        threshold = np.where(self.threshold < 1, self.threshold, np.nan)
        return np.asarray(
            {
                "accuracy": (self.tp + self.others - self.fp) / self.total,
                "precision": precision,
                "recall": self.tp / self.events,
                "f1": 2 * self.tp / (alerts + self.events),
                "alert_rate": alerts / self.total,
                "lift": precision * self.total / self.events,
                "net_benefit": (self.tp - self.fp * threshold / (1 - threshold)) / self.total,
            }[name]
        )


def tabulate(
    scored: Scored, isotonic: Isotonic, chosen: float | None, *, by_group: bool
) -> FigureTables:
    """Build the tables. `by_group` makes the bins' intervals respect groups, at some cost."""
    ranking = scored.ranking
    steps = ranking.steps
    some_steps = steps[np.linspace(0, len(steps) - 1, min(len(steps), 150)).astype(int)]
    by_volume = ranking.cut_within(np.geomspace(1e-5, 1, 100) * ranking.total)
    thresholds = [some_steps, by_volume[np.isfinite(by_volume)], np.arange(1, 100) / 100]
    threshold = np.unique(np.concatenate([*thresholds, [] if chosen is None else [chosen]]))
    tp, fp = ranking.counts(threshold)
    hundredths = np.append(np.arange(100) / 100, np.inf)
    grouped = scored if by_group and scored.rows.groups is not None else None
    even = _bins(ranking, hundredths[::10], None)
    return FigureTables(
        threshold=threshold,
        tp=tp,
        fp=fp,
        events=ranking.pos.total,
        others=ranking.neg.total,
        histogram=-np.diff(sum(ranking.counts(hundredths))),
        mean=float(np.average(even.predicted, weights=even.weight)),
        highest=float(max(ranking.pos.scores[-1], ranking.neg.scores[-1])),
        even_bins=even,
        equal_count_bins=_bins(ranking, _equal_count_edges(ranking), grouped),
        isotonic=isotonic,
    )


def _equal_count_edges(ranking: Ranking) -> Floats:
    """Tenths of the population. Rare events crowd into the top one, so it is halved repeatedly."""
    top = ranking.cut_within(0.1 / 2 ** np.arange(1, 13) * ranking.total)
    top = top[ranking.pos.rows_at_or_above(top) >= 20]
    tenths = ranking.cut_within(np.arange(1, 10) / 10 * ranking.total)
    return np.unique(np.concatenate([[0, np.inf], tenths, top]))


def _bins(ranking: Ranking, edges: Floats, grouped: Scored | None) -> Bins:
    sides = (ranking.pos, ranking.neg)
    totals = [-np.diff(side.at_or_above(edges)) for side in sides]
    squares = [-np.diff(side.squares_at_or_above(edges)) for side in sides]
    units = [side.weight_near(edges[:-1]) for side in sides]
    weight = totals[0] + totals[1]
    filled = np.flatnonzero(weight > 0)
    intervals = []
    for at in filled:
        if grouped is None:
            events, others = ((totals[k][at], squares[k][at], units[k][at]) for k in (0, 1))
            intervals.append(share_interval(events, others))
        else:
            inside = (grouped.p >= edges[at]) & (grouped.p < edges[at + 1])
            intervals.append(event_rate_interval(grouped.rows.take(inside)))
    predicted = sum(side.sum_scores(edges) for side in sides)
    low, high = np.array(intervals).T
    mean = np.asarray(predicted)[filled] / weight[filled]
    return Bins(weight[filled], totals[0][filled], mean, low, high)
