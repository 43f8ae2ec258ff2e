"""All that is known about rows besides their features: outcome, weights, group and time."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from rareodds._core import checks
from rareodds._core.labels import Labels, read_labels
from rareodds._core.time.moments import TimeScale, read_time_and_scale
from rareodds._support.errors import InputError, display_name
from rareodds._support.pickling import Picklable
from rareodds._support.types import Array, Bools, Floats, Ints, Rate

# Negatives that outweigh events by the sampling factor, give or take this one, are suspect.
_DOUBLE_COUNT_TOLERANCE = 1.5
# Above this keep rate, the sampling factor is so small that it could be matched by chance.
_DOUBLE_COUNT_MAX_KEEP_RATE = 0.1
# A row with so many events tells its own rate to within a third.
_EVENTS_IN_STRATUM = 10


@dataclass(frozen=True)
class Rows(Picklable):
    """Per-row facts that travel together through every split and sample."""

    #: Whether each row is an event. Where the outcome is a count, that means a count above 0.
    y: Bools
    weight: Floats | None = None
    #: How the negatives were sampled before they came here. An array holds 1 for events.
    keep_rate: Rate = 1.0
    groups: Ints | None = None
    #: Seconds since 1970 if `dated`, and else the user's own numbers.
    time: Floats | None = None
    dated: bool = False
    #: In a sample, the encoding fold that each row belongs to.
    encoding_fold: Ints | None = None
    #: The number of each row's period, for an alert budget.
    period: Ints | None = None
    #: The share of each period's rows that these are, after a split.
    coverage: float = 1.0
    #: What a false alert and a missed event cost on each row, for a cost rule.
    false_positive_cost: Floats | None = None
    false_negative_cost: Floats | None = None
    #: Where each entry is the sum of several rows: how many, and their squared weights.
    merged: Floats | None = None
    squares: Floats | None = None
    #: The zone whose calendar the periods follow. None if the times came with no zone.
    time_zone: str | None = None
    #: The order of day, month and year, if the times were text that shows it.
    date_order: str | None = None
    #: The last year that two digits can mean, if the times were text that has such years.
    latest_year: int | None = None
    #: The time after which rows were set aside for the gap. It may lie in the middle of a period.
    cut_at: float | None = None
    #: The unit of `period`, such as "day", if that follows the calendar of `time`.
    period_unit: str | None = None
    #: Each row's number of events, and the exposure in which they were counted. Both are None
    #: unless the outcome is a count.
    count: Floats | None = None
    exposure: Floats | None = None

    def __len__(self) -> int:
        return len(self.y)

    @property
    def positives(self) -> int:
        """How many rows are events."""
        return int(np.count_nonzero(self.y))

    @property
    def outcome(self) -> Floats:
        """Each row's number of events. Unless that is a count, it is 1 or 0."""
        return self.y.astype(float) if self.count is None else self.count

    @property
    def needs_negatives(self) -> bool:
        """Whether nothing can be learnt without negatives. Counts may all be above 0."""
        return self.count is None

    @property
    def are_strata(self) -> bool:
        """Whether most events lie in rows that hold many, as in a table of sums over people."""
        if self.count is None:
            return False
        return bool(self.count[self.count >= _EVENTS_IN_STRATUM].sum() > self.count.sum() / 2)

    def times_exposure(self, values: Floats) -> Floats:
        """Multiply each row's value by its exposure, which turns a rate into an expected count.

        Rows without a count have the exposure 1, so that a probability is an expected count too.
        """
        return values if self.exposure is None else values * self.exposure

    def base_rate(self) -> float:
        """The population's events for each row, or for each unit of exposure."""
        weight = self.population_weight()
        return float((weight * self.outcome).sum() / self.times_exposure(weight).sum())

    def counted(self) -> tuple[int, int]:
        """How many actual rows there are, and how many of them are events."""
        if self.merged is None:
            return len(self), self.positives
        return int(self.merged.sum()), int(self.merged[self.y].sum())

    @property
    def sampled(self) -> bool:
        """Whether negatives were dropped before the rows came here."""
        return bool(np.min(self.keep_rate) < 1)

    @property
    def scale(self) -> TimeScale:
        """What the rows' times are."""
        return TimeScale(self.dated, self.time_zone, self.date_order, self.latest_year)

    def at_times(self, time: Floats, scale: TimeScale) -> "Rows":
        """The same rows with these times."""
        return replace(self, time=time, **vars(scale))

    def take(self, index: Ints | Bools) -> "Rows":
        """The rows at these positions, or the rows that this mask marks."""
        arrays: Any = {name: array[index] for name, array in self._arrays().items()}
        return replace(self, **arrays)

    def _arrays(self) -> dict[str, Array]:
        """The fields that hold a value for each row."""
        return {name: value for name, value in vars(self).items() if isinstance(value, np.ndarray)}

    @staticmethod
    def joined(batches: "Sequence[Rows]") -> "Rows":
        """Put batches of rows together."""
        first = batches[0]
        arrays: Any = {
            name: np.concatenate([getattr(batch, name) for batch in batches])
            for name in Rows._arrays(first)
            if name != "keep_rate"
        }
        rates_may_differ = any(
            np.ndim(batch.keep_rate) > 0 or batch.keep_rate != first.keep_rate for batch in batches
        )
        if rates_may_differ:
            rates = np.concatenate([np.where(batch.y, 1.0, batch.keep_rate) for batch in batches])
            arrays["keep_rate"] = _one_rate_if_shared(rates, arrays["y"])
        return replace(first, **arrays)

    def thinned(self, rate: Rate) -> "Rows":
        """Record that these negatives were kept at a further rate."""
        return replace(self, keep_rate=np.where(self.y, 1.0, self.keep_rate * rate))

    def population_weight(self) -> Floats:
        """How much of the population each row stands for."""
        weight = np.where(self.y, 1.0, 1 / self.keep_rate)
        return weight if self.weight is None else weight * self.weight

    def overall_keep_rate(self) -> float:
        """The share of the population's negatives that are among these rows."""
        if not isinstance(self.keep_rate, np.ndarray):
            return self.keep_rate
        return harmonic_mean(self.keep_rate[~self.y])

    def training_weight(self) -> Floats | None:
        """Weights under which the negatives look like one uniform sample at the overall rate.

        Rates that differ by row must become weights and not offsets: an offset is only right
        where the features tell the rate.
        """
        if not isinstance(self.keep_rate, np.ndarray):
            return self.weight
        weight = np.where(self.y, 1.0, self.overall_keep_rate() / self.keep_rate)
        return weight if self.weight is None else weight * self.weight


