"""Which rows make the sample, wherever they come from: memory, a file or a cluster."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from rareodds._core.results import Finding
from rareodds._core.rows import Rows
from rareodds._core.rules import MaxF, Rule, cuts_by_row
from rareodds._core.sampling import UNIFORM_SHARE, priority_level
from rareodds._core.types import Bools, Floats, Ints
from rareodds._models.pilot import LEAST_POSITIVES, Pilot, Trial
from rareodds._models.settings import Settings

#: Negatives that just missed the sample, on which the members' disagreement is measured.
PROBE = 2000


@dataclass(frozen=True)
class Sample:
    """The rows to train on, and spare negatives that are only ever scored.

    The spare ones make the threshold's false positives less of a guess.
    """

    X: Any
    rows: Rows
    #: Positions in the source.
    index: Ints
    trains: Bools
    probes: Bools
    #: The chance that a negative like this row trains, and that it is here at all.
    rate: Floats
    reach: Floats
    #: The share of the source's negatives that train.
    share: float
    pilot: Pilot | None = None
    findings: tuple[Finding, ...] = ()


@dataclass(frozen=True)
class Candidates:
    """Rows that may end up in the sample."""

    index: Ints
    rows: Rows
    #: Two random numbers for each row: one for the sample, and one for the spare negatives.
    numbers: Floats
    hardness: Floats

    def take(self, chosen: Ints) -> "Candidates":
        """Select rows."""
        return Candidates(
            self.index[chosen],
            self.rows.take(chosen),
            self.numbers[:, chosen],
            self.hardness[chosen],
        )


@dataclass(frozen=True)
class Sieve:
    """Keeps every positive and exactly `kept` of the `available` negatives."""

    kept: int
    available: int
    #: The share of the negatives that are kept besides, to be scored for the threshold alone.
    spare: float = 0.0
    pilot: Pilot | None = None
    findings: tuple[Finding, ...] = ()

    @classmethod
    def plan(
        cls,
        positives: int,
        available: int,
        settings: Settings,
        fit_pilot: Callable[[], Trial | None],
    ) -> "Sieve":
        """Set the budget, and train a pilot if one is wanted and can help."""
        kept = settings.budget.negatives(positives, available)
        if kept == available:
            return cls(kept, available, findings=_kept_everything(settings, available))
        uniform = cls(kept, available, spare_rate(settings, kept, available, False))
        if settings.sampling == "uniform":
            return uniform
        settings.progress("training the pilot")
        trial = fit_pilot() if positives >= LEAST_POSITIVES else None
        if trial is None:
            return uniform.because("there are too few positives to train a pilot")
        if not trial.useful:
            return uniform.because("the pilot ranked the rows no better than chance")
        share = (kept + PROBE) / available
        # A row whose random number is above the cap needs no pilot score. Scoring a million
        # rows is quick, but beyond that the pilot would take longer than the fit.
        affordable = max(1e6 / available, 8 * share)
        cap = min(1.0, max(2 * share, min(share * trial.top, affordable)))
        spare = spare_rate(settings, kept, available, True)
        return cls(kept, available, spare, replace(trial.pilot, cap=cap))

    def because(self, reason: str) -> "Sieve":
        """Record why the sample is uniform."""
        message = f"The negatives were sampled uniformly, because {reason}."
        remedy = "The probabilities are still right. Keep more negatives if the log loss suffers."
        return replace(self, findings=(Finding("uniform_fallback", "info", message, remedy),))

    @property
    def cap(self) -> float:
        """The highest keep rate."""
        return 1.0 if self.pilot is None else self.pilot.cap

    @property
    def size(self) -> int:
        """About how many negatives are held in memory."""
        return min(self.available, round(self.kept + PROBE + self.spare * self.available))

    def admits(self, y: Any, numbers: Any, hardness: Any = 1.0, level: float = np.inf) -> Any:
        """Whether rows can still be kept, if no higher priority than `level` will be."""
        drawn = (numbers[0] < self.cap) & (numbers[0] / hardness <= level)
        return y | drawn | (numbers[1] < self.spare)

    def priority(self, rows: Candidates) -> Floats:
        """The negatives of the lowest priority are kept."""
        first = rows.numbers[0]
        return np.where(rows.rows.y | (first >= self.cap), np.inf, first / rows.hardness)

    def sample(
        self, candidates: Candidates, features: Callable[[Ints], Any], bound: float = np.inf
    ) -> Sample:
        """Make the final choice. `bound` is the level at which the candidates were admitted."""
        priority = self.priority(candidates)
        level, wider = (
            min(bound, priority_level(priority, n)) for n in (self.kept, self.kept + PROBE)
        )
        y, drawn, close = candidates.rows.y, priority < level, priority < wider
        here = np.flatnonzero(y | close | (candidates.numbers[1] < self.spare))
        share, pilot, hardness = (
            int(drawn.sum()) / self.available,
            self.pilot,
            candidates.hardness[here],
        )
        if pilot is None:
            rate, reach = (
                np.full(len(here), share),
                np.full(len(here), close.sum() / self.available),
            )
        else:
            pilot = replace(pilot, level=min(level, 1 / UNIFORM_SHARE))
            rate, reach = pilot.rate(hardness), replace(pilot, level=wider).rate(hardness)
        return Sample(
            features(here),
            candidates.rows.take(here),
            candidates.index[here],
            (y | drawn)[here],
            (close & ~drawn)[here],
            rate,
            1 - (1 - reach) * (1 - self.spare),
            share,
            pilot,
            self.findings,
        )


def spare_rate(settings: Settings, kept: int, available: int, informed: bool) -> float:
    """The share of the negatives to score for the threshold alone."""
    rule = settings.rule
    # Where the F-score peaks, an informed sample already holds most of the false positives.
    if not isinstance(rule, Rule) or cuts_by_row(rule) or (informed and isinstance(rule, MaxF)):
        return 0.0
    return min(1.0, float(np.clip(10 * kept, 100_000, 500_000)) / available)


def _kept_everything(settings: Settings, negatives: int) -> tuple[Finding, ...]:
    if not settings.budget.automatic:
        return ()
    message = f"All {negatives:,} negatives were kept: sampling a table like this saves little."
    return (Finding("kept_everything", "info", message, "Set keep or ratio to sample anyway."),)
