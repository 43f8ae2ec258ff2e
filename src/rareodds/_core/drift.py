"""Whether two samples' shares of some bins differ by more than luck, and by enough to matter."""

from dataclasses import dataclass

import numpy as np
from scipy.special import betaincinv, chdtrc, logit

from rareodds._core import metrics
from rareodds._core.types import Bools, Floats, Ints

#: By the custom of credit scoring, a population stability index below this is stable.
STABLE_PSI = 0.1
# A small bin surges if it grows by this share of the rows, and by this factor.
_SURGE_SHARE, _SURGE_FACTOR = 0.01, 3.0

#: The score's bins lie around these log odds above the base rate's. Lower scores differ from one
#: fit to the next, and change no decision.
SCORE_KNOTS = np.arange(-2.0, 5.0)


@dataclass(frozen=True)
class Shares:
    """Each bin's share, and the number of independent rows that would tell it as well."""

    of_bins: Floats
    size: float

    def bound(self, level: float) -> Floats:
        """Clopper and Pearson's limit for each share: the lower one if `level` is below a half."""
        inside, upper = self.of_bins * self.size, level > 0.5
        first, second = inside + upper, np.maximum(self.size - inside, 0) + (not upper)
        return np.asarray(betaincinv(first + 1e-9, second + 1e-9, level))


def psi(before: Shares, now: Shares) -> float:
    """The population stability index, with half a row in every bin so that none is empty."""
    half_row = 0.5 * _noise(before, now)
    ratio = (now.of_bins + half_row) / (before.of_bins + half_row)
    return float((now.of_bins - before.of_bins) @ np.log(ratio))


def is_unstable(before: Shares, now: Shares, alpha: float) -> bool:
    """Whether the PSI is beyond what is stable, and luck gives one as high less often than alpha.

    With no drift it is chi-squared times ``1/n + 1/m`` (Yurdakul and Naranjo 2020).
    """
    freedom = max(int(np.count_nonzero(before.of_bins + now.of_bins)) - 1, 1)
    index, noise = psi(before, now), _noise(before, now)
    return bool(index - freedom * noise > STABLE_PSI and chdtrc(freedom, index / noise) < alpha)


def surges(before: Shares, now: Shares, alpha: float) -> Bools:
    """The bins that have clearly multiplied. A few wild or missing values hardly move the PSI."""
    old, new, each = before.of_bins, now.of_bins, alpha / len(now.of_bins)
    large = (new - old >= _SURGE_SHARE) & (new >= _SURGE_FACTOR * old)
    return large & (now.bound(each) > before.bound(1 - each)) if large.any() else large


def _noise(before: Shares, now: Shares) -> float:
    return 1 / before.size + 1 / now.size


def _score_bins(p: Floats, base_rate: float) -> tuple[Ints, Floats]:
    """Each score's knot below, and the part of its weight that goes to the next knot.

    A model of few distinct scores would jump between hard bins for the least change of its curve.
    """
    place = (metrics.logits(p) - (logit(base_rate) + SCORE_KNOTS[0])).clip(0, len(SCORE_KNOTS) - 1)
    below = np.minimum(place.astype(np.intp), len(SCORE_KNOTS) - 2)
    return below, place - below


def score_weights(
    p: Floats, weight: Floats, base_rate: float, period: Ints | int = 0, periods: int = 1
) -> Floats:
    """The weight at each knot, for each period."""
    (below, upper), width = _score_bins(p, base_rate), len(SCORE_KNOTS)
    cell, moved = period * width + below, weight * upper
    at_knots = np.bincount(cell, weight - moved, periods * width)
    at_knots[1:] += np.bincount(cell, moved, periods * width)[:-1]
    return at_knots.reshape(periods, width).astype(float)
