"""Figures of a backtest."""

import math
from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter

from rareodds._support.errors import InputError, require_one_of
from rareodds._support.types import Floats
from rareodds._workflows.backtest.result import (
    FROZEN,
    POLICIES,
    RECALIBRATE,
    REFIT,
    Backtest,
    BacktestPeriod,
    has_counts,
)
from rareodds._workflows.evaluation.counts.result import CountEvaluation
from rareodds._workflows.evaluation.measuring import metric_names
from rareodds.plots._canvas import canvas, figure_of
from rareodds.plots._labels import add_legend, name_periods
from rareodds.plots._scales import set_ticks, write_ticks_in_percent
from rareodds.plots._style import BLUE, GREEN, GUIDE_LINE, INTERVAL_BAND, MARK_LINE, RED

# Each policy has its own dashes too, since the lines often lie on top of each other.
_LINES = {REFIT: (BLUE, "-"), RECALIBRATE: (GREEN, "--"), FROZEN: (RED, ":")}
# The metrics of each kind of outcome.
_TITLES_OF_LABELS = {
    "predicted_over_observed": "Predicted over observed events",
    "average_precision": "Average precision",
    "roc_auc": "ROC AUC",
    "log_loss": "Log loss",
    "alerts": "Alerts",
    "cost": "Cost of mistakes",
    "top_precision": "Precision under the cap",
}
_TITLES_OF_COUNTS = {
    "actual_over_expected": "Actual over expected events",
    "rate": "Events for one unit of exposure",
    "gini": "Gini index",
    "deviance": "Deviance",
}
_TITLES = _TITLES_OF_LABELS | _TITLES_OF_COUNTS
_RATIOS = ("predicted_over_observed", "actual_over_expected")
# The axes of all other metrics begin at 0.
_WITH_FREE_BOTTOM = ("roc_auc", "gini", "rate", "deviance")
# The dots of more periods than this would run into each other.
_MAX_PERIODS_WITH_DOTS = 30
# These metrics can't exceed 1. Their axes end just above it, which leaves a line at 1 whole.
_SHARES = ("average_precision", "roc_auc", "top_precision")
_TOP_OF_SHARES = 1.02
# The wide band of a period with few events is cut off at this multiple of the highest value.
_MOST_REACH_OF_BANDS = 1.3
# An axis of ratios reaches at least this factor to either side of 1, and has at most so many ticks.
_LEAST_FACTOR = 1.5
_MAX_RATIO_TICKS = 8

#: A figure's value in one period, and the two ends of its interval.
_Point = tuple[float, float, float]
_NO_POINT = (math.nan, math.nan, math.nan)


def metrics_of(result: Backtest) -> list[str]:
    """Return the metrics that `through_time` can draw of this result."""
    if isinstance(result.evaluation, CountEvaluation):
        return list(_TITLES_OF_COUNTS)
    absent = set()
    if result.evaluation.decision.cost is None:
        absent.add("cost")
    if result.evaluation.top is None:
        absent.add("top_precision")
    return [metric for metric in _TITLES_OF_LABELS if metric not in absent]


def _require_backtest(result: Backtest) -> None:
    if not isinstance(result, Backtest):
        raise InputError(
            f"This figure can't be drawn from a {type(result).__name__}.",
            "Pass the result of backtest.",
        )


