"""Whether a sample will fit in memory."""

from collections.abc import Iterator

import numpy as np

from rareodds._core.sampling import SampleBudget
from rareodds._sampling.class_counts import ClassCounts
from rareodds._sampling.plan import SamplingPlan, spare_rate
from rareodds._sampling.settings import FitSettings
from rareodds._support.errors import InputError

# A fit holds a row's features as they were read, as a matrix, in its folds' copies, and binned.
_COPIES_OF_FEATURES = 5
# It also holds the row's label, weights, keep rates and scores.
_OTHER_BYTES_PER_ROW = 200


def memory_per_row(row_bytes: float) -> float:
    """Return the bytes that a fit needs for a row whose features take `row_bytes`."""
    return _COPIES_OF_FEATURES * row_bytes + _OTHER_BYTES_PER_ROW


def refuse_oversize(
    class_counts: ClassCounts,
    settings: FitSettings,
    row_bytes: float,
    memory: float,
    most_rows: float = np.inf,
) -> None:
    """Refuse a sample of over `memory` bytes or `most_rows`, and name a keep rate that fits."""
    bytes_per_row = memory_per_row(row_bytes)
    available = min(memory, most_rows * bytes_per_row)
    needed = _rows_in_memory(class_counts, settings, settings.budget) * bytes_per_row
    if needed <= available:
        return
    cause = (
        f"The sample needs about {needed / 1e6:,.0f} MB of memory, and "
        f"{available / 1e6:,.0f} MB are available."
    )
    for keep in _round_keep_rates():
        rows = _rows_in_memory(class_counts, settings, SampleBudget(keep))
        if rows * bytes_per_row <= available:
            raise InputError(cause, f"keep={keep:g} would fit.", cli=f"--keep {keep:g} would fit.")
    raise InputError(cause, "No keep rate would fit: drop columns, or use more memory.")


def _rows_in_memory(class_counts: ClassCounts, settings: FitSettings, budget: SampleBudget) -> int:
    """Return about how many rows a fit holds under this budget, with its probe and spare rows."""
    negatives = class_counts.negatives
    kept = budget.negatives(class_counts.positives, negatives)
    spare = spare_rate(settings, kept, negatives, informed=settings.sampling != "uniform")
    return class_counts.positives + SamplingPlan(kept, negatives, spare).size


def _round_keep_rates() -> Iterator[float]:
    """Yield 0.5, 0.2, 0.1, 0.05 and so on, down to one in a billion."""
    for decimals in range(1, 10):
        for digit in (5, 2, 1):
            yield digit / 10**decimals
