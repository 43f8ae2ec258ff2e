"""The threshold at which scores are judged when the user gives none."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from rareodds._core.metrics.ranking import Ranking
from rareodds._core.periods import PeriodSpan
from rareodds._core.thresholds.reading import read_rule
from rareodds._core.thresholds.rules import CutoffChoice, Rule


@dataclass(frozen=True)
class BreakEven(Rule):
    """Flag as many rows as there are events, where precision and recall are about equal.

    It reads how many events there are, and not which rows they are. So it can't fit their luck,
    and the plain counts at its threshold flatter no score. Every score also gets the same number
    of alerts, whatever its scale, which makes a comparison fair.
    """

    def __str__(self) -> str:
        return "as many alerts as events"

    def _choose(self, ranking: Ranking, periods: PeriodSpan | None) -> CutoffChoice:
        events = ranking.pos.total
        within = float(ranking.cut_within(events))
        alerts_within = float(sum(ranking.counts(within)))
        if np.isclose(alerts_within, events, rtol=1e-9, atol=0):
            return CutoffChoice(within)

        beyond = ranking.score_below(within)
        alerts_beyond = float(sum(ranking.counts(beyond)))
        is_tie = _rows_flagged(ranking, beyond) - _rows_flagged(ranking, within) > 1
        # A single row is always taken in, since to stop just above a heavy negative would flatter
        # the precision. A tie may be huge, so it is taken in only if that misses by a lower factor.
        if is_tie and alerts_within / events > events / alerts_beyond:
            return CutoffChoice(within)
        return CutoffChoice(beyond)


def _rows_flagged(ranking: Ranking, cutoff: float) -> float:
    return float(ranking.pos.rows_at_or_above(cutoff) + ranking.neg.rows_at_or_above(cutoff))


def read_rule_to_judge_by(threshold: Any) -> Rule | float:
    """Check the `threshold` argument of an evaluation, which may be None."""
    return BreakEven() if threshold is None else read_rule(threshold)
