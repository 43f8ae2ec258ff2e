"""What `joblib.dump` wrote in a release keeps its predictions."""

import json
import pickle

import joblib
import numpy as np
import pandas as pd
import pytest

import rareodds as ro
from rareodds._migrations import pickled_names
from rareodds._support.pickling import class_named

from files.released.write_pickles import behaviour, settings
from helpers import RELEASED

EXPECTED = json.loads((RELEASED / "pickle-1.json").read_text())
ROWS = pd.DataFrame(json.loads((RELEASED / "format-1.json").read_text())["rows"]).astype(
    {"paid_at": "datetime64[s]"}
)
RECORDED = {n: json.loads((RELEASED / f"pickle-{n}-recorded.json").read_text()) for n in (1, 2)}
ROWS_2 = pd.DataFrame(RECORDED[2]["rows"]).astype({"opened": "datetime64[s]"})
RESULTS = [(number, name) for number in RECORDED for name in RECORDED[number]["results"]]

pytestmark = pytest.mark.filterwarnings(
    "ignore:.*never saw", "ignore::sklearn.exceptions.InconsistentVersionWarning"
)


def released(name, number=1):
    return joblib.load(RELEASED / f"pickle-{number}-{name}.joblib")


def as_released_and_pickled_again(name, number):
    value = released(name, number)
    return value, pickle.loads(pickle.dumps(value))


def assert_holds(actual, expected):
    """Every recorded value is there. A later release may have added keys."""
    if isinstance(expected, dict):
        for key, item in expected.items():
            assert_holds(actual[key], item)
    elif isinstance(expected, list):
        for pair in zip(actual, expected, strict=True):
            assert_holds(*pair)
    else:
        assert actual == (
            pytest.approx(expected, rel=1e-9) if type(expected) is float else expected
        )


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


@pytest.mark.parametrize("place", sorted(pickled_names.FUNCTIONS))
def test_a_pickled_public_function_is_found_where_a_release_had_it(place):
    module, _, name = place.rpartition(".")
    assert pickle.loads(f"crareodds.{module}\n{name}\n.".encode()) is getattr(ro, name)


@pytest.mark.parametrize("name", RECORDED[2]["models"])
def test_a_model_of_release_0_2_predicts_explains_and_monitors_as_it_did(name):
    expected = RECORDED[2]["models"][name]
    for model in as_released_and_pickled_again(name, 2):
        assert_holds(behaviour(model, ROWS_2, expected["columns"]), expected)


@pytest.mark.parametrize(
    "name", ["boosted", "forest", "logistic", "lightgbm", "recalibrated", "costs", "calibrator"]
)
def test_a_pickle_of_release_0_2_can_become_a_model_file(name):
    expected = RECORDED[2]["models"][name]
    ro.save(released(name, 2), "m.rareodds")
    assert_holds(behaviour(ro.load("m.rareodds"), ROWS_2, expected["columns"]), expected)


@pytest.mark.usefixtures("blank_figures")
@pytest.mark.parametrize(("number", "name"), RESULTS)
def test_a_pickled_result_keeps_its_figures_and_its_page(number, name):
    for result in as_released_and_pickled_again(name, number):
        assert_holds(result.to_dict(), RECORDED[number]["results"][name])
        assert repr(result)
    if hasattr(result, "to_html"):
        assert "<h1" in result.to_html("page.html").read_text(encoding="utf-8")


@pytest.mark.parametrize("number", RECORDED)
def test_pickled_rules_scorers_and_unfitted_estimators_keep_their_settings(number):
    for kept in as_released_and_pickled_again("settings", number):
        expected = settings()
        assert kept["rules"] == expected["rules"]
        assert kept["scorer"] == expected["scorer"]
        assert repr(kept["unfitted"]) == repr(expected["unfitted"])
        assert kept["unfitted"].get_params().keys() == expected["unfitted"].get_params().keys()
        assert kept["function"]([0.5]) == pytest.approx([0.2])


@pytest.mark.parametrize("place", pickled_names.CLASSES)
def test_every_class_is_found_where_a_release_had_it(place):
    module, _, name = place.rpartition(".")
    found = pickle.loads(f"crareodds.{module}\n{name}\n.".encode())
    assert found is class_named(pickled_names.CLASSES[place])
