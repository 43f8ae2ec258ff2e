"""Rows in memory as a source."""

from dataclasses import replace
from typing import Any

import numpy as np

from rareodds._core.draws import generator
from rareodds._core.errors import InputError
from rareodds._core.labels import Labels
from rareodds._core.parts import Parts
from rareodds._core.rate_spec import KEEP_RATE
from rareodds._core.rows import Rows
from rareodds._core.sampling import random_of_each
from rareodds._core.types import Bools, Ints
from rareodds._features import frames
from rareodds._features.schema import Schema
from rareodds._features.target_encoding import count_in_memory
from rareodds._features.value_counts import SampleCounts
from rareodds._learners.protocol import Learner
from rareodds._sampling.census import Census
from rareodds._sampling.pilot import Halves, PilotRows
from rareodds._sampling.settings import Settings
from rareodds._sampling.sieve import Candidates, Sample, Sieve
from rareodds._sampling.source import RowSource
from rareodds._sampling.user_splits import runs_forward, users_splits


class MemoryRows(RowSource):
    """X of any type, and its rows, which must already hold what the rule reads."""

    def __init__(self, X: Any, rows: Rows, labels: Labels, settings: Settings) -> None:
        self.labels = labels
        self._given = X, rows.y
        self._schemas: dict[int, tuple[Learner, Schema | None]] = {}
        self._splits = users_splits(settings.cv, X, rows, settings.gap_for(rows))
        if self._splits and rows.time is None and runs_forward(self._splits):
            # The splitter takes row order for time, so the pilot must not look ahead either.
            rows = replace(rows, time=np.arange(len(rows), dtype=float))
        self._positions = np.arange(len(rows))
        if rows.weight is not None and not rows.weight.all():
            self._positions = np.flatnonzero(rows.weight)
            X, rows = frames.take(X, self._positions), rows.take(self._positions)
        self._X, self._rows = X, rows
        times = None if rows.time is None else rows.time[rows.y]
        negatives = len(rows) - rows.positives
        self.census = Census(rows.positives, negatives, rows.overall_keep_rate(), times)

    def refuse_impossible(self, learner: Learner, settings: Settings) -> None:
        if self.schema(learner) is None and settings.sampling == "informed":
            raise InputError(
                "Informed sampling needs a table or a matrix, and the pilot can't read this X.",
                'Turn it into features first, or use sampling="auto" or "uniform".',
            )

    def schema(self, learner: Learner, drawn: PilotRows | Sample | None = None) -> Schema | None:
        # The learner is kept beside its schema, so that its id can't pass to another.
        if id(learner) not in self._schemas:
            self._schemas[id(learner)] = learner, learner.schema(*self._given)
        return self._schemas[id(learner)][1]

    def pilot_rows(self, settings: Settings) -> PilotRows:
        halves, rng = self._halves(settings)
        own = random_of_each(self._rows.y, self.census.pilot_sizes(), rng)
        return PilotRows(frames.take(self._X, own), self._rows.take(own), halves.take(own))

    def sift(self, sieve: Sieve, settings: Settings) -> Sample:
        X, rows = self._X, self._rows
        numbers = generator(settings.seed, "sample").random((2, len(rows)))
        near = np.flatnonzero(sieve.admits(rows.y, numbers))
        hardness = np.ones(len(near))
        if (pilot := sieve.pilot) is not None:
            scored_by = self._halves(settings)[0].scored_by[near]
            matrix = pilot.schema.transform(X)
            hardness = pilot.crossed_hardness(matrix, near, scored_by, settings.threads)
        parted = self._with_parts(near, settings)
        candidates = Candidates(self._positions[near], parted, numbers[:, near], hardness)
        sample = sieve.sample(candidates, lambda chosen: frames.take(X, near[chosen]))
        splits = self._splits and [split.take(sample.index) for split in self._splits]
        return replace(sample, splits=splits)

    def count_values(
        self, schema: Schema, names: list[str], sample: Sample, settings: Settings
    ) -> SampleCounts:
        rows = self._with_parts(np.arange(len(self._rows)), settings)
        counts = count_in_memory(self._X, rows, schema, self._parts(settings))
        assert sample.rows.part is not None
        return replace(counts, part=sample.rows.part)

    def _parts(self, settings: Settings) -> Parts:
        parts = Parts.plan(settings.seed, self.census.event_times, settings.gap_for(self._rows))
        if self._splits and parts.starts is None:
            folds = len(self._splits) + (len(self._splits) == 1)
            return replace(parts, count=folds * max(1, parts.count // folds))
        return parts

    def _with_parts(self, index: Ints, settings: Settings) -> Rows:
        """Some rows with their parts, each of which lies within one of the user's folds."""
        parts, rows = self._parts(settings), self._rows.take(index)
        part = parts.of(rows, self._positions[index])
        if self._splits and parts.starts is None:
            held = [split.held[self._positions[index]] for split in self._splits]
            fold, folds = (held[0], 2) if len(held) == 1 else (np.argmax(held, axis=0), len(held))
            part = part // folds * folds + fold
        return replace(rows, part=part)

    def _halves(self, settings: Settings) -> tuple[Halves, np.random.Generator]:
        """The same halves at each call, and the generator that drew them."""
        rng = generator(settings.seed, "pilot")
        return Halves.of(self._rows, settings.gap_for(self._rows), rng), rng


def without_keep_rate(learner: Learner, X: Any, y: Bools, keep_rate: Any) -> Learner:
    """Keep a column of keep rates from being a feature: in many extracts it is the label."""
    suspects = {KEEP_RATE, getattr(keep_rate, "name", None)}
    found = [name for name in frames.column_names(X) or () if name in suspects]
    if not found:
        return learner
    if keep_rate is not None and (ignoring := learner.ignoring(found, X)) is not None:
        return ignoring
    schema = learner.schema(X, y)
    if read := [name for name in found if schema is None or name in schema.names]:
        raise InputError(
            f"X has the column {read[0]!r}, and a keep rate must not be a feature.",
            f"Take it out of X, and pass it as keep_rate: keep_rate=X.pop({read[0]!r}).",
        )
    return learner
