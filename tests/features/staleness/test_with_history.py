"""What a fit, a score and a monitoring run make of the columns of a history."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestClassifier
from sklearn.pipeline import make_pipeline

import rareodds as ro
from rareodds._models.estimators.base import model_of

from helpers import codes, run

START = pd.Timestamp("2025-01-01")
HISTORY = ro.History("card", "paid_at", gap="2d", amounts="amount", windows=["1d", "30d"])
OTHER_HISTORY = ro.History("card", "paid_at", gap="3d", windows="1d")
SOURCES = ["paid_at", "card"]
TRAINING_DAYS = 60


@pytest.fixture(scope="module")
def payments():
    """A world that never changes, in which a payment soon after the card's last one is risky."""
    rng = np.random.default_rng(0)
    day = np.sort(rng.uniform(0, 2 * TRAINING_DAYS, 12_000))
    raw = pd.DataFrame(
        {
            "paid_at": (START + pd.to_timedelta(day, "D")).floor("s"),
            "card": rng.integers(200, size=len(day)),
            "amount": rng.lognormal(3, 1, len(day)).round(2),
        }
    )
    is_soon = pd.Series(day).groupby(raw["card"]).diff() < 0.1
    y = pd.Series(rng.random(len(day)) < np.where(is_soon, 0.5, 0.02), name="fraud").astype(int)
    return raw, y, day


@pytest.fixture(scope="module")
def training(payments):
    raw, y, day = payments
    return HISTORY.add(raw, y)[day < TRAINING_DAYS], y[day < TRAINING_DAYS]


def classifier(learner=None, **options):
    learner = ro.BoostedTrees(15) if learner is None else learner
    return ro.DownsampledClassifier(learner, keep=0.3, random_state=0, **options)


@pytest.fixture(scope="module")
def model(training):
    return classifier().fit(*training)


def features(model):
    return model_of(model).scoring.schema.names


def finding(result, code):
    findings = result.findings_ if hasattr(result, "findings_") else result.findings
    [found] = [each for each in findings if each.code == code]
    return found


def test_the_time_and_the_ids_are_left_out_and_not_needed(model, training):
    X, y = training
    assert features(model) == list(X.drop(columns=SOURCES))
    assert "'paid_at', 'card'" in finding(model, "stale_columns").message
    assert not {"id_column", "label_leak"} & set(codes(model.findings_))
    assert (model.predict_proba(X.drop(columns=SOURCES)) == model.predict_proba(X)).all()
    assert features(ro.Logistic().fit(X, y)) == features(model)


@pytest.mark.parametrize("convert", [pd.DataFrame, pa.Table.from_pandas], ids=["pandas", "arrow"])
def test_of_a_combination_only_the_column_of_few_values_stays(payments, convert):
    raw, y, _ = payments
    raw = convert(raw.assign(channel=np.arange(len(raw)) % 3))
    X = ro.History([("card", "channel")], "paid_at", windows="1d").add(raw)
    kept = features(ro.Logistic().fit(X, y))
    assert "channel" in kept and "card" not in kept


def test_trees_learn_nothing_from_the_history_of_ids_that_are_noise(payments):
    raw, y, _ = payments
    raw = raw.assign(noise=np.random.default_rng(1).integers(200, size=len(raw)))
    X = ro.History(["card", "noise"], "paid_at", gap="2d").add(raw, y)
    model = ro.BoostedTrees(30, random_state=0).fit(X, y)
    importances = pd.Series(model.feature_importances_, X.columns.drop([*SOURCES, "noise"]))
    assert importances.idxmax() == "card__since_row__paid_at"
    assert importances.filter(like="noise__").sum() == 0


def test_an_id_that_is_asked_for_stays(training):
    model = classifier(ro.BoostedTrees(3, categorical_features=["card"])).fit(*training)
    assert "card" in features(model)
    assert "paid_at" not in features(model)


@pytest.mark.parametrize(
    ("by", "with_labels", "stays"),
    [("channel", True, False), ("channel", False, True), (("card", "channel"), True, True)],
)
def test_a_column_of_few_values_stays_unless_history_has_its_rate(payments, by, with_labels, stays):
    raw, y = payments[0][:1000], payments[1][:1000]
    history = ro.History([by], "paid_at", gap="2d", windows="1d")
    X = history.add(raw.assign(channel=raw.index % 3), y if with_labels else None)
    assert ("channel" in features(ro.BoostedTrees(2).fit(X, y))) == stays


