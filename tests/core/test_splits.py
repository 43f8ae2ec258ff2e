import datetime as dt

import numpy as np
import pytest

from rareodds._core.draws import by_key
from rareodds._core.rows import Rows, read_duration, read_time
from rareodds._core.sampling import Budget, priority_level
from rareodds._core.splits import held_out_splits, random_splits


def test_a_split_is_stratified_exactly():
    y = np.arange(1000) < 40
    (split,) = random_splits(Rows(y), 1, 0.25, np.random.default_rng(0))
    assert (split.held.sum(), y[split.held].sum()) == (250, 10)


def test_folds_keep_groups_whole_and_hold_each_row_out_once():
    rng = np.random.default_rng(0)
    rows = Rows(rng.random(3000) < 0.03, groups=rng.integers(300, size=3000))
    splits = held_out_splits(rows, 4, 0.25, rng)
    assert (sum(split.held.astype(int) for split in splits) == 1).all()
    for split in splits:
        assert not set(rows.groups[split.train]) & set(rows.groups[split.held])
        assert rows.y[split.held].sum() == pytest.approx(rows.positives / 4, abs=4)


def test_a_time_split_leaves_the_gap_out():
    rows = Rows(np.arange(1000) % 10 == 0, time=np.arange(1000.0))
    (split,) = held_out_splits(rows, 4, 0.2, np.random.default_rng(0), gap=50)
    assert (rows.time[split.train].max(), rows.time[split.held].min()) == (749, 800)


def test_positives_in_one_group_cannot_be_split():
    rows = Rows(np.arange(100) < 10, groups=np.arange(100) // 10)
    with pytest.raises(ValueError, match=r"10 positive.* in 1 group"):
        held_out_splits(rows, 4, 0.25, np.random.default_rng(0))


def test_priority_sampling_is_exact_in_size_and_unbiased_in_weight():
    rng = np.random.default_rng(0)
    hardness, totals = rng.lognormal(0, 1.5, 200) + 0.1, np.zeros(200)
    for _ in range(4000):
        priority = rng.random(200) / hardness
        level = priority_level(priority, 60)
        assert (priority < level).sum() == 60
        totals += (priority < level) / np.minimum(1, level * hardness)
    assert totals / 4000 == pytest.approx(np.ones(200), abs=0.3)
    assert totals.mean() / 4000 == pytest.approx(1, abs=0.01)


def test_budgets():
    assert Budget(keep=0.1).negatives(10, 990) == 99
    assert Budget(ratio=10).negatives(20, 80) == 80
    assert Budget().negatives(100, 5000) == 5000
    assert Budget().negatives(500, 10**6) == 10_000
    assert Budget().negatives(3000, 10**7) == 12_000
    assert Budget().negatives(7000, 10**7) == 20_000
    assert Budget().negatives(20_000, 10**7) == 40_000
    assert Budget().negatives(500_000, 10**8) == 1_000_000


def test_a_rows_numbers_are_uniform_and_independent_across_purpose_seed_and_rate():
    keys = np.arange(200_000)
    draws = [by_key(keys, *salt) for salt in (("a", 0), ("b", 0), ("a", 1), ("a", 0, 0.1))]
    assert np.abs(np.corrcoef([*draws, np.roll(draws[0], 1)]) - np.eye(5)).max() < 0.01
    assert np.histogram(draws[0], 10, (0, 1))[0] == pytest.approx(20_000, rel=0.03)


def test_times_and_gaps_in_their_usual_forms():
    forms = (
        ["1970-01-02"],
        [dt.date(1970, 1, 2)],
        ["1970-01-02T09:00+09:00"],
        np.array([1], "M8[D]"),
    )
    assert [read_time(form, 1)[0][0] for form in forms] == [86400] * 4
    assert [read_duration(gap, True) for gap in ("2d", "48 hours", dt.timedelta(2))] == [172800] * 3
    for ambiguous in (30, "3m", "1 month"):
        with pytest.raises(ValueError, match="30d"):
            read_duration(ambiguous, True)
