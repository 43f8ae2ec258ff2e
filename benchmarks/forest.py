"""Compare Forest with scikit-learn's random forest on MNIST, on a sample and on all rows."""

import numpy as np
from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics import log_loss

import rareodds

import common

PARAMETERS = {"max_features": 300, "max_depth": 20, "n_jobs": -1, "random_state": 0}
HEADER = [
    "training rows",
    "Forest: fit (s)",
    "scikit-learn: fit (s)",
    "time ratio, scikit-learn over Forest",
    "Forest: log loss",
    "scikit-learn: log loss",
    "log loss ratio, Forest over scikit-learn",
]


def balanced_sample(y):
    """Return the positions of every event, and of as many negatives."""
    negatives = np.random.default_rng(0).choice(np.flatnonzero(y == 0), y.sum(), replace=False)
    return np.sort(np.concatenate([np.flatnonzero(y), negatives]))


def main():
    parser = common.table_arguments(__doc__)
    parser.add_argument("--trees", type=int, default=500)
    arguments = parser.parse_args()
    frame, y = common.load(arguments.data, "mnist")
    X, X_test, y, y_test = common.split(common.as_codes(frame), y, 0)
    common.print_machine()

    def measure(forest_class, positions):
        forest = forest_class(arguments.trees, **PARAMETERS)
        _, seconds = common.timed(forest.fit, X[positions], y[positions])
        return seconds, log_loss(y_test, forest.predict_proba(X_test))

    lines = []
    for positions in (balanced_sample(y), np.arange(len(y))):
        seconds, loss = measure(rareodds.Forest, positions)
        rival_seconds, rival_loss = measure(RandomForestClassifier, positions)
        times = [f"{seconds:.1f}", f"{rival_seconds:.1f}", f"{rival_seconds / seconds:.1f}"]
        losses = [f"{loss:.4f}", f"{rival_loss:.4f}", f"{loss / rival_loss:.3f}"]
        lines.append([f"{len(positions):,}", *times, *losses])
    common.print_table(HEADER, lines)


if __name__ == "__main__":
    main()