def harmonic_mean(keep_rates: Floats) -> float:
    """The one rate at which a uniform sample would keep as many negatives. With none, it is 1."""
    return float(1 / np.mean(1 / keep_rates)) if len(keep_rates) else 1.0


def scaled_to_counts(weight: Floats | None) -> Floats | None:
    """Scale up weights that average below 1, which penalties meant for counts would swamp."""
    if weight is None:
        return None
    return weight / min(1.0, float(weight[weight > 0].mean()))


def read_rows(
    y: Any,
    *,
    pos_label: Any = None,
    sample_weight: Any = None,
    keep_rate: Any = None,
    groups: Any = None,
    time: Any = None,
) -> tuple[Rows, Labels]:
    """Check users' labels and the arguments that go with them."""
    events, labels = read_labels(y, pos_label, sampled=keep_rate is not None)
    rows = describe_rows(events, sample_weight, keep_rate, groups, time)
    weight = rows.weight
    if weight is not None and not (weight[events].any() and weight[~events].any()):
        raise InputError(
            f"{display_name(sample_weight, 'sample_weight')} is zero for every row of one class.",
            "Give some events and some negatives a weight above zero.",
        )
    return rows, labels


def describe_rows(y: Bools, sample_weight: Any, keep_rate: Any, groups: Any, time: Any) -> Rows:
    """Check the per-row arguments for events that are already marked."""
    rows = Rows(y)
    if keep_rate is not None:
        rate = checks.keep_rates(keep_rate, "keep_rate", ignore=y)
        rows = replace(rows, keep_rate=_one_rate_if_shared(rate, y))
    if sample_weight is not None:
        rows = replace(rows, weight=checks.amounts(sample_weight, len(y), "sample_weight"))
        _refuse_double_count(rows, display_name(sample_weight, "sample_weight"))
    if groups is not None:
        group_codes, _ = read_codes(groups, len(y), "groups")
        rows = replace(rows, groups=group_codes)
    if time is not None:
        rows = rows.at_times(*read_time_and_scale(time, len(y)))
    return rows


def _one_rate_if_shared(rate: Rate, y: Bools) -> Any:
    """Reduce keep rates to one number if all negatives have the same."""
    if isinstance(rate, np.ndarray) and not y.all() and np.ptp(rate[~y]) == 0:
        return float(rate[~y][0])
    return rate


def _refuse_double_count(rows: Rows, name: str) -> None:
    """Refuse weights that already undo the sampling, which the keep rate would undo again."""
    if rows.weight is None or not rows.sampled or rows.y.all() or not rows.y.any():
        return
    without_sampling = (rows.weight * rows.keep_rate)[~rows.y]
    event_weight = float(rows.weight[rows.y].mean())
    matches_exactly = any(
        np.allclose(without_sampling, weight, rtol=0.01, atol=0) for weight in (1.0, event_weight)
    )
    low = event_weight / _DOUBLE_COUNT_TOLERANCE
    high = event_weight * _DOUBLE_COUNT_TOLERANCE
    heavily_sampled = rows.overall_keep_rate() <= _DOUBLE_COUNT_MAX_KEEP_RATE
    matches_on_average = heavily_sampled and low < without_sampling.mean() < high
    if matches_exactly or matches_on_average:
        raise InputError(
            f"{name} already holds 1 / keep rate, so the sampling would count twice.",
            "Pass keep_rate alone, or take that factor out of the weights.",
            cli="Use --keep-rate alone (and --drop the weight), or take that factor out of it.",
        )


def read_codes(values: Any, rows: int, argument: str) -> tuple[Ints, Array]:
    """Return each row's code and the distinct values that the codes number. None may be missing."""
    name = display_name(values, argument)
    array = checks.as_array(values)
    checks.one_per_row(array, rows, name)
    fix = "Fill it in; a row that belongs to no other needs a value of its own."
    checks.require(~checks.is_missing(array), array, f"{name} needs a value in every row", fix)
    if array.dtype.kind == "O":
        array = array.astype(str)
    distinct, codes = np.unique(array, return_inverse=True)
    return codes, distinct
