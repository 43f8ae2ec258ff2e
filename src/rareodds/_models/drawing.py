"""Drawing the sample from rows in memory."""

from dataclasses import replace
from typing import Any

import numpy as np

from rareodds._core.errors import InputError
from rareodds._core.rows import Rows
from rareodds._core.sampling import random_of_each
from rareodds._models import tables
from rareodds._models.base import generator
from rareodds._models.encoding import Encoder
from rareodds._models.pilot import Halves, Trial, fit_pilot, lesson_size
from rareodds._models.settings import Settings
from rareodds._models.sieve import Candidates, Sample, Sieve


def draw(X: Any, rows: Rows, settings: Settings, encoder: Encoder | None) -> Sample:
    """Keep every positive and exactly the budget of negatives. `encoder` is None for raw X."""
    rng = generator(settings.seed, "pilot")
    halves = Halves.of(rows, settings.gap_for(rows), rng)
    matrix: Any = None

    def try_pilot() -> Trial | None:
        nonlocal matrix
        assert encoder is not None
        own = random_of_each(rows.y, lesson_size(rows.positives), rng)
        matrix, prevalence = encoder.transform(X), rows.positives / len(rows)
        return fit_pilot(
            matrix[own], rows.take(own), halves.take(own), prevalence, encoder, settings
        )

    unreadable = encoder is None and settings.sampling != "uniform"
    if unreadable and settings.sampling == "informed":
        raise InputError(
            "Informed sampling needs a table or a matrix, and the pilot can't read this X.",
            'Turn it into features first, or use sampling="auto" or "uniform".',
        )
    planned = replace(settings, sampling="uniform") if unreadable else settings
    sieve = Sieve.plan(rows.positives, len(rows) - rows.positives, planned, try_pilot)
    if unreadable and sieve.kept < sieve.available:
        sieve = sieve.because("X is not a table or a matrix that the pilot can read")

    numbers = generator(settings.seed, "sample").random((2, len(rows)))
    near = np.flatnonzero(sieve.admits(rows.y, numbers))
    hardness = np.ones(len(near))
    if sieve.pilot is not None:
        settings.progress("scoring the negatives")
        hardness = sieve.pilot.crossed_hardness(
            matrix, near, halves.scored_by[near], settings.threads
        )
    candidates = Candidates(near, rows.take(near), numbers[:, near], hardness)
    return sieve.sample(candidates, lambda chosen: tables.take(X, near[chosen]))
