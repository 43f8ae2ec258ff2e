"""Loading a table, and any test file, for a study or a sweep."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from rareodds._core.draws import by_key
from rareodds._core.errors import InputError
from rareodds._core.results import Finding
from rareodds._core.rows import Rows
from rareodds._core.rules import Rule
from rareodds._core.types import Ints
from rareodds._files.cells import Kind
from rareodds._files.memory import memory_limit
from rareodds._files.table import Table
from rareodds._models.streaming import memory_per_row
from rareodds.cli._arguments import opened
from rareodds.cli._console import Progress
from rareodds.cli._features import Features, check_rule_columns
from rareodds.cli._flags import Learning, Outcome, Reading, Testing
from rareodds.cli._labelled import Labelled, Part, as_arguments, no_rows
from rareodds.cli._reports import report_files

# The kinds under which a test file's column holds whatever the training file's might.
_WIDEST: dict[Kind, Kind] = {"empty": "float", "integer": "float", "date": "datetime"}


@dataclass(frozen=True)
class Request:
    """What a study and a sweep are both told."""

    data: str
    outcome: Outcome
    learning: Learning
    testing: Testing
    reading: Reading
    out: Path
    as_json: bool
    #: What the report says of the data, in place of the file's name.
    about: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Loaded:
    """The rows in memory, as the arguments of `study` and `sweep`."""

    arguments: dict[str, Any]
    typed: pa.Table
    positions: Ints
    ids: pa.Table | None
    #: The share of the negatives that was read, if the table is larger than memory.
    thinned: float
    about: dict[str, str]

    def scaled(self, keep: float) -> float:
        """A share of the table's negatives, as a share of those that were read."""
        if keep > self.thinned:
            raise InputError(
                f"A sample of {100 * keep:g}% of the negatives won't fit in memory.",
                f"--keep {self.thinned:g} would fit.",
            )
        return keep / self.thinned

    def findings(self) -> tuple[Finding, ...]:
        """Say if the table was thinned."""
        if self.thinned == 1:
            return ()
        message = (
            f"The table is larger than memory, so only {100 * self.thinned:g}% of its negatives "
            "were "
            "read. The figures are weighted back to the whole table."
        )
        return (
            Finding(
                "thinned_on_reading", "info", message, "More memory would narrow the intervals."
            ),
        )


def load(
    table: Table, request: Request, rule: Rule | float, extra: list[str], step: Progress
) -> Loaded:
    """Read the features and the `extra` columns, and only some negatives if memory is short."""
    testing, seed = request.testing, request.learning.seed
    labelled = Labelled(table, request.outcome)
    features = Features.choose(labelled, request.learning, rule)
    column = labelled.count(step)
    names = list(dict.fromkeys(features.columns + extra))
    raw = [features.id] if features.id else []
    thinned = _share_that_fits(labelled, features, request)
    step(f"reading {table.label}")
    parts = table.retrying(lambda: _read(labelled, names, raw, rule, thinned, seed))
    typed, ids = _columns(parts, names, raw)
    mask = None
    if testing.test is not None:
        with opened(testing.test, request.reading, report_files(request.out), step) as other:
            held = Labelled(other, request.outcome)
            held.count(step, like=column)
            theirs, their_ids = ([other.find(name) for name in each] for each in (names, raw))
            kinds = {their: table.types.kind(own) for own, their in zip(names, theirs, strict=True)}
            other.types.force(
                {name: _WIDEST.get(kind, kind) for name, kind in kinds.items() if kind}
            )
            other.types.usual_date_order = table.types.date_order
            more = other.retrying(lambda: _read(held, theirs, their_ids, rule, thinned, seed + 1))
        their_typed, their_ids_table = _columns(more, theirs, their_ids)
        mask = np.arange(len(typed) + len(their_typed)) >= len(typed)
        typed, parts = _stacked(typed, their_typed), parts + more
        ids = None if ids is None else _stacked(ids, their_ids_table)
    rows = Rows.joined([part.rows for part in parts])
    arguments = as_arguments(rows) | {
        "X": typed.select(features.columns),
        "y": column.labels.classes[np.concatenate([part.codes for part in parts])],
        "estimator": features.learner,
        "pos_label": column.labels.positive,
        "test": mask,
        "gap": request.learning.gap,
        "random_state": seed,
        "progress": step,
    }
    arguments |= {name: getattr(testing, name) for name in ("test_size", "test_from", "skip_full")}
    about = {"data": Path(table.label).name, "target": labelled.target, **request.about}
    positions = np.concatenate([part.positions for part in parts])
    return Loaded(arguments, typed, positions, ids, thinned, about)


def _share_that_fits(labelled: Labelled, features: Features, request: Request) -> float:
    """1 if the whole table fits in memory, and else a round share of the negatives that does."""
    column, memory = labelled.column, memory_limit(request.learning.memory)
    per_row = memory_per_row(features.row_bytes(labelled.table))
    room = (memory / per_row - column.positives) / column.negatives
    if room >= 1:
        return 1.0
    needed = (column.positives + column.negatives) * per_row
    cause = f"All rows need about {needed / 1e6:,.0f} MB, and {memory / 1e6:,.0f} MB are available."
    if room <= 0:
        raise InputError(
            cause, "Even the positives alone won't fit: drop columns, or use more memory."
        )
    if not request.testing.skip_full:
        raise InputError(cause, "Add --skip-full, which reads only as many negatives as fit.")
    unit = 10 ** np.floor(np.log10(room))
    return float(f"{room // unit * unit:.1g}")


def _read(
    labelled: Labelled,
    names: list[str],
    raw: list[str],
    rule: Rule | float,
    thinned: float,
    seed: int,
) -> list[Part]:
    parts = []
    for part in labelled.parts(names, raw):
        check_rule_columns(rule, part)
        if thinned < 1:
            kept = np.flatnonzero(part.rows.y | (by_key(part.positions, "read", seed) < thinned))
            rows = part.rows.take(kept).thinned(thinned)
            part = Part(part.positions[kept], part.codes[kept], rows, part.batch.take(kept))
        parts.append(part)
    labelled.note_late()
    if not parts:
        raise no_rows(labelled.table.label)
    return parts


def _columns(parts: list[Part], names: list[str], raw: list[str]) -> tuple[pa.Table, Any]:
    typed = pa.concat_tables(part.batch.typed.select(names) for part in parts)
    return typed, pa.concat_tables(part.batch.raw.select(raw) for part in parts) if raw else None


def _stacked(first: pa.Table, second: pa.Table) -> pa.Table:
    """The test file's rows below the training file's, in the training file's types."""
    columns = {}
    for name, own, their in zip(first.column_names, first.columns, second.columns, strict=True):
        try:
            if pa.types.is_integer(own.type) and pa.types.is_floating(their.type):
                own = own.cast(pa.float64(), safe=False)
            if pa.types.is_date(own.type) and pa.types.is_timestamp(their.type):
                own = own.cast(their.type)
            own = own.cast(own.type.value_type) if pa.types.is_dictionary(own.type) else own
            columns[name] = pa.chunked_array(own.chunks + their.cast(own.type).chunks, own.type)
        except pa.ArrowException:
            raise InputError(
                f"Column {name!r} holds {own.type} in the training file and {their.type} in the "
                "test file.",
                "Export both alike, or --drop it.",
            ) from None
    return pa.table(columns)
