"""Sampling a file, or writing the query that samples a table in the same way."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from rareodds._core import checks
from rareodds._core.draws import by_key
from rareodds._core.errors import InputError
from rareodds._core.rate_spec import KEEP_RATE, RateSpec
from rareodds._core.results import Result, unlisted
from rareodds._core.types import Rate
from rareodds._export.sql.dialects import dialect_named
from rareodds._export.sql.sampling import SampleQuery
from rareodds._files.copying import Copier
from rareodds._files.data_file import DataFile
from rareodds._files.ids import by_id, whole_ids
from rareodds._files.labelled import LabelledTable
from rareodds._files.labels import UNLABELLED
from rareodds._files.options import Roles
from rareodds._files.rate_column import RateColumn, series
from rareodds._files.table import Batch
from rareodds._files.writing import Output


@dataclass(frozen=True)
class SampleOptions:
    """What to sample. With an `id`, a row's luck follows from it and not from its position."""

    roles: Roles
    #: A number, a column, or rates by segment.
    keep: str
    id: str | None = None
    seed: int = 0


@dataclass(frozen=True, kw_only=True)
class SampleSummary(Result):
    """What was drawn."""

    rows_read: int
    rows_written: int
    positives: int
    negatives_kept: int
    pos_label: Any
    negatives: int = unlisted()


def sample_file(data: DataFile, options: SampleOptions, output: Output) -> SampleSummary:
    """Stream the table to a smaller one."""
    with data.opened([Path(output.name)]) as table:
        earlier = table.look_up(KEEP_RATE)
        roles = replace(options.roles, keep_rate=options.roles.keep_rate or earlier)
        labelled = LabelledTable(table, roles, [earlier or ""])
        keep = RateColumn(options.keep, "--keep", table)
        identifier = options.id and table.find(options.id)
        column = labelled.count()
        picks = [(KEEP_RATE if name == earlier else name,) * 2 for name in table.names]
        picks += [] if earlier else [(KEEP_RATE, KEEP_RATE)]
        copier = Copier(table, output, {KEEP_RATE: pa.float64()}, picks)
        data.observer.step("sampling")
        written = table.retrying(lambda: _stream(labelled, keep, identifier, options.seed, copier))
    return SampleSummary(
        rows_read=column.positives + column.negatives + column.unlabelled,
        rows_written=written,
        positives=column.positives,
        negatives_kept=written - column.positives,
        pos_label=column.labels.positive,
        negatives=column.negatives,
    )


def sample_query(options: SampleOptions, dialect: str, table: str) -> str:
    """The query that draws the same rows in a warehouse."""
    if options.id is None:
        raise InputError("A query draws by a hash of each row's id.", "Add --id COL.")
    roles = options.roles
    earlier = None if roles.keep_rate is None else RateSpec.parse(roles.keep_rate, "--keep-rate")
    query = SampleQuery(
        target=roles.target,
        positive=roles.positive,
        keep=RateSpec.parse(options.keep, "--keep"),
        id=options.id,
        seed=options.seed,
        incoming=earlier,
        skip_unlabelled=roles.skip_unlabelled,
    )
    return query.text(dialect_named(dialect), table)


def _stream(
    labelled: LabelledTable, keep: RateColumn, identifier: str | None, seed: int, copier: Copier
) -> int:
    column, before = labelled.column, labelled.rate
    rates = [keep, *([before] if before else [])]
    ids = [identifier] if identifier else []
    typed = [*(name for rate in rates for name in rate.typed), *ids]
    raw = [labelled.target, *ids, *(name for rate in rates for name in rate.raw)]
    written = 0
    with copier.writing() as write:
        for batch in copier.batches(typed, raw):
            codes, positions = column.codes(batch.raw[labelled.target].chunk(0)), batch.positions
            if column.unlabelled:
                usable = np.flatnonzero(codes != UNLABELLED)
                batch, codes, positions = batch.take(usable), codes[usable], positions[usable]
            y = codes == column.labels.index
            with checks.rows_at(positions):
                rate = keep.of(batch)
                incoming = 1.0 if before is None else _incoming(before, batch, y)
                if identifier is None:
                    number = by_key(positions, "sample", seed, incoming)
                else:
                    values, cells = batch.typed[identifier], batch.raw[identifier]
                    own = whole_ids(values.combine_chunks(), cells.combine_chunks())
                    number = by_id(own, identifier, "sample", seed, incoming)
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
