"""Comparing fitted models: a champion and its challengers."""

import json
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import log_loss, mean_poisson_deviance

import rareodds as ro
from rareodds._core.metrics.ranked_rows import RankedRows
from rareodds._core.rows import Rows
from rareodds._report.challenge import label_page
from rareodds._workflows.challenge.swaps import at_equal_alerts

from helpers import codes, run, simulate_policies, simulate_shops

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def shops(seed, days_later=0):
    X, y, _ = simulate_shops(4000, seed, odds=4)
    return X.assign(fraud=y, at=X["at"] + pd.Timedelta(days=days_later))


TRAIN, LATER = shops(0), shops(1, days_later=28)


def fitted(columns, table=TRAIN, target="fraud", threshold="f1", **arguments):
    model = ro.DownsampledClassifier(ro.Logistic(), keep=1.0, threshold=threshold, random_state=0)
    return model.fit(table[columns], table[target], time=table["at"], **arguments)


@pytest.fixture(scope="module")
def models():
    budget = ro.MaxAlerts(10, per="day")
    return {"old": fitted(["trust"]), "new": fitted(["amount", "trust", "shop"], threshold=budget)}


@pytest.fixture(scope="module")
def rate_models():
    X, y, _ = simulate_policies(6000, 0, level=5)
    return {
        name: ro.Poisson().fit(X[columns], y, exposure=X["years"])
        for name, columns in {"old": ["zone"], "new": ["age", "power", "zone"]}.items()
    }


def test_the_figures_are_those_of_counting_an_extracts_rows_by_hand(models):
    table = LATER[(LATER.fraud == 1) | (LATER.index % 2 == 0)]
    result = ro.compare_models(models, table, keep_rate=0.5)
    y, weight = table.fraud.to_numpy(), np.where(table.fraud, 1, 2)
    p = {name: model.predict_proba(table)[:, 1] for name, model in models.items()}
    old, new = (p[name] >= model.threshold_ for name, model in models.items())

    losses = [log_loss(y, each, sample_weight=weight) for each in p.values()]
    assert result.differences[0].difference == pytest.approx(losses[1] - losses[0])
    challenge = result.challengers["new"]
    for rows, members in [
        (challenge.swaps.swapped_in, new & ~old),
        (challenge.swaps.swapped_out, old & ~new),
    ]:
        assert (rows.rows, rows.population) == (members.sum(), weight[members].sum())
        assert rows.event_rate == pytest.approx(np.average(y[members], weights=weight[members]))

    equal = challenge.equal_alerts
    highest_first = np.repeat(y, weight)[np.argsort(-np.repeat(p["new"], weight))]
    assert equal.caught == {"old": y[old].sum(), "new": highest_first[: weight[old].sum()].sum()}
    assert equal.thresholds["old"] == models["old"].threshold_
    assert equal.swaps.swapped_in.population == equal.swaps.swapped_out.population
    assert challenge.verdict == "better"
    assert pickle.loads(pickle.dumps(result)).to_dict() == result.to_dict()


@pytest.mark.parametrize(
    "threshold", ["f1", 1.0, ro.Costs(false_positive=5, false_negative="amount")], ids=str
)
def test_a_model_shows_no_difference_from_itself(threshold):
    table = TRAIN.assign(trust=TRAIN.trust.round())
    model = fitted(
        ["trust", "amount"] if threshold != "f1" else ["trust"], table, threshold=threshold
    )
    later = LATER.assign(trust=LATER.trust.round())
    result = ro.compare_models({"a": model, "b": model}, later, keep_rate=0.7)
    challenge = result.challengers["b"]
    assert challenge.verdict == "same"
    found = [*result.differences, *challenge.equal_alerts.differences]
    assert {(each.difference, each.interval, each.winner) for each in found} == {(0, (0, 0), None)}
    assert challenge.swaps.swapped_in.rows == challenge.equal_alerts.swaps.swapped_out.rows == 0
    assert challenge.equal_alerts.set_by == ("events" if threshold == 1.0 else "champion")


def test_the_interval_at_equal_alerts_is_as_wide_as_the_spread_over_samples():
    rng = np.random.default_rng(0)
    found = []
    for _ in range(150):
        z, noise = rng.standard_normal((2, 2000))
        rows = Rows(2 * z + rng.logistic(size=2000) > 3)
        scores = {"old": z + noise, "new": z}
        ranked = {name: RankedRows.of(rows, 1 / (1 + np.exp(-s))) for name, s in scores.items()}
        found.append(at_equal_alerts(ranked, scores["old"] > 2).differences[1])
    standard_error = np.mean([np.ptp(each.interval) for each in found]) / (2 * 1.96)
    assert standard_error == pytest.approx(np.std([each.difference for each in found]), rel=0.15)


