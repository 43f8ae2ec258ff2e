"""The recommendation follows what moves, and not what more rows bring."""

import numpy as np
import pytest
from scipy.special import expit

import rareodds as ro
from rareodds._core.rows import Rows
from rareodds._report.backtest_page import main_table
from rareodds._workflows.backtest.differences import PairedIntervals
from rareodds._workflows.backtest.level import Level
from rareodds._workflows.backtest.outcomes import LABELS
from rareodds._workflows.backtest.result import Ageing
from rareodds._workflows.backtest.scores import Scores
from rareodds._workflows.backtest.verdict import Gain, Verdict

pytestmark = pytest.mark.filterwarnings("ignore::rareodds._support.findings.finding.FindingWarning")


def backtest(moved, columns=2, rows=10_000):
    """Backtest six periods. `moved` is added to the logit in the later ones."""
    rng = np.random.default_rng(0)
    X, time = rng.normal(size=(rows, columns)), rng.uniform(0, 6, rows)
    y = rng.random(rows) < expit(-3.2 + X[:, 0] + X[:, 1] + (time > 2) * moved(X))
    learner = ro.DownsampledClassifier(ro.Logistic(), sampling="uniform")
    return ro.backtest(X, y, learner, time=time, per=1)


def test_a_gain_from_more_rows_is_no_reason_to_go_on_refitting():
    # With so many useless columns, the first model is clearly worse than the later ones.
    result = backtest(lambda _: 0, columns=25)
    winners = {
        (found.first, found.second, found.metric): found.winner for found in result.differences
    }
    assert winners["frozen", "refit", "log_loss"] == "refit"
    assert (result.recommended, result.refit_every) == ("frozen", None)
    assert result.changes == {"base_rate": False, "relation": False}
    assert "having more rows" in result.conclusion
    assert "recalibration_kept_curve" in {finding.code for finding in result.findings}


def test_a_moved_base_rate_calls_for_recalibrating():
    result = backtest(lambda _: 1)
    assert result.recommended == "recalibrate"
    assert result.conclusion.startswith("Recalibrate every period")


def test_a_changed_relation_calls_for_refitting_and_older_models_do_worse():
    result = backtest(lambda X: -2 * X[:, 1])
    assert result.recommended == "refit"
    assert result.conclusion.startswith("Refit every period.")
    # Only the paired differences say which policy is better, so that a page can't disagree.
    assert not any(cell.mark for row in main_table(result).rows for cell in row)
    one_period, two_periods = result.ageing[:2]
    assert 0 < one_period.extra_log_loss < two_periods.extra_log_loss


@pytest.mark.parametrize(
    ("losses", "every"), [((0.02, 0.03, 0.04), 1), ((0.0, 0.001, 0.04), 3), ((0.0, 0.0, 0.0), 5)]
)
def test_refits_are_as_rare_as_the_ages_that_did_no_harm_allow(losses, every):
    gain = Gain(0.1, 0.05, 0.15)
    pairs = [("frozen", "recalibrate"), ("frozen", "refit"), ("recalibrate", "refit")]
    verdict = Verdict(
        outcome=LABELS,
        gains=dict.fromkeys(pairs, gain),
        base_rate_moved=False,
        relation_changed=True,
        ageing=[Ageing(2**i, 5, loss, (loss, loss)) for i, loss in enumerate(losses)],
        periods=9,
        events=500,
        period_word="week",
        has_sliding_window=False,
    )
    assert verdict.refit_every == every


def conclusion(gain, is_off=False, **evidence):
    pairs = [("frozen", "recalibrate"), ("frozen", "refit"), ("recalibrate", "refit")]
    verdict = Verdict(
        outcome=LABELS,
        gains=dict.fromkeys(pairs, gain),
        relation_changed=None,
        ageing=[],
        period_word="week",
        has_sliding_window=False,
        **{"periods": 9, "events": 500, "base_rate_moved": False} | evidence,
    )
    return verdict.conclusion(Level([], [], is_off_overall=is_off))


@pytest.mark.parametrize("base_rate_moved", [False, True])
@pytest.mark.parametrize(
    ("doubt", "words"),
    [
        ({"periods": 3}, "3 weeks are too few"),
        ({"events": 40}, "40 events are too few"),
        ({"is_off": True}, "far off in the 9 weeks together"),
    ],
)
def test_only_ample_evidence_and_a_right_level_show_no_need(doubt, words, base_rate_moved):
    gain = Gain(0.01, -0.01, 0.03)
    assert "no need" in conclusion(gain, base_rate_moved=base_rate_moved)
    doubtful = conclusion(gain, base_rate_moved=base_rate_moved, **doubt)
    assert "no need" not in doubtful
    assert words in doubtful


def test_policies_that_never_differed_prove_nothing_and_no_gain_is_written_as_zero():
    of_equals = conclusion(Gain(0, 0, 0))
    assert "no need" not in of_equals
    assert "the very same probabilities" in of_equals
    assert "0.0%" not in of_equals + conclusion(Gain(1e-5, -1e-4, 2e-4))


@pytest.mark.parametrize("shared_by", ["period", "group"])
def test_intervals_of_a_difference_allow_for_luck_that_rows_share(shared_by):
    rng = np.random.default_rng(0)
    period = np.arange(10).repeat(200)
    group = rng.integers(30, size=len(period))
    rows = Rows(period < 0, groups=group, time=period.astype(float))
    periods = [Scores(rows.take(period == number), {}) for number in range(10)]
    intervals = PairedIntervals(periods, rows)
    covered = []
    for _ in range(400):
        luck = rng.normal(size=30)[period if shared_by == "period" else group]
        difference = luck + rng.normal(size=len(period))
        derivative = (difference - difference.mean()) / len(period)
        covered.append(abs(difference.mean()) < intervals.half_width(derivative))
    assert 0.91 < np.mean(covered) < 0.99
