"""Whether a sample will fit in memory."""

import numpy as np

from rareodds._core.errors import InputError
from rareodds._core.sampling import Budget
from rareodds._sampling.census import Census
from rareodds._sampling.settings import Settings
from rareodds._sampling.sieve import Sieve, spare_rate


def memory_per_row(row_bytes: float) -> float:
    """What a row costs in a fit: as it was read, as a matrix, in its folds' copies, and binned."""
    return 5 * row_bytes + 200


def refuse_oversize(
    census: Census, settings: Settings, row_bytes: float, memory: float, most_rows: float = np.inf
) -> None:
    """Refuse a sample that won't fit, and name a keep rate that would."""
    memory = min(memory, most_rows * memory_per_row(row_bytes))
    informed = settings.sampling != "uniform"

    def needs(budget: Budget) -> float:
        kept = budget.negatives(census.positives, census.negatives)
        spare = spare_rate(settings, kept, census.negatives, informed=informed)
        rows = census.positives + Sieve(kept, census.negatives, spare).size
        return rows * memory_per_row(row_bytes)

    if needs(settings.budget) <= memory:
        return
    cause = (
        f"The sample needs about {needs(settings.budget) / 1e6:,.0f} MB of memory, and "
        f"{memory / 1e6:,.0f} MB are available."
    )
    for keep in (float(f"{m}e{e}") for e in range(-1, -10, -1) for m in (5, 2, 1)):
        if needs(Budget(keep)) <= memory:
            raise InputError(cause, f"keep={keep:g} would fit.", cli=f"--keep {keep:g} would fit.")
    raise InputError(cause, "No keep rate would fit: drop columns, or use more memory.")
