"""Which rows make the sample, wherever they come from: memory, a file or a cluster."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from rareodds._core.rows import Rows
from rareodds._core.sampling import UNIFORM_SHARE, priority_cutoff, sampling_scale_for
from rareodds._core.splits import Split
from rareodds._core.thresholds.rules import MaxF, Rule, has_threshold_per_row
from rareodds._sampling.pilot import Pilot, PilotFit
from rareodds._sampling.settings import FitSettings
from rareodds._support.findings.finding import Finding
from rareodds._support.types import Bools, Floats, Ints

#: The number of negatives that just missed the sample, and show how the members disagree.
PROBE_ROWS = 2000

# Scoring this many rows with the pilot is quick. Far more would take longer than the fit.
_QUICKLY_SCORED_ROWS = 1e6
# However large the source is, the pilot may score this many rows for each one that is kept.
_SCORED_PER_KEPT_ROW = 8
# The cap is at least this multiple of the mean keep rate, so that hard rows can be preferred.
_LEAST_CAP_OVER_MEAN = 2

# An informed sample holds few easy negatives, each with a large weight, and no unseen one among the
# hardest. So it gets a spare row for each negative that trains, up to this many.
_MOST_CALIBRATION_SPARE_ROWS = 10_000
# Scoring a row costs far less than training on it, so there can be many more spare rows.
_SPARE_PER_KEPT_ROW = 10
# A small sample still gets this many, because the threshold's false positives are few among them.
_LEAST_SPARE_ROWS = 100_000
# More would add little precision, and take much memory.
_MOST_SPARE_ROWS = 500_000


@dataclass(frozen=True)
class Sample:
    """The rows to train on, with the probe rows and the spare rows, which are only scored.

    The spare rows make the curve's intercept and the threshold's false positives more precise.
    """

    X: Any
    rows: Rows
    #: Each row's position in the row source.
    index: Ints
    #: Whether each row trains. Every event does.
    trains: Bools
    #: Whether each row is a probe row. One that neither trains nor is a probe is a spare row.
    probes: Bools
    #: The chance that a negative like this row trains.
    rate: Floats
    #: The chance that such a negative is here at all, if only to be scored.
    inclusion_probability: Floats
    #: Whether each row helps to calibrate. All do but the spare rows that only a rule asks for, so
    #: that the choice of a rule moves no probability.
    calibrates: Bools
    #: The chance that a negative like this row is among those.
    calibration_rate: Floats
    #: The share of the source's negatives that train.
    share: float
    pilot: Pilot | None = None
    findings: tuple[Finding, ...] = ()
    #: The splits that the user's own splitter made of the source's rows.
    splits: list[Split] | None = None
    #: Whether the rows' time is only their order, which the user's splitter takes for time.
    time_is_row_order: bool = False

    @property
    def population(self) -> Rows:
        """The rows, with the keep rates at which they stand for the population."""
        return self.rows.thinned(self.inclusion_probability)


@dataclass(frozen=True)
class Candidates:
    """Rows that may end up in the sample."""

    #: Each row's position in the row source.
    index: Ints
    rows: Rows
    #: Two random numbers for each row, of the shape (2, rows). The first decides whether the row
    #: trains, and the second whether it is a spare row.
    numbers: Floats
    hardness: Floats

    @classmethod
    def joined(cls, batches: Sequence["Candidates"]) -> "Candidates":
        """Put the candidates of several batches together."""
        return cls(
            index=np.concatenate([batch.index for batch in batches]),
            rows=Rows.joined([batch.rows for batch in batches]),
            numbers=np.concatenate([batch.numbers for batch in batches], axis=1),
            hardness=np.concatenate([batch.hardness for batch in batches]),
        )

    def take(self, chosen: Ints) -> "Candidates":
        """Return the candidates at these positions."""
        return Candidates(
            self.index[chosen],
            self.rows.take(chosen),
            self.numbers[:, chosen],
            self.hardness[chosen],
        )


@dataclass(frozen=True)
class SamplingPlan:
    """Keeps every event, and exactly `kept` of the `available` negatives.

    A negative's priority is its random number over its hardness. The `kept` negatives of the
    lowest priorities train, and the next `PROBE_ROWS` are the probe rows. The spare rows are drawn
    uniformly, by a second random number.
    """

    kept: int
    available: int
    #: The share of the negatives that are drawn as spare rows.
    spare: float = 0.0
    #: None for a uniform sample, in which every row has the hardness 1.
    pilot: Pilot | None = None
    #: The hardness of each negative of a uniform sample.
    negatives_hardness: Floats = field(default_factory=lambda: np.ones(1))
    findings: tuple[Finding, ...] = ()

    @classmethod
    def uniform(cls, kept: int, available: int, settings: FitSettings) -> "SamplingPlan":
        """Plan a sample in which every negative has the same keep rate."""
        return cls(kept, available, spare_rate(settings, kept, available, informed=False))

    @classmethod
    def informed(
        cls, kept: int, available: int, settings: FitSettings, pilot_fit: PilotFit
    ) -> "SamplingPlan":
        """Plan a sample whose keep rates are in proportion to hardness, up to a cap."""
        mean_rate = (kept + PROBE_ROWS) / available
        rate_of_hardest = mean_rate * pilot_fit.top
        # A row whose random number is above the cap needs no score from the pilot. So the cap is
        # also the share of the negatives that must be scored.
        affordable_cap = max(_QUICKLY_SCORED_ROWS / available, _SCORED_PER_KEPT_ROW * mean_rate)
        cap = min(rate_of_hardest, affordable_cap)
        cap = max(_LEAST_CAP_OVER_MEAN * mean_rate, cap)
        pilot = replace(pilot_fit.pilot, cap=min(1.0, cap))
        spare = spare_rate(settings, kept, available, informed=True)
        return cls(kept, available, spare, pilot, pilot_fit.negatives_hardness)

    @property
    def cap(self) -> float:
        """The highest keep rate."""
        return 1.0 if self.pilot is None else self.pilot.cap

    @property
    def size(self) -> int:
        """The rough number of negatives that are held in memory, with probe and spare rows."""
        return min(self.available, round(self.kept + PROBE_ROWS + self.spare * self.available))

    def sampling_scale_for(self, negatives: float) -> float:
        """Return the sampling scale, or priority cutoff, that keeps about this many negatives."""
        return sampling_scale_for(self.negatives_hardness, negatives / self.available, self.cap)

    def admits(self, y: Any, numbers: Any, hardness: Any = 1.0, cutoff: float = np.inf) -> Any:
        """Mark the rows that can still be kept, if no priority above `cutoff` will be.

        `numbers` are the rows' two random numbers. Only operators are used here, so that Spark's
        columns can stand in for the arrays.
        """
        training_number, spare_number = numbers
        may_train = (training_number < self.cap) & (training_number / hardness <= cutoff)
        return y | may_train | (spare_number < self.spare)

    def priority(self, candidates: Candidates) -> Floats:
        """Return each row's priority. It is infinite for an event, and for a row above the cap."""
        training_number = candidates.numbers[0]
        has_no_priority = candidates.rows.y | (training_number >= self.cap)
        return np.where(has_no_priority, np.inf, training_number / candidates.hardness)

    def is_event_or_spare(self, candidates: Candidates) -> Bools:
        """Mark the rows that are in the sample whatever their priority."""
        spare_number = candidates.numbers[1]
        return np.asarray(candidates.rows.y | (spare_number < self.spare))

    def sample(
        self,
        candidates: Candidates,
        features_of: Callable[[Ints], Any],
        admission_cutoff: float = np.inf,
    ) -> Sample:
        """Make the final choice among the candidates.

        `features_of` gives the X of the candidates at some positions. Every row of the source whose
        priority is below `admission_cutoff` must be among the candidates.
        """
        priority = self.priority(candidates)
        training_cutoff = min(admission_cutoff, priority_cutoff(priority, self.kept))
        probe_cutoff = min(admission_cutoff, priority_cutoff(priority, self.kept + PROBE_ROWS))
        is_training_negative = priority < training_cutoff
        is_training_or_probe = priority < probe_cutoff
        chosen = np.flatnonzero(is_training_or_probe | self.is_event_or_spare(candidates))

        calibration_spare = self.spare
        if self.pilot is not None:
            calibration_spare = min(self.spare, _calibration_spare_rows(self.kept) / self.available)
        is_calibration_spare = candidates.numbers[1] < calibration_spare

        share = self._share_of_negatives(is_training_negative)
        if self.pilot is None:
            pilot = None
            training_rate = np.full(len(chosen), share)
            training_or_probe_rate = np.full(
                len(chosen), self._share_of_negatives(is_training_or_probe)
            )
        else:
            # No hardness is below UNIFORM_SHARE, so a higher scale would change no keep rate. The
            # limit keeps an infinite cutoff out of the model.
            pilot = replace(self.pilot, sampling_scale=min(training_cutoff, 1 / UNIFORM_SHARE))
            probe_pilot = replace(self.pilot, sampling_scale=probe_cutoff)
            training_rate = pilot.rate(candidates.hardness[chosen])
            training_or_probe_rate = probe_pilot.rate(candidates.hardness[chosen])

        return Sample(
            X=features_of(chosen),
            rows=candidates.rows.take(chosen),
            index=candidates.index[chosen],
            trains=(candidates.rows.y | is_training_negative)[chosen],
            probes=(is_training_or_probe & ~is_training_negative)[chosen],
            rate=training_rate,
            # A negative is absent only if both of its independent draws leave it out.
            inclusion_probability=1 - (1 - training_or_probe_rate) * (1 - self.spare),
            calibrates=(candidates.rows.y | is_training_or_probe | is_calibration_spare)[chosen],
            calibration_rate=1 - (1 - training_or_probe_rate) * (1 - calibration_spare),
            share=share,
            pilot=pilot,
            findings=self.findings,
        )

    def _share_of_negatives(self, marked: Bools) -> float:
        """Return the share of the source's negatives that are marked. Counts may have none."""
        return int(marked.sum()) / self.available if self.available else 1.0


def spare_rate(settings: FitSettings, kept: int, available: int, *, informed: bool) -> float:
    """Return the share of the negatives to score without training on them."""
    rule = settings.rule
    chooses_threshold = isinstance(rule, Rule) and not has_threshold_per_row(rule)
    if informed:
        # An informed sample already holds most of the negatives that score high. That is enough
        # for the false positives where the F-score peaks.
        needs_many = chooses_threshold and not isinstance(rule, MaxF)
    else:
        needs_many = chooses_threshold or settings.calibration != "none"
    spare_rows = 0.0
    if needs_many or settings.needs_many_spare_rows:
        spare_rows = np.clip(_SPARE_PER_KEPT_ROW * kept, _LEAST_SPARE_ROWS, _MOST_SPARE_ROWS)
    elif informed:
        spare_rows = _calibration_spare_rows(kept)
    return min(1.0, float(spare_rows) / available) if available else 0.0


def _calibration_spare_rows(kept: int) -> int:
    """Return how many spare rows an informed sample gets whatever the rule."""
    return min(kept, _MOST_CALIBRATION_SPARE_ROWS)
