"""Running a backtest on a file, and writing its predictions as they are made."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from rareodds._commands.backtest.blocks import Blocks
from rareodds._commands.backtest.timeline import FileColumns, FileTimeline
from rareodds._commands.features import LearningOptions, choose_features
from rareodds._commands.outcomes.estimator import estimator_for
from rareodds._commands.predicting.hard_cap import HardCap
from rareodds._commands.reported import Reported
from rareodds._core.periods import UNITS
from rareodds._core.thresholds.rules import Rule, budget_period
from rareodds._features.history.definition import HistoryDefinition
from rareodds._files.data_file import DataFile
from rareodds._files.options import Roles
from rareodds._files.roles.labelled import LabelledTable
from rareodds._files.roles.rule_columns import bind_rule
from rareodds._files.spool import Spool
from rareodds._files.table import Table
from rareodds._files.writing.output import Output, Write, table_writer
from rareodds._learners.registry import as_learner
from rareodds._sampling.settings import FitSettings
from rareodds._support.errors import InputError
from rareodds._support.memory import memory_limit
from rareodds._support.temporary import blaming_temporary_folder, private_folder
from rareodds._support.types import Floats
from rareodds._workflows.backtest.plan import BacktestPlan, with_budget_period
from rareodds._workflows.backtest.schedule import Schedule, with_gap_of_history
from rareodds._workflows.backtest.timeline import TimelineBatch
from rareodds._workflows.backtest.top import Cap
from rareodds._workflows.evaluation.target_in_by import refuse_target_by_name

# More negatives than this would hardly narrow an interval, whose width comes from the events.
_MOST_NEGATIVES = 2_000_000
# With fewer, a period could not be judged at all.
_LEAST_NEGATIVES = 100_000
# A row that is judged takes about this much, with its scores, its sorted copies and derivatives.
_BYTES_PER_JUDGED_ROW = 500


@dataclass(frozen=True, kw_only=True)
class BacktestRequest:
    """What the flags ask for."""

    data: DataFile
    roles: Roles
    learning: LearningOptions
    #: None for counts.
    rule: Rule | float | str | None
    per: str
    start: str | None
    window: str | None
    cap: HardCap | None
    #: The columns of subgroups.
    by: Sequence[str] = ()
    #: Further arguments of the estimator, such as `keep`.
    parameters: dict[str, Any]
    #: The files that will be written, which must not be inputs.
    outputs: Sequence[Path] = ()


@contextmanager
def backtest_file(request: BacktestRequest) -> Iterator[Reported]:
    """Run the backtest. Its predictions are in a temporary file until the block ends."""
    _refuse_impossible(request)
    data = request.data
    with private_folder() as folder:
        predictions = folder / "predictions.csv"
        with (
            blaming_temporary_folder(only_if_full=True),
            closing(Spool()) as spool,
            ExitStack() as open_files,
        ):
            with data.opened(request.outputs, [request.roles.target]) as table:
                plan, about = _plan(request, table, spool)
            result = plan.carry_out(_PredictionWriter(predictions, open_files).write)
        yield Reported(result, about, predictions).with_file_findings(data.findings)


def _refuse_impossible(request: BacktestRequest) -> None:
    roles = request.roles
    has_weights = roles.weight or roles.keep_rate or roles.prevalence
    if request.cap is not None and request.cap.by and has_weights:
        raise InputError(
            "The top entities can't be found among sampled or weighted rows, which don't say how "
            "many entities they stand for.",
            "Give all the rows without weights, or drop --top-by to count rows.",
        )


def _plan(
    request: BacktestRequest, table: Table, spool: Spool
) -> tuple[BacktestPlan, dict[str, str]]:
    """Check the flags against the table and spool its rows. Also return what a page says of it."""
    learning, asked_cap = request.learning, request.cap
    labelled = LabelledTable(table, _completed_roles(request.roles, table))
    rule = bind_rule(request.rule, table, labelled.time)
    _require_budget_period(rule, table)
    features = choose_features(labelled, learning, rule)
    entity_column = table.find_if_named(asked_cap.by if asked_cap else None)
    by = list(dict.fromkeys(table.find_all(request.by)))
    refuse_target_by_name(by, labelled.target)
    columns = FileColumns(features.columns, features.id_column, entity_column, by)
    estimator = estimator_for(
        labelled.roles, features.learner, rule=rule, seed=learning.seed, **request.parameters
    )
    settings = FitSettings.of(estimator, table.observer.step)
    labelled.count_labels()

    table.observer.step(f"reading the times of {table.display_name}")
    timeline = FileTimeline(labelled, columns, Blocks(spool), learning.memory)
    schedule = Schedule.of(timeline.read_facts(), request.per, request.start, request.window)
    rule_with_period = with_budget_period(rule, schedule.unit)
    cap = None
    if asked_cap is not None:
        cap = Cap.of(asked_cap.k, asked_cap.per, entity_column, schedule)
    table.observer.step(f"sorting the rows of {table.display_name} into periods")
    timeline.read_rows(schedule, rule_with_period)
    return BacktestPlan(
        timeline=timeline,
        schedule=schedule,
        learner=as_learner(features.learner),
        settings=replace(settings, rule=rule_with_period),
        cap=cap,
        pending=labelled.pending,
        most_negatives=_most_negatives(learning.memory),
        per=request.per,
        window=request.window,
    ), labelled.about


def _completed_roles(roles: Roles, table: Table) -> Roles:
    """Take the time and the gap from a history's columns, where no flag gives them."""
    dropped = table.find_all(roles.drop)
    columns = [name for name in table.names if name not in dropped]
    history_times = (found.time for found in HistoryDefinition.of_names(columns))
    time = roles.time or next((name for name in history_times if name in columns), None)
    if time is None:
        raise InputError("A backtest needs each row's time.", "Add --time COL.")
    gap, findings = with_gap_of_history(roles.gap, columns)
    for finding in findings:
        table.report(finding)
    return replace(roles, time=time, gap=gap)


