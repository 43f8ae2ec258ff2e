"""The figure of a sweep."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from rareodds._core.errors import one_of
from rareodds._workflows.sweep_result import Sweep
from rareodds.plots import _canvas as c

TITLES = {
    "loss": ("Log loss against the reference", "change in log loss"),
    "log_loss": ("Log loss", "log loss"),
    "average_precision": ("Average precision", "average precision"),
    "fit_seconds": ("Time to fit", "seconds"),
}


def sweep(result: Sweep, ax: Axes | None = None, *, metric: str = "loss") -> Figure:
    """One metric against the keep rate, for uniform and informed sampling, with its intervals.

    `metric` is "loss" (relative to the reference), "log_loss", "average_precision" or
    "fit_seconds".
    """
    one_of(metric, list(TITLES), "metric")
    title, label = TITLES[metric]
    with c.canvas(ax, title, "share of negatives kept", label) as ax:
        for sampling, colour in (("uniform", "#009E73"), ("informed", "#0072B2")):
            points = [
                p for p in (*result.points, result.reference) if p.sampling in (sampling, "full")
            ]
            keep = [point.keep for point in points]
            low, high = np.reshape([point.intervals[metric] for point in points], (-1, 2)).T
            ax.fill_between(keep, low, high, color=colour, alpha=0.15, linewidth=0)
            ax.plot(
                keep, [getattr(p, metric) for p in points], "o-", color=colour, ms=4, label=sampling
            )
        ax.axhline(getattr(result.reference, metric), color=c.GREY, linewidth=1, label="reference")
        if metric == "loss":
            ax.axhline(result.tolerance, color="#D55E00", linestyle="--", lw=1, label="tolerance")
            ax.yaxis.set_major_formatter(PercentFormatter(1))
        if (best := result.recommended) is not None:
            ax.plot(
                best.keep,
                getattr(best, metric),
                "o",
                ms=11,
                mfc="none",
                color=c.INK,
                label="recommended",
            )
        smallest = min(point.keep for point in result.points)
        c.percent_axis(ax, "x", "log", smallest / 1.3, result.reference.keep * 1.3)
        c.legend(ax)
    return c.figure_of(ax)
