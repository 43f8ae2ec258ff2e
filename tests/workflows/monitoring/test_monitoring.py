"""`monitor` against simulations whose truth is known."""

import pickle

import lightgbm as lgb
import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse
from scipy.special import logit
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

import rareodds as ro
from rareodds._sampling import thinning
from rareodds._workflows.monitoring import workflow as in_memory
from rareodds._workflows.monitoring.baseline import Baseline
from rareodds._workflows.monitoring.expected import expected_of
from rareodds._workflows.monitoring.totals import PeriodTotals, Sum

from helpers import codes, simulate, simulate_ads, simulate_shops, thin, warnings_of


def fitted(learner=None, rows=100_000, **parameters):
    X, y, _ = simulate_shops(rows, 0)
    return ro.DownsampledClassifier(learner, random_state=0, **parameters).fit(X, y)


@pytest.fixture(scope="module")
def model():
    return fitted(keep=0.01)


@pytest.fixture(scope="module")
def fresh():
    return simulate_shops(40_000, 1)


def drifted(result):
    return [name for name, column in result.features.items() if column.drifted]


def quick_model():
    """A model for tests of the columns' profiles, to which the quality of its fit is nothing."""
    return ro.DownsampledClassifier(ro.BoostedTrees(10), random_state=0)


def test_the_profile_is_the_populations_and_not_the_samples(model, fresh):
    bins = ro.monitor(model, fresh[0]).features["shop"].bins
    shares = {own.values: own.training_share for own in bins}
    assert [shares["web"], shares["store"]] == pytest.approx([0.5, 0.3], abs=0.06)
    X = simulate_shops(100_000, 0)[0]
    assert np.log(X["amount"][model.sample_indices_]).mean() > 3.8
    assert ro.monitor(model, fresh[0]).features["amount"].psi < 0.05


@pytest.mark.parametrize(("rows", "seed"), [(1000, 1), (1000, 2), (1000, 3), (60_000, 41)])
def test_fresh_rows_of_the_same_population_raise_no_warning(model, rows, seed):
    X, y, _ = simulate_shops(rows, seed)
    assert warnings_of(ro.monitor(model, X, y, time="at")) == []


FAULTS = {
    "amount": (lambda column: column * 100, "change of unit"),
    "trust": (lambda column: column * np.nan, "missing in 100%"),
    "shop": (lambda column: column.replace("phone", "call"), "'call'"),
}


@pytest.mark.parametrize("rows", [1000, 40_000])
@pytest.mark.parametrize("name", FAULTS)
def test_a_broken_column_is_named_and_no_other(model, fresh, name, rows):
    X, (change, told) = fresh[0].sample(rows, random_state=0), FAULTS[name]
    result = ro.monitor(model, X.assign(**{name: change(X[name])}))
    assert drifted(result) == [name] == list(result.features)[:1]
    # Without a column that the model relies on, the alerts may really stop.
    warnings = [code for code in warnings_of(result) if code != "alerts_stopped"]
    assert (warnings, result.change) == (["inputs_moved"], "inputs")
    assert told in str(result.findings[0])


def test_a_rare_flags_new_unit_and_a_filler_show_in_the_tails():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"flag": 1.0 * (rng.random(60_000) < 0.03), "x": rng.random(60_000)})
    model = quick_model().fit(X, rng.random(60_000) < X["x"] / 30)
    assert drifted(ro.monitor(model, X.assign(flag=100 * X["flag"]))) == ["flag"]
    assert drifted(ro.monitor(model, X.assign(x=X["x"].mask(X.index % 30 == 0, -999)))) == ["x"]


def test_the_effect_is_the_change_in_log_odds_and_ranks_the_columns(model, fresh):
    X = fresh[0]
    moved = X.assign(amount=X["amount"] * 2, noise=X["noise"] * 1000)
    features = ro.monitor(model, moved).features
    assert list(features)[:2] == ["amount", "noise"]
    assert features["noise"].psi > features["amount"].psi
    logits = [
        np.log(np.divide(*model.predict_proba(each).T))
        for each in (X, X.assign(amount=X["amount"] * 2))
    ]
    assert features["amount"].score_shift == pytest.approx((logits[0] - logits[1]).mean(), rel=0.25)


