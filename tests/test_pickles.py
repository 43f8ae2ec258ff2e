"""What `joblib.dump` wrote in a release keeps its predictions."""

import json
import pickle

import joblib
import numpy as np
import pandas as pd
import pytest

import rareodds as ro

from helpers import RELEASED

EXPECTED = json.loads((RELEASED / "pickle-1.json").read_text())
ROWS = pd.DataFrame(json.loads((RELEASED / "format-1.json").read_text())["rows"]).astype(
    {"paid_at": "datetime64[s]"}
)

pytestmark = pytest.mark.filterwarnings(
    "ignore:.*never saw", "ignore::sklearn.exceptions.InconsistentVersionWarning"
)


def released(name):
    return joblib.load(RELEASED / f"pickle-1-{name}.joblib")


def assert_as_released(model, name):
    expected = EXPECTED[name]
    X = ROWS[expected["columns"]]
    np.testing.assert_allclose(model.predict_proba(X), expected["probabilities"], rtol=1e-12)
    assert model.predict(X).tolist() == expected["labels"]


@pytest.mark.parametrize("name", [name for name in EXPECTED if name != "study"])
def test_a_pickle_predicts_what_it_did_and_can_be_pickled_again(name):
    assert_as_released(released(name), name)
    joblib.dump(released(name), "again.joblib")
    assert_as_released(joblib.load("again.joblib"), name)


@pytest.mark.parametrize("name", ["boosted", "forest", "lightgbm", "bare-trees", "calibrator"])
def test_a_pickle_can_become_a_model_file(name):
    ro.save(released(name), "m.rareodds")
    assert_as_released(ro.load("m.rareodds"), name)


def test_a_threshold_that_was_set_before_pickling_holds():
    model = released("boosted")
    assert model.threshold_ == 0.02 != model.decision_.threshold


def test_a_pickled_study_keeps_its_models_and_its_report():
    study = released("study")
    assert_as_released(study.models["informed"], "study")
    assert "What to use" in study.to_html("r.html").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("module", "name"),
    [
        ("_files.model_file", "load"),
        ("_files.model_file", "save"),
        ("_sql.scoring", "to_sql"),
        ("_workflows.evaluation", "choose_threshold"),
        ("_workflows.evaluation", "evaluate"),
    ],
)
def test_a_pickled_public_function_is_found_where_the_release_had_it(module, name):
    assert pickle.loads(f"crareodds.{module}\n{name}\n.".encode()) is getattr(ro, name)
