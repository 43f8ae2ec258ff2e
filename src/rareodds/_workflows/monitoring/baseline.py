"""What a model's held-out rows showed of its scores, and how precisely."""

from dataclasses import dataclass, replace

import numpy as np

from rareodds._core.metrics.drift import BinShares, score_weights
from rareodds._core.metrics.estimates import logits
from rareodds._core.metrics.intervals import VarianceEstimator, slope_of
from rareodds._core.metrics.ranked_rows import RankedRows
from rareodds._core.rows import Rows
from rareodds._core.thresholds.decision import Decision, flagged_rows
from rareodds._models.fitted import FittedModel
from rareodds._models.recalibrating.agreement import Agreement
from rareodds._models.recalibrating.exposure_unit import held_out_exposure
from rareodds._support.threads import dot
from rareodds._support.types import Bools, Floats, Ints

# A model that doesn't say is taken to have been calibrated on so many events.
_ASSUMED_EVENTS = 100.0
# A model that keeps no held-out scores is taken to have this spread, which is a good model's.
_ASSUMED_SCORE_SPREAD = 30.0
# From so many events on, simulated forests spread their scores on fresh rows as on held-out ones.
_ENOUGH_EVENTS = 200
# A miscalibration of the held-out rows widens the intervals by at most so much, in log odds.
_LARGEST_MISCALIBRATION = 1


@dataclass(frozen=True)
class Baseline:
    """The figures that monitored rows are compared with.

    A figure that the model doesn't know is None, or has an assumed value.
    """

    base_rate: float | None = None
    #: How many independent events the held-out rows were worth.
    effective_events: float = _ASSUMED_EVENTS
    alert_rate: float | None = None
    #: The mean probability, or the mean rate.
    mean_prediction: float | None = None
    #: How the scores were distributed over `SCORE_KNOTS`.
    score_shares: BinShares | None = None
    #: The mean square of the rows' expected events, over their squared mean.
    score_spread: float = _ASSUMED_SCORE_SPREAD

    #: Both of these are 1 for predictions that are perfectly calibrated.
    observed_over_predicted: float = 1.0
    slope: float = 1.0

    #: The standard error of the calibration, in log odds or log rate, over all rows.
    intercept_error: float = _ASSUMED_EVENTS**-0.5
    #: The same over the flagged rows alone, and over the unflagged ones.
    flagged_error: float = (_ASSUMED_EVENTS / 4) ** -0.5
    unflagged_error: float = (_ASSUMED_EVENTS / 2) ** -0.5
    #: The standard error of `slope`.
    slope_error: float = _ASSUMED_EVENTS**-0.5
    #: The standard error of the logarithm of `alert_rate`.
    alert_error: float = (_ASSUMED_EVENTS / 4) ** -0.5

    #: For counts: how many times more they varied than Poisson's, by row and with any groups.
    dispersion: float = 1.0
    dispersion_of_groups: float = 1.0
    #: For counts: the mean exposure of a row.
    mean_exposure: float | None = None

    @property
    def has_enough_events(self) -> bool:
        """Whether the held-out scores can be trusted to spread as those of the shipped model do."""
        return self.effective_events >= _ENOUGH_EVENTS

    @classmethod
    def of(cls, model: FittedModel, lacks_exposure: bool = False) -> "Baseline":
        """Work out as much of the baseline as the model's record of its training allows.

        For rows that lack their exposure, the mean rate counts each row alike.
        """
        if model.kind == "bare learner":
            return cls()
        if model.kind == "regressor":
            return _of_counts(model, lacks_exposure)
        baseline = _from_decision(model.latest_decision)
        if model.decision is not None:
            baseline = replace(baseline, alert_rate=model.decision.alert_rate)
        held_out = model.training.held_out
        if held_out is not None:
            return _with_held_out_scores(baseline, RankedRows.of(held_out.rows, held_out.p), model)
        curve = model.scoring.curve
        if curve is not None and curve.method != "formula":
            # A fitted curve makes the probabilities average the base rate.
            return replace(baseline, mean_prediction=baseline.base_rate)
        return baseline


def _from_decision(decision: Decision) -> Baseline:
    """Work out what the counts of the held-out decision alone can tell."""
    events = decision.tp + decision.fn
    population = events + decision.fp + decision.tn
    base_rate = events / (population or 1)
    if not 0 < base_rate < 1:
        return Baseline()
    return Baseline(
        base_rate=base_rate,
        effective_events=events,
        intercept_error=_log_odds_error(events),
        # `fp` is a weight. In the sample, the false positives were about as many rows as the true.
        flagged_error=_log_odds_error(decision.tp, decision.tp),
        unflagged_error=_log_odds_error(decision.fn),
        slope_error=_log_odds_error(events),
        alert_error=_log_odds_error(decision.tp),
    )


def _with_held_out_scores(baseline: Baseline, held_out: RankedRows, model: FittedModel) -> Baseline:
    """Refine the baseline with the held-out rows' own probabilities."""
    variances = VarianceEstimator(held_out.rows)
    baseline = _with_score_distribution(baseline, held_out, variances)
    if model.policy.threshold is not None:
        flagged = flagged_rows(held_out, model.policy.threshold)
        baseline = _with_errors_by_flag(baseline, held_out, variances, flagged)

    return _with_slope(baseline, *slope_of(held_out), model)