def through_time(
    result: Backtest, ax: Axes | None = None, *, metric: str = "predicted_over_observed"
) -> Figure:
    """Draw one metric of the three policies from period to period, with its 95% intervals.

    Parameters
    ----------
    result : Backtest
        What `backtest` returned.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, a new figure is made.
    metric : str, default "predicted_over_observed"
        That, "average_precision", "roc_auc", "log_loss" or "alerts", which are drawn against any
        budget. Under `Costs` there is also "cost", and with a hard cap "top_precision". For counts,
        the default is drawn as "actual_over_expected". Their other metrics are "gini", "deviance"
        and "rate", which draws the predicted rates against the actual one.

    Returns
    -------
    matplotlib.figure.Figure
        The figure that was drawn on.

    Examples
    --------
    >>> import rareodds as ro
    >>> X, y = [[0], [0], [0], [1], [1]] * 600, [0, 0, 0, 0, 1] * 600
    >>> result = ro.backtest(X, y, ro.Logistic(), time=range(3000), per=600)
    >>> figure = ro.plots.through_time(result, metric="log_loss")
    >>> [text.get_text() for text in figure.axes[0].get_legend().get_texts()]
    ['refit', 'recalibrate', 'frozen']
    """
    _require_backtest(result)
    if has_counts(result) and metric == "predicted_over_observed":
        metric = "actual_over_expected"
    require_one_of(metric, metrics_of(result), "metric")
    periods = result.periods
    with canvas(ax, title=_TITLES[metric], x_label=result.period_word) as ax:
        values = []
        for policy in POLICIES:
            points = np.array([_point(period, policy, metric) for period in periods])
            _draw_policy(ax, points, policy)
            values += points[:, 0].tolist()
        if metric == "alerts":
            values += _draw_budgets(ax, periods)
        if metric == "rate":
            values += _draw_actual_rates(ax, periods)

        if metric in _RATIOS:
            _set_ratio_scale(ax, values)
        else:
            bottom, top = ax.get_ylim()
            bottom = bottom if metric in _WITH_FREE_BOTTOM else 0
            highest = float(np.fmax.reduce(values, initial=0))
            top = min(top, _MOST_REACH_OF_BANDS * highest) if highest else top
            ax.set_ylim(bottom, min(top, _TOP_OF_SHARES) if metric in _SHARES else top)
            ax.yaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:,.10g}"))
        name_periods(ax, [period.name for period in periods])
        ax.set_xlim(-0.5, len(periods) - 0.5)
        add_legend(ax)
    return figure_of(ax)


def _point(period: BacktestPeriod, policy: str, metric: str) -> _Point:
    evaluation = period.policies.get(policy)
    if evaluation is None:
        # Alerts can be counted even in a period that has no events.
        alerts = period.alerts.get(policy, math.nan)
        return (alerts, alerts, alerts) if metric == "alerts" else _NO_POINT
    if isinstance(evaluation, CountEvaluation):
        return _point_of_counts(evaluation, metric)
    if metric == "alerts":
        low, high = np.array(evaluation.intervals["alert_rate"]) * evaluation.counts.population
        return period.alerts[policy], low, high
    if metric == "top_precision":
        top = evaluation.top
        return _NO_POINT if top is None else (top.precision, *top.intervals["precision"])
    value = getattr(evaluation.decision if metric == "cost" else evaluation, metric)
    return value, *evaluation.intervals[metric]


def _point_of_counts(evaluation: CountEvaluation, metric: str) -> _Point:
    if metric == "rate":
        # What was predicted is known exactly. The actual rate has the interval.
        predicted = evaluation.expected / evaluation.exposure
        return predicted, predicted, predicted
    return getattr(evaluation, metric), *evaluation.intervals[metric]


def _draw_budgets(ax: Axes, periods: Sequence[BacktestPeriod]) -> list[float]:
    """Draw the alert budget if there is one, and return what was drawn."""
    budgets = np.array([period.budget for period in periods], float)
    if not np.isfinite(budgets).any():
        return []
    ax.plot(budgets, drawstyle="steps-mid", label="budget", **MARK_LINE)
    return list(budgets)


def _draw_actual_rates(ax: Axes, periods: Sequence[BacktestPeriod]) -> list[float]:
    """Draw each period's actual rate with its interval, and return the rates."""
    points = []
    for period in periods:
        if isinstance(period.evaluation, CountEvaluation):
            points.append((period.evaluation.rate, *period.evaluation.intervals["rate"]))
        else:
            points.append((0.0, math.nan, math.nan) if period.events == 0 else _NO_POINT)
    rates, low, high = np.array(points).T
    colour = MARK_LINE["color"]
    ax.vlines(np.arange(len(rates)), low, high, color=colour, alpha=0.4)
    ax.plot(rates, ".", color=colour, label="actual")
    return list(rates)


