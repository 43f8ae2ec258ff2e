import numpy as np
import pandas as pd
import pytest

from rareodds._features import value_counts
from rareodds._features.columns import Column
from rareodds._features.value_counts import RowsToCount, count_values


@pytest.fixture(scope="module")
def table():
    rng = np.random.default_rng(0)
    values = np.where(rng.random(6000) < 0.1, None, rng.zipf(1.3, 6000).astype(str))
    return pd.DataFrame(
        {
            "value": values,
            "part": rng.integers(3, size=6000),
            "weight": rng.integers(1, 5, 6000) * 1.0,
            "number": rng.random(6000),
        }
    )


def counted(table, batch):
    def read():
        for start in range(0, len(table), batch):
            rows = table[start : start + batch]
            column = Column("value", rows["value"].to_numpy())
            yield RowsToCount([column], *(rows[n].to_numpy() for n in ("part", "weight", "number")))

    return count_values(read, ["value"], 3)["value"]


@pytest.mark.parametrize("most", [50, 10_000])
@pytest.mark.parametrize("batch", [100, 3000, 6000])
@pytest.mark.parametrize("has_weights", [False, True])
def test_counts_are_exact_whatever_the_batches_and_the_limit(
    table, monkeypatch, most, batch, has_weights
):
    table = table if has_weights else table.assign(weight=1.0)
    monkeypatch.setattr(value_counts, "MOST_VALUES", most)
    counts = counted(table, batch)
    kept = sorted(table.groupby("value")["number"].min().nsmallest(most).index)
    sums = table.pivot_table("weight", "value", "part", "sum", fill_value=0)
    assert (counts.values, counts.complete) == (kept, most > 50)
    assert set("123") <= set(counts.values)
    np.testing.assert_array_equal(counts.weight, sums.loc[kept])
    np.testing.assert_array_equal(counts.rows, table["value"].value_counts()[kept])
    np.testing.assert_array_equal(counts.totals, table.groupby("part")["weight"].sum())