def test_a_users_learner_gets_a_warning_and_its_pilot_reads_no_id(training):
    X, y = training
    columns = make_column_transformer(("drop", ["paid_at"]), remainder="passthrough")
    model = classifier(make_pipeline(columns, RandomForestClassifier(10, min_samples_leaf=20)))
    warning = finding(model.fit(X, y), "stale_columns")
    assert warning.severity == "warning"
    assert "reads 'card'," in warning.message
    assert "card" not in model_of(model).scoring.pilot.schema.names
    with pytest.raises(ValueError, match="have no history"):
        model.predict_proba(X[[*SOURCES, "amount"]])


def test_the_fit_takes_the_historys_time_and_gap(model, training):
    X, y = training
    told = classifier(gap="2d").fit(X, y, time=X["paid_at"])
    assert (told.predict_proba(X) == model.predict_proba(X)).all()
    assert model_of(model).roles == model_of(told).roles
    assert {"time_from_history", "gap_from_history", "pending_rows"} <= set(codes(model.findings_))


def test_a_short_slice_keeps_its_rows_unless_as_of_is_given(training):
    X, y = (part[-380:] for part in training)
    model = classifier().fit(X, y)
    assert "pending_rows" not in codes(model.findings_)
    assert finding(model, "gap_from_history").severity == "warning"
    assert model_of(model).roles.gap == "2d"
    read_soon = X["paid_at"].max() + pd.Timedelta(days=1)
    assert "pending_rows" in codes(classifier().fit(X, y, as_of=read_soon).findings_)


def test_only_a_gap_of_zero_overrules_the_historys_in_silence(training):
    X, y = training
    assert "pending_rows" in codes(classifier().fit(X, y, groups=X["card"]).findings_)
    assert "pending_rows" in codes(classifier(cv=3).fit(X, y).findings_)
    without_time = classifier().fit(X.drop(columns="paid_at"), y)
    assert finding(without_time, "gap_from_history").severity == "warning"
    assert "pending_rows" not in codes(classifier(gap=0).fit(X, y).findings_)


def test_a_study_tests_on_later_rows(training):
    study = ro.study(*training, ro.BoostedTrees(3), keep=0.3, skip_full=True, random_state=0)
    assert study.test_indices.min() > 0.7 * len(training[1])
    assert study.pending.rows > 0
    assert {"time_from_history", "stale_columns"} <= set(codes(study.findings))


def test_a_reason_names_the_column_in_words(model, training):
    row = training[0][-1:].assign(card__since_row__paid_at=5400.0)
    [[reason]] = ro.explain(model, row).reasons(1)
    assert reason.to_dict()["column"] == "card__since_row__paid_at"
    assert str(reason).startswith("time since this card's last row: 1.5 hours (")


@pytest.mark.parametrize("route", ["table", "record", "monitor"])
def test_rows_of_another_history_are_refused(model, payments, route):
    X = OTHER_HISTORY.add(*payments[:2])[:100]
    score = {
        "table": lambda: model.predict_proba(X),
        "record": lambda: model.predict_proba(X.iloc[0].to_dict()),
        "monitor": lambda: ro.monitor(model, X),
    }[route]
    with pytest.raises(ValueError, match=r"trained with .*gap='2d'.*these rows have .*gap='3d'"):
        score()


def test_a_file_takes_the_same_way(payments, training):
    X, y = training
    X.assign(fraud=y).to_parquet("train.parquet")
    payments[0][:50].to_csv("raw.csv", index=False)
    fit = "fit", "train.parquet", "--target", "fraud", "--param", "n_estimators=3"
    summary = run(
        *fit, "--group", "card", "--drop", "paid_at", "--out", "m.rareodds", "--json"
    ).json
    assert list(summary["columns"]) == list(X.drop(columns=SOURCES))
    is_young = X["paid_at"] > X["paid_at"].max() - pd.Timedelta(days=2)
    assert summary["pending"]["rows"] == is_young.sum()

    flags = "--by card --time paid_at --target fraud --gap 2d --amount amount --windows 1d,30d"
    assert run("info", "m.rareodds", "--json").json["history"][0]["flags"] == flags
    refusal = run("predict", "m.rareodds", "raw.csv", "--out", "p.csv", code=2).err
    assert f"rareodds history DATA {flags}" in " ".join(refusal.split())

    asking = "--categorical", "card", "--numeric", "paid_at", "--out", "m.rareodds", "--json"
    assert list(run(*fit, *asking).json["columns"]) == list(X)


def test_monitoring_minds_a_lost_past_but_not_an_older_table(model, payments):
    raw, y, day = payments
    later = ro.monitor(model, HISTORY.add(raw, y)[day > TRAINING_DAYS + 30])
    assert not any(column.drifted for column in later.features.values())
    last_days = day > 2 * TRAINING_DAYS - 2
    without_past = ro.monitor(model, HISTORY.add(raw[last_days], y[last_days]))
    assert without_past.features["card__event_rate_ever_gap_2d"].fault == "emptied"
