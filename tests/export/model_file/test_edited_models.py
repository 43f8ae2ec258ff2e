"""Model files whose checksum is good and whose contents are not, and models that can't be saved."""

import contextlib
import copy
import json
import os
import random
import re
from pathlib import Path

import lightgbm as lgb
import numpy as np
import pandas as pd
import pytest

import rareodds as ro
from rareodds._commands.monitor import monitor_file
from rareodds._export.model_file import archive
from rareodds._files.data_file import DataFile
from rareodds._files.options import Roles
from rareodds._support.errors import InputError

from helpers import RELEASED, run

BOOSTED = RELEASED / "format-1-boosted.rareodds"


def rewrite(manifest, members):
    members = {name: data for name, data in members.items() if name != "model.json"}
    archive.write_archive(Path("m"), manifest, members)


def first_value(key, new):
    def change(manifest, members):
        pattern = rf"\n{key}=[^ \n]*".encode()
        members["trees/0.txt"] = re.sub(
            pattern, f"\n{key}={new}".encode(), members["trees/0.txt"], count=1
        )

    return change


EDITS = {
    "a feature out of range": first_value("split_feature", 9999),
    "a node that is its own child": first_value("left_child", 0),
    "a child that LightGBM would read as 0": first_value("left_child", "\t1"),
    "a leaf that is no number": first_value("leaf_value", "nan"),
    "several classes": first_value("objective", "multiclass num_class:9"),
    "linear leaves that are not there": first_value("is_linear", 1),
    "leaves of an unknown kind": first_value("is_linear", 3),
    "a threshold of 30": lambda manifest, _: manifest.update(threshold=30),
    "a threshold as text": lambda manifest, _: manifest.update(threshold="0.3"),
    "no threshold": lambda manifest, _: manifest.update(threshold=None),
    "a third class as the event": lambda manifest, _: manifest.update(event=2),
    "a curve with no slope": lambda manifest, _: manifest["curve"].pop("a"),
    "a falling curve": lambda manifest, _: manifest["curve"].update(a=-1),
    "a negative alert rate": lambda manifest, _: manifest["decision"].update(alert_rate=-1),
    "labels cut short": lambda manifest, _: manifest["classes"].update(dtype="<U1"),
}


@pytest.mark.parametrize("edit", EDITS)
def test_an_edit_that_makes_no_sense_exits_2_before_native_code_runs(edit, monkeypatch):
    manifest, members = archive.read_archive(BOOSTED)
    EDITS[edit](manifest, members)
    rewrite(manifest, members)
    monkeypatch.delattr(lgb, "Booster")
    assert "is damaged at its contents" in run("info", "m", code=2).err


def test_a_recalibration_that_lacks_a_figure_exits_2():
    manifest, members = archive.read_archive(RELEASED / "format-2-recalibrated.rareodds")
    del manifest["recalibrations"][0]["after"]["calibration_slope"]
    rewrite(manifest, members)
    assert "is damaged at its contents" in run("info", "m", code=2).err


def nodes(document):
    """Each container in the JSON, with each of its keys."""
    if isinstance(document, dict | list):
        for key in document if isinstance(document, dict) else range(len(document)):
            yield document, key
            yield from nodes(document[key])


def test_added_keys_are_ignored():
    manifest, members = archive.read_archive(BOOSTED)
    for each in [manifest, *(own[key] for own, key in nodes(manifest))]:
        if isinstance(each, dict):
            each["added"] = "by a later release"
    rewrite(manifest, members)
    before, after = ro.load(BOOSTED), ro.load("m")
    assert (repr(after), after.threshold_) == (repr(before), before.threshold_)


@pytest.fixture(scope="module")
def sources(tmp_path_factory):
    """Each kind of model file, with rows for it."""
    folder, rng = tmp_path_factory.mktemp("edited"), np.random.default_rng(0)
    X = pd.DataFrame(rng.random((2000, 2)), columns=["a", "b"])
    linear = lgb.LGBMClassifier(n_estimators=3, linear_tree=True, n_jobs=1)
    model = ro.DownsampledClassifier(linear, random_state=0).fit(X, rng.random(2000) < X["a"] / 3)
    ro.save(model, folder / "linear")
    pairs = [(folder / "linear", X[:30])]
    X = X.assign(c=rng.choice(list("xyz"), 2000), d=pd.date_range("2025", periods=2000, freq="h"))
    for name, learner in {"logistic": ro.Logistic(), "forest": ro.Forest(5, max_depth=3)}.items():
        model = ro.DownsampledClassifier(learner, keep=0.5, random_state=0)
        ro.save(model.fit(X, rng.random(2000) < X["a"] / 3), folder / name)
        pairs.append((folder / name, X[:30]))
    policies = X.assign(years=rng.uniform(0.5, 1, 2000))
    for name, learner in {"poisson": ro.Poisson(), "counts": ro.BoostedTrees(3)}.items():
        model = ro.DownsampledRegressor(learner, keep=0.5, random_state=0)
        ro.save(model.fit(policies, rng.poisson(X["a"] / 2), exposure="years"), folder / name)
        pairs.append((folder / name, policies[:30]))
    for file in sorted(RELEASED.glob("*.rareodds")):
        rows = pd.DataFrame(json.loads((RELEASED / f"{file.name[:8]}.json").read_text())["rows"])
        pairs.append((file, rows[:30].assign(score=0.5)))
    for at, (_, rows) in enumerate(pairs):
        rows.to_csv(folder / f"{at}.csv", index=False)
    return [
        (archive.read_archive(file), folder / f"{at}.csv") for at, (file, _) in enumerate(pairs)
    ]


