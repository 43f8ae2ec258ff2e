"""The part of a fitted model that turns probabilities into alerts."""

import math
from dataclasses import dataclass
from typing import Any

from rareodds._core.thresholds.rules import Costs, Rule, has_threshold_per_row, rule_columns
from rareodds._features.rule_inputs import flag_by_costs
from rareodds._support.pickling import Picklable
from rareodds._support.types import Bools, Floats

#: The probability at which both classes are equally likely. A bare learner flags above it.
EVEN_ODDS = 0.5


@dataclass(frozen=True)
class DecisionPolicy(Picklable):
    """Which rows a model flags: those that reach its threshold, or those worth their own costs."""

    #: The threshold in force. None where `costs` give each row a threshold of its own, and in a
    #: count model, which flags nothing.
    threshold: float | None
    #: Set only if at least one of the costs is read from a column.
    costs: Costs | None = None
    #: A bare learner predicts the more probable class, and the first class where the odds are even.
    flags_even_odds: bool = True

    @classmethod
    def of(cls, threshold: float | None, rule: Rule | float | None) -> "DecisionPolicy":
        """Return the policy of a model whose threshold was chosen by this rule."""
        if isinstance(rule, Costs) and has_threshold_per_row(rule):
            return cls(threshold, costs=rule)
        return cls(threshold)

    @property
    def flags_rows(self) -> bool:
        """Whether the model flags rows at all."""
        return self.threshold is not None or self.costs is not None

    def flags(self, p: Floats, X: Any) -> Bools:
        """Return whether each row is flagged. X is read only for the `cost_columns`."""
        lowest_flagged = self.lowest_flagged
        if lowest_flagged is not None:
            return p >= lowest_flagged
        assert self.costs is not None
        return flag_by_costs(p, self.costs, X)

    @property
    def lowest_flagged(self) -> float | None:
        """The lowest probability that is flagged. None if that differs by row."""
        if self.threshold == EVEN_ODDS and not self.flags_even_odds:
            return math.nextafter(EVEN_ODDS, 1)
        return self.threshold

    @property
    def cost_columns(self) -> list[str]:
        """The columns that `flags` reads."""
        if self.threshold is not None or self.costs is None:
            return []
        return rule_columns(self.costs)
