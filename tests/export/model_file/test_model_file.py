import json
import os
import random
import zipfile
from pathlib import Path

import lightgbm as lgb
import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression

import rareodds as ro
from rareodds._commands.demo.payments import simulate_payments
from rareodds._export.model_file import archive

from helpers import RELEASED


@pytest.fixture(scope="module")
def rows():
    frame = simulate_payments(20_000, 0)[0].to_pandas().drop(columns=["payment_id", "customer_id"])
    y = frame.pop("is_fraud").map({0: "ok", 1: "fraud"})
    return frame.astype(
        {"channel": pd.CategoricalDtype(["web", "store"]), "merchant": "category"}
    ), y


def classifier(learner=None, **options):
    return ro.DownsampledClassifier(learner, keep=0.1, random_state=0, **options)


@pytest.mark.parametrize(
    "model",
    [
        ro.BoostedTrees(random_state=0),
        ro.Forest(10, random_state=0),
        classifier(),
        classifier(calibration="none", threshold=0.3),
        classifier(ro.Forest(20), calibration="isotonic", threshold=ro.Costs(5, "amount")),
        classifier(ro.Forest(30), threshold=ro.MinRecall(0.5)),
        classifier(lgb.LGBMClassifier(n_jobs=1, early_stopping_rounds=5)),
        classifier(
            lgb.LGBMClassifier(n_jobs=1, boosting_type="rf", subsample=0.6, subsample_freq=1)
        ),
    ],
)
def test_a_saved_model_predicts_as_it_did(rows, model):
    X, y = rows
    theirs = isinstance(getattr(model, "estimator", None), lgb.LGBMClassifier)
    X = X.drop(columns="paid_at") if theirs else X
    ro.save(model.fit(X, y), "m.rareodds")
    loaded = ro.load("m.rareodds")
    # The members of a user's LightGBM are added up in another order.
    p = loaded.predict_proba(X)
    np.testing.assert_allclose(p, model.predict_proba(X), rtol=1e-11 if theirs else 0)
    np.testing.assert_array_equal(loaded.predict(X), model.predict(X))
    assert repr(loaded) == repr(model)
    for name in (
        "classes_",
        "feature_names_in_",
        "sample_indices_",
        "threshold_",
        "keep_rate_",
        "findings_",
        "decision_",
    ):
        np.testing.assert_array_equal(getattr(loaded, name, None), getattr(model, name, None))
    ro.save(loaded, "again.rareodds")
    np.testing.assert_array_equal(ro.load("again.rareodds").predict_proba(X), p)


def test_another_learner_is_pointed_to_joblib(rows):
    model = classifier(LogisticRegression()).fit(rows[0][["amount"]], rows[1])
    with pytest.raises(ValueError, match=r"LogisticRegression .*joblib"):
        ro.save(model, "m.rareodds")
    assert not list(Path().iterdir())


@pytest.mark.parametrize("name", ["boosted", "forest", "calibrator"])
def test_format_1_still_predicts_what_it_did(name):
    expected = json.loads((RELEASED / "format-1.json").read_text())
    frame = pd.DataFrame(expected["rows"]).astype({"paid_at": "datetime64[s]"})
    model, X = (
        ro.load(RELEASED / f"format-1-{name}.rareodds"),
        frame["old_score"] if name == "calibrator" else frame,
    )
    with pytest.warns(UserWarning, match="never saw") if name != "calibrator" else np.errstate():
        p, labels = model.predict_proba(X), model.predict(X)
    np.testing.assert_allclose(p, expected[name]["probabilities"], rtol=1e-12)
    assert labels.tolist() == expected[name]["labels"]


@pytest.mark.parametrize("name", ["boosted", "forest"])
def test_format_2_still_predicts_what_it_did(name):
    expected = json.loads((RELEASED / "format-2.json").read_text())
    model = ro.load(RELEASED / f"format-2-{name}.rareodds")
    with pytest.warns(UserWarning, match="missing in 'amount'"):
        p = model.predict_proba(pd.DataFrame(expected["rows"]))
    np.testing.assert_allclose(p[:, 1], expected[name], rtol=1e-12)


@pytest.mark.parametrize("name", ["recalibrated", "logistic", "pilots"])
@pytest.mark.filterwarnings("ignore:.*(never saw|are missing in)")
def test_format_2_still_holds_all_that_it_did(name):
    rows = pd.DataFrame(json.loads((RELEASED / "format-2.json").read_text())["rows"])
    expected = json.loads((RELEASED / "format-2-records.json").read_text())[name]
    model = ro.load(RELEASED / f"format-2-{name}.rareodds")
    report, features = ro.model_report(model), ro.monitor(model, rows).features
    np.testing.assert_allclose(
        model.predict_proba(rows)[:, 1], expected["probabilities"], rtol=1e-12
    )
    np.testing.assert_allclose(ro.explain(model, rows).values, expected["contributions"], atol=1e-9)
    assert (model.threshold_, report.evaluation.roc_auc) == pytest.approx(expected["held_out"])
    assert [each.positives for each in report.recalibrations] == expected["recalibrations"]
    shares = [each.training_share for each in features["amount"].bins]
    assert shares == pytest.approx(expected["shares"])


def rewritten(change):
    with (
        zipfile.ZipFile(RELEASED / "format-1-boosted.rareodds") as old,
        zipfile.ZipFile("m.rareodds", "w") as new,
    ):
        for name in old.namelist():
            new.writestr(name, change(name, old.read(name)))
    return "m.rareodds"


def test_a_newer_format_says_to_upgrade():
    with pytest.raises(ValueError, match=r"version 4.*Upgrade"):
        ro.load(
            rewritten(lambda _, data: data.replace(b'"format_version": 1', b'"format_version": 4'))
        )


def test_changed_trees_never_reach_lightgbm(monkeypatch):
    monkeypatch.delattr(lgb, "Booster")
    with pytest.raises(ValueError, match=r"checksum of 'trees/0\.txt'"):
        ro.load(rewritten(lambda name, data: data[:-400] if name == "trees/0.txt" else data))


def test_a_file_that_unpacks_beyond_the_limit_is_refused(monkeypatch):
    monkeypatch.setattr(archive, "MAX_UNPACKED_BYTES", 1000)
    with pytest.raises(ValueError, match="The limit is"):
        ro.load(RELEASED / "format-1-boosted.rareodds")


@pytest.mark.parametrize("seed", range(int(os.environ.get("FUZZ_RUNS", 8))))
def test_a_mangled_file_is_refused_or_unharmed(seed):
    rng, source = random.Random(seed), RELEASED / "format-1-boosted.rareodds"
    whole, refused = archive.read_archive(source), 0
    for _ in range(40):
        data = bytearray(source.read_bytes())
        # Most of the container's own structure is at its two ends.
        at = rng.choice(
            [rng.randrange(len(data)), rng.randrange(60), len(data) - 1 - rng.randrange(500)]
        )
        data[at : at + rng.choice([1, 1, 4, len(data)])] = rng.randbytes(rng.choice([0, 1, 1, 4]))
        Path("m.rareodds").write_bytes(data)
        try:
            ro.load("m.rareodds")
        except ValueError as error:
            refused += 1
            assert "m.rareodds" in str(error)
        else:
            assert archive.read_archive(Path("m.rareodds")) == whole
    assert refused
