"""The figures of subgroups, and which of them are called worse."""

import json
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn import metrics

import rareodds as ro
from rareodds._report.pages import render

from helpers import run

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

ROWS = 12_000
RNG = np.random.default_rng(0)
TABLE = pd.DataFrame({"shop": RNG.choice(list("abc"), ROWS), "age": RNG.uniform(18, 90, ROWS)})
IN_A = (TABLE["shop"] == "a").to_numpy()
LOGIT = 1.3 * RNG.standard_normal(ROWS) - 2.8
LUCK = RNG.random(ROWS)
P = expit(LOGIT)
Y = LUCK < P
SHUFFLED_IN_A = np.where(IN_A, RNG.permutation(P), P)


def found(result):
    return {finding.code: finding.message for finding in result.findings}


def test_figures_are_scikit_learns_with_the_populations_weights():
    weight = RNG.uniform(0.5, 2, ROWS)
    result = ro.evaluate(Y, P, threshold=0.2, keep_rate=0.2, sample_weight=weight, by=TABLE)
    assert list(result.subgroups["shop"]) == list("abc")
    for name, group in result.subgroups["shop"].items():
        inside = (TABLE["shop"] == name).to_numpy()
        y, p, w = Y[inside], P[inside], (weight * np.where(Y, 1, 5))[inside]
        expected = {
            "recall": metrics.recall_score(y, p >= 0.2, sample_weight=w),
            "precision": metrics.precision_score(y, p >= 0.2, sample_weight=w),
            "false_positive_rate": 1 - metrics.recall_score(~y, p < 0.2, sample_weight=w),
            "alert_rate": np.average(p >= 0.2, weights=w),
            "roc_auc": metrics.roc_auc_score(y, p, sample_weight=w),
            "predicted_over_observed": (w @ p) / (w @ y),
        }
        assert (group.rows, group.events) == (len(y), y.sum())
        for key, value in expected.items():
            low, high = group.intervals[key]
            assert getattr(group, key) == pytest.approx(value)
            assert low < value < high


def test_every_way_to_give_the_columns_agrees(make_frame):
    expected = ro.evaluate(Y, P, by=TABLE).to_dict()
    assert expected["segmented_by"] == "shop"
    assert len(expected["subgroups"]["age"]) == 10
    columns = {name: TABLE[name].to_numpy() for name in TABLE}
    frame = make_frame(columns)
    for by in (frame, columns, ["shop", "age"], [TABLE["shop"], TABLE["age"]]):
        assert ro.evaluate(Y, P, by=by, X=frame).to_dict() == expected
    unnamed = ro.evaluate(Y, P, by=list(TABLE["shop"]), X=frame)
    assert (unnamed.segmented_by, list(unnamed.subgroups)) == (None, ["segment"])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"by": ["shop", "age"]}, "no table"),
        ({"by": "shop"}, "no table"),
        ({"by": ["shop", "agee"], "X": TABLE}, "agee"),
        ({"by": [IN_A, Y]}, "different names"),
        ({"by": {"a": IN_A[1:]}}, "11,999 values"),
    ],
)
def test_columns_that_cannot_be_read_are_refused(arguments, message):
    with pytest.raises(ValueError, match=message):
        ro.evaluate(Y, P, **arguments)


def test_a_subgroup_that_is_ranked_by_chance_is_named_in_any_column():
    result = ro.evaluate(Y, SHUFFLED_IN_A, by=TABLE[["age", "shop"]])
    verdicts = [group.verdict for group in result.subgroups["shop"].values()]
    assert verdicts == ["worse", "not_clearly_worse", "not_clearly_worse"]
    assert "shop" in found(result)["subgroup_served_worse"]
    assert "'a' (ROC AUC" in found(result)["subgroup_served_worse"]
    assert "worse: ranking" in repr(result)


def test_a_gap_that_many_subgroups_could_explain_is_only_noted():
    # Each subgroup has 40 events. In the first, 18 score above its negatives and the rest tie.
    subgroup, place = np.divmod(np.arange(30 * 80), 80)
    p = np.where(place < np.where(subgroup == 0, 18, 27), 0.6, 0.45)
    result = ro.evaluate(place < 40, p, threshold=0.9, by=subgroup)
    assert repr(result).count("ranking may be worse") == 1
    assert "subgroup_served_worse" not in found(result)


