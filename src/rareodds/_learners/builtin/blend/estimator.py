"""The public `Blend`."""

from collections.abc import Mapping, Sequence
from typing import Any

from rareodds._learners.builtin.blend.learner import BlendLearner
from rareodds._learners.builtin.tree_learner import TreeClassifier


class Blend(TreeClassifier):
    """Several kinds of boosted trees, weighted on held-out rows.

    It spends more seconds than `BoostedTrees` for a lower log loss. The fitted model is plain
    trees, so it is saved, explained and exported in the same ways. By itself it is a classifier.
    Inside a `DownsampledRegressor` it learns a rate from counts.

    Parameters
    ----------
    max_seconds : float, optional
        About how long the trees may take to grow. It never cuts the quickest kind short, which
        takes as long as `BoostedTrees`. With a limit, the model depends on the machine's speed.
    max_depth : int, optional
        The most splits on the way to a leaf. None sets no limit.
    max_bins : int or "auto"
        The most bins that a feature's values are sorted into. "auto" is 255, and down to 15 on wide
        tables.
    monotonic_cst, categorical_features, numeric_features, ignored_features, target_encoding
        As for `BoostedTrees`.
    n_jobs : int, optional
        The number of threads. None uses every core.
    random_state : int, optional
        The seed. With the same seed and rows, and no `max_seconds`, a fit gives the same trees.

    Attributes
    ----------
    classes_, feature_importances_, n_features_in_, feature_names_in_
        As for `BoostedTrees`.

    Examples
    --------
    >>> import numpy as np
    >>> from rareodds import Blend, DownsampledClassifier
    >>> X = np.random.default_rng(0).random((1000, 2))
    >>> y = np.where(X[:, 0] > 0.85, "fraud", "fine")
    >>> model = DownsampledClassifier(Blend(max_seconds=1), random_state=0).fit(X, y)
    >>> model.predict([[0.2, 0.5], [0.97, 0.5]]).tolist()
    ['fine', 'fraud']
    """

    def __init__(
        self,
        *,
        max_seconds: float | None = None,
        max_depth: int | None = None,
        max_bins: int | str = "auto",
        monotonic_cst: Mapping[str, int] | Sequence[int] | None = None,
        categorical_features: Sequence[str | int] | None = None,
        numeric_features: Sequence[str | int] | None = None,
        ignored_features: Sequence[str] | None = None,
        target_encoding: bool = True,
        n_jobs: int | None = None,
        random_state: Any = None,
    ) -> None:
        self.max_seconds = max_seconds
        self.max_depth = max_depth
        self.max_bins = max_bins
        self.monotonic_cst = monotonic_cst
        self.categorical_features = categorical_features
        self.numeric_features = numeric_features
        self.ignored_features = ignored_features
        self.target_encoding = target_encoding
        self.n_jobs = n_jobs
        self.random_state = random_state

    def _learner(self) -> BlendLearner:
        return BlendLearner(self)
