"""Figures of what drives a model's score."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FixedLocator, FuncFormatter, NullLocator, PercentFormatter

from rareodds._core.errors import InputError, one_of
from rareodds._workflows.drivers import Driver
from rareodds._workflows.report_result import ModelReport
from rareodds.plots import _canvas as c

_MOST_BARS = 15
# The factors on the odds that an axis may mark, from the finest set to the coarsest.
_FACTORS = ((1.1, 1.25, 1.5), (1.5, 2, 3), (2, 5, 10), (10, 100, 1000), (1e3, 1e6, 1e9))


def _drivers(result: ModelReport) -> tuple[Driver, ...]:
    if not isinstance(result, ModelReport) or not result.drivers:
        raise InputError(
            "This result says nothing of what drives a score.",
            "Pass the model_report of a model that can be explained.",
        )
    return result.drivers


def importances(result: ModelReport, ax: Axes | None = None) -> Figure:
    """The main columns' importances: the root mean squares of their contributions, as shares."""
    shown = _drivers(result)[:_MOST_BARS]
    with c.canvas(
        ax, "Importance", "share of all contributions", "", 1.4 + 0.2 * len(shown), c.WIDE
    ) as ax:
        ax.barh(range(len(shown)), [each.importance for each in shown], color=c.PALETTE[0])
        c.name_rows(ax, [each.name for each in shown], 40)
        ax.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))
        ax.grid(False, axis="y")
    return c.figure_of(ax)


def effect(result: ModelReport, ax: Axes | None = None, *, name: str | None = None) -> Figure:
    """The mean factor that one column puts on the odds, at each of its values or ranges.

    `name` is one of the main columns, and by default the first. All share one scale.
    """
    main = {each.name: each.effects for each in _drivers(result) if each.effects}
    name = next(iter(main), None) if name is None else name
    one_of(name, list(main), "The name")
    effects = main[str(name)]
    every = np.exp([0, *(own.contribution for each in main.values() for own in each)])
    low, high = every.min() / 1.2, every.max() * 1.2
    with c.canvas(ax, "", "factor on the odds", "", 1.1 + 0.19 * len(effects)) as ax:
        factors, at = np.exp([each.contribution for each in effects]), np.arange(len(effects))
        colours = [c.PALETTE[int(factor > 1)] for factor in factors]
        ax.hlines(at, 1, factors, colors=colours)
        ax.scatter(factors, at, [12 + 120 * each.share for each in effects], colours, zorder=3)
        ax.axvline(1, color=c.GREY, linewidth=1)
        c.name_rows(ax, [each.values for each in effects], 22)
        ax.set(xscale="log", xlim=(low, high))
        up = next((own for own in _FACTORS if max(high, 1 / low) <= 1.5 * own[-1]), _FACTORS[-1])
        ax.xaxis.set_major_locator(FixedLocator([*(1 / each for each in up), 1, *up]))
        ax.xaxis.set_minor_locator(NullLocator())
        ax.xaxis.set_major_formatter(
            FuncFormatter(lambda value, _: f"{value:.3g}" if value > 1 else f"{value:.2g}")
        )
        ax.set_title(c.printable(name, 36), loc="right", parse_math=False)
    return c.figure_of(ax)
