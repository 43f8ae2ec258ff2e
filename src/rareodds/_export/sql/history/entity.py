"""One entity's statistics in SQL. `_features/history/computing.py` works out the same in memory."""

from rareodds._export.sql.dialects import PREFIX, SqlDialect
from rareodds._export.sql.history.inputs import (
    EVENT_AT,
    LABEL_AT,
    NEGATIVE_AT,
    amount_name,
    id_name,
)
from rareodds._export.sql.history.steps import Step
from rareodds._export.sql.history.times import TICKS
from rareodds._export.sql.history.windows import EARLIER, Reach, windows_class
from rareodds._features.history import names
from rareodds._features.history.definition import HistoryDefinition
from rareodds._features.history.lengths import TICKS_PER_UNIT, Length
from rareodds._features.history.names import LARGEST_TOTAL, HistoryColumn

# The rows up to a row's own instant, with those that share it.
_SO_FAR = Reach("so_far", 0)


class EntityQuery:
    """Writes each column's value, and gathers the sums that the values need into steps."""

    def __init__(
        self, sql: SqlDialect, definition: HistoryDefinition, entity: tuple[str, ...]
    ) -> None:
        self._sql = sql
        self._definition = definition
        self._ids = [id_name(definition, column) for column in entity]
        name = f"entity{definition.entities.index(entity)}"
        self._prefix = f"{PREFIX}{name}_"
        self._preparation = Step(f"{name}_preparation", "What this entity's sums need of each row.")
        self._sums = Step(f"{name}_sums", "This entity's counts, sums and latest times.")
        self._windows = windows_class(sql)(
            sql, ", ".join(self._ids), self._prefix, self._preparation, self._sums
        )

    def steps(self) -> list[Step]:
        """The steps behind the values that have been asked for."""
        return [step for step in (self._preparation, self._sums) if step.columns]

    def value_of(self, column: HistoryColumn) -> str:
        """A column as a double. It is NULL in a row without the entity."""
        if column.statistic.needs_labels:
            value = self._of_labels(column)
        elif column.statistic.reads == "amount":
            value = self._of_amount(column)
        else:
            value = self._of_rows(column)
        if column.statistic.is_count and column.window is None:
            value = f"LEAST({value}, {LARGEST_TOTAL})"
        has_entity = " AND ".join(f"{name} IS NOT NULL" for name in self._ids)
        return f"CASE WHEN {has_entity} THEN {value} END"

    def _of_rows(self, column: HistoryColumn) -> str:
        match column.statistic:
            case names.ROWS:
                return self._count("rows", TICKS, EARLIER, column.window)
            case names.SINCE_ROW:
                return self._time_since("last_row", TICKS, EARLIER)
        raise NotImplementedError(column.statistic.name)

    def _of_amount(self, column: HistoryColumn) -> str:
        assert column.column is not None
        amount = amount_name(self._definition, column.column)
        name = amount.removeprefix(PREFIX)

        def mean(of: str, term: str, window: Length | None) -> str:
            count = self._count(f"{name}_count", amount, EARLIER, window)
            total = self._summed(f"{name}_{of}_{_span(window)}", self._windows.total(term, window))
            return _ratio(total, count)

        def mean_size(window: Length | None) -> str:
            return mean("sizes", f"ABS({amount})", window)

        window = column.window
        match column.statistic:
            case names.MEAN:
                return mean("total", amount, window)
            case names.OVER_MEAN:
                return _ratio(amount, mean_size(window))
            case names.TREND:
                return _ratio(mean_size(window), mean_size(None))
            case names.SPREAD:
                mean_square = mean("squares", f"{amount} * {amount}", window)
                return _ratio(f"SQRT({mean_square})", mean_size(window))
        raise NotImplementedError(column.statistic.name)

    def _of_labels(self, column: HistoryColumn) -> str:
        assert column.gap is not None
        known = Reach("known", max(column.gap.ticks, EARLIER.delay))
        match column.statistic:
            case names.EVENTS:
                return self._count("events", EVENT_AT, known, column.window)
            case names.EVENT_RATE:
                events = self._count("events", EVENT_AT, known, column.window)
                return _ratio(events, self._count("labels", LABEL_AT, known, column.window))
            case names.SINCE_EVENT:
                return self._time_since("last_event", EVENT_AT, known)
            case names.SINCE_NEGATIVE:
                return self._time_since("last_negative", NEGATIVE_AT, known)
            case names.STREAK:
                return self._streak(known)
            case names.SINCE_STREAK:
                since_start = self._time_since("streak_start", self._streak_start(), known)
                return f"CASE WHEN {self._streak(known)} > 0 THEN {since_start} END"
        raise NotImplementedError(column.statistic.name)

    def _streak(self, known: Reach) -> str:
        """The known events, less those up to the instant of the last known negative."""
        so_far = self._prepared("events_so_far", f"COUNT({EVENT_AT})", _SO_FAR)
        at_negative = f"CASE WHEN {NEGATIVE_AT} IS NOT NULL THEN {so_far} END"
        before_streak = self._largest("events_before_streak", at_negative, known)
        return f"{self._count('events', EVENT_AT, known, None)} - COALESCE({before_streak}, 0)"

    def _streak_start(self) -> str:
        """The time of an event that is the entity's first, or its first since a negative."""
        event = self._prepared("event_before", f"MAX({EVENT_AT})", EARLIER)
        negative = self._prepared("negative_so_far", f"MAX({NEGATIVE_AT})", _SO_FAR)
        return f"CASE WHEN {event} IS NULL OR {event} <= {negative} THEN {EVENT_AT} END"

    def _count(self, name: str, value: str, reach: Reach, window: Length | None) -> str:
        count = self._as_double(self._windows.count(value, reach, window))
        return self._summed(f"{name}_{_span(window)}", count)

    def _time_since(self, name: str, ticks: str, reach: Reach) -> str:
        age = f"{TICKS} - {self._largest(name, ticks, reach)}"
        return f"{self._as_double(age)} / {TICKS_PER_UNIT}"

    def _largest(self, name: str, value: str, reach: Reach) -> str:
        return self._summed(name, f"MAX({value}) OVER {self._windows.running(reach)}")

    def _summed(self, name: str, value: str) -> str:
        self._sums.columns[self._prefix + name] = value
        return self._prefix + name

    def _prepared(self, name: str, aggregate: str, reach: Reach) -> str:
        frame = self._windows.running(reach, self._preparation)
        self._preparation.columns[self._prefix + name] = f"{aggregate} OVER {frame}"
        return self._prefix + name

    def _as_double(self, value: str) -> str:
        return f"CAST({value} AS {self._sql.double_type})"


def _span(window: Length | None) -> str:
    return "ever" if window is None else window.in_name


def _ratio(numerator: str, denominator: str) -> str:
    """A division by 0 gives NULL. PostgreSQL would raise an error, as Spark does in ANSI mode."""
    return f"{numerator} / NULLIF({denominator}, 0)"
