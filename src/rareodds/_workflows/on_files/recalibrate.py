"""Recalibrating a saved model on a file of any size."""

from pathlib import Path

from rareodds._core import checks
from rareodds._core.errors import InputError
from rareodds._core.periods import UNITS
from rareodds._core.rules import Rule, attach, budget_period
from rareodds._export.model_writing import write_model
from rareodds._export.parameters import describe
from rareodds._export.saving import load
from rareodds._files.atomic import refuse_overwriting
from rareodds._files.data_file import DataFile
from rareodds._files.labelled import LabelledTable, no_rows
from rareodds._files.options import Habits, Roles
from rareodds._files.rule_columns import bind_rule, check_rule_columns, read_by_rule
from rareodds._models.fitted import FittedModel
from rareodds._models.recalibration import Origin, recalibrated, scores_of
from rareodds._models.views import model_of
from rareodds._sampling.thinning import ScoredRows, ScoreThinner
from rareodds._workflows.monitoring.verdicts import drift_findings
from rareodds._workflows.monitoring.watch import Watch
from rareodds._workflows.on_files.model_columns import ModelColumns, once_per_column, own_label
from rareodds._workflows.recalibration import holder_of, model_to_recalibrate


def recalibrate_file(
    model_path: Path,
    data: DataFile,
    roles: Roles,
    out: Path,
    threshold: Rule | float | None = None,
    calibration: str = "auto",
) -> FittedModel:
    """Score the table as it streams by, and save the new model."""
    refuse_overwriting([out], [model_path])
    estimator = load(model_path)
    old = model_to_recalibrate(estimator)
    with data.opened([out]) as table:
        labelled = LabelledTable(table, own_label(old, roles))
        rule = bind_rule(old.rule if threshold is None else threshold, table)
        if (
            threshold is None
            and budget_period(rule) in UNITS
            and not (roles.time or read_by_rule(rule, labelled))
        ):
            raise InputError(
                f"The model's own rule ({rule}) needs the rows' times.",
                "Add --time COL, or give another rule or a --threshold.",
            )
        fresh, origin = _scored(old, labelled, rule)
    new = holder_of(estimator, recalibrated(old, fresh, rule, calibration, origin))
    write_model(out, model_of(new), describe(new))
    return model_of(new)


def _scored(
    model: FittedModel, labelled: LabelledTable, rule: Rule | float
) -> tuple[ScoredRows, Origin]:
    """The rows that are kept with their scores, and where they came from."""
    table = labelled.table
    table.types.habits = Habits.of(model.source)
    columns, others = ModelColumns.find(model, table), read_by_rule(rule, labelled)
    labels = labelled.count()

    def read() -> tuple[ScoredRows | None, int, Watch]:
        thinner, count = ScoreThinner(labels.positives / labels.counts.sum()), 0
        watch = Watch(model, None, has_labels=False)
        for part in labelled.parts([*columns.typed, *others], columns.raw):
            with checks.rows_at(part.positions):
                scores = scores_of(model, X := columns.of(part.batch))
            watch.add_columns(part.positions, part.rows, scores[0], X)
            check_rule_columns(rule, part)
            extra = [checks.as_array(part.batch.typed[name]) for name in others]
            thinner.add(ScoredRows(part.rows, (*scores, *extra)), part.positions)
            count += len(part.rows)
        return thinner.kept(), count, watch

    table.observer.step(f"scoring {table.label}")
    with once_per_column(table.observer):
        kept, count, watch = table.retrying(read)
    labelled.note_late()
    if kept is None:
        raise no_rows(table.label)
    # A period's name must get one number in all batches, so the rule's columns are read here.
    p, margin, log_rate, *extra = kept.values
    rows = attach(rule, kept.rows, dict(zip(others, extra, strict=True)))
    origin = Origin(count, labelled.origin["data"], drift_findings(watch))
    return ScoredRows(rows, (p, margin, log_rate)), origin
