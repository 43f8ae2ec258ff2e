import numpy as np
import pytest
from scipy.optimize import brentq
from scipy.special import expit, logit
from sklearn import metrics
from sklearn.isotonic import IsotonicRegression
from sklearn.linear_model import LogisticRegression

import rareodds as ro


def random_case(seed, rows=None):
    """Scores with or without ties, and every mix of weights and keep rates."""
    rng = np.random.default_rng(seed)
    rows = rows or int(rng.integers(30, 400))
    p = rng.beta(1, 3, rows)
    y = (rng.random(rows) < p).astype(int)
    y[:2] = 0, 1
    p = p.round(1) if seed % 2 else p
    weight = [None, rng.integers(0, 4, rows) + (np.arange(rows) < 2.0)][seed // 2 % 2]
    rate = [None, 0.05, rng.choice([0.01, 0.3], rows)][seed // 4 % 3]
    population_weight = np.where(y == 1, 1, 1 / (1 if rate is None else rate))
    if weight is not None:
        population_weight = population_weight * weight
    return y, p, {"sample_weight": weight, "keep_rate": rate}, population_weight


@pytest.mark.parametrize("seed", range(36))
def test_metrics_are_those_of_scikit_learn(seed):
    y, p, arguments, weight = random_case(seed)
    result, flagged = ro.evaluate(y, p, threshold=0.3, **arguments), p >= 0.3
    decision = result.decision
    pairs = [
        (result.log_loss, metrics.log_loss, p),
        (result.brier, metrics.brier_score_loss, p),
        (result.roc_auc, metrics.roc_auc_score, p),
        (result.average_precision, metrics.average_precision_score, p),
        (decision.accuracy, metrics.accuracy_score, flagged),
        (decision.precision, metrics.precision_score, flagged),
        (decision.recall, metrics.recall_score, flagged),
        (decision.f1, metrics.f1_score, flagged),
    ]
    for ours, theirs, scores in pairs:
        assert ours == pytest.approx(theirs(y, scores, sample_weight=weight), abs=1e-9)
    matrix = metrics.confusion_matrix(y, flagged, sample_weight=weight).ravel()
    assert [decision.tn, decision.fp, decision.fn, decision.tp] == pytest.approx(matrix)
    assert result.predicted_over_observed == pytest.approx(weight @ p / (weight @ y))
    base = np.full(len(y), np.average(y, weights=weight))
    assert result.normalized_entropy == pytest.approx(
        result.log_loss / metrics.log_loss(y, base, sample_weight=weight)
    )


@pytest.mark.parametrize("seed", range(12))
def test_the_brier_parts_follow_from_scikit_learns_isotonic_fit(seed):
    y, p, arguments, weight = random_case(seed)
    result = ro.evaluate(y, p, intervals=False, **arguments)
    best = IsotonicRegression(out_of_bounds="clip").fit(p, y, weight).predict(p)
    parts = result.brier_parts
    assert parts["miscalibration"] == pytest.approx(
        result.brier - metrics.brier_score_loss(y, best, sample_weight=weight), abs=1e-12
    )
    total = parts["miscalibration"] - parts["discrimination"] + parts["uncertainty"]
    assert total == pytest.approx(result.brier)


@pytest.mark.parametrize(
    ("seed", "rows"), [(0, None), (2, None), (6, None), (10, None), (4, 400_000)]
)
def test_the_calibration_line_is_a_logistic_regression(seed, rows):
    y, p, arguments, weight = random_case(seed, rows)
    result, z = ro.evaluate(y, p, intervals=False, **arguments), logit(p)
    line = LogisticRegression(C=np.inf, tol=1e-12, solver="newton-cholesky").fit(
        z[:, None], y, weight
    )
    assert result.calibration_slope == pytest.approx(line.coef_[0, 0], abs=1e-7)
    shift = brentq(lambda c: weight @ (y - expit(z + c)), -20, 20)
    assert result.calibration_intercept == pytest.approx(shift, abs=1e-7)


def test_precision_on_a_sample_is_the_populations():
    y, p = [1] * 80 + [0] * 70, [0.9] * 100 + [0.1] * 50
    assert ro.evaluate(y, p, keep_rate=0.01).decision.precision == pytest.approx(80 / 2080)


def test_the_rarer_label_is_the_event():
    result = ro.evaluate(["fraud", "ok", "ok"], [0.9, 0.1, 0.1])
    assert (result.pos_label, result.log_loss) == ("fraud", pytest.approx(-np.log(0.9)))
    both = [[0.9, 0.1], [0.1, 0.9], [0.1, 0.9]]
    assert ro.evaluate(["fraud", "ok", "ok"], both).log_loss == pytest.approx(-np.log(0.9))


def test_one_is_the_event_even_where_it_is_common():
    assert ro.evaluate([1, 1, 1, -1], [0.9] * 4).pos_label == 1


def test_constant_and_extreme_scores_give_strict_json():
    for p in ([0.5] * 4, [0, 0, 1, 1], [1, 1, 0, 0], [0] * 4):
        assert ro.evaluate([0, 0, 1, 1], p).to_dict()["calibration_slope"] is None


def test_small_scores_get_a_readable_curve():
    rng = np.random.default_rng(0)
    p = np.exp(rng.uniform(np.log(0.001), np.log(0.08), 50_000))
    bins = ro.evaluate(rng.random(len(p)) < p, p)._curves.equal_count_bins
    assert len(bins.weight) >= 10
    assert bins.weight[:9] == pytest.approx(5000, abs=1)
    assert np.mean((bins.low <= bins.predicted) & (bins.predicted <= bins.high)) > 0.8


@pytest.mark.parametrize(
    ("y", "arguments", "message"),
    [
        ([0, 0, 0], {}, "one class only"),
        ([0, 1, 2], {}, "3 values .* pos_label="),
        ([0, 1, None], {}, "1 label empty.* row 3"),
        (["a", "b", np.nan], {}, "1 label empty.* row 3"),
        ([0, 1], {}, "3 values for 2 rows"),
        (["a", "b", "b"], {"keep_rate": 0.1}, "either may be the rarer"),
        ([0, 1, 0], {"pos_label": "x"}, "never has the value 'x'"),
        ([0, 1, 0], {"sample_weight": [1, 1, -1]}, "row 3 has -1"),
        ([0, 1, 0], {"keep_rate": [0.1, 1, 0]}, "row 3 has 0"),
        ([0, 1, 0], {"keep_rate": 0.1, "sample_weight": [10, 1, 10]}, "count twice"),
        ([0, 1, 0], {"keep_rate": 0.01, "sample_weight": [300, 5, 700]}, "count twice"),
        ([0, 1, 0], {"groups": ["a", None, "b"]}, "row 2 is empty"),
    ],
)
def test_bad_input_is_named(y, arguments, message):
    with pytest.raises(ValueError, match=message):
        ro.evaluate(y, [0.1, 0.9, 0.2], **arguments)


def test_an_events_keep_rate_is_never_read():
    y, p = [0, 1, 0], [0.1, 0.9, 0.2]
    assert (
        ro.evaluate(y, p, keep_rate=[0.1, np.nan, 0.1]).log_loss
        == ro.evaluate(y, p, keep_rate=0.1).log_loss
    )
