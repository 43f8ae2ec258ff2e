"""What every source of rows must do: the same counts, rates and findings from the same table."""

from contextlib import ExitStack

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import rareodds as ro
from rareodds._core.families.counts import read_mature_counts
from rareodds._core.pending import read_mature_rows
from rareodds._features import value_counts
from rareodds._files.data_file import DataFile
from rareodds._files.options import ReadOptions, Roles
from rareodds._files.roles.labelled import LabelledTable
from rareodds._files.roles.row_source import FileRows
from rareodds._learners.registry import as_learner
from rareodds._models.fitting.fit import fit
from rareodds._sampling import memory_rows
from rareodds._sampling.drawing import draw_sample
from rareodds._sampling.memory_rows import MemoryRows
from rareodds._sampling.settings import FitSettings

from helpers import codes, simulate, simulate_ads, simulate_policies, weighted_groups

#: A table's columns of these names have these roles. Its label is "y", and the rest are features.
#: With a column "exposure", "y" is a count.
ROLES = ("sample_weight", "keep_rate", "groups", "time")


def settings_of(**options):
    return FitSettings.of(ro.DownsampledClassifier(random_state=0, **options))


def features_of(table):
    return [name for name in table if name not in ("y", "exposure", *ROLES)]


def in_memory(table, request):
    roles = {role: table.get(role) for role in ROLES}
    if "exposure" in table:
        mature = read_mature_counts(table["y"], exposure=table["exposure"], **roles)
    else:
        mature = read_mature_rows(table["y"], **roles)
    X = table[features_of(table)].iloc[mature.positions]
    return MemoryRows(X, mature.rows, mature.labels, settings_of())


def in_a_file(table, request):
    table.to_parquet("t.parquet", index=False)
    stack = ExitStack()
    request.addfinalizer(stack.close)
    opened = stack.enter_context(DataFile("t.parquet", ReadOptions(batch_rows=3000)).opened())
    weight, rate, group, time = (role if role in table else None for role in ROLES)
    exposure = "exposure" if "exposure" in table else None
    roles = Roles("y", weight=weight, keep_rate=rate, group=group, time=time, exposure=exposure)
    return FileRows(LabelledTable(opened, roles), features_of(table), None)


def in_spark(table, request):
    df = request.getfixturevalue("spark").createDataFrame(pa.table(table))
    from rareodds.spark._labelled import FrameRoles
    from rareodds.spark._row_source import SparkRows

    roles = FrameRoles("y", **{role: role for role in (*ROLES, "exposure") if role in table})
    return SparkRows(df.repartition(3), roles, None)


@pytest.fixture(params=[in_memory, in_a_file, in_spark])
def source_of(request):
    return lambda table: request.param(table, request)


@pytest.fixture(params=[in_memory, in_a_file])
def source_of_counts(request):
    return lambda table: request.param(table, request)


@pytest.fixture(scope="module")
def table():
    """Every row has its own value of "a", by which it can be found again."""
    X, y, _ = simulate(20_000, 0, -4)
    number = np.arange(len(y))
    return pd.DataFrame(X[:, :3], columns=list("abc")).assign(
        y=y,
        sample_weight=(number % 4).astype(float),
        keep_rate=np.where(number % 3, 0.5, 0.1),
        groups=number % 700,
        time=number / 10,
    )


def found_again(table, X):
    return table.set_index("a").loc[np.asarray(X["a"])]


def test_the_class_counts_hold_the_rows_that_have_weight(source_of):
    table = pd.DataFrame(
        {
            "x": np.arange(8.0),
            "y": [1, 1, 1, 0, 0, 0, 0, 0],
            "sample_weight": [1.0, 2, 0, 1, 5, 1, 0, 0],
            "keep_rate": [1, 0.5, 1, 0.5, 0.25, 0.25, 0.01, 1],
        }
    )
    source = source_of(table)
    counts = source.class_counts
    assert (counts.positives, counts.negatives, source.labels.positive) == (2, 3, 1)
    assert counts.keep_rate == pytest.approx(3 / (2 + 4 + 4))


@pytest.mark.parametrize("sampling", ["uniform", "informed"])
def test_a_sample_is_every_event_and_the_budget_with_all_that_is_known_of_them(
    source_of, table, sampling
):
    table = table.drop(columns="time")
    sample = draw_sample(
        source_of(table), as_learner(None), settings_of(keep=0.1, sampling=sampling)
    )
    rows, original = sample.rows, found_again(table, sample.X)
    counted = table[table["sample_weight"] > 0]
    positives, negatives = counted["y"].sum(), (counted["y"] == 0).sum()
    assert (rows.positives, (sample.trains & ~rows.y).sum()) == (positives, round(0.1 * negatives))
    assert original.index.is_unique
    np.testing.assert_array_equal(rows.y, original["y"])
    np.testing.assert_array_equal(rows.weight, original["sample_weight"])
    np.testing.assert_array_equal(rows.keep_rate[~rows.y], original["keep_rate"][~rows.y])
    np.testing.assert_array_equal(pd.factorize(rows.groups)[0], pd.factorize(original["groups"])[0])
    assert (sample.pilot is not None) == (sampling == "informed")
    for chosen, rate in ((sample.trains, sample.rate), (True, sample.inclusion_probability)):
        assert (1 / rate[chosen & ~rows.y]).sum() == pytest.approx(negatives, rel=0.1)


