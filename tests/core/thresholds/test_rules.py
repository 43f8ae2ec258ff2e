import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import rareodds as ro

from helpers import codes, thin


def brute_force(y, p, weight):
    """True and false positives for flagging nothing, and from each distinct score on."""
    cutoffs = [np.inf, *np.unique(p[weight > 0])]
    return np.array(
        [[weight[(p >= cutoff) & (y == k)].sum() for k in (1, 0)] for cutoff in cutoffs]
    ).T


@pytest.mark.parametrize("seed", range(40))
def test_every_rule_finds_what_brute_force_does(seed):
    rng = np.random.default_rng(seed)
    p = rng.random(80).round(rng.choice([1, 6]))
    y = (rng.random(80) < p).astype(int)
    sample_weight = rng.random(80) if seed % 2 else None
    keep_rate = 0.5 if seed % 3 == 0 else None
    weight = np.ones(80) if sample_weight is None else sample_weight
    if keep_rate is not None:
        weight = np.where(y == 1, weight, weight / keep_rate)
    tp, fp = brute_force(y, p, weight)
    events, precision = weight @ y, tp / np.maximum(tp + fp, 1e-300)

    def chosen(rule):
        decision = ro.choose_threshold(y, p, rule, sample_weight=sample_weight, keep_rate=keep_rate)
        flagged = p >= decision.threshold
        assert (decision.tp, decision.fp) == pytest.approx(
            (weight @ (flagged * y), weight @ (flagged * (1 - y)))
        )
        return decision

    decision = chosen(ro.MaxF(2))
    assert decision.tp / (decision.tp + decision.fp + 4 * events) == pytest.approx(
        (tp / (tp + fp + 4 * events)).max()
    )
    floor = 0.9 * precision.max()
    assert chosen(ro.MinPrecision(floor)).tp == pytest.approx(tp[precision >= floor - 1e-12].max())
    assert chosen(ro.MinRecall(0.7)).precision == pytest.approx(
        precision[tp >= 0.7 * events - 1e-9].max()
    )
    decision, alerts = chosen(ro.MaxAlertRate(0.2)), tp + fp
    assert decision.tp + decision.fp == pytest.approx(
        alerts[alerts <= 0.2 * weight.sum() + 1e-9].max()
    )
    assert chosen(ro.Costs(2, 3)).cost == pytest.approx((2 * fp + 3 * (events - tp)).min())


def test_a_recall_floor_flags_three_rows_with_the_threshold_midway():
    decision = ro.choose_threshold(
        [1, 0, 1, 0, 0, 1], [0.9, 0.8, 0.7, 0.6, 0.5, 0.4], ro.MinRecall(0.6)
    )
    assert (decision.tp, decision.fp, decision.precision, decision.threshold) == pytest.approx(
        (2, 1, 2 / 3, 0.65)
    )


@pytest.mark.parametrize("rule", [ro.MaxAlerts(2), ro.MaxAlertRate(0.5)])
def test_ties_at_a_budget_are_not_split(rule):
    decision = ro.choose_threshold([1, 0, 1, 0], [0.9, 0.5, 0.5, 0.5], rule)
    assert decision.tp + decision.fp == 1


def test_a_budget_below_the_top_tie_flags_nothing_and_says_what_can_be_had():
    decision = ro.choose_threshold([1, 0, 1, 0], [1, 1, 1, 0.5], ro.MaxAlerts(2))
    assert (decision.tp + decision.fp, codes(decision.findings)) == (0, {"no_alerts"})
    assert "is 3," in decision.findings[0].message


def test_neighbouring_floats_are_still_told_apart():
    decision = ro.choose_threshold([0, 1], [0.5, np.nextafter(0.5, 1)], "f1")
    assert (decision.tp, decision.fp) == (1, 0)


def test_a_floor_that_cannot_be_met_says_what_can():
    with pytest.raises(ValueError, match=r"The best is about 0\.5, at a recall of 1"):
        ro.choose_threshold([0, 1, 0], [0.9, 0.8, 0.1], ro.MinPrecision(0.9))


def test_an_amount_gives_each_row_its_own_threshold(make_frame):
    X = make_frame({"amount": [1000.0, 10.0, 1000.0, 10.0]})
    decision = ro.choose_threshold(
        [1, 1, 0, 0], [0.01, 0.3, 0.004, 0.4], ro.Costs(5, "amount"), X=X
    )
    # The thresholds are 5/1005 and 5/15, so the first and the last row are flagged.
    assert (decision.threshold, decision.tp, decision.fp, decision.cost) == (None, 1, 1, 15)


def test_alerts_per_day_come_with_the_median_and_the_worst_day():
    p = np.array([0.9, 0.8, 0.7, 0.6, 0.95, 0.1, 0.1, 0.1, 0.85, 0.1, 0.1, 0.1])
    time = np.repeat(pd.date_range("2025-01-01 10:00", periods=3), 4)
    for periods in (
        {"time": time},
        {"X": pd.DataFrame({"day": time})},
        {"X": pd.DataFrame({"day": time.day})},
    ):
        decision = ro.choose_threshold(p > 0.75, p, ro.MaxAlerts(2, per="day"), **periods)
        assert decision.alerts_per_period == {"mean": 2, "median": 1, "worst": 4}


def test_a_part_of_a_day_gets_a_part_of_the_budget():
    day = np.repeat([0, 1, 2, 3], [1000, 1000, 1000, 100])
    p = np.random.default_rng(0).random(len(day))
    decision = ro.choose_threshold(
        p > 0.9, p, ro.MaxAlerts(100, per="day"), X=pd.DataFrame({"day": day})
    )
    assert decision.tp + decision.fp == 310


def true_scores(seed):
    """Labels, about 5% of them events, and their true probabilities."""
    rng = np.random.default_rng(seed)
    p = expit(rng.normal(-4, 1.53, 300_000))
    return (rng.random(len(p)) < p).astype(int), p


def test_confidence_makes_a_floor_hold_on_a_small_sample():
    y_new, p_new = true_scores(99)
    delivered, thin_findings = [], 0
    for seed in range(20):
        y, p = true_scores(seed)
        kept = thin(y, 0.01, np.random.default_rng(seed + 100))
        guarded = ro.choose_threshold(y[kept], p[kept], ro.MinPrecision(0.2, 0.9), keep_rate=0.01)
        delivered.append(y_new[p_new >= guarded.threshold].mean())
        bold = ro.choose_threshold(y[kept], p[kept], ro.MinPrecision(0.6), keep_rate=0.01)
        thin_findings += "thin_evidence" in codes(bold.findings)
    assert np.mean(np.array(delivered) >= 0.2) >= 0.8
    assert thin_findings == 20


@pytest.mark.parametrize(
    "make",
    [
        lambda: ro.MinPrecision(90),
        lambda: ro.MaxF(0),
        lambda: ro.Costs(-1, 2),
        lambda: ro.MaxAlerts(0),
    ],
)
def test_a_senseless_rule_is_refused(make):
    with pytest.raises(ValueError, match="Give"):
        make()
