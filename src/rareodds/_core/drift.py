"""Whether two samples' shares of some bins differ by more than luck, and by enough to matter."""

from dataclasses import dataclass

import numpy as np
from scipy.special import betaincinv, chdtrc, logit

from rareodds._core import metrics
from rareodds._core.types import Bools, Floats, Ints

#: By the custom of credit scoring, a population stability index below this is stable.
STABLE_PSI = 0.1
# What scorecards commonly put in an empty bin.
_LEAST_SHARE = 1e-4
# A small bin jumps if it grows or shrinks by this share of the rows, and by this factor.
_JUMP_SHARE, _JUMP_FACTOR = 0.01, 3.0

#: The score's bins lie around these log odds above the base rate's. Lower scores differ from one
#: fit to the next, and change no decision.
SCORE_KNOTS = np.arange(-2.0, 5.0)


@dataclass(frozen=True)
class Shares:
    """Each bin's share, and the number of independent rows that would tell it as well."""

    of_bins: Floats
    size: float
    #: If the first bin and the last but one are tails that rest on fewer rows, how many.
    tail_size: float | None = None

    def bound(self, level: float) -> Floats:
        """Clopper and Pearson's limit for each share: the lower one if `level` is below a half."""
        size = np.full(len(self.of_bins), float(self.size))
        if self.tail_size is not None:
            size[[0, -2]] = self.tail_size
        inside, upper = self.of_bins * size, level > 0.5
        first, second = inside + upper, np.maximum(size - inside, 0) + (not upper)
        return np.asarray(betaincinv(first + 1e-9, second + 1e-9, level))


def psi(before: Shares, now: Shares, least: float = _LEAST_SHARE) -> float:
    """The population stability index, with `least` added to every bin so that none is empty."""
    ratio = (now.of_bins + least) / (before.of_bins + least)
    return float((now.of_bins - before.of_bins) @ np.log(ratio))


def is_unstable(before: Shares, now: Shares, alpha: float) -> bool:
    """Whether the PSI is beyond what is stable, and luck gives one as high less often than alpha.

    With no drift it is chi-squared times ``1/n + 1/m`` (Yurdakul and Naranjo 2020).
    """
    freedom = max(int(np.count_nonzero(before.of_bins + now.of_bins)) - 1, 1)
    noise = 1 / before.size + 1 / now.size
    # With half a row in each bin, an empty one among few rows is no evidence.
    index = psi(before, now, noise / 2)
    return bool(index - freedom * noise > STABLE_PSI and chdtrc(freedom, index / noise) < alpha)


def jumps(before: Shares, now: Shares, alpha: float) -> Bools:
    """The bins that have clearly multiplied or collapsed. A small one hardly moves the PSI."""
    low, high = np.sort([before.of_bins, now.of_bins], axis=0)
    large, each = (high - low >= _JUMP_SHARE) & (high >= _JUMP_FACTOR * low), alpha / 2 / len(low)
    if not large.any():
        return np.asarray(large)
    apart = (now.bound(each) > before.bound(1 - each)) | (before.bound(each) > now.bound(1 - each))
    return np.asarray(large & apart)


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
