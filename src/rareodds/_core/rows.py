"""All that is known about rows besides their features: outcome, weights, group and time."""

import datetime as dt
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from rareodds._core import checks
from rareodds._core.errors import InputError, called
from rareodds._core.labels import Labels, read_labels
from rareodds._core.types import Array, Bools, Floats, Ints, Rate

SECONDS = {"s": 1, "min": 60, "h": 3600, "d": 86400, "w": 604800}


@dataclass(frozen=True)
class Rows:
    """Per-row facts that travel together through every split and sample."""

    y: Bools
    weight: Floats | None = None
    #: How the negatives were sampled before they came here. An array holds 1 for positives.
    keep_rate: Rate = 1.0
    groups: Ints | None = None
    #: Seconds since 1970 if `dated`, and else the user's own numbers.
    time: Floats | None = None
    dated: bool = False
    #: In a sample, each row's place among the `Parts` in which values are counted.
    part: Ints | None = None
    #: What a decision rule needs to know about each row.
    period: Ints | None = None
    #: The share of each period's rows that these are, after a split.
    coverage: float = 1.0
    false_positive_cost: Floats | None = None
    false_negative_cost: Floats | None = None
    #: Where each entry is the sum of several rows: how many, and their squared weights.
    merged: Floats | None = None
    squares: Floats | None = None

    def __len__(self) -> int:
        return len(self.y)

    @property
    def positives(self) -> int:
        """How many rows are events."""
        return int(np.count_nonzero(self.y))

    def counted(self) -> tuple[int, int]:
        """How many actual rows there are, and how many of them are events."""
        if self.merged is None:
            return len(self), self.positives
        return int(self.merged.sum()), int(self.merged[self.y].sum())

    @property
    def sampled(self) -> bool:
        """Whether negatives were dropped before the rows came here."""
        return bool(np.min(self.keep_rate) < 1)

    def take(self, index: Ints | Bools) -> "Rows":
        """Select rows."""
        arrays: Any = {k: v[index] for k, v in vars(self).items() if isinstance(v, np.ndarray)}
        return replace(self, **arrays)

    @staticmethod
    def joined(parts: "Sequence[Rows]") -> "Rows":
        """Put batches of rows together."""
        first = parts[0]
        names = [name for name, value in vars(first).items() if isinstance(value, np.ndarray)]
        arrays: Any = {
            name: np.concatenate([getattr(part, name) for part in parts])
            for name in names
            if name != "keep_rate"
        }
        rates = [part.keep_rate for part in parts]
        if any(np.ndim(rate) or rate != rates[0] for rate in rates):
            each = [np.where(part.y, 1.0, part.keep_rate) for part in parts]
            arrays["keep_rate"] = _simplest(np.concatenate(each), arrays["y"])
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
        return float(1 / np.mean(1 / self.keep_rate[~self.y]))

    def training_weight(self) -> Floats | None:
        """Weights under which the negatives look like one uniform sample at the overall rate.

        Rates that differ by row must become weights and not offsets: an offset is only right
        where the features tell the rate.
        """
        if not isinstance(self.keep_rate, np.ndarray):
            return self.weight
        weight = np.where(self.y, 1.0, self.overall_keep_rate() / self.keep_rate)
        return weight if self.weight is None else weight * self.weight


def at_least_counts(weight: Floats | None) -> Floats | None:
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
            f"{called(sample_weight, 'sample_weight')} is zero for every row of one class.",
            "Give some positives and some negatives a weight above zero.",
        )
    return rows, labels


def describe_rows(y: Bools, sample_weight: Any, keep_rate: Any, groups: Any, time: Any) -> Rows:
    """Check the per-row arguments for events that are already marked."""
    rows = Rows(y)
    if keep_rate is not None:
        rate = checks.keep_rates(keep_rate, "keep_rate", ignore=y)
        rows = replace(rows, keep_rate=_simplest(rate, y))
    if sample_weight is not None:
        rows = replace(rows, weight=checks.amounts(sample_weight, len(y), "sample_weight"))
        _refuse_double_count(rows, called(sample_weight, "sample_weight"))
    if groups is not None:
        rows = replace(rows, groups=read_codes(groups, len(y), "groups")[0])
    if time is not None:
        values, dated = read_time(time, len(y))
        rows = replace(rows, time=values, dated=dated)
    return rows


def _simplest(rate: Rate, y: Bools) -> Any:
    """One number if all negatives share their rate."""
    if isinstance(rate, np.ndarray) and not y.all() and np.ptp(rate[~y]) == 0:
        return float(rate[~y][0])
    return rate


