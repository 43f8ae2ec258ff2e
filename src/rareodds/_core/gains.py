"""The gains table and the Kolmogorov-Smirnov statistic, as credit scoring reports them."""

from dataclasses import dataclass

import numpy as np

from rareodds._core.ranking import Ranking
from rareodds._core.results import Result

# Tenths of the population, of which the top one is divided again, since the events crowd there.
_SHARES = np.array([0.01, 0.05, *np.arange(1, 10) / 10])


@dataclass(frozen=True)
class Band(Result):
    """A range of the probability, from `lowest` up to the band before it, in the population.

    The cumulative figures are the shares that a threshold at `lowest` would flag.
    """

    lowest: float
    population: float
    events: float
    predicted: float
    observed: float
    lift: float
    cumulative_share: float
    cumulative_events: float
    cumulative_others: float


def bands(ranking: Ranking) -> tuple[Band, ...]:
    """From the highest scores down. Rows of one score stay in one band."""
    lowest = min(ranking.pos.scores[0], ranking.neg.scores[0])
    edges = np.unique([lowest, *ranking.cut_within(_SHARES * ranking.total), np.inf])
    tp, fp = ranking.counts(edges)
    events = tp[:-1] - tp[1:]
    population = events + fp[:-1] - fp[1:]
    predicted = ranking.pos.sum_scores(edges) + ranking.neg.sum_scores(edges)
    return tuple(
        Band(
            lowest=float(edges[at]),
            population=float(population[at]),
            events=float(events[at]),
            predicted=float(predicted[at] / population[at]),
            observed=float(events[at] / population[at]),
            lift=float(events[at] / population[at] / ranking.prevalence),
            cumulative_share=float((tp[at] + fp[at]) / ranking.total),
            cumulative_events=float(tp[at] / ranking.pos.total),
            cumulative_others=float(fp[at] / ranking.neg.total),
        )
        for at in np.flatnonzero(population > 0)[::-1]
    )


def ks_statistic(ranking: Ranking) -> float:
    """The most by which the share of the events flagged exceeds that of the other rows."""
    _, tp, fp = ranking.step_counts
    return float((tp / ranking.pos.total - fp / ranking.neg.total).max(initial=0))
