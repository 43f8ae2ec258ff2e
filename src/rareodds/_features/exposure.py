"""Finding the exposure among the columns of X, where it must not be a feature.

A model that read it as one would not give an expected count in proportion to it.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from rareodds._core import checks
from rareodds._features import frames
from rareodds._features.records import as_records, columns_of_records
from rareodds._support.errors import InputError
from rareodds._support.findings.counts import EXPOSURE_IS_NO_FEATURE
from rareodds._support.findings.finding import Finding

# A column and its copy in 32-bit floats differ by less than this share.
_ROUNDING = 1e-6
# So many rows are compared first, which rules out most columns at little cost.
_FIRST_ROWS = 100


@dataclass(frozen=True)
class SeparatedExposure:
    """The features and the exposure of a fit, each by itself."""

    X: Any
    #: None, one number, or a value for each row.
    exposure: Any
    #: The name of the exposure's column, if it is known.
    column: str | None
    findings: tuple[Finding, ...] = ()


def exposure_in(X: Any, exposure: Any) -> Any:
    """Return the column of a table or of records if `exposure` names one, and else `exposure`."""
    records = as_records(X) if isinstance(exposure, str) else None
    if records is None:
        return frames.column_or_values(X, exposure)
    return columns_of_records(records, [exposure])[exposure]


def separate_exposure(X: Any, exposure: Any) -> SeparatedExposure:
    """Take every column that holds the exposure out of X. `exposure` may name one."""
    values = frames.column_or_values(X, exposure)
    column = frames.source_column(values, X)
    names = frames.column_names(X)
    if names is None:
        _refuse_in_matrix(X, values)
        return SeparatedExposure(X, values, column)

    holding = [
        name
        for name, series in frames.named_columns(X, names).items()
        if name == column or (series.dtype.is_numeric() and _holds(series, values))
    ]
    if not holding:
        return SeparatedExposure(X, values, column)
    features = frames.select(X, [place for place, name in enumerate(names) if name not in holding])
    # It is no news that the column which the user named as the exposure is no feature.
    named = exposure if isinstance(exposure, str) else None
    findings = [EXPOSURE_IS_NO_FEATURE.finding(column=name) for name in holding if name != named]
    return SeparatedExposure(features, values, column or holding[0], tuple(findings))


def _refuse_in_matrix(X: Any, exposure: Any) -> None:
    """Refuse a matrix that holds the exposure. Its columns go by position, so none can be taken."""
    if not (isinstance(X, np.ndarray) and X.ndim == 2 and X.dtype.kind in "iuf"):
        return
    for position in range(X.shape[1]):
        if _holds(X[:, position], exposure):
            raise InputError(
                f"X[:, {position}] holds the exposure. As a feature, it would keep the expected "
                "count from being in proportion to the exposure.",
                "Take that column out of X.",
            )


def _holds(column: Any, exposure: Any) -> bool:
    """Whether a column of numbers equals an exposure that differs between rows."""
    exposures = checks.as_array(exposure)
    if exposures.shape != (len(column),) or exposures.dtype.kind not in "iuf":
        return False

    def is_equal_in(rows: slice) -> bool:
        values = checks.numbers(column[rows], "X")
        return bool(np.allclose(values, exposures[rows], rtol=_ROUNDING, atol=0, equal_nan=True))

    return is_equal_in(slice(_FIRST_ROWS)) and is_equal_in(slice(None)) and np.ptp(exposures) != 0
