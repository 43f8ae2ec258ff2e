"""Choosing how to add up some models' trees, and dividing the rows among threads."""

import sys
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from rareodds._core.threads import by_blocks
from rareodds._core.types import Array, Floats
from rareodds._features.matrices import Encoded, count_encoded, stacked
from rareodds._learners.plain_trees import PlainTrees
from rareodds._learners.scorer import start_up, uncompiled
from rareodds._learners.scorer.layout import BLOCK, SweepTables, nodes_of
from rareodds._learners.tree_model import LIGHTGBM_ROWS, TreeModel

# A sweep takes a whole block, in the time that about so many rows take to walk.
_FEW_ROWS = 24
# A sweep's time grows with a tree's splits, and a walk's with its depth. They meet about here.
_MOST_SPLITS = 8000
# The numbers that a thread holds at once, which then stay in the processor's second cache.
_CELLS = 1 << 16
# The rows that a thread takes at a time.
_TASK = 32 * BLOCK


class TreeSums:
    """Scores some models together, so that each column is coded once for all of them."""

    def __init__(self, models: Sequence[TreeModel]) -> None:
        self._models = models
        self._ends = np.cumsum([model.count for model in models])

    def __call__(self, rows: Encoded, threads: int, combine: Callable[[Any], Floats]) -> Floats:
        """What `combine` makes of each model's raw scores."""
        count = count_encoded(rows)
        has_lightgbm = "lightgbm" in sys.modules
        each = start_up.LIGHTGBM_SECONDS if has_lightgbm else start_up.NUMPY_SECONDS
        compiled = not sparse.issparse(rows) and start_up.repaid_by(each * count * self._ends[-1])
        work: Callable[[Encoded, slice], Any]
        if not compiled and (has_lightgbm or sparse.issparse(rows)):
            work, size = self.by_lightgbm, LIGHTGBM_ROWS
        elif not compiled:
            work, size, threads = self._by_numpy, _CELLS // self._ends[-1] + 1, 1
        elif count > _FEW_ROWS and self._sweep is not None:
            work, size = self._swept, min(_TASK, BLOCK * (count // (BLOCK * threads) + 1))
        else:
            work, size = self._walked, BLOCK
        return by_blocks(lambda part: combine(work(rows, part)), count, size, threads)

    def of_row(self, row: list[float]) -> list[float]:
        """Each model's raw score for one row."""
        sums: list[float] = start_up.kernels().walk(np.array([row]), *self._walk).ravel().tolist()
        return sums

    def by_lightgbm(self, rows: Encoded, part: slice, raw: bool = True) -> list[Any]:
        """Each model's raw scores, or its predictions, from LightGBM itself."""
        matrix = stacked(rows, part)
        return [model.by_lightgbm(matrix, raw) for model in self._models]

    def _by_numpy(self, rows: Encoded, part: slice) -> Floats:
        return uncompiled.walk(stacked(rows, part).astype(float), self.trees, self._ends)

    def _walked(self, rows: Encoded, part: slice) -> Any:
        return start_up.kernels().walk(np.array(stacked(rows, part), float, order="C"), *self._walk)

    def _swept(self, rows: Encoded, part: slice) -> Floats:
        kernels, used, sums = start_up.kernels(), self._used, []
        size = BLOCK * max(1, min(_CELLS // len(used), part.stop - part.start) // BLOCK)
        values = np.zeros((len(used), size))
        for first in range(part.start, part.stop, size):
            end = min(first + size, part.stop)
            if isinstance(rows, list):
                for own, column in zip(values, used, strict=True):
                    own[: end - first] = rows[column][first:end]
            else:
                kernels.gather(rows[first:end], used, values)
            sums.append(kernels.sweep(values, end - first, *self._sweep or ()))
        return np.hstack(sums)

    @cached_property
    def trees(self) -> PlainTrees:
        """The trees of all models."""
        return PlainTrees.joined([model.trees for model in self._models])

    @cached_property
    def _used(self) -> Array:
        return np.unique(self.trees.feature)

    @cached_property
    def _walk(self) -> tuple[Array, ...]:
        trees = self.trees
        return nodes_of(trees), trees.words, trees.value, trees.roots, self._ends

    @cached_property
    def _sweep(self) -> SweepTables | None:
        suits = 0 < len(self.trees.feature) <= _MOST_SPLITS * len(self.trees)
        return SweepTables.of(self.trees, self._walk[0], self._ends) if suits else None
