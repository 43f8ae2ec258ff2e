import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import rareodds as ro

from helpers import run


@pytest.fixture(scope="module")
def table():
    """The truth rises with debt only on the whole, so a free model would not be monotone."""
    rng = np.random.default_rng(0)
    X = pd.DataFrame(
        {
            "opened": pd.Timestamp("2024-01-01")
            + pd.to_timedelta(rng.integers(300, size=20_000), "D"),
            "shop": rng.choice([f"s{number}" for number in range(80)], 20_000),
            "debt": rng.random(20_000),
            "age": rng.uniform(20, 80, 20_000),
        }
    )
    z = -3 + 2 * X["debt"] + np.sin(15 * X["debt"]) - X["age"] / 50 + np.sin(X["age"] / 4) / 2
    return X, np.where(rng.random(20_000) < expit(z), "bad", "good")


def changes_along(model, X, column):
    """The changes in the event's probability, as one column of some rows is raised."""
    grid = np.linspace(X[column].min(), X[column].max(), 40)
    rows = X.iloc[np.tile(np.arange(50), len(grid))].assign(**{column: np.repeat(grid, 50)})
    return np.diff(model.predict_proba(rows)[:, 0].reshape(len(grid), 50), axis=0)


@pytest.mark.parametrize("calibration", ["auto", "isotonic"])
@pytest.mark.parametrize("constraints", [{"debt": 1, "age": -1}, [0, 0, 1, -1]])
def test_the_events_shipped_probability_obeys_them(table, constraints, calibration):
    X, y = table
    learner = ro.BoostedTrees(monotonic_cst=constraints)
    model = ro.DownsampledClassifier(learner, keep=0.3, calibration=calibration, random_state=0)
    ro.save(model.fit(X, y), "m")
    model = ro.load("m")
    assert model.estimator.monotonic_cst == constraints
    for column, sign in (("debt", 1), ("age", -1)):
        changes = sign * changes_along(model, X, column)
        assert changes.min() >= -1e-15 and changes.max() > 0.005


def test_without_them_it_would_not(table):
    model = ro.DownsampledClassifier(keep=0.3, random_state=0).fit(*table)
    assert changes_along(model, table[0], "debt").min() < -0.005


def test_bare_trees_constrain_the_second_class_as_scikit_learn_does(table):
    model = ro.BoostedTrees(monotonic_cst={"debt": -1}, random_state=0).fit(*table)
    assert changes_along(model, table[0], "debt").min() >= -1e-15


@pytest.mark.parametrize(
    ("constraints", "message"),
    [
        ({"dept": 1}, "no column 'dept'.*Did you mean 'debt'"),
        ({"shop": 1}, "'shop' holds categories"),
        ({"opened": -1}, "'opened' holds dates"),
        ({"debt": 2}, "gives 'debt' the direction 2"),
        ([1, 0], "for 4 columns"),
    ],
)
def test_a_constraint_that_cannot_hold_is_named(table, constraints, message):
    with pytest.raises(ValueError, match=message):
        ro.DownsampledClassifier(ro.BoostedTrees(monotonic_cst=constraints)).fit(*table)


def test_the_flags_constrain_the_event(table):
    X, y = table
    X.assign(y=y).to_parquet("t.parquet")
    fit = ("fit", "t.parquet", "--target", "y", "--out", "m")
    run(*fit, "--increasing", "DEBT", "--decreasing", "age")
    assert changes_along(ro.load("m"), X, "debt").min() >= -1e-15
    assert changes_along(ro.load("m"), X, "age").max() <= 1e-15
    assert "'shop' holds categories" in run(*fit, "--increasing", "shop", code=2).err
    assert "both name 'age'" in run(*fit, "--increasing", "age", "--decreasing", "age", code=2).err
    assert "--model boost" in run(*fit, "--model", "forest", "--increasing", "age", code=2).err


def test_a_series_goes_by_its_names(table):
    constraints = pd.Series({"age": -1, "debt": 1, "shop": 0, "opened": 0})
    ro.save(
        ro.DownsampledClassifier(ro.BoostedTrees(30, monotonic_cst=constraints)).fit(*table), "m"
    )
    assert changes_along(ro.load("m"), table[0], "debt").min() >= -1e-15
    assert "'debt': 1" in run("info", "m").out
