"""An estimator's options, checked once and passed down together."""

from dataclasses import dataclass
from typing import Any

from rareodds._core.calibration.curve import METHODS
from rareodds._core.pending import check_gap_arguments
from rareodds._core.random_numbers import draw_seed
from rareodds._core.rows import Rows
from rareodds._core.sampling import SampleBudget
from rareodds._core.thresholds.reading import read_rule
from rareodds._core.thresholds.rules import Rule
from rareodds._core.time.moments import read_duration
from rareodds._support.errors import require_one_of
from rareodds._support.progress import Progress, silent
from rareodds._support.threads import count_threads


@dataclass(frozen=True)
class FitSettings:
    """How a fit samples the rows, calibrates the scores and chooses the threshold."""

    budget: SampleBudget
    #: "auto", "informed" or "uniform".
    sampling: str
    #: The method by which the curve is fitted, or "none".
    calibration: str
    #: A rule that chooses the threshold, or the threshold itself. A count model has neither.
    rule: Rule | float | None
    #: A number of folds, a splitter or None, as the user gave it.
    cv: Any
    #: The gap as the user gave it. `gap_for` reads it, once the rows' kind of time is known.
    gap: Any
    n_jobs: int | None
    seed: int
    progress: Progress = silent
    #: Whether the learner sets its own level by the spare rows, so that there must be many.
    needs_many_spare_rows: bool = False

    @classmethod
    def of(cls, estimator: Any, progress: Progress = silent) -> "FitSettings":
        """Check the parameters of a `DownsampledClassifier` or a `DownsampledRegressor`."""
        # The regressor has neither a choice of calibration nor a threshold.
        calibration = getattr(estimator, "calibration", "auto")
        require_one_of(estimator.sampling, ("auto", "informed", "uniform"), "sampling")
        require_one_of(calibration, (*METHODS, "none"), "calibration")
        return cls(
            budget=SampleBudget(estimator.keep, estimator.ratio),
            sampling=estimator.sampling,
            calibration=calibration,
            rule=read_rule(estimator.threshold) if hasattr(estimator, "threshold") else None,
            cv=estimator.cv,
            gap=estimator.gap,
            n_jobs=estimator.n_jobs,
            seed=draw_seed(estimator.random_state),
            progress=progress,
        )

    @property
    def threads(self) -> int:
        """The number of threads that `n_jobs` stands for."""
        return count_threads(self.n_jobs)

    @property
    def fits_curve(self) -> bool:
        """Whether the curve is fitted to held-out scores."""
        return self.calibration not in ("none", "formula")

    def gap_for(self, rows: Rows) -> float:
        """Return the gap in the unit of these rows' time."""
        check_gap_arguments(self.gap, as_of=None, has_time=rows.time is not None)
        return read_duration(self.gap, rows.dated)
