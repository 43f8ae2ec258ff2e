"""Starting a figure in the shared style, and writing it as SVG."""

import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Literal

import matplotlib as mpl
from matplotlib.axes import Axes
from matplotlib.backends.backend_svg import FigureCanvasSVG
from matplotlib.figure import Figure

from rareodds.plots._names import on_lines
from rareodds.plots._style import font_families, matplotlib_settings

# Sizes are in inches. Three figures of the usual width fit side by side on a page.
_USUAL_WIDTH = 4.0
_USUAL_HEIGHT = 3.2
#: The width of a figure that has a row of the page to itself. A phone would shrink the text of a
#: wider one too far.
FULL_WIDTH = 5.0
# A title may be a user's name. It gets so many lines, of a length that fits the usual width.
_TITLE_LINES = 3
_TITLE_LINE_LENGTH = 32
# The height of one line of a title.
_TITLE_LINE_HEIGHT = 0.17

# With no date and no version in it, the same figure always gives the same file.
_NO_METADATA = {"Date": None, "Creator": None, "Type": None, "Format": None}


class Picture(Figure):
    """A figure that shows itself in a notebook without pyplot."""

    def _repr_svg_(self) -> str:
        return as_svg(self)


def heighten(ax: Axes, inches: float) -> None:
    """Make room for more text, unless the figure is one that a user made."""
    if isinstance(ax.figure, Picture):
        ax.figure.set_figheight(ax.figure.get_figheight() + inches)


def write_title(ax: Axes, title: str, side: Literal["left", "right"] = "left") -> None:
    """Write a title, on several lines if it is long."""
    (text,) = on_lines([title], _TITLE_LINE_LENGTH, _TITLE_LINES)
    heighten(ax, _TITLE_LINE_HEIGHT * text.count("\n"))
    ax.set_title(text, loc=side, parse_math=False, fontfamily=font_families())


@contextmanager
def canvas(
    ax: Axes | None,
    *,
    title: str = "",
    x_label: str = "",
    y_label: str = "",
    width: float = _USUAL_WIDTH,
    height: float = _USUAL_HEIGHT,
) -> Iterator[Axes]:
    """Yield the Axes to draw on, with the shared style in force.

    If `ax` is None, it is the Axes of a new figure of the given size.
    """
    with mpl.rc_context(matplotlib_settings()):
        if ax is None:
            ax = Picture(figsize=(width, height), layout="constrained").add_subplot()
        # A user's Axes made its texts before the style was in force, so each is given it here.
        fonts = font_families()
        write_title(ax, title)
        ax.set_xlabel(x_label, parse_math=False, fontfamily=fonts)
        ax.set_ylabel(y_label, parse_math=False, fontfamily=fonts)
        yield ax


def figure_of(ax: Axes) -> Figure:
    """Return the whole figure that holds the Axes, even if that is in a subfigure."""
    figure = ax.get_figure(root=True)
    assert figure is not None
    return figure


def as_svg(figure: Figure) -> str:
    """Return the figure as SVG, and leave it as it was."""
    original_canvas, original_dpi = figure.canvas, figure.dpi
    buffer = io.StringIO()
    with mpl.rc_context(matplotlib_settings()), warnings.catch_warnings():
        # The reader's fonts draw the text, so a character that ours lack does no harm.
        warnings.filterwarnings("ignore", "Glyph .* missing")
        # savefig would draw the figure twice, the first time only to lay it out.
        svg_canvas = FigureCanvasSVG(figure)
        svg_canvas.print_svg(buffer, metadata=dict(_NO_METADATA))  # type: ignore[no-untyped-call]
    figure.set_canvas(original_canvas)
    figure.set_dpi(original_dpi)
    return buffer.getvalue()
