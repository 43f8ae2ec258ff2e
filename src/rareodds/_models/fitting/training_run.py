"""What training leaves behind: the fitted members, and their scores of rows they never saw."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from rareodds._core.calibration.averaging import member_intercepts
from rareodds._core.calibration.curve_fitting import CalibrationSet
from rareodds._core.families.family import Family
from rareodds._core.rows import harmonic_mean
from rareodds._learners.protocol import KeepRateHandling, Learner, LearnerFit, Member, TrainingSet
from rareodds._sampling.plan import Sample
from rareodds._support.types import Bools, Floats, Ints, Rate

#: Added to a sum or a weight that may be 0, so that it can be divided by. It moves no other value.
TINY = 1e-300
# Fewer probe rows than this say too little of how the members disagree.
_MIN_PROBE_ROWS = 50
# So many tell the variance between the members to about a tenth, and every member scores them.
_MOST_PROBE_ROWS = 1000


@dataclass(frozen=True)
class ProbeScores:
    """The scores that every member gives to the same negatives, which show how they disagree."""

    #: The positions of those negatives in the sample.
    index: Ints
    #: A row of margins for each member, with a column for each negative.
    margins: Floats
    #: How far each member scores above the members' mean. Its held-out scores have this taken off.
    intercepts: Floats

    @classmethod
    def of(cls, sample: Sample, members: list[Member]) -> "ProbeScores":
        """Score the probe rows, or evenly spaced negatives of any kind if those are too few."""
        index = np.flatnonzero(sample.probes)
        if len(index) < _MIN_PROBE_ROWS:
            index = np.flatnonzero(~sample.rows.y)
        if len(index) == 0 or sample.rows.are_strata:
            # Such counts have no zeros, or have them only where few events are expected.
            index = np.arange(len(sample.rows))
        stride = math.ceil(len(index) / _MOST_PROBE_ROWS)
        index = index[::stride]
        margins = np.array([member(index) for member in members])
        rows = sample.rows.thinned(sample.rate).take(index)
        # With the exposure, a margin tells how much the row looks like an event in any unit.
        log_exposure = np.log(rows.times_exposure(np.ones(len(rows))))
        intercepts = member_intercepts(margins + log_exposure, rows.population_weight())
        return cls(index, margins, intercepts)


@dataclass(frozen=True, kw_only=True)
class TrainingRun:
    """A learner's fit on a sample, and the scores of the rows held out from its members."""

    sample: Sample
    learner: Learner
    training_set: TrainingSet
    fit: LearnerFit
    #: Whether each row of the sample was held out from some member. With a time only the latest
    #: rows count, since these rows set the base rate and the threshold.
    is_held_out: Bools
    #: Whether each row's held-out score helps to give the curve its shape. Earlier rows may.
    shapes_curve: Bools
    #: Each row's margin from the member that it was held out from, and else 0.
    margin: Floats
    #: None if there is only one member.
    probe_scores: ProbeScores | None
    #: A trial on earlier rows, whose scores set the threshold although the members' set the curve.
    trial: "TrainingRun | None" = None
    #: The members' own margins, where those of a trial have taken their place in `margin`.
    replaced_margin: Floats | None = None

    def with_scores_of(self, trial: "TrainingRun") -> "TrainingRun":
        """Return the run in which a trial's held-out scores stand for the members'."""
        return replace(
            self,
            shapes_curve=trial.is_held_out,
            margin=trial.margin,
            replaced_margin=self.margin,
            trial=None,
        )

    @property
    def family(self) -> Family:
        """The link, the loss and the curve of this kind of outcome."""
        return self.training_set.family

    @property
    def has_trial_scores(self) -> bool:
        """Whether `margin` comes from a trial."""
        return self.replaced_margin is not None

    @property
    def own_margin(self) -> Floats:
        """Each row's margin from the member that it was held out from, and never from a trial."""
        return self.margin if self.replaced_margin is None else self.replaced_margin

    @property
    def has_pilot_term(self) -> bool:
        """Whether the scores depend on the keep rates, so that the pilot must ship with them."""
        return (
            self.sample.pilot is not None
            and self.learner.keep_rate_handling is KeepRateHandling.PILOT_TERM
        )

    @cached_property
    def log_upstream_keep_rate(self) -> float:
        """The log of the overall rate at which negatives were kept before they reached rareodds."""
        return float(np.log(self.sample.rows.overall_keep_rate()))

    @property
    def log_overall_keep_rate(self) -> float:
        """The log of the share of the population's negatives that trained."""
        return float(np.log(self.sample.share)) + self.log_upstream_keep_rate

    def log_keep_rates_as_new_rows(self, index: Ints) -> Rate:
        """Return the log keep rate that the model would give to rows like these.

        Where the pilots are a term of the score, a row of the sample has the keep rate of one
        pilot, and a new row the mean of both. The rows that one pilot dropped get a higher rate
        from the other, so two scores of such rows can be compared only under the same keep rate.
        """
        if not self.has_pilot_term:
            return self.log_overall_keep_rate
        return np.asarray(self._log_rates_from_both_pilots[index] + self.log_upstream_keep_rate)

    @cached_property
    def _log_rates_from_both_pilots(self) -> Floats:
        sample = self.sample
        assert sample.pilot is not None
        from_both = sample.pilot.log_rate(sample.X, threads=1)
        # The other pilot has learnt from nearly every event, and would flatter it.
        return np.where(sample.rows.y, np.log(sample.rate), from_both)

    def margins_by_member(self, index: Ints) -> Floats:
        """Return every member's margins for some rows, as the held-out scores were taken."""
        margins = np.array([member(index) for member in self.fit.members])
        return np.asarray(margins - self.member_intercepts[:, None])

    @property
    def member_intercepts(self) -> Floats:
        """What has been taken off each member's held-out scores."""
        return np.zeros(1) if self.probe_scores is None else self.probe_scores.intercepts

    def scores_for_curve(self) -> CalibrationSet:
        """Return the held-out scores that the curve is fitted on."""
        return self.scores_at(self.shapes_curve & self.may_fit_curve)

    def scores_at(self, selection: Bools | Ints) -> CalibrationSet:
        """Return some rows' held-out scores, with what makes them stand for the population.

        Each row's own keep rate may be an offset of the likelihood only if the curve has a term
        for it. Otherwise the pilot may know what the score doesn't, and so the keep rates become
        weights, which turn the rows into the equal of a uniform sample.
        """
        sample = self.sample
        rows = sample.rows
        y = rows.y[selection]
        weight = self._training_weight[selection]
        log_keep_rate: Rate
        log_trained_keep_rate: Rate
        if self.has_pilot_term:
            log_keep_rate = np.log(sample.rate[selection]) + self.log_upstream_keep_rate
            log_trained_keep_rate = log_keep_rate
        else:
            keep_rate = sample.calibration_rate
            # Each kept negative stands for 1 / keep rate of them. So a uniform sample of the same
            # size has the harmonic mean of these keep rates.
            curves_negatives = self.may_fit_curve & ~rows.y
            uniform_keep_rate = harmonic_mean(keep_rate[curves_negatives])
            weight = np.where(y, 1.0, uniform_keep_rate / keep_rate[selection]) * weight
            log_keep_rate = float(np.log(uniform_keep_rate)) + self.log_upstream_keep_rate
            log_trained_keep_rate = self.log_overall_keep_rate
        return CalibrationSet(
            y=y,
            margin=self.margin[selection],
            weight=weight,
            log_trained_keep_rate=log_trained_keep_rate,
            log_keep_rate=log_keep_rate,
            from_probabilities=self.fit.fitted.from_probabilities,
            count=None if rows.count is None else rows.count[selection],
            exposure=None if rows.exposure is None else rows.exposure[selection],
        )

    @property
    def may_fit_curve(self) -> Bools:
        """Whether each row may take part in fitting the curve."""
        # Where the keep rates are offsets of the likelihood, they hold for the training rows only.
        return self.sample.trains if self.has_pilot_term else self.sample.calibrates

    @cached_property
    def _training_weight(self) -> Floats:
        """Each row's weight before the keep rates of this sample are counted in."""
        weight = self.sample.rows.training_weight()
        return np.ones(len(self.sample.rows)) if weight is None else weight