def _of_counts(model: FittedModel, lacks_exposure: bool) -> Baseline:
    held_out = model.training.held_out
    if held_out is None:
        return Baseline()
    rows, rate = held_out.rows, held_out.p
    agreement, variances = Agreement.of(rows, rate), VarianceEstimator(rows)
    weight, base_rate = variances.weight, rows.base_rate()
    exposure = weight if lacks_exposure else rows.times_exposure(weight)
    expected = rate if lacks_exposure else rows.times_exposure(rate)
    mean, mean_square = np.average([expected, expected**2], axis=1, weights=weight)
    at_knots = rate_weights(rate, weight, base_rate)[0]
    effective_rows = _effective_rows(np.ones(len(rows), bool), variances)
    baseline = Baseline(
        base_rate=base_rate,
        effective_events=agreement.events,
        mean_prediction=float(np.average(rate, weights=exposure)),
        score_shares=BinShares(at_knots / at_knots.sum(), effective_rows),
        score_spread=float(mean_square / (mean**2 or 1)),
        observed_over_predicted=agreement.factor,
        intercept_error=_log_odds_error(agreement.events),
        dispersion=dispersion_of(replace(rows, groups=None), rate),
        dispersion_of_groups=dispersion_of(rows, rate),
        mean_exposure=held_out_exposure(model),
    )
    return _with_slope(baseline, *agreement.slope(), model)


def rate_weights(
    rate: Floats, weight: Floats, base_rate: float, period: Ints | int = 0, periods: int = 1
) -> Floats:
    """Do for rates what `score_weights` does for probabilities."""
    # The log odds of this share are the log of the rate over the base rate, in any unit.
    return score_weights(rate / (rate + base_rate), weight, 0.5, period, periods)


def dispersion_of(rows: Rows, rate: Floats) -> float:
    """Give how many times more the total count varies than Poisson counts would, and 1 at least.

    That includes what any groups add. The rates first get the level of the counts, since a level
    that has moved is no dispersion.
    """
    expected = rows.times_exposure(rate) * Agreement.of(rows, rate).factor
    variances = VarianceEstimator(rows)
    weight = variances.weight
    sample_weight = 1.0 if rows.weight is None else rows.weight
    # This is `Sum.VARIANCE`: what chance gives, and what the sampling of the zeros adds.
    as_poisson = dot(weight * expected, sample_weight + (weight - sample_weight) * expected)
    return max(1.0, variances.variance(rows.outcome - expected) / float(as_poisson or np.inf))


def _with_slope(
    baseline: Baseline, slope: float, slope_error: float, model: FittedModel
) -> Baseline:
    if np.isnan(slope):
        return baseline
    recalibrations = model.training.recalibrations
    if recalibrations and recalibrations[-1].method == "level" and np.isfinite(slope):
        # That recalibration left the slope as it was, and a wrong one must still be reported.
        slope = 1.0
    return replace(baseline, slope=slope, slope_error=slope_error)


def _with_score_distribution(
    baseline: Baseline, held_out: RankedRows, variances: VarianceEstimator
) -> Baseline:
    y, p, weight = held_out.rows.y, held_out.p, variances.weight
    base_rate = held_out.ranking.prevalence
    mean = float(np.average(p, weights=weight))
    mean_square = float(np.average(p**2, weights=weight))
    effective_events = _effective_rows(y, variances)
    effective_rows = _effective_rows(np.ones(len(y), bool), variances)
    at_knots = score_weights(p, weight, base_rate)[0]

    # In an extract, a few heavy negatives hold much of the predicted events. That adds to the error
    # of log(observed / predicted), of which this is the derivative by each row's weight.
    derivative = (y / base_rate - p / (mean or 1)) / held_out.ranking.total
    error_of_ratio = float(np.sqrt(variances.variance(derivative)))
    return replace(
        baseline,
        base_rate=base_rate,
        effective_events=effective_events,
        mean_prediction=mean,
        observed_over_predicted=base_rate / (mean or base_rate),
        score_spread=mean_square / (mean**2 or 1),
        score_shares=BinShares(at_knots / at_knots.sum(), effective_rows),
        intercept_error=max(_log_odds_error(effective_events), error_of_ratio),
    )


def _with_errors_by_flag(
    baseline: Baseline, held_out: RankedRows, variances: VarianceEstimator, flagged: Bools
) -> Baseline:
    """Combine, on each side of the threshold, the error from chance with any miscalibration."""
    y = held_out.rows.y
    tp = _effective_rows(flagged & y, variances)
    fp = _effective_rows(flagged & ~y, variances)
    fn = _effective_rows(~flagged & y, variances)
    flagged_miss = _miscalibration(flagged, held_out, variances)
    unflagged_miss = _miscalibration(~flagged, held_out, variances)
    return replace(
        baseline,
        flagged_error=float(np.hypot(_log_odds_error(tp, fp), flagged_miss)),
        unflagged_error=float(np.hypot(_log_odds_error(fn), unflagged_miss)),
        alert_error=_log_odds_error(_effective_rows(flagged, variances)),
    )


def _log_odds_error(*counts: float) -> float:
    """Give the standard error of log odds that rest on these counts, each taken as 1 at least."""
    return float(np.sqrt(sum(1 / max(count, 1) for count in counts)))


def _effective_rows(selected: Bools, variances: VarianceEstimator) -> float:
    """Give the number of independent rows of equal weight that the selected rows are worth."""
    indicator = selected.astype(float)
    return float((indicator @ variances.weight) ** 2 / (variances.variance(indicator) or np.inf))


def _miscalibration(selected: Bools, held_out: RankedRows, variances: VarianceEstimator) -> float:
    """Give how far the selected rows' mean probability is from their event rate, in log odds."""
    weight = np.where(selected, variances.weight, 0.0)
    if not weight.any():
        return 0.0
    observed, predicted = logits(np.average([held_out.rows.y, held_out.p], axis=1, weights=weight))
    return float(min(abs(observed - predicted), _LARGEST_MISCALIBRATION))