@pytest.mark.parametrize("role", ["groups", "time"])
def test_no_pilot_scores_its_own_groups_or_its_past(source_of, table, role):
    table = table[["a", "b", "y", role]]
    drawn = source_of(table).pilot_rows(settings_of(gap=50 if role == "time" else None))
    values = found_again(table, drawn.X)[role].to_numpy()
    learnt, scored = values[drawn.assignment.trains == 0], values[drawn.assignment.scored_by == 0]
    assert min(len(learnt), len(scored)) > 1000
    if role == "time":
        assert learnt.max() + 50 < scored.min()
    else:
        assert not set(learnt) & set(scored)


def test_weights_and_keep_rates_give_the_populations_odds(source_of):
    model = fit(source_of(weighted_groups()), as_learner(None), settings_of(keep=0.5)).model
    p = model.scoring.predictions(pd.DataFrame({"x": [0.0, 1.0]}))
    assert p / (1 - p) == pytest.approx([0.01, 0.05], rel=0.08)
    assert model.training.keep_rate == pytest.approx(4000 / (4000 / 0.15 + 4000 / 0.75))


@pytest.mark.parametrize(
    ("change", "options", "expected"),
    [
        (lambda table: table[:1500], {}, {"kept_everything", "few_positives"}),
        (lambda table: table[["c", "y"]].assign(c=1.0), {"keep": 0.1}, {"uniform_fallback"}),
        (
            lambda table: table.assign(row_id=table.index),
            {"keep": 0.1, "threshold": ro.MinPrecision(0.999, confidence=0.95)},
            {"id_column", "rule_not_met"},
        ),
        (
            lambda table: table.assign(refund=table["a"].where(table["y"] == 1)),
            {"keep": 0.1, "sampling": "uniform"},
            {"label_leak", "separable_scores"},
        ),
    ],
    ids=["small", "useless", "id", "leak"],
)
def test_the_findings_are_those_of_the_table(source_of, table, change, options, expected):
    source = source_of(change(table[["a", "b", "c", "y"]]))
    assert codes(fit(source, as_learner(None), settings_of(**options)).model.findings) == expected


def test_one_event_is_refused(source_of):
    table = pd.DataFrame({"x": np.arange(50.0), "y": np.arange(50) == 0})
    with pytest.raises(ValueError, match="1 positive"):
        draw_sample(source_of(table), as_learner(None), settings_of())


# The table has 300 categories, so a limit of 150 leaves some out.
@pytest.mark.parametrize(
    ("role", "most"), [(None, 150), (None, 1000), ("groups", 150), ("time", 1000)]
)
def test_values_are_counted_in_all_rows_by_the_encoding_folds_of_the_sample(
    source_of, table, monkeypatch, role, most
):
    monkeypatch.setattr(value_counts, "MOST_VALUES", most)
    ads = simulate_ads(len(table), 0, ads=300)[0]["ad"]
    table = table[["a", "y", "sample_weight", "keep_rate", *filter(None, [role])]].assign(
        ad=ads.where(ads != "ad7")
    )
    source, settings, learner = source_of(table), settings_of(keep=1), as_learner(None)
    sample = draw_sample(source, learner, settings)
    counts = source.count_values(source.schema(learner, sample), ["ad"], sample, settings)
    # All rows were kept, so the sample shows the encoding fold of each.
    rows = found_again(table, sample.X).assign(fold=counts.encoding_fold)
    rows["population"] = rows["sample_weight"] / rows["keep_rate"].where(rows["y"] == 0, 1)
    expected, ads_counted = (
        rows.pivot_table("population", "ad", "fold", "sum", fill_value=0),
        counts.columns["ad"],
    )
    assert (len(ads_counted.values), ads_counted.complete) == (
        pytest.approx(min(most, 299), abs=1),
        most > 299,
    )
    np.testing.assert_allclose(ads_counted.weight, expected.loc[ads_counted.values])
    np.testing.assert_allclose(ads_counted.totals, rows.groupby("fold")["population"].sum())
    if role is not None:
        assert rows.groupby(role)["fold"].nunique().max() == 1
    assert role != "time" or rows.sort_values("time")["fold"].is_monotonic_increasing


