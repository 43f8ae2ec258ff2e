"""Figures of how a model fares on new rows."""

import math
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from rareodds._core.metrics.drift import STABLE_PSI
from rareodds._support.errors import InputError, require_one_of
from rareodds._workflows.explanation.titles import title_of
from rareodds._workflows.monitoring.counts.result import CountMonitoring
from rareodds._workflows.monitoring.result import Monitoring
from rareodds.plots._canvas import canvas, figure_of
from rareodds.plots._labels import VALUE_LENGTH, add_legend, name_column, name_periods, name_rows
from rareodds.plots._scales import write_ticks_in_percent
from rareodds.plots._style import BLUE, GUIDE_LINE, INK, INTERVAL_BAND, PALETTE, STROKE_MARKER

#: The metrics that `trend` can draw, each with its figure's title.
TREND_TITLES = {
    "alert_rate": "Share of rows flagged",
    "events": "Event rate",
    "precision": "Precision",
    "recall": "Recall",
    "psi": "Drift",
}
#: The same for a count model.
COUNT_TREND_TITLES = {
    "events": "Events for one unit of exposure",
    "actual_over_expected": "Actual over expected",
    "exposure": "Mean exposure of a row",
    "psi": "Drift",
}
# The PSI is drawn for at most so many columns, since more lines could not be told apart.
_MAX_PSI_LINES = 5
# The dots of more periods than this would run into each other.
_MAX_PERIODS_WITH_DOTS = 60
# An axis of shares ends here at the latest, which leaves a line at 100% whole.
_TOP_OF_SHARES = 1.02


def _require_monitoring(result: Monitoring | CountMonitoring) -> None:
    if not isinstance(result, Monitoring | CountMonitoring):
        raise InputError(
            f"This figure can't be drawn from a {type(result).__name__}.",
            "Pass the result of monitor.",
        )


def trend(
    result: Monitoring | CountMonitoring, ax: Axes | None = None, *, metric: str = "events"
) -> Figure:
    """Draw one metric from period to period.

    Parameters
    ----------
    result : Monitoring or CountMonitoring
        What `monitor` returned when it was given ``time=``.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, a new figure is made.
    metric : {"events", "precision", "recall", "alert_rate", "psi"}, default "events"
        The first three show what was expected, with its 95% interval, and what was observed where
        there are labels. "events" is drawn as a share of the rows. "alert_rate" is the share of the
        rows that are flagged. "psi" is the drift of the score and of the first five columns of
        ``result.features``. A count model has "events", which is drawn for one unit of exposure,
        "actual_over_expected", "exposure" and "psi".

    Returns
    -------
    matplotlib.figure.Figure
        The figure that was drawn on.

    Examples
    --------
    >>> import rareodds as ro
    >>> X, y = [[0]] * 1000 + [[1]] * 1000, [1] * 10 + [0] * 990 + [1] * 100 + [0] * 900
    >>> result = ro.monitor(ro.Logistic().fit(X, y), X, y, time=[1, 2] * 1000)
    >>> figure = ro.plots.trend(result, metric="events")
    >>> [text.get_text() for text in figure.axes[0].get_legend().get_texts()]
    ['expected', 'observed']
    """
    titles = COUNT_TREND_TITLES if isinstance(result, CountMonitoring) else TREND_TITLES
    require_one_of(metric, list(titles), "metric")
    _require_monitoring(result)
    if not result.periods:
        raise InputError("This result has no periods.", "Pass time= to monitor.")

    x_label = result.per or "period"
    y_label = "PSI" if metric == "psi" else ""
    with canvas(ax, title=titles[metric], x_label=x_label, y_label=y_label) as ax:
        if metric == "psi":
            _draw_psi(ax, result)
        elif isinstance(result, CountMonitoring):
            _COUNT_DRAWINGS[metric](ax, result)
        elif metric == "alert_rate":
            _draw_alert_rate(ax, result)
        else:
            _draw_expected_and_observed(ax, result, metric)
        name_periods(ax, [period.name for period in result.periods])
        _, top = ax.get_ylim()
        if isinstance(result, Monitoring) and metric != "psi":
            top = min(top, _TOP_OF_SHARES)
        ax.set(xlim=(-0.5, len(result.periods) - 0.5), ylim=(0, top))
        add_legend(ax)
    return figure_of(ax)


