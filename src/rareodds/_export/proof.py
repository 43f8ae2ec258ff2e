"""Checking that an exported model scores as the original does.

The rows of training are no longer at hand, so trial rows are made from the model's own splits.
"""

import warnings
from dataclasses import replace
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np

from rareodds._features.columns import category_text
from rareodds._features.feature import Feature
from rareodds._features.frames import as_frame
from rareodds._learners.loaded import LoadedLearner
from rareodds._learners.protocol import Portable
from rareodds._learners.trees.ensemble import PortableTrees
from rareodds._models.scoring import Scoring
from rareodds._support.errors import InputError
from rareodds._support.types import Array, Floats

# Enough trial rows to meet nearly every split that matters.
_MAX_ROWS = 500
# A wide table gets fewer rows, so that they hold about so many cells.
_MAX_CELLS = 100_000
# Even the widest table gets more than a single row.
_MIN_ROWS = 2
# Predictions may differ by this factor, since the members may be added up in another order.
_RELATIVE_TOLERANCE = 1e-9
# Near 0, they may also differ by a rounding step of the numbers near 1.
_ABSOLUTE_TOLERANCE = 1e-15
# Any keep rate will do for trying a calibrator, as long as it moves the odds.
_TRIAL_KEEP_RATE = 0.5
# Trial numbers stay within this, so that they fit a column of 64-bit integers.
_LARGEST_NUMBER = 1e18
# Within so many seconds of 1970, every library can hold a date.
_LARGEST_SECONDS = 9e9


def prove_portable(scoring: Scoring, where: str) -> None:
    """Refuse a user's learner whose trees alone don't give its scores.

    `where` names the export for the message, as in "in SQL".
    """
    portable = scoring.portable()
    if portable is None or scoring.learner.reads_through_schema:
        return
    trees_alone = LoadedLearner(portable, scoring.labels, scoring.learner.name, n_jobs=1)
    prove_same(scoring, replace(scoring, learner=trees_alone), where)


def prove_same(original: Scoring, exported: Scoring, where: str) -> None:
    """Refuse a model whose exported form gives other predictions."""
    portable = exported.portable()
    trained_keep_rate = None
    if portable is None:
        # This is a calibrator, whose rows are scores.
        X = np.linspace(0, 1, _MAX_ROWS)
        trained_keep_rate = _TRIAL_KEEP_RATE
    elif original.learner.reads_through_schema:
        X = portable.schema.rows_of(_trial_columns(portable))
    elif original.input_columns.empty is not None:
        X = _typed_like(original.input_columns.empty, _trial_columns(portable))
    else:
        # Without the types of its columns, no rows can be built for a user's learner.
        return

    # The rows hold missing values on purpose, which would be warned of.
    with warnings.catch_warnings(action="ignore"):
        original_p = original.predictions(X, trained_keep_rate)
        exported_p = exported.predictions(X, trained_keep_rate)
    if np.allclose(exported_p, original_p, rtol=_RELATIVE_TOLERANCE, atol=_ABSOLUTE_TOLERANCE):
        return
    differences = np.nan_to_num(np.abs(exported_p - original_p), nan=np.inf)
    worst = int(np.argmax(differences))
    raise InputError(
        f"This {original.learner.name} would score otherwise {where}: a row that gets "
        f"{original_p[worst]:.4g} would get {exported_p[worst]:.4g}. It reads X in a way of its "
        "own, as LightGBM does when it rounds a matrix of large integers.",
        "Fit it on floats, or keep the model with joblib.dump.",
    )


def _trial_columns(portable: Portable) -> list[list[Any]]:
    """Draw a column of trial values for each feature."""
    features = portable.schema.features
    row_count = int(np.clip(_MAX_CELLS // len(features), _MIN_ROWS, _MAX_ROWS))
    rng = np.random.default_rng(0)
    columns = []
    for feature, split_points in zip(features, _split_points(portable), strict=True):
        candidates = _trial_values(feature, split_points)
        drawn = rng.integers(len(candidates), size=row_count)
        columns.append([candidates[position] for position in drawn])
    return columns


def _split_points(portable: Portable) -> list[Floats]:
    """Return, for each feature, the values at which the model splits its first matrix column.

    A linear model has no splits, so its reference values stand in for them.
    """
    schema = portable.schema
    matrix_width = len(schema.matrix_columns)
    if isinstance(portable, PortableTrees):
        trees = portable.ensemble.plain()
        column_of_split, points = trees.feature, trees.threshold
    else:
        column_of_split, points = np.arange(matrix_width), np.array(portable.references)

    # Sorting once spares a wide model a pass over all the splits for each of its features.
    order = np.argsort(column_of_split, kind="stable")
    starts = np.searchsorted(column_of_split[order], np.arange(matrix_width + 1))
    by_feature = []
    column = 0
    for feature in schema.features:
        if feature.width == 0:
            by_feature.append(np.empty(0))
        else:
            by_feature.append(points[order[starts[column] : starts[column + 1]]])
        column += feature.width
    return by_feature


def _trial_values(feature: Feature, split_points: Floats) -> list[Any]:
    """Return every category, or the values on and beside the splits, and a missing value."""
    if feature.kind == "category":
        return [*feature.values, None]
    points = np.unique(np.append(split_points, 0.0).clip(-_LARGEST_NUMBER, _LARGEST_NUMBER))
    if feature.kind == "datetime":
        dates = points.clip(-_LARGEST_SECONDS, _LARGEST_SECONDS).astype("M8[s]")
        return [*dates.tolist(), None]
    # A column of integers can't hold a split point itself, but can hold its two neighbours.
    numbers = np.concatenate([points, np.floor(points), np.floor(points) + 1])
    return [*numbers.tolist(), None]


def _typed_like(empty: Any, columns: list[list[Any]]) -> Any:
    """Put the values in a table or a matrix like this empty one, as far as its types hold them."""
    frame = as_frame(empty)
    if frame is None:
        return _cast(np.array(columns, float).T, empty.dtype)

    typed_columns = {}
    for template, values in zip(frame.iter_columns(), columns, strict=True):
        if template.dtype == nw.Categorical or template.dtype == nw.Enum:
            series = _pandas_categories(template.to_native(), values)
            typed_columns[template.name] = nw.from_native(series, series_only=True)
        else:
            numbers = _cast(np.array(values, float), template.to_numpy().dtype)
            typed_columns[template.name] = nw.new_series(
                template.name, numbers, backend=frame.implementation
            )
    return nw.from_dict(typed_columns).to_native()


def _pandas_categories(template: Any, texts: list[str | None]) -> Any:
    """Return a Series of the template's categories. LightGBM reads no categories but pandas'."""
    by_text = {category_text(category): category for category in template.cat.categories}
    categories = [None if text is None else by_text.get(text) for text in texts]
    return type(template)(categories, dtype=template.dtype)


def _cast(values: Floats, dtype: Any) -> Array:
    """Convert to this type if it is one of numbers. Integers get 0 for a missing value."""
    is_boolean_or_integer = dtype.kind in "biu"
    if is_boolean_or_integer:
        return np.nan_to_num(values).astype(np.int64).astype(dtype)
    return values.astype(dtype if dtype.kind == "f" else float)
