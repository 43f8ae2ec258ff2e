"""Rows in the order of their predicted rates: the Lorenz curve, the Gini index, and bands."""

from dataclasses import dataclass

import numpy as np

from rareodds._core.metrics.intervals import Estimate
from rareodds._core.rows import Rows
from rareodds._support import disclosure
from rareodds._support.threads import dot
from rareodds._support.types import Bools, Floats, Ints

# The logarithm of a rate of 0 would be infinite.
_LOWEST_RATE = 1e-300
# An expected count over its exposure gives the rate back only to the last digits. Log rates that
# lie this near to each other are one rate, even if the counts were stored in 32 bits.
_ROUNDING = 5e-7
# Rows are cut into tenths of their exposure.
_BAND_COUNT = 10
# The Lorenz curve is given at each percent of the exposure.
_LORENZ_POINTS = 101


def log_of(rate: Floats) -> Floats:
    """Return the logarithm of some rates, which is finite even for a rate of 0."""
    return np.asarray(np.log(np.maximum(rate, _LOWEST_RATE)))


@dataclass(frozen=True)
class RateOrder:
    """Rows sorted into steps, from the lowest rate up. The rows of one step are tied."""

    rows: Rows
    #: For each row, the number of its step.
    step: Ints
    #: For each step, its log rate, and its events and its exposure in the population.
    log_rate: Floats
    events: Floats
    exposure: Floats

    @classmethod
    def of(cls, rows: Rows, log_rate: Floats) -> "RateOrder":
        """Sort the rows."""
        distinct, position = np.unique(log_rate, return_inverse=True)
        starts_step = _starts_of_steps(distinct)
        step = (np.cumsum(starts_step) - 1)[position]
        weight = rows.population_weight()
        events = np.bincount(step, weight * rows.outcome)
        exposure = np.bincount(step, rows.times_exposure(weight))
        return cls(rows, step, distinct[starts_step], events, exposure)  # type: ignore[arg-type]

    def tied_rates(self) -> Floats:
        """Return each row's rate, which is exactly the same for the rows of a step."""
        return np.asarray(np.exp(self.log_rate)[self.step])

    def gini(self) -> Estimate:
        """Return 1 less twice the area under the Lorenz curve.

        That is the chance that an event has a higher rate than a unit of exposure, less the chance
        that it has a lower one.
        """
        events, exposure = float(self.events.sum()), float(self.exposure.sum())
        if events == 0:
            return Estimate(np.nan, np.full(len(self.rows), np.nan))
        lead_over_exposure = 2 * _share_below(self.exposure) - 1
        lag_behind_events = 1 - 2 * _share_below(self.events)
        gini = float(dot(self.events, lead_over_exposure)) / events
        by_events = self.rows.outcome * (lead_over_exposure[self.step] - gini) / events
        by_exposure = self.rows.times_exposure(lag_behind_events[self.step] - gini) / exposure
        return Estimate(gini, by_events + by_exposure)

    def lorenz_curve(self) -> tuple[Floats, Floats]:
        """Return even shares of the exposure, and the share of the events that each one holds."""
        shares = np.arange(_LORENZ_POINTS) / (_LORENZ_POINTS - 1)
        if not self.events.any():
            return shares, np.full(_LORENZ_POINTS, np.nan)
        exposure = np.append(0, np.cumsum(self.exposure))
        events = np.append(0, np.cumsum(self.events))
        return shares, np.interp(shares, exposure / exposure[-1], events / events[-1])

    def bands(self) -> Ints:
        """Number each row's band, from 0. The bands have about equal exposure, and split no step.

        A band with too few rows to be shown joins the next.
        """
        tenth = np.minimum(_share_below(self.exposure) * _BAND_COUNT, _BAND_COUNT - 1).astype(int)
        tenth_of_row = tenth[self.step]
        has_weight = self.rows.population_weight() > 0
        band_of_tenth = np.zeros(_BAND_COUNT, int)
        band = rows_in_band = 0
        for position, rows in enumerate(
            np.bincount(tenth_of_row[has_weight], minlength=_BAND_COUNT)
        ):
            band_of_tenth[position] = band
            rows_in_band += rows
            if rows_in_band >= disclosure.LEAST_ROWS:
                band, rows_in_band = band + 1, 0
        # The rows that are left over at the end join the last full band.
        return np.asarray(np.minimum(band_of_tenth, max(band - 1, 0))[tenth_of_row])


def _starts_of_steps(ascending: Floats) -> Bools:
    """Mark the distinct log rates that are not just the one before, rounded in another way."""
    starts_run = np.append(True, np.diff(ascending) > _ROUNDING)
    ends_run = np.append(starts_run[1:], True)
    # Millions of different rates lie so densely that they form long runs, which are no ties.
    is_long = ascending[ends_run] - ascending[starts_run] > _ROUNDING
    return np.asarray(starts_run | is_long[np.cumsum(starts_run) - 1])


def _share_below(amounts: Floats) -> Floats:
    """Return the share of the total that lies before each step, with half of the step's own."""
    return np.asarray((np.cumsum(amounts) - amounts / 2) / amounts.sum())
