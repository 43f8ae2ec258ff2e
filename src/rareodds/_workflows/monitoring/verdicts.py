"""From a stream's tallies to the result, and to what has changed."""

from collections.abc import Sequence
from dataclasses import replace
from functools import reduce
from itertools import takewhile
from operator import add

import numpy as np

from rareodds._core.decision import Scored, decide, from_counts
from rareodds._core.errors import InputError
from rareodds._core.results import Finding
from rareodds._core.rules import Costs
from rareodds._features.bins import MISSING, NEW
from rareodds._features.gaps import quietly
from rareodds._models.diagnosis import uncalibrated
from rareodds._sampling.thinning import ScoredRows
from rareodds._workflows.drivers import WeightedRows
from rareodds._workflows.evaluation import Evaluation, measure
from rareodds._workflows.monitoring import wording
from rareodds._workflows.monitoring.columns import WatchedColumn
from rareodds._workflows.monitoring.effects import Effects
from rareodds._workflows.monitoring.labels import EVENT, NEGATIVE, PENDING
from rareodds._workflows.monitoring.outcomes import BASE_RATE, INPUTS, RELATION
from rareodds._workflows.monitoring.results import CHANGES, BinShare, ColumnDrift, Monitoring
from rareodds._workflows.monitoring.stretch import Stretch, stretch_of
from rareodds._workflows.monitoring.tally import LABELLED, Sum, Tally
from rareodds._workflows.monitoring.watch import Watch

# The chance of a false alarm, which all the tests of columns and periods share.
_ALPHA = 0.01
# The columns whose effect on the score is worked out, and those that get a finding of their own.
_MOST_EFFECTS, _MOST_FINDINGS = 40, 8
_NEW_SHOWN = 10
# Among fewer independent rows, not even a column that has gone empty is sure to be found.
_FEW_GROUPS = 12
# A period with less than this share of the usual rows holds only its first hours.
_SLIVER = 0.05


def conclude(watch: Watch, some: WeightedRows | None) -> Monitoring:
    """`some` are rows on which to tell the columns' effects, if they can be changed."""
    tallies = {n: own for n, own in sorted(watch.tallies.items()) if own.total(Sum.W) > 0}
    if not tallies:
        raise InputError("There are no rows to watch, or none has any weight.", "Check the table.")
    total, labelled = reduce(add, watch.tallies.values()), watch.labelled.kept()
    scored = _scored(labelled)
    alpha = _ALPHA / (len(watch.columns) + 1) / (len(tallies) + 1)
    whole = stretch_of(watch, "", total, scored, alpha)
    periods = [
        stretch_of(watch, watch.period_name(number), own, _scored(labelled, number), alpha)
        for number, own in (tallies.items() if watch.timed else ())
    ]
    current = _up_to_latest(periods)
    features, of_columns = _columns(watch, whole, periods, current, some)
    judged = [each for each in current if each.figures.outcomes is not None]
    # A change that the latest period alone shows is the one to act on.
    of_labels = _first_that_tells([whole, *judged[-1:]])
    of_score = [each.of_score for each in (whole, *current[-1:]) if each.of_score]
    if of_columns or of_labels.of_labels:
        of_score = []
    change = of_labels.figures.change if of_labels.of_labels else None
    figures, baseline = whole.figures, watch.baseline
    findings = [*of_labels.of_labels, *of_columns, *(of_score[0] if of_score else ())]
    change = change or (INPUTS if findings else None)
    return Monitoring(
        rows=figures.rows,
        population=figures.population,
        threshold=watch.model.threshold,
        alert_rate=figures.alert_rate,
        training_alert_rate=baseline.alert_rate,
        mean_probability=figures.mean_probability,
        training_mean_probability=baseline.mean_probability,
        score_psi=figures.score_psi,
        expected=figures.expected,
        outcomes=figures.outcomes,
        observed=None if scored is None else _evaluation(watch, scored, total),
        change=change,
        features=features,
        per=watch.per,
        periods=tuple(each.figures for each in periods),
        pos_label=watch.model.labels.positive,
        findings=(*findings, *_notes(watch, total, periods, features, change)),
    )


def drift_findings(watch: Watch) -> list[Finding]:
    """What a recalibration says of the columns of its rows."""
    total, alpha = reduce(add, watch.tallies.values()), _ALPHA / max(len(watch.columns), 1)
    each = zip(watch.columns, total.bins, total.spans, strict=True)
    return wording.built_in(
        [
            c.feature.name
            for c, bins, span in each
            if c.verdict(bins, span, total.size, alpha).drifted
        ]
    )


def _up_to_latest(periods: list[Stretch]) -> list[Stretch]:
    """Without a last period that has hardly begun, such as the hours that spill over in UTC."""
    sizes = [each.figures.population for each in periods]
    return periods[:-1] if sizes and sizes[-1] < _SLIVER * np.median(sizes) else periods


def _first_that_tells(stretches: Sequence[Stretch]) -> Stretch:
    """The one whose labels show the gravest change."""
    return max(stretches, key=lambda own: (own.figures.change == RELATION, bool(own.of_labels)))


def _scored(labelled: ScoredRows | None, period: float | None = None) -> Scored | None:
    """The labelled rows, or one period's, if they hold both classes."""
    if labelled is not None and period is not None:
        labelled = labelled.take(np.flatnonzero(labelled.values[1] == period))
    if labelled is None or not 0 < labelled.rows.positives < len(labelled.rows):
        return None
    return Scored.of(labelled.rows, labelled.values[0])