def _draw_line(ax: Axes, values: list[float | None], colour: str, label: str) -> None:
    """Draw a line through one value for each period. It is broken where a value is None."""
    line_format = ".-" if len(values) <= _MAX_PERIODS_WITH_DOTS else "-"
    ax.plot(np.array(values, dtype=float), line_format, color=colour, label=label)


def _draw_psi(ax: Axes, result: Monitoring | CountMonitoring) -> None:
    columns = [name for name, drift in result.features.items() if drift.psi is not None]
    for column, colour in zip(columns[:_MAX_PSI_LINES], PALETTE, strict=False):
        title = title_of(column, result.titles)
        _draw_line(ax, [period.psi[column] for period in result.periods], colour, title)
    if result.score_psi is not None:
        label = "the rate" if isinstance(result, CountMonitoring) else "the score"
        _draw_line(ax, [period.score_psi for period in result.periods], INK, label)
    ax.axhline(STABLE_PSI, **GUIDE_LINE)


def _draw_alert_rate(ax: Axes, result: Monitoring) -> None:
    _draw_line(ax, [period.alert_rate for period in result.periods], BLUE, "these rows")
    if result.training_alert_rate is not None:
        ax.axhline(result.training_alert_rate, label="held-out rows", **GUIDE_LINE)
    write_ticks_in_percent(ax.yaxis)


def _draw_expected_and_observed(ax: Axes, result: Monitoring, metric: str) -> None:
    expected, interval_low, interval_high, observed = [], [], [], []
    for period in result.periods:
        # Where only some of a period's rows have labels, all four values are of those rows.
        rows = period.outcomes or period
        # Events are counted, while precision and recall are rates already.
        divisor = rows.population if metric == "events" else 1.0
        low, high = rows.expected.intervals[metric]
        expected.append(np.divide(getattr(rows.expected, metric), divisor))
        interval_low.append(np.divide(low, divisor))
        interval_high.append(np.divide(high, divisor))
        if period.outcomes is None:
            observed.append(math.nan)
        else:
            observed.append(getattr(period.outcomes, metric) / divisor)

    _draw_band(ax, expected, interval_low, interval_high)
    if result.outcomes is not None:
        _draw_dots(ax, observed, "observed")
    write_ticks_in_percent(ax.yaxis)


def _draw_band(ax: Axes, expected: list[Any], low: list[float], high: list[float]) -> None:
    """Draw what is expected in each period, within its interval."""
    positions = np.arange(len(expected))
    if len(positions) > 1:
        ax.fill_between(positions, low, high, color=BLUE, **INTERVAL_BAND)
    else:
        # A band over one period would have no width.
        ax.vlines(positions, low, high, color=BLUE, alpha=0.4)
    _draw_line(ax, expected, BLUE, "expected")


def _draw_dots(ax: Axes, values: list[float], label: str) -> None:
    size = 4 if len(values) <= _MAX_PERIODS_WITH_DOTS else 2
    ax.plot(values, "o", color=INK, markersize=size, label=label, clip_on=False)


def _draw_rates(ax: Axes, result: CountMonitoring) -> None:
    if result.exposure is None:
        _draw_line(ax, [period.mean_rate for period in result.periods], BLUE, "mean rate")
        if result.training_mean_rate is not None:
            ax.axhline(result.training_mean_rate, label="held-out rows", **GUIDE_LINE)
        return
    _draw_counts(ax, result, over_expected=False)


