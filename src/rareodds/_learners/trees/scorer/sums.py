"""Choosing how to add up some models' trees, and dividing the rows among threads."""

import sys
from collections.abc import Callable, Sequence
from enum import Enum, auto
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from rareodds._features.matrices import Encoded, count_encoded, stacked
from rareodds._learners.trees.plain_trees import PlainTrees
from rareodds._learners.trees.scorer import uncompiled
from rareodds._learners.trees.scorer.layout import BLOCK_ROWS, SweepTables, split_records
from rareodds._learners.trees.scorer.start_up import (
    LIGHTGBM_SECONDS,
    NUMPY_SECONDS,
    Workload,
    load_kernels,
)
from rareodds._learners.trees.tree_model import LIGHTGBM_BLOCK_ROWS, TreeModel
from rareodds._support.threads import by_blocks
from rareodds._support.types import Array, Floats

# A sweep always takes a whole block, in the time that about this many rows take to walk.
_MAX_ROWS_TO_WALK = 24
# A sweep's time grows with a tree's splits, and a walk's with its depth. They meet about here.
_MAX_SPLITS_TO_SWEEP = 8000
# The numbers that a thread holds at once, which then stay in the processor's second cache.
_CACHED_NUMBERS = 1 << 16
# Python copies separate columns one by one, and a shorter copy than this is mostly overhead.
_MIN_ROWS_OF_COPY = 8 * BLOCK_ROWS
# The most rows that a sweeping thread takes at a time.
_MAX_TASK_ROWS = 32 * BLOCK_ROWS


class Method(Enum):
    """A way to add up trees. All four give the same sums, to the last bit."""

    #: Compiled. Each split is one vector operation on a block of rows.
    SWEEP = auto()
    #: Compiled. One row at a time goes down all the trees.
    WALK = auto()
    #: LightGBM's own prediction, on our threads.
    LIGHTGBM = auto()
    #: All rows go down all the trees together, in NumPy.
    NUMPY = auto()


