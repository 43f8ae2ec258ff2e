import json
import pickle

import numpy as np
import pandas as pd
import pytest
import xgboost as xgb
from catboost import CatBoostClassifier
from scipy.special import expit
from scipy.stats import ks_2samp
from sklearn.metrics import log_loss, roc_auc_score
from sklearn.naive_bayes import GaussianNB

import rareodds as ro

from helpers import RELEASED, codes, simulate, thin

pytestmark = pytest.mark.usefixtures("blank_figures")


def loans(rows, seed):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(
        {
            "debt": rng.random(rows),
            "grade": pd.Categorical(rng.choice([1, 2, 3], rows, p=[0.6, 0.3, 0.1])),
            "noise": np.where(rng.random(rows) < 0.2, np.nan, rng.standard_normal(rows)),
        }
    )
    return X, (rng.random(rows) < expit(-6 + 4 * X["debt"] + (X["grade"] == 3))).astype(int)


@pytest.fixture(scope="module")
def model():
    learner = ro.BoostedTrees(monotonic_cst={"debt": 1})
    return ro.DownsampledClassifier(learner, keep=0.1, random_state=7).fit(*loans(60_000, 0))


@pytest.fixture(scope="module")
def held_out_report(model):
    return ro.model_report(model)


@pytest.fixture(scope="module")
def table_report(model):
    return ro.model_report(model, *loans(60_000, 1))


def test_with_a_table_its_figures_are_scikit_learns_and_scipys(model, table_report):
    X, y = loans(60_000, 1)
    report, p = table_report, model.predict_proba(X)[:, 1]
    assert (report.judged_on, report.findings) == ("table", ())
    assert report.evaluation.log_loss == pytest.approx(log_loss(y, p))
    assert report.gini == pytest.approx(2 * roc_auc_score(y, p) - 1)
    assert report.ks == pytest.approx(ks_2samp(p[y == 1], p[y == 0]).statistic)
    assert report.evaluation.decision.tp == (model.predict(X) & y).sum()
    above = np.inf
    for band in report.gains:
        inside = (p >= band.lowest) & (p < above)
        assert (band.population, band.events) == (inside.sum(), y[inside].sum())
        assert band.predicted == pytest.approx(p[inside].mean())
        assert band.cumulative_events == pytest.approx(y[p >= band.lowest].sum() / y.sum())
        above = band.lowest
    assert report.gains[-1].cumulative_share == 1


def test_a_sampled_table_gives_the_populations_report(model, table_report):
    X, y = loans(60_000, 1)
    kept = thin(y, 0.1, np.random.default_rng(0))
    whole, part = table_report, ro.model_report(model, X[kept], y[kept], keep_rate=0.1)
    assert part.evaluation.log_loss == pytest.approx(whole.evaluation.log_loss, rel=0.02)
    assert part.drivers[0].importance == pytest.approx(whole.drivers[0].importance, abs=0.03)


def test_without_one_it_says_so_and_is_the_same_after_loading(model, held_out_report, table_report):
    report = held_out_report
    assert (report.judged_on, report.drivers_from, report.seed) == (
        "held-out rows",
        "distributions",
        7,
    )
    assert report.evaluation.decision == model.decision_
    assert "No table was given" in report.to_html("r.html").read_text(encoding="utf-8")
    assert report.gini == pytest.approx(table_report.gini, abs=0.04)
    ro.save(model, "m")
    for copy in (ro.load("m"), pickle.loads(pickle.dumps(model))):
        assert json.dumps(ro.model_report(copy).to_dict()) == json.dumps(report.to_dict())


def test_columns_and_effects_are_the_populations(held_out_report):
    report = held_out_report
    debt, grade, noise = report.columns
    assert (debt.constraint, grade.commonest) == (1, ("1", "2", "3"))
    assert debt.quantiles == pytest.approx((0.05, 0.5, 0.95), abs=0.03)
    assert noise.missing == pytest.approx(0.2, abs=0.03)
    assert [each.name for each in report.drivers] == ["debt", "grade", "noise"]
    rising = [effect.contribution for effect in report.drivers[0].effects]
    np.testing.assert_allclose(rising, 4 * (np.arange(10) / 10 - 0.45), atol=0.45)


