"""The curve for an average of members that give some events a score of exactly 0.

Such members, like single full-grown trees, differ from their average by an error that is far from
normal. So `member_average` can't adjust their curve, and the average is calibrated by itself.

No event is unseen by the average. But the unseen negatives show which members' scores go with each
score of the average. Weighted by the odds that a curve gives them, they stand for the events. The
curve is the one under which they have the members' scores that the held-out events had.
"""

from dataclasses import dataclass, replace

import numpy as np
import scipy
from scipy.special import softmax

from rareodds._core.calibration.averaging import mean_logit
from rareodds._core.calibration.curve import Curve
from rareodds._models.fitting.training_run import TrainingRun
from rareodds._models.fitting.unseen_rows import all_unseen_rows
from rareodds._support.types import Floats, Ints

# Where the members gave more of the events than this a score of 0, the adjustment for a normal
# error left calibration slopes of 1.15 and more.
_MAX_SHARE_OF_EVENTS_AT_ZERO = 0.1
# The events' scores are compared in at most so many bins.
_BINS = 8
# A bin that fewer unseen negatives reach is left out, since they can't stand for its events.
_MIN_NEGATIVES_IN_BIN = 10
# The resolutions to try. The first suits most members, and stays unless another is clearly better.
_RESOLUTIONS = (0.05, 0.01, 0.2)
_MIN_LOG_LIKELIHOOD_GAIN = 1.0
# The limits of the slope. They lie well outside the slopes that simulated forests need.
_SLOPES = (0.05, 5.0)


def share_of_events_at_zero(run: TrainingRun) -> float:
    """Return the share of the held-out events that their member scored as impossible.

    It is 0 where such scores do no harm: a pilot's term tells them apart, and a single member is
    calibrated as it is. It is also 0 for a trial's scores, which say nothing of the members' zeros.
    """
    if run.has_pilot_term or len(run.fit.members) == 1 or run.has_trial_scores:
        return 0.0
    return float(np.isneginf(run.margin[run.is_held_out & run.sample.rows.y]).mean())


def has_coarse_members(run: TrainingRun) -> bool:
    """Whether the members' curve is no guide at all to that of their average."""
    return share_of_events_at_zero(run) > _MAX_SHARE_OF_EVENTS_AT_ZERO


def curve_for_coarse_average(run: TrainingRun) -> Curve | None:
    """Return the curve for the members' average, or None if too few negatives are unseen."""
    unseen = all_unseen_rows(run)
    if len(unseen.index) == 0:
        return None
    member_margins = run.margins_by_member(unseen.index)
    weight = unseen.rows.population_weight()
    bins = _ScoreBins.of(run, member_margins, weight)
    if bins is None:
        return None

    margin = mean_logit(member_margins + run.member_intercepts[:, None], from_probabilities=True)
    best_curve, lowest_loss = Curve(), np.inf
    for resolution in _RESOLUTIONS:
        line = Curve(method="platt", d=0.0, resolution=resolution)
        z = line.logits(margin, 0.0)
        slope, loss = bins.best_slope(z)
        if loss + _MIN_LOG_LIKELIHOOD_GAIN < lowest_loss:
            best_curve, lowest_loss = line.stretched(slope, bins.intercept(slope * z)), loss

    # As in every curve, the keep rate has the slope 1, so the intercept gives that part back.
    return replace(best_curve, c=best_curve.c - run.log_overall_keep_rate, d=1.0)


@dataclass(frozen=True)
class _ScoreBins:
    """The held-out events and the unseen negatives, in bins of a single member's score."""

    #: The number of events in each bin.
    events: Floats
    #: For each bin and unseen row, the weight that the row has there. Over all bins, the weights
    #: add up to the population's negatives, in the unit of `events`.
    negatives: Floats

    @classmethod
    def of(cls, run: TrainingRun, member_margins: Floats, weight: Floats) -> "_ScoreBins | None":
        """Sort the scores into bins. Return None if fewer than two bins hold enough negatives."""
        population = run.sample.population
        population_weight = population.population_weight()
        is_event = run.is_held_out & population.y
        event_margins = run.margin[is_event]
        shares = np.arange(_BINS) / _BINS
        # Each edge is the highest score of its bin, so the scores of 0 have a bin to themselves.
        edges = np.unique(np.quantile(event_margins, shares, method="lower"))

        def bin_of(margins: Floats) -> Ints:
            return np.asarray(np.searchsorted(edges, margins, side="left"))

        bin_count = len(edges) + 1
        events = np.bincount(bin_of(event_margins), population_weight[is_event], bin_count)
        member_bins = bin_of(member_margins)
        share = np.array([(member_bins == number).mean(axis=0) for number in range(bin_count)])
        is_usable = (np.count_nonzero(share, axis=1) >= _MIN_NEGATIVES_IN_BIN) & (events > 0)
        if is_usable.sum() < 2:
            return None

        # The likelihood counts events, whatever their weights.
        unit = population_weight[is_event].mean()
        negatives = population_weight[run.is_held_out & ~population.y].sum() / unit
        return cls(events[is_usable] / unit, share[is_usable] * (negatives * weight / weight.sum()))

    def best_slope(self, z: Floats) -> tuple[float, float]:
        """Return the slope for the unseen rows' logits that best explains the events' bins.

        Its negative log likelihood comes with it.
        """

        def loss(slope: float) -> float:
            expected = self.negatives @ softmax(slope * z)
            return float(-self.events @ np.log(expected / expected.sum()))

        best = scipy.optimize.minimize_scalar(loss, bounds=_SLOPES, method="bounded")
        return float(best.x), float(best.fun)

    def intercept(self, z: Floats) -> float:
        """Return what must be added to these logits, for their odds to give the bins' events."""
        return float(np.log(self.events.sum() / (self.negatives @ np.exp(z)).sum()))
