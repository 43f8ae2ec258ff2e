"""The ONNX graph's contract, its unusual models, and what it refuses."""

import copy
import json
import shutil
import sys
from pathlib import Path

import lightgbm as lgb
import numpy as np
import onnx
import onnxruntime
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression

import rareodds as ro
from rareodds._core.spelling import SPACES

from helpers import RELEASED, by_onnx, run, simulate

pytestmark = pytest.mark.filterwarnings("ignore:.*(never saw|are missing in)")


@pytest.fixture(scope="module")
def table(payments):
    X = pd.read_parquet(payments / "payments.parquet").drop(columns=["payment_id", "customer_id"])
    return X, X.pop("is_fraud")


def classifier(learner=None, **parameters):
    return ro.DownsampledClassifier(learner, keep=0.2, random_state=0, **parameters)


@pytest.fixture(scope="module")
def default_model(table):
    return classifier().fit(*table)


def assert_same(model, X, rows=None):
    """Check the graph against the model. `rows` is X as the graph takes it, if that differs."""
    outputs = by_onnx(ro.to_onnx(model), X if rows is None else rows)
    classes = model.classes_.tolist()
    event = getattr(model, "pos_label_", classes[1])
    p = model.predict_proba(X)[:, classes.index(event)]
    np.testing.assert_allclose(outputs["probability"], p, rtol=1e-9, atol=1e-15)
    np.testing.assert_array_equal(outputs["flagged"], model.predict(X) == event)


def test_the_graph_has_standard_operators_and_an_input_for_each_column(table, default_model):
    graph = onnx.load_from_string(ro.to_onnx(default_model))
    onnx.checker.check_model(graph, full_check=True)
    assert {each.domain for each in graph.opset_import} == {"", "ai.onnx.ml"}
    session = onnxruntime.InferenceSession(graph.SerializeToString())
    kinds = {"paid_at": "int64", "channel": "string", "merchant": "string"}
    assert [(each.name, each.type, each.shape) for each in session.get_inputs()] == [
        (name, f"tensor({kinds.get(name, 'double')})", ["N", 1]) for name in table[0]
    ]
    assert [each.name for each in session.get_outputs()] == ["probability", "flagged"]


@pytest.mark.parametrize("learner", [ro.BoostedTrees(20), ro.Forest(10), ro.Logistic()], ids=repr)
def test_a_bare_learner_and_an_event_that_sorts_first(table, learner):
    X, y = table[0][:8000], table[1][:8000]
    assert_same(clone(learner).fit(X, y), X[:2000])
    for calibration in ("auto", "none"):
        model = classifier(learner, calibration=calibration).fit(X, np.where(y, "bad", "good"))
        assert_same(model, X[:2000])


def test_costs_by_row_become_inputs(table):
    X, y = table[0].assign(review=np.arange(len(table[1])) % 3), table[1]
    learner = ro.BoostedTrees(20, ignored_features=["review"])
    assert_same(classifier(learner, threshold=ro.Costs("review", "amount")).fit(X, y), X[:3000])


def test_a_threshold_that_was_set_since_the_fit_holds(table, default_model):
    model = copy.deepcopy(default_model)
    model.threshold_ = 0.001
    assert_same(model, table[0][:2000])


def test_text_is_trimmed_of_every_kind_of_space_and_only_at_its_ends(table, default_model):
    X, _ = table
    rng, rows = np.random.default_rng(0), X[:300].copy()
    pads = ["".join(rng.choice(list(SPACES), rng.integers(4))) for _ in range(600)]
    rows["merchant"] = [
        a + m + b for a, m, b in zip(pads, rows["merchant"], pads[300:], strict=False)
    ]
    rows.loc[:3, "merchant"] = ["gift\tcards", "gift  cards", "\u3000", "  "]
    assert_same(default_model, rows)
    assert_same(default_model, rows[:1].assign(merchant=" ", channel=None))


