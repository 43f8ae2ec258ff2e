"""`rareodds monitor`: checking a saved model on new rows, in one pass over a file of any size."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from rareodds._commands.model_columns import BatchScorer, needed_columns
from rareodds._commands.reported import Reported
from rareodds._commands.titles_file import read_titles
from rareodds._core import checks
from rareodds._core.rows import Rows
from rareodds._core.thresholds.rules import Costs
from rareodds._core.time.moments import read_moment
from rareodds._export.model_file.reading import read_model
from rareodds._features.missing_values import without_new_value_warnings
from rareodds._features.rule_inputs import with_rule_columns
from rareodds._files.data_file import DataFile
from rareodds._files.options import Roles
from rareodds._files.roles.count_column import counts_in
from rareodds._files.roles.remembered import with_models_roles
from rareodds._files.roles.role_columns import RoleColumns
from rareodds._files.table import Batch, Table, named_series
from rareodds._files.writing.atomic import refuse_overwriting
from rareodds._models.fitted import FittedModel
from rareodds._models.recalled_roles import (
    RecalledRoles,
    has_exposure,
    refuse_keep_rates_without_labels,
    refuse_other_event,
    require_complete_time,
)
from rareodds._support.findings.roles import LABELS_NOT_READ
from rareodds._support.threads import prefetched
from rareodds._support.types import Ints
from rareodds._workflows.evaluation.segments import ByColumns, marked_if_ids
from rareodds._workflows.evaluation.target_in_by import refuse_target_by_name
from rareodds._workflows.monitoring.conclusions import conclude
from rareodds._workflows.monitoring.labels import (
    EVENT,
    PENDING,
    LateCounts,
    LateLabels,
    needs_labels,
    states_of_counts,
    target_reader,
    with_late_counts,
)
from rareodds._workflows.monitoring.run import MonitoringRun
from rareodds._workflows.monitoring.totals import MonitoredBatch


def monitor_file(
    model_path: Path,
    data: DataFile,
    roles: Roles,
    per: str | None,
    outputs: Sequence[Path] = (),
    by: Sequence[str] | None = None,
    titles_path: Path | None = None,
) -> Reported:
    """Score the file, and compare its rows with those of training.

    A role that `roles` leaves empty is that of training. `per` is the unit of the periods, such as
    "week". `outputs` are the files that the caller will write, which must not be inputs. `by`
    names the columns whose subgroups are wanted.
    """
    refuse_overwriting(outputs, [model_path])
    model, _ = read_model(model_path)
    titles = read_titles(titles_path, model, outputs)

    with data.opened(outputs, [*needed_columns(model), roles.target]) as table:
        scorer = BatchScorer(model, table)
        role_columns, recalled = _find_roles(model, roles, table)
        if per is not None:
            require_complete_time(recalled, "--per")
        by_names = list(dict.fromkeys(table.find_all(by)))
        refuse_target_by_name(by_names, role_columns.target)
        data.observer.step(f"scoring {table.display_name}")
        gives_periods = _time_gives_periods(model, roles)
        run = _run_through(scorer, role_columns, per, gives_periods, by_names)
    if recalled.sampling_is_unstated:
        run.refuse_unstated_extract()

    # Each column's effect on the scores is measured on a few whole rows that the run has kept.
    effect_rows = None
    if model.scoring.schema and run.period_totals:
        effect_rows = run.some_rows(pa.concat_tables)
    monitoring = conclude(run, effect_rows, titles)
    about = {"model": model_path.name} | role_columns.about
    return Reported(monitoring, about).with_file_findings(data.findings)


def _time_gives_periods(model: FittedModel, flags: Roles) -> bool:
    """Whether the rows' times divide them into periods, and don't only serve the gap."""
    # Each number would be a period of its own, and a fit's numbers are mostly far finer.
    return model.roles.has_calendar or bool(flags.time) or flags.until is not None


def _find_roles(
    model: FittedModel, flags: Roles, table: Table
) -> tuple[RoleColumns, RecalledRoles]:
    """Give the table those of the model's roles that are of use in monitoring, and say so."""
    refuse_other_event(model.scoring.labels, flags.positive)
    unwanted = []
    if not _time_gives_periods(model, flags) and flags.gap is None and model.roles.gap is None:
        unwanted.append("time")
    roles, recalled = with_models_roles(model, flags, table, unwanted)
    target = recalled.columns.get("target")
    # One bad count is a mistake to name, and no sign that the column holds something else.
    if target and not roles.has_counts and not _holds_labels(model, table, target, flags.positive):
        table.report(LABELS_NOT_READ.finding(column=target))
        roles, recalled = with_models_roles(model, flags, table, [*unwanted, "target"])

    if not roles.target:
        refuse_keep_rates_without_labels(recalled)
        needs_labels(
            keep_rate=roles.keep_rate,
            pos_label=roles.positive,
            until=roles.until,
            gap=roles.gap,
            as_of=roles.as_of,
        )
    for finding in recalled.findings:
        table.report(finding)
    return RoleColumns(table, roles, remembered=model.roles, recalled=recalled.columns), recalled


