"""Loading a table into memory, with any separate test file, for a study or a sweep."""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from rareodds._commands.features import LearningOptions, choose_features
from rareodds._core.pending import Maturity, PendingCounts, explaining_too_few
from rareodds._core.random_numbers import random_by_key
from rareodds._core.rows import Rows
from rareodds._core.thresholds.rules import Rule
from rareodds._core.time.moments import moment_text, read_moment
from rareodds._files.cells.conversion import Kind
from rareodds._files.data_file import DataFile
from rareodds._files.options import Roles
from rareodds._files.roles.labelled import (
    LabelledBatch,
    LabelledTable,
    as_keyword_arguments,
    target_values,
)
from rareodds._files.roles.row_source import row_bytes
from rareodds._files.roles.rule_columns import check_rule_columns
from rareodds._files.table import Table
from rareodds._models.roles import ModelRoles
from rareodds._sampling.capacity import memory_per_row
from rareodds._support.errors import InputError
from rareodds._support.findings.evaluation import THINNED_ON_READING
from rareodds._support.findings.finding import Finding
from rareodds._support.memory import memory_limit
from rareodds._support.types import Ints
from rareodds._workflows.study.train_test import require_zeros

# A test file may have 2.5 where the training file has only whole numbers, or a time of day where it
# has only dates. So its columns are read as these wider kinds.
_WIDER_KINDS: dict[Kind, Kind] = {"empty": "float", "integer": "float", "date": "datetime"}


@dataclass(frozen=True)
class Experiment:
    """The options that a study and a sweep have in common."""

    data: DataFile
    roles: Roles
    learning: LearningOptions = field(default_factory=LearningOptions)
    #: The test rows are this share of the table,
    test_size: float | None = None
    #: or this separate file,
    test: str | None = None
    #: or the rows from this moment on.
    test_from: str | None = None
    #: Leave out the fit on all rows. Only then may a table that is too large be thinned.
    skip_full: bool = False
    #: How the separate file was sampled, if not as the training file was.
    test_keep_rate: str | None = None
    #: The event's label in that file, if it is spelled otherwise there.
    test_positive: str | None = None
    #: The files that will be written, which must not be inputs.
    outputs: Sequence[Path] = ()


@dataclass(frozen=True)
class LoadedTable:
    """The rows in memory. Those of a separate test file come last."""

    #: The keyword arguments that `study` and `sweep` both take.
    arguments: dict[str, Any]
    #: The features, and any extra columns that were asked for.
    columns: pa.Table
    #: Each row's position in its file.
    positions: Ints
    #: The one column of ids, if the user named it.
    ids: pa.Table | None
    #: The share of the negatives that was loaded. It is 1 unless the table was thinned.
    share_loaded: float
    #: What a page says of the file.
    about: dict[str, str]
    #: The origin and the roles of a model that is trained on these rows.
    origin: dict[str, str]
    roles: ModelRoles
    #: These two are None without a gap. With a separate test file, the counts are of both files.
    maturity: Maturity | None
    pending: PendingCounts | None

    def explaining_too_few(self) -> AbstractContextManager[None]:
        """Name the gap and --as-of in any complaint about too few rows, if some were set aside."""
        return explaining_too_few(self.maturity, self.pending)

    def keep_rate_among_loaded(self, keep_rate: float) -> float:
        """Turn a share of the file's negatives into a share of those that were loaded."""
        if keep_rate > self.share_loaded:
            raise InputError(
                f"A sample of {100 * keep_rate:g}% of the negatives won't fit in memory.",
                f"--keep {self.share_loaded:g} would fit.",
            )
        return keep_rate / self.share_loaded

    def findings(self) -> tuple[Finding, ...]:
        """Return a finding if the table was thinned."""
        if self.share_loaded == 1:
            return ()
        return (THINNED_ON_READING.finding(percent=100 * self.share_loaded),)


@dataclass(frozen=True)
class _Request:
    """What to load of one file."""

    columns: list[str]
    id_column: str | None
    #: The rule, whose costs or periods are checked on the way.
    rule: Rule | float | None
    share_of_negatives: float
    #: The seed that decides which negatives those are.
    seed: int


@dataclass(frozen=True)
class _LoadedFile:
    """What was loaded of one file."""

    batches: list[LabelledBatch]
    columns: pa.Table
    ids: pa.Table | None
    maturity: Maturity | None
    pending: PendingCounts | None


