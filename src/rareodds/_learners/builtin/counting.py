"""What `Poisson` and `DownsampledRegressor` share: expected counts, and their score."""

from typing import Any

import numpy as np

from rareodds._core.families.counts import read_exposure, read_mature_counts
from rareodds._core.families.family import POISSON
from rareodds._features import frames
from rareodds._features.exposure import exposure_in
from rareodds._support.types import Floats


def expected_counts(rate: Floats, X: Any, exposure: Any) -> Floats:
    """Multiply X's rates by a user's exposure, which may name a column. None stands for 1."""
    if exposure is None:
        return rate
    return rate * read_exposure(exposure_in(X, exposure), len(rate))


def deviance_explained(
    rate: Floats, X: Any, y: Any, sample_weight: Any, exposure: Any, fitted_column: str | None
) -> float:
    """Return D² of X's rates. With no `exposure`, it is the fit's column, if X has that."""
    if exposure is None and fitted_column in (frames.column_names(X) or ()):
        exposure = fitted_column
    given = read_mature_counts(y, exposure=exposure_in(X, exposure), sample_weight=sample_weight)
    frames.check_lengths(rate, given.given_rows)
    rows = given.rows
    one_rate = np.full(len(rows), rows.base_rate())
    deviance, null_deviance = (
        np.average(POISSON.losses(rows, rates), weights=rows.weight)
        for rates in (given.take(rate, "X"), one_rate)
    )
    return float(1 - deviance / null_deviance)
