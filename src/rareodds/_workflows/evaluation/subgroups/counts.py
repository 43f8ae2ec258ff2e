"""Measuring rates in a column's subgroups, and judging each by the others."""

from collections.abc import Mapping

from rareodds._core.metrics.rate_metrics import ActualEvents, quotient
from rareodds._core.metrics.rate_order import RateOrder, log_of
from rareodds._core.rows import Rows
from rareodds._support.types import Floats, Ints
from rareodds._workflows.evaluation.subgroups import standards
from rareodds._workflows.evaluation.subgroups.result import AnySubgroup, CountSubgroup
from rareodds._workflows.evaluation.subgroups.standards import Order


def count_subgroups(
    rows: Rows, rate: Floats, members: Mapping[str, Ints], subgroup_count: int
) -> dict[str, AnySubgroup]:
    """Judge one column's subgroups, of `subgroup_count` in all. `members` holds their positions."""
    weight, expected_counts = rows.population_weight(), rows.times_exposure(rate)
    whole = ActualEvents.of(rows, expected_counts)
    overall_level = quotient(whole.total, float((weight * expected_counts).sum()))
    orders, gini_intervals = {}, {}
    for name, index in members.items():
        own_rows = rows.take(index)
        variance = standards.EventVariance(own_rows)
        gini = RateOrder.of(own_rows, log_of(rate[index])).gini()
        gini_intervals[name] = gini.interval(variance, lowest=-1, highest=1)
        auc, auc_variance = (1 + gini.value) / 2, variance.variance(gini.derivative / 2)
        orders[name] = Order(auc, auc_variance, own_rows.positives, variance.independent_events)

    subgroups: dict[str, AnySubgroup] = {}
    for name, index in members.items():
        own_rows = rows.take(index)
        actual = ActualEvents.of(own_rows, expected_counts[index], whole)
        expected = float((weight[index] * expected_counts[index]).sum())
        others = Order.within([order for other, order in orders.items() if other != name])
        is_large_enough = standards.is_large_enough(own_rows)
        worse_in = []
        error_rate = standards.RANKING_ERROR_RATE / subgroup_count
        if is_large_enough and orders[name].is_clearly_below(others, error_rate):
            worse_in.append("gini")
        error_rate = standards.LEVEL_ERROR_RATE / subgroup_count
        # A miss that all the rows share is no fault of one subgroup.
        if all(actual.is_far_from(level * expected, error_rate) for level in (1, overall_level)):
            worse_in.append("actual_over_expected")

        low, high = (quotient(end, expected) for end in actual.interval())
        subgroups[name] = CountSubgroup(
            rows=len(own_rows),
            events=int(own_rows.outcome.sum()),
            population=float(weight[index].sum()),
            exposure=float(own_rows.times_exposure(weight[index]).sum()),
            actual=actual.total,
            expected=expected,
            actual_over_expected=quotient(actual.total, expected),
            predicted_over_observed=quotient(expected, actual.total),
            gini=2 * orders[name].auc - 1,
            intervals={
                "actual_over_expected": (low, high),
                "predicted_over_observed": (quotient(1, high), quotient(1, low)),
                "gini": gini_intervals[name],
            },
            others={"gini": 2 * others.auc - 1},
            verdict=standards.verdict_of(worse_in, is_large_enough),
            worse_in=tuple(worse_in),
        )
    return subgroups
