"""Scoring a table in memory for a report, and comparing it with the training table."""

import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import sparse

from rareodds._core.rows import Rows
from rareodds._features import frames
from rareodds._features.records import as_records
from rareodds._models.fitted import FittedModel
from rareodds._support.findings.finding import Finding, FindingWarning
from rareodds._support.types import Floats
from rareodds._workflows.approval.drift import ComparisonWithTraining, Drift
from rareodds._workflows.approval.given_table import GivenTable
from rareodds._workflows.explanation.drivers import WeightedRows
from rareodds._workflows.monitoring.labels import with_late_counts
from rareodds._workflows.monitoring.workflow import batches_of


def predictions_and_findings(model: FittedModel, X: Any) -> tuple[Floats, list[Finding]]:
    """Score the rows. What that warns of, such as new categories, comes back as findings."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", FindingWarning)
        p = model.scoring.predictions(X)
    findings = []
    for each in caught:
        if isinstance(each.message, FindingWarning):
            findings.append(each.message.finding)
        else:
            warnings.warn_explicit(each.message, each.category, each.filename, each.lineno)
    return p, findings


def compared_with_training(
    model: FittedModel, X: Any, rows: Rows, p: Floats, has_labels: bool = True
) -> ComparisonWithTraining | None:
    """Go through X. Return None if it holds records, or lacks the costs that flag its rows."""
    cost_columns = set(model.policy.cost_columns)
    if as_records(X) is not None or len(frames.named_columns(X, [*cost_columns])) < len(
        cost_columns
    ):
        return None
    comparison = ComparisonWithTraining(model, has_labels)
    for positions, X_batch in batches_of(X):
        batch_rows, batch_p = rows.take(positions), p[positions]
        comparison.add(positions, batch_rows, batch_p, X_batch, costs=X_batch, stand_in=positions)
    return comparison


def drift_in(comparison: ComparisonWithTraining | None, X: Any) -> Drift | None:
    """Conclude what `compared_with_training` has begun on X."""
    if comparison is None:
        return None
    # A column's effect is measured by replacing its values, which a sparse matrix doesn't allow.
    if sparse.issparse(X):
        return comparison.drift(None)
    return comparison.drift(lambda pieces: frames.take(X, np.concatenate(pieces)))


def unlabelled_table(model: FittedModel, X: Any, findings: Sequence[Finding]) -> GivenTable:
    """Score rows that have no labels. They can still show drift, and what drives the score."""
    p, of_scoring = predictions_and_findings(model, X)
    rows = Rows(np.zeros(len(p), bool))
    if model.scoring.labels.family == "poisson":
        rows = with_late_counts(rows, np.full(len(p), np.nan), None)
    return GivenTable(
        rows_to_explain=WeightedRows(X, np.ones(len(p))),
        judged=None,
        drift=drift_in(compared_with_training(model, X, rows, p, has_labels=False), X),
        findings=(*findings, *of_scoring),
    )
