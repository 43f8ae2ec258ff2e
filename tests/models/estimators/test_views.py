"""An estimator's attributes are views of one model, so what is set on them reaches everything."""

import pickle
from unittest import mock

import duckdb
import numpy as np
import pandas as pd
import pytest
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression

import rareodds as ro

from helpers import simulate


@pytest.fixture
def rows():
    X, y, _ = simulate(3000, 0, -3)
    return pd.DataFrame(X, columns=list("abcde")), y


@pytest.fixture
def model(rows):
    return ro.DownsampledClassifier(ro.BoostedTrees(10), keep=0.3, random_state=0).fit(*rows)


def test_a_threshold_that_is_set_holds_in_python_in_the_file_and_in_sql(rows, model):
    X, before = rows[0], model.predict(rows[0])
    model.threshold_ = 0.03
    expected = model.predict_proba(X)[:, 1] >= 0.03
    assert (expected != before).any()
    ro.save(model, "m")
    with duckdb.connect() as database:
        database.register("rows", X)
        in_sql = database.sql(ro.to_sql(model, dialect="duckdb", table="rows")).df()["flagged"]
    for flagged in (model.predict(X), ro.load("m").predict(X), in_sql):
        np.testing.assert_array_equal(flagged, expected)


def test_findings_and_classes_that_are_set_are_saved(rows, model):
    model.findings_ = [ro.Finding("reviewed", "info", "Looked at.", "")]
    model.findings_.append(ro.Finding("approved", "info", "Signed.", ""))
    model.classes_ = np.array(["ok", "fraud"])
    ro.save(model, "m")
    loaded = ro.load("m")
    assert [finding.code for finding in loaded.findings_] == ["reviewed", "approved"]
    assert set(loaded.predict(rows[0])) == set(model.predict(rows[0])) == {"ok", "fraud"}


def test_the_fitted_learner_is_the_one_that_scores(rows):
    model = ro.DownsampledClassifier(LogisticRegression(), keep=0.3, sampling="uniform").fit(*rows)
    model.estimator_.coef_[:] = 0
    assert np.ptp(model.predict_proba(rows[0])[:, 1]) == 0


def test_a_bare_learners_threshold_reaches_sql(rows):
    learner = ro.BoostedTrees(5).fit(*rows)
    learner.threshold_ = 0.0125
    assert ">= 0.0125e0" in ro.to_sql(learner, dialect="duckdb", table="rows")


def test_attributes_can_be_patched_and_deleted(rows, model):
    before = model.predict(rows[0])
    with mock.patch.object(model, "threshold_", 0.0):
        assert model.predict(rows[0]).all()
    del model.sample_indices_
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(model)).predict(rows[0]), before)


def test_an_unfitted_estimator_has_no_views():
    assert not hasattr(ro.DownsampledClassifier(), "threshold_")
    with pytest.raises(NotFittedError):
        ro.Calibrator().predict([0.5])


@pytest.mark.parametrize("threshold", [None, np.nan, "0.3"])
def test_a_threshold_that_is_no_number_is_refused(threshold):
    X, y, _ = simulate(3000, 0, -3)
    model = ro.DownsampledClassifier(random_state=0).fit(X, y)
    with pytest.raises(ValueError, match="Set it to a probability"):
        model.threshold_ = threshold
