import numpy as np
import pyarrow as pa
import pytest

from rareodds._core.rows import Rows
from rareodds._sampling import plan, reservoir
from rareodds._sampling.pilot import Pilot
from rareodds._sampling.plan import Candidates, SamplingPlan


def candidates(y, numbers, hardness):
    return Candidates(np.arange(len(y)), Rows(y), np.array(numbers), np.array(hardness, float))


def pilot(cap):
    return Pilot(schema=None, members=[], mean_negative=0.01, cap=cap)


def test_a_sample_worked_by_hand(monkeypatch):
    monkeypatch.setattr(plan, "PROBE_ROWS", 1)
    # The negatives' priorities are 0.1, 0.2, 0.3, 0.4, 0.45, and none for a number above the cap.
    rows = candidates(
        y=np.arange(7) == 0,
        numbers=[[0.99, 0.4, 0.1, 0.6, 0.2, 0.45, 0.9], [0.5, 0.5, 0.5, 0.5, 0.5, 0.05, 0.5]],
        hardness=[1, 4, 0.5, 2, 0.5, 1, 50],
    )
    sample = SamplingPlan(kept=2, available=6, spare=0.1, pilot=pilot(0.8)).sample(rows, list)
    assert sample.index.tolist() == sample.X == [0, 1, 2, 3, 5]
    assert sample.trains.tolist() == [True, True, True, False, False]
    assert sample.probes.tolist() == [False, False, False, True, False]
    assert sample.calibrates.all()
    assert sample.share == 2 / 6
    # The level is the priority of the first row left out: 0.3, and 0.4 with the probe.
    assert sample.rate == pytest.approx([0.3, 0.8, 0.15, 0.6, 0.3])
    assert sample.inclusion_probability == pytest.approx([0.46, 0.82, 0.28, 0.82, 0.46])


@pytest.mark.parametrize("informed", [False, True])
def test_a_rate_is_how_often_its_row_is_drawn(monkeypatch, informed):
    monkeypatch.setattr(plan, "PROBE_ROWS", 10)
    rng, y = np.random.default_rng(0), np.zeros(200, bool)
    hardness = np.repeat([0.4, 1, 2, 9], 50) if informed else np.ones(200)
    own = SamplingPlan(kept=40, available=200, spare=0.1, pilot=pilot(0.4) if informed else None)
    trained, present = np.zeros((2, 200))
    for _ in range(2000):
        sample = own.sample(candidates(y, rng.random((2, 200)), hardness), list)
        assert sample.trains.sum() == 40
        trained[sample.index] += sample.trains / sample.rate
        present[sample.index] += 1 / sample.inclusion_probability
    # If the rates are right, each row stands for itself once in a draw, on average.
    for total in (trained, present):
        assert total.reshape(4, 50).mean(axis=1) / 2000 == pytest.approx([1] * 4, abs=0.03)


@pytest.mark.parametrize("batch", [700, 30_000])
def test_a_reservoir_ends_with_the_sample_of_all_rows_at_once(monkeypatch, batch):
    monkeypatch.setattr(reservoir, "_LEAST_NEW_ROWS", 500)
    rng = np.random.default_rng(0)
    y = rng.random(30_000) < 0.01
    rows = candidates(y, rng.random((2, len(y))), rng.lognormal(size=len(y)))
    own = SamplingPlan(kept=1000, available=int((~y).sum()), spare=0.02, pilot=pilot(0.5))
    held = reservoir.Reservoir(own)
    for part in np.array_split(rows.index, len(y) // batch):
        held.add(rows.take(part), pa.table({"row": part}))
    streamed, whole = held.sample(), own.sample(rows, list)
    assert streamed.X["row"].to_pylist() == whole.X
    for name in ("index", "trains", "probes", "rate", "inclusion_probability"):
        np.testing.assert_array_equal(getattr(streamed, name), getattr(whole, name))
