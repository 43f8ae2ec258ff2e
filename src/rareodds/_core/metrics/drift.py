"""Whether two samples' shares of some bins differ by more than luck, and by enough to matter."""

from dataclasses import dataclass

import numpy as np
from scipy.special import betaincinv, chdtrc, logit

from rareodds._core.metrics import estimates
from rareodds._support.types import Bools, Floats, Ints

#: By the custom of credit scoring, a population stability index below this is stable.
STABLE_PSI = 0.1
# What scorecards commonly put in an empty bin.
_EMPTY_BIN_SHARE = 1e-4
# A bin jumps only if it gains or loses at least this share of all rows.
_JUMP_SHARE = 0.01
# It must also grow or shrink by this factor, which only a small bin can.
_JUMP_FACTOR = 3.0

#: The score's bins lie around these log odds above the base rate's. Lower scores differ from one
#: fit to the next, and change no decision.
SCORE_KNOTS = np.arange(-2.0, 5.0)


@dataclass(frozen=True)
class BinShares:
    """Each bin's share, and the number of independent rows that would measure it as precisely."""

    of_bins: Floats
    size: float
    #: If the first bin and the last but one are tails that rest on fewer rows, how many.
    tail_size: float | None = None

    def bound(self, quantile: float) -> Floats:
        """Clopper and Pearson's limit for each share: the lower one for a quantile below a half."""
        size = np.full(len(self.of_bins), float(self.size))
        if self.tail_size is not None:
            size[[0, -2]] = self.tail_size
        inside = self.of_bins * size
        outside = np.maximum(size - inside, 0)
        if quantile > 0.5:
            inside += 1
        else:
            outside += 1
        # The beta distribution is not defined for a count of exactly 0.
        return np.asarray(betaincinv(inside + 1e-9, outside + 1e-9, quantile))


def psi(before: BinShares, now: BinShares, added_share: float = _EMPTY_BIN_SHARE) -> float:
    """The population stability index, with a share added to every bin so that none is empty."""
    ratio = (now.of_bins + added_share) / (before.of_bins + added_share)
    return float((now.of_bins - before.of_bins) @ np.log(ratio))


def is_unstable(before: BinShares, now: BinShares, alpha: float) -> bool:
    """Whether the PSI is beyond what is stable, and luck gives one as high less often than alpha.

    With no drift it is chi-squared times ``1/n + 1/m`` (Yurdakul and Naranjo 2020).
    """
    filled_bins = int(np.count_nonzero(before.of_bins + now.of_bins))
    degrees_of_freedom = max(filled_bins - 1, 1)
    noise = 1 / before.size + 1 / now.size
    # With half a row in each bin, an empty one among few rows is no evidence.
    index = psi(before, now, added_share=noise / 2)
    is_large = index - degrees_of_freedom * noise > STABLE_PSI
    return bool(is_large and chdtrc(degrees_of_freedom, index / noise) < alpha)


def jumps(before: BinShares, now: BinShares, alpha: float) -> Bools:
    """Mark the bins that have clearly multiplied or collapsed. A small one hardly moves the PSI."""
    smaller, larger = np.sort([before.of_bins, now.of_bins], axis=0)
    is_large = (larger - smaller >= _JUMP_SHARE) & (larger >= _JUMP_FACTOR * smaller)
    if not is_large.any():
        return np.asarray(is_large)
    # Each bin is tested in two directions, and all those tests share alpha.
    tail = alpha / 2 / len(smaller)
    clearly_grew = now.bound(tail) > before.bound(1 - tail)
    clearly_shrank = before.bound(tail) > now.bound(1 - tail)
    return np.asarray(is_large & (clearly_grew | clearly_shrank))


def _place_between_knots(p: Floats, base_rate: float) -> tuple[Ints, Floats]:
    """Each score's knot below, and the share of its weight that goes to the next knot.

    A model of few distinct scores would jump between hard bins for the least change of its curve.
    """
    last_knot = len(SCORE_KNOTS) - 1
    first_knot_logit = logit(base_rate) + SCORE_KNOTS[0]
    # The knots are one logit apart, so the distance from the first also counts them.
    place = (estimates.logits(p) - first_knot_logit).clip(0, last_knot)
    knot_below = np.minimum(place.astype(np.intp), last_knot - 1)
    return knot_below, place - knot_below


def score_weights(
    p: Floats, weight: Floats, base_rate: float, period: Ints | int = 0, periods: int = 1
) -> Floats:
    """The rows' weight at each of `SCORE_KNOTS`, as a table with a row for each period."""
    knots = len(SCORE_KNOTS)
    knot_below, share_above = _place_between_knots(p, base_rate)
    cell = period * knots + knot_below
    weight_above = weight * share_above
    table = np.bincount(cell, weight - weight_above, periods * knots)
    table[1:] += np.bincount(cell, weight_above, periods * knots)[:-1]
    return table.reshape(periods, knots).astype(float)
