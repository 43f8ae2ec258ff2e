import pickle

import numpy as np
import pandas as pd
import pytest
from scipy.special import logit
from scipy.stats import spearmanr
from sklearn.svm import LinearSVC

import rareodds as ro

from helpers import codes, simulate, simulate_shops, thin, warnings_of


def fitted(learner=None, **parameters):
    X, y, _ = simulate_shops(60_000, 0)
    return ro.DownsampledClassifier(learner, random_state=0, **parameters).fit(X, y)


@pytest.fixture(scope="module")
def model():
    return fitted()


@pytest.fixture(scope="module")
def later():
    """The base rate has fallen to a third."""
    return simulate_shops(100_000, 99, odds=0.3)


def level(model, later):
    return model.predict_proba(later[0])[:, 1].sum() / later[2].sum()


def test_300_events_bring_the_level_back(model, later):
    each = []
    for seed in range(1, 13):
        X, y, _ = simulate_shops(44_000, seed, odds=0.3)
        each.append(level(ro.recalibrate(model, X, y), later))
    assert y.sum() == pytest.approx(300, rel=0.15)
    assert level(model, later) > 2.5
    assert np.mean(each) == pytest.approx(1, abs=0.05)


@pytest.mark.parametrize("calibration", ["auto", "isotonic", "formula", "none"])
def test_few_events_move_the_level_alone(calibration):
    model, (X, y, _) = fitted(calibration=calibration), simulate_shops(18_000, 1, odds=0.3)
    new = ro.recalibrate(model, X, y)
    before, after = (each.predict_proba(X)[:, 1] for each in (model, new))
    assert new.recalibration_.method == "level"
    assert after.sum() == pytest.approx(y.sum(), rel=1e-4)
    assert calibration == "isotonic" or np.ptp(logit(after) - logit(before)) < 1e-9
    ro.save(new, "m")
    np.testing.assert_allclose(ro.load("m").predict_proba(X)[:, 1], after)


def test_a_sample_with_its_keep_rates_gives_the_populations_level(model, later):
    X, y, _ = simulate_shops(200_000, 1, odds=0.3)
    rate = np.where(X["shop"] == "web", 0.03, 0.2)
    kept = thin(y, rate, np.random.default_rng(0))
    for calibration in ("level", "auto", "isotonic"):
        new = ro.recalibrate(model, X[kept], y[kept], keep_rate=rate[kept], calibration=calibration)
        assert level(new, later) == pytest.approx(1, abs=0.08)


def test_a_line_that_does_not_fit_still_adds_up_to_an_extracts_events():
    X, y, _ = simulate_shops(200_000, 1, odds=0.3)
    kept = thin(y, 0.01, np.random.default_rng(0))
    new = ro.recalibrate(fitted(ro.Logistic()), X[kept], y[kept], keep_rate=0.01)
    assert new.recalibration_.method == "platt"
    predicted = new.predict_proba(X[kept])[:, 1] @ np.where(y[kept], 1, 100)
    assert predicted == pytest.approx(y.sum(), rel=1e-4)


def test_the_old_model_stays_as_it_was_and_the_new_one_ranks_alike(model, later):
    X, y, _ = later
    before = pickle.dumps(model)
    new = ro.recalibrate(model, X, y, threshold=ro.MinRecall(0.8))
    assert pickle.dumps(model) == before and model.recalibration_ is None
    assert spearmanr(*(each.predict_proba(X)[:, 1] for each in (model, new)))[0] > 0.999999
    assert (
        (new.predict(X) & y).sum() / y.sum()
        == pytest.approx(0.8, abs=0.005)
        == new.decision_.recall
    )
    assert warnings_of(ro.monitor(new, *simulate_shops(50_000, 5, odds=0.3)[:2])) == []


