"""What the built-in learners and the pilot share when they grow trees with LightGBM."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy import sparse

from rareodds._core.sampling import random_of_each
from rareodds._core.threads import stop_if_interrupted
from rareodds._core.types import Array
from rareodds._features.gaps import has_gaps
from rareodds._learners.tree_model import TreeModel

# A model that only scores never needs LightGBM, so each function here imports it for itself.
if TYPE_CHECKING:
    import lightgbm as lgb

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


@dataclass(frozen=True)
class EarlyStopping:
    """Stop after `patience` trees that lower these rows' loss by less than `least_gain`."""

    rows: "lgb.Dataset"
    patience: int
    least_gain: float


def automatic_feature_share(width: int) -> float:
    """The features that a boosted tree may use: 70%, but on wide tables about 120 of them."""
    return min(0.7, max(120 / width, 0.1))


def binned(
    matrix: Any, y: Array, categorical: list[int], params: dict[str, Any], **per_row: Any
) -> "lgb.Dataset":
    """Bin the features once, for all the models that train on parts of these rows.

    The edges come from a few thousand rows of each class, so they are fine where the rare one lies.
    """
    import lightgbm as lgb

    chosen = random_of_each(y == 0, (4000, 4000), np.random.default_rng(params["seed"]))
    if not sparse.issparse(matrix):
        # LightGBM keeps missing values apart only if it meets one among these rows.
        chosen = np.union1d(chosen, np.isnan(matrix[:, has_gaps(matrix)]).argmax(axis=0))
    options: dict[str, Any] = {"params": params, "categorical_feature": categorical}
    edges = lgb.Dataset(matrix[chosen], **options) if len(chosen) < len(y) else None
    return lgb.Dataset(matrix, y, reference=edges, **options, **per_row).construct()


def part_of(data: "lgb.Dataset", mask: Array) -> "lgb.Dataset":
    """Some rows of a binned data set."""
    return data if mask.all() else data.subset(np.flatnonzero(mask).tolist()).construct()


def grow(
    params: dict[str, Any], data: "lgb.Dataset", rounds: int, stopping: EarlyStopping | None = None
) -> TreeModel:
    """Grow at most so many trees."""
    import lightgbm as lgb

    callbacks: list[Any] = [stop_if_interrupted]
    if stopping is not None:
        gain = stopping.least_gain
        callbacks.append(lgb.early_stopping(stopping.patience, verbose=False, min_delta=gain))
    held = None if stopping is None else [stopping.rows]
    # Otherwise LightGBM would write the model's text and read it back, and we need only the text.
    booster = lgb.train(params, data, rounds, held, callbacks=callbacks, keep_training_booster=True)
    return TreeModel(booster.model_to_string())
