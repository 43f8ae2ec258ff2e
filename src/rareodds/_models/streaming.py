"""Drawing the sample from rows that pass by in batches, and fitting on it."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any, Protocol

import numpy as np
import pyarrow as pa

from rareodds._core.draws import by_key
from rareodds._core.errors import InputError
from rareodds._core.labels import Labels
from rareodds._core.rows import Rows
from rareodds._core.sampling import Budget, priority_level
from rareodds._core.splits import too_few_to_split
from rareodds._core.types import Floats, Ints
from rareodds._models import tables
from rareodds._models.base import record_features
from rareodds._models.classifier import DownsampledClassifier, with_rule_columns
from rareodds._models.consumed import fit_encoder
from rareodds._models.fitting import Fit, finish, train_on
from rareodds._models.pilot import Halves, Pilot, Trial, early_block_end, fit_pilot, lesson_size
from rareodds._models.settings import Settings
from rareodds._models.sieve import PROBE, Candidates, Sample, Sieve, spare_rate


@dataclass(frozen=True)
class Chunk:
    """Some rows. A group's code need not be small, but is the same in every chunk."""

    #: Whole numbers that identify the rows, from which their random numbers follow.
    keys: Ints
    rows: Rows
    X: pa.Table

    def take(self, index: Ints) -> "Chunk":
        """Select rows."""
        return Chunk(self.keys[index], self.rows.take(index), tables.take(self.X, index))

    def with_weight(self) -> "Chunk":
        """Leave out the rows that count for nothing."""
        return self if self.rows.weight is None else self.take(np.flatnonzero(self.rows.weight))

    @staticmethod
    def joined(parts: list["Chunk"]) -> "Chunk":
        """Put chunks together."""
        keys, rows = np.concatenate([c.keys for c in parts]), Rows.joined([c.rows for c in parts])
        return Chunk(keys, rows, pa.concat_tables([c.X for c in parts]))


@dataclass(frozen=True)
class Census:
    """The size of each class in the whole source."""

    positives: int
    negatives: int
    #: The negatives that these stand for, if they were sampled upstream.
    population_negatives: float
    event_times: Floats | None = None

    @classmethod
    def of(cls, batches: Iterable[Rows]) -> "Census":
        """Count."""
        positives, negatives, population, times = 0, 0, 0.0, []
        for batch in batches:
            rows = batch if batch.weight is None else batch.take(batch.weight > 0)
            positives, negatives = (
                positives + rows.positives,
                negatives + len(rows) - rows.positives,
            )
            population += float(np.where(rows.y, 0, 1 / rows.keep_rate).sum())
            times += [] if rows.time is None else [rows.time[rows.y]]
        return cls(positives, negatives, population, np.concatenate(times) if times else None)

    @property
    def keep_rate(self) -> float:
        """The share of the population's negatives that the source holds."""
        return self.negatives / self.population_negatives

    def lesson_rates(self) -> tuple[float, float]:
        """The shares of the positives and of the negatives that the pilots learn from."""
        positives, negatives = lesson_size(self.positives)
        return positives / self.positives, min(1.0, negatives / self.negatives)

    def halves(self, chunk: Chunk, settings: Settings) -> Halves:
        """Which pilot each row teaches, and which scores it."""
        rows = chunk.rows
        if rows.time is not None and self.event_times is not None:
            return Halves.in_time(
                rows.time, early_block_end(self.event_times), settings.gap_for(rows)
            )
        keys = chunk.keys if rows.groups is None else rows.groups
        return Halves.at_random(by_key(keys, "half", settings.seed) < 0.5)

    def refuse_too_few(self) -> None:
        """Refuse a source that can't give both classes to each side of a split."""
        if min(self.positives, self.negatives) < 2:
            raise too_few_to_split(self.positives, self.negatives, 2)

    def refuse_oversize(
        self, settings: Settings, row_bytes: float, memory: float, most_rows: float = np.inf
    ) -> None:
        """Refuse a sample that won't fit, before any work is done on it."""
        memory = min(memory, most_rows * memory_per_row(row_bytes))

        def needs(budget: Budget) -> float:
            kept = budget.negatives(self.positives, self.negatives)
            spare = spare_rate(settings, kept, self.negatives, settings.sampling != "uniform")
            rows = self.positives + Sieve(kept, self.negatives, spare).size
            return rows * memory_per_row(row_bytes)

        if needs(settings.budget) <= memory:
            return
        cause = (
            f"The sample needs about {needs(settings.budget) / 1e6:,.0f} MB of memory, and "
            f"{memory / 1e6:,.0f} MB are available."
        )
        for keep in (float(f"{m}e{e}") for e in range(-1, -10, -1) for m in (5, 2, 1)):
            if needs(Budget(keep)) <= memory:
                raise InputError(
                    cause, f"keep={keep:g} would fit.", cli=f"--keep {keep:g} would fit."
                )
        raise InputError(cause, "No keep rate would fit: drop columns, or use more memory.")


def memory_per_row(row_bytes: float) -> float:
    """What a row costs in a fit: as it was read, as a matrix, in its folds' copies, and binned."""
    return 5 * row_bytes + 200


class Stream(Protocol):
    """Rows that can be gone through several times."""

    def __call__(self, every: int) -> Iterator[Chunk]:
        """Yield the chunks. It may leave out all but one in `every` parts."""