def load_experiment(
    table: Table, experiment: Experiment, rule: Rule | float | None, extra_names: list[str]
) -> LoadedTable:
    """Load the features and the columns in `extra_names`. Thin the rows if memory is short."""
    _check_test_flags(experiment)
    learning = experiment.learning
    labelled = LabelledTable(table, experiment.roles)
    features = choose_features(labelled, learning, rule)
    labels = labelled.count_labels().labels
    require_zeros(labelled.label_column.negatives, labels)
    request = _Request(
        columns=list(dict.fromkeys(features.columns + extra_names)),
        id_column=features.id_column,
        rule=rule,
        share_of_negatives=_share_that_fits(labelled, features.columns, experiment),
        seed=learning.seed,
    )

    table.observer.step(f"reading {table.display_name}")
    loaded = _load_file(labelled, request)
    is_test_row = None
    if experiment.test is not None:
        training_rows = len(loaded.columns)
        loaded = _with_test_rows(loaded, _load_test_file(experiment, labelled, request))
        is_test_row = np.arange(len(loaded.columns)) >= training_rows

    rows = Rows.joined([batch.rows for batch in loaded.batches])
    class_indices = np.concatenate([batch.class_indices for batch in loaded.batches])
    arguments = as_keyword_arguments(rows) | {
        "X": loaded.columns.select(features.columns),
        "y": target_values(rows, labels, class_indices),
        "estimator": features.learner,
        "pos_label": labels.positive,
        "test": is_test_row,
        "test_size": experiment.test_size,
        "test_from": _start_of_test(experiment.test_from, rows),
        "skip_full": experiment.skip_full,
        "random_state": learning.seed,
        "progress": table.observer.step,
    }
    if loaded.maturity is not None:
        # With the moment at which the file was cut, the study sets no further rows aside.
        arguments |= loaded.maturity.as_arguments()
    return LoadedTable(
        arguments=arguments,
        columns=loaded.columns,
        positions=np.concatenate([batch.positions for batch in loaded.batches]),
        ids=loaded.ids,
        share_loaded=request.share_of_negatives,
        about=labelled.about,
        origin=labelled.origin,
        roles=labelled.model_roles(features.id_column),
        maturity=loaded.maturity,
        pending=loaded.pending,
    )


def _start_of_test(test_from: str | None, rows: Rows) -> str | None:
    """Read --test-from as the file's dates are read, whose spelling the study doesn't see."""
    if test_from is None or rows.time is None:
        return test_from
    start = read_moment(test_from, rows.scale, "The start of the test period")
    return moment_text(start, rows.scale)


def _check_test_flags(experiment: Experiment) -> None:
    if experiment.test_positive and experiment.roles.has_counts:
        raise InputError(
            "--test-positive names a label, but the target is a count.", "Drop --test-positive."
        )
    if experiment.test is None and (experiment.test_keep_rate or experiment.test_positive):
        flag = "--test-keep-rate" if experiment.test_keep_rate else "--test-positive"
        raise InputError(f"{flag} goes with --test.", "Add --test FILE, or drop it.")


def _share_that_fits(labelled: LabelledTable, columns: list[str], experiment: Experiment) -> float:
    """Return 1 if the whole table fits in memory, and else a share of the negatives that does."""
    events = labelled.label_column.positives
    negatives = labelled.label_column.negatives
    available_bytes = memory_limit(experiment.learning.memory)
    bytes_per_row = memory_per_row(row_bytes(labelled.table, columns))
    share = (available_bytes / bytes_per_row - events) / negatives
    if share >= 1:
        return 1.0

    needed_bytes = (events + negatives) * bytes_per_row
    cause = (
        f"All rows need about {needed_bytes / 1e6:,.0f} MB, and {available_bytes / 1e6:,.0f} MB "
        "are available."
    )
    if share <= 0:
        raise InputError(
            cause, "Even the positives alone won't fit: drop columns, or use more memory."
        )
    if not experiment.skip_full:
        raise InputError(cause, "Add --skip-full, which reads only as many negatives as fit.")
    # The free memory varies from run to run. A round share keeps the results the same.
    return _round_down_to_one_digit(share)


def _round_down_to_one_digit(number: float) -> float:
    """Keep only the first significant digit, so that 0.0379 becomes 0.03."""
    unit = 10 ** np.floor(np.log10(number))
    # Going through text removes the error of the product, as in 0.30000000000000004.
    return float(f"{number // unit * unit:.1g}")


def _load_file(labelled: LabelledTable, request: _Request) -> _LoadedFile:
    """Read all batches into memory."""
    # Ids are read raw, so that they are written back as the file spells them.
    raw = [request.id_column] if request.id_column else []
    batches = []
    for batch in labelled.batches(request.columns, raw):
        if request.rule is not None:
            check_rule_columns(request.rule, batch)
        if request.share_of_negatives < 1:
            batch = _thinned(batch, request.share_of_negatives, request.seed)
        batches.append(batch)
    if not batches:
        raise labelled.no_rows_error()

    columns = pa.concat_tables(batch.columns.typed.select(request.columns) for batch in batches)
    ids = None
    if request.id_column:
        ids = pa.concat_tables(batch.columns.raw.select(raw) for batch in batches)
    return _LoadedFile(batches, columns, ids, labelled.maturity, labelled.pending)


