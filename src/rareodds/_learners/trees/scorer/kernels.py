"""The loops that Numba compiles. Importing this module is what starts Numba.

The loops have the shapes that the compiler turns into vector instructions, so measure any change
to them. `layout.py` describes the tables that they read.

Numba builds the constants into the compiled code, and renews its cache only when this file changes.
So the loops import no constant. Those that the tables share are repeated here, and a test holds
them equal.
"""

from collections.abc import Callable
from typing import Any

import numba
import numpy as np

from rareodds._support.kernel_cache import cached
from rareodds._support.types import Array, Floats, Ints

#: False under ``NUMBA_DISABLE_JIT``. The loops rely on Numba's types, so they must then not be run.
ARE_COMPILED = not numba.config.DISABLE_JIT

# As in `plain_trees.py`.
ZERO = 1.0000000180025095e-35
# As in `layout.py`.
BLOCK_ROWS = 512
STEPS_AT_ONCE = 2
UNROLLED = 4
ZERO_IS_MISSING = 1
CATEGORY = 2
MISSING_CODE = 255
SIGN_BIT = 128
# As in `pieces.py`.
OUTSIDE = 255

# A value is compared with this many thresholds outright. Beyond that a binary search is quicker.
_MAX_COMPARED_OUTRIGHT = 16
# The rows of a matrix that are copied together, so that they stay in the processor's cache.
_GATHERED_ROWS = 64


def compiled(function: Callable[..., Any], cache: bool = False) -> Any:
    """Compile a function so that it can run on Python's threads.

    Numba's own thread pools are either unsafe to share or unsafe to fork. Only the loops that
    Python calls need a `cache`, since their code includes that of the others.
    """
    return numba.njit(function, nogil=True, cache=cache, error_model="numpy")


@cached(compiled)
def gather(matrix: Array, used_columns: Ints, buffer: Floats) -> None:
    """Copy some columns of a matrix into the rows of `buffer`."""
    for first in range(0, len(matrix), _GATHERED_ROWS):
        rows = matrix[first : first + _GATHERED_ROWS]
        for position in range(len(used_columns)):
            source, target = rows[:, used_columns[position]], buffer[position, first:]
            for row in range(len(rows)):
                target[row] = source[row]


@numba.njit(inline="always")  # type: ignore[untyped-decorator]
def goes_right(split: Any, value: float, words: Array) -> Any:
    """Return whether a split sends a value to the right."""
    if split.kind == CATEGORY:
        # LightGBM drops a code's fraction, so -0.5 is 0.
        bit = split.first_bit + int(value) if -1 < value < split.bit_count else -1
        # A word has 32 bits, so these are the bit's word and its place in that word.
        return bit < 0 or not (words[bit >> 5] >> (bit & 31)) & 1
    is_zero = abs(value) <= ZERO
    is_missing = np.isnan(value) | (is_zero & (split.kind == ZERO_IS_MISSING))
    # Unlike `and` and `or`, these operators need no branch, which the processor would mispredict.
    return (is_missing & split.missing_goes_right) | (
        ~is_missing & ((0.0 if is_zero else value) > split.threshold)
    )


@compiled
def _walk_row(
    row: Floats, splits: Array, words: Array, leaf_values: Floats, roots: Ints, model_ends: Ints
) -> Floats:
    """Return each model's sum for one row. `model_ends` says where each model's trees end.

    The row goes down all trees at once, one depth at a time, so that no step waits for the last.
    """
    # For each tree the node that the row has reached, and the trees in which that is no leaf yet.
    node, unfinished = roots.copy(), np.flatnonzero(roots >= 0)
    unfinished_count = len(unfinished)
    while unfinished_count:
        kept = 0
        for position in range(unfinished_count):
            # Unsigned positions spare the test for negative ones.
            tree = np.uint64(unfinished[position])
            split = splits[np.uint64(node[tree])]
            right = goes_right(split, row[split.feature], words)
            node[tree] = child = split.children[np.uint8(right)]
            # With no branch: the next tree overwrites this one if it has reached a leaf.
            unfinished[np.uint64(kept)] = tree
            kept += child >= 0
        unfinished_count = kept
    sums = np.zeros(len(model_ends))
    for model in range(len(model_ends)):
        total = 0.0
        for model_tree in range(model_ends[model - 1] if model else 0, model_ends[model]):
            total += leaf_values[~node[model_tree]]
        sums[model] = total
    return sums


@cached(compiled)
def walk(
    rows: Floats, splits: Array, words: Array, leaf_values: Floats, roots: Ints, model_ends: Ints
) -> Floats:
    """Return each model's sum for each row, by following one row at a time down the trees."""
    sums = np.empty((len(model_ends), len(rows)))
    for row in range(len(rows)):
        row_sums = _walk_row(rows[row], splits, words, leaf_values, roots, model_ends)
        for model in range(len(model_ends)):
            sums[model, row] = row_sums[model]
    return sums


