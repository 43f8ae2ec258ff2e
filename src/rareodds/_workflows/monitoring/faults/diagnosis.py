"""Naming the fault of a column that has drifted, where its values show one.

A fault is a change that the world doesn't make, but a broken query does. Seasons, growth and new
customers are none, however far they move a column.
"""

import re
from dataclasses import dataclass
from typing import Literal

import numpy as np

from rareodds._features.bins import MISSING, NEW, OTHER
from rareodds._support.disclosure import LEAST_ROWS
from rareodds._support.types import Floats
from rareodds._workflows.monitoring.faults.takeover import (
    GROWTH_FACTOR,
    CommonValue,
    TrainingColumn,
)
from rareodds._workflows.monitoring.faults.units import Logarithms, Rescaling, find_rescaling
from rareodds._workflows.monitoring.faults.values import LOG_POWERS, Value, ValueSums

FaultKind = Literal["emptied", "recoded", "filler", "unit"]

# A column is emptied if it keeps at most this share of its values. One that is mostly missing
# anyway, such as gusts of wind, loses far more than half of them with the seasons.
_SHARE_LEFT_IF_EMPTIED = 0.1
# So it is if its missing values have multiplied, and gained this share of the rows.
_LEAST_GAIN_OF_MISSING = 0.1

# A column is recoded if its known categories keep at most this much of their share.
_SHARE_LEFT_IF_RECODED = 0.1
# So it is if some of them have shrunk as far, and new ones have gained this share of the rows,
_LEAST_GAIN_OF_NEW = 0.01
# provided that the loss and the gain are within this factor of each other.
_MOST_MISMATCH = 2.0

# Nines, as in -999 or 9999.99. A single 9 and 9.99 are too often real.
_NINES = re.compile(r"-9+(\.9+)?|99+(\.9+)?")
# From here on a number is the limit of its type, and no measurement.
_LARGEST_32_BIT_INTEGER = 2**31 - 1
# A usual filler counts from this share of the rows on, and any other value from the second.
_LEAST_SHARE_OF_USUAL_FILLER = 0.01
_LEAST_SHARE_OF_ANY_FILLER = 0.25
# A category may boom, as a merchant does in a sale, so it must hold more.
_LEAST_SHARE_OF_CATEGORY = 0.5
# A value with a larger share than this in training was one of the column's ordinary values.
_MOST_SHARE_OF_RARE_VALUE = 0.03
# A number is the mean or the median if it is within this share of the interquartile range of one.
_NEAR_CENTRE = 0.1
# A column has collapsed if one value holds this share of it, and held at most the second.
_SHARE_IF_COLLAPSED = 0.999
_MOST_SHARE_BEFORE_COLLAPSE = 0.8

# A new unit multiplies all numbers by one factor, so their logarithms keep their deviation, to
# within this factor and this margin.
_DEVIATION_FACTOR = 1.4
_DEVIATION_MARGIN = 0.05
# Prices may double, so only a larger factor than this suggests a unit.
_LEAST_UNIT_FACTOR = 2.5
# A smaller one, as from kilograms to pounds, does if it takes this share out of training's range,
# and the deviation stays within this closer factor.
_LEAST_UNIT_FACTOR_OUT_OF_RANGE = 1.5
_SHARE_OUT_OF_RANGE = 0.3
_CLOSE_DEVIATION_FACTOR = 1.2
# If only some rows have the new unit, the deviation grows too. The mean must then grow this much.
_LEAST_FACTOR_OF_MIXED_UNITS = 5.0

# A fault is plain if it takes this share of a column that had next to none of it,
_LEAST_SHARE_IF_PLAIN = 0.5
# or multiplies the numbers by this factor. A single day's weather does neither.
_LEAST_FACTOR_IF_PLAIN = 8.0

# A part of a date, such as "month" or "day_of_week", in which one value may rightly hold all rows.
_CALENDAR_NAME = re.compile(
    r"(?i)(?!.*(last|past|per|birth)[\W_])(.*[\W_])?"
    r"(year|quarter|season|month|week|weekday|day|dow|doy|hour)([\W_]?of[\W_]?\w+)?"
)


