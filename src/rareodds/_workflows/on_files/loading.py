"""Loading a table, and any test file, for a study or a sweep."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from rareodds._core.draws import by_key
from rareodds._core.errors import InputError
from rareodds._core.memory import memory_limit
from rareodds._core.results import Finding
from rareodds._core.rows import Rows
from rareodds._core.rules import Rule
from rareodds._core.types import Ints
from rareodds._files.cells import Kind
from rareodds._files.data_file import DataFile
from rareodds._files.labelled import LabelledTable, Part, as_arguments, no_rows
from rareodds._files.options import Roles
from rareodds._files.row_source import row_bytes
from rareodds._files.rule_columns import check_rule_columns
from rareodds._files.table import Table
from rareodds._sampling.capacity import memory_per_row
from rareodds._workflows.on_files.features import Features, LearningOptions

# The kinds under which a test file's column holds whatever the training file's might.
_WIDEST: dict[Kind, Kind] = {"empty": "float", "integer": "float", "date": "datetime"}


@dataclass(frozen=True)
class Experiment:
    """What a study and a sweep are both told."""

    data: DataFile
    roles: Roles
    learning: LearningOptions = field(default_factory=LearningOptions)
    #: The test rows: a share, a separate file, or the start of a period.
    test_size: float | None = None
    test: str | None = None
    test_from: str | None = None
    skip_full: bool = False
    #: How the separate file was sampled, if not as the training file was.
    test_keep_rate: str | None = None
    #: The event's label in that file, if it is spelled otherwise there.
    test_positive: str | None = None
    #: The files that will be written, which no input may be.
    outputs: Sequence[Path] = ()


@dataclass(frozen=True)
class LoadedTable:
    """The rows in memory, as the arguments of `study` and `sweep`."""

    arguments: dict[str, Any]
    typed: pa.Table
    positions: Ints
    ids: pa.Table | None
    #: The share of the negatives that was read, if the table is larger than memory.
    thinned: float
    about: dict[str, str]
    #: What a model keeps of where its rows came from, and how they were read.
    source: dict[str, str]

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
            "were read. The figures are weighted back to the whole table."
        )
        return (
            Finding(
                "thinned_on_reading", "info", message, "More memory would narrow the intervals."
            ),
        )


def load(table: Table, experiment: Experiment, rule: Rule | float, extra: list[str]) -> LoadedTable:
    """Read the features and the `extra` columns, and only some negatives if memory is short."""
    learning = experiment.learning
    if (experiment.test_keep_rate or experiment.test_positive) and experiment.test is None:
        flag = "--test-keep-rate" if experiment.test_keep_rate else "--test-positive"
        raise InputError(f"{flag} goes with --test.", "Add --test FILE, or drop it.")
    labelled = LabelledTable(table, experiment.roles)
    features = Features.choose(labelled, learning, rule)
    column = labelled.count()
    names = list(dict.fromkeys(features.columns + extra))
    raw = [features.id] if features.id else []
    thinned = _share_that_fits(labelled, features, experiment)
    table.observer.step(f"reading {table.label}")
    parts = table.retrying(lambda: _read(labelled, names, raw, rule, thinned, learning.seed))
    typed, ids = _columns(parts, names, raw)
    mask = None
    if experiment.test is not None:
        with replace(experiment.data, name=experiment.test).opened(experiment.outputs) as other:
            held = LabelledTable(other, _test_roles(experiment, str(column.labels.positive)))
            held.count(like=column)
            theirs, their_raw = _read_alike(table, other, names), list(map(other.find, raw))
            seed = learning.seed + 1
            more = other.retrying(lambda: _read(held, theirs, their_raw, rule, thinned, seed))
        their_typed, their_ids = _columns(more, theirs, their_raw)
        mask = np.arange(len(typed) + len(their_typed)) >= len(typed)
        typed = _stacked(typed, their_typed)
        ids = None if ids is None else _stacked(ids, their_ids)
        parts += more
    arguments = as_arguments(Rows.joined([part.rows for part in parts])) | {
        "X": typed.select(features.columns),
        "y": column.labels.classes[np.concatenate([part.codes for part in parts])],
        "estimator": features.learner,
        "pos_label": column.labels.positive,
        "test": mask,
        "test_size": experiment.test_size,
        "test_from": experiment.test_from,
        "skip_full": experiment.skip_full,
        "gap": learning.gap,
        "random_state": learning.seed,
        "progress": table.observer.step,
    }
    positions = np.concatenate([part.positions for part in parts])
    source = labelled.origin | table.types.own_habits.as_source()
    return LoadedTable(arguments, typed, positions, ids, thinned, labelled.origin, source)


def _test_roles(experiment: Experiment, event: str) -> Roles:
    roles = replace(experiment.roles, positive=experiment.test_positive or event)
    if experiment.test_keep_rate is None:
        return roles
    return replace(roles, keep_rate=experiment.test_keep_rate, prevalence=None)


def _read_alike(table: Table, other: Table, names: list[str]) -> list[str]:
    """Have a second table read these columns as the first did. Returns its names for them."""
    kinds = {other.find(name): table.types.kind(name) for name in names}
    other.types.habits = table.types.own_habits
    other.types.force({name: _WIDEST.get(kind, kind) for name, kind in kinds.items() if kind})
    return [other.find(name) for name in names]


def _share_that_fits(labelled: LabelledTable, features: Features, experiment: Experiment) -> float:
    """1 if the whole table fits in memory, and else a round share of the negatives that does."""
    column, memory = labelled.column, memory_limit(experiment.learning.memory)
    per_row = memory_per_row(row_bytes(labelled.table, features.columns))
    room = (memory / per_row - column.positives) / column.negatives
    if room >= 1:
        return 1.0
    needed = (column.positives + column.negatives) * per_row
    cause = f"All rows need about {needed / 1e6:,.0f} MB, and {memory / 1e6:,.0f} MB are available."
    if room <= 0:
        raise InputError(
            cause, "Even the positives alone won't fit: drop columns, or use more memory."
        )
    if not experiment.skip_full:
        raise InputError(cause, "Add --skip-full, which reads only as many negatives as fit.")
    unit = 10 ** np.floor(np.log10(room))
    return float(f"{room // unit * unit:.1g}")


def _read(
    labelled: LabelledTable,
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
            their = their.cast(own.type, safe=not pa.types.is_floating(own.type))
            columns[name] = pa.chunked_array(own.chunks + their.chunks, own.type)
        except pa.ArrowException:
            raise InputError(
                f"Column {name!r} holds {own.type} in the training file and {their.type} in the "
                "test file.",
                "Export both alike, or --drop it.",
            ) from None
    return pa.table(columns)
