"""Models and rules from an extract with 1% of web and 10% of store negatives, on fresh rows."""

import numpy as np
from scipy.special import expit

import rareodds

import common

RUNS, ROWS = 30, 1_000_000
RULES = {
    "precision floor of 0.3": rareodds.MinPrecision(0.3),
    "precision floor of 0.6": rareodds.MinPrecision(0.6),
    "precision floor of 0.9": rareodds.MinPrecision(0.9),
    "precision floor of 0.9, confidence 0.5": rareodds.MinPrecision(0.9, 0.5),
    "precision floor of 0.9, confidence 0.9": rareodds.MinPrecision(0.9, 0.9),
    "alerts on 0.5% of rows": rareodds.MaxAlertRate(0.005),
    "alerts on 0.1% of rows": rareodds.MaxAlertRate(0.001),
}


def simulate(rng, rows):
    """The channel goes with the features and the risk, but is no feature itself."""
    X = rng.standard_normal((rows, 4))
    web = rng.random(rows) < expit(1 + X[:, 1])
    return X, expit(-9 + 2.6 * X[:, 0] + 0.8 * X[:, 1] + 0.5 * web), web


def main():
    rng = np.random.default_rng(0)
    X_new, truth, _ = simulate(rng, 400_000)
    levels, delivered = [], {(name, where): [] for name in RULES for where in range(2)}
    for seed in range(RUNS):
        X, p, web = simulate(rng, ROWS)
        y = rng.random(ROWS) < p
        # As warehouses write it: a rate of 1 for every positive.
        rate = np.where(y, 1, np.where(web, 0.01, 0.1))
        kept = rng.random(ROWS) < rate
        model = rareodds.DownsampledClassifier(random_state=seed).fit(
            X[kept], y[kept], keep_rate=rate[kept]
        )
        levels.append(model.predict_proba(X_new[:100_000])[:, 1].sum() / truth[:100_000].sum())
        uniform = np.where(y, 1, 0.01)
        for where, rates in enumerate((rate, uniform)):
            drawn = rng.random(ROWS) < rates
            for name, rule in RULES.items():
                try:
                    cut = rareodds.choose_threshold(
                        y[drawn], p[drawn], rule, keep_rate=rates[drawn]
                    ).threshold
                except ValueError:
                    continue
                flagged = truth[truth >= cut]
                is_floor = isinstance(rule, rareodds.MinPrecision)
                delivered[name, where].append(
                    flagged.mean() / rule.precision
                    if is_floor
                    else len(flagged) / len(truth) / rule.rate
                )
    print(f"Predicted over observed on fresh rows: mean {np.mean(levels):.3f} over {RUNS} runs\n")

    def cell(ratios):
        refused = f" ({RUNS - len(ratios)} refused)" if len(ratios) < RUNS else ""
        return (f"{np.median(ratios):.2f}" if ratios else "") + refused

    rows = [[name, cell(delivered[name, 0]), cell(delivered[name, 1])] for name in RULES]
    common.print_table(
        ["delivered over asked, median run", "1% of web, 10% of store", "1% of all"], rows
    )


if __name__ == "__main__":
    main()
