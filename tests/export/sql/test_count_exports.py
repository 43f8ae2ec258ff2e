"""What only a count model's exports have: the exposure, and rates without an upper limit."""

import duckdb
import numpy as np
import pyarrow as pa
import pytest

import rareodds as ro
from rareodds._features.schema import Schema

from helpers import RELEASED, by_onnx, run, simulate_policies

X, CLAIMS, _ = simulate_policies(2000, 0, level=5)


@pytest.fixture(scope="module")
def model():
    return ro.Poisson().fit(X[["power", "years"]], CLAIMS, exposure="years")


def query(model, dialect="duckdb", **options):
    return ro.to_sql(model, dialect=dialect, table="payments", **options)


def test_extreme_rates_and_exposures_give_what_python_does(engine, model):
    at_zero, at_one = np.log(model.predict(pa.table({"power": [0.0, 1.0]})))
    log_rates = np.array([-1e30, -800, -690, -2, 690, 709.7, 709.8, 1e30])
    years = [0, 1e-200, 0.5, 1e200]
    power = (log_rates - at_zero) / (at_one - at_zero)
    rows = pa.table({"power": power.repeat(len(years)), "years": np.tile(years, len(power))})
    with np.errstate(over="ignore", invalid="ignore"):
        rate, expected = model.predict(rows), model.predict(rows, "years")
    assert (rate[0], rate[-1]) == (0, np.inf)
    for result in (engine(query(model, engine.dialect), rows), by_onnx(ro.to_onnx(model), rows)):
        np.testing.assert_allclose(result["rate"], rate, rtol=1e-9)
        np.testing.assert_allclose(result["expected"], expected, rtol=1e-9)


def test_an_impossible_exposure_stops_a_query_and_is_nan_in_onnx(engine, model):
    impossible = [None, -1.0, np.nan, np.inf]
    # Each query takes Spark a second.
    for years in impossible[:1] if engine.dialect == "spark" else impossible:
        rows = pa.table({"power": [0.0, 0.0], "years": [1.0, years]})
        with pytest.raises(Exception, match="an exposure must be a finite number of 0 or more"):
            engine(query(model, engine.dialect), rows)
        outputs = by_onnx(ro.to_onnx(model), rows)
        assert np.isnan(outputs["expected"]).tolist() == [False, True]
        assert np.isfinite(outputs["rate"]).all()


@pytest.mark.parametrize(("exposure", "factor"), [("term", 3), ("0.5", 0.5), ("none", None)])
def test_the_command_takes_another_column_a_number_or_none(model, exposure, factor, tmp_path):
    ro.save(model, "m")
    payments = pa.table({"power": [-1.0, 1.0], "term": [3.0, 3.0]})
    text = run("export", "m", "--dialect", "duckdb", "--table", "payments", "--exposure", exposure)
    run("export", "m", "--onnx", "m.onnx", "--exposure", exposure)
    rate = model.predict(payments)
    wanted = {"rate": rate} if factor is None else {"rate": rate, "expected": factor * rate}
    in_sql = duckdb.sql(text.out).to_arrow_table().drop_columns(["power", "term"])
    for result in (in_sql, by_onnx((tmp_path / "m.onnx").read_bytes(), payments)):
        assert result.column_names == list(wanted)
        np.testing.assert_allclose(result.columns, list(wanted.values()), rtol=1e-9)


def test_what_makes_no_sense_is_refused_with_the_reason(model):
    classifier = ro.load(RELEASED / "format-1-boosted.rareodds")
    clashing = ro.Poisson().fit(X[["power"]].rename(columns={"power": "rate"}), CLAIMS)
    for export in (query, ro.to_onnx):
        with pytest.raises(ValueError, match="an exposure means nothing"):
            export(classifier, exposure="years")
        with pytest.raises(ValueError, match="Give a number above 0"):
            export(model, exposure=0)
        with pytest.raises(ValueError, match="Give the name of a column"):
            export(model, exposure=X["years"])
        with pytest.raises(ValueError, match="called 'rate'"):
            export(clashing)


def test_a_record_is_scored_without_building_a_table(monkeypatch):
    regressor = ro.DownsampledRegressor(ro.BoostedTrees(5), random_state=0)
    ro.save(regressor.fit(X, CLAIMS, exposure="years"), "m")
    loaded, expected = ro.load("m"), regressor.predict(X[:20], "years")
    monkeypatch.delattr(Schema, "encode")
    one_by_one = [loaded.predict(record, "years")[0] for record in X[:20].to_dict("records")]
    np.testing.assert_allclose(one_by_one, expected, rtol=1e-12)
