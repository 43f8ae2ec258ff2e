"""Going through a stream of rows, in memory that doesn't grow with them."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from rareodds._core.drift import SCORE_KNOTS, score_weights
from rareodds._core.errors import InputError, one_of
from rareodds._core.periods import UNITS, calendar, period_name
from rareodds._core.rows import Rows
from rareodds._core.threads import count_threads, in_parallel
from rareodds._core.types import Array, Floats, Ints
from rareodds._features import frames
from rareodds._features.bins import ColumnBins
from rareodds._models.fitted import FittedModel
from rareodds._sampling.thinning import ScoredRows, ScoreThinner, Thinner
from rareodds._workflows.drivers import WeightedRows
from rareodds._workflows.monitoring.baseline import Baseline
from rareodds._workflows.monitoring.columns import WatchedColumn
from rareodds._workflows.monitoring.labels import PENDING
from rareodds._workflows.monitoring.tally import Tally, WatchedRows, cell_sums, sketches

# Six weeks of hours, or nearly three years of days. No page can show more.
_MOST_PERIODS = 1000
# The rows that are scored again to tell each column's effect, which they do to a few percent.
_EFFECT_ROWS = 2000
# What tells hard negatives from easy ones, for a model that doesn't know its base rate.
_USUAL_BASE_RATE = 0.01


class Watch:
    """Takes in batches, and holds each period's `Tally` and a few of the rows."""

    def __init__(self, model: FittedModel, per: str | None, has_labels: bool) -> None:
        if per is not None:
            one_of(per, UNITS, "per")
        self.model, self.baseline, self.per = model, Baseline.of(model), per
        features = model.saved_schema.features if model.saved_schema else ()
        bins = (model.population and model.population.get().bins) or [ColumnBins()] * len(features)
        self.columns = [
            WatchedColumn(feature, own, len(model.sample_indices))
            for feature, own in zip(features, bins, strict=True)
            if feature.width
        ]
        #: By the period's number.
        self.tallies: dict[float, Tally] = {}
        self.has_labels, self.timed, self.sampled = has_labels, False, False
        self.labelled = ScoreThinner(self.baseline.base_rate or _USUAL_BASE_RATE)
        self._some: Thinner[tuple[Any, Floats]] = Thinner(
            _EFFECT_ROWS, lambda own, index: (frames.take(own[0], index), own[1][index])
        )

    def add(self, batch: WatchedRows, X: Any, stand_in: Any) -> None:
        """`stand_in` has a row for each of X, and is what `some_rows` makes an X of."""
        rows, weight = batch.rows, batch.rows.population_weight()
        numbers, period = self._periods(rows)
        count = len(numbers)
        cells, sketched = (sums(batch, weight, period, count) for sums in (cell_sums, sketches))
        score = np.zeros((count, len(SCORE_KNOTS)))
        if self.baseline.score is not None and self.baseline.base_rate is not None:
            score = score_weights(batch.p, weight, self.baseline.base_rate, period, count)
        self.sampled |= rows.sampled
        weighted = rows.weight is not None or rows.sampled
        counted = self._count_columns(X, weight if weighted else None, period, count)
        for at, number in enumerate(numbers.tolist()):
            spans = np.array([span[at] for _, span in counted])
            own = Tally(
                cells[at], [bins[at] for bins, _ in counted], score[at], spans, sketched[at]
            )
            self.tallies[number] = self.tallies[number] + own if number in self.tallies else own
        self._some.add((stand_in, weight), batch.positions, weight)
        if len(known := np.flatnonzero(batch.states != PENDING)):
            scored = ScoredRows(replace(rows, time=None), (batch.p, numbers[period] * 1.0))
            self.labelled.add(scored.take(known), batch.positions[known])

    def add_columns(self, positions: Ints, rows: Rows, p: Floats, X: Any) -> None:
        """Take in rows whose columns alone are to be judged."""
        rows, none = replace(rows, time=None), np.zeros(len(rows), bool)
        self.add(WatchedRows(positions, rows, none + PENDING, p, none), X, positions)

    def some_rows(self, join: Callable[[list[Any]], Any]) -> WeightedRows:
        """A few rows that stand for all. `join` makes their X of the pieces of `stand_in`."""
        parts, chance = self._some.kept()
        weight = np.concatenate([weight for _, weight in parts]) / chance
        return WeightedRows(join([piece for piece, _ in parts]), weight)

    def period_name(self, number: float) -> str:
        """What a period is called."""
        return f"{number:.15g}" if self.per is None else period_name(int(number), self.per)

    def _count_columns(
        self, X: Any, weight: Floats | None, period: Ints, periods: int
    ) -> list[tuple[Floats, Floats]]:
        if self.model.schema is None:
            return []
        given = {column.name: column for column in self.model.schema.columns(X)}
        return in_parallel(
            lambda own: own.count(given[own.feature.name], weight, period, periods),
            self.columns,
            count_threads(self.model.n_jobs),
        )

    def _periods(self, rows: Rows) -> tuple[Array, Ints]:
        """The numbers of the batch's periods, and each row's place among them."""
        if rows.time is None:
            if self.per is not None:
                raise InputError("Periods need a time.", "Pass time=.", cli="Add --time COL.")
            return np.zeros(1), np.zeros(len(rows), np.intp)
        if self.per is not None and not rows.dated:
            raise InputError(
                f"The time holds numbers, which have no {self.per}s.",
                "Give dates, or leave per out: each number is then a period.",
                cli="Give dates, or leave --per out: each number is then a period.",
            )
        self.timed, self.per = True, self.per or ("week" if rows.dated else None)
        each = rows.time if self.per is None else calendar(rows.time, self.per)
        numbers = np.sort(np.unique_values(each))
        if len(self.tallies.keys() | set(numbers.tolist())) > _MOST_PERIODS:
            raise InputError(
                f"The rows lie in over {_MOST_PERIODS:,} periods.",
                "Give a longer period, fewer rows, or a time whose numbers name the periods.",
            )
        return numbers, np.searchsorted(numbers, each)
