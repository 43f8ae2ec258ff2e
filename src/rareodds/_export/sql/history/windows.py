"""Counts and sums over an entity's windows, in time that grows only with its rows.

PostgreSQL and Spark add up a sliding frame afresh for every row, which is quadratic for a busy
entity. They are quick only if a frame starts at the first row. But the difference of two such sums
of doubles keeps the rounding error of one huge amount for ever. So each engine has its own way.
"""

from dataclasses import dataclass

from rareodds._export.sql.dialects import PostgreSQL, Spark, SqlDialect
from rareodds._export.sql.history.steps import Step
from rareodds._export.sql.history.times import TICKS
from rareodds._features.history.lengths import Length


@dataclass(frozen=True)
class Reach:
    """The rows that a row sees: those that are at least `delay` ticks older."""

    name: str
    delay: int


#: A row sees no row at its own instant.
EARLIER = Reach("earlier", 1)


@dataclass(frozen=True)
class Windows:
    """DuckDB slides a frame over a tree of partial sums, which is quick and subtracts nothing.

    Each method returns an expression for the step `sums`, and adds what it needs to the two steps.
    A window of None is all of the past.
    """

    sql: SqlDialect
    #: The entity's ids, separated by commas.
    ids: str
    #: What the names of the entity's intermediate columns start with.
    prefix: str
    preparation: Step
    sums: Step

    def count(self, value: str, reach: Reach, window: Length | None) -> str:
        """The number of rows in which a value is not NULL."""
        return f"COUNT({value}) OVER {self._sliding(reach, window)}"

    def total(self, term: str, window: Length | None) -> str:
        """The sum of a double over earlier rows. It is NULL or 0 if there are none."""
        return f"SUM({term}) OVER {self._sliding(EARLIER, window)}"

    def running(self, reach: Reach, step: Step | None = None) -> str:
        """Name the frame of all the rows within reach, in `sums` or in another step."""
        end = f"{reach.delay} PRECEDING" if reach.delay else "CURRENT ROW"
        (step or self.sums).windows[reach.name] = self._frame("UNBOUNDED PRECEDING", end)
        return reach.name

    def _sliding(self, reach: Reach, window: Length | None) -> str:
        if window is None:
            return self.running(reach)
        name = f"{reach.name}_in_{window.in_name}"
        oldest = reach.delay + window.ticks - 1
        self.sums.windows[name] = self._frame(f"{oldest} PRECEDING", f"{reach.delay} PRECEDING")
        return name

    def _frame(self, start: str, end: str) -> str:
        return f"PARTITION BY {self.ids} ORDER BY {TICKS} RANGE BETWEEN {start} AND {end}"


class _RunningWindows(Windows):
    """Counts are exact, so a window's is the difference of two running ones."""

    def count(self, value: str, reach: Reach, window: Length | None) -> str:
        return self._difference(f"COUNT({value})", reach, window)

    def _difference(self, aggregate: str, reach: Reach, window: Length | None) -> str:
        within_reach = f"{aggregate} OVER {self.running(reach)}"
        if window is None:
            return within_reach
        too_old = Reach(f"{reach.name}_before_{window.in_name}", reach.delay + window.ticks)
        return f"{within_reach} - COALESCE({aggregate} OVER {self.running(too_old)}, 0)"


class _PostgreSQLWindows(_RunningWindows):
    """PostgreSQL's NUMERIC has as many digits as a sum needs, so its differences are exact too."""

    def total(self, term: str, window: Length | None) -> str:
        exact = self._difference(f"SUM(CAST({term} AS NUMERIC))", EARLIER, window)
        return f"CAST({exact} AS {self.sql.double_type})"


class _SparkWindows(_RunningWindows):
    """Spark has no exact type of that range, so time is cut into buckets as long as the window.

    A row's window is then the start of its own bucket and the end of the one before. The first is a
    running sum. So is the second, in the pair of both buckets, if that is ordered backwards by the
    time within a bucket. There are two ways to pair the buckets, and a row uses the one in which
    its bucket comes second.
    """

    def total(self, term: str, window: Length | None) -> str:
        if window is None:
            return super().total(term, None)
        name, length = window.in_name, window.ticks
        offset = self._prepared(f"offset_{name}", f"pmod({TICKS}, {length})")
        bucket = self._prepared(f"bucket_{name}", f"{TICKS} - pmod({TICKS}, {length})")
        self.sums.windows[f"bucket_{name}"] = (
            f"PARTITION BY {self.ids}, {bucket} ORDER BY {TICKS} "
            f"RANGE BETWEEN UNBOUNDED PRECEDING AND {EARLIER.delay} PRECEDING"
        )
        ends = []
        for pairing, shift in {"even": 0, "odd": length}.items():
            pair_name = f"{pairing}_pair_{name}"
            pair = self._prepared(pair_name, f"{TICKS} - pmod({TICKS} + {shift}, {2 * length})")
            self.sums.windows[pair_name] = f"PARTITION BY {self.ids}, {pair} ORDER BY {offset} DESC"
            end_of_first = f"SUM(CASE WHEN {bucket} = {pair} THEN {term} END) OVER {pair_name}"
            ends.append(f"\n      CASE WHEN {bucket} > {pair} THEN {end_of_first} END")
        return f"COALESCE(SUM({term}) OVER bucket_{name}, 0) + COALESCE({','.join(ends)}, 0)"

    def _prepared(self, name: str, value: str) -> str:
        self.preparation.columns[self.prefix + name] = value
        return self.prefix + name


def windows_class(sql: SqlDialect) -> type[Windows]:
    """The way to add up windows that suits an engine."""
    if isinstance(sql, PostgreSQL):
        return _PostgreSQLWindows
    return _SparkWindows if isinstance(sql, Spark) else Windows
