"""The gains table and the Kolmogorov-Smirnov statistic, as credit scoring reports them."""

from dataclasses import dataclass

import numpy as np

from rareodds._core.metrics.ranking import Ranking
from rareodds._support.results import Result

# Tenths of the population, of which the top one is divided again, since the events crowd there.
_BAND_SHARES = np.array([0.01, 0.05, *np.arange(1, 10) / 10])


@dataclass(frozen=True)
class Band(Result):
    """A range of the probability, from `lowest` up to the band before it, in the population.

    The cumulative figures are the shares that a threshold band `lowest` would flag.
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
    """The gains table, from the highest scores down. Rows of one score stay in one band."""
    lowest = min(ranking.pos.scores[0], ranking.neg.scores[0])
    edges = np.unique([lowest, *ranking.cut_within(_BAND_SHARES * ranking.total), np.inf])
    tp, fp = ranking.counts(edges)
    events = tp[:-1] - tp[1:]
    population = events + fp[:-1] - fp[1:]
    predicted = ranking.pos.sum_scores(edges) + ranking.neg.sum_scores(edges)
    filled_bands = np.flatnonzero(population > 0)
    return tuple(
        Band(
            lowest=float(edges[band]),
            population=float(population[band]),
            events=float(events[band]),
            predicted=float(predicted[band] / population[band]),
            observed=float(events[band] / population[band]),
            lift=float(events[band] / population[band] / ranking.prevalence),
            cumulative_share=float((tp[band] + fp[band]) / ranking.total),
            cumulative_events=float(tp[band] / ranking.pos.total),
            cumulative_others=float(fp[band] / ranking.neg.total),
        )
        for band in reversed(filled_bands)
    )


def ks_statistic(ranking: Ranking) -> float:
    """The most by which the share of the events flagged exceeds that of the negatives."""
    _, tp, fp = ranking.step_counts
    return float((tp / ranking.pos.total - fp / ranking.neg.total).max(initial=0))
