"""The figures of the reports, with one function for each.

Each function takes a result and an optional Matplotlib ``Axes``, and returns the ``Figure``. None
of them uses pyplot, so no window opens and no figure needs closing.

- `calibration`, `histogram`, `segments`, `thresholds` and `confusion` draw one model of a `Study`,
  an `Evaluation` or a `Comparison`.
- `reliability`, `even_calibration`, `precision_recall`, `lift` and `net_benefit` draw several
  models of such a result together.
- `actual_expected`, `segments`, `lorenz` and `double_lift` draw what `evaluate_counts` returns.
- `sweep` draws a `Sweep`.
- `importances` and `effect` draw a `ModelReport`.
- `trend` and `drift` draw a `Monitoring`.
- `through_time` and `ageing` draw a `Backtest`.
"""

from rareodds.plots._backtest import ageing, through_time
from rareodds.plots._calibration import (
    calibration,
    even_calibration,
    histogram,
    reliability,
    segments,
)
from rareodds.plots._counts import actual_expected, double_lift, lorenz
from rareodds.plots._decisions import confusion, thresholds
from rareodds.plots._drivers import effect, importances
from rareodds.plots._monitoring import drift, trend
from rareodds.plots._ranking import lift, net_benefit, precision_recall
from rareodds.plots._sweep import sweep

__all__ = [
    "actual_expected",
    "ageing",
    "calibration",
    "confusion",
    "double_lift",
    "drift",
    "effect",
    "even_calibration",
    "histogram",
    "importances",
    "lift",
    "lorenz",
    "net_benefit",
    "precision_recall",
    "reliability",
    "segments",
    "sweep",
    "thresholds",
    "through_time",
    "trend",
]