@compiled
def _code_numbers(
    values: Floats,
    thresholds: Floats,
    zero_is_missing: bool,
    codes_missing_left: Array,
    codes_missing_right: Array,
) -> None:
    """Fill two rows of codes with the number of thresholds below each value.

    A missing value is 0 in the first row, and `MISSING_CODE` in the second. The number of
    `thresholds` is a power of two, and the last is infinite.
    """
    cleaned, count = np.empty(BLOCK_ROWS), np.zeros(BLOCK_ROWS, np.uint64)
    zero = np.nan if zero_is_missing else 0.0
    for row in range(BLOCK_ROWS):
        cleaned[row] = zero if abs(values[row]) <= ZERO else values[row]
    # First compare each value with some evenly spaced thresholds, eight at a time.
    stride = max(len(thresholds) // _MAX_COMPARED_OUTRIGHT, 1)
    spaced = thresholds[stride - 1 :: stride]
    for first in range(0, len(spaced), 2 * UNROLLED):
        a, b, c, d, e, f, g, h = spaced[first : first + 2 * UNROLLED]
        for row in range(BLOCK_ROWS):
            x = cleaned[row]
            count[row] += np.uint64(
                (x > a) + (x > b) + (x > c) + (x > d) + (x > e) + (x > f) + (x > g) + (x > h)
            )
    # Then each round of a binary search halves the distance between them, with no branch.
    while stride > 1:
        middles = thresholds[stride // 2 - 1 :: stride].copy()
        stride //= 2
        for row in range(BLOCK_ROWS):
            below = count[row]
            count[row] = below + below + np.uint64(cleaned[row] > middles[below])
    for row in range(BLOCK_ROWS):
        code = np.uint8(count[row]) ^ SIGN_BIT
        codes_missing_left[row] = code
        codes_missing_right[row] = MISSING_CODE ^ SIGN_BIT if np.isnan(cleaned[row]) else code


@compiled
def _code_categories(values: Floats, tables: Array, codes: Array) -> None:
    """Fill one row of codes from each table, whose last entry is for all other values."""
    last, entry = tables.shape[1] - 1, np.empty(BLOCK_ROWS, np.uint32)
    for row in range(BLOCK_ROWS):
        entry[row] = np.int32(values[row] if (values[row] > -1) & (values[row] < last) else last)
    for position in range(len(tables)):
        table, code_row = tables[position], codes[position]
        for row in range(BLOCK_ROWS):
            code_row[row] = table[entry[row]]


@compiled
def _leaf_after(leaf: Any, code: Any, step: tuple[Any, ...]) -> Any:
    """Return the leaf that a row is in after one step."""
    mask, limit, old_leaf, new_leaf = step
    return new_leaf if (leaf == old_leaf) & (np.int8(code & mask) > limit) else leaf


@compiled
def _fields(step: Any) -> tuple[Any, ...]:
    """Return a step's fields as values, which the compiler need not read again for each row."""
    return step.mask, step.limit, step.old_leaf, step.new_leaf


@compiled
def _take_steps(steps: Array, codes: Array, leaves: Array) -> None:
    """Let each step in turn move some rows of one leaf to a new one."""
    for first in range(0, len(steps), STEPS_AT_ONCE):
        a, b = steps[first], steps[first + 1]
        codes_a, codes_b, step_a, step_b = a.code_row, b.code_row, _fields(a), _fields(b)
        for row in range(BLOCK_ROWS):
            leaf = _leaf_after(leaves[row], codes[codes_a, row], step_a)
            leaves[row] = _leaf_after(leaf, codes[codes_b, row], step_b)


@cached(compiled)
def sweep(
    buffer: Floats,
    row_count: int,
    codings: Array,
    thresholds: Floats,
    category_tables: Array,
    pieces: Array,
    steps: Array,
    leaf_values: Floats,
    model_ends: Ints,
) -> Floats:
    """Return each model's sums, by applying every split to a whole block of rows at once.

    `buffer` is used columns by rows, and its first `row_count` rows are scored. The other
    arguments are the fields of `SweepTables`.
    """
    sums = np.zeros((len(model_ends), buffer.shape[1]))
    last_coding = codings[-1]
    code_rows = last_coding.first_code_row + last_coding.code_row_count
    codes = np.empty((code_rows, BLOCK_ROWS), np.uint8)
    # The rows' leaves in the latest pieces, in a ring that is long enough to hold their parents.
    ring_size = UNROLLED * (pieces["parent_distance"].max() // UNROLLED + 1)
    ring = np.empty((ring_size, BLOCK_ROWS), np.uint8)
    for first in range(0, row_count, BLOCK_ROWS):
        for coding in codings:
            values = buffer[coding.used_column, first : first + BLOCK_ROWS]
            target = codes[coding.first_code_row :]
            if coding.kind == CATEGORY:
                tables = category_tables[coding.start : coding.end]
                _code_categories(values, tables.reshape(coding.code_row_count, -1), target)
            else:
                _code_numbers(
                    values,
                    thresholds[coding.start : coding.end],
                    coding.kind == ZERO_IS_MISSING,
                    target[0],
                    target[1],
                )
        for model in range(len(model_ends)):
            total = sums[model, first : first + BLOCK_ROWS]
            model_start = model_ends[model - 1] if model else 0
            for first_piece in range(model_start, model_ends[model], UNROLLED):
                for position in range(first_piece, first_piece + UNROLLED):
                    piece = pieces[position]
                    leaves = ring[position % ring_size]
                    parent_leaves = ring[(position - piece.parent_distance) % ring_size]
                    entry_leaf = piece.entry_leaf
                    if piece.parent_distance:
                        for row in range(BLOCK_ROWS):
                            leaves[row] = 0 if parent_leaves[row] == entry_leaf else OUTSIDE
                    else:
                        leaves[:] = 0
                    _take_steps(steps[piece.first_step : piece.end_step], codes, leaves)
                _add_leaves(leaf_values[first_piece:], ring[first_piece % ring_size :], total)
    return sums[:, :row_count]


@compiled
def _add_leaves(values: Floats, leaves: Array, total: Floats) -> None:
    """Add the leaves of four pieces one after another, which is LightGBM's order of addition."""
    for row in range(BLOCK_ROWS):
        after_two = total[row] + values[0, leaves[0, row]] + values[1, leaves[1, row]]
        total[row] = after_two + values[2, leaves[2, row]] + values[3, leaves[3, row]]
