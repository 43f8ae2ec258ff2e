"""A study or a sweep of a file."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa

from rareodds._core.rules import Rule, read_rule
from rareodds._core.sampling import Budget
from rareodds._export.model_writing import write_model
from rareodds._export.parameters import describe
from rareodds._files.rate_column import series
from rareodds._files.rule_columns import bind_rule
from rareodds._models.views import model_of
from rareodds._workflows.on_files.loading import Experiment, load
from rareodds._workflows.on_files.reported import Reported
from rareodds._workflows.study import study
from rareodds._workflows.study_result import Study, events_of_test_rows
from rareodds._workflows.sweep import of_whole_table, sweep


def study_file(
    experiment: Experiment,
    rule: Rule | str = "f1",
    thresholds: Sequence[float] = (),
    *,
    keep: float | None = None,
    ratio: float | None = None,
    calibration: str = "auto",
    by: str | None = None,
    save: Path | None = None,
) -> Reported:
    """Load the table, and run `study` on it. `save` is where the recommended model goes."""
    # Refuse what can be refused before a large file is read.
    Budget(keep, ratio)
    if save is not None:
        experiment = replace(experiment, outputs=[*experiment.outputs, save])
    fixed = [read_rule(each) for each in thresholds]
    with experiment.data.opened(experiment.outputs) as table:
        tuned_by = bind_rule(rule, table)
        by = by and table.find(by)
        loaded = load(table, experiment, tuned_by, [by] if by else [])
    result = study(
        **loaded.arguments,
        keep=keep and loaded.scaled(keep),
        ratio=ratio,
        calibration=calibration,
        threshold=[tuned_by, *fixed],
        by=by and series(loaded.typed, by),
    )
    if save is not None:
        best = result.models[result.recommended]
        write_model(save, replace(model_of(best), source=loaded.source), describe(best))
    ids = None if loaded.ids is None else loaded.ids.take(result.test_indices)
    result = replace(
        result,
        test_indices=loaded.positions[result.test_indices],
        findings=result.findings + loaded.findings(),
    )
    return Reported(result, loaded.about, _predictions(result, ids))


def sweep_file(
    experiment: Experiment, keep: Sequence[float] = (), tolerance: float = 0.02, repeats: int = 3
) -> Reported:
    """Load the table, and run `sweep` on it."""
    for rate in keep:
        Budget(rate)
    with experiment.data.opened(experiment.outputs) as table:
        loaded = load(table, experiment, 0.5, [])
    rates = [loaded.scaled(rate) for rate in keep]
    result = sweep(**loaded.arguments, keep=rates or None, tolerance=tolerance, repeats=repeats)
    result = of_whole_table(result, loaded.thinned)
    return Reported(replace(result, findings=result.findings + loaded.findings()), loaded.about)


def _predictions(result: Study, ids: pa.Table | None) -> pa.Table:
    columns = {"row": result.test_indices + 1}
    if ids is not None:
        columns["id"] = ids.column(0)
    columns["event"] = events_of_test_rows(result).astype(np.int8)
    return pa.table(columns | result.predictions)