@pytest.mark.parametrize(
    "parameters",
    [{}, {"zero_as_missing": True}, {"sigmoid": 0.5}, {"min_child_samples": 10**6}],
    ids=str,
)
def test_a_users_lightgbm_with_unusual_parameters(parameters):
    X, y, _ = simulate(8000, 0, -3)
    rng = np.random.default_rng(0)
    X = pd.DataFrame(np.where(rng.random(X.shape) < 0.1, 0, X)).add_prefix("x")
    X["shop"] = pd.Categorical(np.where(y & (X["x3"] > 0), " a", rng.choice([*"abc"], len(y))))
    learner = lgb.LGBMClassifier(n_estimators=10, n_jobs=1, **parameters)
    rows = X[:500].copy()
    rows.loc[:50, "x0"] = [np.nan, 1e-40, -1e-36] * 17
    assert_same(classifier(learner).fit(X, y), rows, rows.astype({"shop": object}))


def test_a_matrix_has_inputs_by_position():
    X, y, _ = simulate(8000, 0, -3)
    assert_same(
        classifier(ro.BoostedTrees(20)).fit(X, y), X[:500], pd.DataFrame(X[:500]).add_prefix("x")
    )


@pytest.mark.parametrize("method", ["formula", "beta", "isotonic"])
def test_a_calibrator_reads_its_score(method):
    _, y, p = simulate(20_000, 0)
    scores = np.append(ro.uncorrect(p[2:], 0.1), [0, 1])
    model = ro.Calibrator(method).fit(scores, np.append(y[2:], [0, 1]), trained_keep_rate=0.1)
    assert_same(model, scores, {"score": scores})


@pytest.mark.parametrize("name", ["boosted", "forest"])
def test_a_model_of_format_1_is_exported_by_the_command(name):
    expected = json.loads((RELEASED / "format-1.json").read_text())
    run("export", RELEASED / f"format-1-{name}.rareodds", "--onnx", "m.onnx")
    rows = pd.DataFrame(expected["rows"]).astype({"paid_at": "datetime64[s]"})
    p = by_onnx(Path("m.onnx").read_bytes(), rows)["probability"].to_numpy()
    model = ro.load(RELEASED / f"format-1-{name}.rareodds")
    event_column = model.classes_.tolist().index(model.pos_label_)
    expected_p = np.array(expected[name]["probabilities"])[:, event_column]
    np.testing.assert_allclose(p, expected_p, rtol=1e-9)


def test_what_cant_be_exported_exactly_is_refused_with_the_reason():
    X, y, p = simulate(4000, 0, -3)
    blank = pd.DataFrame({"shop": pd.Categorical(np.where(X[:, 0] > 0, "", "a"))})
    trees = lgb.LGBMClassifier(n_estimators=3, n_jobs=1)
    refused = {
        "only its own code": classifier(LogisticRegression()).fit(X, y),
        "empty text as a category": classifier(trees).fit(blank, y),
        "linear leaves": classifier(trees.set_params(linear_tree=True)).fit(X, y),
        "called 'flagged'": classifier(ro.Logistic()).fit(pd.DataFrame({"flagged": X[:, 0]}), y),
        "differ by row": ro.Calibrator().fit(
            p, y, trained_keep_rate=np.where(X[:, 3] > 0, 0.1, 0.2)
        ),
    }
    for reason, model in refused.items():
        with pytest.raises(ValueError, match=reason):
            ro.to_onnx(model)


def test_the_command_says_what_it_lacks(monkeypatch):
    model = RELEASED / "format-1-boosted.rareodds"
    assert "--onnx FILE" in run("export", model, code=2).err
    shutil.copy(model, "copy")
    assert "would overwrite" in run("export", "copy", "--onnx", "copy", code=2).err
    monkeypatch.setitem(sys.modules, "onnx", None)
    assert "rareodds[onnx]" in run("export", model, "--onnx", "m.onnx", code=2).err
    assert not Path("m.onnx").exists()