def test_an_informed_sample_comes_with_the_counts_of_all_rows(source_of, table):
    ads = simulate_ads(len(table), 0, ads=300)[0]["ad"]
    source = source_of(table[["a", "y"]].assign(ad=ads))
    settings, learner = settings_of(keep=0.1), as_learner(None)
    sample = draw_sample(source, learner, settings)
    assert sample.pilot is not None
    counts = source.count_values(source.schema(learner, sample), ["ad"], sample, settings)
    ads_counted = counts.columns["ad"]
    assert dict(zip(ads_counted.values, ads_counted.weight.sum(axis=1), strict=True)) == dict(
        ads.value_counts()
    )


def test_a_column_of_ids_is_learnt(source_of):
    X, y, _ = simulate_ads(40_000, 0, ads=300)
    model = fit(source_of(X.assign(y=y)), as_learner(None), settings_of(keep=0.1)).model
    X_new, _, truth = simulate_ads(20_000, 1, ads=300)
    p = model.scoring.predictions(X_new)
    assert np.corrcoef(p, truth)[0, 1] > 0.7
    assert p.mean() == pytest.approx(truth.mean(), rel=0.1)


def settings_for_counts(**options):
    return FitSettings.of(ro.DownsampledRegressor(random_state=0, **options))


def test_the_class_counts_leave_out_the_rows_of_no_exposure(source_of):
    table = pd.DataFrame(
        {
            "x": np.arange(7.0),
            "y": [3, 1, 2, 0, 0, 0, 0],
            "exposure": [1, 0.5, 1, 2, 1, 0, 0],
            "sample_weight": [1.0, 2, 0, 1, 1, 1, 1],
            "keep_rate": [1, 1, 1, 0.5, 0.25, 0.01, 1],
        }
    )
    source = source_of(table)
    counts = source.class_counts
    assert (counts.positives, counts.negatives, source.labels.family) == (2, 2, "poisson")
    assert counts.keep_rate == pytest.approx(2 / (2 + 4))


@pytest.mark.parametrize("sampling", ["uniform", "informed"])
def test_a_sample_of_counts_has_each_rows_count_and_exposure(source_of_counts, sampling):
    X, claims, _ = simulate_policies(8000, 0, level=3, clustered=True)
    is_unexposed = (claims == 0) & (X.index % 10 == 0)
    table = pd.DataFrame(
        {"a": X["power"], "age": X["age"], "y": claims, "exposure": X["years"] * ~is_unexposed}
    )
    settings = settings_for_counts(keep=0.1, sampling=sampling)
    sample = draw_sample(source_of_counts(table), as_learner(None), settings)
    rows, original = sample.rows, found_again(table, sample.X)
    np.testing.assert_array_equal(rows.count, original["y"])
    np.testing.assert_array_equal(rows.exposure, original["exposure"])
    assert (rows.count.sum(), rows.exposure.all()) == (claims.sum(), True)
    assert (sample.pilot is not None) == (sampling == "informed")
    true_rate = claims.sum() / table["exposure"].sum()
    assert sample.population.base_rate() == pytest.approx(true_rate, rel=0.1)


def test_counts_need_no_zeros(source_of):
    x = np.arange(400) % 2
    table = pd.DataFrame({"x": x * 1.0, "y": 2 + 4 * x, "exposure": 2.0})
    model = fit(source_of(table), as_learner(None), settings_for_counts()).model
    rates = model.scoring.predictions(pd.DataFrame({"x": [0.0, 1.0]}))
    assert rates == pytest.approx([1, 3], rel=0.05)


def test_the_few_hard_negatives_of_a_separable_table_are_all_kept(source_of_counts):
    rng = np.random.default_rng(0)
    a = rng.random(100_000)
    # The events lie in the top 0.5% of `a`, beside negatives that are under 0.2% of all.
    table = pd.DataFrame({"a": a, "y": (a > 0.995) & (rng.random(len(a)) < 0.65)})
    learner = as_learner(ro.BoostedTrees())
    sample = draw_sample(source_of_counts(table), learner, settings_of(keep=0.02))
    is_hard = (np.asarray(sample.X["a"]) > 0.9955) & ~sample.rows.y
    assert (is_hard & sample.trains).sum() == ((a > 0.9955) & ~table["y"]).sum()


def test_rows_in_memory_get_the_same_sample_in_blocks_of_any_size(table, monkeypatch):
    def positions():
        source = in_memory(table[["a", "b", "y"]], request=None)
        return draw_sample(source, as_learner(ro.BoostedTrees()), settings_of(keep=0.05)).index

    in_one_block = positions()
    monkeypatch.setattr(memory_rows, "_BLOCK_ROWS", 777)
    assert positions().tolist() == in_one_block.tolist()
