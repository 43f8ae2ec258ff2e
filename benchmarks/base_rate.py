"""Measure the mean probability on fresh rows over the training rows' base rate, which should be 1.

Each seed draws another table of 200,000 rows, of whose negatives a twentieth are kept.
"""

import argparse
import warnings

import numpy as np
import pandas as pd
from scipy.special import expit
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.linear_model import LogisticRegression

import rareodds

import common
import ids

ROWS = 200_000
KEEP = 0.05
# The fresh rows are drawn from so many, with a preference for the risky ones that weights undo.
FRESH_ROWS = 8_000_000
LEARNERS = {
    "the default": None,
    "Forest": rareodds.Forest(100),
    "scikit-learn's forest": RandomForestClassifier(30, n_jobs=-1),
    "Logistic": rareodds.Logistic(),
    "LogisticRegression": LogisticRegression(),
    "histogram boosting": HistGradientBoostingClassifier(),
    "the same, with balanced classes": HistGradientBoostingClassifier(class_weight="balanced"),
}
# The number of ids, and how much commoner the first are than the last.
ID_TABLES = {"3,000 ids": (3000, 0), "50,000 ids": (50_000, 0.8)}


def fresh_rows():
    """Return rows that no model has seen, and the weights with which they are the population."""
    rng = np.random.default_rng(2025)
    tables, weights = [], []
    for _ in range(FRESH_ROWS // ROWS):
        X, p = common.large_table(ROWS, rng)
        chance = np.minimum(1, 0.003 + 1.5 * p)
        is_drawn = rng.random(ROWS) < chance
        tables.append(X[is_drawn])
        weights.append(1 / chance[is_drawn])
    return np.vstack(tables), np.concatenate(weights)


def ratio_of_learner(learner, seed, fresh):
    rng = np.random.default_rng(seed)
    X, p = common.large_table(ROWS, rng)
    y = rng.random(ROWS) < p
    model = rareodds.DownsampledClassifier(learner, keep=KEEP, random_state=seed).fit(X, y)
    X_fresh, weight = fresh
    return np.average(model.predict_proba(X_fresh)[:, 1], weights=weight) / y.mean()


def ratio_with_ids(id_count, skew, fit, seed):
    """Train on one half of a table whose ids each have their own risk, and score the other."""
    rng = np.random.default_rng(seed)
    frequency = 1 / np.arange(1, id_count + 1) ** skew
    ad = rng.choice(id_count, 2 * ROWS, p=frequency / frequency.sum())
    x = rng.standard_normal(2 * ROWS)
    p = expit(-4.5 + rng.normal(0, 1.2, id_count)[ad] + 0.5 * x)
    y = (rng.random(ROWS) < p[:ROWS]).astype(int)
    X = pd.DataFrame({"ad": np.char.add("ad", ad.astype(str)), "x": x})
    return fit(X[:ROWS], y, None, seed)(X[ROWS:]).mean() / y.mean()


def line(name, ratios):
    cells = [name, *(f"{value:.3f}" for value in (np.mean(ratios), min(ratios), max(ratios)))]
    common.print_progress(*cells)
    return cells


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=8)
    seeds = range(parser.parse_args().seeds)
    # Fresh rows are bound to hold some new ids.
    warnings.simplefilter("ignore", UserWarning)
    fresh = fresh_rows()
    lines = [
        line(name, [ratio_of_learner(learner, seed, fresh) for seed in seeds])
        for name, learner in LEARNERS.items()
    ]
    for table, (id_count, skew) in ID_TABLES.items():
        for route, fit in {"in memory": ids.fit_in_memory, "on a file": ids.fit_on_file}.items():
            ratios = [ratio_with_ids(id_count, skew, fit, seed) for seed in seeds]
            lines.append(line(f"{table}, {route}", ratios))
    common.print_table(["learner or table", "mean", "lowest seed", "highest seed"], lines)


if __name__ == "__main__":
    main()