def test_later_dates_and_a_mornings_rows_are_no_drift_but_another_zone_is():
    rng = np.random.default_rng(0)
    seconds = rng.integers(30, size=60_000) * 86400 + rng.normal(13 * 3600, 9000, 60_000).astype(
        int
    )
    X = pd.DataFrame({"at": np.datetime64("2025-01-01", "s") + seconds, "x": rng.random(60_000)})
    model = quick_model().fit(X, rng.random(60_000) < X["x"] / 30)
    later = X.assign(at=X["at"] + pd.Timedelta(days=400))
    for rows in (later, later[seconds < 13 * 3600], later[seconds < 37 * 3600]):
        assert drifted(ro.monitor(model, rows)) == []
    assert drifted(ro.monitor(model, later.assign(at=later["at"] + pd.Timedelta(hours=3)))) == [
        "at"
    ]


def test_new_ids_at_their_usual_rate_are_no_drift_and_recoded_ones_are():
    X, y, _ = simulate_ads(60_000, 0, ads=30_000, intercept=-4)
    model, later = (
        quick_model().fit(X, y),
        simulate_ads(20_000, 1, 30_000)[0],
    )
    result = ro.monitor(model, later)
    assert result.features["ad"].new_share == pytest.approx(np.exp(-2), abs=0.01)
    assert drifted(result) == []
    assert drifted(ro.monitor(model, later.assign(ad=later["ad"].str.upper()))) == ["ad"]


@pytest.mark.parametrize(
    ("change", "kind", "found"),
    [
        ({"shift": 0.6}, "inputs", ["inputs_moved"]),
        ({"odds": 0.4}, "base_rate", ["base_rate_moved"]),
        ({"odds": 2.5}, "base_rate", ["base_rate_moved"]),
        ({"flip": -0.3}, "relation", ["relation_broke"]),
        ({"shift": 0.6, "odds": 2.5}, "base_rate", ["base_rate_moved", "inputs_moved"]),
    ],
    ids=str,
)
def test_the_three_kinds_of_change_are_told_apart(model, change, kind, found):
    result = ro.monitor(model, *simulate_shops(40_000, 2, **change)[:2])
    assert (result.change, warnings_of(result)) == (kind, found)


def test_a_broken_column_is_not_taken_for_a_moved_base_rate(model, fresh):
    X, y, _ = fresh
    assert ro.monitor(model, X.assign(amount=X["amount"] * 3), y).change == "relation"


def test_a_line_that_never_fitted_is_no_broken_relation():
    model = fitted(ro.Logistic())
    assert warnings_of(ro.monitor(model, *simulate_shops(200_000, 1)[:2])) == []


def test_columns_that_move_together_show_in_the_score(model, fresh):
    X = fresh[0].assign(**{name: np.sort(fresh[0][name]) for name in ("amount", "trust")})
    assert warnings_of(ro.monitor(model, X)) == ["score_moved"]


def test_the_expected_figures_are_sums_of_the_probabilities_and_near_the_truth():
    model, (X, y, truth) = fitted(rows=300_000), simulate_shops(100_000, 3, shift=0.5)
    p, flagged, result = (
        model.predict_proba(X)[:, 1],
        model.predict(X) == 1,
        ro.monitor(model, X, y),
    )
    for name, figure in {
        "events": np.sum,
        "precision": lambda p: p[flagged].mean(),
        "recall": lambda p: p[flagged].sum() / p.sum(),
    }.items():
        assert getattr(result.expected, name) == pytest.approx(figure(p))
        assert getattr(result.outcomes, name) == pytest.approx(figure(y))
        assert figure(p) == pytest.approx(figure(truth), rel=0.07)
        low, high = result.expected.intervals[name]
        assert low < figure(y) < high < 1.5 * low
    assert result.alert_rate == pytest.approx(flagged.mean())
    assert "assume that the calibration still holds" in repr(result)


def test_the_intervals_of_a_few_rows_cover_what_happens(model):
    covered = []
    for seed in range(1, 11):
        result = ro.monitor(model, *simulate_shops(1500, seed)[:2])
        for name, (low, high) in result.expected.intervals.items():
            covered.append(low <= getattr(result.outcomes, name) <= high)
    assert np.mean(covered) >= 0.9


