"""``rareodds sample``."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from rareodds._core import checks
from rareodds._core.draws import by_key
from rareodds._core.errors import InputError
from rareodds._core.rates import KEEP_RATE, RateSpec
from rareodds._core.types import Rate
from rareodds._files.ids import by_id
from rareodds._files.labels import UNLABELLED
from rareodds._files.rates import RateColumn, series
from rareodds._files.table import Batch
from rareodds._files.writing import Output
from rareodds._sql.dialects import dialect_named
from rareodds._sql.sampling import SampleQuery
from rareodds.cli._arguments import opened
from rareodds.cli._console import progress, say_sql
from rareodds.cli._copying import Copier, tell
from rareodds.cli._flags import Outcome, Reading
from rareodds.cli._labelled import Labelled


@dataclass(frozen=True)
class Draw:
    """What to sample."""

    outcome: Outcome
    keep: str
    id: str | None
    seed: int


def run_sample(
    data: str, reading: Reading, draw: Draw, out: str, excel: bool, as_json: bool
) -> None:
    """Stream the table to a smaller one."""
    output = Output(out, excel)
    with progress() as step, opened(data, reading, [Path(out)], step) as table:
        earlier = table.look_up(KEEP_RATE)
        outcome = replace(draw.outcome, keep_rate=draw.outcome.keep_rate or earlier)
        labelled = Labelled(table, outcome, [earlier or ""])
        keep = RateColumn(draw.keep, "--keep", table)
        identifier = draw.id and table.find(draw.id)
        labelled.count(step)
        picks = [(KEEP_RATE if name == earlier else name,) * 2 for name in table.names]
        picks += [] if earlier else [(KEEP_RATE, KEEP_RATE)]
        copier = Copier(table, output, {KEEP_RATE: pa.float64()}, picks)
        step("sampling")
        counts = table.retrying(lambda: _stream(labelled, keep, identifier, draw.seed, copier))
    column = labelled.column
    summary = {
        "rows_read": column.positives + column.negatives + column.unlabelled,
        "rows_written": counts,
        "positives": column.positives,
        "negatives_kept": counts - column.positives,
        "pos_label": column.labels.positive,
    }
    line = (
        f"Kept all {column.positives:,} rows of the event {column.labels.positive!r} and "
        f"{counts - column.positives:,} of {column.negatives:,} others."
    )
    tell(output, line, summary, as_json)


def print_query(draw: Draw, dialect: str, table: str) -> None:
    """Print the query that draws the same rows in the warehouse."""
    if draw.id is None:
        raise InputError("A query draws by a hash of each row's id.", "Add --id COL.")
    outcome = draw.outcome
    earlier = (
        None if outcome.keep_rate is None else RateSpec.parse(outcome.keep_rate, "--keep-rate")
    )
    keep = RateSpec.parse(draw.keep, "--keep")
    query = SampleQuery(
        outcome.target, outcome.positive, keep, draw.id, draw.seed, earlier, outcome.skip_unlabelled
    )
    say_sql(query.text(dialect_named(dialect), table))


def _stream(
    labelled: Labelled, keep: RateColumn, identifier: str | None, seed: int, copier: Copier
) -> int:
    column, before = labelled.column, labelled.rate
    rates = [keep, *([before] if before else [])]
    typed = [name for rate in rates for name in rate.typed] + ([identifier] if identifier else [])
    raw = [labelled.target, *(name for rate in rates for name in rate.raw)]
    written = 0
    with copier.writing() as write:
        for batch in copier.batches(typed, raw):
            codes, positions = column.codes(batch.raw[labelled.target].chunk(0)), batch.positions
            if column.unlabelled:
                usable = np.flatnonzero(codes != UNLABELLED)
                batch, codes, positions = batch.take(usable), codes[usable], positions[usable]
            y = codes == column.labels.index
            with checks.rows_at(positions):
                rate, incoming = (
                    keep.of(batch),
                    1.0 if before is None else _incoming(before, batch, y),
                )
                if identifier is None:
                    number = by_key(positions, "sample", seed, incoming)
                else:
                    ids = batch.typed[identifier].combine_chunks()
                    number = by_id(ids, identifier, "sample", seed, incoming)
            kept = np.flatnonzero(y | (number < rate))
            write(batch.take(kept), {KEEP_RATE: np.broadcast_to(rate * incoming, len(y))[kept]})
            written += len(kept)
    return written


def _incoming(before: RateColumn, batch: Batch, y: Any) -> Rate:
    """The earlier rates. A positive keeps its own, so that the product reveals nothing new."""
    if not before.typed:
        return before.of(batch)
    own = checks.numbers(series(batch.typed, before.typed[0]), before.flag)
    return before.of(batch, ignore=y & ~((own > 0) & (own <= 1)))
