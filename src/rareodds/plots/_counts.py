"""Figures of expected counts against actual ones."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from rareodds._support.errors import InputError, require_one_of
from rareodds._workflows.evaluation.counts.bands import CountSegment
from rareodds._workflows.evaluation.counts.comparison import (
    CountComparison,
    DoubleLift,
    DoubleLiftBand,
)
from rareodds.plots._canvas import canvas, figure_of
from rareodds.plots._labels import add_legend
from rareodds.plots._names import told_apart
from rareodds.plots._scales import write_ticks_in_percent
from rareodds.plots._selection import EvaluatedCounts, select_count_model, select_count_models
from rareodds.plots._style import GREY, INK, NO_MODEL_LINE

_RATE = "events per unit of exposure"
# The y axis ends so far above the highest value.
_HEADROOM = 1.05
# Two names share the label of the double lift's x axis.
_NAME_LENGTH = 16


def actual_expected(
    result: EvaluatedCounts, ax: Axes | None = None, *, name: str | None = None
) -> Figure:
    """Draw the actual and the expected rate in each band of the predicted rate.

    The bands have about equal exposure. Bars are 95% intervals of the actual rates.

    Parameters
    ----------
    result : CountEvaluation or CountComparison
        What `evaluate_counts` returned, or a study of counts.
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
    >>> y, expected = [0, 1, 2, 3] * 50, [0.5, 0.5, 2.5, 2.5] * 50
    >>> figure = ro.plots.actual_expected(ro.evaluate_counts(y, expected))
    >>> [text.get_text() for text in figure.axes[0].get_legend().get_texts()]
    ['actual', 'expected']
    """
    model = select_count_model(result, name)
    bands = model.evaluation.bands
    # All of a result's models get the same scale, so that their figures can be compared.
    highest = max(
        max(band.predicted, band.interval[1])
        for other in select_count_models(result)
        for band in other.evaluation.bands
    )
    with canvas(ax, title=model.name, x_label="band of predicted rate", y_label=_RATE) as ax:
        _draw_actual(ax, bands)
        _draw_expected(ax, [band.predicted for band in bands], "expected", model.colour)
        ax.set_xticks(range(len(bands)), [band.name for band in bands])
        ax.set(xlim=(-0.5, len(bands) - 0.5), ylim=(0, _HEADROOM * highest))
        add_legend(ax, loc="upper left")
    return figure_of(ax)


def _draw_actual(ax: Axes, bands: Sequence[CountSegment] | Sequence[DoubleLiftBand]) -> None:
    positions = np.arange(len(bands))
    low, high = np.transpose([band.interval for band in bands])
    ax.vlines(positions, low, high, color=GREY)
    observed = [band.observed for band in bands]
    ax.plot(positions, observed, "o", color=INK, markersize=4, label="actual", zorder=3)


def _draw_expected(ax: Axes, rates: Sequence[float], label: str, colour: str) -> None:
    # The marker keeps a model of one band visible.
    ax.plot(rates, color=colour, linewidth=1.2, marker="_", markersize=8, label=label)


def lorenz(
    result: EvaluatedCounts, ax: Axes | None = None, *, names: Sequence[str] | None = None
) -> Figure:
    """Draw the Lorenz curve: the share of the events against the share of the exposure.

    The rows are taken from the lowest predicted rate up. The better a model orders them, the
    further its curve sags below the diagonal. The Gini index is twice the area between the two.

    Parameters
    ----------
    result : CountEvaluation or CountComparison
        What `evaluate_counts` returned, or a study of counts.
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
    >>> y, expected = [0, 1, 2, 3] * 50, [0.5, 0.5, 2.5, 2.5] * 50
    >>> figure = ro.plots.lorenz(ro.evaluate_counts(y, expected))
    >>> [text.get_text() for text in figure.axes[0].get_legend().get_texts()]
    ['model', 'one rate for all']
    """
    models = select_count_models(result, names)
    x_label = "share of exposure, lowest rates first"
    with canvas(ax, title="Lorenz curve", x_label=x_label, y_label="share of events") as ax:
        for model in models:
            curve = model.evaluation.lorenz
            exposure, events = curve["share_of_exposure"], curve["share_of_events"]
            ax.plot(exposure, events, color=model.colour, linewidth=1.2, label=model.name)
        ax.plot([0, 1], [0, 1], label="one rate for all", **NO_MODEL_LINE)
        ax.set(xlim=(0, 1), ylim=(0, 1))
        write_ticks_in_percent(ax.xaxis)
        write_ticks_in_percent(ax.yaxis)
        add_legend(ax, loc="upper left")
    return figure_of(ax)


def double_lift(
    result: CountComparison, ax: Axes | None = None, *, names: Sequence[str] | None = None
) -> Figure:
    """Draw the actual rate and two models' expected rates, in bands of the ratio of those two.

    The models disagree most at the two ends, where the actual rates follow the better one. The
    bands have about equal exposure. Bars are 95% intervals of the actual rates.

    Parameters
    ----------
    result : CountComparison
        What `evaluate_counts` returned for two or more models.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, a new figure is made.
    names : sequence of str, optional
        The two models to draw. By default, they are the first two.

    Returns
    -------
    matplotlib.figure.Figure
        The figure that was drawn on.

    Examples
    --------
    >>> import rareodds as ro
    >>> y, expected = [0, 1, 2, 3] * 50, {"old": [1.5] * 200, "new": [0.5, 0.5, 2.5, 2.5] * 50}
    >>> figure = ro.plots.double_lift(ro.evaluate_counts(y, expected))
    >>> [text.get_text() for text in figure.axes[0].get_legend().get_texts()]
    ['actual', 'old', 'new']
    """
    lift = _lift_of_pair(result, names)
    first, second = select_count_models(result, [lift.first, lift.second])
    x_label = " over ".join(told_apart([lift.second, lift.first], _NAME_LENGTH))
    with canvas(ax, title="Double lift", x_label=x_label, y_label=_RATE) as ax:
        _draw_actual(ax, lift.bands)
        first_rates = [band.first_expected / band.exposure for band in lift.bands]
        second_rates = [band.second_expected / band.exposure for band in lift.bands]
        _draw_expected(ax, first_rates, first.name, first.colour)
        _draw_expected(ax, second_rates, second.name, second.colour)
        ratios = [f"{band.ratio:.2f}" for band in lift.bands]
        ax.set_xticks(range(len(ratios)), ratios, rotation=45)
        ax.set(xlim=(-0.5, len(ratios) - 0.5), ylim=(0, None))
        add_legend(ax)
    return figure_of(ax)


def _lift_of_pair(result: CountComparison, names: Sequence[str] | None) -> DoubleLift:
    if not isinstance(result, CountComparison):
        raise InputError(
            f"A double lift chart can't be drawn from a {type(result).__name__}.",
            'Pass the result of evaluate_counts(y, {"old": a, "new": b}).',
        )
    if names is None:
        return result.double_lifts[0]
    if isinstance(names, str) or len(names) != 2 or names[0] == names[1]:
        raise InputError("A double lift chart draws two models.", "Give two different names.")
    for name in names:
        require_one_of(name, list(result.models), "The name")
    return next(lift for lift in result.double_lifts if {lift.first, lift.second} == set(names))