def test_a_moved_alert_rate_widens_the_interval_of_the_precision():
    sums = np.zeros((3, 2, len(Sum)))
    sums[0, :, Sum.WEIGHT] = 99e6, 1e6
    sums[0, :, Sum.EXPECTED] = 1e6, 5e5
    sums[0, :, Sum.VARIANCE] = sums[0, :, Sum.EXPECTED] / 2
    nothing = np.empty(0)
    totals = PeriodTotals(
        sums=sums,
        bin_weights=[],
        value_sums=[],
        earliest=nothing,
        latest=nothing,
        score_weights=nothing,
        weight_sketch=nothing,
        residual_sketch=nothing,
    )

    def width(usual_alert_rate):
        baseline = Baseline(alert_rate=usual_alert_rate, flagged_error=0.01)
        expected = expected_of(totals, baseline, columns_drifted=False)
        return np.ptp(logit(expected.intervals["precision"]))

    assert width(0.01) == pytest.approx(2 * 1.96 * 0.01, rel=0.1)
    assert width(0.01 / np.e**2) == pytest.approx(2 * 1.96 * 0.15 * 2, rel=0.1)


def test_observed_is_what_evaluate_gives_even_if_negatives_are_thinned(model, fresh, monkeypatch):
    X, y, _ = fresh
    expected = ro.evaluate(y, model.predict_proba(X), threshold=model.threshold_)
    for most, tolerance in ((10**6, 1e-9), (5000, 0.02)):
        monkeypatch.setattr(thinning, "MOST_NEGATIVES", most)
        observed = ro.monitor(model, X, y).observed
        assert (observed.decision, observed.counts) == (expected.decision, expected.counts)
        for name in ("log_loss", "roc_auc", "predicted_over_observed"):
            assert getattr(observed, name) == pytest.approx(getattr(expected, name), rel=tolerance)


def test_a_sample_with_its_keep_rates_stands_for_the_whole(model, fresh):
    X, y, _ = fresh
    rate = np.where(X["shop"] == "web", 0.05, 0.3)
    kept = thin(y, rate, np.random.default_rng(0))
    whole, part = ro.monitor(model, X, y), ro.monitor(model, X[kept], y[kept], keep_rate=rate[kept])
    assert (warnings_of(part), part.rows) == ([], kept.sum())
    assert part.expected.events == pytest.approx(whole.expected.events, rel=0.06)
    assert part.alert_rate == pytest.approx(whole.alert_rate, rel=0.15)
    assert warnings_of(ro.monitor(model, X[kept], y[kept]))
    with pytest.raises(ValueError, match="with no labels they can't be told"):
        ro.monitor(model, X[kept], keep_rate=0.1)


def test_weights_count_as_repeated_rows(model, fresh):
    X, times = fresh[0][:5000], np.arange(5000) % 4
    weighted, repeated = (
        ro.monitor(model, X, sample_weight=times),
        ro.monitor(model, X.loc[X.index.repeat(times)]),
    )
    assert weighted.expected.recall == pytest.approx(repeated.expected.recall)
    assert weighted.expected.events == pytest.approx(repeated.expected.events)
    assert weighted.features["noise"].missing_share == pytest.approx(
        repeated.features["noise"].missing_share
    )


def test_rows_that_repeat_within_groups_are_not_taken_for_drift(model, fresh):
    alone = grouped = 0
    for seed in range(3):
        groups = np.random.default_rng(seed).choice(len(fresh[0]), 30).repeat(40)
        X, y = fresh[0].iloc[groups], fresh[1][groups]
        alone += bool(warnings_of(ro.monitor(model, X, y)))
        grouped += bool(warnings_of(ro.monitor(model, X, y, groups=groups)))
    assert (alone, grouped) == (3, 0)


@pytest.mark.parametrize("kind", [float, object, "Int64", "boolean", list, pl.Series])
def test_rows_with_no_label_yet_are_not_negatives(model, fresh, kind):
    X, y, _ = fresh
    late = [*y[:10_000].tolist(), *[None] * 30_000]
    result = ro.monitor(
        model,
        X,
        kind(late) if kind in (list, pl.Series) else pd.Series(late, dtype=kind),
        time="at",
    )
    assert (warnings_of(result), codes(result.findings)) == ([], {"labels_pending"})
    assert (result.rows, result.observed.counts.rows) == (40_000, 10_000)
    assert result.outcomes.expected.events == pytest.approx(
        model.predict_proba(X[:10_000])[:, 1].sum()
    )
    assert [period.outcomes is None for period in result.periods[-2:]] == [True, True]


def test_labels_of_one_class_are_judged_as_far_as_they_can_be(model, fresh):
    X, y, _ = fresh
    none = ro.monitor(model, X, 0 * y)
    assert (none.change, none.observed) == ("base_rate", None)
    only_events = ro.monitor(model, X, np.where(y, 1, np.nan))
    assert only_events.change is None and "Only events" in only_events.findings[0].message


