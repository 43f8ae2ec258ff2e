"""Record what rareodds computes for fixed seeds, to show that a refactoring changes no result.

    python benchmarks/behaviour.py record before.json    # in an environment with the old code
    python benchmarks/behaviour.py record after.json
    python benchmarks/behaviour.py compare before.json after.json

It uses public names alone, so it runs on release 0.2 and later. It needs the extras test and spark.
`compare` fails if a number, a label, a key or a finding's code has changed. With --wording it also
lists the texts that are worded differently.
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
import zipfile
from pathlib import Path

import duckdb
import lightgbm as lgb
import numpy as np
import onnxruntime
import pandas as pd
import xgboost as xgb
from catboost import CatBoostClassifier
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

# A solver that takes other steps to the same optimum ends this near to it.
TOLERANCE = 1e-9
# These hold times or versions, and a sweep's conclusion quotes a time.
UNSTABLE_KEYS = ("fit_seconds", "full_fit_seconds", "conclusion", "versions")
# The keys of texts that are written for people.
WORDING_KEYS = ("message", "remedy", "refused", "warnings", "text", "notes", "recipe", "assumption")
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
        "logistic": (ro.Logistic(), FEATURES),
        "catboost": (CatBoostClassifier(iterations=10, thread_count=1), NUMBERS),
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
            result = {"refused": str(error)}
    return {"result": result, "warnings": sorted({str(each.message) for each in caught})}


def digest(data):
    return hashlib.sha256(data).hexdigest()


def saved(model, X):
    ro.save(model, "model.rareodds")
    p = ro.load("model.rareodds").predict_proba(X).tolist()
    return {"contents": contents(Path("model.rareodds")), "loaded": p}


def contents(path):
    """A model file's manifest, and a digest of each member that holds no calibrated score."""
    with zipfile.ZipFile(path) as archive:
        members = {name: digest(archive.read(name)) for name in archive.namelist()}
        members["model.json"] = json.loads(archive.read("model.json"))
    for name in ("sha256.txt", "held_out.bin", "population/columns.json"):
        members[name] = name in members
    return members


def as_table(X):
    """The rows under the names by which SQL and ONNX read them."""
    if isinstance(X, pd.Series):
        return X.to_frame()
    if isinstance(X, pd.DataFrame):
        return X
    return pd.DataFrame(X.toarray() if sparse.issparse(X) else X).add_prefix("x")


def in_sql(model, X):
    query = ro.to_sql(model, dialect="duckdb", table="t")
    with duckdb.connect(config={"threads": 1}) as database:
        database.register("t", as_table(X))
        return database.sql(query).df()[["probability", "flagged"]].to_dict("list")


def in_onnx(model, X):
    session, feed = onnxruntime.InferenceSession(ro.to_onnx(model)), {}
    types = {"tensor(string)": object, "tensor(int64)": np.int64, "tensor(double)": float}
    for column in session.get_inputs():
        feed[column.name] = as_table(X)[column.name].to_numpy().astype(types[column.type])[:, None]
    return [output.ravel().tolist() for output in session.run(None, feed)]


def as_records(model, X):
    return model.predict_proba(X[:3].to_dict("records")).tolist()


def explained(model, X):
    return ro.explain(model, X[:5]).to_dict()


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
        "sql": outcome(in_sql, model, X),
        "onnx": outcome(in_onnx, model, X),
        "records": outcome(as_records, model, X) if isinstance(X, pd.DataFrame) else None,
        "explanation": outcome(explained, model, X),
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


def in_use(table, later):
    """Reports, monitoring and recalibration, on later rows that have drifted."""
    later = later.assign(b=later["b"] + 0.5, gappy=later["gappy"].where(later["id"] < 9000))
    for name in ("default", "forest", "logistic", "lightgbm", "logistic piped"):
        learner, columns = learners()[name]
        model = ro.DownsampledClassifier(learner, keep=0.2, random_state=7)
        model.fit(table[columns], table["y"], groups=table["customer"])
        X, y = later[columns], later["y"]
        yield f"report, {name}", ro.model_report(model).to_dict()
        yield f"report, {name}, later", ro.model_report(model, X, y, by=later["shop"]).to_dict()
        pending = y.where(later["id"] < 11_000)
        yield f"monitor, {name}", ro.monitor(model, X, pending, time=later["at"]).to_dict()
        for method in ("level", "beta", "isotonic"):
            new = ro.recalibrate(model, X, y, calibration=method)
            figures = {"recalibration": new.recalibration_.to_dict()}
            yield f"recalibrate, {name}, {method}", describe(new, X[:40]) | figures
        twice = ro.recalibrate(ro.recalibrate(model, X[:900], y[:900]), X[900:1900], y[900:1900])
        yield f"recalibrate, {name}, twice", describe(twice, X[:40])
        model.threshold_ = 0.1
        yield f"report, {name}, another threshold", ro.model_report(model).to_dict()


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
    "report m1 t.parquet --by shop --out r4 --json",
    "monitor m1 t.parquet --target y --time at --out r5 --json",
    "recalibrate m4 t.parquet --time at --out m10 --json",
    "predict m1 t.csv --reasons 2 --contributions --only-flagged --out why.csv --json",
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
    output = {"json": json.loads(text)} if text[:1] == "{" else {"text": text}
    return {"code": code, "notes": notes} | output


