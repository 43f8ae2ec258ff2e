"""`model_report` for a model of counts."""

import json
import pickle

import numpy as np
import pytest
from sklearn.metrics import mean_poisson_deviance

import rareodds as ro

from helpers import codes, simulate_policies


def table_of(rows, seed, **options):
    X, claims, _ = simulate_policies(rows, seed, level=2, **options)
    return X.assign(claims=claims)


@pytest.fixture(scope="module")
def tariff():
    table = table_of(12_000, 0)
    regressor = ro.DownsampledRegressor(ro.Poisson(), keep=0.3, random_state=0)
    return regressor.fit(table.drop(columns="claims"), table.claims, exposure="years")


@pytest.fixture(scope="module")
def later():
    return table_of(8000, 2)


@pytest.fixture(scope="module")
def report(tariff, later):
    return ro.model_report(tariff, later, by="zone")


def test_a_table_is_judged_by_the_count_and_the_exposure_that_the_model_remembers(
    tariff, later, report
):
    expected = tariff.predict(later, exposure="years")
    evaluation = report.evaluation
    assert evaluation.deviance == pytest.approx(mean_poisson_deviance(later.claims, expected))
    assert evaluation.actual_over_expected == pytest.approx(later.claims.sum() / expected.sum())
    by_zone = {segment.name: segment.exposure for segment in evaluation.segments}
    assert by_zone == pytest.approx(later.groupby("zone").years.sum().to_dict())
    assert [finding for finding in report.findings if finding.severity == "warning"] == []
    assert pickle.loads(pickle.dumps(report)).to_dict() == json.loads(json.dumps(report.to_dict()))


def test_the_effects_and_the_ratios_are_the_true_factors_on_the_rate(report):
    zone = next(driver for driver in report.drivers if driver.name == "zone")
    effect = {effect.values: effect.contribution for effect in zone.effects}
    ratio = {term.name: term for term in report.rate_ratios.terms}["zone = city"]
    assert np.exp(effect["city"] - effect["town"]) == pytest.approx(ratio.rate_ratio)
    assert ratio.interval[0] < 1.5 < ratio.interval[1]
    assert ro.plots.effect(report).axes[0].get_xlabel() == "factor on the rate"


def test_counts_without_their_exposure_are_refused(tariff, later):
    with pytest.raises(ValueError, match=r"have no exposure, and the model took it from .*'years'"):
        ro.model_report(tariff, later.drop(columns="years"))
    with pytest.raises(ValueError, match="no label is its event"):
        ro.model_report(tariff, later, pos_label=1)


def test_an_exposure_in_another_unit_is_a_warning(tariff, later):
    report = ro.model_report(tariff, later, exposure=12 * later.years)
    assert report.evaluation.actual_over_expected == pytest.approx(1 / 12, rel=0.15)
    assert report.findings[0].code == "miscalibrated"


def test_claims_that_end_a_policy_are_not_in_proportion(tariff, later, report):
    cut_short = later.assign(years=later.years.where(later.claims == 0, later.years / 2))
    warned = ro.model_report(tariff, cut_short)
    assert "not_in_proportion" in codes(warned.findings) - codes(report.findings)
    assert warned.by_exposure[0].actual_over_expected > 2 > warned.by_exposure[-1].ratio_interval[1]
    assert sum(part.actual for part in warned.by_exposure) == later.claims.sum()


def test_without_a_table_the_held_out_rows_stand_for_the_population(tariff):
    training, report = table_of(12_000, 0), ro.model_report(tariff)
    assert (report.judged_on, report.drivers_from) == ("held-out rows", "distributions")
    rate = training.claims.sum() / training.years.sum()
    assert report.evaluation.rate == pytest.approx(rate, rel=0.05)
    assert "actual_over_expected" not in repr(report)


def test_a_bare_learner_with_no_exposure_has_a_page_that_says_so(later, tmp_path):
    learner = ro.Poisson().fit(later[["age", "zone"]], later.claims)
    page = ro.model_report(learner).to_html(tmp_path / "page.html").read_text()
    assert "It was fitted with no exposure" in page
    assert "keeps no held-out scores" in page
