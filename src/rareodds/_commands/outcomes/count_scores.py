"""`rareodds evaluate` on a file of counts, with models' expected counts or their rates."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pyarrow as pa

from rareodds._commands.predicting.own_output import columns_of_rates
from rareodds._commands.reported import Reported
from rareodds._core import checks
from rareodds._core.rows import Rows
from rareodds._export.outputs import EXPECTED, RATE
from rareodds._files.data_file import DataFile
from rareodds._files.options import UNIT_EXPOSURE, Roles
from rareodds._files.roles.labelled import LabelledBatch, LabelledTable, as_keyword_arguments
from rareodds._files.table import Table, named_series
from rareodds._support.errors import InputError
from rareodds._support.findings.counts import OTHER_EXPOSURE, READ_AS_RATES
from rareodds._support.types import Floats
from rareodds._workflows.evaluation.counts.comparison import compare_counts
from rareodds._workflows.evaluation.counts.workflow import CountSet, check_expected
from rareodds._workflows.evaluation.segments import ByColumns, marked_if_ids
from rareodds._workflows.evaluation.target_in_by import refuse_target_by_name

# A spreadsheet may have rounded the output of `predict` by up to this share.
_ROUNDING = 0.01


@dataclass(frozen=True)
class CountScoreFile:
    """A file of counts and predictions. With no column named, it is the output of `predict`."""

    data: DataFile
    roles: Roles
    #: The columns of expected counts, and those of rates for one unit of exposure.
    expected_columns: Sequence[str] = ()
    rate_columns: Sequence[str] = ()


@dataclass(frozen=True)
class _Loaded:
    """Such a file in memory."""

    rows: Rows
    columns: pa.Table


def evaluate_count_file(
    file: CountScoreFile, by: Sequence[str] | None = None, outputs: Sequence[Path] = ()
) -> Reported:
    """Judge one model's column, or compare several.

    `outputs` are the files that the caller will write, which must not be inputs.
    """
    needed = [file.roles.target, *([*file.expected_columns, *file.rate_columns] or [RATE])]
    with file.data.opened(outputs, needed) as table:
        by = table.find_all(by)
        holds_rates = _columns_to_judge(table, file)
        labelled = LabelledTable(table, file.roles)
        refuse_target_by_name(by, labelled.target)
        for name in holds_rates:
            _refuse_target(name, labelled)
        table.types.force(dict.fromkeys(holds_rates, "float"))
        labelled.count_labels()
        other_names = list(by)
        checks_exposure = _relies_on_exposure_of_predict(table, holds_rates, file.roles)
        if checks_exposure:
            other_names += [RATE, EXPECTED]
        table.observer.step(f"reading {table.display_name}")
        loaded = _load(labelled, list(holds_rates), other_names)
        if checks_exposure and (row_count := _rows_of_other_exposure(loaded)):
            table.report(OTHER_EXPOSURE.finding(rows=row_count))
        id_columns = labelled.model_roles().id_columns

    file.data.observer.step("evaluating")
    by_values = marked_if_ids(ByColumns.of(by, loaded.columns), *id_columns)
    count_set = CountSet.of(loaded.rows.count, by=by_values, **as_keyword_arguments(loaded.rows))
    # The table has set the pending rows aside already, and reported them.
    count_set = replace(count_set, mature=replace(count_set.mature, pending=labelled.pending))
    judged = {
        name: count_set.judge(name, named_series(loaded.columns, name), name, are_rates=are_rates)
        for name, are_rates in holds_rates.items()
    }
    _, first = next(iter(judged.values()))
    result = compare_counts(judged) if len(judged) > 1 else first
    return Reported(result, labelled.about).with_file_findings(file.data.findings)


def has_rates_and_expected(table: Table) -> bool:
    """Tell whether a table has both columns that `predict` writes for a model of counts."""
    return EXPECTED in columns_of_rates(table.names)


def _columns_to_judge(table: Table, file: CountScoreFile) -> dict[str, bool]:
    """Return the models' columns, each with whether it holds rates and not expected counts."""
    scores, rates = table.find_all(file.expected_columns), table.find_all(file.rate_columns)
    rate, expected = table.look_up(RATE), table.look_up(EXPECTED)
    if not scores and not rates:
        default = expected or rate
        if default is None:
            raise InputError(
                f"No model's column is named, and {table.display_name} has no column "
                f"{EXPECTED!r} or {RATE!r}.",
                "Name a column of expected counts in --score, or one of rates in --rate.",
            )
        scores = [default]
    for name in rates:
        if name in scores:
            raise InputError(
                f"Column {name!r} is given as expected counts and as rates.",
                "Name it in --score if it is multiplied by the exposure, and else in --rate.",
            )
        if name == expected and has_rates_and_expected(table):
            raise InputError(
                f"Column {name!r} holds the rates times the exposure, so it is no rate.",
                f"Use --score {name}, or --rate {RATE}.",
            )
    if rate in scores:
        table.report(READ_AS_RATES.finding(column=rate))
    return {name: name == rate for name in scores} | dict.fromkeys(rates, True)


def _refuse_target(name: str, labelled: LabelledTable) -> None:
    """Refuse a model's column that is the count itself."""
    if name == labelled.target:
        raise InputError(
            f"Column {name!r} is the target, so it can't be a model's prediction too.",
            "Name a column of expected counts in --score, or one of rates in --rate.",
        )


def _relies_on_exposure_of_predict(
    table: Table, holds_rates: dict[str, bool], roles: Roles
) -> bool:
    """Tell whether the figures would be wrong if `predict` had been given another exposure.

    Its rates may be judged in any exposure that the user names, but --model poisson names none.
    """
    if not has_rates_and_expected(table):
        return False
    return EXPECTED in holds_rates or (RATE in holds_rates and roles.exposure == UNIT_EXPOSURE)


def _load(labelled: LabelledTable, model_names: list[str], other_names: list[str]) -> _Loaded:
    """Read the rows that count, with these columns."""
    names = list(dict.fromkeys([*model_names, *other_names]))
    rows, columns = [], []
    for batch in labelled.batches(names):
        for name in model_names:
            _check_column(batch, name)
        rows.append(batch.rows)
        columns.append(batch.columns.typed.select(names))
    if not rows:
        raise labelled.no_rows_error()
    return _Loaded(Rows.joined(rows), pa.concat_tables(columns))


def _check_column(batch: LabelledBatch, name: str) -> None:
    """Refuse a bad prediction while its row in the file is still known."""
    with checks.rows_at(batch.positions):
        check_expected(_numbers(batch.columns.typed, name), batch.rows.y, f"Column {name!r}")


def _rows_of_other_exposure(loaded: _Loaded) -> int:
    """Count the rows whose expected count is not their rate times their exposure."""
    types = [loaded.columns[name].type for name in (RATE, EXPECTED)]
    if not all(pa.types.is_floating(kind) or pa.types.is_integer(kind) for kind in types):
        return 0
    product = loaded.rows.times_exposure(_numbers(loaded.columns, RATE))
    difference = abs(_numbers(loaded.columns, EXPECTED) - product)
    return int(np.count_nonzero(difference > _ROUNDING * product))


def _numbers(columns: pa.Table, name: str) -> Floats:
    return checks.numbers(named_series(columns, name), f"Column {name!r}")
