"""A new curve for a model from fresh labelled rows, and any new threshold. Its learner stays."""

from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from rareodds._core.pending import PendingCounts
from rareodds._core.random_numbers import generator
from rareodds._core.rows import Rows
from rareodds._core.splits import Split, held_out_splits
from rareodds._core.thresholds.rules import Rule, rule_or_none
from rareodds._models.fitted import FittedModel
from rareodds._models.fitting import diagnosis
from rareodds._models.recalibrating.agreement import Agreement
from rareodds._models.recalibrating.old_scores import (
    about_exposure,
    about_ranking,
    about_sampling,
    refuse_if_extract,
)
from rareodds._models.recalibrating.recalibrators import Recalibrator, old_curve
from rareodds._models.record import UNCHANGED, HeldOutScores, Recalibration
from rareodds._models.reused_rows import has_training_rows
from rareodds._models.time_span import TimeSpan
from rareodds._sampling.thinning import ScoredRows
from rareodds._support.errors import InputError
from rareodds._support.findings.catalogue import OUTDATED_BY_RECALIBRATION, worded_for
from rareodds._support.findings.finding import Finding
from rareodds._support.findings.recalibration import (
    LOOKS_SAMPLED,
    OLD_CURVE_KEPT,
    OLD_SCORES_REVERSED,
    OLD_SCORES_UNRELATED,
    RECALIBRATED_IN_OTHER_UNIT,
    RECALIBRATED_ON_BROKEN_COLUMN,
    RECALIBRATED_ON_TRAINING_ROWS,
)
from rareodds._support.findings.training import FEW_POSITIVES
from rareodds._support.types import Floats

# The folds on which the old model and the new one are compared.
_FOLDS = 5
# With any of these findings, the new model would be wrong. The likelier causes come first, since a
# broken column can make rows look like a sample.
_FAULTS = (
    RECALIBRATED_ON_TRAINING_ROWS,
    RECALIBRATED_IN_OTHER_UNIT,
    RECALIBRATED_ON_BROKEN_COLUMN,
    OLD_SCORES_REVERSED,
    OLD_SCORES_UNRELATED,
    LOOKS_SAMPLED,
)


@dataclass(frozen=True)
class RecalibrationData:
    """What is known of the fresh rows besides their scores."""

    #: How many there were before any thinning.
    rows: int
    #: The name of their file, if they came from one.
    data: str | None
    #: What was found in their columns, such as drift.
    findings: list[Finding]
    #: Whether the user has said how they were sampled, if only that they were not.
    sampling_is_stated: bool
    #: The rows that a gap has set aside, which are not among `rows`.
    pending: PendingCounts | None = None


def scores_of(model: FittedModel, X: Any) -> tuple[Floats, Floats, Floats]:
    """Return each row's prediction, its margin, and the log of the keep rate behind that margin.

    That is all that a recalibration needs of X, so a large file need not be kept in memory.
    """
    scoring = model.scoring
    X = scoring.prepared(X)
    margin = scoring.learner.logits(X)
    log_trained_keep_rate = np.broadcast_to(scoring.log_keep_rates(X), margin.shape)
    p = old_curve(scoring)(margin, log_trained_keep_rate)
    return p, margin, log_trained_keep_rate


