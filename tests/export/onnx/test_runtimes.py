"""What differs between runtimes. CI also runs these on the oldest supported ONNX Runtime."""

import locale
import re
import shutil
import subprocess
import sys
from pathlib import Path

import lightgbm as lgb
import numpy as np
import onnx
import onnxruntime
import pandas as pd
import pytest

import rareodds as ro
from rareodds._export.onnx import trees
from rareodds._export.onnx.graph import COLUMN_SHAPE, OPSETS, Graph, Output
from rareodds._export.onnx.numbers import number_in
from rareodds._learners.trees.plain_trees import Missing, PlainTrees

from helpers import ROOT, by_onnx, need

pytestmark = pytest.mark.filterwarnings("ignore:.*(never saw|are missing in)")


def assert_same(model, X):
    p = by_onnx(ro.to_onnx(model), X)["probability"]
    np.testing.assert_allclose(p, model.predict_proba(X)[:, 1], rtol=1e-9)


@pytest.mark.parametrize("side", [1.0, -1.0], ids=["right", "left"])
def test_a_root_with_a_leaf_on_one_side_is_a_split(side):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"x": rng.standard_normal(2000), "blocked": side * (rng.random(2000) < 0.015)})
    y = (rng.random(2000) < np.where(X["x"] > 0, 0.05, 0.01)) | (X["blocked"] != 0)
    learner = lgb.LGBMClassifier(n_estimators=4, n_jobs=1)
    model = ro.DownsampledClassifier(learner, keep=0.8, sampling="uniform", random_state=0)
    assert_same(model.fit(X, y), X)


def run_graph(result, feed):
    """Return what ONNX Runtime makes of a graph's column of doubles."""
    outputs = {"result": Output(result, onnx.TensorProto.DOUBLE, COLUMN_SHAPE)}
    graph = result.graph.finished("part", outputs)
    opsets = [onnx.helper.make_opsetid(*each) for each in OPSETS.items()]
    model = onnx.helper.make_model_gen_version(graph, opset_imports=opsets)
    return onnxruntime.InferenceSession(model.SerializeToString()).run(None, feed)[0][:, 0].tolist()


def test_trees_of_one_leaf_may_stand_among_others():
    # The trees are the constant 100, a split at 0.5 between 1 and 2, and the constant 10.
    plain = PlainTrees(
        feature=np.array([0]),
        threshold=np.array([0.5]),
        left=np.array([~1]),
        right=np.array([~2]),
        missing=np.array([Missing.NAN]),
        missing_goes_left=np.array([True]),
        is_category=np.array([False]),
        word_start=np.array([0, 0]),
        words=np.array([], np.uint32),
        value=np.array([100.0, 1, 2, 10]),
        start=np.array([0, 0, 1, 1]),
        linear=False,
    )
    sums = trees.leaf_sums(plain, [3], [Graph().input("x", onnx.TensorProto.DOUBLE)])
    assert run_graph(sums, {"x": np.array([[0], [1], [np.nan]])}) == [111, 112, 111]


@pytest.fixture(scope="module")
def many_sets():
    """A model whose splits on large sets of categories lie below each other, and its rows."""
    rng = np.random.default_rng(0)
    codes = rng.integers(150, size=(3, 12_000))
    y = rng.random(12_000) < rng.random(150)[codes].prod(axis=0)
    X = pd.DataFrame(np.char.add("v", codes.T.astype(str))).add_prefix("c")
    learner = ro.BoostedTrees(8, categorical_features=list(X), target_encoding=False)
    X_new = X[:500].copy()
    X_new.loc[:9, "c0"] = [None, "new"] * 5
    return learner.set_params(random_state=0).fit(X, y), X_new


@pytest.mark.parametrize("rows", [1, 7, 500])
def test_large_sets_of_categories_are_scored_in_batches_of_any_size(many_sets, rows, monkeypatch):
    model, X = many_sets
    monkeypatch.setattr(trees, "_CELLS_PER_BATCH", 1000)
    assert_same(model, X[:rows])


def test_no_split_is_on_a_set_and_no_rows_give_no_scores(many_sets):
    model, X = many_sets
    graph = ro.to_onnx(model)
    assert b"membership_values" not in graph
    assert len(by_onnx(graph, X[:0])) == 0


@pytest.fixture
def german_numbers(tmp_path, monkeypatch):
    """Give this process the decimal comma, from a locale that is built for the purpose."""
    has_sources = shutil.which("localedef") and Path("/usr/share/i18n/locales/de_DE").exists()
    need(has_sources, "The sources of glibc's locales are not installed")
    subprocess.run(["localedef", "-i", "de_DE", "-f", "ISO-8859-1", tmp_path / "de_DE"], check=True)
    monkeypatch.setenv("LOCPATH", str(tmp_path))
    earlier = locale.setlocale(locale.LC_NUMERIC)
    locale.setlocale(locale.LC_NUMERIC, "de_DE")
    yield
    locale.setlocale(locale.LC_NUMERIC, earlier)


def test_a_category_with_a_decimal_point_matches_in_a_german_locale(german_numbers):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"size": rng.choice([2.0, 2.5, 3.0], 1000)})
    y = rng.random(1000) < np.where(X["size"] == 2.5, 0.4, 0.02)
    assert_same(ro.Logistic(categorical_features=["size"]).fit(X, y), X)


def test_text_is_read_as_the_very_double_that_python_reads():
    rng = np.random.default_rng(0)
    numbers = ["2.50", "+.5", "-7.", "007", "1E5", "-1.5e-07", "2.e+3", "0." + "9" * 150, "0.001"]
    numbers += map(repr, (rng.standard_normal(300) * 10.0 ** rng.integers(-30, 30, 300)).tolist())
    others = ["", ".", "2,5", "1.2.3", "e5", "nan", "9" * 400]

    number = number_in(Graph().input("text", onnx.TensorProto.STRING))
    for texts, expected in ((numbers, map(float, numbers)), (others, [np.inf] * 7), ([], [])):
        assert run_graph(number, {"text": np.array(texts, object).reshape(-1, 1)}) == list(expected)


def test_the_manual_promises_the_runtime_that_ci_tries():
    pins = subprocess.check_output([sys.executable, ROOT / ".ci" / "lowest_versions.py"], text=True)
    (version,) = re.findall(r"^onnxruntime==(.*)$", pins, re.MULTILINE)
    manual = (ROOT / "docs" / "deployment.md").read_text(encoding="utf-8")
    assert f"ONNX Runtime {version} or later" in manual
