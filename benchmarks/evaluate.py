"""evaluate on 10 million scores, beside the scikit-learn calls for the same numbers."""

import numpy as np
from scipy.special import expit
from sklearn import metrics
from sklearn.calibration import calibration_curve

import rareodds

import common


def scikit_learn(y, p):
    return [
        metrics.log_loss(y, p),
        metrics.brier_score_loss(y, p),
        metrics.roc_auc_score(y, p),
        metrics.average_precision_score(y, p),
        metrics.precision_recall_curve(y, p),
        metrics.confusion_matrix(y, p >= 0.5),
        calibration_curve(y, p, n_bins=10, strategy="quantile"),
    ]


def main():
    rng = np.random.default_rng(0)
    p = expit(rng.normal(-6, 1.7, 10_000_000))
    y = (rng.random(len(p)) < p).astype(int)
    common.print_machine()
    evaluate = rareodds.evaluate
    theirs, seconds = common.timed(scikit_learn, y, p)
    rows = [["scikit-learn", f"{seconds:.2f}", "", ""]]
    for intervals in (False, True):
        result, own = common.timed(lambda with_them: evaluate(y, p, intervals=with_them), intervals)
        ours = [result.log_loss, result.brier, result.roc_auc, result.average_precision]
        error = np.abs(np.subtract(ours, theirs[:4])).max()
        rows.append(
            [
                f"evaluate(intervals={intervals})",
                f"{own:.2f}",
                f"{seconds / own:.1f}x",
                f"{error:.0e}",
            ]
        )
    common.print_table(["", "seconds", "speed", "largest difference"], rows)


if __name__ == "__main__":
    main()