def recalibrated(
    model: FittedModel,
    fresh: ScoredRows,
    rule: Rule | float | None,
    method: str,
    origin: RecalibrationData,
    force: bool = False,
) -> FittedModel:
    """Return the model with a new curve and threshold. `fresh` holds what `scores_of` gave.

    A count model has no threshold, and None for its `rule`. `force` accepts rows that would spoil
    the model, and a curve that does worse than the old one.
    """
    scoring, rows = model.scoring, fresh.rows
    recalibrator = Recalibrator.of(model, fresh, rule)
    methods = recalibrator.methods_to_try(method)
    about_rows = _check_rows(model, fresh, origin, force)

    splits, judged_on = _splits_to_judge_on(rows)
    for method in methods:
        before, after = recalibrator.figures_before_and_after(method, splits)
        old_loss, new_loss = before[recalibrator.loss] or 0.0, after[recalibrator.loss] or 0.0
        if force or new_loss <= old_loss:
            break
    else:
        entry = worded_for(scoring.labels.family, OLD_CURVE_KEPT)
        about_rows.append(entry.finding(old=old_loss, new=new_loss))
        method = UNCHANGED
        before, after = recalibrator.figures_before_and_after(method, splits)

    refit = recalibrator.fit(method, np.ones(len(rows), bool))
    decision = refit.decision
    if decision is not None:
        decision = replace(decision, pos_label=scoring.labels.positive)
    if method != UNCHANGED:
        scoring = replace(scoring, curve=refit.curve)
    recalibration = Recalibration(
        data=origin.data,
        rows=origin.rows,
        positives=rows.positives,
        method=method,
        judged_on=judged_on,
        old_threshold=model.policy.threshold,
        threshold=None if decision is None else decision.threshold,
        before=before,
        after=after,
        pending=origin.pending,
        period=TimeSpan.of(rows),
    )

    findings = [
        *_findings_that_still_hold(model),
        *diagnosis.few_positives(rows.positives, "The recalibration's rows"),
        *about_rows,
        *(() if decision is None else decision.findings),
    ]
    record = replace(
        model.training,
        rule=None if rule is None else rule_or_none(rule),
        decision=decision,
        findings=findings,
        held_out=HeldOutScores.of(refit.rescored),
        recalibrations=(*model.training.recalibrations, recalibration),
    )
    return FittedModel.of_fit(scoring, record)


def _check_rows(
    model: FittedModel, fresh: ScoredRows, origin: RecalibrationData, force: bool
) -> list[Finding]:
    """Return the findings about the fresh rows. Unless forced, refuse rows that have a fault."""
    rows = fresh.rows
    old_p, margin, _ = fresh.values
    old = Agreement.of(rows, old_p)
    sampling = []
    if not origin.sampling_is_stated:
        sampling = about_sampling(model, old, negatives=origin.rows - rows.positives)
    findings = [*origin.findings, *about_exposure(model, old)]
    looks_sampled = any(finding.code == LOOKS_SAMPLED.code for finding in sampling)
    if old.order_survives_sampling or not looks_sampled:
        findings += about_ranking(model, old)
    findings += sampling
    if has_training_rows(model.training, margin[rows.y], origin.rows):
        entry = worded_for(model.scoring.labels.family, RECALIBRATED_ON_TRAINING_ROWS)
        findings.append(entry.finding())
    if force:
        return findings

    for entry in _FAULTS:
        for finding in findings:
            if finding.code == entry.code:
                raise InputError(
                    finding.message,
                    f"{finding.remedy} To recalibrate all the same, pass force=True.",
                    cli=f"{finding.remedy} To recalibrate all the same, add --force.",
                )
    if model.roles.keep_rate is not None and not origin.sampling_is_stated:
        refuse_if_extract(model, old)
    return findings


def _splits_to_judge_on(rows: Rows) -> tuple[list[Split], str]:
    """Return the splits on which the old model and the new one are compared, and their name."""
    rng = generator(0, "recalibration")
    if rows.time is not None:
        # Rows that all have one date, such as a month's accounts, have no latest ones.
        with suppress(InputError):
            return held_out_splits(rows, _FOLDS, 1 / _FOLDS, rng), "the latest rows"
    return held_out_splits(replace(rows, time=None), _FOLDS, 1 / _FOLDS, rng), "folds"


def _findings_that_still_hold(model: FittedModel) -> list[Finding]:
    """Return the findings that are not about the old curve, the old threshold or their rows."""
    kept = [finding for finding in model.findings if finding.code not in OUTDATED_BY_RECALIBRATION]
    earlier = model.training.recalibrations
    if earlier and earlier[-1].positives < diagnosis.ENOUGH_EVENTS:
        # The last recalibration's warning of few events goes. One about the training rows has
        # the same code, comes before it, and stays.
        about_few_events = [finding for finding in kept if finding.code == FEW_POSITIVES.code]
        if about_few_events:
            kept.remove(about_few_events[-1])
    return kept
