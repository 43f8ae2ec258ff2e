"""The report on a saved model, with or without a table to judge it on."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from rareodds._core import checks
from rareodds._core.decision import Scored
from rareodds._core.errors import InputError
from rareodds._core.rows import Rows
from rareodds._export.saving import load
from rareodds._files.atomic import refuse_overwriting
from rareodds._files.data_file import DataFile
from rareodds._files.labelled import LabelledTable, as_arguments, no_rows
from rareodds._files.options import Habits, Roles
from rareodds._files.rate_column import series
from rareodds._files.rule_columns import bind_rule, read_by_rule
from rareodds._files.table import Table
from rareodds._models.diagnosis import seen_before
from rareodds._models.fitted import FittedModel
from rareodds._workflows.drivers import WeightedRows
from rareodds._workflows.evaluation import Evaluation
from rareodds._workflows.model_report import classifier_of, judge, report_on
from rareodds._workflows.on_files.model_columns import ModelColumns, once_per_column, own_label
from rareodds._workflows.on_files.reported import Reported


def report_file(
    model_path: Path,
    data: DataFile | None,
    roles: Roles,
    by: str | None = None,
    purpose: str | None = None,
    outputs: Sequence[Path] = (),
) -> Reported:
    """Judge the model on the table, if there is one. `roles` may leave the label to the model."""
    refuse_overwriting(list(outputs), [model_path])
    estimator = load(model_path)
    model, about = classifier_of(estimator), {"model": model_path.name}
    if data is None:
        if by or any(vars(roles).values()):
            raise InputError(
                "The flags describe a table, and none is given.", "Add it after MODEL."
            )
        about |= {"target": model.source["target"]} if "target" in model.source else {}
        return Reported(report_on(estimator, None, None, purpose), about)
    with data.opened(outputs) as table:
        labelled = LabelledTable(table, own_label(model, roles))
        scored, result, rows = _judged(model, labelled, by and table.find(by))
    if labelled.origin["data"] == model.source.get("data"):
        warning = seen_before("the name of")
        others = [finding for finding in result.findings if finding.code != warning.code]
        result = replace(result, findings=(warning, *others))
    return Reported(report_on(estimator, (scored, result), rows, purpose), about | labelled.origin)


def _judged(
    model: FittedModel, labelled: LabelledTable, by: str | None
) -> tuple[Scored, Evaluation, WeightedRows]:
    """Score the table as it streams by. Of its features, only a few rows are kept, to explain."""
    table: Table = labelled.table
    table.types.habits = Habits.of(model.source)
    columns, rule = ModelColumns.find(model, table), bind_rule(model.rule, table)
    others = list(dict.fromkeys([*([by] if by else []), *read_by_rule(rule, labelled)]))
    labelled.count()

    def read() -> list[tuple[Rows, Any, pa.Table, WeightedRows]]:
        parts = []
        for part in labelled.parts([*columns.typed, *others], columns.raw):
            X = columns.of(part.batch)
            with checks.rows_at(part.positions):
                p = model.event_probability(X)
            some = WeightedRows(X, part.rows.population_weight()).thinned()
            parts.append((part.rows, p, part.batch.typed.select(others), some))
        return parts

    table.observer.step(f"scoring {table.label}")
    with once_per_column(table.observer):
        if not (parts := table.retrying(read)):
            raise no_rows(table.label)
    labelled.note_late()
    each, scores, tables, some = zip(*parts, strict=True)
    rows, extra = Rows.joined(each), pa.concat_tables(tables)
    y, p = model.labels.of(rows.y), np.concatenate(scores)
    judged = judge(
        replace(model, rule=rule),
        p,
        y,
        extra,
        by and series(extra, by),
        pos_label=model.labels.positive,
        **as_arguments(rows),
    )
    X, weight = (
        pa.concat_tables(own.X for own in some),
        np.concatenate([own.weight for own in some]),
    )
    return *judged, WeightedRows(X, weight)
