"""Figures of how well models rank the rows, over all thresholds.

A result's models are all judged on the same rows. So what depends on the rows alone, such as the
base rate, is read from one of them.
"""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from rareodds._support.types import Floats
from rareodds._workflows.evaluation.result import Evaluation
from rareodds.plots._canvas import canvas, figure_of
from rareodds.plots._labels import add_legend
from rareodds.plots._scales import set_percent_scale
from rareodds.plots._selection import DrawnModel, EvaluatedModels, select_models
from rareodds.plots._style import GREY, NO_MODEL_LINE

# The lift of a handful of alerts is noise. So its line starts where there are at least so many
# alerts, and at least one alert for so many events.
_MIN_ALERTS = 10
_MAX_EVENTS_PER_ALERT = 20
# On few rows that would leave no line, so it starts at this share of the rows at the latest.
_LATEST_START_OF_LIFT = 0.01

# The net benefit is told for so many rows, which is easier to picture than a share is.
_NET_BENEFIT_ROWS = 1000
# A threshold of 1 has no odds, so the line of flagging every row ends here at the latest.
_HIGHEST_THRESHOLD = 0.99
# The axis of thresholds ends a little after every model has lost all but this share of its benefit.
_LEAST_SHARE_OF_BENEFIT = 0.05
_AXIS_MARGIN = 1.2


def precision_recall(
    result: EvaluatedModels, ax: Axes | None = None, *, names: Sequence[str] | None = None
) -> Figure:
    """Draw precision against recall, with a dot at each model's chosen threshold.

    A dotted line shows the base rate, which is the precision of random scores.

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
    >>> figure = ro.plots.precision_recall(ro.compare(y, {"new": p, "old": p[::-1]}))
    >>> [text.get_text() for text in figure.axes[0].get_legend().get_texts()]
    ['new', 'old', 'chance']
    """
    models = select_models(result, names)
    base_rate = models[-1].evaluation.prevalence
    with canvas(ax, title="Precision and recall", x_label="recall", y_label="precision") as ax:
        for model in models:
            decision = model.evaluation.decision
            _draw_line(ax, model, model.tables.rate("recall"), model.tables.rate("precision"))
            if decision.alert_rate:
                ax.plot(decision.recall, decision.precision, "o", color=model.colour)
        ax.axhline(base_rate, label="chance", **NO_MODEL_LINE)
        ax.set(xlim=(0, 1.01), ylim=(0, 1.02))
        add_legend(ax)
    return figure_of(ax)


def _draw_line(ax: Axes, model: DrawnModel, x_values: Floats, y_values: Floats) -> None:
    ax.plot(x_values, y_values, color=model.colour, linewidth=1.2, label=model.name)


def lift(
    result: EvaluatedModels, ax: Axes | None = None, *, names: Sequence[str] | None = None
) -> Figure:
    """Draw the lift against the share of the rows that are flagged.

    The lift is the precision divided by the base rate, so random scores have a lift of 1.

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
    >>> figure = ro.plots.lift(ro.compare(y, {"new": p, "old": p[::-1]}), names=["new"])
    >>> [text.get_text() for text in figure.axes[0].get_legend().get_texts()]
    ['new', 'chance']
    """
    models = select_models(result, names)
    with canvas(
        ax, title="Lift", x_label="share of rows flagged", y_label="precision over base rate"
    ) as ax:
        for model in models:
            alert_rate = model.tables.rate("alert_rate")
            is_shown = alert_rate >= _lowest_alert_rate(model.evaluation)
            _draw_line(ax, model, alert_rate[is_shown], model.tables.rate("lift")[is_shown])
        ax.axhline(1, label="chance", **NO_MODEL_LINE)
        set_percent_scale(ax, "x", "log", _lowest_alert_rate(models[-1].evaluation), 1)
        ax.set_ylim(0, None)
        add_legend(ax)
    return figure_of(ax)


def _lowest_alert_rate(evaluation: Evaluation) -> float:
    """Return the share of the rows from which on their lift is worth drawing."""
    counts = evaluation.counts
    rate_for_enough_alerts = _MIN_ALERTS / counts.rows * counts.keep_rate
    rate_for_enough_events = evaluation.prevalence / _MAX_EVENTS_PER_ALERT
    return min(_LATEST_START_OF_LIFT, max(rate_for_enough_alerts, rate_for_enough_events))


def net_benefit(
    result: EvaluatedModels, ax: Axes | None = None, *, names: Sequence[str] | None = None
) -> Figure:
    """Draw the net benefit against the threshold, which is also known as a decision curve.

    At a threshold ``t``, the net benefit is ``tp - fp * t / (1 - t)``: the events that are caught,
    less the false alerts, each of which is weighted by the threshold's odds. It is drawn for 1,000
    rows. A model is of use where its line is above both zero and that of flagging every row.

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
    >>> figure = ro.plots.net_benefit(ro.evaluate(y, p))
    >>> [text.get_text() for text in figure.axes[0].get_legend().get_texts()]
    ['model', 'flag every row']
    """
    models = select_models(result, names)
    base_rate = models[-1].evaluation.prevalence
    y_label = f"net events per {_NET_BENEFIT_ROWS:,} rows"
    with canvas(ax, title="Net benefit", x_label="threshold", y_label=y_label) as ax:
        for model in models:
            benefit = _NET_BENEFIT_ROWS * model.tables.rate("net_benefit")
            _draw_line(ax, model, model.tables.threshold, benefit)
        _draw_benefit_of_flagging_every_row(ax, base_rate)
        ax.axhline(0, color=GREY, linewidth=1)
        # No model can do better than to catch every event with no false alert.
        best_benefit = _NET_BENEFIT_ROWS * base_rate
        ax.set_xlim(0, _last_useful_threshold(models, base_rate))
        ax.set(ylim=(-0.2 * best_benefit, 1.05 * best_benefit))
        add_legend(ax)
    return figure_of(ax)


def _last_useful_threshold(models: Sequence[DrawnModel], base_rate: float) -> float:
    """Return where the axis ends. Rare events' curves would else be squeezed against its start."""
    # The line of flagging every row has left the figure by twice the base rate.
    highest = 2 * base_rate
    for model in models:
        is_useful = model.tables.rate("net_benefit") > _LEAST_SHARE_OF_BENEFIT * base_rate
        highest = model.tables.threshold[is_useful].max(initial=highest)
    return min(1.0, _AXIS_MARGIN * float(highest))


def _draw_benefit_of_flagging_every_row(ax: Axes, base_rate: float) -> None:
    # The line crosses zero at the base rate, and has left the figure by twice that.
    threshold = np.linspace(0, min(2 * base_rate, _HIGHEST_THRESHOLD), 20)
    cost_of_false_alerts = (1 - base_rate) * threshold / (1 - threshold)
    benefit = _NET_BENEFIT_ROWS * (base_rate - cost_of_false_alerts)
    ax.plot(threshold, benefit, label="flag every row", **NO_MODEL_LINE)
