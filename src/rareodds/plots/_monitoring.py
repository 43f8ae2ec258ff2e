"""Figures of a model in use."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter

from rareodds._core.drift import STABLE_PSI
from rareodds._core.errors import InputError, one_of
from rareodds._workflows.monitoring.results import Monitoring
from rareodds.plots import _canvas as c

TRENDS = {
    "alert_rate": "Share flagged",
    "events": "Event rate",
    "precision": "Precision",
    "recall": "Recall",
    "psi": "Drift",
}
_MOST_LINES, _MOST_TICKS, _MOST_DOTS = 5, 6, 60


def _checked(result: Monitoring) -> Monitoring:
    if not isinstance(result, Monitoring):
        raise InputError(
            f"This figure can't be drawn from a {type(result).__name__}.",
            "Pass the result of monitor.",
        )
    return result


def trend(result: Monitoring, ax: Axes | None = None, *, metric: str = "events") -> Figure:
    """One figure by period: "alert_rate", "events", "precision", "recall" or "psi".

    The middle three show what was expected, with its 95% interval, and what was observed.
    """
    one_of(metric, list(TRENDS), "metric")
    if not (periods := _checked(result).periods):
        raise InputError("This result has no periods.", "Pass time= to monitor.")
    at, style = np.arange(len(periods)), ".-" if len(periods) <= _MOST_DOTS else "-"
    with c.canvas(ax, TRENDS[metric], result.per or "period", "PSI" * (metric == "psi")) as ax:
        if metric == "psi":
            _psi_lines(ax, result, style)
        elif metric == "alert_rate":
            ax.plot(
                at, [each.alert_rate for each in periods], style, color=c.PALETTE[0], label="now"
            )
            if (before := result.training_alert_rate) is not None:
                ax.axhline(before, color=c.GREY, linestyle="--", linewidth=1, label="held-out rows")
        else:
            _expected_and_observed(ax, result, metric, style)
        if metric != "psi":
            ax.yaxis.set_major_formatter(FuncFormatter(lambda value, _: c.percent(value)))
        ticks = at[:: -(-len(at) // _MOST_TICKS)]
        names = [periods[tick].name.removeprefix("week of ") for tick in ticks]
        ax.set_xticks(ticks, names, rotation=30, ha="right")
        ax.set(xlim=(-0.5, len(at) - 0.5), ylim=(0, 1.25 * ax.get_ylim()[1]))
        c.legend(ax, loc="upper left", ncols=2)
    return c.figure_of(ax)


def _expected_and_observed(ax: Axes, result: Monitoring, metric: str, style: str) -> None:
    expected, observed = [], []
    for period in result.periods:
        # Where only some rows have labels, the two are of those rows.
        own = period.outcomes or period
        scale = own.population if metric == "events" else 1.0
        figures = getattr(own.expected, metric), *own.expected.intervals[metric]
        expected.append(np.divide(figures, scale))
        observed.append(getattr(period.outcomes, metric, np.nan) / scale)
    at, (middle, low, high) = np.arange(len(expected)), np.transpose(expected)
    if len(at) > 1:
        ax.fill_between(at, low, high, color=c.PALETTE[0], alpha=0.15, linewidth=0)
    else:
        ax.vlines(at, low, high, color=c.PALETTE[0], alpha=0.4)
    ax.plot(at, middle, style, color=c.PALETTE[0], label="expected")
    if result.outcomes is not None:
        size = 4 if len(at) <= _MOST_DOTS else 2
        ax.plot(at, observed, "o", color=c.INK, ms=size, label="observed", clip_on=False)


def _psi_lines(ax: Axes, result: Monitoring, style: str) -> None:
    periods = result.periods
    known = [name for name, own in result.features.items() if own.psi is not None]
    for name, colour in zip(known[:_MOST_LINES], c.PALETTE, strict=False):
        ax.plot(np.array([each.psi[name] for each in periods]), style, color=colour, label=name)
    if result.score_psi is not None:
        ax.plot(
            np.array([each.score_psi for each in periods]), style, color=c.INK, label="the score"
        )
    ax.axhline(STABLE_PSI, color=c.GREY, linestyle="--", linewidth=1)


def drift(result: Monitoring, ax: Axes | None = None, *, name: str | None = None) -> Figure:
    """One column's shares now and in training. By default the first of `features`."""
    name = next(iter(_checked(result).features), None) if name is None else name
    one_of(name, list(_checked(result).features), "The name")
    bins = result.features[str(name)].bins
    at = np.arange(len(bins))
    with c.canvas(ax, "", "share of the rows", "", 1.5 + 0.19 * len(bins)) as ax:
        ax.barh(at, [each.share for each in bins], color=c.PALETTE[0], alpha=0.6)
        ax.plot([], [], "s", color=c.PALETTE[0], alpha=0.6, label="now")
        if bins[0].training_share is not None:
            before = np.array([each.training_share for each in bins], float)
            ax.plot(before, at, "|", color=c.INK, ms=10, mew=2, label="training", clip_on=False)
        c.name_rows(ax, [each.values for each in bins], 22)
        # The top row is the legend's.
        ax.set_ylim(top=-1.8)
        ax.xaxis.set_major_formatter(FuncFormatter(lambda value, _: c.percent(value)))
        ax.locator_params(axis="x", nbins=5)
        ax.grid(False, axis="y")
        ax.set_title(c.printable(name, 36), loc="right", parse_math=False)
        c.legend(ax, loc="upper center", bbox_to_anchor=(0.5, 1.0), ncols=2, borderaxespad=0)
    return c.figure_of(ax)
