import numpy as np
import pandas as pd
import pytest

import rareodds as ro

from helpers import KnownScores, run, simulate


def test_as_many_rows_are_flagged_as_there_are_events():
    result = ro.evaluate([1, 0, 1, 0, 0, 1], [0.09, 0.08, 0.07, 0.06, 0.05, 0.04])
    assert (result.decision.tp, result.decision.fp) == (2, 1)
    assert "Threshold 0.065 (as many alerts as events)" in str(result)


@pytest.mark.parametrize(
    ("high_scores", "alerts"), [(8, 8), (30, 30), (1000, 1000), (1, 1)], ids=str
)
def test_tied_scores_flag_the_nearest_number_of_rows_but_never_none(high_scores, alerts):
    p = np.where(np.arange(1000) < high_scores, 0.02, 0.0)
    decision = ro.evaluate(np.arange(1000) < 10, p).decision
    assert decision.tp + decision.fp == alerts


def test_rare_events_do_not_make_two_models_tie():
    _, y, p = simulate(30_000, 0)
    scores = {"good": p / 10, "noise": np.random.default_rng(0).permutation(p) / 10}
    comparison = ro.compare(y, scores)
    assert next(d.winner for d in comparison.differences if d.metric == "f1") == "good"
    for evaluation in comparison.models.values():
        assert f"Threshold {evaluation.decision.threshold:.6g} " in str(comparison)

    pd.DataFrame(scores | {"y": y.astype(int)}).to_csv("scores.csv", index=False)
    result = run("evaluate", "scores.csv", "--target", "y", "--score", "good", "--json").json
    assert result["decision"]["tp"] == y[np.argsort(-p)[: y.sum()]].sum()


def test_the_figures_are_those_of_fresh_rows_on_average():
    population, rng = KnownScores(mean=-7, spread=2), np.random.default_rng(0)
    errors = []
    for _ in range(100):
        y, p = population.draw(30_000, 0.05, rng)
        decision = ro.evaluate(y, p, keep_rate=0.05, intervals=False).decision
        true_precision = np.interp(decision.threshold, population.p, population.precision)
        errors.append(decision.precision - true_precision)
    assert -0.03 < np.mean(errors) < 0.01