def _require_budget_period(rule: Rule | float | None, table: Table) -> None:
    per = budget_period(rule)
    if per is not None and per not in UNITS and per not in table.names:
        raise InputError(
            f"Alerts are counted per {per!r}, but no column has that name.",
            f"Give --alerts-per a column, or one of {', '.join(UNITS)}.",
        )


def _most_negatives(memory: str | None) -> int:
    """Return how many negatives the figures may rest on."""
    # The free memory varies from run to run. Halving keeps the results the same.
    negatives = _MOST_NEGATIVES
    while negatives * _BYTES_PER_JUDGED_ROW > memory_limit(memory) and negatives > _LEAST_NEGATIVES:
        negatives //= 2
    return negatives


class _PredictionWriter:
    """Writes each row's number from 1, its id, time, period, outcome and predictions."""

    def __init__(self, path: Path, open_files: ExitStack) -> None:
        self._output = Output(str(path), escapes_formulas=True)
        self._open_files = open_files
        self._write: Write | None = None

    def write(self, batch: TimelineBatch, period: str, p: dict[str, Floats]) -> None:
        """Append a batch. The outcome of a pending row stays empty."""
        row_count = len(batch.positions)
        columns: dict[str, Any] = {"row": batch.positions + 1}
        if batch.ids is not None:
            columns["id"] = batch.ids
        columns["time"] = batch.times
        columns["period"] = pa.repeat(period, row_count)
        table = pa.table(columns | _outcome_columns(batch) | p)
        if self._write is None:
            self._write = self._open_files.enter_context(table_writer(self._output, table.schema))
        self._write(table)


def _outcome_columns(batch: TimelineBatch) -> dict[str, Any]:
    """Return the rows' events, or else their counts and exposures."""
    outcome = pa.nulls(len(batch.positions), pa.int64())
    if batch.rows is not None:
        outcome = pa.array(batch.rows.outcome.astype(np.int64))
    if batch.exposures is None:
        return {"event": outcome}
    return {"count": outcome, "exposure": batch.exposures}
