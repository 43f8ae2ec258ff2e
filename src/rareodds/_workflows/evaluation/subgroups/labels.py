"""Measuring probabilities and alerts in a column's subgroups, and judging each by the others."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from rareodds._core.metrics import estimates
from rareodds._core.metrics.alert_shares import Share, alert_shares_by_part
from rareodds._core.metrics.intervals import (
    Estimate,
    Interval,
    interval_around,
    log_scale_interval,
    roc_auc_estimate,
)
from rareodds._core.metrics.ranked_rows import RankedRows
from rareodds._core.metrics.ranking import Ranking
from rareodds._core.rows import Rows
from rareodds._support.types import Bools, Floats, Ints
from rareodds._workflows.evaluation.subgroups import standards
from rareodds._workflows.evaluation.subgroups.result import AnySubgroup, Subgroup
from rareodds._workflows.evaluation.subgroups.standards import Order

# A level is materially off beyond this factor.
_MATERIAL_FACTOR = 1.25
# An error rate is materially worse from this odds ratio on, such as a recall of 40% against 50%.
_MATERIAL_ODDS_RATIO = 1.5
# Logits that agree in so many decimals are ties, which differ only by rounding.
_LOGIT_DECIMALS = 9
_UNDEFINED = (np.nan, np.nan)


@dataclass(frozen=True)
class _Measured:
    """One subgroup's figures, before they are compared with the others'."""

    rows: Rows
    mean_probability: float
    shares: dict[str, Share]
    #: The same, if all the subgroups had one mean probability.
    levelled_shares: dict[str, Share]
    order: Order
    #: Predicted over observed, and the standard error of its logarithm.
    level: float
    level_error: float
    intervals: dict[str, Interval]


def label_subgroups(
    rows: Rows, p: Floats, flagged: Bools, members: Mapping[str, Ints], subgroup_count: int
) -> dict[str, AnySubgroup]:
    """Judge one column's subgroups, of `subgroup_count` in all. `members` holds their positions."""
    weight = rows.population_weight()
    levelled = _flagged_at_one_level(p, weight, flagged, members)
    parts = [(rows.take(index), index) for index in members.values()]
    shares = alert_shares_by_part([(part, flagged[index]) for part, index in parts])
    levelled_shares = alert_shares_by_part([(part, levelled[index]) for part, index in parts])
    measured = {
        name: _measure(part, p[index], shares[number], levelled_shares[number])
        for number, (name, (part, index)) in enumerate(zip(members, parts, strict=True))
    }
    events = float(weight[rows.y].sum())
    overall_level = (float((weight * p).sum()) / events if events else 1.0) or 1.0
    return {
        name: _judge(
            own,
            [other for other in measured.values() if other is not own],
            overall_level,
            subgroup_count,
        )
        for name, own in measured.items()
    }


def _flagged_at_one_level(
    p: Floats, weight: Floats, flagged: Bools, members: Mapping[str, Ints]
) -> Bools:
    """Flag as many rows as before, after moving every subgroup to the same mean probability.

    At one threshold, even true probabilities catch fewer of the events where events are rarer.
    These alerts show the error rates without that effect.
    """
    share_flagged = float(np.average(flagged, weights=weight))
    if share_flagged in (0, 1):
        return flagged
    logits = estimates.logits(p)
    for index in members.values():
        logits[index] -= estimates.logits(
            np.average(p[index], weights=weight[index], keepdims=True)
        )
    logits = logits.round(_LOGIT_DECIMALS)
    cutoff = np.quantile(logits, 1 - share_flagged, weights=weight, method="inverted_cdf")
    return np.asarray(logits > cutoff)


