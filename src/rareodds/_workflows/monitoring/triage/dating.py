"""Telling since when a change has lasted."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from rareodds._sampling.thinning import ScoredRows
from rareodds._support.types import Floats
from rareodds._workflows.monitoring.baseline import Baseline
from rareodds._workflows.monitoring.labels import EVENT
from rareodds._workflows.monitoring.outcomes import CLEAR_STANDARD_ERRORS, LabelledChange, lump_of
from rareodds._workflows.monitoring.period_analysis import PeriodAnalysis
from rareodds._workflows.monitoring.totals import LABELLED, Sum
from rareodds._workflows.monitoring.triage.problems import Stretch

# To end a stretch early or to lengthen it takes this gain, in squared standard errors.
_CLEAR_GAIN = CLEAR_STANDARD_ERRORS**2
# A later start needs only what Akaike's criterion asks of one more parameter.
_GAIN_OF_LATER_START = 2
# Periods before a stretch belong to it if they are off by this much too: a fifth more or fewer
# events, or a slope that is off by 0.2.
_LEAST_DEVIATION = 0.2
# The logarithm of a prediction of 0 is taken as that of this.
_TINY = 1e-300


def stretch_where(
    periods: Sequence[PeriodAnalysis], shows: Callable[[PeriodAnalysis], bool]
) -> Stretch | None:
    """Give the periods from the first that shows something to the last, if any does."""
    showing = [place for place, period in enumerate(periods) if shows(period)]
    if not showing:
        return None
    return Stretch([period.figures.name for period in periods], showing[0], showing[-1])


@dataclass(frozen=True)
class Deviations:
    """How far each period is off, in the direction of a change that is known to be there."""

    names: Sequence[str]
    #: Each period's surplus, such as its events less the expected ones.
    surplus: Floats
    #: What the surplus is a share of. Its variance is this times `dispersion`.
    size: Floats
    dispersion: float

    def stretch(self) -> Stretch | None:
        """Find the periods in which the change lies, by least squares.

        Periods may each be too small to show it. So this fits one step to all of them, and takes it
        to span them all unless a later start fits better, or it clearly ends earlier.
        """
        count = len(self.names)
        if count == 0:
            return None
        gain = self._gains()
        first, last = int(gain[:, -1].argmax()), count - 1
        if gain.max() > gain[first, last] + _CLEAR_GAIN:
            first, last = map(int, np.unravel_index(gain.argmax(), gain.shape))
        if gain[first, last] <= gain[0, last] + _GAIN_OF_LATER_START:
            first = 0
        # A change that later grew began with its smaller part.
        while first > 0:
            earlier = int(gain[:first, first - 1].argmax())
            deviation = self.surplus[earlier:first].sum() / (self.size[earlier:first].sum() or 1)
            if gain[earlier, first - 1] <= _CLEAR_GAIN or deviation < _LEAST_DEVIATION:
                break
            starts_later = gain[earlier, first - 1] > gain[0, first - 1] + _GAIN_OF_LATER_START
            first = earlier if starts_later else 0
        return Stretch(self.names, first, last, is_estimate=True)

    def _gains(self) -> Floats:
        """Give each stretch's surplus in squared standard errors, by its first and last period."""

        def sums(values: Floats) -> Floats:
            running = np.concatenate([[0.0], np.cumsum(values)])
            return np.asarray(running[None, 1:] - running[:-1, None])

        surplus, variance = np.maximum(sums(self.surplus), 0), sums(self.size) * self.dispersion
        gain = np.zeros_like(surplus)
        return np.asarray(np.divide(surplus**2, variance, out=gain, where=variance > 0))


def stretch_of_change(
    change: LabelledChange,
    periods: dict[float, PeriodAnalysis],
    labelled: ScoredRows | None,
    baseline: Baseline,
) -> Stretch | None:
    """Date a change that the labels show. `periods` holds the full ones, by their numbers."""
    with_labels = {number: period for number, period in periods.items() if period.figures.outcomes}
    if not with_labels or labelled is None:
        return None
    totals = [period.totals for period in with_labels.values()]
    events = np.array([each.total(Sum.EVENTS, (EVENT,)) for each in totals])
    expected = np.array([each.total(Sum.EXPECTED, LABELLED) for each in totals])
    dispersion = float(np.median([lump_of(each, change.dispersion, LABELLED) for each in totals]))
    if change.is_in_slope:
        surplus, size = _slope_terms(labelled, list(with_labels))
        surplus -= (baseline.slope - 1) * size
    else:
        surplus, size = events - expected, expected
        # More events vary more.
        dispersion *= max(1.0, events.sum() / (expected.sum() or np.inf))
    names = [period.figures.name for period in with_labels.values()]
    return Deviations(names, surplus if change.rose else -surplus, size, dispersion).stretch()


def _slope_terms(labelled: ScoredRows, numbers: list[float]) -> tuple[Floats, Floats]:
    """Give two sums for each period, whose ratio is about its calibration slope less 1.

    They are the score and the information of a Poisson regression on the log of the prediction, in
    which each period has a level of its own. Unlike a fitted slope, they need no least number of
    events.
    """
    labelled = labelled.take(np.flatnonzero(np.isin(labelled.values[1], numbers)))
    rows, (p, period_numbers) = labelled.rows, labelled.values
    period = np.searchsorted(numbers, period_numbers)

    def by_period(values: Floats) -> Floats:
        return np.bincount(period, values, len(numbers)).astype(float)

    weight = rows.population_weight()
    events, expected = weight * rows.outcome, weight * rows.times_exposure(p)
    share = expected / np.maximum(by_period(expected), _TINY)[period]
    log_p = np.log(np.maximum(p, _TINY))
    centred = log_p - by_period(share * log_p)[period]
    return by_period(events * centred), by_period(events) * by_period(share * centred**2)