def _holds_labels(model: FittedModel, table: Table, column: str, event: str | None) -> bool:
    """Whether every cell of the column is empty, or one of the model's labels."""
    reader = LateLabels(model.scoring.labels, event, f"Column {column!r}")
    batches = table.batches([], [column])
    return all(reader.can_read(named_series(batch.raw, column)) for batch in batches)


def _run_through(
    scorer: BatchScorer,
    role_columns: RoleColumns,
    per: str | None,
    gives_periods: bool,
    by: list[str],
) -> MonitoringRun:
    """Add all of the table's batches to a new run."""
    model = scorer.model
    lacks_exposure = role_columns.exposure is None and has_exposure(model)
    maturity = role_columns.read_maturity()
    run = MonitoringRun(model, per, bool(role_columns.target), maturity, lacks_exposure)
    # New categories are drift, which monitoring reports in its own words.
    with without_new_value_warnings():
        # Another thread scores the next batch while this one is counted.
        for batch, X in prefetched(_scored_batches(scorer, role_columns, by)):
            # The rows are not read again, so the run keeps the features of the rows that it draws.
            # A calibrator has no features.
            stand_in = X if model.scoring.schema else batch.positions
            states = run.mature_states(batch.states, batch.rows)
            rows = batch.rows if gives_periods else replace(batch.rows, time=None)
            run.add(replace(batch, rows=rows, states=states), X, stand_in)
    return run


def _scored_batches(
    scorer: BatchScorer, role_columns: RoleColumns, by: list[str]
) -> Iterator[tuple[MonitoredBatch, Any]]:
    """Yield each batch with its labels, predictions and flags, and beside it the model's X."""
    until = role_columns.roles.until
    typed = [*scorer.typed, *role_columns.typed]
    typed += [name for name in by if name not in typed]
    # The file may spell the name of a column of ids with other spaces or letter case.
    ids = (*scorer.model.roles.id_columns, role_columns.roles.group)
    id_columns = [role_columns.table.look_up(name) for name in ids if name]
    raw = [*scorer.raw, *role_columns.raw]
    labels, name = scorer.model.scoring.labels, f"Column {role_columns.target!r}"
    reader = target_reader(labels, role_columns.roles.positive, name)

    for batch in role_columns.table.batches(typed, raw):
        positions = batch.positions
        with checks.rows_at(positions):
            if isinstance(reader, LateCounts):
                states, rows = _read_counts(role_columns, batch)
            else:
                states, rows = _read_labels(scorer, role_columns, reader, batch)
            # A late row's label is set aside only now, because its keep rate depends on it.
            if rows.time is not None and until is not None:
                states[rows.time >= read_moment(until, rows.scale, "--until")] = PENDING
            scored = scorer.score(batch)
        by_columns = marked_if_ids(ByColumns.of(by, batch.typed), *id_columns)
        monitored = MonitoredBatch(positions, rows, states, scored.p, scored.flagged, by_columns)
        yield monitored, scored.X


def _read_labels(
    scorer: BatchScorer, role_columns: RoleColumns, reader: LateLabels, batch: Batch
) -> tuple[Ints, Rows]:
    """Give each row's label state, and the rows with any costs that the model's rule reads."""
    states = np.full(batch.rows, PENDING)
    if role_columns.target:
        states = reader.read(named_series(batch.raw, role_columns.target))
    rows = role_columns.rows_of(batch, y=states == EVENT)
    rule = scorer.model.rule
    if isinstance(rule, Costs):
        rows = with_rule_columns(rows, rule, scorer.costs_of(batch))
    return states, rows


def _read_counts(role_columns: RoleColumns, batch: Batch) -> tuple[Ints, Rows]:
    """Give the state of each row's count, and the rows with their counts and exposures."""
    counts = np.full(batch.rows, np.nan)
    if role_columns.target:
        counts = counts_in(batch, role_columns.target)
    column = role_columns.exposure
    exposure = None if column is None else column.exposures_of(batch)
    rows = role_columns.rows_of(batch, y=counts > 0)
    return states_of_counts(counts), with_late_counts(rows, counts, exposure)
