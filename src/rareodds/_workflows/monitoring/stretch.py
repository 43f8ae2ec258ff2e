"""The figures of all the rows, or of one period, and what they show."""

from dataclasses import dataclass

import numpy as np

from rareodds._core.decision import Scored
from rareodds._core.drift import Shares, is_unstable, psi
from rareodds._core.results import Finding
from rareodds._workflows.monitoring import wording
from rareodds._workflows.monitoring.columns import Verdict
from rareodds._workflows.monitoring.expected import expected_of
from rareodds._workflows.monitoring.outcomes import CLEAR, INPUTS, judge_outcomes
from rareodds._workflows.monitoring.results import Period
from rareodds._workflows.monitoring.tally import LABELLED, Sum, Tally
from rareodds._workflows.monitoring.watch import Watch

# A mean probability within this factor of the held-out one is as near as a fit's own check asks.
_TOLERATED_MEAN = 1.3


@dataclass(frozen=True)
class Stretch:
    """All the rows, or one period's, and what they show."""

    figures: Period
    #: How a message names it.
    where: str
    columns: list[Verdict]
    of_score: list[Finding]
    of_labels: list[Finding]


def stretch_of(
    watch: Watch, name: str, tally: Tally, scored: Scored | None, alpha: float
) -> Stretch:
    """`scored` are its labelled rows, and `alpha` each test's chance of a false alarm."""
    baseline, weight, size = watch.baseline, tally.total(Sum.W), tally.size
    where = name and f" in {'the ' * (watch.per == 'week')}{'period ' * (not watch.per)}{name}"
    verdicts = [
        column.verdict(bins, span, size, alpha)
        for column, bins, span in zip(watch.columns, tally.bins, tally.spans, strict=True)
    ]
    by_name = {c.feature.name: own for c, own in zip(watch.columns, verdicts, strict=True)}
    drifted = tuple(name for name, own in by_name.items() if own.drifted)
    mean, alert_rate = tally.total(Sum.WP) / weight, float(tally.by_flag(Sum.W)[1] / weight)
    score_psi, moved = None, _mean_moved(tally, watch)
    if baseline.score is not None:
        score = Shares(tally.score / weight, size)
        score_psi = psi(baseline.score, score)
        moved |= baseline.is_like_the_model and is_unstable(baseline.score, score, alpha)
    outcomes, change = None, None
    of_labels: list[Finding] = []
    if tally.total(Sum.W, LABELLED) > 0:
        outcomes, change, of_labels = judge_outcomes(tally, scored, baseline, bool(drifted), where)
    figures = Period(
        name=name,
        rows=round(tally.total(Sum.ROWS)),
        population=weight,
        alert_rate=alert_rate,
        mean_probability=mean,
        score_psi=score_psi,
        expected=expected_of(tally, baseline, bool(drifted)),
        outcomes=outcomes,
        change=change or (INPUTS if drifted or moved else None),
        psi={name: own.psi for name, own in by_name.items()},
        drifted=drifted,
    )
    of_score = (
        [wording.score_moved(mean, alert_rate, baseline, where, watch.sampled)] if moved else []
    )
    return Stretch(figures, where, verdicts, of_score, of_labels)


def _mean_moved(tally: Tally, watch: Watch) -> bool:
    baseline, expected = watch.baseline, tally.total(Sum.WP)
    if not baseline.mean_probability or not expected:
        return False
    gap = abs(np.log(expected / tally.total(Sum.W) / baseline.mean_probability))
    # A few rows hold most of the sum, and a short stretch may have none of them to show for it.
    mean_square = tally.total(Sum.WWPP) / tally.total(Sum.WW)
    spread = max(mean_square / (expected / tally.total(Sum.W)) ** 2, baseline.score_spread)
    error = np.hypot(np.sqrt(spread / tally.size), baseline.level_error)
    return bool(gap > max(np.log(_TOLERATED_MEAN), CLEAR * error))