def _draw_policy(ax: Axes, points: Floats, policy: str) -> None:
    colour, dashes = _LINES[policy]
    values, low, high = points.T
    positions = np.arange(len(points))
    ax.fill_between(positions, low, high, color=colour, **INTERVAL_BAND)
    # A period with no neighbour has neither a line nor a band, so it gets a dot and a bar.
    has_value = np.pad(np.isfinite(values), 1)
    is_alone = has_value[1:-1] & ~has_value[:-2] & ~has_value[2:]
    ax.vlines(positions[is_alone], low[is_alone], high[is_alone], color=colour, alpha=0.4)
    has_dot = is_alone | (len(points) <= _MAX_PERIODS_WITH_DOTS)
    ax.plot(values, marker=".", markevery=has_dot.tolist(), ls=dashes, color=colour, label=policy)


def _set_ratio_scale(ax: Axes, ratios: Sequence[float]) -> None:
    """Use a log scale around 1, on which twice and half as many are equally far off."""
    shown = [ratio for ratio in ratios if 0 < ratio < math.inf]
    low, high = min([1, *shown]) / _LEAST_FACTOR, max([1, *shown]) * _LEAST_FACTOR
    ax.set(yscale="log", ylim=(low, high))
    step = math.ceil(math.log2(high / low) / _MAX_RATIO_TICKS)
    exponents = range(math.ceil(math.log2(low) / step), math.floor(math.log2(high) / step) + 1)
    ticks = [2.0 ** (step * exponent) for exponent in exponents]
    set_ticks(ax.yaxis, ticks if len(ticks) > 3 else sorted({*ticks, 0.7, 1.5}))
    ax.yaxis.set_major_formatter(FuncFormatter(lambda ratio, _: f"{ratio:.3g}"))
    ax.axhline(1, **GUIDE_LINE)


def ageing(result: Backtest, ax: Axes | None = None) -> Figure:
    """Draw how much more log loss or deviance a model had at each age than a new one.

    The bars are 95% intervals.

    Parameters
    ----------
    result : Backtest
        What `backtest` returned.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, a new figure is made.

    Returns
    -------
    matplotlib.figure.Figure
        The figure that was drawn on.

    Examples
    --------
    >>> import rareodds as ro
    >>> X, y = [[0], [0], [0], [1], [1]] * 600, [0, 0, 0, 0, 1] * 600
    >>> result = ro.backtest(X, y, ro.Logistic(), time=range(3000), per=600)
    >>> [label.get_text() for label in ro.plots.ageing(result).axes[0].get_xticklabels()]
    ['1', '2']
    """
    _require_backtest(result)
    if not result.ageing:
        raise InputError(
            "This backtest has too few periods for any model to have aged.",
            "Give backtest an earlier start or a shorter per.",
        )
    x_label = f"{result.period_word}s since the fit"
    title = f"Extra {metric_names(result.evaluation).loss_in_words} of an older model"
    with canvas(ax, title=title, x_label=x_label) as ax:
        positions = np.arange(len(result.ageing))
        low, high = np.array([aged.interval for aged in result.ageing]).T
        ax.vlines(positions, low, high, color=BLUE, alpha=0.4, linewidth=3)
        ax.plot([aged.extra_loss for aged in result.ageing], "o-", color=BLUE)
        ax.axhline(0, **GUIDE_LINE)
        ax.set_xticks(positions, [str(aged.age) for aged in result.ageing])
        ax.set_xlim(-0.5, len(positions) - 0.5)
        write_ticks_in_percent(ax.yaxis)
    return figure_of(ax)
