"""Time `evaluate` on 10 million scores, beside the scikit-learn calls for the same figures."""

import numpy as np
from scipy.special import expit
from sklearn import metrics
from sklearn.calibration import calibration_curve

import rareodds

import common

ROWS = 10_000_000


def by_scikit_learn(y, p):
    """Compute the metrics and the curves, and return the metrics under our names for them."""
    figures = {
        "log_loss": metrics.log_loss(y, p),
        "brier": metrics.brier_score_loss(y, p),
        "roc_auc": metrics.roc_auc_score(y, p),
        "average_precision": metrics.average_precision_score(y, p),
    }
    # These are only timed.
    metrics.precision_recall_curve(y, p)
    metrics.confusion_matrix(y, p >= 0.5)
    calibration_curve(y, p, n_bins=10, strategy="quantile")
    return figures


def main():
    rng = np.random.default_rng(0)
    p = expit(rng.normal(-6, 1.7, ROWS))
    y = (rng.random(ROWS) < p).astype(int)
    common.print_machine()
    figures, rival_seconds = common.timed(by_scikit_learn, y, p)
    lines = [["scikit-learn", f"{rival_seconds:.2f}", "", ""]]
    for intervals in (False, True):
        result, seconds = common.timed(rareodds.evaluate, y, p, intervals=intervals)
        difference = max(abs(getattr(result, name) - value) for name, value in figures.items())
        cells = [f"{seconds:.2f}", f"{rival_seconds / seconds:.1f}", f"{difference:.0e}"]
        lines.append([f"evaluate(intervals={intervals})", *cells])
    header = ["method", "time (s)", "time ratio, scikit-learn over rareodds"]
    common.print_table([*header, "largest difference in a metric"], lines)


if __name__ == "__main__":
    main()
