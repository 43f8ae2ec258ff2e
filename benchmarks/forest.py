"""Forest beside scikit-learn's random forest on MNIST, on a 1:1 sample and on all rows."""

import numpy as np
from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics import log_loss

import rareodds

import common


def main():
    parser = common.table_arguments(__doc__)
    parser.add_argument("--trees", type=int, default=500)
    arguments = parser.parse_args()
    frame, y = common.load(arguments.data, "mnist")
    X, X_test, y, y_test = common.split(common.as_codes(frame), y, 0)
    negatives = np.random.default_rng(0).choice(np.flatnonzero(y == 0), y.sum(), replace=False)
    sample = np.sort(np.concatenate([np.flatnonzero(y), negatives]))
    settings = {"max_features": 300, "max_depth": 20, "n_jobs": -1, "random_state": 0}
    common.print_machine()
    rows = []
    for index in (sample, np.arange(len(y))):
        results = []
        for kind in (rareodds.Forest, RandomForestClassifier):
            model, seconds = common.timed(kind(arguments.trees, **settings).fit, X[index], y[index])
            results.append((seconds, log_loss(y_test, model.predict_proba(X_test))))
        (ours, our_loss), (theirs, their_loss) = results
        cells = [f"{seconds:.1f} s, {loss:.4f}" for seconds, loss in results]
        rows.append([len(index), *cells, f"{theirs / ours:.1f}x", f"{our_loss / their_loss:.3f}"])
    common.print_table(["rows", "Forest", "scikit-learn", "speed", "log loss ratio"], rows)


if __name__ == "__main__":
    main()
