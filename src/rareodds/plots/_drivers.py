"""Figures of what drives a model's score."""

from collections.abc import Iterable, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter

from rareodds._support.errors import InputError, require_one_of
from rareodds._support.types import Bools, Floats
from rareodds._workflows.approval.count_result import CountModelReport
from rareodds._workflows.approval.result import ReportOfModel
from rareodds._workflows.explanation.drivers import Driver, Effect
from rareodds.plots._canvas import FULL_WIDTH, canvas, figure_of
from rareodds.plots._labels import VALUE_LENGTH, name_column, name_rows
from rareodds.plots._scales import set_ticks, write_ticks_in_percent
from rareodds.plots._style import BLUE, GREY, RED

# Only so many columns get a bar, so that a wide table's figure still fits on a screen.
_MAX_BARS = 15
# Their names are cut to so many characters, so that they leave room for the bars.
_COLUMN_NAME_LENGTH = 60

# A value's point has this area in square points, and up to so much more for its share of the rows.
_MIN_POINT_AREA = 12
_MAX_EXTRA_POINT_AREA = 120
# The axis of factors reaches this many times beyond the outermost points, so that they are whole.
_AXIS_MARGIN = 1.2
# A factor beyond this, or below its inverse, gets an arrow at the axis's end. A linear model gives
# a code such as 98 a factor of millions, beside which all the other points would lie on one line.
_LARGEST_FACTOR_ON_AXIS = 100
# Beyond this factor, an arrow's text says only that it is beyond.
_LARGEST_FACTOR_WRITTEN = 10_000
# An arrow's text stands so many points away from its tip.
_ARROW_TEXT_OFFSET = 9
# The factors that the axis may mark, from the finest set to the coarsest.
_TICK_SETS = ((1.1, 1.25, 1.5), (1.5, 2, 3), (2, 5, 10), (10, 100))
# A set suits an axis that reaches no more than this many times beyond its last tick.
_MAX_REACH_BEYOND_TICKS = 1.5


def _require_drivers(result: ReportOfModel) -> tuple[Driver, ...]:
    """Return the report's drivers, or raise an error if the result has none."""
    if not isinstance(result, ReportOfModel) or not result.drivers:
        raise InputError(
            "This result says nothing of what drives a score.",
            "Pass the model_report of a model that can be explained.",
        )
    return result.drivers


def importances(result: ReportOfModel, ax: Axes | None = None) -> Figure:
    """Draw a bar for the importance of each of the 15 most important columns.

    A column's importance is the root mean square of its contributions to the log odds or the log
    rate, as a share of the total for all columns.

    Parameters
    ----------
    result : ModelReport or CountModelReport
        What `model_report` returned, for a model that can be explained.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, a new figure is made.

    Returns
    -------
    matplotlib.figure.Figure
        The figure that was drawn on.

    Examples
    --------
    >>> import rareodds as ro
    >>> X, y = [[0]] * 1000 + [[1]] * 1000, [1] * 10 + [0] * 990 + [1] * 100 + [0] * 900
    >>> report = ro.model_report(ro.Logistic().fit(X, y), X, y)
    >>> figure = ro.plots.importances(report)
    >>> [float(bar.get_width()) for bar in figure.axes[0].patches]
    [1.0]
    """
    drivers = _require_drivers(result)[:_MAX_BARS]
    with canvas(
        ax,
        title="Importance",
        x_label="share of all contributions",
        width=FULL_WIDTH,
        height=1.4 + 0.2 * len(drivers),
    ) as ax:
        ax.barh(range(len(drivers)), [driver.importance for driver in drivers], color=BLUE)
        name_rows(ax, [driver.title for driver in drivers], _COLUMN_NAME_LENGTH)
        write_ticks_in_percent(ax.xaxis)
        ax.grid(False, axis="y")
    return figure_of(ax)


