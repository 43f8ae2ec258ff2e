"""Fitting a model on a file."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from rareodds._core.results import Finding, Result
from rareodds._core.rules import Rule
from rareodds._export.model_writing import write_model
from rareodds._export.parameters import describe
from rareodds._files.data_file import DataFile
from rareodds._files.labelled import LabelledTable
from rareodds._files.options import Roles
from rareodds._files.row_source import FileRows
from rareodds._files.rule_columns import bind_rule
from rareodds._learners.registry import as_learner
from rareodds._models.classifier import DownsampledClassifier
from rareodds._models.fitting import fit
from rareodds._sampling.settings import Settings
from rareodds._workflows.evaluation import Evaluation, measure
from rareodds._workflows.on_files.features import Features, LearningOptions


@dataclass(frozen=True, kw_only=True)
class FitSummary(Result):
    """What was fitted. `held_out` is of the rows that set the curve and the threshold."""

    rows: int
    train_rows: int
    keep_rate: float
    threshold: float | None
    pos_label: Any
    held_out: Evaluation
    findings: list[Finding]
    #: How each feature was read: as a "number", a "datetime" or a "category".
    columns: dict[str, str]


def fit_file(
    data: DataFile,
    roles: Roles,
    learning: LearningOptions,
    out: Path,
    threshold: Rule | float | str = "f1",
    **parameters: Any,
) -> FitSummary:
    """Stream the table to a sample, fit, and save. `parameters` are the classifier's."""
    with data.opened([out]) as table:
        labelled = LabelledTable(table, roles)
        rule = bind_rule(threshold, table)
        features = Features.choose(labelled, learning, rule)
        classifier = DownsampledClassifier(
            features.learner,
            threshold=rule,
            gap=learning.gap,
            random_state=learning.seed,
            **parameters,
        )
        settings = Settings.of(classifier, data.observer.step)
        source = FileRows(labelled, features.columns, learning.memory)
        done = table.retrying(lambda: fit(source, as_learner(features.learner), settings))
        labelled.note_late()
        model = replace(done.model, source=labelled.origin | table.types.own_habits.as_source())
    write_model(out, model, describe(classifier.set_params(pos_label=model.labels.positive)))
    held_out = measure(done.held_out, done.decision, with_intervals=True)
    return FitSummary(
        rows=source.census.rows,
        train_rows=len(model.sample_indices),
        keep_rate=model.keep_rate,
        threshold=model.threshold,
        pos_label=model.labels.positive,
        held_out=replace(held_out, name="held-out rows"),
        findings=model.findings,
        columns={f.name: f.kind for f in (model.schema.features if model.schema else ())},
    )
