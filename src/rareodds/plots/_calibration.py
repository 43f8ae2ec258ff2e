"""Figures of the probabilities themselves, whatever the threshold is."""

from collections.abc import Sequence
from typing import NamedTuple, cast

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter
from scipy.ndimage import gaussian_filter1d

from rareodds._support.errors import InputError
from rareodds.plots._canvas import FULL_WIDTH, canvas, figure_of
from rareodds.plots._labels import add_legend, name_column, name_rows
from rareodds.plots._names import printable
from rareodds.plots._scales import set_log_count_scale, set_percent_scale
from rareodds.plots._selection import (
    DrawnCountModel,
    DrawnModel,
    EvaluatedCounts,
    EvaluatedModels,
    is_about_counts,
    select_count_model,
    select_model,
    select_models,
)
from rareodds.plots._style import GREY, GUIDE_LINE, INK, MARK_LINE, STROKE_MARKER

_PREDICTED = "predicted probability"
_OBSERVED = "observed event rate"

# A logit scale never reaches 0 or 1, so its axes end here at the latest.
_LOWEST_LIMIT = 1e-8
_HIGHEST_LIMIT = 0.9995
# A rate at which all the rows would hold fewer events than this can't be checked.
_MIN_CHECKABLE_EVENTS = 0.1
# However few the rows are, the axes may reach down to this rate.
_RATE_ALWAYS_IN_REACH = 1e-3
# The upper limit leaves room for the intervals: up to this many times the highest rate. It is also
# at least this many times the lower limit, so that constant scores still have an axis.
_HEADROOM_FACTOR = 3

# A bin's point has this area in square points, and up to so much more for its share of the rows.
_MIN_POINT_AREA = 4
_MAX_EXTRA_POINT_AREA = 160
# A histogram's density curve is smoothed over about so many bins, to hide their noise.
_SMOOTHING_BINS = 1.5
# A line of a segment's name is at most so long, so that it leaves room for the drawing.
_SEGMENT_NAME_LENGTH = 26
# The name of their column runs up the side of a figure that may be only two segments high.
_SEGMENTED_BY_LENGTH = 20


class _RateWords(NamedTuple):
    """How the figure of the segments writes its rates."""

    rate: str
    observed: str
    predicted: str
    in_percent: bool


_WORDS_FOR_EVENTS = _RateWords("event rate", "observed", "predicted", in_percent=True)
_WORDS_FOR_COUNTS = _RateWords(
    "events per unit of exposure", "actual", "expected", in_percent=False
)


def calibration(
    result: EvaluatedModels, ax: Axes | None = None, *, name: str | None = None
) -> Figure:
    """Draw the observed event rate against the predicted probability, on axes of log odds.

    Each point stands for a tenth of the population. The top tenth is halved again and again,
    because most events lie there. Bars are 95% intervals. A bin that holds no event shows the top
    of its interval as a hollow triangle.

    Parameters
    ----------
    result : Study, Evaluation or Comparison
        What `study`, `evaluate` or `compare` returned.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, a new figure is made.
    name : str, optional
        The model to draw. By default, it is a study's recommended variant, or else the first model.

    Returns
    -------
    matplotlib.figure.Figure
        The figure that was drawn on.

    Examples
    --------
    >>> import rareodds as ro
    >>> y, p = [0, 0, 0, 1, 0, 1], [0.1, 0.1, 0.2, 0.3, 0.6, 0.8]
    >>> figure = ro.plots.calibration(ro.evaluate(y, p))
    >>> figure.axes[0].get_xscale()
    'logit'
    """
    model = select_model(result, name)
    bins = model.tables.equal_count_bins
    has_events = bins.events > 0
    with canvas(ax, title=model.name, x_label=_PREDICTED, y_label=_OBSERVED) as ax:
        limits = _log_odds_limits(result)
        _draw_log_odds_square(ax, *limits)
        predicted = np.clip(bins.predicted, *limits)
        observed = np.clip(bins.observed, *limits)
        interval_low = np.clip(bins.low, *limits)
        interval_high = np.clip(bins.high, *limits)
        ax.vlines(predicted, interval_low, interval_high, color=model.colour, alpha=0.45)
        ax.plot(
            predicted[has_events],
            observed[has_events],
            "o-",
            color=model.colour,
            markersize=4,
            clip_on=False,
        )
        ax.plot(
            predicted[~has_events],
            interval_high[~has_events],
            "v",
            color=model.colour,
            markersize=4,
            markerfacecolor="white",
        )
    return figure_of(ax)


