"""Count models in a file: all of one comes back, and an edit that makes no sense is refused."""

import json
from dataclasses import asdict
from pathlib import Path

import duckdb
import lightgbm as lgb
import numpy as np
import pandas as pd
import pytest

import rareodds as ro
from rareodds._core.calibration.curve import RateCurve
from rareodds._core.labels import COUNT_LABELS
from rareodds._export.model_file import archive
from rareodds._models.estimators.base import model_of

from helpers import by_onnx, run, simulate_policies

X, CLAIMS, _ = simulate_policies(3000, 0, level=20)
LEARNERS = {"trees": ro.BoostedTrees(10), "linear": ro.Poisson()}


@pytest.fixture(scope="module", params=LEARNERS)
def model(request):
    regressor = ro.DownsampledRegressor(LEARNERS[request.param], keep=0.5, random_state=0)
    groups = pd.Series(np.arange(len(X)) // 2, name="policy")
    return regressor.fit(X, pd.Series(CLAIMS, name="claims"), exposure="years", groups=groups)


def test_all_of_a_count_model_comes_back(model):
    ro.save(model, "m")
    loaded = ro.load("m")
    assert repr(loaded) == repr(model)
    expected = model.predict(X, exposure="years")
    np.testing.assert_allclose(loaded.predict(X, exposure="years"), expected, rtol=1e-12)
    for name in ("feature_names_in_", "sample_indices_", "keep_rate_", "findings_"):
        np.testing.assert_array_equal(getattr(loaded, name), getattr(model, name))

    before, after = model_of(model), model_of(loaded)
    assert after.scoring.labels is COUNT_LABELS
    assert isinstance(after.scoring.curve, RateCurve)
    assert after.scoring.curve == before.scoring.curve
    assert (after.kind, after.policy.flags_rows) == ("regressor", False)
    assert (after.roles, after.roles.exposure) == (before.roles, "years")
    assert after.training.facts == before.training.facts
    assert after.training.population.get().bins == before.training.population.get().bins
    held_out = after.training.held_out
    assert held_out.p.max() > 1
    np.testing.assert_array_equal(held_out.p, before.training.held_out.p)
    for name, value in asdict(before.training.held_out.rows).items():
        np.testing.assert_array_equal(getattr(held_out.rows, name), value, name)

    manifest, _ = archive.read_archive(Path("m"))
    assert not {"classes", "event", "rule", "threshold", "decision", "pilot"} & set(manifest)


def test_a_recalibration_comes_back(model):
    later, claims, _ = simulate_policies(1500, 1, level=30)
    recalibrated = ro.recalibrate(model, later, claims)
    ro.save(recalibrated, "m")
    loaded = ro.load("m")
    assert loaded.recalibration_ == recalibrated.recalibration_
    assert loaded.predict(X).mean() == pytest.approx(1.5 * model.predict(X).mean(), rel=0.15)
    np.testing.assert_allclose(loaded.predict(X), recalibrated.predict(X), rtol=1e-12)


def test_a_bare_poisson_comes_back_with_its_exposure():
    bare = ro.Poisson().fit(X, CLAIMS, exposure="years")
    ro.save(bare, "m")
    loaded = ro.load("m")
    np.testing.assert_array_equal(loaded.predict(X), bare.predict(X))
    assert loaded.score(X, CLAIMS) == bare.score(X, CLAIMS)
    assert "one unit of the exposure 'years'" in " ".join(run("info", "m").out.split())


def test_info_speaks_of_rates_and_of_no_threshold(model):
    ro.save(model, "m")
    text = run("info", "m").out
    assert not [word for word in ("threshold", "probabilit", " odds", "label") if word in text]
    facts = json.loads(run("info", "m", "--json").out)
    assert not {"classes", "pos_label", "threshold", "rule", "decision"} & set(facts)
    assert (facts["kind"], facts["roles"]["exposure"]) == ("DownsampledRegressor", "years")
    assert facts["held_out_rate"] == pytest.approx(CLAIMS.sum() / X["years"].sum(), rel=0.1)
    if isinstance(model.estimator, ro.Poisson):
        assert facts["rate_ratios"] == ro.rate_ratios(model).to_dict()
        assert "zone = city" in text


def test_a_users_lightgbm_is_saved_and_exported():
    table = X.astype({"zone": "category"})
    learner = lgb.LGBMRegressor(objective="poisson", n_estimators=5, n_jobs=1)
    model = ro.DownsampledRegressor(learner, keep=0.5, random_state=0)
    ro.save(model.fit(table, CLAIMS, exposure="years"), "m")
    loaded, expected = ro.load("m"), model.predict(table, "years")
    assert repr(loaded) == repr(model)
    in_sql = duckdb.sql(ro.to_sql(model, dialect="duckdb", table="X")).to_arrow_table()
    in_onnx = by_onnx(ro.to_onnx(model), X)
    for result in (loaded.predict(table, "years"), in_sql["expected"], in_onnx["expected"]):
        np.testing.assert_allclose(result, expected, rtol=1e-9)


def test_counts_with_no_zero_are_saved():
    model = ro.DownsampledRegressor(ro.BoostedTrees(3), random_state=0)
    ro.save(model.fit(X[:300].drop(columns="zone"), CLAIMS[:300] + 1, exposure="years"), "m")
    np.testing.assert_array_equal(ro.load("m").predict(X), model.predict(X))


def first_held_out_row(**values):
    def change(manifest, members):
        dtype = [("count", "<f8"), ("exposure", "<f8")]
        table = np.frombuffer(members["held_out_counts.bin"], dtype).copy()
        for name, value in values.items():
            table[name][np.argmax(table["count"])] = value
        members["held_out_counts.bin"] = table.tobytes()

    return change


EDITS = [
    lambda manifest, _: manifest.update(kind="DownsampledClassifier"),
    lambda manifest, _: manifest.update(classes={"dtype": "<i8", "values": [0, 1]}),
    lambda manifest, _: manifest.update(curve=None),
    lambda manifest, _: manifest["curve"].update(a=-1),
    lambda manifest, _: manifest["curve"].update(method="isotonic"),
    lambda manifest, _: manifest["learner"].update(kind="Forest"),
    lambda manifest, _: manifest["roles"].update(exposure=1),
    lambda _, members: members.pop("held_out_counts.bin"),
    lambda _, members: members.update({"held_out_counts.bin": members["held_out_counts.bin"][16:]}),
    first_held_out_row(count=0),
    first_held_out_row(count=1.5),
    first_held_out_row(exposure=0),
    first_held_out_row(exposure=np.nan),
]


def test_an_edit_that_makes_no_sense_is_refused(model):
    ro.save(model, "whole")
    for edit in EDITS:
        manifest, members = archive.read_archive(Path("whole"))
        del members["model.json"]
        edit(manifest, members)
        archive.write_archive(Path("m"), manifest, members)
        with pytest.raises(ValueError, match="is damaged at its contents"):
            ro.load("m")