def test_events_that_are_labelled_first_are_no_risen_base_rate(model, fresh):
    X, y, _ = fresh
    assert ro.monitor(model, X, np.where((X.index < 8000) | (y == 1), y, np.nan)).change is None
    X, y, _ = simulate_shops(40_000, 2, odds=3)
    assert ro.monitor(model, X, np.where(X.index < 8000, y, np.nan)).change == "base_rate"


def test_groups_change_no_psi_and_too_few_of_them_are_warned_of(model, fresh):
    X = fresh[0].assign(amount=fresh[0]["amount"] * 100)
    alone, grouped = (ro.monitor(model, X, groups=each) for each in (None, X.index % 2))
    assert alone.features["amount"].psi == grouped.features["amount"].psi
    assert "few_groups" in warnings_of(grouped)


def test_a_category_that_belongs_to_the_group_is_new_as_often_as_groups_are():
    def customers(seed, count):
        rng, groups = np.random.default_rng(seed), np.arange(count).repeat(20)
        town, x = rng.integers(1500, size=count)[groups], rng.random(len(groups))
        return pd.DataFrame({"town": town.astype(str), "x": x}), rng.random(len(x)) < x / 25, groups

    (X, y, groups), later = customers(0, 3000), customers(1, 1000)
    model = ro.DownsampledClassifier(keep=0.05, random_state=0).fit(X, y, groups=groups)
    result = ro.monitor(model, later[0], groups=later[2])
    assert result.features["town"].new_share > 0.1 and drifted(result) == []


def test_gaps_that_were_filled_in_and_a_sparse_amounts_unit_are_named():
    rng = np.random.default_rng(0)
    refund, age = (rng.random(60_000) < 0.08) * rng.lognormal(4, 1, 60_000), rng.poisson(1, 60_000)
    X = pd.DataFrame({"refund": refund, "age": np.where(rng.random(60_000) < 0.03, np.nan, age)})
    model = quick_model().fit(X, rng.random(60_000) < 0.01 + refund / 2000)
    assert drifted(ro.monitor(model, X.assign(refund=refund / 100))) == ["refund"]
    assert "'age' is missing in 0%" in ro.monitor(model, X.fillna(0)).findings[0].message


def test_columns_that_are_constant_empty_or_huge_have_bins_too():
    X, y, _ = simulate(6000, 0, -3)
    X[:, 2], X[:, 3], X[::3, 4], X[1::3, 4] = 7, np.nan, np.finfo(float).max, -np.inf
    ro.save(quick_model().fit(X, y), "m")
    assert drifted(ro.monitor(ro.load("m"), X)) == []
    X[:, 2], X[:, 3] = 6, 0
    assert sorted(drifted(ro.monitor(ro.load("m"), X))) == ["x2", "x3"]


def test_a_word_for_a_label_that_is_open_is_refused(model, fresh):
    X, words = fresh[0][:3], ["no", "yes", "open"]
    with pytest.raises(ValueError, match="'open' in row 3"):
        ro.monitor(model, X, words, pos_label="yes")
    with pytest.raises(ValueError, match=r"'no' in row 1.*pos_label"):
        ro.monitor(model, X, words)
    assert ro.monitor(model, X, ["no", "YES", ""], pos_label="yes").outcomes.events == 1


def test_a_change_in_the_latest_period_is_a_warning_and_an_earlier_one_a_note(model):
    X, y, p = simulate_shops(200_000, 5)
    day = (X["at"] - X["at"].min()).dt.days
    for when, warnings in ((27, ["base_rate_moved"]), (3, [])):
        labels = np.where(
            day == when, np.random.default_rng(0).random(len(p)) < 3 * p / (1 + 2 * p), y
        )
        result = ro.monitor(model, X, labels, time=day)
        assert warnings_of(result) == warnings
        assert [each.name for each in result.periods if each.change] == [str(when)]
        assert str(when) in result.findings[0].message


def test_a_fault_is_dated_and_a_last_period_that_has_hardly_begun_raises_no_warning(model, fresh):
    X, week = fresh[0], np.arange(40_000) // 10_000
    result = ro.monitor(model, X.assign(amount=X["amount"] * np.where(week > 1, 100, 1)), time=week)
    assert "It began in period 2." in result.findings[0].message
    week[-200:] = 4
    result = ro.monitor(model, X.assign(trust=X["trust"].mask(week == 4)), time=week)
    assert (warnings_of(result), result.features["trust"].drifted_in) == ([], ("4",))