def effect(result: ReportOfModel, ax: Axes | None = None, *, name: str | None = None) -> Figure:
    """Draw the mean factor by which a column multiplies the odds or the rate, value by value.

    A point's size shows its share of the population. All the columns of a report are drawn on the
    same scale, so that their figures can be compared. A factor beyond 100 either way is left off
    that scale: it gets an arrow, and is written out.

    Parameters
    ----------
    result : ModelReport or CountModelReport
        What `model_report` returned, for a model that can be explained.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, a new figure is made.
    name : str, optional
        The column to draw, among those of ``result.drivers`` that have effects. By default, it is
        the most important one.

    Returns
    -------
    matplotlib.figure.Figure
        The figure that was drawn on.

    Examples
    --------
    >>> import rareodds as ro
    >>> X, y = [[0]] * 1000 + [[1]] * 1000, [1] * 10 + [0] * 990 + [1] * 100 + [0] * 900
    >>> report = ro.model_report(ro.Logistic().fit(X, y), X, y)
    >>> figure = ro.plots.effect(report, name="x0")
    >>> [label.get_text() for label in figure.axes[0].get_yticklabels()]
    ['0', '1']
    """
    drivers = {driver.name: driver for driver in _require_drivers(result) if driver.effects}
    if name is None:
        name = next(iter(drivers), None)
    require_one_of(name, list(drivers), "The name")
    driver = drivers[str(name)]
    effects = driver.effects

    low, high = _factor_limits(each.effects for each in drivers.values())
    positions = np.arange(len(effects))
    contributions = np.array([effect.contribution for effect in effects])
    factors = np.exp(contributions.clip(np.log(low), np.log(high)))
    is_on_axis = _fits_on_axis(contributions)
    colours = np.where(contributions > 0, RED, BLUE)
    areas = _MIN_POINT_AREA + _MAX_EXTRA_POINT_AREA * np.array([each.share for each in effects])

    multiplied = "rate" if isinstance(result, CountModelReport) else "odds"
    with canvas(ax, x_label=f"factor on the {multiplied}", height=1.1 + 0.19 * len(effects)) as ax:
        ax.hlines(positions, 1, factors, colors=colours.tolist())
        ax.scatter(
            factors[is_on_axis],
            positions[is_on_axis],
            areas[is_on_axis],
            colours[is_on_axis].tolist(),
            zorder=3,
        )
        for position in np.flatnonzero(~is_on_axis).tolist():
            _draw_arrow(ax, position, factors[position], contributions[position])
        ax.axvline(1, color=GREY, linewidth=1)
        name_rows(ax, [effect.values for effect in effects], VALUE_LENGTH)
        _set_factor_scale(ax, low, high)
        name_column(ax, driver.title)
    return figure_of(ax)


def _fits_on_axis(contributions: Floats) -> Bools:
    return np.asarray(np.abs(contributions) <= np.log(_LARGEST_FACTOR_ON_AXIS))


def _factor_limits(effects_of_columns: Iterable[Sequence[Effect]]) -> tuple[float, float]:
    """Return limits that hold the factor 1 and every column's factors, except the wild ones."""
    contributions = np.array([each.contribution for its in effects_of_columns for each in its])
    is_on_axis = _fits_on_axis(contributions)
    on_axis = np.append(contributions[is_on_axis], 0)
    # An arrow needs room on its own side of 1, even if no point lies there.
    reach = max(np.abs(on_axis).max(), np.log(_AXIS_MARGIN))
    factors = np.exp(np.append(on_axis, reach * np.sign(contributions[~is_on_axis])))
    return factors.min() / _AXIS_MARGIN, factors.max() * _AXIS_MARGIN


def _draw_arrow(ax: Axes, position: int, axis_end: float, contribution: float) -> None:
    """Mark a factor that lies beyond the axis's end, and write it there."""
    raises = contribution > 0
    if abs(contribution) <= np.log(_LARGEST_FACTOR_WRITTEN):
        factor = np.exp(contribution)
        text = f"{factor:,.0f}" if raises else _factor_text(factor)
    elif raises:
        text = f"over {_LARGEST_FACTOR_WRITTEN:,}"
    else:
        text = f"under {1 / _LARGEST_FACTOR_WRITTEN:g}"
    colour = RED if raises else BLUE
    ax.plot(axis_end, position, marker=">" if raises else "<", color=colour, clip_on=False)
    ax.annotate(
        text,
        (axis_end, position),
        xytext=(-_ARROW_TEXT_OFFSET if raises else _ARROW_TEXT_OFFSET, 0),
        textcoords="offset points",
        ha="right" if raises else "left",
        va="center",
        fontsize="small",
        bbox={"facecolor": ax.get_facecolor(), "edgecolor": "none", "pad": 1},
        annotation_clip=False,
    )


def _set_factor_scale(ax: Axes, low: float, high: float) -> None:
    """Give the x axis a log scale, with ticks at 1, at a few factors, and at their inverses."""
    ax.set(xscale="log", xlim=(low, high))
    ticks_above_1 = _choose_tick_set(reach=max(high, 1 / low))
    ticks_below_1 = [1 / factor for factor in ticks_above_1]
    set_ticks(ax.xaxis, [*ticks_below_1, 1, *ticks_above_1])
    ax.xaxis.set_major_formatter(FuncFormatter(lambda factor, _position: _factor_text(factor)))


def _choose_tick_set(reach: float) -> Sequence[float]:
    """Return the finest set of ticks that suits an axis from 1 to `reach`."""
    for ticks in _TICK_SETS:
        if reach <= _MAX_REACH_BEYOND_TICKS * ticks[-1]:
            return ticks
    return _TICK_SETS[-1]


def _factor_text(factor: float) -> str:
    """Write a factor such as 1.25 in full, and round an inverse such as 0.667 to two digits."""
    return f"{factor:.3g}" if factor > 1 else f"{factor:.2g}"
