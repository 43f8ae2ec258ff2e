"""What the built-in learners and the pilot share when they grow trees with LightGBM."""

from typing import Any

import lightgbm as lgb
import numpy as np
from scipy import sparse

from rareodds._core.sampling import random_of_each
from rareodds._core.types import Array
from rareodds._features.gaps import has_gaps

#: LightGBM settings that every model here shares.
COMMON = {
    "verbosity": -1,
    "deterministic": True,
    "force_row_wise": True,
    "feature_pre_filter": False,
    # Splits on categories with many levels overfit at LightGBM's defaults.
    "cat_smooth": 40,
    "cat_l2": 200,
    "max_cat_threshold": 8,
    "min_data_per_group": 30,
}


def automatic_feature_share(width: int) -> float:
    """The features that a boosted tree may use: 70%, but on wide tables about 120 of them."""
    return min(0.7, max(120 / width, 0.1))


def binned(
    matrix: Any, y: Array, categorical: list[int], params: dict[str, Any], **per_row: Any
) -> lgb.Dataset:
    """Bin the features once, for all the models that train on parts of these rows.

    The edges come from a few thousand rows of each class, so they are fine where the rare one lies.
    """
    chosen = random_of_each(y == 0, (4000, 4000), np.random.default_rng(params["seed"]))
    if not sparse.issparse(matrix):
        # LightGBM keeps missing values apart only if it meets one among these rows.
        chosen = np.union1d(chosen, np.isnan(matrix[:, has_gaps(matrix)]).argmax(axis=0))
    options: dict[str, Any] = {"params": params, "categorical_feature": categorical}
    edges = lgb.Dataset(matrix[chosen], **options) if len(chosen) < len(y) else None
    return lgb.Dataset(matrix, y, reference=edges, **options, **per_row).construct()


def part_of(data: lgb.Dataset, mask: Array) -> lgb.Dataset:
    """Some rows of a binned data set."""
    return data if mask.all() else data.subset(np.flatnonzero(mask).tolist()).construct()