@dataclass(frozen=True)
class Fault:
    """How a column is broken."""

    kind: FaultKind
    #: For a filler, the value.
    filler: CommonValue | None = None
    #: For a unit, about how many times as large the changed numbers have become. Without a
    #: `rescaling`, it is only the mean over all numbers, which no message may name.
    factor: float = 1.0
    #: For a unit, the one factor that explains the numbers, if there is one.
    rescaling: Rescaling | None = None
    #: Whether it is beyond what an unusual day brings, so that a stub of a period proves it.
    is_plain: bool = True


def diagnose(
    training: TrainingColumn,
    shares: Floats,
    common: list[CommonValue],
    takeover: CommonValue | None,
    sums: ValueSums,
) -> Fault | None:
    """Give the fault of a column that has drifted, or None if its drift may well be real."""
    training_shares = np.array(training.bins.shares)
    if _is_emptied(shares[MISSING], training_shares[MISSING]):
        least_missing = max(_LEAST_SHARE_IF_PLAIN, GROWTH_FACTOR * training_shares[MISSING])
        return Fault("emptied", is_plain=bool(shares[MISSING] >= least_missing))
    kind = training.feature.kind
    if kind == "datetime":
        return None if takeover is None else Fault("filler", takeover)

    is_calendar = _CALENDAR_NAME.fullmatch(training.feature.name) is not None
    if kind == "category":
        if is_calendar:
            return None
        fault = _fault_of_categories(shares, training_shares, takeover)
        if fault is None and common and _has_collapsed(common[0], 1 - shares[MISSING]):
            return Fault("filler", common[0], is_plain=_is_plain_filler(common[0]))
        return fault
    filler = _filler_among_numbers(training, common, 1 - shares[MISSING], is_calendar)
    if filler is not None:
        return Fault("filler", filler, is_plain=_is_plain_filler(filler))
    return None if is_calendar else _new_unit(training, shares, sums)


def is_usual_filler(value: Value) -> bool:
    """Tell whether a value is a number that programs write where they have none."""
    return not isinstance(value, str) and (value in (0, -1) or _is_never_measured(value))


def _is_never_measured(number: float) -> bool:
    is_limit = abs(number) in (_LARGEST_32_BIT_INTEGER, _LARGEST_32_BIT_INTEGER + 1, np.inf)
    return is_limit or _NINES.fullmatch(f"{number:.15g}") is not None


def _is_plain_filler(filler: CommonValue) -> bool:
    if not isinstance(filler.value, str) and _is_never_measured(filler.value):
        return True
    was_rare = filler.training_share <= _MOST_SHARE_OF_RARE_VALUE
    return was_rare and filler.share >= _LEAST_SHARE_IF_PLAIN


def _is_emptied(missing: float, training_missing: float) -> bool:
    gain = missing - training_missing
    if gain > 0 and 1 - missing <= _SHARE_LEFT_IF_EMPTIED * (1 - training_missing):
        return True
    return bool(gain >= _LEAST_GAIN_OF_MISSING and missing >= GROWTH_FACTOR * training_missing)


def _fault_of_categories(
    shares: Floats, training_shares: Floats, takeover: CommonValue | None
) -> Fault | None:
    if _is_recoded(shares, training_shares):
        return Fault("recoded")
    if takeover is None or takeover.training_share > _MOST_SHARE_OF_RARE_VALUE:
        return None
    return Fault("filler", takeover) if takeover.share >= _LEAST_SHARE_OF_CATEGORY else None


def _is_recoded(shares: Floats, training_shares: Floats) -> bool:
    """Tell whether new categories have taken the place of known ones, and not just joined them."""
    gain = shares[NEW] - training_shares[NEW]
    if gain < _LEAST_GAIN_OF_NEW:
        return False
    if shares[:NEW].sum() <= _SHARE_LEFT_IF_RECODED * training_shares[:NEW].sum():
        return True
    has_vanished = shares[:OTHER] <= _SHARE_LEFT_IF_RECODED * training_shares[:OTHER]
    loss = training_shares[:OTHER][has_vanished].sum()
    # Among very many values, such as ids, some always come and go.
    has_few_values = training_shares[OTHER] < gain
    return bool(has_few_values and gain / _MOST_MISMATCH <= loss <= gain * _MOST_MISMATCH)


