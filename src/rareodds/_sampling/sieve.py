"""Which rows make the sample, wherever they come from: memory, a file or a cluster."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from rareodds._core.results import Finding
from rareodds._core.rows import Rows
from rareodds._core.rules import MaxF, Rule, cuts_by_row
from rareodds._core.sampling import UNIFORM_SHARE, level_for, priority_level
from rareodds._core.splits import Split
from rareodds._core.types import Bools, Floats, Ints
from rareodds._sampling.pilot import Pilot, PilotFit
from rareodds._sampling.settings import Settings

#: Negatives that just missed the sample, on which the members' disagreement is measured.
PROBE = 2000


@dataclass(frozen=True)
class Sample:
    """The rows to train on, and spare negatives that are only ever scored.

    The spare ones make the curve's level and the threshold's false positives less of a guess.
    """

    X: Any
    rows: Rows
    #: Positions in the source.
    index: Ints
    trains: Bools
    probes: Bools
    #: The chance that a negative like this row trains.
    rate: Floats
    #: The chance that it is here at all, if only to be scored.
    inclusion_probability: Floats
    #: The chance that it trains or is a probe.
    close_rate: Floats
    #: The share of the source's negatives that train.
    share: float
    pilot: Pilot | None = None
    findings: tuple[Finding, ...] = ()
    #: The splits that the user's own splitter made of the source's rows.
    splits: list[Split] | None = None

    @property
    def population(self) -> Rows:
        """The rows, with the keep rates at which they stand for the population."""
        return self.rows.thinned(self.inclusion_probability)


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
    #: The share of the negatives that are kept besides, only to be scored.
    spare: float = 0.0
    pilot: Pilot | None = None
    #: The hardness of a uniform sample of the negatives.
    typical: Floats = field(default_factory=lambda: np.ones(1))
    findings: tuple[Finding, ...] = ()

    @classmethod
    def uniform(cls, kept: int, available: int, settings: Settings) -> "Sieve":
        """Every negative has the same chance."""
        return cls(kept, available, spare_rate(settings, kept, available, informed=False))

    @classmethod
    def informed(cls, kept: int, available: int, settings: Settings, fit: PilotFit) -> "Sieve":
        """A negative's chance is in proportion to its hardness, up to a cap."""
        share = (kept + PROBE) / available
        # A row whose random number is above the cap needs no pilot score. Scoring a million
        # rows is quick, but beyond that the pilot would take longer than the fit.
        affordable = max(1e6 / available, 8 * share)
        cap = min(1.0, max(2 * share, min(share * fit.top, affordable)))
        spare = spare_rate(settings, kept, available, informed=True)
        return cls(kept, available, spare, replace(fit.pilot, cap=cap), fit.typical)

    @property
    def cap(self) -> float:
        """The highest keep rate."""
        return 1.0 if self.pilot is None else self.pilot.cap

    @property
    def size(self) -> int:
        """About how many negatives are held in memory."""
        return min(self.available, round(self.kept + PROBE + self.spare * self.available))

    def level_for(self, negatives: float) -> float:
        """The level that admits about this many negatives."""
        return level_for(self.typical, negatives / self.available, self.cap)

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
        level = min(bound, priority_level(priority, self.kept))
        probe_level = min(bound, priority_level(priority, self.kept + PROBE))
        y = candidates.rows.y
        drawn = priority < level
        close = priority < probe_level
        here = np.flatnonzero(y | close | (candidates.numbers[1] < self.spare))
        share = int(drawn.sum()) / self.available
        pilot = self.pilot
        if pilot is None:
            rate = np.full(len(here), share)
            close_rate = np.full(len(here), close.sum() / self.available)
        else:
            pilot = replace(pilot, level=min(level, 1 / UNIFORM_SHARE))
            rate = pilot.rate(candidates.hardness[here])
            close_rate = replace(pilot, level=probe_level).rate(candidates.hardness[here])
        return Sample(
            X=features(here),
            rows=candidates.rows.take(here),
            index=candidates.index[here],
            trains=(y | drawn)[here],
            probes=(close & ~drawn)[here],
            rate=rate,
            inclusion_probability=1 - (1 - close_rate) * (1 - self.spare),
            close_rate=close_rate,
            share=share,
            pilot=pilot,
            findings=self.findings,
        )


def spare_rate(settings: Settings, kept: int, available: int, *, informed: bool) -> float:
    """The share of the negatives to score without training on them."""
    rule = settings.rule
    for_threshold = isinstance(rule, Rule) and not cuts_by_row(rule)
    # An informed sample already holds most of the negatives that score high: enough for the curve,
    # and for the false positives where the F-score peaks.
    if informed and (not for_threshold or isinstance(rule, MaxF)):
        return 0.0
    if not for_threshold and settings.calibration == "none":
        return 0.0
    return min(1.0, float(np.clip(10 * kept, 100_000, 500_000)) / available)