def reliability(
    result: EvaluatedModels, ax: Axes | None = None, *, names: Sequence[str] | None = None
) -> Figure:
    """Draw the isotonic reliability curve, which is also known as the CORP curve.

    It is the rising step function of the probability that fits the labels best, so it depends on
    no choice of bins. The axes are spaced in log odds.

    Parameters
    ----------
    result : Study, Evaluation or Comparison
        What `study`, `evaluate` or `compare` returned.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, a new figure is made.
    names : sequence of str, optional
        The models to draw. By default, all are drawn.

    Returns
    -------
    matplotlib.figure.Figure
        The figure that was drawn on.

    Examples
    --------
    >>> import rareodds as ro
    >>> y, p = [0, 0, 0, 1, 0, 1], [0.1, 0.1, 0.2, 0.3, 0.6, 0.8]
    >>> figure = ro.plots.reliability(ro.evaluate(y, p))
    >>> figure.axes[0].get_title(loc="left")
    'Isotonic reliability'
    """
    with canvas(ax, title="Isotonic reliability", x_label=_PREDICTED, y_label=_OBSERVED) as ax:
        limits = _log_odds_limits(result)
        _draw_log_odds_square(ax, *limits)
        for model in select_models(result, names):
            steps = model.tables.isotonic
            # One more point carries the last step on to the highest score.
            end_of_last_step = max(model.tables.highest, steps.start[-1])
            predicted = np.clip(np.append(steps.start, end_of_last_step), *limits)
            observed = np.clip(np.append(steps.rate, steps.rate[-1]), *limits)
            ax.step(predicted, observed, where="post", color=model.colour, label=model.name)
        add_legend(ax, loc="upper left")
    return figure_of(ax)


def _log_odds_limits(result: EvaluatedModels) -> tuple[float, float]:
    """Return limits that suit all of a result's models, so that their figures can be compared."""
    models = select_models(result)
    rates_to_show = []
    for model in models:
        bins = model.tables.equal_count_bins
        rates_to_show += [bins.predicted, bins.observed[bins.events > 0]]
    rates = np.concatenate(rates_to_show)
    lowest_rate, highest_rate = float(rates.min()), float(rates.max())

    # Rates that are too low to be checked are all drawn at the edge.
    population = models[0].tables.total
    lowest_useful_rate = min(_MIN_CHECKABLE_EVENTS / population, _RATE_ALWAYS_IN_REACH)
    low = max(lowest_rate / 2, lowest_useful_rate, _LOWEST_LIMIT)

    halfway_to_1 = 1 - (1 - highest_rate) / 2
    high = min(_HEADROOM_FACTOR * highest_rate, halfway_to_1)
    high = max(high, _HEADROOM_FACTOR * low)
    return low, min(high, _HIGHEST_LIMIT)


def _draw_log_odds_square(ax: Axes, low: float, high: float) -> None:
    """Give both axes the same logit scale, and draw the diagonal of perfect calibration."""
    set_percent_scale(ax, "x", "logit", low, high)
    set_percent_scale(ax, "y", "logit", low, high)
    ax.plot([low, high], [low, high], **GUIDE_LINE)


def even_calibration(
    result: EvaluatedModels, ax: Axes | None = None, *, names: Sequence[str] | None = None
) -> Figure:
    """Draw the classic calibration curve, in bins of 0.1 and on linear axes.

    A point's size shows its bin's share of the population. With rare events nearly all the rows
    are in the first bin, so `calibration` usually tells more.

    Parameters
    ----------
    result : Study, Evaluation or Comparison
        What `study`, `evaluate` or `compare` returned.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, a new figure is made.
    names : sequence of str, optional
        The models to draw. By default, all are drawn.

    Returns
    -------
    matplotlib.figure.Figure
        The figure that was drawn on.

    Examples
    --------
    >>> import rareodds as ro
    >>> y, p = [0, 0, 0, 1, 0, 1], [0.1, 0.1, 0.2, 0.3, 0.6, 0.8]
    >>> figure = ro.plots.even_calibration(ro.evaluate(y, p))
    >>> figure.axes[0].get_xscale()
    'linear'
    """
    title = "Calibration in bins of 0.1"
    with canvas(ax, title=title, x_label=_PREDICTED, y_label=_OBSERVED) as ax:
        ax.plot([0, 1], [0, 1], **GUIDE_LINE)
        for model in select_models(result, names):
            bins = model.tables.even_bins
            predicted, observed = bins.predicted, bins.observed
            # The square root keeps the small bins visible beside the first one.
            share = bins.weight / bins.weight.sum()
            area = _MIN_POINT_AREA + _MAX_EXTRA_POINT_AREA * np.sqrt(share)
            ax.plot(predicted, observed, color=model.colour, linewidth=1, label=model.name)
            ax.scatter(predicted, observed, area, color=model.colour, alpha=0.6, linewidths=0)
        add_legend(ax, loc="upper left")
    return figure_of(ax)


