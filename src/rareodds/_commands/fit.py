"""`rareodds fit`: fitting a model on a file, of which only the sample is ever in memory."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from rareodds._commands.features import LearningOptions, choose_features
from rareodds._commands.history_roles import with_timing_of_history
from rareodds._commands.outcomes.estimator import estimator_for
from rareodds._core.pending import PendingCounts
from rareodds._core.thresholds.rules import Rule
from rareodds._export.model_file.parameters import describe
from rareodds._export.model_file.writing import write_model
from rareodds._files.data_file import DataFile
from rareodds._files.options import Roles
from rareodds._files.roles.labelled import LabelledTable
from rareodds._files.roles.row_source import FileRows
from rareodds._files.roles.rule_columns import bind_rule
from rareodds._learners.registry import as_learner
from rareodds._models.fit_checks import with_file_findings
from rareodds._models.fitted import FittedModel
from rareodds._models.fitting.fit import fit
from rareodds._sampling.settings import FitSettings
from rareodds._support.findings.finding import Finding
from rareodds._support.results import Result
from rareodds._workflows.evaluation.measuring import AnyEvaluation, measure_predictions


@dataclass(frozen=True, kw_only=True)
class FitSummary(Result):
    """What was fitted."""

    #: The file's rows that count.
    rows: int
    #: Those of them that are in the sample.
    train_rows: int
    keep_rate: float
    #: These two are None for counts.
    threshold: float | None
    pos_label: Any
    #: How the model does on the rows that set its curve, and any threshold.
    held_out: AnyEvaluation
    findings: list[Finding]
    #: How each feature was read: as a "number", a "datetime" or a "category".
    columns: dict[str, str]
    #: The rows that the gap set aside. None if there is no gap.
    pending: PendingCounts | None = None


def fit_file(
    data: DataFile,
    roles: Roles,
    learning: LearningOptions,
    out: Path,
    threshold: Rule | float | str | None = None,
    **parameters: Any,
) -> FitSummary:
    """Fit a model on the file, and save it to `out`.

    Without a `threshold`, a classifier has its default rule. `parameters` are further arguments of
    the estimator, such as `keep`.
    """
    with data.opened([out], [roles.target]) as table:
        roles, timing = with_timing_of_history(table, roles)
        labelled = LabelledTable(table, roles)
        rule = bind_rule(threshold, table, labelled.time)
        features = choose_features(labelled, learning, rule)
        estimator = estimator_for(
            roles, features.learner, rule=rule, seed=learning.seed, **parameters
        )
        settings = FitSettings.of(estimator, data.observer.step)
        row_source = FileRows(labelled, features.columns, learning.memory)
        learner = as_learner(features.learner)
        with labelled.explaining_too_few():
            outcome = fit(row_source, learner, settings)
        model_roles = replace(labelled.model_roles(features.id_column), gap=timing.remembered_gap)
        model = outcome.model.with_training(origin=labelled.origin, roles=model_roles)
        set_aside = (*labelled.pending_findings(), *labelled.exposure_findings())
        model = model.with_findings((*timing.findings, *set_aside))

    model = model.with_training(checks=with_file_findings(model.training.checks, data.findings))
    event_label = model.scoring.labels.positive
    if event_label is not None:
        estimator.set_params(pos_label=event_label)
    write_model(out, model, describe(estimator))

    held_out = measure_predictions(outcome.held_out, outcome.decision, with_intervals=True)
    return FitSummary(
        rows=row_source.class_counts.rows,
        train_rows=len(model.training.sample_indices),
        keep_rate=model.training.keep_rate,
        threshold=model.policy.threshold,
        pos_label=event_label,
        held_out=replace(held_out, name="held-out rows"),
        findings=list(dict.fromkeys([*model.findings, *data.findings])),
        pending=labelled.pending,
        columns=_kinds_of_features(model),
    )


def _kinds_of_features(model: FittedModel) -> dict[str, str]:
    schema = model.scoring.schema
    if schema is None:
        return {}
    return {feature.name: feature.kind for feature in schema.features}
