"""The query that draws the rows that ``rareodds sample --id`` draws from a file."""

from dataclasses import dataclass

from rareodds._core.draws import HASH_RANGE, RATE_UNITS, salt
from rareodds._core.labels import EMPTY_LABELS, label_key
from rareodds._core.rate_spec import KEEP_RATE, RateSpec
from rareodds._core.spelling import number_in
from rareodds._export.sql.dialects import PREFIX, SqlDialect
from rareodds._export.sql.rate_expression import folded, rate_expression

EVENT, INCOMING, KEEP, NUMBER = (PREFIX + name for name in ("event", "incoming", "keep", "number"))
KEPT = f"{EVENT} = 1 OR ({EVENT} = 0 AND {NUMBER} < {KEEP})"
RATE = f"{KEEP} * {INCOMING}"

LABEL, LABEL_NUMBER = PREFIX + "label", PREFIX + "label_number"

# Engines write these types in different ways, and so they do decimals with a fraction.
_NO_IDS, _DECIMALS = "^(float|double|real|date|time|bool)", "^(decimal|numeric)"


@dataclass(frozen=True)
class SampleQuery:
    """What to sample."""

    target: str
    positive: str | None
    keep: RateSpec
    id: str
    seed: int
    incoming: RateSpec | None = None
    skip_unlabelled: bool = False

    def stages(self, sql: SqlDialect) -> list[dict[str, str]]:
        """The columns from which `KEPT` and `RATE` follow, once `EVENT` is known."""
        incoming = sql.number(1)
        if self.incoming is not None:
            incoming = rate_expression(sql, self.incoming, excused=f"{EVENT} <> 0")
        identifier = sql.column(self.id)
        kind, dotted = sql.type_of(identifier), sql.matches(sql.as_text(identifier), "[.]")
        unfit = f"{sql.matches(kind, _NO_IDS)} OR ({sql.matches(kind, _DECIMALS)} AND {dotted})"
        key = sql.as_text(f"CAST(FLOOR({INCOMING} * {RATE_UNITS} + {sql.number(0.5)}) AS BIGINT)")
        text = (
            f"{sql.string(salt('sample', self.seed))} || {key} || ':' || {sql.as_text(identifier)}"
        )
        number = (
            f"CASE WHEN {identifier} IS NULL OR {unfit} "
            f"THEN {sql.fail('an id must be a whole number or text', identifier)} "
            f"ELSE {sql.hash(text)} / {sql.number(HASH_RANGE)} END"
        )
        return [
            {INCOMING: incoming, KEEP: rate_expression(sql, self.keep)},
            {NUMBER: number},
        ]

    def text(self, sql: SqlDialect, table: str) -> str:
        """The whole query."""
        stages, earlier = [*self._event_stages(sql), *self.stages(sql)], self.incoming
        if earlier is not None and earlier.column == KEEP_RATE and not earlier.segments:
            return sql.replacing(table, stages, KEEP_RATE, RATE, KEPT)
        return sql.query(table, stages, {KEEP_RATE: RATE}, KEPT)

    def _event_stages(self, sql: SqlDialect) -> list[dict[str, str]]:
        """1 for the event, 0 for the others, and -1 for a row with no label that is skipped."""
        column = sql.column(self.target)
        empty = f"{LABEL} IS NULL OR {LABEL} IN ({', '.join(map(sql.string, EMPTY_LABELS))})"
        unlabelled = "-1" if self.skip_unlabelled else sql.fail("a row has no label", column)
        if self.positive is None:
            unclear = sql.fail(
                "name the event with --positive, since this label is not 0 or 1", column
            )
            others = f"WHEN {_is_label(sql, 0)} OR {_is_label(sql, -1)} THEN 0 ELSE {unclear}"
        else:
            others = "ELSE 0"
        event = _is_label(sql, 1 if self.positive is None else self.positive)
        return [
            {LABEL: folded(sql, self.target)},
            {LABEL_NUMBER: sql.number_in(LABEL)},
            {EVENT: f"CASE WHEN {empty} THEN {unlabelled} WHEN {event} THEN 1 {others} END"},
        ]


def _is_label(sql: SqlDialect, label: object) -> str:
    """Whether a row has this label, as `label_key` tells: 1 is also 1.00 and true."""
    key = label_key(label)
    text = str(int(key)) if isinstance(key, bool) else str(key)
    test = f"{LABEL} = {sql.string({'0': 'false', '1': 'true'}.get(text, text))}"
    number = number_in(text)
    return test if number is None else f"({test} OR {LABEL_NUMBER} = {sql.number(number)})"
