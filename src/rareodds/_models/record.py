"""What a model keeps of its fit, so that it can be explained and reviewed without the table."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cache
from importlib.metadata import version
from typing import Literal

import numpy as np

from rareodds._core.metrics.ranked_rows import RankedRows
from rareodds._core.pending import PendingCounts
from rareodds._core.rows import Rows
from rareodds._core.sampling import draw_in_proportion, hardness
from rareodds._core.thresholds.decision import Decision
from rareodds._core.thresholds.rules import Rule
from rareodds._features.bins import ColumnBins
from rareodds._features.profile import ColumnProfile
from rareodds._models.fit_checks import FitChecks
from rareodds._models.roles import ModelRoles
from rareodds._models.time_span import TimeSpan
from rareodds._support.findings.finding import Finding
from rareodds._support.pickling import Deferred, Picklable
from rareodds._support.results import Result, text_table
from rareodds._support.types import Array, Floats, Ints

#: The method of a recalibration that kept the old curve.
UNCHANGED = "unchanged"

# The libraries whose versions can change what a fit gives.
_LIBRARIES = ("rareodds", "lightgbm", "numpy", "scikit-learn")
# With more held-out negatives than this, the easy ones are thinned, which keeps the file small.
_MAX_HELD_OUT_NEGATIVES = 30_000
# Added to a mean probability, which may be 0 and is divided by.
_TINY = 1e-300


@dataclass(frozen=True)
class PopulationSummary(Picklable):
    """The rows that a model was fitted for, as far as explaining and monitoring need them."""

    #: A profile of each feature. Empty for a table of very many columns.
    columns: tuple[ColumnProfile, ...]
    #: The weights of the leaves, for each explainer of the learner and then of the pilots.
    leaves: tuple[Floats, ...]
    #: The mean of each feature's contributions. Only a forest has these.
    centres: tuple[float, ...] = ()
    #: The standard deviation of each feature's contributions. Only a forest has these.
    sizes: tuple[float, ...] = ()
    #: For each feature, the bins in which monitoring compares new rows with the population.
    bins: tuple[ColumnBins, ...] = ()


@dataclass(frozen=True)
class FitFacts(Picklable):
    """How a fit came about: the size of its table, its sample and splits, and the software."""

    rows: int
    positives: int
    #: The share of the population's negatives that the table held.
    table_keep_rate: float
    sampling: Literal["informed", "uniform", "none"]
    held_out_by: Literal["rows", "groups", "time"]
    seed: int
    versions: dict[str, str]
    #: When the table's rows lie. None if they had no time, or if an earlier release fitted them.
    period: TimeSpan | None = None
    #: The population's sums of the counts and of the exposures. None for labels, or if unknown.
    events: float | None = None
    exposure: float | None = None


@dataclass(frozen=True)
class HeldOutScores(Picklable):
    """The held-out rows' outcomes, weights and predictions, and none of their features."""

    rows: Rows
    p: Floats

    @classmethod
    def of(cls, held_out: RankedRows) -> "HeldOutScores":
        """Keep only what the metrics and their intervals read."""
        full_rows, p = held_out.rows, held_out.p
        rows = Rows(
            full_rows.y,
            full_rows.weight,
            full_rows.keep_rate,
            full_rows.groups,
            count=full_rows.count,
            exposure=full_rows.exposure,
        )
        if np.count_nonzero(~rows.y) > _MAX_HELD_OUT_NEGATIVES:
            rows, p = _thin_easy_negatives(rows, p)
        if rows.groups is not None:
            # The groups are numbered anew from 0, since some have no row here.
            _, group_numbers = np.unique(rows.groups, return_inverse=True)
            rows = replace(rows, groups=group_numbers)
        return cls(rows, p)


def _thin_easy_negatives(rows: Rows, p: Floats) -> tuple[Rows, Floats]:
    """Keep every event and some negatives, above all those that are heavy or score high."""
    negatives = np.flatnonzero(~rows.y)
    weight = rows.times_exposure(rows.population_weight())[negatives]
    mean_p = np.average(p[negatives], weights=weight) + _TINY
    importance = weight * hardness(p[negatives], mean_p)
    drawn, chance = draw_in_proportion(importance, _MAX_HELD_OUT_NEGATIVES)

    keep_rate = np.where(rows.y, 1.0, 0.0)
    keep_rate[negatives[drawn]] = chance
    is_kept = keep_rate > 0
    return rows.thinned(keep_rate).take(is_kept), p[is_kept]


