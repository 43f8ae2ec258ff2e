"""The look that the figures share."""

import io
import re
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from typing import Any

import matplotlib as mpl
from matplotlib import font_manager
from matplotlib.axes import Axes
from matplotlib.backends.backend_svg import FigureCanvasSVG
from matplotlib.figure import Figure
from matplotlib.ticker import FixedLocator, FuncFormatter, NullLocator

from rareodds._core.errors import InputError, one_of
from rareodds._workflows.comparison import Comparison
from rareodds._workflows.evaluation import Evaluation
from rareodds._workflows.study_result import Study

Judged = Study | Evaluation | Comparison

INK, GREY = "#1f2933", "#8a94a0"
#: The inches of a figure that has a row of the page to itself.
WIDE = 6.0
# Okabe and Ito's colours, which stay apart for colour-blind readers.
PALETTE = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9")
_VARIANTS = {
    "full": GREY,
    "full_recalibrated": INK,
    "downsampled": "#D55E00",
    "corrected": "#E69F00",
    "recalibrated": "#009E73",
    "informed": "#0072B2",
}
_WIDE_FONTS = (
    "Noto Sans CJK JP",
    "Noto Sans JP",
    "Hiragino Sans",
    "Yu Gothic",
    "Meiryo",
    "IPAexGothic",
)


class Picture(Figure):
    """A figure that shows itself in a notebook without pyplot."""

    def _repr_svg_(self) -> str:
        return as_svg(self)


@cache
def _style() -> dict[Any, Any]:
    installed = {font.name for font in font_manager.fontManager.ttflist}
    return {
        "font.family": ["DejaVu Sans", *(f for f in _WIDE_FONTS if f in installed), "sans-serif"],
        "font.size": 9,
        # Users' names are text, whatever dollar signs they hold.
        "text.parse_math": False,
        "svg.fonttype": "none",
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


@contextmanager
def canvas(
    ax: Axes | None, title: str, x: str, y: str, height: float = 3.2, width: float = 4.0
) -> Iterator[Axes]:
    """The Axes to draw on, with the shared style in force."""
    with mpl.rc_context(_style()):
        if ax is None:
            ax = Picture(figsize=(width, height), layout="constrained").add_subplot()
        text = {"parse_math": False, "fontfamily": _style()["font.family"]}
        ax.set_title(printable(title), **text)
        ax.set_xlabel(x, **text)
        ax.set_ylabel(y, **text)
        yield ax


def figure_of(ax: Axes) -> Figure:
    """The whole figure that holds the Axes."""
    figure = ax.get_figure(root=True)
    assert figure is not None
    return figure


def as_svg(figure: Figure) -> str:
    """The figure with real text, which the reader's own fonts draw."""
    buffer, own_canvas, dpi = io.StringIO(), figure.canvas, figure.dpi
    with mpl.rc_context(_style()), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        # savefig would draw it twice, the first time only to lay it out.
        FigureCanvasSVG(figure).print_svg(  # type: ignore[no-untyped-call]
            buffer, metadata=dict.fromkeys(("Date", "Creator", "Type", "Format"))
        )
    figure.set_canvas(own_canvas)
    figure.set_dpi(dpi)
    return buffer.getvalue()


def printable(text: Any, most: int = 40) -> str:
    """A name that fits a figure, without characters that SVG can't hold."""
    clean = re.sub(r"[\x00-\x1f\x7f]", " ", str(text))
    return clean if len(clean) <= most else clean[: most - 1] + "…"


def models_of(result: Judged) -> dict[str, Evaluation]:
    """Each model's evaluation by name."""
    if isinstance(result, Study):
        return dict(result.variants)
    if isinstance(result, Comparison):
        return result.models
    if not isinstance(result, Evaluation):
        raise InputError(
            f"This figure can't be drawn from a {type(result).__name__}.",
            "Pass the result of study, evaluate or compare.",
        )
    return {result.name: result}


def several(result: Judged, names: Sequence[str] | None) -> list[tuple[str, Evaluation, str]]:
    """The name, evaluation and colour of the models asked for, or of all."""
    models = models_of(result)
    colours = {name: PALETTE[at % len(PALETTE)] for at, name in enumerate(models)}
    colours = _VARIANTS if isinstance(result, Study) else colours
    for name in names or ():
        one_of(name, list(models), "The name")
    return [(name, models[name], colours[name]) for name in names or models]


def one(result: Judged, name: str | None) -> tuple[str, Evaluation, str]:
    """The model asked for, or the one that matters most."""
    name = name or (result.recommended if isinstance(result, Study) else None)
    return several(result, None if name is None else [name])[0]


def legend(ax: Axes, **options: Any) -> None:
    """Name every labelled line, even one whose name starts with an underscore."""
    lines = [
        line for line in ax.get_lines() if not re.fullmatch(r"_child\d+", str(line.get_label()))
    ]
    lines = [line for line in lines if line.get_label() != "_nolegend_"]
    box = ax.legend(lines, [printable(line.get_label(), 28) for line in lines], **options)
    for text in box.get_texts():
        text.set_parse_math(False)


def name_rows(ax: Axes, names: Sequence[str], most: int) -> None:
    """Put names down the y axis. An Axes that a user made would read dollar signs as formulas."""
    ax.set_yticks(range(len(names)), [printable(name, most) for name in names], parse_math=False)
    ax.set_ylim(len(names) - 0.5, -0.5)


def percent_axis(ax: Axes, which: str, scale: str, low: float, high: float) -> None:
    """Give an axis a logit or log scale, with a few ticks in percent."""
    axis = ax.xaxis if which == "x" else ax.yaxis
    ax.set(**{f"{which}scale": scale, f"{which}lim": (low, high)})
    tops = [0.5, 0.9, 0.99, 0.999] if scale == "logit" else [1.0]
    ticks = [t for t in [10.0**k for k in range(-8, 0)] + tops if low <= t <= high]
    if len(ticks) < 3:
        finer = [m * 10.0**k for k in range(-8, 1) for m in (1, 2, 5)] + [0.3, 0.7, 0.8]
        ticks = sorted(t for t in finer if low <= t <= high)
    while len(ticks) > (6 if which == "x" else 9):
        ticks = ticks[::-2][::-1]
    axis.set_major_locator(FixedLocator(ticks))
    axis.set_minor_locator(NullLocator())
    axis.set_major_formatter(FuncFormatter(lambda value, _: percent(value)))


def plain_log_axis(ax: Axes) -> None:
    """A logarithmic y axis with ordinary numbers."""
    ax.set_yscale("log")
    ax.yaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:,.10g}"))
    ax.yaxis.set_minor_locator(NullLocator())


def percent(value: float) -> str:
    """A share in percent, without an exponent."""
    return f"{100 * value:.6f}".rstrip("0").rstrip(".") + "%"
