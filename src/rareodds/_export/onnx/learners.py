"""Trees and linear models in ONNX."""

from collections.abc import Mapping, Sequence

import numpy as np

from rareodds._export.onnx.functions import ONNX
from rareodds._export.onnx.graph import Tensor
from rareodds._export.onnx.trees import leaf_sums
from rareodds._learners.linear.model import HUGE, MISSING, PortableLinear
from rareodds._learners.trees.ensemble import TreeEnsemble
from rareodds._support.errors import InputError

# A `Forest` rounds its mean probability to one part in so many.
_FOREST_ROUNDING = 1e6


def ensemble_margin(ensemble: TreeEnsemble, columns: Sequence[Tensor]) -> Tensor:
    """The second class's logit, as `TreeEnsemble.margin` gives it."""
    if not ensemble.is_plain:
        raise InputError(
            "Trees with linear leaves, or with an objective of their own, can't be exported.",
            'Fit LightGBM with the objective "binary" or "poisson", and without linear_tree.',
        )
    models = ensemble.models
    sums = leaf_sums(ensemble.plain(), [model.count for model in models], columns)
    weighted = []
    for index, (model, share) in enumerate(zip(models, ensemble.shares, strict=True)):
        output = sums.op("Gather", [index], axis=1)
        if ensemble.forest:
            output = model.prediction(output, ONNX.sigmoid)
        weighted.append(output * float(share))
    mean = sum(weighted[1:], weighted[0]) / float(sum(ensemble.shares)) + ensemble.intercept
    if not ensemble.forest:
        return mean
    # These models average probabilities, and not logits.
    if ensemble.kind == "forest":
        mean = (mean * _FOREST_ROUNDING).op("Round") / _FOREST_ROUNDING
    return mean.op("Max", 0.0).op("Min", 1.0).logit()


def linear_margin(linear: PortableLinear, columns: Sequence[Tensor]) -> Tensor:
    """The second class's logit, as `PortableLinear.margin` gives it."""
    # The sum starts as a column, so that a model without terms still gives a value for each row.
    zeros = columns[0].op("IsNaN").doubles() * 0.0
    total = zeros + linear.intercept
    for index, by_category in linear.coefficients.items():
        feature, part = linear.schema.matrix_columns[index]
        if_huge = feature.typical[part] if feature.typical else np.nan
        x = columns[index].op("Abs").op("Less", HUGE).where(columns[index], if_huge)
        # The key None holds the slope of a column of numbers.
        if None in by_category:
            effect = (x - linear.references[index]) * by_category[None]
        else:
            effect = _category_effect(x, by_category)
        total += x.op("IsNaN").where(by_category.get(MISSING, 0.0), effect)
    return total


def _category_effect(codes: Tensor, by_category: Mapping[int | None, float]) -> Tensor:
    """The coefficient of each row's category, which is 0 for a category that has none."""
    after_last = max(code for code in by_category if code is not None) + 1
    table = [by_category.get(code, 0.0) for code in range(after_last)]
    position = codes.filled(0).op("Max", 0.0).op("Min", float(after_last)).integers()
    return position.look_up([*table, 0.0])