def _measure(
    rows: Rows, p: Floats, shares: dict[str, Share], levelled_shares: dict[str, Share]
) -> _Measured:
    variance = standards.EventVariance(rows)
    intervals = {name: share.interval() for name, share in shares.items()}
    intervals |= dict.fromkeys(("roc_auc", "predicted_over_observed"), _UNDEFINED)

    level = level_error = auc = auc_variance = np.nan
    if rows.y.any():
        events = float(variance.weight[rows.y].sum())
        level = float((variance.weight * p).sum()) / events
        estimate = Estimate(level, (p - level * rows.y) / events)
        intervals["predicted_over_observed"] = log_scale_interval(estimate, variance)
        level_error = np.sqrt(variance.variance(estimate.derivative)) / level if level else 0.0
    if rows.y.any() and not rows.y.all():
        ranking = Ranking.of(rows, p)
        estimate = roc_auc_estimate(RankedRows(rows, p, ranking, periods=None))
        auc, auc_variance = estimate.value, variance.variance(estimate.derivative)
        # One event, or one negative, shows nothing of how the others would vary.
        if 1 < rows.positives < len(rows) - 1 and 0 < auc < 1:
            half_width = variance.half_width(estimate.derivative)
            intervals["roc_auc"] = interval_around("roc_auc", auc, half_width, ranking)

    return _Measured(
        rows=rows,
        mean_probability=float(np.average(p, weights=variance.weight)),
        shares=shares,
        levelled_shares=levelled_shares,
        order=Order(auc, auc_variance, rows.positives, variance.independent_events),
        level=level,
        level_error=level_error,
        intervals=intervals,
    )


def _judge(
    own: _Measured, others: Sequence[_Measured], overall_level: float, subgroup_count: int
) -> Subgroup:
    others_order = Order.within([other.order for other in others])
    others_shares = _pooled([other.shares for other in others])
    is_large_enough = standards.is_large_enough(own.rows)

    worse_in: list[str] = []
    differs_in: list[str] = []
    ranking_error_rate = standards.RANKING_ERROR_RATE / subgroup_count
    if is_large_enough and own.order.is_clearly_below(others_order, ranking_error_rate):
        worse_in.append("roc_auc")
    # A miss that all the rows share is no fault of one subgroup.
    level_error_rate = standards.LEVEL_ERROR_RATE / subgroup_count
    if all(_level_is_off(own, level, level_error_rate) for level in (1.0, overall_level)):
        worse_in.append("predicted_over_observed")
    if is_large_enough and others:
        error_rate = standards.ALERTS_ERROR_RATE / subgroup_count
        others_levelled = _pooled([other.levelled_shares for other in others])
        at_one_level = _worse_error_rates(own.levelled_shares, others_levelled, error_rate)
        # Sharper scores raise more alerts, false ones too. That is no fault if they are as precise.
        is_less_precise = own.shares["precision"].value < others_shares["precision"].value
        for name in _worse_error_rates(own.shares, others_shares, error_rate):
            is_fault = name in at_one_level and (name == "recall" or is_less_precise)
            (worse_in if is_fault else differs_in).append(name)

    row_count, event_count = own.rows.counted()
    return Subgroup(
        rows=row_count,
        events=event_count,
        population=float(own.rows.population_weight().sum()),
        mean_probability=own.mean_probability,
        predicted_over_observed=own.level,
        roc_auc=own.order.auc,
        **{name: share.value for name, share in own.shares.items()},
        intervals=own.intervals,
        others={"roc_auc": others_order.auc}
        | {
            name: others_shares[name].value if others else np.nan
            for name in ("recall", "false_positive_rate")
        },
        verdict=standards.verdict_of(worse_in, is_large_enough),
        worse_in=tuple(worse_in),
        differs_in=tuple(differs_in),
    )


def _pooled(parts: Sequence[dict[str, Share]]) -> dict[str, Share]:
    names = parts[0] if parts else ()
    return {name: Share.pooled([part[name] for part in parts]) for name in names}


def _worse_error_rates(
    own: dict[str, Share], others: dict[str, Share], error_rate: float
) -> list[str]:
    """Name the error rates that are clearly worse than in the other rows."""
    worse = []
    if others["recall"].exceeds(own["recall"], _MATERIAL_ODDS_RATIO, error_rate):
        worse.append("recall")
    name = "false_positive_rate"
    if own[name].exceeds(others[name], _MATERIAL_ODDS_RATIO, error_rate):
        worse.append(name)
    return worse


def _level_is_off(own: _Measured, level: float, error_rate: float) -> bool:
    """Tell whether predicted over observed is far from `level`, and chance can't explain it."""
    event_rate = own.shares["event_rate"]
    predicted = own.mean_probability / level
    low, high = event_rate.bounds(error_rate / 2)
    is_near = predicted / _MATERIAL_FACTOR <= event_rate.value <= predicted * _MATERIAL_FACTOR
    if is_near or low <= predicted <= high:
        return False
    if not own.level > 0:
        return True
    # Those bounds take the prediction as known, but in a sample it is uncertain too.
    return bool(abs(np.log(own.level / level)) > -ndtri(error_rate / 2) * own.level_error)
