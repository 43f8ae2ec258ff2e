"""Choose thresholds by rules on extracts, and measure what they deliver on fresh rows.

One extract keeps 1% of the web's negatives and 10% of the stores'. The other keeps 1% of all.
"""

import warnings
from collections import defaultdict

import numpy as np
from scipy.special import expit

import rareodds

import common

RUNS = 30
ROWS = 1_000_000
FRESH_ROWS = 4_000_000
# The fresh rows on which each fitted classifier is judged.
SCORED_ROWS = 100_000
EXTRACTS = ("by segment", "uniform")
RULES = {
    "precision floor of 0.3": rareodds.MinPrecision(0.3),
    "precision floor of 0.6": rareodds.MinPrecision(0.6),
    "precision floor of 0.9": rareodds.MinPrecision(0.9),
    "precision floor of 0.9, confidence 0.5": rareodds.MinPrecision(0.9, 0.5),
    "precision floor of 0.9, confidence 0.9": rareodds.MinPrecision(0.9, 0.9),
    "recall floor of 0.8": rareodds.MinRecall(0.8),
    "alerts on 0.5% of rows": rareodds.MaxAlertRate(0.005),
    "alerts on 0.1% of rows": rareodds.MaxAlertRate(0.001),
}


def simulate(rng, rows):
    """Return the features, the true probabilities, and whether each row is from the web.

    The segment goes with the features and with the risk, but is no feature itself.
    """
    X = rng.standard_normal((rows, 4))
    is_web = rng.random(rows) < expit(1 + X[:, 1])
    return X, expit(-9 + 2.6 * X[:, 0] + 0.8 * X[:, 1] + 0.5 * is_web), is_web


def delivered_over_asked(rule, threshold, truth):
    """Return what a threshold delivers on fresh rows, over what the rule asks for."""
    flagged = truth[truth >= threshold]
    if isinstance(rule, rareodds.MinPrecision):
        return flagged.mean() / rule.precision
    if isinstance(rule, rareodds.MinRecall):
        return flagged.sum() / truth.sum() / rule.recall
    return len(flagged) / len(truth) / rule.rate


def main():
    # Such thin extracts are bound to be warned of.
    warnings.simplefilter("ignore", UserWarning)
    rng = np.random.default_rng(0)
    X_fresh, truth, _ = simulate(rng, FRESH_ROWS)
    predicted_over_observed = []
    # For each rule and extract, one ratio for each run in which the rule was not refused.
    delivered = defaultdict(list)
    for seed in range(RUNS):
        X, p, is_web = simulate(rng, ROWS)
        y = rng.random(ROWS) < p
        # Every event has a keep rate of 1, as warehouses write it.
        by_segment = np.where(y, 1, np.where(is_web, 0.01, 0.1))
        uniform = np.where(y, 1, 0.01)

        kept = rng.random(ROWS) < by_segment
        model = rareodds.DownsampledClassifier(random_state=seed)
        model.fit(X[kept], y[kept], keep_rate=by_segment[kept])
        predicted = model.predict_proba(X_fresh[:SCORED_ROWS])[:, 1].sum()
        predicted_over_observed.append(predicted / truth[:SCORED_ROWS].sum())

        for extract, keep_rate in zip(EXTRACTS, (by_segment, uniform), strict=True):
            kept = rng.random(ROWS) < keep_rate
            for name, rule in RULES.items():
                try:
                    decision = rareodds.choose_threshold(
                        y[kept], p[kept], rule, keep_rate=keep_rate[kept]
                    )
                except ValueError:
                    continue
                ratio = delivered_over_asked(rule, decision.threshold, truth)
                delivered[name, extract].append(ratio)

    mean = np.mean(predicted_over_observed)
    spread = np.std(predicted_over_observed, ddof=1)
    print(
        f"Predicted over observed on fresh rows: mean {mean:.3f} over {RUNS} runs, with a standard "
        f"error of {spread / np.sqrt(RUNS):.3f}. Single fits vary by {spread:.3f}.\n"
    )
    header = ["rule"]
    for extract in EXTRACTS:
        header += [f"{extract}: delivered over asked", f"{extract}: refused"]
    lines = []
    for name in RULES:
        line = [name]
        for extract in EXTRACTS:
            ratios = delivered[name, extract]
            line += [f"{np.mean(ratios):.2f}" if ratios else "", str(RUNS - len(ratios))]
        lines.append(line)
    common.print_table(header, lines)


if __name__ == "__main__":
    main()
