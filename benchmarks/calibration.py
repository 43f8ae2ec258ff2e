"""Measure the calibration against a known truth, with a few hundred events.

BoostedTrees gets the keep rates as offsets. Inside a Pipeline it gets them as weights, so that pair
of learners compares the two kinds of keep rate handling.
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
    """Simulate log odds that hold a product of two features, a step and bends."""
    return common.large_table(180_000, rng, width=10)


def linear(rng):
    """Simulate log odds that are linear in the features."""
    X = rng.standard_normal((50_000, 10))
    return X, expit(-5.7 + 1.2 * X[:, 0] + 0.8 * X[:, 1] - 0.5 * X[:, 2])


def sharp(rng):
    """Simulate log odds that bend, and are so steep that the events stand well apart."""
    X = rng.standard_normal((40_000, 10))
    return X, expit(-11 + 3 * np.abs(X[:, 0]) + 2.5 * X[:, 1] * (X[:, 2] > 0))


LEARNERS = {
    "BoostedTrees with offsets": rareodds.BoostedTrees,
    "BoostedTrees with weights": lambda: make_pipeline(rareodds.BoostedTrees()),
    "Forest": lambda: rareodds.Forest(200),
    "scikit-learn forest": lambda: RandomForestClassifier(100, n_jobs=-1),
    "logistic regression": LogisticRegression,
}


def judge(model, simulate, rng):
    """Return the predicted over observed, the slope and the log loss over the truth's.

    They are expected values on fresh rows. No label is drawn: each row counts once as an event and
    once as a negative, weighted by the true probability of each.
    """
    first_X, first_truth = simulate(rng)
    second_X, second_truth = simulate(rng)
    truth = np.concatenate([first_truth, second_truth])
    p = model.predict_proba(np.concatenate([first_X, second_X]))[:, 1]
    result = rareodds.evaluate(
        np.repeat([1, 0], len(p)),
        np.tile(p, 2),
        sample_weight=np.concatenate([truth, 1 - truth]),
        intervals=False,
    )
    loss_ratio = result.log_loss / common.expected_log_loss(truth, truth)
    return result.predicted_over_observed, result.calibration_slope, loss_ratio


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=12)
    parser.add_argument("--learners", nargs="+", choices=LEARNERS, default=list(LEARNERS))
    arguments = parser.parse_args()
    lines = []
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
            means = [f"{mean:.3f}" for mean in np.mean(results, axis=0)]
            lines.append([simulate.__name__, round(np.mean(events)), name, *means])
    header = ["simulation", "events", "learner", "predicted over observed", "calibration slope"]
    common.print_table([*header, "log loss ratio, the model over the truth"], lines)


if __name__ == "__main__":
    main()
