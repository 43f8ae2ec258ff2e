"""The colours, fonts and line styles that the figures share."""

from functools import cache
from typing import Any

from matplotlib import font_manager

#: The colour of what was observed, and of text.
INK = "#1f2933"
#: The colour of what only guides the eye.
GREY = "#8a94a0"

# These are Okabe and Ito's colours, which stay apart for colour-blind readers.
BLUE = "#0072B2"
RED = "#D55E00"
GREEN = "#009E73"
PINK = "#CC79A7"
ORANGE = "#E69F00"
SKY_BLUE = "#56B4E9"
PALETTE = (BLUE, RED, GREEN, PINK, ORANGE, SKY_BLUE)

#: A study's variant has the same colour in every figure, whichever others are drawn.
VARIANT_COLOURS = {
    "full": GREY,
    "full_recalibrated": INK,
    "downsampled": RED,
    "corrected": ORANGE,
    "recalibrated": GREEN,
    "uniform": GREEN,
    "informed": BLUE,
}

#: A line that shows where the points should lie, or where they lay in training.
GUIDE_LINE: dict[str, Any] = {"color": GREY, "linestyle": "--", "linewidth": 1}
#: A line that shows what can be had without a model.
NO_MODEL_LINE: dict[str, Any] = {"color": GREY, "linestyle": ":", "linewidth": 1}
#: A line that marks one value, such as the chosen threshold.
MARK_LINE: dict[str, Any] = {"color": INK, "linestyle": "--", "linewidth": 1}
#: A short upright stroke, which stays visible on top of a dot or a bar.
STROKE_MARKER: dict[str, Any] = {"markersize": 10, "markeredgewidth": 2}
#: A band around a line, pale enough for other lines to show through.
INTERVAL_BAND: dict[str, Any] = {"alpha": 0.15, "linewidth": 0}

# Matplotlib's own font has no Japanese, so those of these that are installed stand behind it.
_JAPANESE_FONTS = (
    "Noto Sans CJK JP",
    "Noto Sans JP",
    "Hiragino Sans",
    "Yu Gothic",
    "Meiryo",
    "IPAexGothic",
)


@cache
def font_families() -> list[str]:
    """Return the fonts in which a character is looked for, in order."""
    installed = {font.name for font in font_manager.fontManager.ttflist}
    japanese = [name for name in _JAPANESE_FONTS if name in installed]
    return ["DejaVu Sans", *japanese, "sans-serif"]


def matplotlib_settings() -> dict[Any, Any]:
    """Return the ``rcParams`` that are in force while a figure is drawn."""
    return {
        "font.family": font_families(),
        "font.size": 9,
        # Users' names are text, whatever dollar signs they hold.
        "text.parse_math": False,
        # An SVG holds text and not outlines, so the reader's own fonts draw it.
        "svg.fonttype": "none",
        # Without a fixed salt, the ids in an SVG would differ from one run to the next.
        "svg.hashsalt": "rareodds",
        "axes.spines.top": False,
        "axes.spines.right": False,
        "axes.edgecolor": GREY,
        "axes.titlelocation": "left",
        # Nothing stands above the axes, and looking for it would take a fifth of the drawing time.
        "axes.titley": 1.0,
        "axes.titlesize": 10,
        "axes.titleweight": "bold",
        "axes.grid": True,
        "axes.axisbelow": True,
        "grid.color": "#e8ebee",
        "legend.fontsize": 8,
        "legend.edgecolor": "none",
    }
