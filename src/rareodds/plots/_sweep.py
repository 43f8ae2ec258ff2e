"""The figure of a sweep."""

import math

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, PercentFormatter

from rareodds._support.errors import InputError, require_one_of
from rareodds._workflows.study.sweep_result import AnyPoint, Sweep, terms_of
from rareodds.plots._canvas import canvas, figure_of
from rareodds.plots._labels import add_legend
from rareodds.plots._scales import set_ticks
from rareodds.plots._style import BLUE, GREEN, GREY, INK, INTERVAL_BAND, RED

# These are the colours of a study's calibrated variants that sample in the same ways.
_SAMPLING_COLOURS = {"uniform": GREEN, "informed": BLUE}
# The axis of keep rates reaches this many times beyond the outermost points, so they are whole.
_AXIS_MARGIN = 1.3
# Two ticks are at least this share of the axis apart, or their labels would overlap.
_LEAST_TICK_DISTANCE = 0.135


def sweep(result: Sweep, ax: Axes | None = None, *, metric: str = "loss") -> Figure:
    """Draw one metric against the keep rate, for uniform and for informed sampling.

    Bands are 95% intervals, except that of the time, which runs from the quickest fit to the
    slowest. A ring marks the recommended point, if there is one.

    Parameters
    ----------
    result : Sweep
        What `rareodds.sweep` returned.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, a new figure is made.
    metric : str, default "loss"
        "loss" is the relative change in log loss or deviance from the reference, which is the model
        that was trained on the most rows. The others are "fit_seconds", for labels "log_loss" and
        "average_precision", and for counts "deviance", "deviance_explained" and "gini".

    Returns
    -------
    matplotlib.figure.Figure
        The figure that was drawn on.

    Examples
    --------
    >>> import rareodds as ro
    >>> X, y = [[0]] * 1000 + [[1]] * 1000, [1] * 10 + [0] * 990 + [1] * 100 + [0] * 900
    >>> result = ro.sweep(X, y, ro.Logistic(), keep=[0.5], repeats=1, random_state=0)
    >>> figure = ro.plots.sweep(result, metric="fit_seconds")
    >>> figure.axes[0].get_ylabel()
    'seconds'
    """
    if not isinstance(result, Sweep):
        raise InputError(
            f"This figure can't be drawn from a {type(result).__name__}.",
            "Pass the result of sweep.",
        )
    labels = sweep_labels(result)
    require_one_of(metric, list(labels), "metric")
    title, y_label = labels[metric]
    with canvas(
        ax,
        title=title,
        x_label=f"keep rate (share of {terms_of(result.reference).negatives} kept)",
        y_label=y_label,
    ) as ax:
        for sampling in _SAMPLING_COLOURS:
            _draw_sampling(ax, result, sampling, metric)
        ax.axhline(getattr(result.reference, metric), color=GREY, linewidth=1, label="reference")
        if metric == "loss":
            ax.axhline(result.tolerance, color=RED, linestyle="--", linewidth=1, label="tolerance")
            ax.yaxis.set_major_formatter(PercentFormatter(1))
        if result.recommended is not None:
            _ring_recommended(ax, result.recommended, metric)
        low = min(point.keep for point in result.points) / _AXIS_MARGIN
        high = result.reference.keep * _AXIS_MARGIN
        ax.set(xscale="log", xlim=(low, high))
        set_ticks(ax.xaxis, _rates_to_mark(result, _LEAST_TICK_DISTANCE * math.log(high / low)))
        ax.xaxis.set_major_formatter(FuncFormatter(lambda keep, _position: f"{100 * keep:.3g}%"))
        add_legend(ax)
    return figure_of(ax)


def _rates_to_mark(result: Sweep, least_log_distance: float) -> list[float]:
    """Return the keep rates tried that have room for a tick. The recommended one always has."""
    rates: list[float] = []
    for point in filter(None, [result.recommended, result.reference, *result.points]):
        if all(abs(math.log(point.keep / rate)) >= least_log_distance for rate in rates):
            rates.append(point.keep)
    return sorted(rates)


def sweep_labels(result: Sweep) -> dict[str, tuple[str, str]]:
    """Return the title and the y axis's label of each metric that can be drawn of this sweep."""
    terms = terms_of(result.reference)
    loss = terms.metrics[terms.loss]
    return {
        "loss": (f"{loss.capitalize()} against the reference", f"change in {loss}"),
        **{metric: (words.capitalize(), words) for metric, words in terms.metrics.items()},
        "fit_seconds": ("Time to fit", "seconds"),
    }


def _draw_sampling(ax: Axes, result: Sweep, sampling: str, metric: str) -> None:
    """Draw the line and the band of one way to sample."""
    # Both ways are the same when every row is kept, so a fit on all rows ends both lines.
    all_points = [*result.points, result.reference]
    points = [point for point in all_points if point.sampling in (sampling, "full")]
    keep_rates = [point.keep for point in points]
    values = [getattr(point, metric) for point in points]
    interval_low = np.array([point.intervals[metric][0] for point in points])
    interval_high = np.array([point.intervals[metric][1] for point in points])

    colour = _SAMPLING_COLOURS[sampling]
    ax.fill_between(keep_rates, interval_low, interval_high, color=colour, **INTERVAL_BAND)
    ax.plot(keep_rates, values, "o-", color=colour, markersize=4, label=sampling)


def _ring_recommended(ax: Axes, point: AnyPoint, metric: str) -> None:
    ax.plot(
        point.keep,
        getattr(point, metric),
        "o",
        color=INK,
        markersize=11,
        markerfacecolor="none",
        label="recommended",
    )
