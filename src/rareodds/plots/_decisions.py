"""Figures of what a threshold does."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from rareodds._workflows.evaluation import figure_tables
from rareodds.plots import _canvas as c
from rareodds.plots._canvas import Judged


def thresholds(result: Judged, ax: Axes | None = None, *, name: str | None = None) -> Figure:
    """Accuracy, precision, recall and F1 against the threshold, with the chosen one marked."""
    name, model, _ = c.one(result, name)
    curves, chosen = figure_tables(model), model.decision.threshold
    lines = {"accuracy": c.GREY, "precision": "#D55E00", "recall": "#009E73", "f1": "#0072B2"}
    with c.canvas(ax, name, "threshold", "", 2.9) as ax:
        for metric, colour in lines.items():
            label = "F1" if metric == "f1" else metric
            ax.plot(curves.threshold, curves.rate(metric), color=colour, label=label)
        if chosen is not None:
            ax.axvline(chosen, color=c.INK, linestyle="--", linewidth=1, label=f"at {chosen:.3g}")
        right = min(1.0, 1.1 * max(curves.highest, chosen or 0, 1e-9))
        ax.set(xlim=(0, right), ylim=(0, 1.02))
        c.legend(
            ax,
            loc="upper center",
            bbox_to_anchor=(0.46, -0.2),
            ncols=5,
            columnspacing=0.7,
            handlelength=1,
            handletextpad=0.4,
        )
    return c.figure_of(ax)


def confusion(result: Judged, ax: Axes | None = None, *, name: str | None = None) -> Figure:
    """The confusion matrix at the chosen threshold, shaded by each cell's share of its row."""
    name, model, _ = c.one(result, name)
    d = model.decision
    counts = np.array([[d.tp, d.fn], [d.fp, d.tn]])
    shares = counts / counts.sum(axis=1, keepdims=True)
    cut = "each row's own cut" if d.threshold is None else f"{d.threshold:.3g}"
    with c.canvas(ax, f"{c.printable(name, 18)} at {cut}", "", "", 2.6) as ax:
        ax.pcolormesh(shares, cmap="Blues", vmin=0, vmax=1.2, edgecolors="white", linewidth=2)
        for (row, column), count in np.ndenumerate(counts):
            colour = "white" if shares[row, column] > 0.6 else c.INK
            text = f"{count:,.0f}\n{shares[row, column]:.1%}"
            ax.text(column + 0.5, row + 0.5, text, ha="center", va="center", color=colour)
        ax.set_xticks([0.5, 1.5], ["flagged", "not flagged"])
        ax.set_yticks([0.5, 1.5], [f"event\n({c.printable(model.pos_label, 12)})", "others"])
        ax.set_ylim(2, 0)
        ax.grid(False)
        ax.tick_params(length=0)
        ax.spines[:].set_visible(False)
    return c.figure_of(ax)


def precision_recall(
    result: Judged, ax: Axes | None = None, *, names: Sequence[str] | None = None
) -> Figure:
    """Precision against recall, with a dot at each chosen threshold."""
    with c.canvas(ax, "Precision and recall", "recall", "precision") as ax:
        for name, model, colour in c.several(result, names):
            curves, decision = figure_tables(model), model.decision
            ax.plot(
                curves.rate("recall"), curves.rate("precision"), color=colour, label=name, lw=1.2
            )
            ax.plot(decision.recall, decision.precision, "o", color=colour)
        ax.axhline(model.prevalence, color=c.GREY, linestyle=":", linewidth=1, label="chance")
        ax.set(xlim=(0, 1.01), ylim=(0, 1.02))
        c.legend(ax)
    return c.figure_of(ax)


def lift(result: Judged, ax: Axes | None = None, *, names: Sequence[str] | None = None) -> Figure:
    """How many times the base rate the flagged rows hold, against the share that is flagged."""
    with c.canvas(ax, "Lift", "share of rows flagged", "times the base rate") as ax:
        for name, model, colour in c.several(result, names):
            curves = figure_tables(model)
            least = min(
                0.01, max(10 / model.counts.rows * model.counts.keep_rate, model.prevalence / 20)
            )
            shown = curves.rate("alert_rate") >= least
            ax.plot(
                curves.rate("alert_rate")[shown],
                curves.rate("lift")[shown],
                color=colour,
                label=name,
                lw=1.2,
            )
        ax.axhline(1, color=c.GREY, linestyle=":", linewidth=1, label="chance")
        c.percent_axis(ax, "x", "log", least, 1)
        ax.set_ylim(0, None)
        c.legend(ax)
    return c.figure_of(ax)


def net_benefit(
    result: Judged, ax: Axes | None = None, *, names: Sequence[str] | None = None
) -> Figure:
    """Events caught less false alerts, each priced at the threshold's odds (a decision curve)."""
    with c.canvas(ax, "Net benefit", "threshold", "net events per 1,000 rows") as ax:
        for name, model, colour in c.several(result, names):
            curves = figure_tables(model)
            ax.plot(
                curves.threshold,
                1000 * curves.rate("net_benefit"),
                color=colour,
                label=name,
                lw=1.2,
            )
        rate = model.prevalence
        cut = np.linspace(0, min(2 * rate, 0.99), 20)
        everyone = 1000 * (rate - (1 - rate) * cut / (1 - cut))
        ax.plot(cut, everyone, color=c.GREY, linestyle=":", linewidth=1, label="flag all")
        ax.axhline(0, color=c.GREY, linewidth=1)
        ax.set(xlim=(0, 1), ylim=(-200 * rate, 1050 * rate))
        c.legend(ax)
    return c.figure_of(ax)
