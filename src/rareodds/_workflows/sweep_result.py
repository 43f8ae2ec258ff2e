"""What a sweep returns."""

from dataclasses import dataclass
from typing import Any

from rareodds._core.intervals import Interval
from rareodds._core.results import Finding, Result, text_table
from rareodds._workflows.page import HasPage


@dataclass(frozen=True)
class SweepPoint(Result):
    """One keep rate with one kind of sampling, averaged over the repeats.

    `loss` is the log loss over the reference's, minus 1. `intervals` holds 95% intervals for it
    (paired) and for the two metrics, and the range of `fit_seconds`.
    """

    sampling: str
    keep: float
    train_rows: int
    log_loss: float
    average_precision: float
    loss: float
    fit_seconds: float
    intervals: dict[str, Interval]


@dataclass(frozen=True, repr=False)
class Sweep(HasPage):
    """How much can be dropped. `recommended` is None where the answer is "don't sample"."""

    format_version: int
    pos_label: Any
    rows: dict[str, int]
    settings: dict[str, Any]
    tolerance: float
    reference: SweepPoint
    points: tuple[SweepPoint, ...]
    recommended: SweepPoint | None
    conclusion: str
    findings: tuple[Finding, ...]

    def _text(self) -> str:
        title = f"Sweep of {self.rows['train']:,} training rows, event {self.pos_label!r}"
        return "\n".join([title, text_table(*overview(self)), self.conclusion])


def overview(result: Sweep) -> tuple[list[str], list[list[str]]]:
    """The table of a sweep, as text."""
    header = ["sampling", "keep", "rows", "fit s", "log loss", "loss", "95% interval", "avg prec"]
    lines = [
        [
            point.sampling,
            f"{point.keep:.3g}",
            f"{point.train_rows:,}",
            f"{point.fit_seconds:.2f}",
            f"{point.log_loss:#.4g}",
            "" if point is result.reference else f"{point.loss:+z.1%}",
            ""
            if point is result.reference
            else "{:+z.1%} to {:+z.1%}".format(*point.intervals["loss"]),
            f"{point.average_precision:.3f}",
        ]
        for point in (*result.points, result.reference)
    ]
    return header, lines
