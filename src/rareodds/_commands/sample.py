"""`rareodds sample`: drawing an extract from a file, or writing the query that draws it in SQL."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from rareodds._core import checks
from rareodds._core.random_numbers import random_by_key
from rareodds._core.rate_spec import KEEP_RATE, RateSpec
from rareodds._core.rows import Rows
from rareodds._export.sql.dialects import dialect_named
from rareodds._export.sql.sampling import SampleQuery
from rareodds._files.data_file import DataFile
from rareodds._files.options import Roles
from rareodds._files.roles.count_column import refuse_flags_of_labels
from rareodds._files.roles.ids import as_whole_numbers_if_exact, random_by_id
from rareodds._files.roles.label_column import UNLABELLED
from rareodds._files.roles.labelled import LabelledTable
from rareodds._files.roles.rate_column import RateColumn
from rareodds._files.table import Batch, Table, named_series
from rareodds._files.writing.copying import Copier, under_own_names
from rareodds._files.writing.output import Output
from rareodds._support.errors import InputError
from rareodds._support.findings.finding import Finding
from rareodds._support.results import Result, hidden_field
from rareodds._support.types import Bools, Floats, Ints, Rate


@dataclass(frozen=True)
class SampleOptions:
    """What to sample."""

    roles: Roles
    #: The keep rate of this draw: a number, the name of a column, or rates by segment.
    keep: str
    #: The column from which a row's random number follows. By default it follows from its position.
    id: str | None = None
    seed: int = 0


@dataclass(frozen=True, kw_only=True)
class SampleSummary(Result):
    """How many rows were read, and how many were kept."""

    rows_read: int
    rows_written: int
    positives: int
    negatives_kept: int
    pos_label: Any
    findings: list[Finding]
    negatives: int = hidden_field()


def sample_file(data: DataFile, options: SampleOptions, output: Output) -> SampleSummary:
    """Write every event and a share of the negatives, each with its keep rate.

    The file may be an extract itself. Its rows' incoming keep rates are then multiplied by the new
    ones, so that the output still stands for the population.
    """
    with data.opened([Path(output.name)], [options.roles.target]) as table:
        existing_rate_column = table.look_up(KEEP_RATE)
        roles = replace(options.roles, keep_rate=options.roles.keep_rate or existing_rate_column)
        also_named = [existing_rate_column] if existing_rate_column else []
        labelled = LabelledTable(table, roles, also_named)
        keep = RateColumn(options.keep, "--keep", table)
        id_column = table.find_if_named(options.id)
        label_column = labelled.count_labels()
        copier = _copier_for_extract(table, output, existing_rate_column)
        data.observer.step("sampling")
        rows_written = _write_extract(copier, labelled, keep, id_column, options.seed)
    return SampleSummary(
        rows_read=label_column.positives + label_column.negatives + label_column.unlabelled,
        rows_written=rows_written,
        positives=label_column.positives,
        negatives_kept=rows_written - label_column.positives,
        pos_label=label_column.labels.positive,
        findings=list(data.findings),
        negatives=label_column.negatives,
    )


def sample_query(options: SampleOptions, dialect: str, table: str) -> str:
    """Return the query that draws the same rows from a table in a warehouse."""
    if options.id is None:
        raise InputError("A query draws by a hash of each row's id.", "Add --id COL.")
    roles = options.roles
    refuse_flags_of_labels(roles)
    incoming_rate = None
    if roles.keep_rate is not None:
        incoming_rate = RateSpec.parse(roles.keep_rate, "--keep-rate")
    query = SampleQuery(
        target=roles.target,
        positive=roles.positive,
        keep=RateSpec.parse(options.keep, "--keep"),
        id=options.id,
        seed=options.seed,
        incoming=incoming_rate,
        skip_unlabelled=roles.skip_unlabelled,
        has_counts=roles.has_counts,
    )
    return query.text(dialect_named(dialect), table)


def _copier_for_extract(table: Table, output: Output, existing_rate_column: str | None) -> Copier:
    """Copy all columns. The new keep rates take the place of the old ones, or else come last."""
    if existing_rate_column is None:
        names = [*table.names, KEEP_RATE]
    else:
        names = [KEEP_RATE if name == existing_rate_column else name for name in table.names]
    return Copier(table, output, {KEEP_RATE: pa.float64()}, under_own_names(names))


def _write_extract(
    copier: Copier, labelled: LabelledTable, keep: RateColumn, id_column: str | None, seed: int
) -> int:
    """Draw from each batch, and write the rows that are kept. Return their number."""
    label_column = labelled.label_column
    typed, raw = _columns_to_read(labelled, keep, id_column)
    rows_written = 0
    # This comes before the output is opened, so that a faulty file prints not even a header.
    batches = copier.batches(typed, raw)
    with copier.writing() as write:
        for batch in batches:
            positions = batch.positions
            class_indices = label_column.class_indices_in(batch)
            if label_column.unlabelled:
                with_label = np.flatnonzero(class_indices != UNLABELLED)
                batch = batch.take(with_label)
                positions = positions[with_label]
                class_indices = class_indices[with_label]
            y = class_indices == label_column.labels.index

            with checks.rows_at(positions):
                # A fault in a zero that is dropped here could never be found again.
                labelled.with_counts_of(batch, Rows(y))
                new_rate = keep.rates_of(batch)
                incoming_rate = _incoming_rates(labelled.keep_rate, batch, y)
                random_numbers = _random_numbers(batch, positions, id_column, seed, incoming_rate)
            kept = np.flatnonzero(y | (random_numbers < new_rate))
            overall_rates = np.broadcast_to(new_rate * incoming_rate, len(y))
            write(batch.take(kept), {KEEP_RATE: overall_rates[kept]})
            rows_written += len(kept)
    return rows_written


def _columns_to_read(
    labelled: LabelledTable, keep: RateColumn, id_column: str | None
) -> tuple[list[str], list[str]]:
    """Return the typed and the raw columns that the draw needs."""
    ids = [id_column] if id_column else []
    return [*keep.typed, *labelled.typed, *ids], [*labelled.raw, *ids, *keep.raw]


def _incoming_rates(rate_column: RateColumn | None, batch: Batch, y: Bools) -> Rate:
    """Return the keep rates with which the rows came into the file.

    An event needs no rate, but keeps one that is valid. If all events were given 1, the column of
    keep rates would give the label away.
    """
    if rate_column is None:
        return 1.0
    if not rate_column.typed:
        return rate_column.rates_of(batch)
    rates = checks.numbers(named_series(batch.typed, rate_column.typed[0]), rate_column.flag)
    is_valid = (rates > 0) & (rates <= 1)
    return rate_column.rates_of(batch, ignore=y & ~is_valid)


def _random_numbers(
    batch: Batch, positions: Ints, id_column: str | None, seed: int, incoming_rate: Rate
) -> Floats:
    """Return each row's number in [0, 1), which follows from its id or else from its position."""
    if id_column is None:
        return random_by_key(positions, "sample", seed, incoming_rate)
    typed_ids = batch.typed[id_column].combine_chunks()
    cells = batch.raw[id_column].combine_chunks()
    ids = as_whole_numbers_if_exact(typed_ids, cells)
    return random_by_id(ids, id_column, "sample", seed, incoming_rate)
