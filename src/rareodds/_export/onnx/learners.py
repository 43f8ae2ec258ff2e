"""Trees and logistic regressions in ONNX."""

from collections.abc import Sequence

import numpy as np

from rareodds._core.errors import InputError
from rareodds._core.types import Array
from rareodds._export.onnx.graph import ML, Tensor, constant
from rareodds._learners.ensemble import TreeEnsemble
from rareodds._learners.linear import HUGE, MISSING, PortableLinear
from rareodds._learners.plain_trees import ZERO, Missing, PlainTrees

# TreeEnsemble's numbers for two kinds of split.
_AT_MOST, _MEMBER = 0, 6


def sigmoid(z: Tensor) -> Tensor:
    """Written out, since a runtime's own may be an approximation."""
    return ((-z).op("Exp") + 1.0).op("Reciprocal")


def ensemble_margin(ensemble: TreeEnsemble, columns: Sequence[Tensor]) -> Tensor:
    """The second class's logit, as `TreeEnsemble.margin` gives it."""
    if not ensemble.is_plain:
        raise InputError(
            "Trees with linear leaves, or with an objective of their own, can't be exported.",
            'Fit LightGBM with the objective "binary", and without linear_tree.',
        )
    models, outputs = ensemble.models, []
    sums = _sums(ensemble.plain(), [model.count for model in models], columns)
    for at, (model, share) in enumerate(zip(models, ensemble.shares, strict=True)):
        raw = sums.op("Gather", [at], axis=1)
        outputs.append((model.prediction(raw, sigmoid) if ensemble.forest else raw) * float(share))
    mean = sum(outputs[1:], outputs[0]) / float(sum(ensemble.shares)) + ensemble.intercept
    if not ensemble.forest:
        return mean
    if ensemble.kind == "forest":
        mean = (mean * 1e6).op("Round") / 1e6
    p = mean.op("Max", 0.0).op("Min", 1.0)
    return (p / (-p + 1.0)).op("Log")


def _sums(trees: PlainTrees, counts: Sequence[int], columns: Sequence[Tensor]) -> Tensor:
    """A column for each model, whose trees are the next so many."""
    graph = columns[0].graph
    # Each way of reading a column gets a column of its own.
    way = np.where(trees.is_category, 2, trees.missing == Missing.ZERO_OR_NAN)
    used, feature = np.unique(3 * trees.feature + way, return_inverse=True)
    matrix = graph.side_by_side([_read(columns[at // 3], at % 3) for at in used] or columns[:1])
    # A tree of one leaf needs a split too, of which both sides are that leaf.
    bare = trees.roots[trees.roots < 0]
    roots = trees.roots.copy()
    roots[roots < 0] = len(feature) + np.arange(len(bare))
    left, right = np.append(trees.left, bare), np.append(trees.right, bare)

    def padded(values: Array) -> Array:
        return np.append(values, np.zeros(len(bare), values.dtype))

    sets = [np.append(trees.codes(at), np.nan) for at in np.flatnonzero(trees.is_category).tolist()]
    modes = np.where(padded(trees.is_category), _MEMBER, _AT_MOST).astype(np.uint8)
    model_of_tree = np.repeat(np.arange(len(counts)), counts)
    return matrix.op(
        "TreeEnsemble",
        domain=ML,
        n_targets=len(counts),
        tree_roots=roots.tolist(),
        nodes_featureids=padded(feature).tolist(),
        nodes_modes=constant(modes),
        nodes_splits=constant(padded(trees.threshold)),
        nodes_missing_value_tracks_true=padded(trees.gaps_left).astype(int).tolist(),
        nodes_truenodeids=np.where(left < 0, ~left, left).tolist(),
        nodes_trueleafs=(left < 0).astype(int).tolist(),
        nodes_falsenodeids=np.where(right < 0, ~right, right).tolist(),
        nodes_falseleafs=(right < 0).astype(int).tolist(),
        membership_values=constant(np.concatenate(sets)) if sets else None,
        leaf_targetids=np.repeat(model_of_tree, np.diff(trees.start) + 1).tolist(),
        leaf_weights=constant(trees.value),
    )


def _read(x: Tensor, way: int) -> Tensor:
    """As a number, as one whose zero is a gap, or as a code, which has its fraction cut off."""
    if way == 2:
        return (x.op("Sign") * x.op("Abs").op("Floor") + 0.0).filled(-1.0)
    return x.op("Abs").op("LessOrEqual", ZERO).op("Where", np.nan if way else 0.0, x)


def linear_margin(linear: PortableLinear, columns: Sequence[Tensor]) -> Tensor:
    """The second class's logit, as `PortableLinear.margin` gives it."""
    total = columns[0].op("IsNaN").doubles() * 0.0 + linear.intercept
    for slot, by_level in linear.coefficients.items():
        feature, part = linear.schema.slots[slot]
        x = columns[slot]
        gap = feature.typical[part] if feature.typical else np.nan
        x = x.op("Abs").op("Less", HUGE).op("Where", x, gap)
        if None in by_level:
            effect = (x - linear.references[slot]) * by_level[None]
        else:
            top = max(level for level in by_level if level is not None) + 1
            steps = [*(by_level.get(level, 0.0) for level in range(top)), 0.0]
            effect = x.filled(0).op("Max", 0.0).op("Min", float(top)).integers().look_up(steps)
        total += x.op("IsNaN").op("Where", by_level.get(MISSING, 0.0), effect)
    return total