def test_each_period_has_the_figures_of_its_own_rows_in_any_batches(model, fresh, monkeypatch):
    X, y, _ = fresh
    whole = ro.monitor(model, X, y, time=X["at"], per="week")
    assert [each.name[8:] for each in whole.periods] == [f"2025-01-{d:02}" for d in (6, 13, 20, 27)]
    first = (X["at"] < "2025-01-13").to_numpy()
    alone = ro.monitor(model, X[first], y[first])
    assert whole.periods[0].outcomes.recall == pytest.approx(alone.outcomes.recall)
    assert whole.periods[0].psi["amount"] == pytest.approx(alone.features["amount"].psi)
    monkeypatch.setattr(in_memory, "_CELLS_PER_BATCH", 15_000)
    pieces = ro.monitor(model, X, y, time="at")
    for name, own in whole.features.items():
        found = pieces.features[name]
        assert (found.psi, found.score_effect) == pytest.approx((own.psi, own.score_effect))


def test_a_saved_or_pickled_model_is_watched_alike(model, fresh):
    ro.save(model, "m")
    expected = ro.monitor(model, *fresh[:2]).to_dict()
    for other in (ro.load("m"), pickle.loads(pickle.dumps(model))):
        assert ro.monitor(other, *fresh[:2]).to_dict() == expected


@pytest.mark.parametrize("name", ["forest", "lightgbm", "pipeline"])
def test_any_learners_columns_are_watched_and_their_effect_told(name, fresh):
    encoded = make_column_transformer(
        (OneHotEncoder(handle_unknown="ignore"), ["shop"]), ("passthrough", ["trust"])
    )
    learner = {
        "forest": ro.Forest(20),
        "lightgbm": lgb.LGBMClassifier(n_estimators=20, n_jobs=1),
        "pipeline": make_pipeline(encoded, LogisticRegression()),
    }[name]
    X, y, _ = simulate_shops(20_000, 0)
    X = X.drop(columns="at").astype({"shop": "category"})
    model = ro.DownsampledClassifier(learner, keep=0.2, random_state=0).fit(X, y)
    later = fresh[0][:10_000].drop(columns="at").astype({"shop": "category"})
    assert warnings_of(ro.monitor(model, later, fresh[1][:10_000])) == []
    broken = {
        "trust": later["trust"] + 1,
        "shop": later["shop"].cat.rename_categories({"web": "www"}),
    }
    for column, values in broken.items():
        result = ro.monitor(model, later.assign(**{column: values}))
        assert drifted(result) == [column]
        assert result.features[column].score_effect > 0.02


@pytest.mark.parametrize("kind", [np.asarray, sparse.csr_matrix])
def test_a_matrixs_columns_go_by_position(kind):
    X, y, _ = simulate(30_000, 0)
    model = ro.DownsampledClassifier(LogisticRegression(), random_state=0).fit(kind(X), y)
    assert drifted(ro.monitor(model, kind(simulate(5000, 1)[0] * [1, 10, 1, 1, 1]))) == ["x1"]


def test_a_calibrator_and_a_bare_learner_are_watched_as_far_as_they_can_be(fresh):
    X, y, p = fresh
    later = simulate_shops(40_000, 2, odds=3)
    for model, rows in (
        (ro.Calibrator().fit(p, y), ro.correct(later[2], 1 / 3)),
        (ro.BoostedTrees().fit(X, y), later[0]),
    ):
        result = ro.monitor(model, rows, later[1])
        assert codes(result.findings) == {"no_profile", "base_rate_moved"}


def test_costs_by_row_flag_and_are_counted(fresh):
    X, y, _ = fresh
    model = fitted(threshold=ro.Costs(5, "amount"), rows=5000)
    result, flagged = ro.monitor(model, X, y), model.predict(X)
    assert (result.threshold, result.alert_rate) == (None, pytest.approx(flagged.mean()))
    assert result.observed.decision.cost == pytest.approx(
        np.where(y, X["amount"], 5)[flagged != y].sum()
    )


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"per": "week"}, "need a time"),
        ({"time": "at", "per": "year"}, "per can't be"),
        ({"time": "trust", "per": "day"}, "holds numbers"),
        ({"time": "trust"}, "over 1,000 periods"),
        ({"time": "when"}, "no column 'when'"),
        ({"y": [0, 1]}, "2 values for 40,000 rows"),
        ({"sample_weight": np.zeros(40_000)}, "none has any weight"),
    ],
)
def test_a_mistake_is_named(model, fresh, arguments, message):
    with pytest.raises(ValueError, match=message):
        ro.monitor(model, fresh[0], **arguments)
