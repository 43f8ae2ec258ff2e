"""`rareodds recalibrate`: giving a saved model a new curve and threshold from a file."""

from dataclasses import dataclass, replace
from pathlib import Path

import pyarrow as pa

from rareodds._commands.model_columns import (
    FeatureColumns,
    labelled_as_in_training,
    needed_columns,
    reporting_warnings,
)
from rareodds._core import checks
from rareodds._core.periods import UNITS
from rareodds._core.thresholds.rules import Rule, attach_rule_columns, budget_period
from rareodds._export.model_file.parameters import describe
from rareodds._export.model_file.saving import load
from rareodds._export.model_file.writing import write_model
from rareodds._files.data_file import DataFile
from rareodds._files.options import Roles
from rareodds._files.roles.labelled import LabelledTable
from rareodds._files.roles.rule_columns import bind_rule, check_rule_columns, columns_read_by
from rareodds._files.writing.atomic import refuse_overwriting
from rareodds._models.estimators.base import model_of
from rareodds._models.fitted import FittedModel
from rareodds._models.recalibration import RecalibrationData, recalibrated, scores_of
from rareodds._models.recalled_roles import NONE, require_calendar
from rareodds._sampling.thinning import ScoredRows, ScoreThinner
from rareodds._support.errors import InputError
from rareodds._workflows.monitoring.run import MonitoringRun
from rareodds._workflows.recalibration import (
    holder_of,
    model_to_recalibrate,
    rule_to_recalibrate,
)
from rareodds._workflows.recalibration_columns import findings_about_columns


def recalibrate_file(
    model_path: Path,
    data: DataFile,
    roles: Roles,
    out: Path,
    threshold: Rule | float | None = None,
    calibration: str = "auto",
    force: bool = False,
) -> FittedModel:
    """Recalibrate the model on the file, and save the new model to `out`.

    With no `threshold`, the model's own rule chooses the new one.
    """
    refuse_overwriting([out], [model_path])
    old_estimator = load(model_path)
    old_model = model_to_recalibrate(old_estimator)
    requested_rule = rule_to_recalibrate(old_model, threshold)

    with data.opened([out], needed_columns(old_model, labelled_by=roles)) as table:
        labelled, recalled = labelled_as_in_training(old_model, roles, table)
        if requested_rule is not None:
            has_time = bool(labelled.time)
            require_calendar(old_model, requested_rule, recalled, rows_have_time=has_time)
        rule = bind_rule(requested_rule, table, labelled.time)
        if threshold is None and rule is not None:
            _require_times_for_models_rule(rule, labelled)
        scored_rows, origin = _score_table(
            old_model, labelled, rule, says_no_sample=roles.keep_rate == NONE
        )

    with labelled.explaining_too_few():
        new_model = recalibrated(old_model, scored_rows, rule, calibration, origin, force)
    if roles.time_zone is not None and new_model.roles.has_calendar:
        # The new threshold was chosen by that zone's calendar.
        new_roles = replace(new_model.training.roles, time_zone=roles.time_zone)
        new_model = new_model.with_training(roles=new_roles)
    new_estimator = holder_of(old_estimator, new_model)
    write_model(out, model_of(new_estimator), describe(new_estimator))
    return model_of(new_estimator)


def _require_times_for_models_rule(rule: Rule | float, labelled: LabelledTable) -> None:
    """Refuse an alert budget with no periods. The user may not know that the model has one."""
    if budget_period(rule) not in UNITS:
        return
    if not labelled.time and not columns_read_by(rule, labelled):
        raise InputError(
            f"The model's own rule ({rule}) needs the rows' times.",
            "Add --time COL, or give another rule or a --threshold.",
        )


@dataclass(frozen=True)
class _Pass:
    """What one pass over the table leaves."""

    #: The thinned rows. Their values are those of `scores_of`, and then the rule's columns.
    kept: ScoredRows
    rows_read: int
    #: The columns' distributions, which show whether they have drifted since training.
    monitoring_run: MonitoringRun


def _score_table(
    model: FittedModel, labelled: LabelledTable, rule: Rule | float | None, says_no_sample: bool
) -> tuple[ScoredRows, RecalibrationData]:
    """Return the table's thinned rows with their scores, and what the model records of them."""
    table = labelled.table
    features = FeatureColumns(model, table)
    rule_columns = columns_read_by(rule, labelled)
    labelled.count_labels()

    table.observer.step(f"scoring {table.display_name}")
    with reporting_warnings(table.report):
        scored = _score_batches(model, labelled, features, rule, rule_columns)

    # A period's name must get the same number in all batches, so the rule reads its columns now.
    p, margin, log_trained_keep_rate, *rule_values = scored.kept.values
    values_by_column = dict(zip(rule_columns, rule_values, strict=True))
    rows = attach_rule_columns(rule, scored.kept.rows, values_by_column)
    run = scored.monitoring_run
    drift = findings_about_columns(run, rows, p, run.some_rows(pa.concat_tables))
    has_keep_rate = labelled.keep_rate is not None or labelled.roles.prevalence is not None
    origin = RecalibrationData(
        rows=scored.rows_read,
        data=table.file_name,
        findings=[*drift, *labelled.pending_findings(), *labelled.exposure_findings()],
        sampling_is_stated=has_keep_rate or says_no_sample,
        pending=labelled.pending,
    )
    return ScoredRows(rows, (p, margin, log_trained_keep_rate)), origin


def _score_batches(
    model: FittedModel,
    labelled: LabelledTable,
    features: FeatureColumns,
    rule: Rule | float | None,
    rule_columns: list[str],
) -> _Pass:
    """Score every batch, and keep all events and a bounded number of negatives."""
    monitoring_run = MonitoringRun(model, per=None, has_labels=False)
    label_column = labelled.label_column
    base_rate = label_column.positives / label_column.counts.sum()
    if labelled.roles.has_counts:
        # Thinning compares it with rates, and the rows' total exposure is not known yet.
        base_rate = monitoring_run.baseline.base_rate or base_rate
    thinner = ScoreThinner(base_rate)
    rows_read = 0
    for batch in labelled.batches([*features.typed, *rule_columns], features.raw):
        X = features.features_of(batch.columns)
        with checks.rows_at(batch.positions):
            p, margin, log_trained_keep_rate = scores_of(model, X)
        monitoring_run.add_columns(batch.positions, batch.rows, p, X, stand_in=X)
        check_rule_columns(rule, batch)
        rule_values = [checks.as_array(batch.columns.typed[name]) for name in rule_columns]
        values = (p, margin, log_trained_keep_rate, *rule_values)
        thinner.add(ScoredRows(batch.rows, values), batch.positions)
        rows_read += len(batch.rows)
    kept = thinner.kept()
    if kept is None:
        raise labelled.no_rows_error()
    return _Pass(kept, rows_read, monitoring_run)
