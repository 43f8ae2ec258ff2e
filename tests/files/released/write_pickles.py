"""Pickle one object of each kind with the installed release, and record what it gives.

    python tests/files/released/write_pickles.py 2

Run it once, in an environment that holds the release, with that release's format number. It uses
public names alone. `tests/migrations/test_released_pickles.py` opens what it wrote.
"""

import functools
import json
import sys
import tempfile
import warnings
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
from catboost import CatBoostClassifier
from lightgbm import LGBMClassifier
from scipy.special import expit, logit
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC
from xgboost import XGBClassifier

import rareodds as ro

FOLDER = Path(__file__).parent
NUMBERS = ["risk", "amount"]
ALL_COLUMNS = [*NUMBERS, "tenure", "shop", "merchant", "opened"]


def simulate(rows, seed):
    """A table with a column of each kind, and about 5% events."""
    rng = np.random.default_rng(seed)
    risk, shop = rng.standard_normal(rows), rng.integers(3, size=rows)
    start = np.datetime64("2025-01-06", "s")
    table = pd.DataFrame(
        {
            "risk": risk.round(2),
            "amount": rng.lognormal(3, 1, rows).round(),
            "tenure": np.where(rng.random(rows) < 0.1, np.nan, rng.integers(20, size=rows)),
            "shop": np.array(["web", "store", "phone"])[shop],
            "merchant": np.char.add("m", rng.integers(60, size=rows).astype(str)),
            "opened": start - rng.integers(10**8, size=rows),
            "at": start + np.sort(rng.integers(28 * 86400, size=rows)),
            "customer": rng.integers(rows // 4, size=rows),
        }
    )
    p = expit(-4 + 1.4 * risk + 0.6 * (shop == 0))
    return table, np.where(rng.random(rows) < p, "fraud", "ok"), p


def classifiers(table, y):
    """One fitted classifier for each kind of learner, with the columns that it reads."""
    quick = {"n_estimators": 4, "n_jobs": 1}
    bagged = {"boosting_type": "rf", "subsample": 0.6, "subsample_freq": 1}
    tiny_catboost = {"iterations": 4, "depth": 3}
    learners = {
        "boosted": (ro.BoostedTrees(4, max_leaf_nodes=4), ALL_COLUMNS),
        "forest": (ro.Forest(5, max_leaf_nodes=6), ALL_COLUMNS),
        "logistic": (ro.Logistic(), [*NUMBERS, "tenure", "shop"]),
        "lightgbm": (LGBMClassifier(num_leaves=4, **quick), NUMBERS),
        "lightgbm-forest": (LGBMClassifier(num_leaves=4, **quick, **bagged), NUMBERS),
        "xgboost": (XGBClassifier(max_depth=2, **quick), NUMBERS),
        "xgboost-dart": (XGBClassifier(max_depth=2, booster="dart", **quick), NUMBERS),
        "xgboost-raw": (XGBClassifier(max_depth=2, objective="binary:logitraw", **quick), NUMBERS),
        "catboost": (CatBoostClassifier(**tiny_catboost), [*NUMBERS, "shop"]),
        "catboost-langevin": (CatBoostClassifier(langevin=True, **tiny_catboost), NUMBERS),
        "pipeline": (make_pipeline(StandardScaler(), LogisticRegression()), NUMBERS),
        "search": (GridSearchCV(LogisticRegression(), {"C": [0.1, 1]}, cv=2), NUMBERS),
        "svm": (LinearSVC(), NUMBERS),
        "neighbours": (KNeighborsClassifier(3), NUMBERS),
    }
    for name, (learner, columns) in learners.items():
        model = ro.DownsampledClassifier(learner, keep=0.3, random_state=0)
        yield name, model.fit(table[columns], y), columns


def other_models(table, y, p, fitted):
    """Models that decide in another way, or that did not come straight from a fit."""
    trees = ro.BoostedTrees(4, max_leaf_nodes=4, random_state=0)
    options = {"keep": 0.3, "random_state": 0}
    X = table[NUMBERS]

    budget = ro.DownsampledClassifier(trees, threshold=ro.MaxAlerts(5, "day"), gap="1d", **options)
    yield "alert-budget", budget.fit(X, y, time=table["at"]), NUMBERS
    costs = ro.DownsampledClassifier(trees, threshold=ro.Costs(3, "amount"), **options)
    yield "costs", costs.fit(X, y, groups=table["customer"]), NUMBERS
    isotonic = ro.DownsampledClassifier(trees, calibration="isotonic", **options).fit(X, y)
    isotonic.threshold_ = 0.07
    yield "threshold-set", isotonic, NUMBERS

    later, later_y, _ = simulate(1500, 1)
    yield "recalibrated", ro.recalibrate(fitted["boosted"], later, later_y), ALL_COLUMNS
    with tempfile.TemporaryDirectory() as folder:
        ro.save(fitted["forest"], Path(folder, "model"))
        yield "loaded", ro.load(Path(folder, "model")), ALL_COLUMNS

    yield "bare-trees", trees.fit(table[ALL_COLUMNS], y), ALL_COLUMNS
    yield "bare-forest", ro.Forest(5, max_leaf_nodes=6, random_state=0).fit(X, y), NUMBERS
    yield "bare-logistic", ro.Logistic().fit(X, y), NUMBERS
    calibrator = ro.Calibrator("isotonic", scale="logit")
    yield "calibrator", calibrator.fit(pd.Series(logit(p), name="risk"), y), "risk"


def results(table, y, p, fitted):
    """One result of each kind that both releases have."""
    X, trees = table[NUMBERS], ro.BoostedTrees(4, max_leaf_nodes=4)
    options = {"pos_label": "fraud"}
    yield "evaluation", ro.evaluate(y, p, threshold="f1", by=table["shop"], **options)
    yield "comparison", ro.compare(y, {"true": p, "halved": p / 2}, **options)
    yield "decision", ro.choose_threshold(y, p, ro.MinRecall(0.5), **options)
    yield "sweep", ro.sweep(X, y, trees, keep=[0.3], repeats=1, random_state=0)
    if not fitted:
        return
    later, later_y, _ = simulate(1500, 1)
    yield "study", ro.study(X, y, trees, keep=0.3, random_state=0)
    yield "model-report", ro.model_report(fitted["logistic"], later, later_y, by="shop")
    yield "monitoring", ro.monitor(fitted["boosted"], later, later_y, time="at")
    yield "explanation", ro.explain(fitted["boosted"], later[:5])
    yield "odds-ratios", ro.odds_ratios(fitted["logistic"])
    yield "recalibration", fitted["recalibrated"].recalibration_


def settings():
    """What users keep beside their models: rules, a scorer, and a function inside a Pipeline."""
    rules = [ro.MaxF(2), ro.MinPrecision(0.8, 0.9), ro.MinRecall(0.5), ro.MaxAlertRate(0.01)]
    return {
        "rules": [*rules, ro.MaxAlerts(20, "day"), ro.Costs(3, "amount")],
        "unfitted": ro.DownsampledClassifier(ro.Forest(7), keep=0.1, threshold=ro.MaxF(2)),
        "scorer": ro.scorer("log_loss", keep_rate=0.5),
        "function": functools.partial(ro.correct, trained_keep_rate=0.25),
    }


def behaviour(model, rows, columns):
    """What a model says of some rows, and of itself."""
    X = rows[columns]
    recorded = {
        "columns": columns,
        "probabilities": model.predict_proba(X).tolist(),
        "labels": model.predict(X).tolist(),
    }
    if hasattr(model, "threshold_"):
        recorded["threshold"] = model.threshold_
        recorded["findings"] = [finding.to_dict() for finding in model.findings_]
    if isinstance(model, ro.DownsampledClassifier):
        report = ro.model_report(model)
        recorded["held_out_decision"] = report.held_out_decision.to_dict()
        recorded["importances"] = {driver.name: driver.importance for driver in report.drivers}
        recorded["score_psi"] = ro.monitor(model, X).score_psi
    return recorded


def main(number):
    table, y, p = simulate(2500, 0)
    rows, fitted, recorded = simulate(12, 2)[0], {}, {"models": {}, "results": {}}

    def keep(name, value):
        joblib.dump(value, FOLDER / f"pickle-{number}-{name}.joblib", compress=("xz", 6))

    # The models of format 1 are in this folder already.
    if number > 1:
        for group in (classifiers(table, y), other_models(table, y, p, fitted)):
            for name, model, columns in group:
                keep(name, model)
                fitted[name], recorded["models"][name] = model, behaviour(model, rows, columns)
    for name, result in results(table, y, p, fitted):
        keep(name, result)
        recorded["results"][name] = result.to_dict()
    keep("settings", settings())
    recorded["rows"] = json.loads(rows.to_json(orient="records", date_format="iso"))
    (FOLDER / f"pickle-{number}-recorded.json").write_text(json.dumps(recorded) + "\n")


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    main(int(sys.argv[1]))