@pytest.mark.parametrize(
    "learner",
    [
        xgb.XGBClassifier(n_estimators=20, max_depth=2, enable_categorical=True),
        CatBoostClassifier(30, 0.3, 2),
    ],
)
def test_a_users_booster_gets_its_drivers_without_a_table(learner):
    model = ro.DownsampledClassifier(learner, keep=0.2, random_state=0).fit(*loans(30_000, 0))
    grade = next(each for each in ro.model_report(model).drivers if each.name == "grade")
    assert grade.effects[2].contribution - grade.effects[0].contribution == pytest.approx(
        1, abs=0.4
    )


def test_a_learner_that_cannot_be_explained_still_gets_a_page():
    X, y, _ = simulate(5000, 0, -3)
    report = ro.model_report(ro.DownsampledClassifier(GaussianNB()).fit(X, y))
    assert (report.drivers, len(report.columns)) == ((), 5)
    assert "can't explain this learner" in report.to_html("r.html").read_text(encoding="utf-8")


def test_the_training_rows_are_not_passed_off_as_a_test(model):
    assert "judged_on_training_rows" in codes(ro.model_report(model, *loans(60_000, 0)).findings)


def test_a_threshold_that_was_moved_is_the_one_judged(model):
    moved = pickle.loads(pickle.dumps(model))
    moved.threshold_ = 0.02
    decision = ro.model_report(moved).evaluation.decision
    assert decision.threshold == 0.02 and decision.recall > model.decision_.recall


def test_many_held_out_rows_are_thinned_and_measure_the_same():
    X, y, p = simulate(150_000, 0)
    model = ro.DownsampledClassifier(ro.Logistic(), keep=1, random_state=0).fit(X, y)
    result = ro.model_report(model).evaluation
    assert result.counts.rows < 35_000
    assert result.counts.population == pytest.approx(150_000, rel=0.01)
    assert result.roc_auc == pytest.approx(roc_auc_score(y, p), abs=0.003)


def test_costs_by_row_need_no_amounts_to_be_kept():
    X, y = loans(10_000, 0)
    model = ro.DownsampledClassifier(
        ro.BoostedTrees(10), threshold=ro.Costs(0.05, "debt"), random_state=0
    )
    model.fit(X, y)
    for report in (ro.model_report(model), ro.model_report(model, *loans(5000, 1))):
        assert report.evaluation.decision.cost > 0
        assert "worth its cost" in report.to_html("r.html").read_text(encoding="utf-8")


def test_a_model_in_format_1_shows_what_it_has():
    report = ro.model_report(ro.load(RELEASED / "format-1-boosted.rareodds"))
    assert (report.judged_on, report.drivers) == (None, ())
    page = report.to_html("r.html").read_text(encoding="utf-8")
    assert "keeps no held-out scores" in page and "Events caught" in page


def test_a_rare_flag_that_marks_many_events_leads_the_drivers():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"x": rng.standard_normal(100_000), "flag": rng.random(100_000) < 0.004})
    y = rng.random(100_000) < expit(-6 + 0.2 * X["x"] + 6 * X["flag"])
    first = ro.model_report(ro.DownsampledClassifier(random_state=0).fit(X, y)).drivers[0]
    assert first.name == "flag"
    assert first.effects[1].contribution == pytest.approx(6, abs=0.7)


def test_scores_on_the_sampled_scale_get_no_clean_bill():
    model = ro.DownsampledClassifier(ro.Logistic(), keep=0.1, calibration="none")
    assert "looks_uncorrected" in codes(ro.model_report(model.fit(*loans(10_000, 0))).findings)


def test_it_describes_what_was_fitted_and_not_what_was_set_since(model):
    changed = pickle.loads(pickle.dumps(model)).set_params(estimator__monotonic_cst={"noise": 1})
    assert [column.constraint for column in ro.model_report(changed).columns] == [1, 0, 0]


def test_the_event_may_be_spelled_otherwise_but_not_swapped(model):
    X, y = loans(5000, 1)
    spelled = ro.model_report(model, X, np.where(y, "bad", "good"), pos_label="bad", by="grade")
    assert spelled.ks == ro.model_report(model, X, y).ks
    assert len(spelled.evaluation.segments) == 3
    with pytest.raises(ValueError, match="is its other class"):
        ro.model_report(model, X, y, pos_label=0)


def test_columns_that_are_numbered_need_no_table_either():
    X, y, _ = simulate(5000, 0, -3)
    model = ro.DownsampledClassifier(xgb.XGBClassifier(n_estimators=10, max_depth=2))
    assert ro.model_report(model.fit(pd.DataFrame(X), y)).drivers[0].name == "x0"