class TreeSums:
    """Scores some models together, so that each column is coded once for all of them.

    A model's raw score is the sum of the leaves that a row reaches in its trees.
    """

    def __init__(self, models: Sequence[TreeModel]) -> None:
        self._models = models
        self._model_ends = np.cumsum([model.count for model in models])
        self._tree_count = int(self._model_ends[-1])
        self._workload = Workload()

    def choose_method(self, rows: Encoded) -> Method:
        """Return the quickest way to score these rows, given the work that has been counted."""
        if sparse.issparse(rows):
            # Only LightGBM reads a sparse matrix without making it dense.
            return Method.LIGHTGBM
        if not self._workload.repays_kernels() or not load_kernels().ARE_COMPILED:
            if _lightgbm_is_imported():
                # It is ten times as quick as NumPy, and a fit has paid for its import already.
                return Method.LIGHTGBM
            # A small job is done before Numba or LightGBM could be imported.
            return Method.NUMPY
        if count_encoded(rows) <= _MAX_ROWS_TO_WALK or not self._trees_suit_a_sweep:
            # A walk pays only for the rows that there are, and for the splits on their paths.
            return Method.WALK
        # On many rows, vector instructions are several times as quick as following branches.
        return Method.SWEEP

    def expect_rows(self, count: float) -> None:
        """Count the work of scoring this many rows toward starting the compiled kernels."""
        seconds_per_tree = LIGHTGBM_SECONDS if _lightgbm_is_imported() else NUMPY_SECONDS
        self._workload.add(seconds_per_tree * count * self._tree_count)

    def score(self, rows: Encoded, threads: int, combine: Callable[[Any], Floats]) -> Floats:
        """Return what `combine` makes of the models' raw scores, which is one number for a row."""
        count = count_encoded(rows)
        if not sparse.issparse(rows):
            self.expect_rows(count)
        raw_scores: Callable[[Encoded, slice], Any]
        match self.choose_method(rows):
            case Method.SWEEP:
                blocks_per_thread = count // (BLOCK_ROWS * threads) + 1
                raw_scores = self._by_sweep
                task_rows = min(_MAX_TASK_ROWS, BLOCK_ROWS * blocks_per_thread)
            case Method.WALK:
                raw_scores = self._by_walk
                task_rows = BLOCK_ROWS
            case Method.LIGHTGBM:
                raw_scores = self.by_lightgbm
                task_rows = LIGHTGBM_BLOCK_ROWS
            case Method.NUMPY:
                raw_scores = self._by_numpy
                task_rows = _CACHED_NUMBERS // self._tree_count + 1
                # Its many short steps would only wait for each other's hold on the interpreter.
                threads = 1
        return by_blocks(lambda block: combine(raw_scores(rows, block)), count, task_rows, threads)

    def score_row(self, row: list[float]) -> list[float]:
        """Return each model's raw score for one record.

        It always walks. Records come from a service, which should start Numba at once and not
        later, under load.
        """
        kernels = load_kernels()
        if kernels.ARE_COMPILED:
            sums = kernels.walk(np.array([row]), *self._walk_tables)
        else:
            sums = uncompiled.walk(np.array([row]), self.trees, self._model_ends)
        raw_scores: list[float] = sums.ravel().tolist()
        return raw_scores

    def by_lightgbm(self, rows: Encoded, block: slice, raw: bool = True) -> list[Any]:
        """Return each model's raw scores, or else its predictions, from LightGBM itself."""
        matrix = stacked(rows, block)
        return [model.by_lightgbm(matrix, raw) for model in self._models]

    def _by_numpy(self, rows: Encoded, block: slice) -> Floats:
        return uncompiled.walk(stacked(rows, block).astype(float), self.trees, self._model_ends)

    def _by_walk(self, rows: Encoded, block: slice) -> Any:
        matrix = np.array(stacked(rows, block), float, order="C")
        return load_kernels().walk(matrix, *self._walk_tables)

    def _by_sweep(self, rows: Encoded, block: slice) -> Floats:
        """Copy the columns that the trees use into a buffer, some rows at a time, and sweep it."""
        kernels = load_kernels()
        used_columns = self._used_columns
        rows_at_once = _CACHED_NUMBERS // len(used_columns)
        if isinstance(rows, list):
            rows_at_once = max(rows_at_once, _MIN_ROWS_OF_COPY)
        rows_at_once = min(rows_at_once, block.stop - block.start)
        buffer_rows = BLOCK_ROWS * max(1, rows_at_once // BLOCK_ROWS)
        buffer = np.zeros((len(used_columns), buffer_rows))
        sums = []
        for start in range(block.start, block.stop, buffer_rows):
            end = min(start + buffer_rows, block.stop)
            if isinstance(rows, list):
                for values, column in zip(buffer, used_columns, strict=True):
                    values[: end - start] = rows[column][start:end]
            else:
                kernels.gather(rows[start:end], used_columns, buffer)
            sums.append(kernels.sweep(buffer, end - start, *self._sweep_tables))
        return np.hstack(sums)

    @cached_property
    def trees(self) -> PlainTrees:
        """The trees of all the models, one after another."""
        return PlainTrees.joined([model.trees for model in self._models])

    @property
    def _trees_suit_a_sweep(self) -> bool:
        split_count = len(self.trees.feature)
        return 0 < split_count <= _MAX_SPLITS_TO_SWEEP * len(self.trees)

    @cached_property
    def _used_columns(self) -> Array:
        return np.unique(self.trees.feature)

    @cached_property
    def _splits(self) -> Array:
        return split_records(self.trees)

    @cached_property
    def _walk_tables(self) -> tuple[Array, ...]:
        trees = self.trees
        return self._splits, trees.words, trees.value, trees.roots, self._model_ends

    @cached_property
    def _sweep_tables(self) -> SweepTables:
        return SweepTables.of(self.trees, self._splits, self._model_ends)


def _lightgbm_is_imported() -> bool:
    return "lightgbm" in sys.modules
