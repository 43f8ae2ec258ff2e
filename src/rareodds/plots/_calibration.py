"""Figures of the probabilities themselves."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter
from scipy.ndimage import gaussian_filter1d

from rareodds._core.errors import InputError
from rareodds._workflows.evaluation import figure_tables
from rareodds.plots import _canvas as c
from rareodds.plots._canvas import Judged


def _log_odds_square(ax: Axes, result: Judged) -> tuple[float, float]:
    """The same limits for every model of a result, so that their figures can be compared."""
    tables = [figure_tables(model) for model in c.models_of(result).values()]
    bins = [table.equal_count_bins for table in tables]
    values = np.concatenate([[*b.predicted, *b.observed[b.events > 0]] for b in bins])
    # Rates far below one event in all the rows can't be checked, so they share the edge.
    low = max(float(values.min()) / 2, min(0.1 / tables[0].total, 1e-3), 1e-8)
    high = float(np.clip(1 - (1 - values.max()) / 2, 3 * low, 0.9995))
    high = min(high, max(3 * float(values.max()), 3 * low))
    for which in "xy":
        c.percent_axis(ax, which, "logit", low, high)
    ax.plot([low, high], [low, high], color=c.GREY, linestyle="--", linewidth=1)
    return low, high


def calibration(result: Judged, ax: Axes | None = None, *, name: str | None = None) -> Figure:
    """Observed against predicted rates on log-odds axes, in equal-count bins with 95% intervals.

    The top tenth is halved again and again, because the events crowd there. A bin with no event
    shows its upper bound as a triangle.
    """
    name, model, colour = c.one(result, name)
    bins = figure_tables(model).equal_count_bins
    with c.canvas(ax, name, "predicted probability", "observed rate") as ax:
        limits = _log_odds_square(ax, result)
        x, y, low, high = (
            np.clip(values, *limits)
            for values in (bins.predicted, bins.observed, bins.low, bins.high)
        )
        seen = bins.events > 0
        ax.vlines(x, low, high, color=colour, alpha=0.45)
        ax.plot(x[seen], y[seen], "o-", color=colour, markersize=4, clip_on=False)
        ax.plot(x[~seen], high[~seen], "v", color=colour, markersize=4, markerfacecolor="white")
    return c.figure_of(ax)


def reliability(
    result: Judged, ax: Axes | None = None, *, names: Sequence[str] | None = None
) -> Figure:
    """The isotonic (CORP) reliability curve, which needs no bins."""
    with c.canvas(ax, "Isotonic reliability", "predicted probability", "observed rate") as ax:
        limits = _log_odds_square(ax, result)
        for name, model, colour in c.several(result, names):
            curve = figure_tables(model).isotonic
            x = np.append(curve.start, max(figure_tables(model).highest, curve.start[-1]))
            y = np.append(curve.rate, curve.rate[-1])
            ax.step(
                np.clip(x, *limits), np.clip(y, *limits), where="post", color=colour, label=name
            )
        c.legend(ax, loc="upper left")
    return c.figure_of(ax)


def even_calibration(
    result: Judged, ax: Axes | None = None, *, names: Sequence[str] | None = None
) -> Figure:
    """The classic calibration curve in bins of 0.1, with points sized by their count."""
    with c.canvas(ax, "Calibration in bins of 0.1", "predicted probability", "observed rate") as ax:
        ax.plot([0, 1], [0, 1], color=c.GREY, linestyle="--", linewidth=1)
        for name, model, colour in c.several(result, names):
            bins = figure_tables(model).even_bins
            ax.plot(bins.predicted, bins.observed, color=colour, linewidth=1, label=name)
            size = 4 + 160 * np.sqrt(bins.weight / bins.weight.sum())
            ax.scatter(bins.predicted, bins.observed, size, color=colour, alpha=0.6, linewidths=0)
        c.legend(ax, loc="upper left")
    return c.figure_of(ax)


def histogram(result: Judged, ax: Axes | None = None, *, name: str | None = None) -> Figure:
    """The probabilities in bins of 0.01, with a density curve and a line at their mean."""
    name, model, colour = c.one(result, name)
    counts, mean = figure_tables(model).histogram, figure_tables(model).mean
    edges = np.linspace(0, 1, len(counts) + 1)
    with c.canvas(ax, name, "predicted probability", "rows (log scale)", 2.6) as ax:
        floor = counts[counts > 0].min() / 2
        ax.stairs(
            np.maximum(counts, floor), edges, baseline=floor, fill=True, color=colour, alpha=0.4
        )
        density = np.maximum(gaussian_filter1d(counts, 1.5), floor / 10)
        ax.plot((edges[1:] + edges[:-1]) / 2, density, color=colour, label="density")
        ax.axvline(mean, color=c.INK, linestyle="--", linewidth=1, label=f"mean {mean:.3g}")
        c.plain_log_axis(ax)
        ax.set(xlim=(-0.01, 1), ylim=(floor, 1.5 * figure_tables(model).total))
        c.legend(ax, loc="upper right")
    return c.figure_of(ax)


def segments(result: Judged, ax: Axes | None = None, *, name: str | None = None) -> Figure:
    """Predicted and observed rates in each segment or period that `by` named."""
    name, model, colour = c.one(result, name)
    if not model.segments:
        raise InputError("This result has no segments.", "Pass by= when you compute it.")
    parts, height = model.segments, 1.6 + 0.2 * len(model.segments)
    with c.canvas(
        ax, name, "event rate", c.printable(model.segmented_by or ""), height, c.WIDE
    ) as ax:
        at = np.arange(len(parts))
        ax.hlines(at, *np.array([part.interval for part in parts]).T, color=c.GREY)
        ax.plot([part.observed for part in parts], at, "o", color=c.INK, ms=4, label="observed")
        ax.plot(
            [part.predicted for part in parts],
            at,
            "|",
            color=colour,
            ms=10,
            mew=2,
            label="predicted",
        )
        c.name_rows(ax, [part.name for part in parts], 28)
        ax.set(xlim=(0, None))
        ax.xaxis.set_major_formatter(PercentFormatter(1))
        ax.locator_params(axis="x", nbins=6)
        c.legend(ax, loc="lower right", bbox_to_anchor=(1, 1), ncols=2, borderaxespad=0)
    return c.figure_of(ax)