def _draw_actual_over_expected(ax: Axes, result: CountMonitoring) -> None:
    if result.outcomes is None:
        raise InputError("This result has no actual counts.", "Pass y to monitor.")
    _draw_counts(ax, result, over_expected=True)


def _draw_counts(ax: Axes, result: CountMonitoring, over_expected: bool) -> None:
    """Draw each period's counts over its exposure, or over its expected count."""
    lines = []
    for period in result.periods:
        # Where only some of a period's rows have counts, all four values are of those rows.
        rows = period.outcomes or period
        assert rows.expected is not None and rows.exposure is not None
        actual = math.nan if period.outcomes is None else period.outcomes.events
        counts = [rows.expected.events, *rows.expected.intervals["events"], actual]
        divisor = rows.expected.events if over_expected else rows.exposure
        lines.append(np.divide(counts, divisor or math.nan))
    expected, low, high, actuals = np.transpose(lines).tolist()
    _draw_band(ax, expected, low, high)
    if result.outcomes is not None:
        _draw_dots(ax, actuals, "actual")


def _draw_exposure(ax: Axes, result: CountMonitoring) -> None:
    if result.exposure is None:
        raise InputError("This result has no exposure.", "Pass exposure= to monitor.")
    means = [(period.exposure or 0) / period.population for period in result.periods]
    _draw_line(ax, list(means), BLUE, "these rows")
    if result.training_mean_exposure is not None:
        ax.axhline(result.training_mean_exposure, label="held-out rows", **GUIDE_LINE)


_COUNT_DRAWINGS = {
    "events": _draw_rates,
    "actual_over_expected": _draw_actual_over_expected,
    "exposure": _draw_exposure,
}


def drift(
    result: Monitoring | CountMonitoring, ax: Axes | None = None, *, name: str | None = None
) -> Figure:
    """Draw how one column is distributed in the monitored rows, and how it was in training.

    Parameters
    ----------
    result : Monitoring or CountMonitoring
        What `monitor` returned.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, a new figure is made.
    name : str, optional
        The column to draw. By default, it is the first of ``result.features``, where those that
        have drifted come first.

    Returns
    -------
    matplotlib.figure.Figure
        The figure that was drawn on.

    Examples
    --------
    >>> import rareodds as ro
    >>> X, y = [[0]] * 1000 + [[1]] * 1000, [1] * 10 + [0] * 990 + [1] * 100 + [0] * 900
    >>> model = ro.DownsampledClassifier(ro.Logistic(), keep=0.5, random_state=0).fit(X, y)
    >>> result = ro.monitor(model, [[0]] * 100 + [[1]] * 300)
    >>> figure = ro.plots.drift(result, name="x0")
    >>> [float(bar.get_width()) for bar in figure.axes[0].patches]
    [0.25, 0.75]
    """
    _require_monitoring(result)
    if name is None:
        name = next(iter(result.features), None)
    require_one_of(name, list(result.features), "The name")
    column = str(name)
    bins = result.features[column].bins
    positions = np.arange(len(bins))

    with canvas(ax, x_label="share of the rows", height=1.2 + 0.19 * len(bins)) as ax:
        ax.barh(positions, [value_bin.share for value_bin in bins], color=BLUE, alpha=0.6)
        # The legend names only lines, so an empty one stands for the bars.
        ax.plot([], [], "s", color=BLUE, alpha=0.6, label="these rows")
        has_profile = bins[0].training_share is not None
        if has_profile:
            shares = np.array([value_bin.training_share for value_bin in bins], dtype=float)
            ax.plot(
                shares, positions, "|", color=INK, label="training", clip_on=False, **STROKE_MARKER
            )
        name_rows(ax, [value_bin.values for value_bin in bins], VALUE_LENGTH)
        write_ticks_in_percent(ax.xaxis)
        ax.locator_params(axis="x", nbins=4)
        ax.grid(False, axis="y")
        name_column(ax, title_of(column, result.titles))
        add_legend(ax)
    return figure_of(ax)
