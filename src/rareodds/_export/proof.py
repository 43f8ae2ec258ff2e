"""Showing that an exported model scores as the original does, on rows made from its own splits."""

import warnings
from dataclasses import replace
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np

from rareodds._core.errors import InputError
from rareodds._core.types import Floats
from rareodds._features.columns import level_text
from rareodds._features.feature import Feature
from rareodds._features.frames import as_frame
from rareodds._learners.ensemble import PortableTrees
from rareodds._learners.portable import PortableMargin
from rareodds._learners.protocol import Portable
from rareodds._models.fitted import FittedModel

# Enough rows to meet nearly every split that matters, and fewer where they are very wide.
_ROWS, _CELLS = 500, 100_000
# Members may be added up in another order.
_TOLERANCE = 1e-9
# Within these seconds of 1970 every library can hold a date.
_FURTHEST = 9e9


def prove_portable(model: FittedModel, where: str) -> None:
    """Refuse a user's learner whose trees alone don't give its scores."""
    trees = model.portable()
    if trees is not None and not model.margin.encodes:
        margin = PortableMargin(trees, model.labels, model.margin.name, 1)
        prove_same(model, replace(model, margin=margin), where)


def prove_same(model: FittedModel, exported: FittedModel, where: str) -> None:
    """Refuse a model whose exported form gives other probabilities."""
    if (trees := exported.portable()) is None:
        X, rate = np.linspace(0, 1, _ROWS), 0.5
    elif model.margin.encodes or model.header.empty is not None:
        X, rate = _trial_rows(trees, None if model.margin.encodes else model.header.empty), None
    else:
        # Release 0.1 kept no record of the types that a user's learner reads.
        return
    with warnings.catch_warnings(action="ignore"):
        before, after = (each.event_probability(X, rate) for each in (model, exported))
    if not np.allclose(after, before, rtol=_TOLERANCE, atol=1e-15):
        at = int(np.argmax(np.nan_to_num(np.abs(after - before), nan=np.inf)))
        raise InputError(
            f"This {model.margin.name} would score otherwise {where}: a row of {before[at]:.4g} "
            f"would get {after[at]:.4g}. It reads X in a way of its own, as LightGBM does when it "
            "rounds a matrix of large integers.",
            "Fit it on floats, or keep the model with joblib.dump.",
        )


def _trial_rows(learnt: Portable, empty: Any) -> Any:
    """Rows on and beside the splits, with every level and with gaps; like `empty`, if given."""
    schema, rng = learnt.schema, np.random.default_rng(0)
    if isinstance(learnt, PortableTrees):
        read, cuts = learnt.ensemble.plain().feature, learnt.ensemble.plain().threshold
    else:
        read, cuts = np.arange(len(schema.slots)), np.array(learnt.references)
    count = int(np.clip(_CELLS // len(schema.features), 2, _ROWS))
    order = np.argsort(read, kind="stable")
    starts = np.searchsorted(read[order], np.arange(len(schema.slots) + 1))
    columns, slot = [], 0
    for feature in schema.features:
        own = order[starts[slot] : starts[slot + bool(feature.width)]]
        values = _candidates(feature, cuts[own])
        columns.append([values[at] for at in rng.integers(len(values), size=count)])
        slot += feature.width
    return schema.rows_of(columns) if empty is None else _like(empty, columns)


def _like(empty: Any, columns: list[list[Any]]) -> Any:
    """The values in a table or a matrix like this one, as far as its types can hold them."""
    if (frame := as_frame(empty)) is None:
        return _numbers(np.array(columns, float).T, empty.dtype)
    built = {}
    for like, values in zip(frame.iter_columns(), columns, strict=True):
        if like.dtype == nw.Categorical or like.dtype == nw.Enum:
            # Only pandas has categories that LightGBM reads.
            own = like.to_native()
            known = {level_text(value): value for value in own.cat.categories}
            series = type(own)([known.get(v) for v in values], dtype=own.dtype)
            built[like.name] = nw.from_native(series, series_only=True)
        else:
            numbers = _numbers(np.array(values, float), like.to_numpy().dtype)
            built[like.name] = nw.new_series(like.name, numbers, backend=frame.implementation)
    return nw.from_dict(built).to_native()


def _numbers(values: Floats, dtype: Any) -> Any:
    if dtype.kind not in "biu":
        return values.astype(dtype if dtype.kind == "f" else float)
    return np.nan_to_num(values).astype(np.int64).astype(dtype)


def _candidates(feature: Feature, thresholds: Any) -> list[Any]:
    if feature.kind == "category":
        return [*feature.values, None]
    cuts = np.unique(np.append(thresholds, 0.0).clip(-1e18, 1e18))
    if feature.kind == "datetime":
        return [*cuts.clip(-_FURTHEST, _FURTHEST).astype("M8[s]").tolist(), None]
    return [*np.concatenate([cuts, np.floor(cuts), np.floor(cuts) + 1]).tolist(), None]
