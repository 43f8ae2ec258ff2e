"""Record what rareodds computes for fixed seeds, to show that a refactoring changes no result.

    python benchmarks/behaviour.py record before.json    # in an environment with the old code
    python benchmarks/behaviour.py record after.json
    python benchmarks/behaviour.py compare before.json after.json

It uses public names alone, so it runs on any release. It needs the extras test and spark.
"""

import argparse
import contextlib
import hashlib
import io
import json
import math
import os
import re
import shlex
import sys
import tempfile
import warnings
from pathlib import Path

import lightgbm as lgb
import numpy as np
import pandas as pd
import xgboost as xgb
from scipy import sparse
from scipy.special import expit, logit
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, StratifiedKFold, TimeSeriesSplit
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC

import rareodds as ro
import rareodds.cli

TOLERANCE = 1e-12
NUMBERS = ["a", "b", "amount"]
FEATURES = [*NUMBERS, "gappy", "shop", "opened"]


def simulate(rows, seed, intercept=-4.5):
    rng = np.random.default_rng(seed)
    a, b, shop = rng.standard_normal(rows), rng.standard_normal(rows), rng.integers(6, size=rows)
    p = expit(intercept + 1.3 * a + 0.7 * np.abs(b) + 0.5 * (shop % 2))
    start = np.datetime64("2025-01-01", "s")
    return pd.DataFrame(
        {
            "id": np.arange(rows),
            "a": a,
            "b": b,
            "amount": rng.lognormal(4, 1, rows).round(2),
            "gappy": np.where(rng.random(rows) < 0.1, np.nan, a + rng.standard_normal(rows)),
            "shop": pd.Categorical(np.array(list("uvwxyz"))[shop]),
            "opened": start - rng.integers(10**8, size=rows),
            "at": start + np.sort(rng.integers(40 * 86400, size=rows)),
            "customer": rng.integers(rows // 5, size=rows),
            "weight": rng.integers(0, 4, size=rows),
            "rate": np.where(shop < 3, 0.5, 0.25),
            "score": ro.uncorrect(p, 0.1),
            "y": (rng.random(rows) < p).astype(int),
        }
    )


def learners():
    """Each learner, with the columns that it gets."""
    picked = make_column_transformer((StandardScaler(), ["a", "b"]))
    stopping = {"n_estimators": 60, "early_stopping_rounds": 5, "n_jobs": 1}
    bagged = {"boosting_type": "rf", "subsample": 0.6, "subsample_freq": 1, "n_jobs": 1}
    return {
        "default": (None, FEATURES),
        "boosted": (ro.BoostedTrees(30, ignored_features=["b"], random_state=4), FEATURES),
        "forest": (ro.Forest(15), FEATURES),
        "lightgbm": (lgb.LGBMClassifier(n_estimators=20, n_jobs=1), [*NUMBERS, "shop"]),
        "lightgbm stopping": (lgb.LGBMClassifier(**stopping), NUMBERS),
        "lightgbm forest": (lgb.LGBMClassifier(n_estimators=10, **bagged), NUMBERS),
        "xgboost": (xgb.XGBClassifier(n_estimators=15, n_jobs=1), NUMBERS),
        "xgboost stopping": (xgb.XGBClassifier(**stopping), NUMBERS),
        "xgboost piped": (make_pipeline(StandardScaler(), xgb.XGBClassifier(**stopping)), NUMBERS),
        "boosted piped": (make_pipeline(ro.BoostedTrees(15)), FEATURES),
        "logistic piped": (make_pipeline(picked, LogisticRegression()), FEATURES),
        "logistic balanced": (LogisticRegression(class_weight="balanced"), ["a", "b"]),
        "search": (GridSearchCV(LogisticRegression(), {"C": [0.1, 1]}, cv=2), ["a", "b"]),
        "svm": (LinearSVC(), ["a", "b"]),
        "histogram": (HistGradientBoostingClassifier(max_iter=15), NUMBERS),
        "random forest": (RandomForestClassifier(10, min_samples_leaf=5), NUMBERS),
    }


def situations(table):
    """The classifier's options, and the arguments of its fit."""
    return {
        "informed": ({}, {}),
        "uniform": ({"sampling": "uniform", "threshold": ro.MinRecall(0.5)}, {}),
        "formula": ({"calibration": "formula", "threshold": ro.MaxAlertRate(0.02)}, {}),
        "none": ({"calibration": "none", "threshold": 0.3}, {}),
        "plain": ({"calibration": "none", "keep": 1}, {}),
        "first class": ({"calibration": "isotonic"}, {"y": np.where(table["y"], "fraud", "ok")}),
        "weights": ({}, {"sample_weight": table["weight"]}),
        "rates": ({"cv": 3}, {"keep_rate": table["rate"], "groups": table["customer"]}),
        "time": ({"gap": "2d", "threshold": ro.MaxAlerts(9, "day")}, {"time": table["at"]}),
        "splitter": ({"cv": StratifiedKFold(3), "calibration": "platt"}, {"keep_rate": 0.5}),
        "forward": ({"cv": TimeSeriesSplit(3)}, {}),
    }


def outcome(work, *arguments, **options):
    """What the work gives or why it refuses, and its warnings."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", UserWarning)
        try:
            result = work(*arguments, **options)
        except ValueError as error:
            result = f"refused: {error}"
    return {"result": result, "warnings": sorted({str(each.message) for each in caught})}


def digest(data):
    return hashlib.sha256(data).hexdigest()


def saved(model, X):
    ro.save(model, "model.rareodds")
    p = ro.load("model.rareodds").predict_proba(X).tolist()
    return {"bytes": digest(Path("model.rareodds").read_bytes()), "loaded": p}


def exported(model):
    return digest(ro.to_sql(model, dialect="postgresql", table="t").encode())


def describe(model, X):
    attributes = ("threshold_", "keep_rate_", "pos_label_", "n_features_in_")
    arrays = ("classes_", "feature_names_in_")
    indices = getattr(model, "sample_indices_", np.empty(0))
    return {
        "probabilities": model.predict_proba(X).tolist(),
        "labels": model.predict(X).tolist(),
        **{name: getattr(model, name, None) for name in attributes},
        **{name: np.asarray(getattr(model, name, [])).tolist() for name in arrays},
        "sample": digest(indices.astype(np.int64).tobytes()),
        "estimator": repr(getattr(model, "estimator_", model)),
        "decision": model.decision_.to_dict() if hasattr(model, "decision_") else None,
        "findings": [finding.to_dict() for finding in getattr(model, "findings_", [])],
        "file": outcome(saved, model, X),
        "sql": outcome(exported, model),
    }


def fitted(model, X, y, **arguments):
    return describe(model.fit(X, y, **arguments), X[:40])


def in_memory(table, many):
    for name, (learner, columns) in learners().items():
        for situation, (options, given) in situations(table).items():
            model = ro.DownsampledClassifier(learner, **{"keep": 0.2, "random_state": 1} | options)
            arguments = {"y": table["y"]} | given
            yield f"{name}, {situation}", outcome(fitted, model, table[columns], **arguments)
        model = ro.DownsampledClassifier(learner, keep=0.3, random_state=2)
        yield f"{name}, many positives", outcome(fitted, model, many[columns], many["y"])
    X, y = table[NUMBERS].to_numpy(), table["y"]
    texts = ["win money" if a > 1 else "see you" for a in table["a"]]
    inputs = {
        "array": (None, X, "f1"),
        "lists": (None, X.tolist(), "f1"),
        "sparse": (None, sparse.csr_array(np.maximum(X, 0)), "f1"),
        "text": (make_pipeline(TfidfVectorizer(), LogisticRegression()), texts, "f1"),
        "costs": (None, table[FEATURES], ro.Costs(3, "amount")),
        "unmet": (None, X, ro.MinPrecision(0.999, 0.9)),
    }
    for name, (learner, rows, rule) in inputs.items():
        model = ro.DownsampledClassifier(learner, keep=0.2, threshold=rule, random_state=3)
        yield name, outcome(fitted, model, rows, y)
    for learner in (ro.BoostedTrees(random_state=0), ro.Forest(10, random_state=0)):
        yield repr(learner), outcome(fitted, learner, table[FEATURES], y)
    for method in ("formula", "platt", "beta", "isotonic"):
        for scale, scores in (("probability", table["score"]), ("logit", logit(table["score"]))):
            model = ro.Calibrator(method, scale=scale)
            result = outcome(fitted, model, scores, y, trained_keep_rate=0.1)
            yield f"calibrator, {method}, {scale}", result | {"recipe": model.to_dict()}


def studies(table):
    for name in ("default", "forest", "lightgbm", "logistic piped", "svm"):
        learner, columns = learners()[name]
        X, y = table[columns], table["y"]
        result = ro.study(X, y, learner, keep=0.2, by=table["shop"], random_state=5)
        yield f"study, {name}", result.to_dict()
        for variant, model in result.models.items():
            yield f"study, {name}, {variant}", describe(model, X[:40])
        result = ro.sweep(X, y, learner, keep=[0.1, 0.3], repeats=2, random_state=5)
        yield f"sweep, {name}", result.to_dict()


_LEARN = "--target y --id id --drop score --param n_estimators=20"
_PLAIN = f"{_LEARN} --drop at,customer,weight,rate"
COMMANDS = [
    f"fit t.csv {_PLAIN} --keep 0.2 --out m1 --json",
    f"fit t.parquet {_PLAIN} --keep 0.2 --model forest --min-recall 0.5 --out m2",
    f"fit t.csv {_LEARN} --weight weight --group customer --keep-rate rate --ratio 5 --out m3",
    f"fit t.csv {_LEARN} --time at --gap 1d --until 2025-02-05 --alerts 9 --per day --out m4",
    f"fit t.csv {_PLAIN} --drop amount --cost-fp 3 --cost-fn AMOUNT --prevalence 0.01 --out m5",
    f"fit t.csv {_PLAIN} --sampling uniform --keep 0.1 --calibration formula --out m6 --json",
    f"fit t.csv {_PLAIN} --keep 0.9 --memory 2MB --out m7",
    "fit t.csv --target shop --positive u --id id --categorical weight --keep 0.5 --out m7 --json",
    "calibrate t.csv --target y --score score --trained-keep-rate 0.1 --out m8 --json",
    "calibrate t.csv --target y --score score --trained-keep-rate rate --max-f 2 --out m9",
    *(f"info m{number}{flag}" for number in range(1, 10) for flag in ("", " --json")),
    *(f"predict m{number} t.csv --out p{number}.csv --json" for number in range(1, 10)),
    *(f"export m{number} --dialect duckdb --table t" for number in range(1, 10)),
    "predict m1 t.parquet --columns id,p=probability --out p.jsonl",
    "correct t.csv --score score --trained-keep-rate shop:u=0.5,*=0.1 --out c.csv --json",
    "sample t.csv --target y --keep 0.1 --out s1.csv --json",
    "sample s1.csv --target y --keep shop:u=0.5,*=0.2 --id id --seed 3 --out s2.csv",
    "sample --target y --keep 0.1 --id id --dialect spark --table t",
    "evaluate t.csv --target y --score score --trained-keep-rate 0.1 --by shop --out e1",
    "evaluate t.csv --target y --score score --time at --alerts 9 --per day --out e2",
    "evaluate s1.csv --target y --score score,rate --keep-rate keep_rate --out e3 --json",
    f"study t.csv {_PLAIN} --keep 0.2 --by shop --threshold 0.1 --out r1 --json",
    f"study t.csv {_PLAIN} --test t.parquet --skip-full --memory 3MB --keep 0.1 --out r2 --json",
    f"sweep t.csv {_PLAIN} --keep 0.1 --keep 0.3 --repeats 1 --out r3 --json",
]


def run(command):
    """The exit code, the output and the notes of a command."""
    sys.argv = ["rareodds", *shlex.split(command)]
    out, err = io.TextIOWrapper(io.BytesIO(), "utf-8"), io.StringIO()
    with contextlib.redirect_stdout(out), contextlib.redirect_stderr(err):
        try:
            rareodds.cli.main()
        except SystemExit as stop:
            code = stop.code
    out.seek(0)
    text = out.read()
    notes = re.findall(r"(?m)^(?:note|info|warning|error).*", err.getvalue())
    return {"code": code, "out": json.loads(text) if text[:1] == "{" else text, "notes": notes}


def on_files(table):
    table.to_csv("t.csv", index=False)
    table.to_parquet("t.parquet", index=False, row_group_size=2000)
    for command in COMMANDS:
        yield command, run(command)
    # A study's page holds its times, so only those of evaluations are compared.
    for pattern in ("m?", "*.csv", "*.jsonl", "r?/predictions.csv", "e?/report.html"):
        for path in sorted(Path().glob(pattern)):
            yield f"file {path}", digest(path.read_bytes())


def on_spark(table):
    from pyspark.sql import SparkSession

    os.environ.update(SPARK_LOCAL_IP="127.0.0.1", PYSPARK_PYTHON=sys.executable)
    settings = {"spark.ui.enabled": "false", "spark.sql.shuffle.partitions": "3"}
    spark = SparkSession.builder.master("local[2]").config(map=settings).getOrCreate()
    df = spark.createDataFrame(table.astype({"shop": str})).cache()

    def fit_and_predict(learner, columns, **options):
        roles = [options.get(role) for role in ("sample_weight", "keep_rate", "groups", "time")]
        own = df.select("id", "y", *columns, *filter(None, roles))
        model = ro.spark.fit(own, learner, target="y", id="id", keep=0.2, random_state=6, **options)
        scored = ro.spark.predict(df.where("id < 40"), model).orderBy("id")
        rows = scored.select("probability", "flagged").toArrow().to_pydict()
        return describe(model, table[columns][:40]) | {"on the cluster": rows}

    fits = {
        "informed": ("default", {}),
        "forest": ("forest", {"groups": "customer", "threshold": ro.MinRecall(0.5)}),
        "weights": ("boosted", {"sample_weight": "weight", "keep_rate": "rate"}),
        "time": ("default", {"time": "at", "gap": "1d", "sampling": "uniform"}),
        "logistic": ("logistic balanced", {}),
        "unmet": ("default", {"threshold": ro.MinPrecision(0.999, 0.9)}),
    }
    for name, (learner, options) in fits.items():
        yield f"spark fit, {name}", outcome(fit_and_predict, *learners()[learner], **options)
    for sampling in ("uniform", "informed"):
        rows = ro.spark.sample(df.drop("score"), target="y", keep=0.05, id="id", sampling=sampling)
        yield f"spark sample, {sampling}", sorted(rows.select("id", "keep_rate").collect())
    calibrator = ro.Calibrator().fit(table["score"], table["y"], trained_keep_rate=0.1)
    scored = ro.spark.predict(df, calibrator)
    yield "spark evaluate", ro.spark.evaluate(scored, target="y", threshold="f1").to_dict()
    spark.stop()


def record(path):
    path, table = path.resolve(), simulate(12_000, 0)
    many = simulate(20_000, 1, intercept=-2.5)
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        doors = in_memory(table, many), studies(table), on_files(table), on_spark(table)
        results = {name: result for door in doors for name, result in door}
    path.write_text(json.dumps(results, default=str))
    print(f"Recorded {len(results)} cases.")


def leaves(value, path=""):
    if isinstance(value, dict | list) and value:
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            # These hold times, and a sweep's conclusion quotes one.
            if key not in ("fit_seconds", "conclusion"):
                yield from leaves(item, f"{path}/{key}")
    else:
        yield path, value


def same(old, new):
    if isinstance(old, float) and isinstance(new, float):
        return math.isclose(old, new, rel_tol=TOLERANCE, abs_tol=TOLERANCE)
    return old == new


def compare(first, second):
    old, new = (dict(leaves(json.loads(path.read_text()))) for path in (first, second))
    pairs = {key: (old.get(key, "absent"), new.get(key, "absent")) for key in old | new}
    changed = {key: pair for key, pair in pairs.items() if not same(*pair)}
    for key, (before, after) in changed.items():
        print(f"{key}: {before!r:.200} -> {after!r:.200}")
    print(f"{len(changed):,} of {len(pairs):,} values differ.")
    return bool(changed)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("action", choices=["record", "compare"])
    parser.add_argument("files", type=Path, nargs="+")
    arguments = parser.parse_args()
    sys.exit({"record": record, "compare": compare}[arguments.action](*arguments.files))


if __name__ == "__main__":
    main()
