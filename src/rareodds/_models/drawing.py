"""Drawing the sample from rows in memory."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from rareodds._core.errors import InputError
from rareodds._core.results import Finding
from rareodds._core.rows import Rows
from rareodds._core.rules import MaxF, Rule, cuts_by_row
from rareodds._core.sampling import priority_level
from rareodds._core.types import Bools, Floats, Ints
from rareodds._models import pilot as pilots
from rareodds._models import tables
from rareodds._models.base import generator
from rareodds._models.encoding import Encoder
from rareodds._models.pilot import Halves, Pilot, Trial
from rareodds._models.settings import Settings

#: Negatives that just missed the sample, on which the members' disagreement is measured.
PROBE = 2000


@dataclass(frozen=True)
class Sample:
    """The rows to train on, and spare negatives that are only ever scored.

    The spare ones make the threshold's false positives less of a guess.
    """

    X: Any
    rows: Rows
    #: Positions in the source.
    index: Ints
    trains: Bools
    probes: Bools
    #: The chance that a negative like this row trains, and that it is here at all.
    rate: Floats
    reach: Floats
    #: The share of the source's negatives that train.
    share: float
    pilot: Pilot | None = None
    findings: tuple[Finding, ...] = ()


def spare_rate(settings: Settings, kept: int, available: int, informed: bool) -> float:
    """The share of the negatives to score for the threshold alone."""
    rule = settings.rule
    # Where the F-score peaks, an informed sample already holds most of the false positives.
    if not isinstance(rule, Rule) or cuts_by_row(rule) or (informed and isinstance(rule, MaxF)):
        return 0.0
    return min(1.0, float(np.clip(10 * kept, 100_000, 500_000)) / available)


def rate_cap(trial: Trial, kept: int, available: int) -> float:
    """A limit on the keep rates. Rows whose random number is above it need no pilot score."""
    share = (kept + PROBE) / available
    # Scoring a few million rows is quick; beyond that the pilot would take longer than the fit.
    affordable = max(3e6 / available, 8 * share)
    return float(min(1.0, max(2 * share, min(share * trial.top, affordable))))


def uniform_fallback(reason: str) -> Finding:
    """Say why the sample is uniform."""
    return Finding(
        "uniform_fallback",
        "info",
        f"The negatives were sampled uniformly, because {reason}.",
        "The probabilities are still right. Keep more negatives if the log loss suffers.",
    )


def judge_pilot(trial: Trial | None) -> Finding | None:
    """The reason not to use a pilot, if there is one."""
    if trial is None:
        return uniform_fallback("there are too few positives to train a pilot")
    return None if trial.useful else uniform_fallback("the pilot ranked no better than chance")


def kept_everything(settings: Settings, negatives: int) -> tuple[Finding, ...]:
    """Say that nothing was dropped, if the data decided that."""
    if not settings.budget.automatic:
        return ()
    message = f"All {negatives:,} negatives were kept: sampling a table like this saves little."
    return (Finding("kept_everything", "info", message, "Set keep or ratio to sample anyway."),)


def draw(X: Any, rows: Rows, settings: Settings, encoder: Encoder | None) -> Sample:
    """Keep every positive and exactly the budget of negatives."""
    available = len(rows) - rows.positives
    kept = settings.budget.negatives(rows.positives, available)
    if kept == available:
        ones, everything = np.ones(len(rows)), np.ones(len(rows), bool)
        found = kept_everything(settings, available)
        index = np.arange(len(rows))
        return Sample(X, rows, index, everything, ~everything, ones, ones, 1.0, None, found)

    number = generator(settings.seed, "sample").random((2, len(rows)))
    informed, reason = _try_pilot(X, rows, settings, encoder)
    spare = spare_rate(settings, kept, available, informed is not None)
    cap = 1.0 if informed is None else rate_cap(informed[0], kept, available)
    near = np.flatnonzero(rows.y | (number[0] < cap) | (number[1] < spare))
    y, (first, second) = rows.y[near], number[:, near]
    hard = np.ones(len(near))
    if informed is not None:
        trial, halves, matrix = informed
        settings.progress("scoring the negatives")
        hard = trial.pilot.crossed_hardness(matrix, near, halves.scored_by[near], settings.threads)
    priority = np.where(y | (first >= cap), np.inf, first / hard)
    level, wider = (priority_level(priority, count) for count in (kept, kept + PROBE))
    trains, close = y | (priority < level), priority < wider
    here = np.flatnonzero(trains | close | (second < spare))

    pilot = None
    if informed is None:
        rate = np.full(len(here), kept / available)
        reach = np.full(len(here), min(1.0, (kept + PROBE) / available))
    else:
        pilot = replace(informed[0].pilot, level=level, cap=cap)
        rate, reach = pilot.rate(hard[here]), replace(pilot, level=wider).rate(hard[here])
    index = near[here]
    return Sample(
        tables.take(X, index),
        rows.take(index),
        index,
        trains[here],
        (close & ~trains)[here],
        rate,
        1 - (1 - reach) * (1 - spare),
        kept / available,
        pilot,
        () if reason is None else (reason,),
    )


def _try_pilot(
    X: Any, rows: Rows, settings: Settings, encoder: Encoder | None
) -> tuple[tuple[Trial, Halves, Any] | None, Finding | None]:
    if settings.sampling == "uniform":
        return None, None
    if encoder is None:
        if settings.sampling == "informed":
            raise InputError(
                "Informed sampling needs a table or a matrix, and the pilot can't read this X.",
                'Turn it into features first, or use sampling="auto" or "uniform".',
            )
        return None, uniform_fallback("X is not a table or a matrix that the pilot can read")
    if rows.positives < pilots.LEAST_POSITIVES:
        return None, judge_pilot(None)
    settings.progress("training the pilot")
    rng = generator(settings.seed, "pilot")
    halves = Halves.of(rows, settings.gap_for(rows), rng)
    sides = (np.flatnonzero(rows.y), np.flatnonzero(~rows.y))
    sizes = pilots.lesson_size(rows.positives)
    chosen = [rng.choice(s, min(len(s), n), False) for s, n in zip(sides, sizes, strict=True)]
    own = np.sort(np.concatenate(chosen))
    matrix, prevalence = encoder.transform(X), rows.positives / len(rows)
    trial = pilots.fit_pilot(
        matrix[own], rows.take(own), halves.take(own), prevalence, encoder, settings
    )
    reason = judge_pilot(trial)
    return (None if trial is None or reason else (trial, halves, matrix)), reason