def _thinned(batch: LabelledBatch, share: float, seed: int) -> LabelledBatch:
    """Keep every event and this share of the negatives, whose keep rates are lowered to match."""
    is_drawn = random_by_key(batch.positions, "read", seed) < share
    kept = np.flatnonzero(batch.rows.y | is_drawn)
    return LabelledBatch(
        positions=batch.positions[kept],
        class_indices=batch.class_indices[kept],
        rows=batch.rows.take(kept).thinned(share),
        columns=batch.columns.take(kept),
    )


def _load_test_file(
    experiment: Experiment, training: LabelledTable, training_request: _Request
) -> _LoadedFile:
    """Load the separate test file, with the classes and the types of the training file."""
    assert experiment.test is not None
    roles = _roles_in_test_file(experiment, training.label_column.labels.positive)
    test_file = experiment.data.companion(experiment.test)
    with test_file.opened(experiment.outputs, [roles.target, *training_request.columns]) as table:
        labelled = LabelledTable(table, roles)
        labelled.count_labels(training.label_column)
        _read_like_training(table, training.table, training_request.columns)
        request = replace(
            training_request,
            # The test file may spell the names with other spaces or letter case.
            columns=[table.find(name) for name in training_request.columns],
            id_column=table.find_if_named(training_request.id_column),
            # With the same seed, thinning would keep the same positions in both files.
            seed=training_request.seed + 1,
        )
        return _load_file(labelled, request)


def _roles_in_test_file(experiment: Experiment, training_event_label: Any) -> Roles:
    """Return the training file's roles, changed by the flags that describe the test file."""
    roles = experiment.roles
    if not roles.has_counts:
        roles = replace(roles, positive=experiment.test_positive or str(training_event_label))
    if experiment.test_keep_rate is None:
        return roles
    return replace(roles, keep_rate=experiment.test_keep_rate, prevalence=None)


def _read_like_training(test: Table, training: Table, names: list[str]) -> None:
    """Have the test file read these columns with the training file's types and spellings."""
    kinds: dict[str, Kind] = {}
    for name in names:
        name_in_test = test.find(name)
        kind = training.types.kind(name)
        if kind is not None:
            kinds[name_in_test] = _WIDER_KINDS.get(kind, kind)
    test.types.conventions = training.types.detected_conventions
    test.types.force(kinds)


def _with_test_rows(training: _LoadedFile, test: _LoadedFile) -> _LoadedFile:
    """Put the test file's rows below the training file's."""
    columns = _stack_tables(training.columns, test.columns)
    ids = None if training.ids is None else _stack_tables(training.ids, test.ids)
    maturity, pending = training.maturity, training.pending
    if maturity and pending and test.maturity and test.pending:
        # Each file was cut by its own latest time, unless --as-of gives one for both.
        maturity = max(maturity, test.maturity, key=lambda each: each.as_of)
        pending += test.pending
    return _LoadedFile(training.batches + test.batches, columns, ids, maturity, pending)


def _stack_tables(training: pa.Table, test: pa.Table) -> pa.Table:
    """Join two tables whose columns are in the same order, under the training file's names."""
    columns = zip(training.column_names, training.columns, test.columns, strict=True)
    return pa.table({name: _stack_column(name, upper, lower) for name, upper, lower in columns})


def _stack_column(name: str, training: pa.ChunkedArray, test: pa.ChunkedArray) -> pa.ChunkedArray:
    """Join two columns in the training file's type, which is widened if the test file needs it."""
    try:
        if pa.types.is_integer(training.type) and pa.types.is_floating(test.type):
            training = training.cast(pa.float64(), safe=False)
        elif pa.types.is_date(training.type) and pa.types.is_timestamp(test.type):
            training = training.cast(test.type)
        elif pa.types.is_dictionary(training.type):
            training = training.cast(training.type.value_type)
        # A float may round a number. Any other loss is refused.
        test = test.cast(training.type, safe=not pa.types.is_floating(training.type))
        return pa.chunked_array(training.chunks + test.chunks, training.type)
    except pa.ArrowException:
        raise InputError(
            f"Column {name!r} holds {training.type} in the training file and {test.type} in the "
            "test file.",
            "Export both alike, or --drop it.",
        ) from None
