"""How much a column's drift moves the score: rows are scored again with that drift undone."""

from typing import Any

import numpy as np
import pyarrow as pa

from rareodds._core.metrics import logits
from rareodds._core.types import Array, Floats, Ints
from rareodds._features.bins import HOURS, MISSING, NEW, OTHER
from rareodds._features.profile import ColumnProfile, values_read
from rareodds._models.fitted import FittedModel
from rareodds._workflows.drivers import WeightedRows
from rareodds._workflows.monitoring.columns import Verdict, WatchedColumn


class Effects:
    """It needs nothing of the learner but its scores, so it serves every one."""

    def __init__(self, model: FittedModel, rows: WeightedRows) -> None:
        assert model.schema is not None and model.population is not None
        self._model, self._rows, self._schema = model, rows, model.schema
        self._profiles = model.population.get().columns
        self._columns = model.schema.columns(rows.X)
        self._values = values_read(model.schema, rows.X)
        self._logits = logits(model.event_probability(rows.X))

    def of(self, column: WatchedColumn, verdict: Verdict) -> tuple[float, float]:
        """The mean change that the drift makes in a row's log odds, and the mean size of it."""
        assert verdict.before is not None
        at, rng = self._schema.names.index(column.feature.name), np.random.default_rng(0)
        values, profile, weight = self._values[at], self._profiles[at], self._rows.weight
        codes = column.bins.codes(column.feature, self._columns[at]).astype(np.intp)
        if column.feature.kind == "number":
            wanted, new = _at_same_ranks(values, codes, verdict, profile, rng)
        else:
            wanted = _moved(codes, verdict.now, verdict.before, rng)
            dated = column.feature.kind == "datetime"
            new = _at_hours(values, wanted, profile) if dated else _levels(column, wanted, rng)
        restored = np.where(wanted == codes, values, new)
        change = self._logits - logits(self._model.event_probability(self._with(at, restored)))
        shift, size = (np.average(each, weights=weight) for each in (change, np.abs(change)))
        return float(shift), float(size)

    def _with(self, at: int, values: Array) -> Any:
        names = self._schema.names
        if not self._model.margin.encodes:
            return self._model.header.with_values(self._rows.X, names[at], values)
        return pa.table([*self._values[:at], values, *self._values[at + 1 :]], names)


def _moved(codes: Array, now: Any, before: Any, rng: np.random.Generator) -> Ints:
    """Move as few rows as will do from the bins that have grown to those that have shrunk."""
    gained = np.subtract(now, before)
    if not (lost := np.maximum(-gained, 0)).any():
        return codes
    leaves = rng.random(len(codes)) * np.asarray(now)[codes] < gained[codes]
    return np.where(leaves, rng.choice(len(lost), len(codes), p=lost / lost.sum()), codes)


def _at_same_ranks(
    values: Floats, codes: Ints, verdict: Verdict, profile: ColumnProfile, rng: np.random.Generator
) -> tuple[Ints, Floats]:
    """Training's bins and numbers, in the order of these. That undoes a change of unit."""
    assert verdict.before is not None
    gap, known = len(verdict.now) + MISSING, np.flatnonzero(~np.isnan(values))
    if not profile.points or verdict.before[MISSING] == 1:
        return np.full(len(values), gap), np.full(len(values), np.nan)
    now, before = (
        own[:MISSING] / (own[:MISSING].sum() or 1) for own in (verdict.now, verdict.before)
    )
    # A bin's share is known from all the rows. These few only tell the order within it.
    rank = rng.random(len(values))
    order = known[np.lexsort((rank[known], values[known]))]
    own, sizes = codes[order], np.bincount(codes, minlength=gap + 1)
    within = (np.arange(len(order)) - (np.cumsum(sizes) - sizes)[own] + 0.5) / sizes[own]
    rank[order] = (np.cumsum(now)[own] - (1 - within) * now[own]).clip(0, 1)
    gaps = [[1 - each[MISSING], each[MISSING]] for each in (verdict.now, verdict.before)]
    missing = _moved(1 * np.isnan(values), gaps[0], gaps[1], rng) == 1
    wanted = np.where(missing, gap, np.searchsorted(np.cumsum(before)[:-1], rank))
    return wanted, np.where(missing, np.nan, profile.quantiles(rank.tolist()))


def _at_hours(dates: Array, hours: Ints, profile: ColumnProfile) -> Array:
    usual = np.array(profile.quantiles([0.5]) or [np.nan]).astype("M8[s]")
    days = np.where(np.isnan(dates), usual, dates).astype("M8[D]").astype("M8[s]")
    return np.where(hours == HOURS, np.datetime64("NaT", "s"), days + hours * 3600)


def _levels(column: WatchedColumn, wanted: Ints, rng: np.random.Generator) -> Array:
    """A value from each of these bins. Any that the model knows stands in for the rarer ones."""
    feature, common = column.feature, column.bins.levels
    values = np.array([*common, None, None, None], object)[wanted]
    if rarer := sorted(set(feature.values) - set(common)):
        rare = np.isin(wanted - column.bins.count(feature), (OTHER, NEW))
        values[rare] = np.array(rarer, object)[rng.integers(len(rarer), size=rare.sum())]
    return values
