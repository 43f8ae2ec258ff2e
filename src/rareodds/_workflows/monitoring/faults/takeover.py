"""Finding a single value that has taken a column over, which a bin of many values would hide."""

from dataclasses import dataclass

import numpy as np

from rareodds._core.metrics.drift import BinShares, jumps, psi
from rareodds._features.bins import ColumnBins
from rareodds._features.feature import Feature
from rareodds._features.profile import ColumnProfile
from rareodds._workflows.monitoring.faults.values import Value, ValueSums

#: A value has grown if its share is at least so many times what training had.
GROWTH_FACTOR = 3.0
# It has taken over if it then holds this share of the rows, and so many rows. Less may be the burst
# of one busy customer.
_LEAST_SHARE = 0.1
_LEAST_ROWS = 30
# The search for a value has as many chances of luck as a column has values, up to about so many.
_MOST_CHANCES = 1000

# The rows of one day rightly share a date, or that day's price. A value is crowded only if it has
# so many times the rows that a value had in training.
_CROWDING = 20
# A later date may have more, since a business grows and training may have been a small sample.
_CROWDING_OF_LATER_DATE = 200
# The calendar doesn't move this far beyond training's dates, in seconds: 30 years.
_FURTHEST_MOVE = 30 * 365.25 * 86_400
# What Unix, spreadsheets and databases take for the date 0, in any time zone.
_ZERO_DATES = np.array(["1970-01-01", "1900-01-01", "1899-12-30"], "M8[s]").astype(float)
_SECONDS_PER_DAY = 86_400


@dataclass(frozen=True)
class CommonValue:
    """A value that many of the monitored rows hold."""

    value: Value
    rows: int
    share: float
    #: The most that its share can have been in training.
    training_share: float

    @property
    def has_grown(self) -> bool:
        """Whether its share has multiplied since training."""
        return self.share >= GROWTH_FACTOR * self.training_share

    @property
    def psi(self) -> float:
        """The PSI of two bins: this value, and all the others."""
        return psi(_two_bins(self.training_share, 1), _two_bins(self.share, 1))


@dataclass(frozen=True)
class TrainingColumn:
    """What a model knows of one column's values in training."""

    feature: Feature
    bins: ColumnBins
    profile: ColumnProfile
    #: The number of rows in the population.
    population: float

    def common_values(self, sums: ValueSums, total_weight: float) -> list[CommonValue]:
        """List the common values, commonest first, but for dates that the calendar explains."""
        common = [
            CommonValue(value, sums.rows[value], weight / total_weight, self._most_share_of(value))
            for value, weight in sums.weights.items()
        ]
        if self.feature.kind == "datetime":
            common = [date for date in common if not self._follows_calendar(date)]
        return sorted(common, key=lambda each: -each.share)

    def takeover(
        self, common: list[CommonValue], effective_rows: float, false_alarm_rate: float
    ) -> CommonValue | None:
        """Give the commonest value that has grown to a large share, by more than luck."""
        for each in common:
            if each.has_grown and each.share >= _LEAST_SHARE and each.rows >= _LEAST_ROWS:
                before = _two_bins(each.training_share, self.bins.size)
                now = _two_bins(each.share, effective_rows)
                if jumps(before, now, false_alarm_rate / _MOST_CHANCES)[0]:
                    return each
        return None

    def _most_share_of(self, value: Value) -> float:
        if isinstance(value, str):
            return self.bins.most_share_of_category(self.feature, value)
        if self.feature.kind == "datetime":
            return self.profile.most_share_of(value)
        share_of_bin: float = self.bins.shares[self.bins.of_numbers(np.array([value]))[0]]
        if np.isinf(value):
            # The profile leaves such values out.
            return share_of_bin
        return min(self.profile.most_share_of(value), share_of_bin)

    def _follows_calendar(self, date: CommonValue) -> bool:
        """Tell whether rows may share this date just because they are those of one day or month."""
        seconds, points = float(date.value), self.profile.points
        if not points:
            return False
        is_far_off = not points[0] - _FURTHEST_MOVE < seconds < points[-1] + _FURTHEST_MOVE
        if is_far_off or (np.abs(_ZERO_DATES - seconds) < _SECONDS_PER_DAY).any():
            return False
        is_later = seconds >= points[-1]
        return not self.is_crowded(date, _CROWDING_OF_LATER_DATE if is_later else _CROWDING)

    def is_crowded(self, common: CommonValue, factor: float = _CROWDING) -> bool:
        """Tell whether far more rows share a number or a date than shared one in training."""
        return common.rows >= factor * max(self._tie_share() * self.population, 1)

    def _tie_share(self) -> float:
        """Give the share of training's rows that had the very value of a typical row."""
        if self.bins.tie_share is not None:
            return self.bins.tie_share
        # An older model has only its points to tell by, which are exact values.
        steps = np.diff(np.unique(self.profile.points))
        if len(steps) < len(self.profile.points) - 1 or not self.profile.has_quantiles:
            return 1 / (len(steps) + 1)
        if self.feature.kind != "datetime":
            return 0.0
        return float(np.gcd.reduce(steps.astype(np.int64)) / steps.sum())


def _two_bins(share: float, size: float) -> BinShares:
    return BinShares(np.array([share, 1 - share]).clip(0, 1), size)