def pilot_from(lesson: Chunk, census: Census, learner: Any, settings: Settings) -> Trial | None:
    """Fit the pilots on a uniform sample of each class."""
    encoder = fit_encoder(learner, lesson.X, lesson.rows.y)
    if encoder is None:
        return None
    prevalence = census.positives / (census.positives + census.negatives)
    halves = census.halves(lesson, settings)
    return fit_pilot(
        encoder.transform(lesson.X), lesson.rows, halves, prevalence, encoder, settings
    )


def hardness_of(chunk: Chunk, pilot: Pilot | None, census: Census, settings: Settings) -> Floats:
    """Score rows, each with the pilot that never saw it."""
    if pilot is None or not len(chunk.keys):
        return np.ones(len(chunk.keys))
    matrix, scored_by = (
        pilot.encoder.transform(chunk.X),
        census.halves(chunk, settings).scored_by,
    )
    return pilot.crossed_hardness(matrix, np.arange(len(matrix)), scored_by, settings.threads)


def draw_from(stream: Stream, census: Census, learner: Any, settings: Settings) -> Sample:
    """Train the pilot in one pass and sift the rows in another."""

    def try_pilot() -> Trial | None:
        lesson = _lesson(stream, census, settings.seed)
        return pilot_from(lesson, census, learner, settings)

    sieve = Sieve.plan(census.positives, census.negatives, settings, try_pilot)
    settings.progress("drawing the sample")
    basket = _Basket(sieve)
    for chunk in stream(1):
        first = by_key(chunk.keys, "fit", settings.seed)
        second = by_key(chunk.keys, "spare", settings.seed) if sieve.spare else first
        level = basket.level if sieve.pilot is None else np.inf
        near = np.flatnonzero(sieve.admits(chunk.rows.y, (first, second), 1.0, level))
        chunk, numbers = chunk.take(near), np.array([first[near], second[near]])
        hardness = hardness_of(chunk, sieve.pilot, census, settings)
        basket.add(Candidates(chunk.keys, chunk.rows, numbers, hardness), chunk.X)
    return basket.sample()


def _lesson(stream: Stream, census: Census, seed: int) -> Chunk:
    """A uniform sample of each class, from a few parts of the source if they hold enough."""
    rates = census.lesson_rates()
    for every in dict.fromkeys([min(int(1 / max(rates)), 50), 1]):
        parts = []
        for chunk in stream(every):
            rate = every * np.where(chunk.rows.y, *rates)
            parts.append(chunk.take(np.flatnonzero(by_key(chunk.keys, "pilot", seed) < rate)))
        lesson = Chunk.joined(parts)
        found = lesson.rows.positives, len(lesson.rows) - lesson.rows.positives
        wanted = census.positives * rates[0], census.negatives * rates[1]
        if all(0.5 < have / want < 2 for have, want in zip(found, wanted, strict=True)):
            break
    return lesson


class _Basket:
    """The best candidates so far. It sheds the rest as it fills, to stay near its final size."""

    def __init__(self, sieve: Sieve) -> None:
        self.sieve, self.level, self.fresh = sieve, np.inf, 0
        self.parts: list[tuple[Candidates, pa.Table]] = []

    def add(self, candidates: Candidates, X: pa.Table) -> None:
        self.parts.append(self._admitted(candidates, X))
        self.fresh += len(self.parts[-1][1])
        if self.fresh > max(0.4 * self.sieve.size, 20_000):
            self._shed()

    def sample(self) -> Sample:
        self._shed()
        each, X = [part for part, _ in self.parts], pa.concat_tables(X for _, X in self.parts)
        self.parts.clear()
        candidates = Candidates(
            np.concatenate([part.index for part in each]),
            Rows.joined([part.rows for part in each]),
            np.concatenate([part.numbers for part in each], axis=1),
            np.concatenate([part.hardness for part in each]),
        )
        return self.sieve.sample(candidates, lambda chosen: tables.take(X, chosen))

    def _shed(self) -> None:
        priority = np.concatenate([self.sieve.priority(part) for part, _ in self.parts])
        self.level, self.fresh = priority_level(priority, self.sieve.kept + PROBE), 0
        for at, part in enumerate(self.parts):
            self.parts[at] = self._admitted(*part)

    def _admitted(self, rows: Candidates, X: pa.Table) -> tuple[Candidates, pa.Table]:
        kept = np.flatnonzero(
            self.sieve.admits(rows.rows.y, rows.numbers, rows.hardness, self.level)
        )
        return (rows, X) if len(kept) == len(X) else (rows.take(kept), X.take(kept))


def fit_on_sample(
    model: DownsampledClassifier,
    learner: Any,
    sample: Sample,
    labels: Labels,
    census: Census,
    settings: Settings,
) -> Fit:
    """Finish a classifier whose sample was drawn elsewhere."""
    rows = sample.rows
    if rows.groups is not None:
        rows = replace(rows, groups=np.unique(rows.groups, return_inverse=True)[1])
    sample = replace(sample, rows=with_rule_columns(rows, settings.rule, sample.X))
    trained, findings = train_on(
        learner, sample, labels, settings, fit_encoder(learner, sample.X, rows.y)
    )
    settings.progress("calibrating")
    fit = finish(trained, labels, settings)
    record_features(model, sample.X)
    model._complete(trained, fit, labels, settings.rule, findings, census.keep_rate)
    return fit
