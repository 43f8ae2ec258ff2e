"""Figures of what one model's threshold does."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from rareodds._core.thresholds.decision import threshold_text_of
from rareodds.plots._canvas import canvas, figure_of
from rareodds.plots._labels import add_legend
from rareodds.plots._names import printable
from rareodds.plots._selection import EvaluatedModels, select_model
from rareodds.plots._style import BLUE, GREEN, GREY, INK, MARK_LINE, RED

# The rates that are drawn against the threshold, each with its label and its colour.
_RATE_LINES = {
    "accuracy": ("accuracy", GREY),
    "precision": ("precision", RED),
    "recall": ("recall", GREEN),
    "f1": ("F1", BLUE),
}
# The axis of thresholds reaches at least this far, so that it has a width if every score is 0.
_MIN_THRESHOLD_RANGE = 1e-9

# The colour map ends far beyond a share of 1, so that even the fullest cell's text stands out.
_DARKEST_SHARE = 2.0
# The event's label is cut to this length, to fit beside the matrix.
_LABEL_LENGTH = 12


def thresholds(
    result: EvaluatedModels, ax: Axes | None = None, *, name: str | None = None
) -> Figure:
    """Draw accuracy, precision, recall and F1 against the threshold, and mark the chosen one.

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
    >>> figure = ro.plots.thresholds(ro.evaluate(y, p, threshold=0.25))
    >>> [text.get_text() for text in figure.axes[0].get_legend().get_texts()]
    ['accuracy', 'precision', 'recall', 'F1', 'at 0.25']
    """
    model = select_model(result, name)
    tables = model.tables
    chosen_threshold = model.evaluation.decision.threshold
    highest_to_show = max(tables.highest, chosen_threshold or 0, _MIN_THRESHOLD_RANGE)

    with canvas(ax, title=model.name, x_label="threshold", height=2.7) as ax:
        for rate, (label, colour) in _RATE_LINES.items():
            ax.plot(tables.threshold, tables.rate(rate), color=colour, label=label)
        if chosen_threshold is not None:
            label = f"at {threshold_text_of(model.evaluation.decision)}"
            ax.axvline(chosen_threshold, label=label, **MARK_LINE)
        ax.set(xlim=(0, min(1.0, 1.1 * highest_to_show)), ylim=(0, 1.02))
        add_legend(ax)
    return figure_of(ax)


def confusion(
    result: EvaluatedModels, ax: Axes | None = None, *, name: str | None = None
) -> Figure:
    """Draw the confusion matrix at the chosen threshold.

    The events are in the top row, and the negatives in the bottom one. A cell is shaded by its
    share of its row, since the negatives' counts would dwarf the events'.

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
    >>> figure = ro.plots.confusion(ro.evaluate(y, p, threshold=0.25))
    >>> [cell.get_text().split() for cell in figure.axes[0].texts]
    [['2', '100.0%'], ['0', '0.0%'], ['1', '25.0%'], ['3', '75.0%']]
    """
    model = select_model(result, name)
    decision = model.evaluation.decision
    counts = np.array([[decision.tp, decision.fn], [decision.fp, decision.tn]])
    shares = counts / counts.sum(axis=1, keepdims=True)

    title = f"{model.name} at {threshold_text_of(decision, 'per-row thresholds')}"
    event_label = printable(model.evaluation.pos_label, _LABEL_LENGTH)

    with canvas(ax, title=title, height=2.6) as ax:
        ax.pcolormesh(
            shares, cmap="Blues", vmin=0, vmax=_DARKEST_SHARE, edgecolors="white", linewidth=2
        )
        # Each cell is a square of side 1.
        centres = [0.5, 1.5]
        for (row, column), count in np.ndenumerate(counts):
            share = shares[row, column]
            text = f"{count:,.0f}\n{share:.1%}"
            ax.text(centres[column], centres[row], text, ha="center", va="center", color=INK)
        ax.set_xticks(centres, ["flagged", "not flagged"])
        ax.set_yticks(centres, [f"event\n({event_label})", "negative"])
        ax.set_ylim(bottom=2, top=0)
        ax.grid(False)
        ax.tick_params(length=0)
        ax.spines[:].set_visible(False)
    return figure_of(ax)
