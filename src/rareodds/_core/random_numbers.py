"""Random numbers that follow from a seed, whatever the batches, threads and partitions."""

import hashlib
from numbers import Integral
from typing import Any

import numpy as np

from rareodds._support.errors import InputError
from rareodds._support.types import Floats, Rate

#: An id's number is the first hex digits of an MD5, over 16 to the power of their count. A
#: double holds 13 of them exactly, so every engine compares the same two values.
HEX_DIGITS = 13
HASH_RANGE = 16**HEX_DIGITS

#: An incoming keep rate enters the hash in units of one over this.
RATE_UNITS = 10**9

# SplitMix64 moves its state by this from one number to the next: 2**64 over the golden ratio.
_SPLITMIX_INCREMENT = 0x9E3779B97F4A7C15
# It scrambles the state by these rounds of (right shift, factor), and then by one more shift.
_SPLITMIX_ROUNDS = ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB))
_SPLITMIX_LAST_SHIFT = 31
# A double holds so many of the state's 64 bits exactly.
_DOUBLE_BITS = 53

# A seed that is drawn stays below this, so that it fits a signed 32-bit integer.
_DRAWN_SEED_LIMIT = 2**31 - 1


def generator(seed: int, purpose: str, skipped: int = 0) -> np.random.Generator:
    """Random numbers for one purpose, independent of those for any other.

    They start after the first `skipped` floats of the stream, so that threads can share it.
    """
    return np.random.Generator(np.random.PCG64([seed, *purpose.encode()]).advance(skipped))


def salt(purpose: str, seed: int) -> str:
    """The start of the text that is hashed: ``purpose:seed:rate:id``."""
    return f"{purpose}:{seed}:"


def rate_key(incoming: Rate) -> Any:
    """The keep rate at which rows arrive, as a whole number for the hash.

    Without it, sampling a sample with the same seed would give each row the same number again.
    """
    return np.floor(np.multiply(incoming, RATE_UNITS) + 0.5).astype(np.int64)


def random_by_key(keys: Any, purpose: str, seed: int, incoming: Rate = 1.0) -> Floats:
    """A number in [0, 1) for each whole number, such as a row's position (SplitMix64)."""
    digest = hashlib.md5(salt(purpose, seed).encode(), usedforsecurity=False).digest()
    salt_bits = np.frombuffer(digest, "<u8")[0]
    start = np.atleast_1d(rate_key(incoming)).view(np.uint64) ^ salt_bits
    _scramble_in_place(start)
    state = np.asarray(keys, np.int64).view(np.uint64) * np.uint64(_SPLITMIX_INCREMENT)
    state += start
    _scramble_in_place(state)
    state >>= np.uint64(64 - _DOUBLE_BITS)
    return np.asarray(state.view(np.int64) * 2.0**-_DOUBLE_BITS, float)


def _scramble_in_place(state: Any) -> None:
    """Apply SplitMix64's mixing function to an array of unsigned 64-bit integers."""
    shifted = np.empty_like(state)
    for shift, factor in _SPLITMIX_ROUNDS:
        state ^= np.right_shift(state, np.uint64(shift), out=shifted)
        state *= np.uint64(factor)
    state ^= np.right_shift(state, np.uint64(_SPLITMIX_LAST_SHIFT), out=shifted)


def draw_seed(random_state: Any) -> int:
    """Turn a `random_state` into one integer seed. An integer stays itself."""
    if isinstance(random_state, Integral):
        if not 0 <= int(random_state) < 2**32:
            raise InputError(f"The seed can't be {random_state}.", "Use 0 to 4294967295.")
        return int(random_state)
    if isinstance(random_state, np.random.Generator):
        return int(random_state.integers(_DRAWN_SEED_LIMIT))
    from sklearn.utils import check_random_state

    return int(check_random_state(random_state).randint(_DRAWN_SEED_LIMIT))
