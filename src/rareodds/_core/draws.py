"""Random numbers that follow from a seed, whatever the batches, threads and partitions."""

import hashlib
from numbers import Integral
from typing import Any

import numpy as np

from rareodds._core.errors import InputError
from rareodds._core.types import Floats, Rate

#: An id's number is the first hex digits of an MD5, over 16 to the power of their count. A
#: double holds 13 of them exactly, so every engine compares the same two values.
HEX_DIGITS = 13
HASH_RANGE = 16**HEX_DIGITS

#: An incoming keep rate enters the hash in units of one over this.
RATE_UNITS = 10**9


def generator(seed: int, purpose: str) -> np.random.Generator:
    """Random numbers for one purpose, independent of those for any other."""
    return np.random.default_rng([seed, *purpose.encode()])


def salt(purpose: str, seed: int) -> str:
    """The start of the text that is hashed: ``purpose:seed:rate:id``."""
    return f"{purpose}:{seed}:"


def rate_key(incoming: Rate) -> Any:
    """The incoming keep rate as a whole number. Without it, a second draw repeats the first."""
    return np.floor(np.multiply(incoming, RATE_UNITS) + 0.5).astype(np.int64)


def by_key(keys: Any, purpose: str, seed: int, incoming: Rate = 1.0) -> Floats:
    """A number in [0, 1) for each whole number, such as a row's position (SplitMix64)."""
    digest = hashlib.md5(salt(purpose, seed).encode(), usedforsecurity=False).digest()
    start = _mix(
        np.atleast_1d(rate_key(incoming)).view(np.uint64) ^ np.frombuffer(digest, "<u8")[0]
    )
    state = np.asarray(keys, np.int64).view(np.uint64) * np.uint64(0x9E3779B97F4A7C15)
    state += start
    _mix(state)
    state >>= np.uint64(11)
    return np.asarray(state.view(np.int64) * 2.0**-53, float)


def _mix(state: Any) -> Any:
    """Scramble in place."""
    shifted = np.empty_like(state)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        state ^= np.right_shift(state, np.uint64(shift), out=shifted)
        state *= np.uint64(factor)
    state ^= np.right_shift(state, np.uint64(31), out=shifted)
    return state


def draw_seed(random_state: Any) -> int:
    """One integer seed. An integer stays itself."""
    if isinstance(random_state, Integral):
        if not 0 <= int(random_state) < 2**32:
            raise InputError(f"The seed can't be {random_state}.", "Use 0 to 4294967295.")
        return int(random_state)
    if isinstance(random_state, np.random.Generator):
        return int(random_state.integers(2**31 - 1))
    from sklearn.utils import check_random_state

    return int(check_random_state(random_state).randint(2**31 - 1))
