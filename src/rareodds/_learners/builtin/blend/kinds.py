"""The kinds of boosted trees that a blend tries. They differ so that their errors differ."""

from dataclasses import dataclass
from typing import Any

from rareodds._learners.trees.growing import USUAL_FEATURE_SHARE, automatic_feature_share
from rareodds._learners.trees.schedule import LEAST_PENALTY, MOST_LEAVES


@dataclass(frozen=True, kw_only=True)
class Kind:
    """One setting of LightGBM."""

    name: str
    #: With None, the rate, the leaves and the penalty follow the schedule of `BoostedTrees`.
    learning_rate: float | None
    leaves: int = MOST_LEAVES
    penalty: float = LEAST_PENALTY
    least_rows_of_leaf: int = 10
    #: The share of the features that a tree may use, and the share of those that a split may.
    share_of_tree: float = 1.0
    share_of_split: float = 1.0
    #: Whether each feature offers one random threshold, which gives smoother sums.
    has_random_thresholds: bool = False

    def params(self, width: int) -> dict[str, Any]:
        """Return LightGBM's parameters for a matrix of so many columns, but for the sizes."""
        # Only a tree's share saves time. So on a wide table it shrinks, and a split's makes up.
        narrowing = automatic_feature_share(width) / USUAL_FEATURE_SHARE
        return {
            "learning_rate": self.learning_rate,
            "lambda_l2": self.penalty,
            "feature_fraction": self.share_of_tree * narrowing,
            "feature_fraction_bynode": min(1.0, self.share_of_split / narrowing),
            "extra_trees": self.has_random_thresholds,
        }


#: The trees of `BoostedTrees`. They are quick, and no budget of seconds cuts them short.
QUICK = Kind(name="quick", learning_rate=None, share_of_tree=USUAL_FEATURE_SHARE)

#: Each of these lowered the blend's log loss on some tuning table. They are tried in this order,
#: so those that gain most for their time come first.
KINDS = (
    QUICK,
    # A small penalty lets it go on learning where the events stand well apart.
    Kind(
        name="sharp",
        learning_rate=0.07,
        leaves=24,
        penalty=0.1,
        least_rows_of_leaf=5,
        share_of_split=0.3,
    ),
    # It suits effects that change gradually with a number.
    Kind(name="smooth", learning_rate=0.15, leaves=8, penalty=3.0, has_random_thresholds=True),
    # It suits effects that simply add up, and events that are mostly luck.
    Kind(
        name="shallow",
        learning_rate=0.1,
        leaves=4,
        penalty=5.0,
        least_rows_of_leaf=20,
        share_of_tree=0.4,
    ),
    Kind(name="slow", learning_rate=0.05, share_of_tree=USUAL_FEATURE_SHARE),
    # It suits many events, whose features interact.
    Kind(name="deep", learning_rate=0.08, leaves=96, penalty=10.0, share_of_split=0.4),
)
