"""Keeping trees from the columns of a history that show no sign of the event.

A history adds some thirty columns for each entity, whether or not that entity matters. With few
events, trees find patterns in so much noise, and those don't hold for later rows.
"""

from typing import Any

import numpy as np
from scipy.special import rel_entr

from rareodds._features.history.names import HistoryColumn
from rareodds._features.schema import Schema
from rareodds._support.types import Array, Bools, Floats

# A column is cut at these quantiles of the negatives. Events often stand out only in a tail.
_QUANTILES = (0.005, 0.02, 0.1, 0.25, 0.5, 0.75, 0.9, 0.98, 0.995)
# Chance gives one cut so high a deviance once in 10,000 times, and one of a noisy entity's three
# hundred cuts about once in thirty.
_LEAST_DEVIANCE = 15.0
# So many evenly spaced rows of each class show any difference that is worth a split.
_MOST_ROWS = 10_000


def without_idle_history(
    matrix: Any, schema: Schema, trains: Bools, y: Bools, weight: Floats | None
) -> Any:
    """Make each history column constant in which events look like negatives, in place.

    It stays in the schema, so that rows with another history are still refused.
    """
    positions = [
        position
        for position, (feature, _) in enumerate(schema.matrix_columns)
        if feature.kind == "number" and HistoryColumn.parse(feature.name)
    ]
    if not positions:
        return matrix
    weight = np.ones(len(y)) if weight is None else weight
    events, negatives = (np.flatnonzero(trains & side & (weight > 0)) for side in (y, ~y))
    events = events[:: len(events) // _MOST_ROWS + 1]
    negatives = negatives[:: len(negatives) // _MOST_ROWS + 1]
    for position in positions:
        column = matrix[:, position]
        deviance = _largest_deviance(
            column[events], weight[events], column[negatives], weight[negatives]
        )
        if deviance < _LEAST_DEVIANCE:
            matrix[:, position] = 0
    return matrix


def _largest_deviance(
    events: Array, event_weight: Floats, negatives: Array, negative_weight: Floats
) -> float:
    """Test at each cut whether both classes have the same share above it, and of missing values."""
    is_known = ~np.isnan(negatives)
    cuts = np.empty(0)
    if is_known.any():
        known, weights = negatives[is_known], negative_weight[is_known]
        cuts = np.quantile(known, _QUANTILES, weights=weights, method="inverted_cdf")

    def shares(values: Array, weight: Floats) -> Floats:
        sides = np.vstack([np.isnan(values), values > cuts[:, None], values < cuts[:, None]])
        return np.asarray((sides * weight).sum(axis=1) / weight.sum()).clip(0, 1)

    sizes = [weight.sum() ** 2 / (weight**2).sum() for weight in (event_weight, negative_weight)]
    of_classes = [shares(events, event_weight), shares(negatives, negative_weight)]
    pooled = np.average(of_classes, axis=0, weights=sizes)
    deviance = sum(
        2 * size * (rel_entr(share, pooled) + rel_entr(1 - share, 1 - pooled))
        for size, share in zip(sizes, of_classes, strict=True)
    )
    return float(np.max(deviance))
