import json
import math

import numpy as np
import pytest
from scipy.special import expit, logit
from sklearn.isotonic import IsotonicRegression

import rareodds as ro

from helpers import codes, simulate, thin


def timid_sample(rows=400_000, seed=0):
    """Scores whose logit is half the true one on a 5% scale, for rows sampled at 10%."""
    _, y, p = simulate(rows, seed)
    scores, kept = (
        expit(0.5 * (logit(p) - np.log(0.05))),
        thin(y, 0.1, np.random.default_rng(seed + 1)),
    )
    return scores[kept], y[kept], p[kept]


@pytest.mark.parametrize(
    ("method", "error"), [("auto", 0.04), ("platt", 0.04), ("beta", 0.04), ("isotonic", 0.1)]
)
def test_a_curve_recovers_the_true_probabilities(method, error):
    scores, y, truth = timid_sample()
    model = ro.Calibrator(method).fit(scores, y, keep_rate=0.1, trained_keep_rate=0.05)
    assert np.abs(model.predict_proba(scores)[:, 1] - truth).sum() / truth.sum() < error


def test_the_formula_is_the_formula_and_says_when_it_is_not_enough():
    scores, y, _ = timid_sample()
    model = ro.Calibrator("formula").fit(scores, y, keep_rate=0.1, trained_keep_rate=0.05)
    assert model.predict_proba([0, 0.3, 1])[:, 1] == pytest.approx(ro.correct([0, 0.3, 1], 0.05))
    assert "formula_not_enough" in codes(model.findings_)


def test_margins_give_what_their_probabilities_do():
    scores, y, _ = timid_sample(50_000)
    margins = ro.Calibrator(scale="logit").fit(logit(scores), y).predict_proba(logit(scores))
    assert margins == pytest.approx(ro.Calibrator().fit(scores, y).predict_proba(scores), abs=1e-3)


@pytest.mark.parametrize("method", ["beta", "isotonic"])
def test_weights_are_repeated_rows(method):
    scores, y, _ = timid_sample(20_000)
    weight = np.random.default_rng(0).integers(0, 4, len(y))
    weighted = ro.Calibrator(method).fit(scores, y, sample_weight=weight)
    repeated = ro.Calibrator(method).fit(np.repeat(scores, weight), np.repeat(y, weight))
    assert weighted.predict_proba(scores) == pytest.approx(repeated.predict_proba(scores), abs=1e-4)


def test_isotonic_is_scikit_learns_away_from_certainty_and_finite_outside_its_range():
    rng = np.random.default_rng(0)
    scores = rng.uniform(0.1, 0.4, 2000)
    y = rng.random(2000) < scores
    model, theirs = (
        ro.Calibrator("isotonic").fit(scores, y),
        IsotonicRegression().fit(scores, y).predict(scores),
    )
    inner = (theirs > 0) & (theirs < 1)
    assert model.predict_proba(scores)[inner, 1] == pytest.approx(theirs[inner])
    outside = model.predict_proba([0, 0.01, 0.9, 1])[:, 1]
    assert ((outside > 0) & (outside < 1)).all()


def test_separable_scores_give_a_finite_curve_and_a_finding():
    model = ro.Calibrator().fit([0.1, 0.2, 0.8, 0.9], [0, 0, 1, 1])
    assert model.predict_proba([0.1, 0.9])[:, 1] == pytest.approx([0.1, 0.9], abs=0.09)
    assert "separable_scores" in codes(model.findings_)


def test_a_forests_zeros_stay_possible():
    _, y, p = simulate(50_000, 0)
    votes = np.random.default_rng(1).binomial(50, p) / 50
    assert ro.Calibrator().fit(votes, y).predict_proba([0])[0, 1] == pytest.approx(
        y[votes == 0].mean(), rel=0.15
    )


def test_rates_by_row_are_needed_again():
    scores, y, _ = timid_sample(50_000)
    model = ro.Calibrator("formula").fit(
        scores, y, trained_keep_rate=np.resize([0.01, 0.1], len(y))
    )
    assert model.predict_proba([0.5, 0.5], [0.01, 0.1])[:, 1] == pytest.approx([1 / 101, 1 / 11])
    with pytest.raises(ValueError, match="differ by row"):
        model.predict_proba([0.5])


@pytest.mark.parametrize("method", ["formula", "platt", "beta", "isotonic"])
@pytest.mark.parametrize("scale", ["probability", "logit"])
def test_the_dictionary_is_enough_for_another_language(method, scale):
    scores, y, _ = timid_sample(50_000)
    model = ro.Calibrator(method, scale=scale).fit(
        scores if scale == "probability" else logit(scores), y, trained_keep_rate=0.05
    )
    spec = json.loads(json.dumps(model.to_dict(), allow_nan=False))

    def ln(value):
        return math.log(value) if value else -math.inf

    for case in spec["test_values"]:
        s = case["score"] if spec["scale"] == "probability" else 1 / (1 + math.exp(-case["score"]))
        z = (
            spec["c"]
            + spec["a"] * ln(s + spec["resolution"])
            - spec["b"] * ln(1 - s + spec["resolution"])
        )
        z += spec["d"] * ln(case["trained_keep_rate"])
        p = np.interp(z, spec["knots"], spec["levels"]) if spec["knots"] else 1 / (1 + math.exp(-z))
        assert (p, p >= spec["threshold"]) == (
            pytest.approx(case["probability"], rel=1e-9),
            case["flagged"],
        )


@pytest.mark.parametrize(("factor", "shift"), [(1000, 0), (50, 600)])
def test_margins_far_from_the_logit_scale_still_get_the_right_level(factor, shift):
    y = np.arange(500) < 50
    margins = factor * (y + np.random.default_rng(0).standard_normal(500)) + shift
    assert ro.Calibrator(scale="logit").fit(margins, y).predict_proba(margins)[
        :, 1
    ].sum() == pytest.approx(50, rel=1e-3)


@pytest.mark.parametrize("method", ["auto", "platt", "isotonic"])
def test_margins_give_the_same_probabilities_in_any_unit(method):
    _, y, truth = simulate(20_000, 0, -3)
    each = [
        ro.Calibrator(method, scale="logit").fit(scores, y).predict_proba(scores)[:, 1]
        for scores in (
            unit * logit(truth) + shift for unit, shift in ((1, 0), (1e6, 0), (1e-6, 0), (40, 600))
        )
    ]
    for p in each[1:]:
        assert np.abs(p - each[0]).mean() < 0.02 * truth.mean()


@pytest.mark.parametrize("method", ["auto", "formula"])
def test_scores_that_point_the_wrong_way_are_refused(method):
    _, y, truth = simulate(5000, 0, -3)
    with pytest.raises(ValueError, match="run backwards"):
        ro.Calibrator(method).fit(1 - truth, y)


def test_scores_that_know_nothing_give_the_base_rate():
    _, y, p = simulate(50_000, 0)
    noise = np.random.default_rng(0).permutation(p)
    calibrated = ro.Calibrator().fit(noise, y).predict_proba(np.quantile(p, [0.1, 0.9]))
    assert calibrated[:, 1] == pytest.approx(y.mean(), rel=0.15)