def on_files(table):
    table.to_csv("t.csv", index=False)
    table.to_parquet("t.parquet", index=False, row_group_size=2000)
    for command in COMMANDS:
        yield command, run(command)
    for path in sorted(Path().glob("m[0-9]*")):
        yield f"file {path}", contents(path)
    for pattern in ("*.csv", "*.jsonl", "r?/predictions.csv"):
        for path in sorted(Path().glob(pattern)):
            rows = pd.read_csv(path) if path.suffix == ".csv" else pd.read_json(path, lines=True)
            sums = rows.sum(numeric_only=True).to_dict()
            yield f"file {path}", {"sums": sums, "first rows": rows[:40].astype(object).to_dict()}
    for path in sorted(Path().glob("e?/summary.json")):
        yield f"file {path}", json.loads(path.read_text())


def on_spark(table):
    from pyspark.sql import SparkSession

    os.environ.update(SPARK_LOCAL_IP="127.0.0.1", PYSPARK_PYTHON=sys.executable)
    settings = {"spark.ui.enabled": "false", "spark.sql.shuffle.partitions": "3"}
    spark = SparkSession.builder.master("local[2]").config(map=settings).getOrCreate()
    df = spark.createDataFrame(table.astype({"shop": str})).cache()

    def fit_and_predict(learner, columns, **options):
        roles = [options.get(role) for role in ("sample_weight", "keep_rate", "groups", "time")]
        rows = df.select("id", "y", *columns, *filter(None, roles))
        options |= {"target": "y", "id": "id", "keep": 0.2, "random_state": 6}
        model = ro.spark.fit(rows, learner, **options)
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
        results = dict(in_memory(table, many))
        results |= studies(table)
        results |= in_use(table, simulate(12_000, 2, intercept=-4))
        results |= on_files(table)
        results |= on_spark(table)
    path.write_text(json.dumps(results, default=str))
    print(f"Recorded {len(results)} cases.")


def leaves(value, path=""):
    if isinstance(value, dict | list) and value:
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            if key not in UNSTABLE_KEYS:
                yield from leaves(item, f"{path}/{key}")
    else:
        yield path, value


def same(old, new):
    if isinstance(old, float) and isinstance(new, float):
        both_missing = math.isnan(old) and math.isnan(new)
        return both_missing or math.isclose(old, new, rel_tol=TOLERANCE, abs_tol=TOLERANCE / 1000)
    return old == new


def is_wording(path, old, new):
    """Whether both values are texts for people."""
    *_, parent, key = path.split("/")
    is_text = isinstance(old, str) and isinstance(new, str)
    return is_text and (parent if key.isdigit() else key) in WORDING_KEYS


def compare(first, second, list_wording):
    old, new = (dict(leaves(json.loads(path.read_text()))) for path in (first, second))
    pairs = {key: (old.get(key, ...), new.get(key, ...)) for key in old | new}
    changed = {key: pair for key, pair in pairs.items() if not same(*pair)}
    reworded = {key for key, pair in changed.items() if is_wording(key, *pair)}
    for key, (before, after) in changed.items():
        if list_wording or key not in reworded:
            print(f"{key}: {before!r:.200} -> {after!r:.200}".replace("Ellipsis", "absent"))
    different = len(changed) - len(reworded)
    print(f"Of {len(pairs):,} values, {different:,} differ and {len(reworded):,} are reworded.")
    return bool(different)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    actions = parser.add_subparsers(dest="action", required=True)
    actions.add_parser("record").add_argument("file", type=Path)
    comparing = actions.add_parser("compare")
    comparing.add_argument("files", type=Path, nargs=2)
    comparing.add_argument("--wording", action="store_true", help="list reworded texts too")
    arguments = parser.parse_args()
    if arguments.action == "record":
        record(arguments.file)
    else:
        sys.exit(compare(*arguments.files, arguments.wording))


if __name__ == "__main__":
    main()