def histogram(
    result: EvaluatedModels, ax: Axes | None = None, *, name: str | None = None
) -> Figure:
    """Draw the probabilities in bins of 0.01, with a density curve and a line at their mean.

    The counts are weighted to the population, and drawn on a log scale.

    Parameters
    ----------
    result : Study, Evaluation or Comparison
        What `study`, `evaluate` or `compare` returned.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, a new figure is made.
    name : str, optional
        The model to draw. By default, it is a study's recommended variant, or else the first model.

    Returns
    -------
    matplotlib.figure.Figure
        The figure that was drawn on.

    Examples
    --------
    >>> import rareodds as ro
    >>> y, p = [0, 0, 0, 1, 0, 1], [0.1, 0.1, 0.2, 0.3, 0.6, 0.8]
    >>> figure = ro.plots.histogram(ro.evaluate(y, p))
    >>> [text.get_text() for text in figure.axes[0].get_legend().get_texts()]
    ['density', 'mean 0.35']
    """
    model = select_model(result, name)
    counts, mean = model.tables.histogram, model.tables.mean
    edges = np.linspace(0, 1, len(counts) + 1)
    centres = (edges[:-1] + edges[1:]) / 2

    # A log scale has no zero. So the bars rise from just below the smallest count, and the density
    # curve sinks out of sight where there are no rows.
    bottom = counts[counts > 0].min() / 2
    bar_tops = np.maximum(counts, bottom)
    density = np.maximum(gaussian_filter1d(counts, _SMOOTHING_BINS), bottom / 10)

    y_label = "rows (log scale)"
    with canvas(ax, title=model.name, x_label=_PREDICTED, y_label=y_label, height=2.6) as ax:
        ax.stairs(bar_tops, edges, baseline=bottom, fill=True, color=model.colour, alpha=0.4)
        ax.plot(centres, density, color=model.colour, label="density")
        ax.axvline(mean, label=f"mean {mean:.3g}", **MARK_LINE)
        set_log_count_scale(ax)
        ax.set(xlim=(-0.01, 1), ylim=(bottom, 1.5 * model.tables.total))
        add_legend(ax, loc="upper right")
    return figure_of(ax)


def segments(
    result: EvaluatedModels | EvaluatedCounts, ax: Axes | None = None, *, name: str | None = None
) -> Figure:
    """Draw the predicted and the observed event rate of each segment.

    The result must have been computed with ``by=``. Bars are 95% intervals of the observed rates.
    For counts, a rate is the number of events for one unit of exposure.

    Parameters
    ----------
    result : Study, Evaluation, Comparison, CountEvaluation or CountComparison
        What `study`, `evaluate`, `compare` or `evaluate_counts` returned.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, a new figure is made.
    name : str, optional
        The model to draw. By default, it is a study's recommended variant, or else the first model.

    Returns
    -------
    matplotlib.figure.Figure
        The figure that was drawn on.

    Examples
    --------
    >>> import rareodds as ro
    >>> y, p = [0, 0, 0, 1, 0, 1] * 10, [0.1, 0.1, 0.2, 0.3, 0.6, 0.8] * 10
    >>> figure = ro.plots.segments(ro.evaluate(y, p, by=["app", "web"] * 30))
    >>> [label.get_text() for label in figure.axes[0].get_yticklabels()]
    ['app', 'web']
    """
    model: DrawnModel | DrawnCountModel
    if is_about_counts(result):
        model, words = select_count_model(cast(EvaluatedCounts, result), name), _WORDS_FOR_COUNTS
    else:
        model, words = select_model(cast(EvaluatedModels, result), name), _WORDS_FOR_EVENTS
    all_segments = model.evaluation.segments
    if not all_segments:
        raise InputError("This result has no segments.", "Pass by= when you compute it.")
    positions = np.arange(len(all_segments))
    observed = [segment.observed for segment in all_segments]
    predicted = [segment.predicted for segment in all_segments]
    interval_low, interval_high = np.transpose([segment.interval for segment in all_segments])

    with canvas(
        ax,
        x_label=words.rate,
        y_label=printable(model.evaluation.segmented_by or "", _SEGMENTED_BY_LENGTH),
        width=FULL_WIDTH,
        height=1.5 + 0.2 * len(all_segments),
    ) as ax:
        ax.hlines(positions, interval_low, interval_high, color=GREY)
        ax.plot(observed, positions, "o", color=INK, markersize=4, label=words.observed)
        ax.plot(
            predicted, positions, "|", color=model.colour, label=words.predicted, **STROKE_MARKER
        )
        name_rows(ax, [segment.name for segment in all_segments], _SEGMENT_NAME_LENGTH)
        ax.set(xlim=(0, None))
        if words.in_percent:
            ax.xaxis.set_major_formatter(PercentFormatter(1))
        ax.locator_params(axis="x", nbins=4)
        name_column(ax, model.name)
        add_legend(ax)
    return figure_of(ax)