def _filler_among_numbers(
    training: TrainingColumn, common: list[CommonValue], present_share: float, is_calendar: bool
) -> CommonValue | None:
    """Give the commonest number that looks like a filler, by itself or by how it has grown."""
    grown = [each for each in common if each.has_grown and each.rows >= LEAST_ROWS]
    for each in grown:
        usual = is_usual_filler(each.value)
        least_share = _LEAST_SHARE_OF_USUAL_FILLER if usual else _LEAST_SHARE_OF_ANY_FILLER
        # In winter 0 and -1 degrees grow too, but so do their neighbours.
        rivals = [other for other in grown if not is_usual_filler(other.value)]
        stands_out = all(
            other is each or each.share >= GROWTH_FACTOR * other.share for other in rivals
        )
        was_rare = each.training_share <= _MOST_SHARE_OF_RARE_VALUE
        if not (was_rare and stands_out and each.share >= least_share):
            continue
        if usual or (not is_calendar and _may_fill(training, each)):
            return each

    if is_calendar or not common:
        return None
    commonest = common[0]
    has_collapsed = _has_collapsed(commonest, present_share)
    return commonest if has_collapsed and is_usual_filler(commonest.value) else None


def _has_collapsed(commonest: CommonValue, present_share: float) -> bool:
    """Tell whether a column that used to vary now holds one value alone."""
    return bool(
        commonest.share >= _SHARE_IF_COLLAPSED * present_share
        and commonest.training_share <= _MOST_SHARE_BEFORE_COLLAPSE
    )


def _may_fill(training: TrainingColumn, common: CommonValue) -> bool:
    """Tell whether an ordinary number is in too many rows, or is what imputation would write."""
    profile = training.profile
    if not profile.points or training.is_crowded(common):
        return True
    lower, median, upper = profile.quantiles((0.25, 0.5, 0.75))
    mean = np.average(profile.points, weights=profile.shares)
    distance = min(abs(float(common.value) - centre) for centre in (median, mean))
    return bool(distance <= _NEAR_CENTRE * (upper - lower))


def _new_unit(training: TrainingColumn, shares: Floats, sums: ValueSums) -> Fault | None:
    """Give the fault if the numbers are training's times a factor, as a season's are not."""
    points, point_shares = np.array(training.profile.points), np.array(training.profile.shares)
    usable = (points != 0) & (point_shares > 0)
    if not usable.any() or sums.squared_weight <= 0:
        return None
    logs = np.log(np.abs(points[usable]))
    training_sums = np.array([point_shares[usable] @ logs**power for power in LOG_POWERS])
    before = Logarithms.from_sums(training_sums, training.bins.size * training_sums[0])
    now = Logarithms.from_sums(sums.log_sums, sums.log_sums[0] ** 2 / sums.squared_weight)
    training_deviation, deviation = np.sqrt([before.variance, now.variance])

    tails = [0, MISSING - 1]
    out_of_range = shares[tails].sum() - np.array(training.bins.shares)[tails].sum()
    smaller, larger = sorted((deviation, training_deviation))
    least_factor = _LEAST_UNIT_FACTOR
    # Numbers that hardly vary, such as the hours of daylight, have no deviation to tell by.
    has_same_shape = _DEVIATION_MARGIN < larger <= _CLOSE_DEVIATION_FACTOR * smaller
    if out_of_range > _SHARE_OUT_OF_RANGE and has_same_shape:
        least_factor = _LEAST_UNIT_FACTOR_OUT_OF_RANGE
    log_factor = now.mean - before.mean
    if deviation < training_deviation / _DEVIATION_FACTOR - _DEVIATION_MARGIN:
        return None
    if deviation > training_deviation * _DEVIATION_FACTOR + _DEVIATION_MARGIN:
        is_unit = log_factor >= np.log(_LEAST_FACTOR_OF_MIXED_UNITS)
    else:
        is_unit = abs(log_factor) >= np.log(least_factor)
    if not is_unit:
        return None
    is_plain = bool(abs(log_factor) >= np.log(_LEAST_FACTOR_IF_PLAIN))
    rescaling = find_rescaling(before, now)
    with np.errstate(over="ignore"):
        factor = float(np.exp(log_factor)) if rescaling is None else rescaling.factor
    return Fault("unit", factor=factor, rescaling=rescaling, is_plain=is_plain)
