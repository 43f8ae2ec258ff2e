"""Reading counts and their exposures, for a table in memory, a file or Spark alike."""

from dataclasses import replace
from typing import Any

import numpy as np

from rareodds._core import checks
from rareodds._core.labels import COUNT_LABELS, Labels
from rareodds._core.pending import MatureRows, read_mature_rows
from rareodds._core.rows import Rows, describe_rows
from rareodds._support.errors import InputError, TooFewRows, display_name
from rareodds._support.findings.counts import NO_EXPOSURE
from rareodds._support.types import Floats

# A count that is this near to a whole number has only been rounded, as in frequency times exposure.
_ROUNDING = 1e-6


def read_counts(y: Any, name: str) -> Floats:
    """Check that every value is a whole number of 0 or more. `name` is what messages call them."""
    if checks.as_array(y).dtype.kind == "c":
        raise InputError("Complex data not supported.", "Pass real counts.")
    values = checks.numbers(y, name)
    if values.ndim != 1:
        raise InputError(f"{name} has the shape {values.shape}.", "Pass one count per row.")
    checks.require(
        ~np.isnan(values),
        values,
        f"{name} needs a count in every row",
        "Write 0 where nothing happened, and remove the rows whose count is unknown.",
    )
    checks.require(
        np.isfinite(values) & (values >= 0),
        values,
        f"{name} must hold finite counts of 0 or more",
        "Mend that row, or remove it first.",
    )
    counts = np.rint(values)
    checks.require(
        abs(values - counts) <= _ROUNDING,
        values,
        f"{name} must hold whole numbers of events",
        "If these are rates, multiply them by the exposure, and give the exposure by itself. An "
        "amount of money is no count.",
    )
    return counts


def read_exposure(exposure: Any, row_count: int) -> Floats:
    """Check one exposure for all rows, or one for each. Without any, each row has 1."""
    if exposure is None:
        return np.ones(row_count)
    if checks.is_number(exposure):
        return np.full(row_count, checks.positive(exposure, "exposure"))
    if checks.as_array(exposure).dtype.kind in "mM":
        raise InputError(
            f"{display_name(exposure, 'exposure')} holds dates or durations, so the unit of the "
            "rate is unclear.",
            "Divide the durations by that unit, as in (end - start) / pd.Timedelta(days=365.25).",
        )
    return checks.amounts(exposure, row_count, "exposure")


def with_counts(rows: Rows, count: Floats, exposure: Any) -> Rows:
    """Return the rows with their counts and their exposures, which are checked here.

    Rows that have neither exposure nor events pass, and are for the caller to set aside.
    """
    exposures = read_exposure(exposure, len(rows))
    checks.require(
        (exposures > 0) | (count == 0),
        exposures,
        f"{display_name(exposure, 'exposure')} must be above 0 wherever events were counted",
        "Give that row the time for which it was at risk, or remove it first.",
    )
    return replace(rows, count=count, exposure=exposures)


def read_count_rows(
    y: Any,
    *,
    exposure: Any = None,
    sample_weight: Any = None,
    keep_rate: Any = None,
    groups: Any = None,
    time: Any = None,
) -> tuple[Rows, Labels]:
    """Check users' counts and the arguments that go with them."""
    name = display_name(y, "y")
    count = read_counts(y, name)
    rows = with_counts(
        describe_rows(count > 0, sample_weight, keep_rate, groups, time), count, exposure
    )
    if not rows.y.any():
        contents = "no count above 0" if len(rows) else "no rows"
        raise TooFewRows(f"{name} has {contents}.", "Use rows among which events were counted.")
    if rows.weight is not None and not rows.weight[rows.y].any():
        raise InputError(
            f"{display_name(sample_weight, 'sample_weight')} is zero for every row with events.",
            "Give some of those a weight above zero.",
        )
    return rows, COUNT_LABELS


def read_mature_counts(y: Any, **arguments: Any) -> MatureRows:
    """Read counts as `read_mature_rows` reads labels, and set aside the rows of no exposure."""
    mature = read_mature_rows(y, read=read_count_rows, **arguments)
    assert mature.rows.exposure is not None
    is_exposed = mature.rows.exposure > 0
    if is_exposed.all():
        return mature
    finding = NO_EXPOSURE.finding(rows=int(np.count_nonzero(~is_exposed)))
    return replace(
        mature,
        rows=mature.rows.take(is_exposed),
        positions=mature.positions[is_exposed],
        others_set_aside=(finding,),
    )