def test_timid_scores_cost_recall_although_ranking_and_level_are_right():
    timid = np.where(IN_A, P.mean() + (P - P.mean()) / 5, P)
    assert ro.evaluate(Y, timid, by=TABLE).subgroups["shop"]["a"].worse_in == ("recall",)


def test_a_lower_base_rate_is_noted_but_is_no_fault():
    p = expit(LOGIT - 1.5 * IN_A)
    result = ro.evaluate(p > LUCK, p, by=TABLE["shop"])
    assert set(found(result)) == {"subgroup_error_rates_differ"}
    assert result.subgroups["shop"]["a"].differs_in == ("recall",)


def test_a_wrong_level_is_found_in_the_second_column():
    result = ro.evaluate(Y, np.where(IN_A, P / 2, P), by=TABLE[["age", "shop"]])
    assert "predicted_over_observed" in result.subgroups["shop"]["a"].worse_in
    assert "By shop" in found(result)["segment_miscalibrated"]


def test_a_small_subgroup_says_so_and_has_no_made_up_figures():
    by = np.full(ROWS, "usual")
    by[np.flatnonzero(~Y & (P < 0.01))[:15]] = "rare"
    result = ro.evaluate(Y, P, by={"kind": by})
    rare = json.loads(json.dumps(result.to_dict(), allow_nan=False))["subgroups"]["kind"]["rare"]
    assert (rare["verdict"], rare["false_positive_rate"]) == ("too_small", 0)
    assert rare["recall"] is rare["precision"] is rare["roc_auc"] is None
    assert "kind 'rare'" in found(result)["subgroup_too_small"]


def test_rows_that_repeat_within_a_group_add_no_certainty():
    once = ro.evaluate(Y, P, by=TABLE["shop"], threshold=0.2).subgroups["shop"]["a"]
    index = np.repeat(np.arange(ROWS), 3)
    by = TABLE["shop"].iloc[index]
    thrice = ro.evaluate(Y[index], P[index], by=by, groups=index, threshold=0.2)
    for key, interval in thrice.subgroups["shop"]["a"].intervals.items():
        assert interval == pytest.approx(once.intervals[key], rel=0.005)


def test_counts_have_the_figures_of_each_subgroups_own_evaluation():
    y = np.random.default_rng(1).poisson(P)
    result = ro.evaluate_counts(y, SHUFFLED_IN_A, by=TABLE)
    alone = ro.evaluate_counts(y[IN_A], SHUFFLED_IN_A[IN_A])
    group = result.subgroups["shop"]["a"]
    assert (group.gini, group.actual) == pytest.approx((alone.gini, alone.actual))
    assert group.worse_in == ("gini",)
    assert "'a' (Gini index" in found(result)["subgroup_served_worse"]
    assert "subgroup_served_worse" not in found(ro.evaluate_counts(y, P, by=TABLE))


def test_a_pickle_from_before_subgroups_has_none():
    result = ro.evaluate(Y, P, by=TABLE["shop"])
    assert pickle.loads(pickle.dumps(result)).to_dict() == result.to_dict()
    state = result.__getstate__()
    del state["subgroups"]
    old = object.__new__(type(result))
    old.__setstate__(state)
    assert old.subgroups == {}


@pytest.mark.usefixtures("blank_figures")
def test_a_page_tells_an_extracts_rows_from_its_population():
    html = render(ro.evaluate(Y, P, keep_rate=0.1, by={"<i>": TABLE["shop"], "b": IN_A})).html
    assert "<h3>By &lt;i&gt;</h3>" in html
    assert "Rows seen" in html
    assert f"{np.where(Y, 1, 10)[IN_A].sum():,}" in html


