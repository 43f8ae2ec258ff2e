"""Starting Numba only once the work repays it.

Each model keeps a `Workload`, which counts the time that its scoring takes without the compiled
kernels. A caller who knows that more rows are coming says so with the model's ``expect_rows``.
"""

import sys
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from typing import Any

_KERNELS_MODULE = "rareodds._learners.trees.scorer.kernels"

#: About what it takes to import Numba and to load the compiled kernels from its cache.
START_UP_SECONDS = 0.4
#: About what LightGBM takes to send one row down one tree.
LIGHTGBM_SECONDS = 30e-9
#: About what NumPy takes to send one row down one tree.
NUMPY_SECONDS = 300e-9


@dataclass
class Workload:
    """The time that one model's scoring, past and announced, takes without the kernels.

    Small jobs add up, so a model never loses more time than the start-up would have cost.
    """

    seconds: float = 0.0

    def add(self, seconds: float) -> None:
        """Count a job that is about to be done."""
        self.seconds += seconds

    def repays_kernels(self) -> bool:
        """Whether to use the kernels: they are loaded already, or the work is worth the wait."""
        return _KERNELS_MODULE in sys.modules or self.seconds > START_UP_SECONDS


@cache
def load_kernels() -> Any:
    """Return the module of compiled loops. From the first call on, every model uses them."""
    return import_module(_KERNELS_MODULE)