def test_before_and_after_are_of_rows_that_the_curve_never_saw(model, later):
    X, y, _ = later
    done = ro.recalibrate(model, X, y).recalibration_
    old = ro.evaluate(y, model.predict_proba(X), threshold=model.threshold_)
    assert (done.before["log_loss"], done.before["recall"]) == pytest.approx(
        (old.log_loss, old.decision.recall)
    )
    assert done.after["log_loss"] < 0.95 * done.before["log_loss"]
    # An isotonic curve fits its own rows far better than any others.
    new = ro.recalibrate(model, X[:10_000], y[:10_000], calibration="isotonic")
    own = ro.evaluate(y[:10_000], new.predict_proba(X[:10_000])).log_loss
    assert new.recalibration_.after["log_loss"] > 1.02 * own
    assert ro.recalibrate(model, X, y, time="at").recalibration_.judged_on == "the latest rows"


def test_the_models_own_rule_is_applied_again_and_a_fixed_threshold_stays(later):
    X, y, _ = later
    model = fitted(threshold=ro.MaxAlertRate(0.01))
    assert ro.recalibrate(model, X, y).predict(X).mean() == pytest.approx(0.01, abs=1e-4)
    model.threshold_ = 0.2
    assert ro.recalibrate(model, X, y).threshold_ == 0.2


@pytest.mark.parametrize("learner", [ro.Forest(30), ro.Logistic()], ids=repr)
def test_other_learners_are_mended_saved_and_still_explained(learner, later):
    X, y, _ = simulate_shops(100_000, 1, odds=0.3)
    new = ro.recalibrate(fitted(learner), X, y)
    assert level(new, later) == pytest.approx(1, abs=0.1)
    ro.save(ro.recalibrate(new, *later[:2]), "m")
    loaded = ro.load("m")
    explanation, p = ro.explain(loaded, X[:50]), loaded.predict_proba(X[:50])[:, 1]
    np.testing.assert_allclose(
        explanation.base + explanation.values.sum(axis=1), logit(p), atol=1e-6
    )
    assert [each.positives for each in ro.model_report(loaded).recalibrations] == [
        y.sum(),
        later[1].sum(),
    ]
    assert isinstance(learner, ro.Forest) or ro.odds_ratios(loaded).terms


@pytest.mark.parametrize(
    "model",
    [ro.BoostedTrees(random_state=0), ro.DownsampledClassifier(LinearSVC(), random_state=0)],
    ids=repr,
)
def test_a_bare_learner_and_one_of_no_probabilities_are_mended_too(model):
    model.fit(*simulate(30_000, 0)[:2])
    new = ro.recalibrate(model, *simulate(100_000, 1, -6.3)[:2])
    later = simulate(100_000, 2, -6.3)
    assert level(new, later) == pytest.approx(1, abs=0.1)
    if isinstance(model, ro.BoostedTrees):
        ro.save(new, "m")
        model.fit(*later[:2])
        assert level(ro.load("m"), later) == pytest.approx(level(new, later))


def test_it_warns_of_rows_that_cant_mend_the_model(model):
    for rows, code in (
        (simulate_shops(40_000, 1, flip=-1), "relation_broke"),
        (simulate_shops(6000, 1, flip=-1), "relation_broke"),
        (simulate_shops(2000, 1), "few_positives"),
        (simulate_shops(20_000, 1, shift=1), "inputs_moved"),
    ):
        new = ro.recalibrate(model, *rows[:2])
        assert code in codes(new.findings_)
        assert code not in codes(ro.recalibrate(new, *simulate_shops(40_000, 2)[:2]).findings_)


def test_a_forgotten_keep_rate_is_refused(model):
    X, y, _ = simulate_shops(40_000, 1)
    kept = thin(y, 0.05, np.random.default_rng(0))
    with pytest.raises(ValueError, match=r"as if these rows were a sample.*force=True"):
        ro.recalibrate(model, X[kept], y[kept])
    assert "looks_sampled" in codes(ro.recalibrate(model, X[kept], y[kept], force=True).findings_)
    ro.recalibrate(model, X[kept], y[kept], keep_rate=1)
    new = ro.recalibrate(model, X[kept], y[kept], keep_rate=0.05)
    assert codes(new.findings_).isdisjoint({"looks_sampled", "inputs_moved"})