@pytest.mark.usefixtures("blank_figures")
@pytest.mark.parametrize("flags", [(), ("--model", "poisson")])
def test_the_command_keeps_every_column(flags):
    TABLE.assign(y=Y.astype(int), p=P).to_parquet("scores.parquet")
    columns = ["--target", "y", "--score", "p", "--by", "shop", "--by", "age"]
    result = run("evaluate", "scores.parquet", *columns, *flags, "--json").json
    assert list(result["subgroups"]) == ["shop", "age"]


@pytest.mark.usefixtures("blank_figures")
def test_a_backtest_judges_the_subgroups_of_the_rows_that_it_scored():
    week = np.random.default_rng(2).uniform(0, 3, ROWS)
    X = pd.DataFrame({"x": np.log(SHUFFLED_IN_A)})
    result = ro.backtest(X, Y, ro.Logistic(), time=week, per=1, start=1, threshold=0.1, by=TABLE)
    scored = week >= 1
    p = result.probabilities[scored]
    expected = ro.evaluate(Y[scored], p, threshold=0.1, by=TABLE[scored]).subgroups
    assert "'a' (ROC AUC" in found(result)["subgroup_served_worse"]

    TABLE.assign(x=X["x"], y=Y.astype(int), week=week).to_csv("rows.csv", index=False)
    flags = "--target y --time week --per 1 --test-from 1 --model logistic --threshold 0.1"
    flags += " --drop shop,age --by shop --by age --batch-rows 5000 --json"
    of_file = run("backtest", "rows.csv", *flags.split()).json["evaluation"]["subgroups"]
    assert "<h3>By age</h3>" in Path("rareodds-backtest/report.html").read_text()
    for column, groups in expected.items():
        for name, group in groups.items():
            assert result.evaluation.subgroups[column][name].recall == pytest.approx(group.recall)
            assert of_file[column][name]["events"] == group.events
            assert of_file[column][name]["roc_auc"] == pytest.approx(group.roc_auc)


@pytest.mark.usefixtures("blank_figures")
def test_only_scores_that_are_not_ours_are_said_to_look_uncorrected():
    high = expit(LOGIT + 1.5)
    ours = {"probability_x": high, "flagged_x": 0, "new": high * 0.9, "new_flagged": 0}
    pd.DataFrame({"y": Y.astype(int), "theirs": high * 0.8, **ours}).to_parquet("joined.parquet")
    flags = ["--target", "y", "--score", "probability_x,new,theirs", "--json"]
    findings = run("evaluate", "joined.parquet", *flags).json["findings"]
    assert {finding["message"].split(":")[0]: finding["code"] for finding in findings} == {
        "probability_x": "miscalibrated",
        "new": "miscalibrated",
        "theirs": "looks_uncorrected",
    }


def test_numeric_ids_are_named_by_rank_and_one_subgroup_is_compared_with_none(blank_figures):
    row = np.arange(3000)
    y, p = row % 7 == 0, np.where(row % 7 == 0, 0.6, 0.1)
    customers = ro.evaluate(y, p, by={"customer_id": 7_000_000 + row % 100})
    assert "(commonest #1)" in customers.subgroups["customer_id"]
    assert "70000" not in str(list(customers.subgroups["customer_id"]))
    html = render(ro.evaluate(y, p, by={"payment_id": row})).html
    assert "so none was compared" in html and "No subgroup is clearly" not in html


def test_events_of_a_few_cards_count_as_a_few_observations():
    # Each card has 20 like rows. Shop a's 3 bad cards are missed, and 6 of shop b's 12 are caught.
    shop = np.repeat(["a", "b"], 100)
    y = np.concatenate([np.arange(100) < 3, np.arange(100) < 12])
    p = np.where(y & (np.arange(200) >= 106), 0.6, 0.05)
    shop, y, p, card = (np.repeat(each, 20) for each in (shop, y, p, np.arange(200)))
    result = ro.evaluate(y, p, threshold=0.5, groups=card, by={"shop": shop})
    of_a = result.subgroups["shop"]["a"]
    assert (of_a.events, of_a.verdict) == (60, "too_small")
    # Jeffreys' interval for 0 of 3 ends at 0.536, and that for 0 of 60 at 0.041.
    assert of_a.intervals["recall"] == pytest.approx((0, 0.536), abs=0.001)
