"""What `sweep` returns."""

from dataclasses import dataclass
from typing import Any, TypeAlias

from rareodds._core.metrics.intervals import Interval
from rareodds._core.pending import PendingCounts
from rareodds._support.findings.finding import Finding
from rareodds._support.results import Result, text_table
from rareodds._workflows.page import HasPage


@dataclass(frozen=True)
class SweepPoint(Result):
    """One keep rate with one kind of sampling, averaged over the repeats.

    Attributes
    ----------
    sampling : {"uniform", "informed", "full"}
        The kind of sample. "full" is all rows.
    keep : float
        The share of the negatives that was kept.
    train_rows : int
        The number of rows in the sample.
    log_loss, average_precision : float
        The two metrics on the test rows.
    loss : float
        The log loss over the reference's, minus 1.
    fit_seconds : float
        The median time of a fit.
    intervals : dict
        The 95% intervals of the two metrics, a paired one for `loss`, and the range of
        `fit_seconds`.
    """

    sampling: str
    keep: float
    train_rows: int
    log_loss: float
    average_precision: float
    loss: float
    fit_seconds: float
    intervals: dict[str, Interval]


@dataclass(frozen=True)
class CountSweepPoint(Result):
    """One keep rate with one kind of sampling in a sweep of counts, averaged over the repeats.

    Attributes
    ----------
    sampling, keep, train_rows, fit_seconds
        As in a sweep of labels. `keep` is a share of the zeros.
    deviance, deviance_explained, gini : float
        The three metrics on the test rows, as in a `CountEvaluation`.
    loss : float
        The deviance over the reference's, minus 1.
    intervals : dict
        The 95% intervals of the metrics, a paired one for `loss`, and the range of `fit_seconds`.
    """

    sampling: str
    keep: float
    train_rows: int
    deviance: float
    deviance_explained: float
    gini: float
    loss: float
    fit_seconds: float
    intervals: dict[str, Interval]


AnyPoint: TypeAlias = SweepPoint | CountSweepPoint


@dataclass(frozen=True)
class SweepTerms:
    """What a sweep of one kind of outcome measures, and the words that it uses."""

    point_type: type[AnyPoint]
    #: The words for each metric, by its key. The first is the loss.
    metrics: dict[str, str]
    negatives: str
    #: The decimal places of a change in the loss, in percent.
    decimals: int

    @property
    def loss(self) -> str:
        """The key of the metric by which the keep rate is chosen."""
        return next(iter(self.metrics))

    def change_text(self, change: float) -> str:
        """Write a relative change of the loss."""
        # The "z" keeps a tiny gain from being written as -0.0%.
        return f"{change:+z.{self.decimals}%}"


OF_LABELS = SweepTerms(
    SweepPoint, {"log_loss": "log loss", "average_precision": "average precision"}, "negatives", 1
)
OF_COUNTS = SweepTerms(
    CountSweepPoint,
    {"deviance": "deviance", "deviance_explained": "deviance explained", "gini": "Gini index"},
    "zeros",
    2,
)


def terms_of(point: AnyPoint) -> SweepTerms:
    """Return the terms of the sweep to which a point belongs."""
    return OF_COUNTS if isinstance(point, CountSweepPoint) else OF_LABELS


@dataclass(frozen=True, repr=False)
class Sweep(HasPage):
    """How many of the negatives can be dropped, and at what cost. `sweep` returns it.

    Attributes
    ----------
    format_version : int
        The version of the layout of ``to_dict``.
    pos_label : label
        The event's label. It is None for counts, whose points have `deviance`,
        `deviance_explained` and `gini` in place of `log_loss` and `average_precision`.
    rows : dict
        The numbers of rows: "train", "test", "train_positives", "test_positives", and "unused" for
        those in the gap or past the end.
    settings : dict
        The learner, the test rows, the number of repeats and the seed.
    tolerance : float
        The share by which the log loss, or the deviance, may exceed the reference's.
    reference : SweepPoint
        What the points are compared with: all rows, or with `skip_full` the largest keep rate.
    points : tuple of SweepPoint
        The results at each keep rate, with uniform and then with informed sampling.
    recommended : SweepPoint or None
        The point with the smallest keep rate that is good enough, or None if there is none.
    conclusion : str
        The recommendation in words.
    findings : tuple of Finding
        What you should know about this result.
    pending : PendingCounts or None
        With a gap, the ``rows`` that were set aside before the split, and the ``events`` among
        them. They are not counted in `rows`.

    Examples
    --------
    >>> import numpy as np
    >>> import rareodds as ro
    >>> rng = np.random.default_rng(0)
    >>> X = rng.standard_normal((8000, 1))
    >>> y = X[:, 0] + rng.logistic(size=8000) > 3.5
    >>> result = ro.sweep(X, y, ro.Logistic(), keep=[0.1], repeats=1, random_state=0)
    >>> [(point.sampling, point.keep) for point in result.points]
    [('uniform', 0.1), ('informed', 0.1)]
    """

    format_version: int
    pos_label: Any
    rows: dict[str, int]
    settings: dict[str, Any]
    tolerance: float
    reference: AnyPoint
    points: tuple[AnyPoint, ...]
    recommended: AnyPoint | None
    conclusion: str
    findings: tuple[Finding, ...]
    pending: PendingCounts | None = None

    def _text(self) -> str:
        title = f"Sweep of {self.rows['train']:,} training rows."
        if self.pos_label is not None:
            title += f" The event is {self.pos_label!r}."
        return "\n".join([title, text_table(*overview(self)), self.conclusion])


def overview(result: Sweep) -> tuple[list[str], list[list[str]]]:
    """Return the header and the lines of a sweep's table. The reference comes last."""
    loss, *other_metrics = terms_of(result.reference).metrics.values()
    header = ["sampling", "keep rate", "rows", "seconds", loss, "change", "95% interval"]
    header += other_metrics
    lines = [_table_line(point, is_reference=False) for point in result.points]
    lines.append(_table_line(result.reference, is_reference=True))
    return header, lines


def _table_line(point: AnyPoint, is_reference: bool) -> list[str]:
    """Write a point as the cells of one line."""
    terms = terms_of(point)
    loss, *other_metrics = (getattr(point, metric) for metric in terms.metrics)
    change = change_interval = ""
    if not is_reference:
        change = terms.change_text(point.loss)
        change_interval = " to ".join(map(terms.change_text, point.intervals["loss"]))
    return [
        point.sampling,
        f"{point.keep:.3g}",
        f"{point.train_rows:,}",
        f"{point.fit_seconds:.2f}",
        f"{loss:#.4g}",
        change,
        change_interval,
        *(f"{value:.3f}" for value in other_metrics),
    ]
