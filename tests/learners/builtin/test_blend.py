"""`Blend`: its weights, its budget of seconds, and that it ships as plain trees."""

import itertools
import pickle
from types import SimpleNamespace

import duckdb
import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, logit
from sklearn.base import clone

import rareodds as ro
from rareodds._export.sql.dialects import SqlDialect
from rareodds._learners.builtin import boosting
from rareodds._learners.builtin.blend import growing
from rareodds._learners.builtin.blend.kinds import KINDS
from rareodds._learners.builtin.blend.weights import fit_weights
from rareodds._learners.builtin.boosting import BoostingRows
from rareodds._learners.trees.objectives import LogLoss

from helpers import against_truth, by_onnx, codes, run, simulate, simulate_policies

COLUMNS = ["a", "b", "c", "d", "e"]


def table(rows, seed):
    X, y, truth = simulate(rows, seed, intercept=-4)
    return pd.DataFrame(X, columns=COLUMNS), y, truth


X, Y, _ = table(6000, 0)
FRESH, _, TRUTH = table(20_000, 1)


def fitted(learner, **fit_arguments):
    return ro.DownsampledClassifier(learner, keep=0.3, random_state=0).fit(X, Y, **fit_arguments)


def about_weights(model):
    (finding,) = [finding for finding in model.findings_ if finding.code == "blend_weights"]
    return finding.message


@pytest.fixture(scope="module")
def model():
    return fitted(ro.Blend(monotonic_cst={"c": -1}))


@pytest.fixture
def grown_models(monkeypatch):
    """Record the member and the growth of each model that is grown."""
    calls, boost = [], BoostingRows.boost

    def recording_boost(self, member, growth):
        calls.append((member, growth))
        return boost(self, member, growth)

    monkeypatch.setattr(BoostingRows, "boost", recording_boost)
    return calls


def test_the_weights_are_the_true_coefficients_and_never_negative():
    rng = np.random.default_rng(0)
    margins, offset = rng.normal(1, 1, (3, 50_000)), rng.normal(size=50_000)
    y = rng.random(50_000) < expit(offset - 3 + 1.2 * margins[0] + 0.4 * margins[1])
    margins[2] -= y
    weights, intercept = fit_weights(margins, LogLoss(y, None, offset), start=-2.0)
    assert [*weights, intercept] == pytest.approx([1.2, 0.4, 0, -3], abs=0.06)
    assert weights[2] == 0


def test_it_beats_the_default_on_a_smooth_truth_and_keeps_the_level(model):
    blend, default = (
        against_truth(one.predict_proba(FRESH)[:, 1], TRUTH)
        for one in (model, fitted(ro.BoostedTrees(monotonic_cst={"c": -1})))
    )
    assert blend.log_loss < default.log_loss
    assert blend.predicted_over_observed == pytest.approx(Y.mean() / TRUTH.mean(), abs=0.06)
    assert "smooth" in about_weights(model)


def test_it_obeys_its_constraints(model):
    rows = FRESH[:300]
    p = [model.predict_proba(rows.assign(c=value))[:, 1] for value in np.linspace(-3, 3, 13)]
    assert (np.diff(p, axis=0) <= 0).all()
    assert (p[0] > p[-1]).all()


def test_every_route_gives_the_same_probabilities(model):
    rows = FRESH[:40]
    p = model.predict_proba(rows)[:, 1]
    ro.save(model, "blend.rareodds")
    loaded = ro.load("blend.rareodds")
    assert isinstance(loaded.estimator, ro.Blend)
    assert about_weights(loaded) == about_weights(model)
    for copy in (loaded, pickle.loads(pickle.dumps(model))):
        np.testing.assert_array_equal(copy.predict_proba(rows)[:, 1], p)
    assert model.predict_proba(rows.iloc[0].to_dict())[0, 1] == pytest.approx(p[0])
    assert by_onnx(ro.to_onnx(model), rows)["probability"] == pytest.approx(p, rel=1e-4)
    query = ro.to_sql(model, dialect="duckdb", table="rows")
    assert duckdb.sql(query).df()["probability"].to_numpy() == pytest.approx(p)
    explanation = ro.explain(model, rows)
    assert explanation.base + explanation.values.sum(axis=1) == pytest.approx(logit(p))


def test_alone_it_is_calibrated_and_the_same_on_any_number_of_threads():
    blend = ro.Blend(max_depth=2, random_state=0)
    one, two = (clone(blend).set_params(n_jobs=n).fit(X, Y).predict_proba(FRESH) for n in (1, 2))
    np.testing.assert_array_equal(one, two)
    evaluation = against_truth(one[:, 1], TRUTH)
    assert evaluation.predicted_over_observed == pytest.approx(Y.mean() / TRUTH.mean(), abs=0.1)
    assert evaluation.calibration_slope == pytest.approx(1, abs=0.15)


