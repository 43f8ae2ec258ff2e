"""When a subgroup is large enough to judge, and when its ranking is clearly worse."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import logit, stdtrit

from rareodds._core.metrics.intervals import VarianceEstimator
from rareodds._core.rows import Rows
from rareodds._workflows.evaluation.subgroups.result import Verdict

#: With fewer rows with events, the figures' own standard errors are too uncertain for a test.
LEAST_EVENTS = 20
# The same holds with fewer groups that have events, however many each has.
_LEAST_INDEPENDENT = 10

#: The shares of tables in which chance alone may fault any of their subgroups, for each kind of
#: test. They add up to under 1 in 20, and each is divided among the subgroups of all the columns.
RANKING_ERROR_RATE = 0.025
LEVEL_ERROR_RATE = 0.01
ALERTS_ERROR_RATE = 0.005

#: A ranking is materially worse from this gap in the ROC AUC on, which is twice that in the Gini.
MATERIAL_AUC_GAP = 0.05


class EventVariance(VarianceEstimator):
    """The variance of a figure that rests mostly on the events, as a ranking and a level do.

    Its degrees of freedom are those of the events. They are few if some groups or some heavy rows
    hold most of them, however many rows there are.
    """

    def __init__(self, rows: Rows) -> None:
        super().__init__(rows)
        events = self.weight * rows.y
        squares = self.squares[rows.y]
        if rows.groups is not None:
            squares = np.asarray(np.bincount(rows.groups, events), float) ** 2
        #: Kish's effective number of the rows with events, or of their groups.
        self.independent_events = float(events.sum() ** 2 / squares.sum()) if events.any() else 0.0

    def quantile(self) -> float:
        """How many standard errors a 95% interval reaches to each side."""
        if self.observations < 2:
            return np.nan
        return float(stdtrit(max(self.independent_events - 1, 1), 0.975))


def is_large_enough(rows: Rows) -> bool:
    """Tell whether rows have enough events, negatives and independent groups to be compared."""
    negatives = len(rows) - rows.positives
    if rows.positives < LEAST_EVENTS or (rows.needs_negatives and negatives < LEAST_EVENTS):
        return False
    return rows.groups is None or len(np.unique(rows.groups[rows.y])) >= _LEAST_INDEPENDENT


def verdict_of(worse_in: Sequence[str], can_be_judged: bool) -> Verdict:
    """Give the verdict. A level can be clearly off even where all else is too uncertain."""
    if worse_in:
        return "worse"
    return "not_clearly_worse" if can_be_judged else "too_small"


@dataclass(frozen=True)
class Order:
    """How well some rows are ranked, as the chance that an event comes first. It may be NaN."""

    auc: float
    variance: float
    #: The number of rows with events, and how many independent ones they are worth.
    events: int
    independent_events: float

    @classmethod
    def within(cls, parts: "Sequence[Order]") -> "Order":
        """Average the rankings within some subgroups.

        Ranked together they would also get credit for their different base rates, which no single
        subgroup can.
        """
        parts = [part for part in parts if np.isfinite(part.auc)]
        if not parts:
            return cls(np.nan, np.nan, 0, 0)
        events = np.array([part.events for part in parts])
        shares = events / events.sum()
        return cls(
            auc=float(shares @ [part.auc for part in parts]),
            variance=float(shares**2 @ [part.variance for part in parts]),
            events=int(events.sum()),
            independent_events=sum(part.independent_events for part in parts),
        )

    def is_clearly_below(self, others: "Order", error_rate: float) -> bool:
        """Tell whether the gap is material, and too large for chance at this one-sided rate."""
        gap = others.auc - self.auc
        if others.events < LEAST_EVENTS or not gap >= MATERIAL_AUC_GAP:
            return False
        # The variances rest mostly on the events.
        freedom = max(min(self.independent_events, others.independent_events) - 1, 1)
        quantile = stdtrit(freedom, 1 - error_rate)
        if not gap > quantile * np.sqrt(self.variance + others.variance):
            return False
        if self.auc <= 0 or others.auc >= 1:
            return True
        # An AUC that is high by luck also gets too small a variance, which the logit makes up for.
        variance = sum(part.variance / (part.auc * (1 - part.auc)) ** 2 for part in (self, others))
        return bool(logit(others.auc) - logit(self.auc) > quantile * np.sqrt(variance))