VALUES = [None, True, -1, 0, 1, 2, 30, 10**30, 0.5, -1e30, 1e308, "", "0.3", "x", [], [0], {}, [[]]]
WORDS = [
    "",
    "-1",
    "0",
    "1",
    "3",
    "255",
    "99999",
    "4294967296",
    "1e400",
    "nan",
    "inf",
    "x",
    "1 1",
    "\n",
]


def edited(manifest, members, rng):
    manifest, members = copy.deepcopy(manifest), dict(members)
    names = [name for name in members if "/" in name]
    if not names or rng.random() < 0.5:
        places = list(nodes(manifest))
        # Or nearly every edit would fall on a category's levels or an isotonic curve's knots.
        own, key = rng.choice([p for p in places if isinstance(p[0], dict) or rng.random() < 0.1])
        other, its_key = rng.choice(places)
        own[key] = copy.deepcopy(rng.choice([*VALUES, *[other[its_key]] * 6]))
        if rng.random() < 0.15:
            del own[key]
    else:
        name = rng.choice(names)
        text = members[name].decode()
        words = list(re.finditer(r"[^\s=,]+", text[: rng.choice([400, 4000, len(text)])]))
        word, new = rng.choice(words), rng.choice([*WORDS, *[rng.choice(words)[0]] * 8])
        members[name] = (text[: word.start()] + new + text[word.end() :]).encode()
    return manifest, members


@pytest.mark.parametrize("seed", range(int(os.environ.get("FUZZ_RUNS", 2))))
@pytest.mark.filterwarnings("ignore:.*(never saw|are missing in)")
# An edit may well make a rate infinite.
@pytest.mark.filterwarnings("ignore:overflow encountered in exp")
def test_an_edited_file_is_refused_or_gives_predictions(sources, seed):
    rng, codes = random.Random(seed), set()
    for _ in range(40):
        source, rows = rng.choice(sources)
        rewrite(*edited(*source, rng))
        try:
            ro.load("m")
        except ValueError as error:
            assert re.search(r"\bm\b", str(error))
        codes.add(code := run("info", "m", code=(0, 2)).code)
        if not code and not run("predict", "m", rows, "--out", "p.csv", code=(0, 2)).code:
            scored = pd.read_csv("p.csv")
            if "rate" in scored:
                assert (scored["rate"] >= 0).all()
            else:
                assert scored["probability"].between(0, 1).all()
            run("predict", "m", rows, "--reasons", 2, "--out", "p.csv", code=(0, 2))
            with contextlib.suppress(InputError):
                ro.model_report(ro.load("m"))
            with contextlib.suppress(InputError):
                monitor_file(Path("m"), DataFile(str(rows)), Roles(""), None)
            with contextlib.suppress(InputError):
                ro.to_onnx(ro.load("m"))
    assert codes == {0, 2}


def fitted(X, y, **parameters):
    learner = lgb.LGBMClassifier(n_estimators=30, n_jobs=1, **parameters)
    return ro.DownsampledClassifier(learner, keep=0.7, random_state=0).fit(X, y)


def test_a_model_that_would_load_as_another_is_not_saved_or_exported():
    rng = np.random.default_rng(0)
    X = rng.integers(10**9, 10**9 + 3000, (4000, 2))
    y = rng.random(4000) < np.where(X[:, 0] // 300 % 2, 0.3, 0.02)
    with pytest.raises(ValueError, match=r"would score otherwise in a model file.*on floats"):
        ro.save(fitted(X, y), "m")
    assert not Path("m").exists()
    with pytest.raises(ValueError, match="would score otherwise in SQL"):
        ro.to_sql(fitted(X, y), dialect="duckdb", table="t")
    for mended in (X.astype(float), X - 10**9):
        ro.save(model := fitted(mended, y), "m")
        np.testing.assert_allclose(ro.load("m").predict_proba(mended), model.predict_proba(mended))


@pytest.mark.parametrize(
    "parameters", [{"objective": "cross_entropy_lambda"}, {"linear_tree": True}, {"sigmoid": 0.3}]
)
def test_lightgbms_other_kinds_of_model_load_the_same(parameters):
    rng = np.random.default_rng(0)
    X = rng.random((4000, 2))
    model = fitted(X, rng.random(4000) < X[:, 0] ** 6, **parameters)
    ro.save(model, "m")
    np.testing.assert_allclose(ro.load("m").predict_proba(X), model.predict_proba(X), rtol=1e-9)


def test_a_threshold_set_to_nonsense_is_not_saved():
    model = ro.load(BOOSTED)
    model.threshold_ = 30
    with pytest.raises(ValueError, match=r"would not load again.*threshold"):
        ro.save(model, "m")