def _refuse_double_count(rows: Rows, name: str) -> None:
    if rows.weight is None or not rows.sampled or rows.y.all() or not rows.y.any():
        return
    rest = (rows.weight * rows.keep_rate)[~rows.y]
    usual = float(rows.weight[rows.y].mean())
    exact = any(np.allclose(rest, level, rtol=0.01, atol=0) for level in (1.0, usual))
    # Negatives that outweigh positives by just the sampling factor are no coincidence.
    close = rows.overall_keep_rate() <= 0.1 and usual / 1.5 < rest.mean() < usual * 1.5
    if exact or close:
        raise InputError(
            f"{name} already holds 1 / keep rate, so the sampling would count twice.",
            "Pass keep_rate alone, or take that factor out of the weights.",
            cli="Use --keep-rate alone (and --drop the weight), or take that factor out of it.",
        )


def read_codes(values: Any, rows: int, argument: str) -> tuple[Ints, Array]:
    """Number the distinct values of a column that may have no gaps."""
    name = called(values, argument)
    array = checks.as_array(values)
    checks.one_per_row(array, rows, name)
    fix = "Fill it in; a row that belongs to no other needs a value of its own."
    checks.require(~checks.is_missing(array), array, f"{name} needs a value in every row", fix)
    if array.dtype.kind == "O":
        array = array.astype(str)
    distinct, codes = np.unique(array, return_inverse=True)
    return codes, distinct


def read_time(values: Any, rows: int, argument: str = "time") -> tuple[Floats, bool]:
    """Convert dates to seconds since 1970 (UTC). Numbers stay as they are."""
    name = called(values, argument)
    array = checks.as_array(values)
    checks.one_per_row(array, rows, name)
    rule, fix = f"{name} needs a date or a number in every row", "Mend that row, or remove it."
    checks.require(~checks.is_missing(array), array, rule, fix)
    if array.dtype.kind == "M":
        return array.astype("datetime64[us]").astype(np.int64) / 1e6, True
    if array.dtype.kind in "biuf" or (rows and checks.is_number(array[0])):
        seconds, dated = checks.numbers(array, name), False
    else:
        known = {value: seconds_of(value) for value in set(array)}
        seconds, dated = np.fromiter(map(known.__getitem__, array), float, rows), True
    checks.require(np.isfinite(seconds), array, rule, f"{fix} Write dates as 2025-01-31.")
    return seconds, dated


def read_moment(value: Any, dated: bool, name: str) -> float:
    """Put one point in time on the scale of the rows' times."""
    try:
        moment = seconds_of(value) if dated else float(value)
    except (TypeError, ValueError):
        moment = np.nan
    if not np.isfinite(moment):
        kind = "a date such as 2025-01-31" if dated else "a number"
        raise InputError(f"{name} can't be {value!r}.", f"Give {kind}, like the time column.")
    return moment


def read_duration(value: Any, dated: bool) -> float:
    """Put a gap on the scale of the rows' times."""
    if value is None:
        return 0.0
    length = np.nan
    if isinstance(value, dt.timedelta | np.timedelta64):
        length = float(np.timedelta64(value) / np.timedelta64(1, "s")) if dated else np.nan
    elif match := re.fullmatch(r"(\d+\.?\d*) *([a-z]*)", str(value).strip().lower()):
        unit = match[2][:3] if match[2].startswith("m") else match[2][:1]
        if float(match[1]) == 0 or not (dated or unit):
            length = float(match[1])
        elif dated and unit in SECONDS:
            length = float(match[1]) * SECONDS[unit]
    if not length >= 0:
        kind = "a length such as 30d, 12h, 45min or 2w" if dated else "a plain number"
        raise InputError(f"The gap can't be {value!r}.", f"For this time column, give {kind}.")
    return length


def format_moment(seconds: float, dated: bool) -> str:
    """Write a point in time for people."""
    if not dated:
        return f"{seconds:.15g}"
    return str(np.datetime64(int(seconds), "s")).replace("T", " ").removesuffix(" 00:00:00")


def seconds_of(value: Any) -> float:
    """A date or its ISO text as seconds since 1970, in UTC if it has no zone. Else NaN."""
    if isinstance(value, np.datetime64):
        value = value.astype("datetime64[us]").item()
    try:
        moment = value if isinstance(value, dt.datetime) else dt.datetime.fromisoformat(str(value))
    except ValueError:
        return np.nan
    return (moment if moment.tzinfo else moment.replace(tzinfo=dt.UTC)).timestamp()
