"""Dates as features, scored on later rows whose truth is known. Run with -s for the figures."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import rareodds as ro

ROWS = 60_000
SEEDS = 8
TEST_DAYS = 90


def simulate(case, days, seed):
    """Return rows of `days` days and of `TEST_DAYS` later ones, and their true probabilities."""
    rng = np.random.default_rng(seed)
    day = np.append(rng.uniform(0, days, ROWS), days + rng.uniform(0, TEST_DAYS, ROWS // 3))
    x = rng.normal(size=len(day))
    days_by_column = {"paid_at": day}
    if case == "shocks":
        effect = rng.normal(size=days + TEST_DAYS)[day.astype(int)] - 0.5
    elif case == "trend":
        effect = 0.4 * (day - days) / 365
    elif case == "birth":
        age = rng.uniform(18, 80, len(day))
        days_by_column["born_on"] = day - 365 * age
        effect = 1.5 * (age < 25) - 0.02 * (age - 50)
    else:
        age = rng.exponential(3, len(day))
        days_by_column["opened_on"] = day - 365 * age
        effect = 1.5 * np.exp(-age) - 0.5
    start = pd.Timestamp("2022-01-01")
    dates = {name: start + pd.to_timedelta(each, "D") for name, each in days_by_column.items()}
    truth = expit(x + effect - 4.3)
    return pd.DataFrame({"x": x, **dates}), rng.random(len(day)) < truth, truth


def log_loss(truth, p):
    return -np.mean(truth * np.log(p) + (1 - truth) * np.log1p(-p))


def figures(case, days, learner, exact):
    """Return the mean size of the log of predicted over true events, and the mean log loss."""
    results = []
    for seed in range(SEEDS):
        X, y, truth = simulate(case, days, seed)
        estimator = learner(numeric_features=list(X)[1:] if exact else None)
        model = ro.DownsampledClassifier(estimator, random_state=seed, n_jobs=1)
        p = model.fit(X[:ROWS], y[:ROWS]).predict_proba(X[ROWS:])[:, 1]
        truth = truth[ROWS:]
        results.append((abs(np.log(p.sum() / truth.sum())), log_loss(truth, p)))
    return np.mean(results, axis=0)


@pytest.mark.filterwarnings("ignore:.*level_off")
@pytest.mark.parametrize("learner", [ro.BoostedTrees, ro.Logistic])
@pytest.mark.parametrize("days", [180, 1000])
@pytest.mark.parametrize("case", ["shocks", "trend", "birth", "opening"])
def test_coarse_dates_lose_little_to_exact_ones_and_keep_the_level(case, days, learner):
    (error, loss), (exact_error, exact_loss) = (
        figures(case, days, learner, exact) for exact in (False, True)
    )
    print(
        f"\n{case}, {days} days, {learner.__name__}: error of the level {error:.3f} "
        f"(exact {exact_error:.3f}), log loss over exact {loss / exact_loss:.4f}"
    )
    assert error < 0.25
    assert loss < 1.005 * exact_loss


@pytest.mark.parametrize("case", ["wave", "step"])
def test_rows_within_the_span_keep_most_of_a_dates_effect(case):
    losses = []
    for seed in range(SEEDS // 2):
        rng = np.random.default_rng(seed)
        day = rng.uniform(0, 360, ROWS + ROWS // 3)
        x = rng.normal(size=len(day))
        effect = 1.5 * np.exp(-(((day - 150) / 40) ** 2)) if case == "wave" else 1.2 * (day > 165)
        truth = expit(x + effect - 4.6)
        y = rng.random(len(day)) < truth
        X = pd.DataFrame({"x": x, "signed_up": pd.Timestamp("2025") + pd.to_timedelta(day, "D")})
        for options in ({"ignored_features": ["signed_up"]}, {}, {"numeric_features": [1]}):
            learner = ro.BoostedTrees(**options)
            model = ro.DownsampledClassifier(learner, random_state=seed, n_jobs=1)
            p = model.fit(X[:ROWS], y[:ROWS]).predict_proba(X[ROWS:])[:, 1]
            losses.append(log_loss(truth[ROWS:], p))
    without, coarse, exact = np.reshape(losses, (-1, 3)).mean(axis=0)
    kept = (without - coarse) / (without - exact)
    print(f"\n{case}: coarse dates keep {kept:.0%} of what exact ones gain")
    assert kept > 0.75
