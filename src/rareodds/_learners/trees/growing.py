"""What the built-in learners and the pilot share when they grow trees with LightGBM."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy import sparse

from rareodds._core.sampling import random_rows_of_each_class
from rareodds._features.missing_values import has_missing_values
from rareodds._learners.trees.objectives import Metric
from rareodds._learners.trees.tree_model import TreeModel
from rareodds._support.threads import stop_if_interrupted
from rareodds._support.types import Array

# A model that only scores never needs LightGBM, so each function here imports it for itself.
if TYPE_CHECKING:
    import lightgbm as lgb

#: The LightGBM parameters that every model here starts from.
COMMON_PARAMS = {
    "verbosity": -1,
    "deterministic": True,
    "force_row_wise": True,
    "feature_pre_filter": False,
    # At LightGBM's defaults, splits on a column of many categories overfit.
    "cat_smooth": 40,
    "cat_l2": 200,
    "max_cat_threshold": 8,
    "min_data_per_group": 30,
}
#: The largest value of a boosted leaf. One with a single rare event in it would otherwise take an
#: enormous Newton step.
MAX_LEAF_STEP = 2.0

#: The share of the features that a boosted tree may use, on all but wide tables.
USUAL_FEATURE_SHARE = 0.7
# On a wide table it may use about this many, since its time grows with their number.
_WIDE_FEATURE_COUNT = 120
# However wide the table is, it may use this share.
_MIN_FEATURE_SHARE = 0.1
# The rows of each class that set the bins' edges.
_ROWS_FOR_EDGES = 4000
# A table of strata should have room for about so many leaves.
_LEAVES_TO_ALLOW = 16


@dataclass(frozen=True)
class EarlyStopping:
    """Stop after `patience` trees that lower the held-out rows' loss by less than `min_gain`."""

    held_out: "lgb.Dataset"
    patience: int
    min_gain: float
    #: The held-out rows' loss, unless LightGBM works it out itself.
    metric: Metric | None = None


def automatic_feature_share(width: int) -> float:
    """Return the share of a matrix's columns that each boosted tree may use."""
    return min(USUAL_FEATURE_SHARE, max(_WIDE_FEATURE_COUNT / width, _MIN_FEATURE_SHARE))


def limits_for_strata(params: dict[str, Any], rows: int, worth_of_row: float) -> dict[str, int]:
    """Return the limits that LightGBM counts in rows, for rows that are each worth so many.

    In a table of strata, a few rows may hold thousands of events. The usual limits would forbid
    every split on a category, and in a short table every split at all.
    """
    limits = {
        name: math.ceil(params[name] / worth_of_row)
        for name in ("min_data_in_leaf", "min_data_per_group", "cat_smooth")
    }
    # Leaves of single rows would follow each row's luck, so they shrink only where they must.
    affordable_leaf = min(params["min_data_in_leaf"], rows // _LEAVES_TO_ALLOW)
    return limits | {"min_data_in_leaf": max(limits["min_data_in_leaf"], affordable_leaf)}


def binned_dataset(
    matrix: Any, y: Array, categorical: list[int], params: dict[str, Any], **per_row: Any
) -> "lgb.Dataset":
    """Bin the features once, for all the models that train on parts of these rows.

    The edges come from equally many rows of each class, so they are fine where the rare class lies.
    `per_row` holds LightGBM's arguments with a value for each row, such as ``weight``.
    """
    import lightgbm as lgb

    rng = np.random.default_rng(params["seed"])
    edge_rows = random_rows_of_each_class(y == 0, (_ROWS_FOR_EDGES, _ROWS_FOR_EDGES), rng)
    if not sparse.issparse(matrix):
        # LightGBM keeps a column's missing values apart only if it meets one among these rows.
        first_missing_rows = np.isnan(matrix[:, has_missing_values(matrix)]).argmax(axis=0)
        edge_rows = np.union1d(edge_rows, first_missing_rows)
    options: dict[str, Any] = {"params": params, "categorical_feature": categorical}
    edges = lgb.Dataset(matrix[edge_rows], **options) if len(edge_rows) < len(y) else None
    return lgb.Dataset(matrix, y, reference=edges, **options, **per_row).construct()


def subset_of(dataset: "lgb.Dataset", mask: Array) -> "lgb.Dataset":
    """Return some rows of a binned data set."""
    if mask.all():
        return dataset
    return dataset.subset(np.flatnonzero(mask).tolist()).construct()


def grow_model(
    params: dict[str, Any],
    dataset: "lgb.Dataset",
    max_trees: int,
    stopping: EarlyStopping | None = None,
    further_callbacks: Sequence[Callable[[Any], None]] = (),
) -> TreeModel:
    """Train one LightGBM model."""
    import lightgbm as lgb

    if callable(params["objective"]) and not _has_column_that_varies(dataset):
        # LightGBM refuses such rows under a loss of our own. Any loss gives a single leaf of 0.
        params, stopping, further_callbacks = params | {"objective": "regression"}, None, ()

    callbacks: list[Any] = [stop_if_interrupted, *further_callbacks]
    valid_sets = None
    if stopping is not None:
        valid_sets = [stopping.held_out]
        callbacks.append(
            lgb.early_stopping(stopping.patience, verbose=False, min_delta=stopping.min_gain)
        )
    booster = lgb.train(
        params,
        dataset,
        max_trees,
        valid_sets,
        feval=None if stopping is None else stopping.metric,
        callbacks=callbacks,
        # Otherwise LightGBM would write the model's text and read it back. Only the text is needed.
        keep_training_booster=True,
    )
    return TreeModel(booster.model_to_string())


def _has_column_that_varies(dataset: "lgb.Dataset") -> bool:
    return any(dataset.feature_num_bin(column) > 1 for column in range(dataset.num_feature()))