@dataclass(frozen=True)
class Recalibration(Result):
    """The rows that gave a model a new curve and threshold, and what that changed.

    A model from `recalibrate` holds one as its ``recalibration_``.

    Attributes
    ----------
    data : str or None
        The name of the rows' file, if they came from one.
    rows, positives : int
        The number of rows, and of events among them. For counts, of rows with events.
    method : {"level", "platt", "beta", "isotonic", "line", "unchanged"}
        The kind of curve that was fitted. "level" moves the intercept of the old curve alone, and
        "line" gives a count model a new level and slope.
        "unchanged" means that a new curve did worse on the held-out rows, so the old one stayed.
    judged_on : {"folds", "the latest rows"}
        How rows were held out from the new curve and threshold, for `before` and `after`.
    old_threshold, threshold : float or None
        The threshold before and after. None where costs give each row its own, and for counts.
    before, after : dict
        The old model's figures and the new one's, on the same held-out rows:
        "predicted_over_observed", "calibration_slope", "log_loss", "alert_rate", "precision" and
        "recall". For counts they are "actual_over_expected", its inverse "predicted_over_observed",
        "calibration_slope" and "deviance". A figure that is not defined is None.
    pending : PendingCounts or None
        With a gap, the ``rows`` that were set aside, and the ``events`` among them.
    period : TimeSpan or None
        If the rows had a time, the ``first`` and the ``last`` of them, rounded.

    Examples
    --------
    The base rate has fallen from 10% to 5%, so the old model predicts twice too many events.

    >>> from rareodds import DownsampledClassifier, Logistic, recalibrate
    >>> X = [[0.0], [1.0]] * 500
    >>> model = DownsampledClassifier(Logistic(), random_state=0).fit(X, [1] * 100 + [0] * 900)
    >>> result = recalibrate(model, X, [1] * 50 + [0] * 950).recalibration_
    >>> result.rows, result.positives, result.method
    (1000, 50, 'level')
    >>> round(result.before["predicted_over_observed"], 1)
    2.0
    >>> round(result.after["predicted_over_observed"], 1)
    1.0
    """

    data: str | None
    rows: int
    positives: int
    method: str
    judged_on: str
    old_threshold: float | None
    threshold: float | None
    before: dict[str, float | None]
    after: dict[str, float | None]
    pending: PendingCounts | None = None
    period: TimeSpan | None = None

    def __post_init__(self) -> None:
        if self.before.keys() != self.after.keys():
            raise ValueError("a recalibration has other figures before than after")

    def __repr__(self) -> str:
        changes = {
            "level": "a new intercept",
            "line": "a new level and slope",
            UNCHANGED: "the old curve stays",
        }
        of_file = f" of {self.data}" if self.data else ""
        figures = {name: (self.before[name], self.after[name]) for name in self.before}
        if "deviance" in figures:
            changes["level"] = "a new level"
            contents = f", {self.positives:,} of which have events"
            precision = ""
            # It is only the inverse of the first figure.
            figures.pop("predicted_over_observed", None)
        else:
            contents = f" with {self.positives:,} events"
            # A count of n events has a standard error of sqrt(n). An interval spans two of those.
            uncertainty = min(2 / max(self.positives, 1) ** 0.5, 1)
            precision = (
                f"With {self.positives:,} events, the base rate is known to within about "
                f"{uncertainty:.0%}.\n"
            )
            figures["threshold"] = self.old_threshold, self.threshold
        change = changes.get(self.method, f"a new {self.method} curve")
        lines = [[name, *map(_format_figure, values)] for name, values in figures.items()]
        table = text_table(["", "before", "after"], lines)
        return (
            f"Recalibrated on {self.rows:,} rows{of_file}{contents}: {change}.\n{precision}"
            f"Judged on rows that it had not seen ({self.judged_on}):\n{table}"
        )


def _format_figure(value: float | None) -> str:
    return "" if value is None else f"{value:.4g}"


@dataclass(frozen=True, kw_only=True, eq=False)
class TrainingRecord(Picklable):
    """What a model remembers of its fit, and of any recalibration since. Scoring needs none of it.

    A bare learner's record is empty. A calibrator's has no sample, population or held-out scores.
    """

    #: The rule that chose the threshold. None if the threshold was given as a number.
    rule: Rule | None = None
    #: What the threshold that was chosen then did on the held-out rows.
    decision: Decision | None = None
    findings: list[Finding] = field(default_factory=list)
    #: The share of the population's negatives that trained the learner.
    keep_rate: float = 1.0
    #: The positions, in the table, of the rows that trained the learner.
    sample_indices: Ints = field(default_factory=lambda: np.empty(0, np.intp))
    #: The margins of some events that trained, by which a recalibration recognises their rows.
    event_margins: Deferred[Array] = field(
        default_factory=lambda: Deferred.of(np.empty(0, np.float32))
    )
    #: Where the rows came from and how they were read: a file's name, and its spellings.
    origin: Mapping[str, str] = field(default_factory=dict)
    roles: ModelRoles = field(default_factory=ModelRoles)
    #: None if X had no columns, as with raw text.
    population: Deferred[PopulationSummary] | None = None
    facts: FitFacts | None = None
    #: After a recalibration, these are the scores of its rows.
    held_out: HeldOutScores | None = None
    #: Each time that the model got a new curve, the latest last.
    recalibrations: tuple[Recalibration, ...] = ()
    #: Which checks the fit ran. None if an earlier release fitted the model.
    checks: FitChecks | None = None

    @property
    def period(self) -> TimeSpan | None:
        """When the rows that trained the learner lie, if that is known."""
        return None if self.facts is None else self.facts.period


@cache
def library_versions() -> dict[str, str]:
    """Return the installed version of each library that shapes a model."""
    return {name: version(name) for name in _LIBRARIES}
