"""Checking what every model of counts assumes: that events are in proportion to the exposure."""

import numpy as np

from rareodds._core.metrics.ranked_rows import RankedRows
from rareodds._support.disclosure import rounded
from rareodds._support.findings.counts import NOT_IN_PROPORTION
from rareodds._support.findings.finding import Finding
from rareodds._support.types import Floats
from rareodds._workflows.evaluation.counts.bands import (
    CountSegment,
    is_off_by_itself,
    measure_parts,
)
from rareodds._workflows.evaluation.counts.result import CountEvaluation, all_rows_of
from rareodds._workflows.evaluation.segments import Division
from rareodds._workflows.evaluation.subgroups.standards import LEVEL_ERROR_RATE

# With more distinct exposures than this, they are pooled into ranges.
_MOST_VALUES = 10
# Exposures that agree in so many significant digits are the same to a reader.
_MERGED_BEYOND_DIGITS = 3


def by_exposure(ranked: RankedRows, evaluation: CountEvaluation) -> tuple[CountSegment, ...]:
    """Compare actual with expected events from the least exposure up, if the rows differ in it."""
    rows = ranked.rows
    assert rows.exposure is not None
    if np.ptp(rows.exposure) == 0:
        return ()
    ranges = Division(None, _MOST_VALUES).segments(
        _rounded(rows.exposure), rows.population_weight()
    )
    parts = measure_parts(ranges, rows, ranked.p, all_rows_of(evaluation))
    return parts if len(parts) > 1 else ()


def _rounded(exposure: Floats) -> Floats:
    """Keep a few digits. Unrounded, a month's 0.08333… would be taken for an id, and not shown."""
    # `rounded` takes one number at a time, so nearly equal ones are merged first.
    unit = 10 ** (np.floor(np.log10(exposure)) - _MERGED_BEYOND_DIGITS + 1)
    distinct, codes = np.unique(np.rint(exposure / unit) * unit, return_inverse=True)
    return rounded(distinct)[codes]


def proportion_findings(
    evaluation: CountEvaluation, parts: tuple[CountSegment, ...]
) -> list[Finding]:
    """Warn if one of these ranges of the exposure is off, by the test for any other segment."""
    error_rate = LEVEL_ERROR_RATE / max(len(parts), 1)
    if not any(is_off_by_itself(p, evaluation.actual_over_expected, error_rate) for p in parts):
        return []
    least, most = parts[0], parts[-1]
    finding = NOT_IN_PROPORTION.finding(
        least=least.name,
        least_ratio=least.actual_over_expected,
        most=most.name,
        most_ratio=most.actual_over_expected,
    )
    return [finding]
