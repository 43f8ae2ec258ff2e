"""Which rows `recalibrate` refuses, and which honest ones it accepts."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import rareodds as ro

from helpers import codes, run, thin

pytestmark = pytest.mark.filterwarnings("ignore:.*new_(categories|missing_values)")


def table(seed, mean=0.0, odds=1.0):
    """Only x bears on the event."""
    rng = np.random.default_rng(seed)
    x = rng.normal(mean, size=10_000)
    y = rng.random(len(x)) < expit(1.3 * x - 3.6 + np.log(odds))
    version, promo = rng.choice(["v1", "v2"], len(x)), rng.integers(2, size=len(x))
    return pd.DataFrame({"x": x, "version": version, "promo": promo, "y": y.astype(int)})


@pytest.fixture(scope="module", params=[None, ro.Logistic()], ids=["trees", "logistic"])
def model(request):
    rows = table(0)
    classifier = ro.DownsampledClassifier(request.param, random_state=0)
    return classifier.fit(rows.drop(columns="y"), rows["y"])


@pytest.mark.parametrize(("factor", "shift"), [(1, 3), (1, 1), (1, -1), (2, 0)])
def test_a_column_that_moved_the_scores_without_the_events_is_refused(model, factor, shift):
    rows = table(1)
    with pytest.raises(ValueError, match="column 'x'"):
        ro.recalibrate(model, rows.assign(x=factor * rows["x"] + shift))


@pytest.mark.parametrize(("mean", "odds"), [(1, 1), (-0.7, 1), (0, 0.3), (0, 2)])
def test_drift_that_the_events_follow_and_a_new_base_rate_are_accepted(model, mean, odds):
    new = ro.recalibrate(model, table(1, mean, odds))
    later = table(2, mean, odds)
    truth = expit(1.3 * later["x"] - 3.6 + np.log(odds)).mean()
    assert new.predict_proba(later)[:, 1].mean() == pytest.approx(truth, rel=0.2)
    assert ("may_be_sampled" in codes(new.findings_)) == (odds == 2)


def test_shuffled_labels_are_refused(model):
    rows = table(1).assign(y=table(2)["y"])
    with pytest.raises(ValueError, match="joined to the right rows"):
        ro.recalibrate(model, rows)
    assert "labels_unrelated" in codes(ro.recalibrate(model, rows, force=True).findings_)


def test_a_mild_sample_is_refused_or_named(model):
    rows, rng = table(1), np.random.default_rng(0)
    y = rows["y"].to_numpy()
    half = rows[thin(y, 0.5, rng)]
    assert "may_be_sampled" in codes(ro.recalibrate(model, half).findings_)
    assert "may_be_sampled" not in codes(ro.recalibrate(model, half, keep_rate=0.5).findings_)
    nine_to_one = pd.concat([rows[y == 1], rows[y == 0][: 9 * y.sum()]])
    for sample in (rows[thin(y, 0.25, rng)], nine_to_one):
        with pytest.raises(ValueError, match="were a sample"):
            ro.recalibrate(model, sample)


@pytest.mark.parametrize("change", [{"version": "v3"}, {"promo": 0}])
def test_a_broken_column_of_no_effect_is_only_named(model, change):
    new = ro.recalibrate(model, table(1).assign(**change))
    assert "broken_minor_column" in codes(new.findings_)


def test_the_command_weighs_columns_too(model):
    ro.save(model, "m")
    rows = table(1).assign(version="v3")
    rows.to_csv("honest.csv", index=False)
    rows.assign(x=rows["x"] + 1).to_csv("shifted.csv", index=False)
    run("recalibrate", "m", "honest.csv", "--out", "new")
    assert "column 'x'" in run("recalibrate", "m", "shifted.csv", "--out", "bad", code=2).err