def test_a_new_level_hides_no_broken_relation_from_monitor(model):
    new = ro.recalibrate(model, *simulate_shops(6000, 1, flip=-1)[:2])
    assert ro.monitor(new, *simulate_shops(40_000, 2, flip=-1)[:2]).change == "relation"


def test_a_calibrator_is_pointed_to_a_new_one(later):
    with pytest.raises(ValueError, match="new Calibrator"):
        ro.recalibrate(ro.Calibrator().fit(later[2], later[1]), later[2], later[1])


@pytest.mark.parametrize("part", ["all", "shuffled", "subset", "superset"])
def test_the_rows_that_trained_the_model_are_refused(model, part):
    X, y, _ = simulate_shops(60_000, 0)
    rows = X.assign(y=y)
    if part == "superset":
        X, y, _ = simulate_shops(40_000, 1)
        rows = pd.concat([rows[:8000], X.assign(y=y)])
    elif part != "all":
        rows = rows.sample(frac=1 if part == "shuffled" else 0.05, random_state=0)
    ro.save(model, "m")
    with pytest.raises(ValueError, match="trained the model"):
        ro.recalibrate(ro.load("m"), rows, "y")


def test_fresh_rows_that_merely_look_alike_are_not_taken_for_those_of_training():
    def coarse(seed):
        X, y, _ = simulate(20_000, seed, -4)
        return X.round()[:, :4], y

    model = ro.DownsampledClassifier(ro.Logistic(), random_state=0).fit(*coarse(0))
    for seed in range(1, 4):
        ro.recalibrate(model, *coarse(seed))
    with pytest.raises(ValueError, match="trained the model"):
        ro.recalibrate(model, *coarse(0))


def test_swapped_labels_are_refused(model):
    X, y, _ = simulate_shops(5000, 1)
    with pytest.raises(ValueError, match="swapped"):
        ro.recalibrate(model, X, 1 - y)


def test_a_curve_that_does_worse_is_dropped_and_the_rule_is_still_applied(model):
    # The model is right for these rows, so the steps of an isotonic curve can only follow luck.
    X, y, _ = simulate_shops(6000, 1)
    options = {"calibration": "isotonic", "threshold": ro.MaxAlertRate(0.05)}
    new = ro.recalibrate(model, X, y, **options)
    np.testing.assert_array_equal(new.predict_proba(X), model.predict_proba(X))
    assert new.predict(X).mean() == pytest.approx(0.05, abs=0.001)
    assert new.recalibration_.method == "unchanged" and "old_curve_kept" in codes(new.findings_)
    forced = ro.recalibrate(model, X, y, force=True, **options).recalibration_
    assert forced.method == "isotonic" and forced.after["log_loss"] > forced.before["log_loss"]


@pytest.mark.filterwarnings("ignore:.*new_(categories|missing_values)")
@pytest.mark.parametrize(
    ("column", "broken"),
    [
        ("amount", lambda X: np.nan),
        ("amount", lambda X: X["amount"].where(X.index < 5000)),
        ("amount", lambda X: 100 * X["amount"]),
        ("amount", lambda X: 3 * X["amount"]),
        ("trust", lambda X: -999.0),
        ("trust", lambda X: 0.25),
        ("shop", lambda X: X["shop"].str[:2]),
        ("shop", lambda X: "web"),
    ],
)
def test_a_broken_column_is_refused(model, column, broken):
    X, y, _ = simulate_shops(10_000, 1)
    X[column] = broken(X)
    with pytest.raises(ValueError, match=f"column '{column}'"):
        ro.recalibrate(model, X, y)