def test_kinds_that_add_nothing_are_grown_on_half_of_the_folds_alone(grown_models):
    ro.Blend(random_state=0).fit(X, Y)
    kinds_of_member = np.bincount([member for member, _ in grown_models])
    assert kinds_of_member[:3].tolist() == [6, 6, 6]
    assert 1 <= kinds_of_member[3] == kinds_of_member[5] < 6


@pytest.mark.parametrize("seconds", [1, 400])
def test_the_budget_ends_the_growing(seconds, monkeypatch, grown_models):
    # This clock advances by a second whenever it is read, which is once for each tree.
    ticks = itertools.count()
    for module in (boosting, growing):
        monkeypatch.setattr(module, "time", SimpleNamespace(monotonic=lambda: next(ticks)))
    model = fitted(ro.Blend(max_seconds=seconds, n_jobs=1))
    # Each model that is left out or cut short reads the clock once too. There are 36 at most.
    assert next(ticks) <= seconds + 40
    assert (len(grown_models) == 6) == (seconds == 1)
    assert "blend_out_of_time" in codes(model.findings_)
    assert against_truth(model.predict_proba(FRESH)[:, 1], TRUTH).calibration_slope > 0.7


@pytest.mark.parametrize("time", [None, np.arange(len(X))])
def test_n_estimators_limits_every_model(time, grown_models):
    model = fitted(ro.Blend(n_estimators=4, max_seconds=1e6), time=time)
    assert max(growth.max_trees for _, growth in grown_models) == 4
    assert "blend_out_of_time" not in codes(model.findings_)


def test_the_promised_number_of_trees_fits_a_query():
    members, trees = 6, 170
    assert members * trees * sum(kind.leaves for kind in KINDS) <= SqlDialect.max_leaves


def test_with_a_time_the_trial_settles_the_kinds_and_their_trees(grown_models):
    model = fitted(ro.Blend(max_depth=2), time=np.arange(len(X)))
    later_members = [growth for member, growth in grown_models if member > 0]
    assert later_members
    assert all(growth.patience is None for growth in later_members)
    evaluation = against_truth(model.predict_proba(FRESH)[:, 1], TRUTH)
    assert evaluation.predicted_over_observed == pytest.approx(1, abs=0.25)


@pytest.mark.parametrize("rows", [12, 400])
def test_features_that_tell_nothing_leave_the_base_rate(rows):
    y = np.arange(rows) % 4 == 0
    p = ro.Blend(random_state=0).fit(np.ones((rows, 1)), y).predict_proba([[1.0]])
    assert p[0, 1] == pytest.approx(0.25, abs=0.01)


@pytest.mark.parametrize("seconds", [0, -1, "1m"])
def test_a_budget_that_is_no_positive_number_is_refused(seconds):
    with pytest.raises(ValueError, match="max_seconds"):
        ro.Blend(max_seconds=seconds).fit(X, Y)


def test_the_command_fits_a_blend_of_counts():
    policies, claims, rate = simulate_policies(8000, 0)
    policies.assign(claims=claims).to_csv("policies.csv", index=False)
    flags = ["--target", "claims", "--exposure", "years", "--decreasing", "age", "--keep", 0.3]
    result = run("fit", "policies.csv", *flags, "--model", "blend", "--out", "model.rareodds")
    assert "The blend keeps" in result.err
    predicted = ro.load("model.rareodds").predict(policies)
    assert predicted @ policies["years"] == pytest.approx(claims.sum(), rel=0.1)
    assert np.corrcoef(predicted, rate)[0, 1] > 0.8


@pytest.mark.parametrize("events", [5, 11])
@pytest.mark.parametrize("learner", [ro.Blend, ro.BoostedTrees])
def test_a_handful_of_events_keep_their_base_rate(learner, events):
    y = np.arange(1500) < events
    p = learner(random_state=0).fit(X[:1500], y).predict_proba(FRESH)[:, 1]
    assert p.mean() == pytest.approx(y.mean(), rel=0.3)


def test_the_unit_of_the_rows_weights_does_not_move_the_kinds_weights():
    rng = np.random.default_rng(0)
    margins, y, weight = rng.normal(size=(2, 200)), rng.random(200) < 0.2, rng.random(200)
    light, heavy = (
        fit_weights(margins, LogLoss(y, unit * weight, np.zeros(200)), start=-1.0)[0]
        for unit in (1, 1000)
    )
    assert light == pytest.approx(heavy, abs=1e-4)
