"""The query that draws the rows that ``rareodds sample --id`` draws from a file."""

from dataclasses import dataclass

from rareodds._core.label_counts import EMPTY_LABELS, label_key
from rareodds._core.random_numbers import HASH_RANGE, RATE_UNITS, salt
from rareodds._core.rate_spec import KEEP_RATE, RateSpec
from rareodds._core.spelling import number_in
from rareodds._export.sql.dialects import PREFIX, SqlDialect
from rareodds._export.sql.rate_expression import folded, rate_expression

# The query's intermediate columns.
#: The label as folded text, and as a number if it spells one.
LABEL = PREFIX + "label"
LABEL_NUMBER = PREFIX + "label_number"
#: 1 for an event, 0 for a negative, and -1 for a row with no label that is skipped.
EVENT = PREFIX + "event"
#: The keep rate at which the row reached this table.
INCOMING = PREFIX + "incoming"
#: The keep rate that this query applies.
KEEP = PREFIX + "keep"
#: The row's random number in [0, 1), which follows from its id.
NUMBER = PREFIX + "number"

#: The condition that a row is in the sample.
KEPT = f"{EVENT} = 1 OR ({EVENT} = 0 AND {NUMBER} < {KEEP})"
#: The keep rate that the sample records.
RATE = f"{KEEP} * {INCOMING}"

# Engines write these types in different ways, so their text can't be hashed as an id.
_TYPES_UNFIT_FOR_IDS = "^(float|double|real|date|time|bool)"
# The same holds for these types, if a value has a fraction.
_DECIMAL_TYPES = "^(decimal|numeric)"
# Engines write booleans as words, which are the same labels as these numbers.
_BOOLEAN_WORDS = {"0": "false", "1": "true"}


@dataclass(frozen=True)
class SampleQuery:
    """The settings of a query that keeps every event and a share of the negatives."""

    target: str
    #: The event's label. None if the labels are 0 and 1, or -1 and 1.
    positive: str | None
    keep: RateSpec
    #: The column whose value decides a row's random number.
    id: str
    seed: int
    #: The keep rate of a table that is an extract already.
    incoming: RateSpec | None = None
    skip_unlabelled: bool = False
    #: Whether the target is a count, so that a row is an event if that is above 0.
    has_counts: bool = False

    def stages(self, sql: SqlDialect) -> list[dict[str, str]]:
        """The columns from which `KEPT` and `RATE` follow, once `EVENT` is known."""
        incoming = sql.number(1)
        if self.incoming is not None:
            incoming = rate_expression(sql, self.incoming, needs_no_rate=f"{EVENT} <> 0")
        return [
            {INCOMING: incoming, KEEP: rate_expression(sql, self.keep)},
            {NUMBER: self._random_number(sql)},
        ]

    def text(self, sql: SqlDialect, table: str) -> str:
        """The whole query."""
        if self.has_counts:
            stages = count_stages(sql, self.target, self.skip_unlabelled)
        else:
            stages = event_stages(sql, self.target, self.positive, self.skip_unlabelled)
        stages += self.stages(sql)
        incoming = self.incoming
        if incoming is not None and incoming.column == KEEP_RATE and not incoming.segments:
            # The table has the column that the sample records its rates in, so that is updated.
            return sql.replacing(table, stages, KEEP_RATE, RATE, KEPT)
        return sql.query(table, stages, {KEEP_RATE: RATE}, KEPT)

    def _random_number(self, sql: SqlDialect) -> str:
        """The hash of ``sample:seed:rate:id``, scaled to [0, 1). An unfit id stops the query."""
        row_id = sql.column(self.id)
        id_text = sql.as_text(row_id)
        id_type = sql.type_of(row_id)
        has_unfit_type = sql.matches(id_type, _TYPES_UNFIT_FOR_IDS)
        has_fraction = f"{sql.matches(id_type, _DECIMAL_TYPES)} AND {sql.matches(id_text, '[.]')}"

        rate_key = f"CAST(FLOOR({INCOMING} * {RATE_UNITS} + {sql.number(0.5)}) AS BIGINT)"
        salt_text = sql.string(salt("sample", self.seed))
        to_hash = f"{salt_text} || {sql.as_text(rate_key)} || ':' || {id_text}"
        return (
            f"CASE WHEN {row_id} IS NULL OR {has_unfit_type} OR ({has_fraction}) "
            f"THEN {sql.fail('an id must be a whole number or text', row_id)} "
            f"ELSE {sql.hash(to_hash)} / {sql.number(HASH_RANGE)} END"
        )


def event_stages(
    sql: SqlDialect, target: str, positive: object, skip_unlabelled: bool
) -> list[dict[str, str]]:
    """The stages that read the label and end with `EVENT`."""
    column = sql.column(target)
    if_empty = "-1" if skip_unlabelled else sql.fail("a row has no label", column)
    if positive is None:
        is_event = _is_label(sql, 1)
        problem = "name the event with --positive, since this label is not 0 or 1"
        is_negative = f"{_is_label(sql, 0)} OR {_is_label(sql, -1)}"
        other_cases = f"WHEN {is_negative} THEN 0 ELSE {sql.fail(problem, column)}"
    else:
        is_event = _is_label(sql, positive)
        other_cases = "ELSE 0"
    return _stages_to_event(sql, target, if_empty, is_event, other_cases)


def count_stages(sql: SqlDialect, target: str, skip_unlabelled: bool) -> list[dict[str, str]]:
    """The stages that read a count and end with `EVENT`. Anything but a count stops the query."""
    column = sql.column(target)
    if_empty = "-1" if skip_unlabelled else sql.fail("a row has no count", column)
    is_whole = f"{LABEL_NUMBER} = FLOOR({LABEL_NUMBER})"
    is_event = f"{_is_label(sql, 1)} OR ({LABEL_NUMBER} > 0 AND {is_whole})"
    refusal = sql.fail("a count must be a whole number of 0 or more", column)
    other_cases = f"WHEN {_is_label(sql, 0)} THEN 0 ELSE {refusal}"
    return _stages_to_event(sql, target, if_empty, is_event, other_cases)


def _stages_to_event(
    sql: SqlDialect, target: str, if_empty: str, is_event: str, other_cases: str
) -> list[dict[str, str]]:
    empty_labels = ", ".join(map(sql.comparable_string, EMPTY_LABELS))
    is_empty = f"{LABEL} IS NULL OR {LABEL} IN ({empty_labels})"
    event = f"CASE WHEN {is_empty} THEN {if_empty} WHEN {is_event} THEN 1 {other_cases} END"
    return [
        {LABEL: folded(sql, target)},
        {LABEL_NUMBER: sql.number_in(LABEL)},
        {EVENT: event},
    ]


def _is_label(sql: SqlDialect, label: object) -> str:
    """Whether a row has this label, as `label_key` tells: 1 is also 1.00 and true."""
    key = label_key(label)
    text = str(int(key)) if isinstance(key, bool) else str(key)
    same_text = f"{LABEL} = {sql.comparable_string(_BOOLEAN_WORDS.get(text, text))}"
    number = number_in(text)
    if number is None:
        return same_text
    return f"({same_text} OR {LABEL_NUMBER} = {sql.number(number)})"
