"""The report's figures, one function each.

Each takes a result and an optional Matplotlib ``Axes``, and returns the ``Figure``. None touches
pyplot. The result is a `Study`, an `Evaluation` or a `Comparison`, except for `sweep`, for
`importances` and `effect`, which take a `ModelReport`, and for `trend` and `drift`, which take a
`Monitoring`. Figures of one model take its `name`, which defaults to the recommended variant or the
first model; figures of several take `names`.
"""

from rareodds.plots._calibration import (
    calibration,
    even_calibration,
    histogram,
    reliability,
    segments,
)
from rareodds.plots._decisions import confusion, lift, net_benefit, precision_recall, thresholds
from rareodds.plots._drivers import effect, importances
from rareodds.plots._monitoring import drift, trend
from rareodds.plots._sweep import sweep

__all__ = [
    "calibration",
    "confusion",
    "drift",
    "effect",
    "even_calibration",
    "histogram",
    "importances",
    "lift",
    "net_benefit",
    "precision_recall",
    "reliability",
    "segments",
    "sweep",
    "thresholds",
    "trend",
]