def _columns(
    watch: Watch,
    whole: Stretch,
    periods: list[Stretch],
    current: list[Stretch],
    some: WeightedRows | None,
) -> tuple[dict[str, ColumnDrift], list[Finding]]:
    """Each column's drift, in the order of their effects, and the findings about them."""
    drifts = [
        _drift(at, column, [whole, *current[-1:]], periods)
        for at, column in enumerate(watch.columns)
    ]

    def order() -> list[int]:
        keys = [(own.drifted, own.score_effect or 0, own.psi or 0) for own in drifts]
        return sorted(range(len(drifts)), key=keys.__getitem__, reverse=True)

    if some is not None and any(column.bins.shares for column in watch.columns):
        with quietly():
            effects = Effects(watch.model, some)
            for at in order()[:_MOST_EFFECTS]:
                shift, size = effects.of(watch.columns[at], whole.columns[at])
                drifts[at] = replace(drifts[at], score_shift=shift, score_effect=size)
    drifted, findings = [at for at in order() if drifts[at].drifted], []
    for at in drifted[:_MOST_FINDINGS]:
        findings.append(_about(at, watch.columns[at], drifts[at], whole, current))
    names = [column.feature.name for column in watch.columns]
    if rest := drifted[_MOST_FINDINGS:]:
        findings.append(wording.more_columns([names[at] for at in rest]))
    return {names[at]: drifts[at] for at in order()}, findings


def _about(
    at: int, column: WatchedColumn, drift: ColumnDrift, whole: Stretch, current: list[Stretch]
) -> Finding:
    """Describe all the rows, unless the drift began in one of the periods and still lasts."""
    run = list(takewhile(lambda own: own.columns[at].drifted, reversed(current)))
    if not run or (len(run) == len(current) and whole.columns[at].drifted):
        return wording.about_column(column, whole.columns[at], drift, "", wording.effect(drift))
    since = f" It began{run[-1].where}." * (len(run) > 1)
    return wording.about_column(column, run[0].columns[at], drift, run[0].where, since)


def _drift(
    at: int, column: WatchedColumn, judged: list[Stretch], periods: list[Stretch]
) -> ColumnDrift:
    """`judged` holds all the rows, and then the latest period if there is one."""
    verdict = judged[0].columns[at]
    now = verdict.now.tolist()
    before = [None] * len(now) if verdict.before is None else verdict.before.tolist()
    new = sorted(column.new_values.items(), key=lambda pair: (-pair[1], pair[0]))[:_NEW_SHOWN]
    bins = map(BinShare, wording.bin_names(column), now, before)
    return ColumnDrift(
        psi=verdict.psi,
        drifted=any(each.columns[at].drifted for each in judged),
        missing_share=now[MISSING],
        training_missing_share=before[MISSING],
        new_share=now[NEW] if column.feature.kind == "category" else 0.0,
        new_categories=tuple(name for name, _ in new),
        score_effect=None,
        score_shift=None,
        drifted_in=tuple(each.figures.name for each in periods if each.columns[at].drifted),
        bins=tuple(own for own in bins if own.share or own.training_share),
    )


def _notes(
    watch: Watch,
    total: Tally,
    periods: list[Stretch],
    features: dict[str, ColumnDrift],
    change: str | None,
) -> list[Finding]:
    model = watch.model
    notes = uncalibrated(model.curve, model.keep_rate)
    for kind in (RELATION, BASE_RATE):
        names = [each.figures.name for each in periods if each.figures.change == kind]
        if names and change in (None, INPUTS):
            notes.append(wording.earlier(CHANGES[kind].capitalize(), names))
    past = [(name, own.drifted_in) for name, own in features.items() if not own.drifted]
    past = [(name, when) for name, when in past if when][:_MOST_FINDINGS]
    notes += [wording.earlier(f"Column {name!r} drifted", when) for name, when in past]
    if not any(column.bins.shares for column in watch.columns):
        notes.append(wording.no_profile(bool(watch.columns)))
    waiting, events, others = (
        total.total(Sum.ROWS, (each,)) for each in (PENDING, EVENT, NEGATIVE)
    )
    if total.size < _FEW_GROUPS < total.total(Sum.ROWS) / _FEW_GROUPS and total.sketches.size:
        notes.append(wording.few_groups(total.size))
    if watch.has_labels and (waiting or not others):
        rows = round(waiting + events + others)
        notes.append(
            wording.pending(round(waiting), rows, bool(events and not others), watch.sampled)
        )
    return notes


def _evaluation(watch: Watch, scored: Scored, total: Tally) -> Evaluation:
    """The metrics, from rows that may have been thinned. The counts are those of all."""
    model = watch.model
    (fn, tp), (tn, fp) = (total.by_flag(Sum.W, (each,)).tolist() for each in (EVENT, NEGATIVE))
    cost = decide(scored, model.threshold).cost if isinstance(model.rule, Costs) else None
    decision = from_counts(model.threshold, tp, fp, fn, tn)
    decision = replace(decision, cost=cost, pos_label=model.labels.positive)
    result = measure(scored, decision, with_intervals=True)
    rows, kept = round(total.total(Sum.ROWS, LABELLED)), result.counts
    thinned = (kept.rows - kept.positives) / total.total(Sum.ROWS, (NEGATIVE,))
    rate = min(1.0, kept.keep_rate / thinned) if watch.sampled else 1.0
    counts = replace(kept, rows=rows, population=tp + fp + fn + tn, keep_rate=rate)
    return replace(result, name="the labelled rows", counts=counts)
