"""`rareodds study` and `rareodds sweep`, which load a file and run the Python function on it."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import pyarrow as pa

from rareodds._commands.history_roles import with_timing_of_history
from rareodds._commands.loading import Experiment, load_experiment
from rareodds._commands.outcomes.estimator import estimator_for
from rareodds._commands.reported import Reported
from rareodds._core.sampling import SampleBudget
from rareodds._core.thresholds.reading import read_rule
from rareodds._core.thresholds.rules import Rule
from rareodds._export.model_file.parameters import describe
from rareodds._export.model_file.writing import write_model
from rareodds._files.roles.rule_columns import bind_rule
from rareodds._files.table import Table
from rareodds._models.estimators.base import model_of
from rareodds._models.fit_checks import with_file_findings
from rareodds._workflows.evaluation.segments import ByColumns, marked_if_ids
from rareodds._workflows.evaluation.target_in_by import refuse_target_by_name
from rareodds._workflows.study.count_result import CountStudy
from rareodds._workflows.study.study_result import Study, columns_of_test_rows
from rareodds._workflows.study.study_workflow import study
from rareodds._workflows.study.sweep_workflow import of_whole_table, sweep


def study_file(
    experiment: Experiment,
    rule: Rule | str | None = "f1",
    thresholds: Sequence[float] = (),
    *,
    keep: float | None = None,
    ratio: float | None = None,
    calibration: str = "auto",
    by: Sequence[str] | None = None,
    save: Path | None = None,
) -> Reported:
    """Load the table, and run `study` on it.

    `rule` chooses each variant's threshold, and `thresholds` are fixed ones that are judged too.
    Counts have neither, and their rule is None. `save` is where the recommended model goes.
    """
    # Making a budget checks it, so that a bad one is refused before a large file is read.
    SampleBudget(keep, ratio)
    # So does making the estimator, for a calibration that doesn't suit the outcome.
    estimator_for(experiment.roles, None, rule=None, seed=0, calibration=calibration)
    fixed_thresholds = [read_rule(threshold) for threshold in thresholds]
    if save is not None:
        experiment = replace(experiment, outputs=[*experiment.outputs, save])

    with experiment.data.opened(experiment.outputs, [experiment.roles.target]) as table:
        experiment = _with_timing(table, experiment)
        bound_rule = bind_rule(rule, table, experiment.roles.time)
        by = table.find_all(by)
        refuse_target_by_name(by, table.find_if_named(experiment.roles.target))
        loaded = load_experiment(table, experiment, bound_rule, extra_names=by)
    by_values = ByColumns.of(by, loaded.columns)
    deciding: dict[str, Any] = {}
    if bound_rule is not None:
        deciding["threshold"] = [bound_rule, *fixed_thresholds]
    with loaded.explaining_too_few():
        result = study(
            **loaded.arguments,
            keep=None if keep is None else loaded.keep_rate_among_loaded(keep),
            ratio=ratio,
            calibration=calibration,
            **deciding,
            by=marked_if_ids(by_values, *loaded.roles.id_columns),
        )
    if save is not None:
        recommended = result.models[result.recommended]
        model = model_of(recommended)
        # The study may remember a history's gap that it could not afford to apply.
        roles = replace(loaded.roles, gap=loaded.roles.gap or model.roles.gap)
        model = model.with_training(origin=loaded.origin, roles=roles)
        checks = with_file_findings(model.training.checks, experiment.data.findings)
        model = model.with_training(checks=checks)
        write_model(save, model, describe(recommended))

    test_ids = None if loaded.ids is None else loaded.ids.take(result.test_indices)
    # The study numbers the rows that it was given. The user knows them by their place in the file.
    result = replace(
        result,
        test_indices=loaded.positions[result.test_indices],
        findings=result.findings + loaded.findings(),
        pending=loaded.pending,
    )
    reported = Reported(result, loaded.about, _predictions_table(result, test_ids))
    return reported.with_file_findings(experiment.data.findings)


def sweep_file(
    experiment: Experiment,
    keep: Sequence[float] = (),
    tolerance: float | None = None,
    repeats: int = 3,
) -> Reported:
    """Load the table, and run `sweep` on it. With no keep rates, the sweep chooses its own."""
    # Making a budget checks it, so that a bad one is refused before a large file is read.
    for keep_rate in keep:
        SampleBudget(keep_rate)

    with experiment.data.opened(experiment.outputs, [experiment.roles.target]) as table:
        experiment = _with_timing(table, experiment)
        loaded = load_experiment(table, experiment, rule=None, extra_names=[])
    rates = [loaded.keep_rate_among_loaded(keep_rate) for keep_rate in keep]
    with loaded.explaining_too_few():
        result = sweep(**loaded.arguments, keep=rates or None, tolerance=tolerance, repeats=repeats)
    result = of_whole_table(result, loaded.share_loaded)
    result = replace(result, findings=result.findings + loaded.findings(), pending=loaded.pending)
    return Reported(result, loaded.about).with_file_findings(experiment.data.findings)


def _with_timing(table: Table, experiment: Experiment) -> Experiment:
    """Take the time and the gap from any history's columns, where no flag gives them."""
    roles, timing = with_timing_of_history(
        table, experiment.roles, has_own_split=experiment.test is not None, tests=True
    )
    for finding in timing.findings:
        table.report(finding)
    return replace(experiment, roles=roles)


def _predictions_table(result: Study | CountStudy, test_ids: pa.Table | None) -> pa.Table:
    """Return each test row's number from 1, its id, its outcome, and each variant's prediction."""
    columns = {"row": result.test_indices + 1}
    if test_ids is not None:
        columns["id"] = test_ids.column(0)
    return pa.table(columns | columns_of_test_rows(result))
