"""Labelled rows together with their probabilities and the ranking of those."""

from dataclasses import dataclass

from rareodds._core.metrics.ranking import Ranking
from rareodds._core.periods import PeriodSpan
from rareodds._core.rows import Rows
from rareodds._support.types import Floats


@dataclass(frozen=True)
class RankedRows:
    """Rows with their probabilities, sorted once."""

    rows: Rows
    p: Floats
    ranking: Ranking
    periods: PeriodSpan | None

    @classmethod
    def of(cls, rows: Rows, p: Floats, periods: PeriodSpan | None = None) -> "RankedRows":
        """Sort the scores. Give `periods` where the rows are only part of their periods."""
        return cls(rows, p, Ranking.of(rows, p), periods or PeriodSpan.of(rows))
