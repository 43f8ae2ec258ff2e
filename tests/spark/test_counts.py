"""Counts and exposures on Spark. Each job is slow, so each test checks a lot."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import rareodds as ro
from rareodds._features.schema import Schema
from rareodds._learners.registry import as_learner
from rareodds._models.estimators.base import model_of
from rareodds._sampling.drawing import draw_sample
from rareodds._sampling.settings import FitSettings

from helpers import codes, simulate_policies

ROLES = {"target": "claims", "exposure": "years", "id": "id"}


@pytest.fixture(scope="module")
def policies():
    """The first ten rows have no exposure."""
    X, claims, _ = simulate_policies(8000, 0, level=3)
    table = X.assign(claims=claims, id=range(len(X)))
    table.loc[:9, ["claims", "years"]] = 0
    return table


def frame_of(spark, table):
    return spark.createDataFrame(pa.table(table)).coalesce(1)


def test_a_fit_on_an_extract_gives_the_populations_rate_and_predict_applies_it(spark, policies):
    df = frame_of(spark, policies.assign(copy=policies["years"].astype("float32")))
    extract = ro.spark.sample(df, keep=0.5, **ROLES).toArrow().to_pandas()
    assert extract["claims"].sum() == policies["claims"].sum()
    assert (extract["claims"] == 0).sum() == pytest.approx(
        0.5 * (policies["claims"] == 0).sum(), 0.05
    )

    options = {"keep_rate": "keep_rate", "keep": 0.5, "random_state": 0}
    model = ro.spark.fit(frame_of(spark, extract), ro.BoostedTrees(20), **ROLES, **options)
    assert model.feature_names_in_.tolist() == ["age", "power", "zone"]
    assert model.keep_rate_ == pytest.approx(0.25, rel=1e-3)
    assert {"no_exposure", "exposure_left_out"} <= set(codes(model.findings_))
    facts = model_of(model).training.facts
    assert facts.rows == (extract["years"] > 0).sum()
    exposure = (extract["years"] / extract["keep_rate"].where(extract["claims"] == 0, 1)).sum()
    assert (facts.events, facts.exposure) == pytest.approx((extract["claims"].sum(), exposure))
    expected = model.predict(policies, "years")
    assert expected.sum() == pytest.approx(policies["claims"].sum(), rel=0.06)

    scored = ro.spark.predict(df, model)
    rows = scored.toArrow().sort_by("id")
    np.testing.assert_array_equal(rows["rate"], model.predict(policies))
    np.testing.assert_array_equal(rows["expected"], expected)
    assert ro.spark.predict(df.drop("years"), model).columns[-2:] == ["copy", "rate"]
    with pytest.raises(Exception, match="an exposure must be a finite number of 0 or more"):
        ro.spark.predict(df, model, exposure="power").collect()
    with pytest.raises(ValueError, match="evaluate_counts"):
        ro.spark.evaluate(scored, target="claims")


def test_categories_are_counted_by_their_weighted_exposure(spark, policies):
    from rareodds.spark._labelled import FrameRoles
    from rareodds.spark._row_source import SparkRows

    table = policies[:400].assign(weight=lambda rows: rows["id"] % 3)
    roles = FrameRoles("claims", sample_weight="weight", exposure="years")
    source = SparkRows(frame_of(spark, table[["zone", "weight", *ROLES.values()]]), roles, "id")
    settings = FitSettings.of(ro.DownsampledRegressor(random_state=0))
    sample = draw_sample(source, as_learner(None), settings)
    counts = source.count_values(Schema.fit(sample.X), ["zone"], sample, settings).columns["zone"]
    by_zone = (table["weight"] * table["years"]).groupby(table["zone"]).sum()
    assert counts.weight.sum(axis=1) == pytest.approx(by_zone[counts.values].to_numpy())


@pytest.mark.parametrize(
    ("claims", "years", "message"),
    [
        (1.5, 1, "'claims' must hold whole numbers.* id is 7 has 1.5"),
        (0, np.nan, "'years' must hold finite numbers.* id is 7 is null or NaN"),
        (2, 0, "'years' must be above 0 wherever events were counted"),
    ],
)
def test_a_bad_count_or_exposure_is_named(spark, claims, years, message):
    table = pd.DataFrame({"id": [6, 7], "x": 0, "claims": [1, claims], "years": [1, years]})
    with pytest.raises(ValueError, match=message):
        ro.spark.fit(frame_of(spark, table), **ROLES)
