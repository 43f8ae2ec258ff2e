import datetime as dt

import numpy as np
import pytest

from rareodds._core.random_numbers import random_by_key
from rareodds._core.rows import Rows
from rareodds._core.sampling import SampleBudget, priority_cutoff
from rareodds._core.splits import folds_in_time, forward_split, held_out_splits, random_splits
from rareodds._core.time.moments import read_duration, read_time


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


def test_a_long_gap_leaves_half_of_the_events_to_learn_from():
    rows = Rows(np.arange(1000) % 10 == 0, time=np.arange(1000.0))
    split = forward_split(rows, 0.2, gap=5000)
    assert (rows.y[split.train].sum(), rows.y[split.held].sum()) == (50, 20)


def test_folds_in_time_take_turns_to_hold_out_a_block():
    rows = Rows(np.arange(1000) % 10 == 0, time=np.arange(1000.0))
    splits = folds_in_time(rows, 4, trains=np.ones(1000, bool))
    assert len(splits) == 4
    for fold, split in enumerate(splits):
        np.testing.assert_array_equal(split.held, rows.time // 50 % 4 == fold)


def test_events_in_one_group_cannot_be_split():
    rows = Rows(np.arange(100) < 10, groups=np.arange(100) // 10)
    with pytest.raises(ValueError, match=r"10 positive.* in 1 group"):
        held_out_splits(rows, 4, 0.25, np.random.default_rng(0))


def test_priority_sampling_is_exact_in_size_and_unbiased_in_weight():
    rng = np.random.default_rng(0)
    hardness, totals = rng.lognormal(0, 1.5, 200) + 0.1, np.zeros(200)
    for _ in range(4000):
        priority = rng.random(200) / hardness
        cutoff = priority_cutoff(priority, 60)
        assert (priority < cutoff).sum() == 60
        totals += (priority < cutoff) / np.minimum(1, cutoff * hardness)
    assert totals / 4000 == pytest.approx(np.ones(200), abs=0.3)
    assert totals.mean() / 4000 == pytest.approx(1, abs=0.01)


def test_a_sample_budget_gives_the_number_of_negatives():
    assert SampleBudget(keep=0.1).negatives(10, 990) == 99
    assert SampleBudget(ratio=10).negatives(20, 80) == 80
    assert SampleBudget().negatives(100, 5000) == 5000
    assert SampleBudget().negatives(500, 10**6) == 10_000
    assert SampleBudget().negatives(3000, 10**7) == 12_000
    assert SampleBudget().negatives(7000, 10**7) == 20_000
    assert SampleBudget().negatives(20_000, 10**7) == 40_000
    assert SampleBudget().negatives(500_000, 10**8) == 1_000_000


def test_a_rows_numbers_are_uniform_and_independent_across_purpose_seed_and_rate():
    keys = np.arange(200_000)
    draws = [random_by_key(keys, *salt) for salt in (("a", 0), ("b", 0), ("a", 1), ("a", 0, 0.1))]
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
