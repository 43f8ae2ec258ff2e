"""The query that draws the rows that ``rareodds sample --id`` draws from a file."""

from dataclasses import dataclass

from rareodds._core.draws import HASH_RANGE, RATE_UNITS, salt
from rareodds._core.labels import EMPTY_LABELS, label_key
from rareodds._core.rate_spec import KEEP_RATE, RateSpec
from rareodds._export.sql.dialects import PREFIX, SqlDialect
from rareodds._export.sql.rate_expression import folded, rate_expression

EVENT, INCOMING, KEEP, NUMBER = (PREFIX + name for name in ("event", "incoming", "keep", "number"))
KEPT = f"{EVENT} = 1 OR ({EVENT} = 0 AND {NUMBER} < {KEEP})"
RATE = f"{KEEP} * {INCOMING}"

_FLOATS = "'float', 'double', 'real', 'double precision'"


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
        """The columns from which `KEPT` and `RATE` follow."""
        incoming = sql.number(1)
        if self.incoming is not None:
            incoming = rate_expression(sql, self.incoming, excused=f"{EVENT} <> 0")
        identifier = sql.name(self.id)
        key = sql.as_text(f"CAST(FLOOR({INCOMING} * {RATE_UNITS} + {sql.number(0.5)}) AS BIGINT)")
        text = (
            f"{sql.string(salt('sample', self.seed))} || {key} || ':' || {sql.as_text(identifier)}"
        )
        number = (
            f"CASE WHEN {identifier} IS NULL OR {sql.type_of(identifier)} IN ({_FLOATS}) "
            f"THEN {sql.fail('an id must be a whole number or text', identifier)} "
            f"ELSE {sql.hash(text)} / {sql.number(HASH_RANGE)} END"
        )
        return [
            {EVENT: event_expression(sql, self.target, self.positive, self.skip_unlabelled)},
            {INCOMING: incoming, KEEP: rate_expression(sql, self.keep)},
            {NUMBER: number},
        ]

    def text(self, sql: SqlDialect, table: str) -> str:
        """The whole query."""
        stages, earlier = self.stages(sql), self.incoming
        if earlier is not None and earlier.column == KEEP_RATE and not earlier.segments:
            return sql.replacing(table, stages, KEEP_RATE, RATE, KEPT)
        return sql.query(table, stages, {KEEP_RATE: RATE}, KEPT)


def event_expression(sql: SqlDialect, target: str, positive: str | None, skip: bool) -> str:
    """1 for the event, 0 for the others, and -1 for a row with no label if those are skipped."""
    label, column = folded(sql, target), sql.name(target)

    def among(*labels: object) -> str:
        spellings: list[str] = []
        for key in map(label_key, labels):
            whole = [str(int(key)), f"{int(key)}.0"] if isinstance(key, int) else [str(key)]
            spellings += whole + {0: ["false"], 1: ["true"]}.get(key, [])
        return f"{label} IN ({', '.join(map(sql.string, spellings))})"

    empty = f"{column} IS NULL OR {label} IN ({', '.join(map(sql.string, EMPTY_LABELS))})"
    cases = [f"WHEN {empty} THEN {'-1' if skip else sql.fail('a row has no label', column)}"]
    if positive is not None:
        return f"CASE {cases[0]} WHEN {among(positive)} THEN 1 ELSE 0 END"
    unclear = sql.fail("name the event with --positive, since this label is not 0 or 1", column)
    return f"CASE {cases[0]} WHEN {among(1)} THEN 1 WHEN {among(0, -1)} THEN 0 ELSE {unclear} END"
