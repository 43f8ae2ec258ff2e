"""A hard cap in a backtest: the top K of each day, say, under each policy."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from rareodds._core.metrics.top_k import Candidates
from rareodds._core.periods import UNITS, calendar, period_name
from rareodds._core.rows import Rows
from rareodds._support.errors import InputError
from rareodds._support.types import Floats, Ints
from rareodds._workflows.backtest.schedule import Schedule
from rareodds._workflows.backtest.scores import Scores
from rareodds._workflows.backtest.timeline import with_groups_from_zero
from rareodds._workflows.evaluation.top import TopRequest


@dataclass(frozen=True)
class Contenders:
    """What competes for the alerts: rows, or each entity once in each of the cap's periods."""

    scores: Scores
    #: Each one's entity, or None if they are rows.
    entities: Ints | None = None

    @staticmethod
    def joined(parts: "Sequence[Contenders]") -> "Contenders":
        """Put several parts together."""
        entities = [part.entities for part in parts if part.entities is not None]
        scores = Scores.joined([Scores(part.scores.rows, part.scores.p) for part in parts])
        return Contenders(scores, np.concatenate(entities) if entities else None)

    def take(self, index: Ints) -> "Contenders":
        """Return those at these positions."""
        entities = None if self.entities is None else self.entities[index]
        return Contenders(self.scores.take(index), entities)


@dataclass(frozen=True)
class Cap:
    """At most `k` alerts in each `unit` of the calendar, or else in each backtest period."""

    k: int
    unit: str | None
    #: The name of the entities, or None if rows are counted.
    by: str | None
    schedule: Schedule

    @classmethod
    def of(cls, k: int, per: str | None, by: str | None, schedule: Schedule) -> "Cap":
        """Check the cap's period. By default it is that of the backtest."""
        if per is not None and not (per in UNITS and schedule.facts.scale.dated):
            units = ", ".join(UNITS)
            raise InputError(
                f"The top can't be counted per {per!r}.",
                f"With dates for the time, give top_per one of {units}. Or else drop it.",
                cli=f"With dates in --time, give --top-per one of {units}. Or else drop it.",
            )
        return cls(k, per or schedule.unit, by, schedule)

    def merged(self, contenders: Contenders) -> Contenders:
        """Leave one row for each entity and period, with its highest scores and any event.

        Entities can't be judged on thinned rows, so this is how their memory is bounded.
        """
        scores, entities = contenders.scores, contenders.entities
        assert entities is not None
        period = self._period_numbers(scores.rows)
        order = np.lexsort([period, entities])
        is_first = np.append(True, (np.diff(entities[order]) != 0) | (np.diff(period[order]) != 0))
        starts = np.flatnonzero(is_first)
        rows = replace(
            scores.rows.take(order[starts]), y=np.maximum.reduceat(scores.rows.y[order], starts)
        )
        p = {name: np.maximum.reduceat(p[order], starts) for name, p in scores.p.items()}
        return Contenders(Scores(rows, p), entities[order[starts]])

    def by_backtest_period(self, contenders: Contenders) -> dict[int, Contenders]:
        """Give each of the cap's periods, whole, to the backtest's period in which it begins."""
        rows = contenders.scores.rows
        assert rows.time is not None
        _, cap_period = np.unique(self._period_numbers(rows), return_inverse=True)
        begins: Floats = np.full(cap_period.max() + 1, np.inf)
        np.minimum.at(begins, cap_period, rows.time)
        owner = self.schedule.period_of(begins)[cap_period]
        order = np.argsort(owner, kind="stable")
        periods, starts = np.unique(owner[order], return_index=True)
        parts = map(contenders.take, np.split(order, starts[1:]))
        return dict(zip(periods.tolist(), parts, strict=True))

    def request(self, contenders: Contenders) -> TopRequest:
        """Return what judges any policy's probabilities of these contenders."""
        rows = with_groups_from_zero(contenders.scores.rows)
        numbers, period = np.unique(self._period_numbers(rows), return_inverse=True)
        if self.unit is None:
            names = [self.schedule.names[number] for number in numbers.tolist()]
        else:
            names = [period_name(number, self.unit) for number in numbers.tolist()]
        if contenders.entities is None:
            candidates = Candidates.of_rows(rows, period)
        else:
            _, entities = np.unique(contenders.entities, return_inverse=True)
            candidates = Candidates.of_entities(rows, period, entities)
        return TopRequest(self.k, self.unit or "period", self.by, candidates, names)

    def _period_numbers(self, rows: Rows) -> Ints:
        assert rows.time is not None
        if self.unit is None:
            return self.schedule.period_of(rows.time)
        return calendar(rows.time, self.unit, rows.time_zone)