def test_an_extract_leaves_doubt_about_a_negative_that_it_may_have_missed():
    y = [1] * 20 + [0] * 100
    # Both are perfect on these rows, but a negative at the top of one would be low in the other.
    events, negatives = np.linspace(0.5, 0.9, 20), np.full(100, 0.01)
    scores = {"a": np.append(events, negatives), "b": np.append(events[::-1], negatives)}
    widths = [
        np.ptp(each.interval)
        for keep_rate in (None, 0.1)
        for each in ro.compare(y, scores, keep_rate=keep_rate).differences
        if each.metric == "average_precision"
    ]
    assert widths[0] == pytest.approx(0) and widths[1] > 0.5


def test_rows_that_shaped_the_winner_decide_nothing(models):
    same_period = ro.compare_models(models, shops(2))
    assert same_period.challengers["new"].verdict == "unfair"
    assert same_period.findings[0].code == "overlaps_training_period"
    assert not same_period.overlaps["new"].has_training_rows
    assert {each.winner for each in same_period.differences} == {None}
    page = str(label_page.sections(same_period)) + same_period._repr_html_()
    for praise in ("clear gain", "'better'", 'class="best"'):
        assert praise not in str(same_period) + page
    assert "these rows can" in page

    same_rows = ro.compare_models(models, TRAIN, time="none")
    assert same_rows.challengers["new"].verdict == "unfair"
    assert {"compared_on_training_rows", "overlap_unknown"} <= set(codes(same_rows.findings))


def test_a_model_that_loses_on_the_rows_of_its_recalibration_has_lost(models):
    recalibrated = ro.recalibrate(models["old"], LATER)
    result = ro.compare_models({"new": models["new"], "old": recalibrated}, LATER)
    assert "old was recalibrated (2025-02-03 to 2025-03-02)" in result.findings[0].message
    assert result.challengers["old"].verdict == "worse"


def test_a_role_that_only_a_challenger_remembers_is_used(models):
    without_time = ro.Logistic().fit(TRAIN[["trust"]], TRAIN.fraud)
    result = ro.compare_models({"bare": without_time, "new": models["new"]}, LATER)
    assert result.overlaps["new"].rows_in_training_period == 0
    assert "roles_differ" in codes(result.findings)


def test_models_that_cannot_be_compared_are_refused(models, rate_models):
    old = models["old"]
    for other, reason in [
        (rate_models["new"], "old gives probabilities and other gives rates"),
        (fitted(["trust"], TRAIN.assign(fraud=TRAIN.fraud.map({0: "a", 1: "b"}))), "different ev"),
        (fitted(["trust"], TRAIN.assign(lost=TRAIN.fraud), "lost"), "different targets"),
        (ro.Calibrator().fit(old.predict_proba(LATER)[:, 1], LATER.fraud), "a calibrator"),
        (LATER.trust, "no model of rareodds"),
        (models["new"], "For the model other: .*'amount'"),
    ]:
        with pytest.raises(ValueError, match=reason):
            ro.compare_models({"old": old, "other": other}, LATER.drop(columns="amount"))


def test_count_models_are_compared_by_deviance_and_double_lift(rate_models, blank_figures):
    X, y, _ = simulate_policies(6000, 1, level=5)
    result = ro.compare_models(rate_models | {"again": rate_models["old"]}, X, y)
    old, new = (
        mean_poisson_deviance(y, model.predict(X, exposure=X.years))
        for model in rate_models.values()
    )
    models = result.models
    assert models["new"].deviance / models["old"].deviance == pytest.approx(new / old)
    assert [each.verdict for each in result.challengers.values()] == ["better", "same"]
    highest = result.double_lifts[0].bands[-1]
    assert f"{highest.actual:.0f} happened" in result.challengers["new"].reasons[2]
    assert "new is better than old." in result.to_html("page.html").read_text(encoding="utf-8")


def test_the_command_gives_what_python_does_in_any_batches(models, blank_figures):
    ro.save(models["old"], "old.rareodds")
    ro.save(models["new"], "<i>new.rareodds")
    LATER.to_csv("later.csv", index=False)
    files = "old.rareodds", "<i>new.rareodds", "later.csv"
    printed = run("compare", *files, "--json", "--batch-rows", 1500).json
    expected = ro.compare_models(dict(zip(["old", "<i>new"], models.values(), strict=True)), LATER)

    assert printed["overlaps"] == expected.to_dict()["overlaps"]
    assert [each["difference"] for each in printed["differences"]] == pytest.approx(
        [each.difference for each in expected.differences]
    )
    assert printed["challengers"]["<i>new"]["reasons"] == list(
        expected.challengers["<i>new"].reasons
    )
    assert printed == json.loads(Path("rareodds-compare/summary.json").read_text(encoding="utf-8"))
    page = Path("rareodds-compare/report.html").read_text(encoding="utf-8")
    assert "&lt;i&gt;new is better than old." in page and "<i>new" not in page
    assert repr(expected).startswith("<i>new is better than old. With ")
    assert "two or more model files" in run("compare", *files[1:], code=2).err
