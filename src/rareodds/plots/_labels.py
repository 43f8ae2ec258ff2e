"""Writing users' names in a figure.

A name may be long, hold control characters, or start with an underscore. It may also hold dollar
signs, which an Axes that a user made would read as a formula unless it is told not to.
"""

import math
import re
from collections.abc import Sequence
from typing import Any

import matplotlib as mpl
from matplotlib.axes import Axes
from matplotlib.legend import Legend
from matplotlib.lines import Line2D

from rareodds.plots._canvas import Picture, figure_of, heighten, write_title
from rareodds.plots._names import LETTER_WIDTH, on_lines, told_apart, width_of

#: The length of a line of a column's values, down the side of a figure of the usual width.
VALUE_LENGTH = 22
# At most so many periods are named, since more names would overlap.
_MAX_PERIOD_NAMES = 6

# The rows' names take at most this share of a figure's width, and at most so many lines each.
_MOST_WIDTH_FOR_NAMES = 0.5
_LINES_OF_NAME = 2
# A second line needs so many more inches for every row.
_EXTRA_ROW_HEIGHT = 0.14
# Inside a user's Axes, a legend's names are cut to this length.
_INNER_LEGEND_LENGTH = 28
# A legend's sample of a line, with the space around it, is as wide as so many letters.
_SAMPLE_LENGTH = 6
# The height of a legend's line, as a multiple of the font's size.
_LEGEND_LINE_HEIGHT = 1.6
_POINTS_PER_INCH = 72

# Matplotlib gives these labels to the lines that were given none.
_AUTOMATIC_LABEL = re.compile(r"_child\d+|_nolegend_")


def add_legend(ax: Axes, **options: Any) -> None:
    """Name every labelled line, below the drawing, where the legend can hide nothing.

    A user's figure has no room there. Its legend gets the `options` of ``Axes.legend``.
    """
    # Left to find the lines by itself, Matplotlib would skip a name that starts with an underscore.
    lines = [line for line in ax.get_lines() if _has_label(line)]
    names = [line.get_label() for line in lines]
    if not lines:
        return
    if isinstance(ax.figure, Picture):
        legend = _legend_below(ax, ax.figure, lines)
    else:
        legend = ax.legend(lines, told_apart(names, _INNER_LEGEND_LENGTH), **options)
    for text in legend.get_texts():
        text.set_parse_math(False)


def _legend_below(ax: Axes, figure: Picture, lines: Sequence[Line2D]) -> Legend:
    """Add a strip to the bottom of the figure, and fill it with as many columns as fit."""
    font_size = mpl.rcParams["legend.fontsize"]
    room = _letters_across(figure.get_figwidth(), font_size)
    names = [line.get_label() for line in lines]
    labels = told_apart(names, room - 2 * _SAMPLE_LENGTH)
    widths = [width_of(label) + _SAMPLE_LENGTH for label in labels]
    columns = len(labels) if sum(widths) <= room else max(1, int(room // max(widths)))
    rows = math.ceil(len(labels) / columns)
    height = (rows + 0.5) * _LEGEND_LINE_HEIGHT * font_size / _POINTS_PER_INCH
    heighten(ax, height)
    share = height / figure.get_figheight()
    figure.set_layout_engine("constrained", rect=(0, share, 1, 1 - share))
    legend = ax.legend(
        lines,
        labels,
        loc="lower center",
        bbox_to_anchor=(0.5, 0),
        bbox_transform=figure.transFigure,
        ncols=columns,
        borderaxespad=0.2,
        columnspacing=1,
        handlelength=1.6,
        handletextpad=0.5,
    )
    legend.set_in_layout(False)
    return legend


def _letters_across(inches: float, font_size: float) -> float:
    return inches * _POINTS_PER_INCH / (LETTER_WIDTH * font_size)


def _has_label(line: Line2D) -> bool:
    return not _AUTOMATIC_LABEL.fullmatch(str(line.get_label()))


def name_rows(ax: Axes, names: Sequence[str], max_length: int) -> None:
    """Write names down the y axis, at the positions 0, 1, 2 and so on from the top.

    A name that is longer than `max_length`, or than the figure has room for, gets a second line.
    """
    inches = _MOST_WIDTH_FOR_NAMES * figure_of(ax).get_figwidth()
    line_length = min(max_length, _letters_across(inches, mpl.rcParams["font.size"]))
    labels = on_lines(names, line_length, _LINES_OF_NAME)
    if any("\n" in label for label in labels):
        heighten(ax, _EXTRA_ROW_HEIGHT * len(labels))
    ax.set_yticks(range(len(names)), labels, parse_math=False)
    ax.set_ylim(len(names) - 0.5, -0.5)


def name_periods(ax: Axes, names: Sequence[str]) -> None:
    """Write the names of a few evenly spaced periods along the x axis."""
    step = math.ceil(len(names) / _MAX_PERIOD_NAMES)
    positions = range(0, len(names), step)
    # The axis's label says "week" already.
    labels = [names[position].removeprefix("week of ") for position in positions]
    ax.set_xticks(positions, labels, rotation=30, ha="right")


def name_column(ax: Axes, name: str) -> None:
    """Write a column's name as the title.

    It ends at the right edge, so that a long one can reach over the rows' names.
    """
    write_title(ax, name, "right")
