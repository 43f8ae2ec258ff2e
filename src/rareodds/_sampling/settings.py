"""The classifier's options, checked once and passed down together."""

from dataclasses import dataclass
from typing import Any

from rareodds._core.curve import METHODS
from rareodds._core.draws import draw_seed
from rareodds._core.errors import InputError, one_of
from rareodds._core.progress import Progress, silent
from rareodds._core.rows import Rows, read_duration
from rareodds._core.rules import Rule, read_rule
from rareodds._core.sampling import Budget
from rareodds._core.threads import count_threads


@dataclass(frozen=True)
class Settings:
    """How to sample, calibrate and decide."""

    budget: Budget
    sampling: str
    calibration: str
    rule: Rule | float
    cv: Any
    gap: Any
    n_jobs: int | None
    seed: int
    progress: Progress = silent

    @classmethod
    def of(cls, model: Any, progress: Progress = silent) -> "Settings":
        """Check a `DownsampledClassifier`'s parameters."""
        one_of(model.sampling, ("auto", "informed", "uniform"), "sampling")
        one_of(model.calibration, (*METHODS, "none"), "calibration")
        return cls(
            budget=Budget(model.keep, model.ratio),
            sampling=model.sampling,
            calibration=model.calibration,
            rule=read_rule(model.threshold),
            cv=model.cv,
            gap=model.gap,
            n_jobs=model.n_jobs,
            seed=draw_seed(model.random_state),
            progress=progress,
        )

    @property
    def threads(self) -> int:
        """The number of threads."""
        return count_threads(self.n_jobs)

    @property
    def fits_curve(self) -> bool:
        """Whether the calibration is learnt from held-out scores."""
        return self.calibration not in ("none", "formula")

    def gap_for(self, rows: Rows) -> float:
        """The gap on the scale of these rows' time."""
        if self.gap is not None and rows.time is None:
            raise InputError(
                "A gap is given, but no time to measure it in.",
                "Pass time= to fit, or drop gap.",
                cli="Add --time COL, or drop --gap.",
            )
        return read_duration(self.gap, rows.dated)
