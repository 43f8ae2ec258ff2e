"""Starting Numba only once the work repays it. Every way of scoring gives the same sums."""

import sys
from functools import cache
from importlib import import_module
from typing import Any

_KERNELS = "rareodds._learners.scorer.kernels"
# About what it takes to import Numba and load the compiled code from its cache.
_SECONDS = 0.4
#: About what one row takes in one tree, in LightGBM and in NumPy.
LIGHTGBM_SECONDS, NUMPY_SECONDS = 30e-9, 300e-9

_spent = 0.0


def repaid_by(seconds: float) -> bool:
    """Whether a job that would take so long without the kernels should have them.

    Small jobs add up, so a process never loses more than the start-up would have cost.
    """
    global _spent
    _spent += seconds
    return _spent > _SECONDS or _KERNELS in sys.modules


@cache
def kernels() -> Any:
    """The module of compiled loops."""
    return import_module(_KERNELS)
