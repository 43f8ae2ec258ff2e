"""Two models' alerts on the same rows: which rows swap in and out, and what that catches."""

from dataclasses import dataclass, replace

import numpy as np

from rareodds._core.metrics.intervals import Estimate, Interval, event_rate_interval
from rareodds._core.metrics.ranked_rows import RankedRows
from rareodds._core.metrics.top_k import Candidates, TopAlerts
from rareodds._core.rows import Rows
from rareodds._support.results import Result
from rareodds._support.threads import dot
from rareodds._support.types import Bools, Floats
from rareodds._workflows.evaluation.comparison import Difference, differences_between

# The share of a row that is flagged is rounded to so many decimals. Sums of weights in another
# order would otherwise leave a trace of a row on the wrong side of the cut.
_DECIMALS_OF_SHARE = 6


@dataclass(frozen=True)
class SwapSet(Result):
    """The rows that both models flag, or only one, or neither.

    Attributes
    ----------
    rows : int
        How many of the table's rows are in the set, wholly or in part.
    population, events : float
        The population's rows and events that they stand for.
    event_rate : float
        The events' share of the set. It is NaN if the set is empty.
    interval : tuple of float
        The 95% interval of that share.
    """

    rows: int
    population: float
    events: float
    event_rate: float
    interval: Interval


@dataclass(frozen=True)
class Swaps(Result):
    """What changes if a challenger's alerts replace the champion's.

    Attributes
    ----------
    both, swapped_in, swapped_out, neither : SwapSet
        The rows that both flag, only the challenger, only the champion, and neither.
    """

    both: SwapSet
    swapped_in: SwapSet
    swapped_out: SwapSet
    neither: SwapSet

    def titled(self) -> dict[str, SwapSet]:
        """Return the four sets by their titles in a table."""
        return {
            "Swapped in": self.swapped_in,
            "Swapped out": self.swapped_out,
            "Flagged by both": self.both,
            "Flagged by neither": self.neither,
        }


@dataclass(frozen=True)
class EqualAlerts(Result):
    """Two models when each flags the same number of its highest scores.

    Attributes
    ----------
    alerts : float
        That number, in the population.
    set_by : {"champion", "events"}
        It is the number of the champion's own alerts. If it has none, it is that of the events.
    thresholds : dict
        By each model's name, the threshold that flags so many, or just fewer where scores tie.
    caught, precision, recall : dict
        By each model's name, the events among its alerts, and their share of the alerts and of all
        events.
    differences : tuple of Difference
        The paired differences in "precision" and "recall".
    swaps : Swaps
        The rows that change sides. As many swap in as out.
    """

    alerts: float
    set_by: str
    thresholds: dict[str, float]
    caught: dict[str, float]
    precision: dict[str, float]
    recall: dict[str, float]
    differences: tuple[Difference, ...]
    swaps: Swaps


def swaps_between(rows: Rows, champion: Floats | Bools, challenger: Floats | Bools) -> Swaps:
    """Divide the rows by the share of each that the two models flag."""
    first, second = np.asarray(champion, float), np.asarray(challenger, float)
    both = np.minimum(first, second)
    return Swaps(
        both=_swap_set(rows, both),
        swapped_in=_swap_set(rows, second - both),
        swapped_out=_swap_set(rows, first - both),
        neither=_swap_set(rows, 1 - np.maximum(first, second)),
    )


def _swap_set(rows: Rows, share: Floats) -> SwapSet:
    own_weight = share if rows.weight is None else share * rows.weight
    members = replace(rows, weight=own_weight).take(own_weight > 0)
    if not len(members):
        return SwapSet(0, 0.0, 0.0, np.nan, (np.nan, np.nan))
    weight = members.population_weight()
    population, events = float(weight.sum()), float(weight[members.y].sum())
    return SwapSet(
        len(members), population, events, events / population, event_rate_interval(members)
    )


def at_equal_alerts(ranked: dict[str, RankedRows], champions_alerts: Bools) -> EqualAlerts:
    """Let the champion and one challenger, in that order, flag as many rows as the champion does.

    Rows that tie at the cut share the last places.
    """
    champion, challenger = ranked
    rows = ranked[champion].rows
    weight = rows.population_weight()
    has_alerts = bool(weight[champions_alerts].any())
    counted = champions_alerts if has_alerts else rows.y
    alerts, events = float(weight[counted].sum()), float(weight[rows.y].sum())

    candidates = Candidates.of_rows(rows, np.zeros(len(rows), np.intp))
    flagged, caught = {}, {}
    for name, of_model in ranked.items():
        top = TopAlerts.of(candidates, of_model.p, alerts)  # type: ignore[arg-type]
        flagged[name] = top.flagged.round(_DECIMALS_OF_SHARE)
        # A new alert pushes out a row at the cut, and a row that adds to the number of alerts lets
        # one in there. To take the cut for fixed would give the wrong interval.
        gain = flagged[name] * (rows.y - top.rate_at_cut) + counted * top.rate_at_cut
        caught[name] = Estimate(float(dot(weight, flagged[name] * rows.y)), gain)

    def shares_of(name: str) -> list[tuple[str, Estimate]]:
        return [
            ("precision", _share(caught[name], alerts, counted)),
            ("recall", _share(caught[name], events, rows.y)),
        ]

    return EqualAlerts(
        alerts=alerts,
        set_by="champion" if has_alerts else "events",
        thresholds={
            name: each.ranking.threshold_for(float(each.ranking.cut_within(alerts)))
            for name, each in ranked.items()
        },
        caught={name: each.value for name, each in caught.items()},
        precision={name: each.value / alerts for name, each in caught.items()},
        recall={name: each.value / events for name, each in caught.items()},
        differences=differences_between(shares_of, rows, [(champion, challenger)]),
        swaps=swaps_between(rows, flagged[champion], flagged[challenger]),
    )


def _share(part: Estimate, whole: float, is_in_whole: Bools) -> Estimate:
    value = part.value / whole
    return Estimate(value, (part.derivative - value * is_in_whole) / whole)
