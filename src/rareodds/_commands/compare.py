"""`rareodds compare`: judging saved models against each other on one table."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa

from rareodds._commands.model_columns import (
    FeatureColumns,
    labelled_as_in_training,
    needed_columns,
    reporting_warnings,
)
from rareodds._commands.reported import Reported
from rareodds._core import checks
from rareodds._core.rows import Rows
from rareodds._export.model_file.reading import read_model
from rareodds._files.data_file import DataFile
from rareodds._files.options import Roles
from rareodds._files.roles.labelled import LabelledTable
from rareodds._files.roles.rule_columns import bind_rule, check_rule_columns, columns_read_by
from rareodds._files.writing.atomic import refuse_overwriting
from rareodds._models.fitted import FittedModel
from rareodds._models.recalled_roles import lacks_calendar
from rareodds._models.reused_rows import margins_of_events
from rareodds._support.errors import InputError
from rareodds._support.findings.finding import Finding
from rareodds._workflows.approval.outcomes import Reporter
from rareodds._workflows.challenge.lineup import Lineup, naming_model
from rareodds._workflows.challenge.workflow import ComparedRows, Scored, compare_scored
from rareodds._workflows.evaluation.comparison import merged_by_model


def compare_files(
    model_paths: Sequence[Path], data: DataFile, roles: Roles, outputs: Sequence[Path] = ()
) -> Reported:
    """Judge the models on the table. The first is the champion.

    A role that `roles` leaves empty is that of training. `outputs` are the files that the caller
    will write, which must not be inputs.
    """
    if len(model_paths) < 2:
        raise InputError(
            "compare needs two or more model files, and then a table.",
            "Give the champion first, as in: rareodds compare old.rareodds new.rareodds later.csv",
        )
    refuse_overwriting(outputs, model_paths)
    names = _names_of(model_paths)
    models = {name: read_model(path)[0] for name, path in zip(names, model_paths, strict=True)}
    lineup = Lineup.of(models, [role for role, value in vars(roles).items() if value])

    with data.opened(outputs, needed_columns(lineup.reader, labelled_by=roles)) as table:
        labelled, _ = labelled_as_in_training(lineup.reader, roles, table)
        labelled.count_labels()
        # Each model has a pass of its own, because two may read one column as different types.
        scored = {}
        findings: dict[str, list[Finding]] = {name: [] for name in models}
        for name, model in models.items():
            table.observer.step(f"scoring {table.display_name} with {name}")
            with naming_model(name), reporting_warnings(findings[name].append):
                rows, scored[name] = _score_table(model, labelled)
        for finding in merged_by_model(findings):
            table.report(finding)

    if rows.groups is not None:
        rows = replace(rows, groups=np.unique(rows.groups, return_inverse=True)[1])
    # The file may spell the models' column of times with other spaces or letter case.
    time_name = labelled.time if roles.time else lineup.reader.roles.time
    stated_rates = (roles.keep_rate, roles.prevalence, labelled.keep_rate)
    compared = ComparedRows(
        rows=rows,
        labels=lineup.reader.scoring.labels,
        time_name=time_name,
        sampling_is_stated=any(rate is not None for rate in stated_rates),
        pending=labelled.pending,
    )
    result = compare_scored(lineup, compared, scored)
    return Reported(result, labelled.about).with_file_findings(data.findings)


def _names_of(paths: Sequence[Path]) -> list[str]:
    """Name the models by their files, with as much of each path as tells them apart."""
    names = [path.stem for path in paths]
    if len(set(names)) < len(set(paths)):
        names = [str(path) for path in paths]
    return [
        f"{name} ({place + 1})" if name in names[:place] else name
        for place, name in enumerate(names)
    ]


def _score_table(model: FittedModel, labelled: LabelledTable) -> tuple[Rows, Scored]:
    """Score every batch with one model. The features would fill the memory, so none is kept."""
    table = labelled.table
    features = FeatureColumns(model, table)
    rule = Reporter.of(model).rule
    if rule is not None and not lacks_calendar(model, rule, rows_have_time=bool(labelled.time)):
        rule = bind_rule(rule, table, labelled.time)
    rule_names = columns_read_by(rule, labelled)

    rows, predictions, margins, rule_columns = [], [], [], []
    for batch in labelled.batches([*features.typed, *rule_names], features.raw):
        X = features.features_of(batch.columns)
        with checks.rows_at(batch.positions):
            predictions.append(model.scoring.predictions(X))
        if rule_names:
            check_rule_columns(rule, batch)
        margins.append(margins_of_events(model, X, batch.rows.y))
        rows.append(batch.rows)
        rule_columns.append(batch.columns.typed.select(rule_names))
    if not rows:
        raise labelled.no_rows_error()
    p, event_margins = np.concatenate(predictions), np.concatenate(margins)
    return Rows.joined(rows), Scored(p, event_margins, rule, pa.concat_tables(rule_columns))
