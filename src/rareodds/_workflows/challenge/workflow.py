"""`compare_models`: is a challenger better than the model that is in use?"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from typing import Any

import numpy as np

from rareodds._core.labels import Labels
from rareodds._core.metrics.ranked_rows import RankedRows
from rareodds._core.pending import PendingCounts
from rareodds._core.rows import Rows
from rareodds._core.thresholds.decision import flagged_rows
from rareodds._core.thresholds.rules import Rule
from rareodds._features import frames
from rareodds._models.estimators.base import Estimator, model_of
from rareodds._models.recalibrating.agreement import Agreement
from rareodds._models.recalibrating.old_scores import refuse_if_extract
from rareodds._models.recalled_roles import absent_target_error
from rareodds._models.reused_rows import margins_of_events
from rareodds._models.time_span import TimeSpan
from rareodds._support.errors import InputError
from rareodds._support.findings.finding import Finding
from rareodds._support.findings.python_warnings import warns_of_findings
from rareodds._support.types import Floats
from rareodds._workflows.approval.outcomes import Reporter
from rareodds._workflows.challenge import verdict
from rareodds._workflows.challenge.lineup import Lineup, naming_model, not_comparable
from rareodds._workflows.challenge.overlap import (
    Overlap,
    overlap_findings,
    overlap_of,
)
from rareodds._workflows.challenge.result import (
    AnyModelComparison,
    Challenge,
    CountModelComparison,
    ModelComparison,
)
from rareodds._workflows.challenge.swaps import at_equal_alerts, swaps_between
from rareodds._workflows.evaluation.comparison import Difference, differences, merged_findings
from rareodds._workflows.evaluation.counts.comparison import compare_counts
from rareodds._workflows.evaluation.counts.result import CountEvaluation
from rareodds._workflows.evaluation.result import Evaluation
from rareodds._workflows.row_arguments import RowArguments


@dataclass(frozen=True)
class Scored:
    """What one model makes of the rows."""

    p: Floats
    #: What `margins_of_events` gives.
    event_margins: Floats
    #: The model's rule, and a table of the columns that it reads.
    rule: Rule | float | None
    rule_columns: Any


@dataclass(frozen=True)
class ComparedRows:
    """The rows on which all the models are judged, and how they were read."""

    rows: Rows
    labels: Labels
    #: The column of their times, if it has a name.
    time_name: str | None
    #: Whether a flag or a column says how they were sampled, if only that they were not.
    sampling_is_stated: bool
    pending: PendingCounts | None
    findings: Sequence[Finding] = ()


@warns_of_findings
def compare_models(
    models: Mapping[str, Any],
    X: Any,
    y: Any = None,
    *,
    exposure: Any = None,
    keep_rate: Any = None,
    sample_weight: Any = None,
    groups: Any = None,
    time: Any = None,
    gap: Any = None,
    as_of: Any = None,
    pos_label: Any = None,
) -> AnyModelComparison:
    """Judge challengers against a champion, at their own thresholds and at equal alerts.

    Where `y`, `exposure`, `groups`, `time`, `sample_weight` or `keep_rate` is not given, it is X's
    column of the name that the models remember. Each may also be another column's name, or "none".

    Parameters
    ----------
    models : mapping
        Two or more fitted or loaded models of the same outcome, by their names. The first is the
        champion.
    X : table or array
        Rows that no model has seen. A table needs the columns of every model.
    y : array-like, optional
        Their labels or counts.
    exposure : array-like or float, optional
        The exposure of those counts, in the unit of the fits.
    keep_rate : float or array-like, optional
        The rate at which these rows' negatives were sampled.
    sample_weight : array-like, optional
        How many times each row counts.
    groups : array-like, optional
        Rows that are not independent, such as one customer's. The intervals allow for that.
    time : array-like, optional
        Each row's time, which is checked against the models' training periods.
    gap : str, timedelta or float, optional
        How long labels take to arrive. The labels of younger rows are pending, and are not used.
        By default it is the models' gap, and "none" uses all labels.
    as_of : date or number, optional
        When the labels were read. By default it is the latest `time`.
    pos_label : label, optional
        The event's label in `y`, if it is spelled otherwise than in training.

    Returns
    -------
    ModelComparison, or for models of counts a CountModelComparison

    Examples
    --------
    >>> import numpy as np
    >>> import rareodds as ro
    >>> rng = np.random.default_rng(0)
    >>> X = rng.standard_normal((8000, 2))
    >>> y = X[:, 0] + 2 * X[:, 1] + rng.logistic(size=8000) > 3.5
    >>> old = ro.Logistic().fit(X[:4000, ::-1], y[:4000])  # Its columns were mixed up.
    >>> new = ro.Logistic().fit(X[:4000], y[:4000])
    >>> result = ro.compare_models({"old": old, "new": new}, X[4000:], y[4000:])
    >>> result.challengers["new"].headline
    'new is better than old.'
    """
    given = RowArguments(y, groups, time, sample_weight, keep_rate, gap, as_of, exposure)
    roles = {
        "target": y,
        "exposure": exposure,
        "group": groups,
        "time": time,
        "gap": gap,
        "weight": sample_weight,
    }
    lineup = _lineup_of(models, [role for role, value in roles.items() if value is not None])
    X = frames.indexable(X)
    arguments, recalled = given.completed(lineup.reader, X)
    if arguments.y is None:
        raise absent_target_error(lineup.reader, "X")
    mature = arguments.read_mature(lineup.reader, pos_label)
    frames.check_lengths(X, mature.given_rows)
    X = frames.take(X, mature.positions)

    compared = ComparedRows(
        rows=mature.rows,
        labels=mature.labels,
        time_name=frames.source_column(arguments.time, None),
        sampling_is_stated=keep_rate is not None or arguments.keep_rate is not None,
        pending=mature.pending,
        findings=(*recalled.findings, *mature.findings),
    )
    scored = {}
    with mature.in_messages():
        for name, model in lineup.models.items():
            with naming_model(name):
                p = model.scoring.predictions(X)
                margins = margins_of_events(model, X, mature.rows.y)
            scored[name] = Scored(p, margins, Reporter.of(model).rule, X)
        return compare_scored(lineup, compared, scored)


def _lineup_of(models: Any, named_roles: list[str]) -> Lineup:
    if not isinstance(models, Mapping) or len({str(name) for name in models}) < max(2, len(models)):
        raise InputError(
            "compare_models needs two or more fitted models, each under a name of its own.",
            'Pass {"old": champion, "new": challenger}.',
        )
    for name, model in models.items():
        if not isinstance(model, Estimator):
            raise not_comparable(name, f"a {type(model).__name__}, and no model of rareodds")
    return Lineup.of({str(name): model_of(model) for name, model in models.items()}, named_roles)


def compare_scored(
    lineup: Lineup, compared: ComparedRows, scored: Mapping[str, Scored]
) -> AnyModelComparison:
    """Judge each model as its report would, and then each challenger against the champion."""
    rows = compared.rows
    judged: dict[str, Any] = {}
    overlaps = {}
    for name, model in lineup.models.items():
        scores = scored[name]
        with naming_model(name):
            if model.roles.keep_rate is not None and not compared.sampling_is_stated:
                refuse_if_extract(model, Agreement.of(rows, scores.p))
            ranked, evaluation = Reporter.of(model).judge_table(
                scores.rule, scores.p, rows, compared.labels, scores.rule_columns, None
            )
        judged[name] = ranked, replace(evaluation, name=name, pending=compared.pending)
        overlaps[name] = overlap_of(model, rows, compared.time_name, scores.event_margins)

    compare = _of_labels if rows.count is None else _of_counts
    result = compare(judged, overlaps, TimeSpan.of(rows))
    findings = [
        *overlap_findings(overlaps, len(rows)),
        *result.findings,
        *compared.findings,
        *lineup.findings,
    ]
    findings.sort(key=lambda finding: finding.severity != "warning")
    found = verdict.without_flattered_winners(result.differences, overlaps)
    return replace(result, differences=found, findings=tuple(findings))


def _of_labels(
    judged: Mapping[str, tuple[RankedRows, Evaluation]],
    overlaps: dict[str, Overlap],
    period: TimeSpan | None,
) -> ModelComparison:
    champion, *challengers = judged
    ranked = {name: each for name, (each, _) in judged.items()}
    models = {name: evaluation for name, (_, evaluation) in judged.items()}
    found = differences(judged, list(combinations(judged, 2)))
    flagged = {name: flagged_rows(ranked[name], models[name].decision.threshold) for name in judged}

    def challenge(name: str) -> Challenge:
        equal = at_equal_alerts(
            {each: ranked[each] for each in (champion, name)}, flagged[champion]
        )
        own_threshold = models[champion].decision.threshold
        if equal.set_by == "champion" and own_threshold is not None:
            # Another number that flags the same rows would look like a second threshold.
            equal = replace(equal, thresholds=equal.thresholds | {champion: own_threshold})
        log_loss = _difference_in("log_loss", found, champion, name)
        evidence = [
            verdict.of_equal_alerts(equal),
            verdict.of_metric(models, log_loss, "log loss", "the error of the probabilities"),
        ]
        swaps = swaps_between(ranked[champion].rows, flagged[champion], flagged[name])
        decided = _decided(evidence, overlaps, ranked[champion], ranked[name])
        if swaps.swapped_in.rows or swaps.swapped_out.rows:
            own = verdict.about_own_thresholds(swaps, name)
            decided = replace(decided, reasons=(*decided.reasons, own))
        at_equal = verdict.without_flattered_winners(equal.differences, overlaps)
        return replace(decided, swaps=swaps, equal_alerts=replace(equal, differences=at_equal))

    return ModelComparison(
        models=models,
        differences=found,
        pos_label=models[champion].pos_label,
        findings=merged_findings(models),
        pending=models[champion].pending,
        champion=champion,
        challengers={name: challenge(name) for name in challengers},
        period=period,
        overlaps=overlaps,
    )


def _of_counts(
    judged: Mapping[str, tuple[RankedRows, CountEvaluation]],
    overlaps: dict[str, Overlap],
    period: TimeSpan | None,
) -> CountModelComparison:
    champion = next(iter(judged))
    comparison = compare_counts(judged)
    challengers = {}
    for lift in comparison.double_lifts:
        if lift.first != champion:
            continue
        evidence = [
            verdict.of_metric(
                comparison.models,
                _difference_in(metric, comparison.differences, champion, lift.second),
                title,
                meaning,
            )
            for metric, title, meaning in (
                ("deviance", "deviance", "the error of the expected counts"),
                ("gini", "Gini index", "which says how well the rates order the rows"),
            )
        ]
        decided = _decided(evidence, overlaps, judged[champion][0], judged[lift.second][0])
        reasons = (*decided.reasons, *verdict.about_double_lift(lift))
        challengers[lift.second] = replace(decided, reasons=reasons)
    return CountModelComparison(
        **vars(comparison),
        champion=champion,
        challengers=challengers,
        period=period,
        overlaps=overlaps,
    )


def _difference_in(metric: str, found: Sequence[Difference], first: str, second: str) -> Difference:
    wanted = metric, first, second
    return next(each for each in found if (each.metric, each.first, each.second) == wanted)


def _decided(
    evidence: Sequence[verdict.Evidence],
    overlaps: Mapping[str, Overlap],
    champion: RankedRows,
    challenger: RankedRows,
) -> Challenge:
    predict_alike = np.array_equal(champion.p, challenger.p)
    word, headline = verdict.verdict_on(evidence, overlaps, predict_alike=predict_alike)
    return Challenge(word, headline, verdict.reasons_for(word, evidence))
