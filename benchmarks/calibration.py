"""Calibration against a known truth, with about 500 positives, and the two routes for boosting.

A boosted learner gets the keep rates as offsets. Inside a Pipeline it gets them as weights, so the
pair compares the routes.
"""

import argparse

import numpy as np
from scipy.special import expit
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

import rareodds

import common


def interactions(rng):
    return common.large_table(180_000, rng, width=10)


def linear(rng):
    X = rng.standard_normal((50_000, 10))
    return X, expit(-5.7 + 1.2 * X[:, 0] + 0.8 * X[:, 1] - 0.5 * X[:, 2])


def sharp(rng):
    X = rng.standard_normal((40_000, 10))
    return X, expit(-11 + 3 * np.abs(X[:, 0]) + 2.5 * X[:, 1] * (X[:, 2] > 0))


LEARNERS = {
    "BoostedTrees, offsets": rareodds.BoostedTrees,
    "BoostedTrees, weights": lambda: make_pipeline(rareodds.BoostedTrees()),
    "Forest": lambda: rareodds.Forest(200),
    "scikit-learn forest": lambda: RandomForestClassifier(100, n_jobs=-1),
    "logistic regression": LogisticRegression,
}


def judge(model, simulate, rng):
    """The expected values on fresh rows: each counts as a positive and as a negative, weighted."""
    X, truth = (np.concatenate(part) for part in zip(simulate(rng), simulate(rng), strict=True))
    p = model.predict_proba(X)[:, 1]
    result = rareodds.evaluate(
        np.repeat([1, 0], len(p)),
        np.tile(p, 2),
        sample_weight=np.concatenate([truth, 1 - truth]),
        intervals=False,
    )
    excess = result.log_loss / common.expected_log_loss(truth, truth)
    return result.predicted_over_observed, result.calibration_slope, excess


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=12)
    parser.add_argument("--learners", nargs="+", choices=LEARNERS, default=list(LEARNERS))
    arguments = parser.parse_args()
    rows = []
    for simulate in (interactions, linear, sharp):
        for name in arguments.learners:
            results, events = [], []
            for seed in range(arguments.seeds):
                rng = np.random.default_rng(seed)
                X, truth = simulate(rng)
                y = rng.random(len(X)) < truth
                model = rareodds.DownsampledClassifier(
                    LEARNERS[name](), keep=0.1, random_state=seed
                )
                results.append(judge(model.fit(X, y), simulate, rng))
                events.append(y.sum())
            means = [f"{value:.3f}" for value in np.mean(results, axis=0)]
            rows.append([simulate.__name__, round(np.mean(events)), name, *means])
    header = ["predicted / observed", "slope", "log loss over the truth's"]
    common.print_table(["simulation", "positives", "learner", *header], rows)


if __name__ == "__main__":
    main()
