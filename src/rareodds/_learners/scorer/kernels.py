"""The loops that Numba compiles. Importing this module is what starts Numba.

Its cache is renewed when this file changes, so touch it after changing a constant that it imports.
"""

from collections.abc import Callable
from typing import Any

import numba
import numpy as np

from rareodds._core.types import Array, Floats, Ints
from rareodds._learners.plain_trees import ZERO
from rareodds._learners.scorer.layout import BLOCK, CATEGORY, GROUP, OUTSIDE, ZERO_IS_GAP

# A value is compared with so many thresholds outright. Beyond that a binary search is quicker.
_COMPARED = 16


def compiled(function: Callable[..., Any]) -> Any:
    """Threads are Python's own: Numba's pools are either unsafe to share or unsafe to fork."""
    try:
        return numba.njit(function, nogil=True, cache=True, error_model="numpy")
    except RuntimeError:
        # No folder can be written to, so each process compiles for itself.
        return numba.njit(function, nogil=True, error_model="numpy")


@compiled
def gather(matrix: Array, used: Ints, values: Floats) -> None:
    """Copy some columns of a matrix into the rows of `values`."""
    for first in range(0, len(matrix), 64):
        rows = matrix[first : first + 64]
        for at in range(len(used)):
            source, target = rows[:, used[at]], values[at, first:]
            for row in range(len(rows)):
                target[row] = source[row]


@numba.njit(inline="always")  # type: ignore[untyped-decorator]
def goes_right(node: Any, v: float, words: Array) -> Any:
    """The side to which a split sends a value."""
    if node.kind == CATEGORY:
        # LightGBM cuts a code's fraction off, so -0.5 is 0.
        bit = node.first_bit + int(v) if -1 < v < node.bits else -1
        return bit < 0 or not (words[bit >> 5] >> (bit & 31)) & 1
    zero = abs(v) <= ZERO
    gap = np.isnan(v) | (zero & (node.kind == ZERO_IS_GAP))
    return (gap & node.gaps_right) | (~gap & ((0.0 if zero else v) > node.threshold))


@compiled
def _walk_row(
    x: Floats, nodes: Array, words: Array, value: Floats, roots: Ints, ends: Ints
) -> Floats:
    """Each model's sum for one row. `ends` says where each model's trees end.

    The row goes down all trees at once, level by level, so that no step waits for the last.
    """
    at, active = roots.copy(), np.flatnonzero(roots >= 0)
    count = len(active)
    while count:
        kept = 0
        for place in range(count):
            # Unsigned positions spare the test for negative ones.
            tree = np.uint64(active[place])
            node = nodes[np.uint64(at[tree])]
            right = goes_right(node, x[node.feature], words)
            at[tree] = child = node.children[np.uint8(right)]
            active[np.uint64(kept)] = tree
            kept += child >= 0
        count = kept
    sums = np.zeros(len(ends))
    for model in range(len(ends)):
        total = 0.0
        for own in range(ends[model - 1] if model else 0, ends[model]):
            total += value[~at[own]]
        sums[model] = total
    return sums


@compiled
def walk(
    rows: Floats, nodes: Array, words: Array, value: Floats, roots: Ints, ends: Ints
) -> Floats:
    """Each model's sum for each row."""
    sums = np.empty((len(ends), len(rows)))
    for row in range(len(rows)):
        own = _walk_row(rows[row], nodes, words, value, roots, ends)
        for model in range(len(ends)):
            sums[model, row] = own[model]
    return sums


@compiled
def _rank(x: Floats, cuts: Floats, zero_is_gap: bool, gaps_left: Array, gaps_right: Array) -> None:
    """Count the thresholds below each value. A gap is 0 in one coding and 255 in the other.

    The number of `cuts` is a power of two, and the last is infinite.
    """
    flushed, count = np.empty(BLOCK), np.zeros(BLOCK, np.uint64)
    zero = np.nan if zero_is_gap else 0.0
    for row in range(BLOCK):
        flushed[row] = zero if abs(x[row]) <= ZERO else x[row]
    stride = max(len(cuts) // _COMPARED, 1)
    marks = cuts[stride - 1 :: stride]
    for first in range(0, len(marks), 2 * GROUP):
        a, b, c, d, e, f, g, h = marks[first : first + 2 * GROUP]
        for row in range(BLOCK):
            v = flushed[row]
            count[row] += np.uint64(
                (v > a) + (v > b) + (v > c) + (v > d) + (v > e) + (v > f) + (v > g) + (v > h)
            )
    while stride > 1:
        # Each round halves the stretch between two marks, with no branch.
        middles = cuts[stride // 2 - 1 :: stride].copy()
        stride //= 2
        for row in range(BLOCK):
            below = count[row]
            count[row] = below + below + np.uint64(flushed[row] > middles[below])
    for row in range(BLOCK):
        gaps_left[row] = count[row]
        gaps_right[row] = 255 if np.isnan(flushed[row]) else count[row]


@compiled
def _look_up(x: Floats, tables: Array, codes: Array) -> None:
    """A table gives each category a bit for each of eight sets. Its last entry is for the rest."""
    last, index = tables.shape[1] - 1, np.empty(BLOCK, np.uint32)
    for row in range(BLOCK):
        index[row] = np.int32(x[row] if (x[row] > -1) & (x[row] < last) else last)
    for at in range(len(tables)):
        table, own = tables[at], codes[at]
        for row in range(BLOCK):
            own[row] = table[index[row]]


@compiled
def _step(leaf: Any, code: Any, step: tuple[Any, ...]) -> Any:
    mask, cut, old, new = step
    return new if (leaf == old) & (np.uint8(code & mask) > cut) else leaf


@compiled
def _held(step: Any) -> tuple[Any, ...]:
    """A step's fields as values, which the compiler need not read again for each row."""
    return step.mask, step.cut, step.old, step.new


@compiled
def _take_steps(steps: Array, codes: Array, leaves: Array) -> None:
    """Each split in turn moves some rows of one leaf to a new one."""
    for first in range(0, len(steps), GROUP):
        a, b, c, d = steps[first], steps[first + 1], steps[first + 2], steps[first + 3]
        codes_a, codes_b, codes_c, codes_d = a.code, b.code, c.code, d.code
        step_a, step_b, step_c, step_d = _held(a), _held(b), _held(c), _held(d)
        for row in range(BLOCK):
            leaf = _step(leaves[row], codes[codes_a, row], step_a)
            leaf = _step(leaf, codes[codes_b, row], step_b)
            leaf = _step(leaf, codes[codes_c, row], step_c)
            leaves[row] = _step(leaf, codes[codes_d, row], step_d)


@compiled
def sweep(
    values: Floats,
    count: int,
    codings: Array,
    cuts: Floats,
    tables: Array,
    pieces: Array,
    steps: Array,
    value: Floats,
    ends: Ints,
) -> Floats:
    """Each model's sums for the first rows of `values`. The loops become vector instructions."""
    sums = np.zeros((len(ends), values.shape[1]))
    codes = np.empty((codings[-1].code + codings[-1].codes, BLOCK), np.uint8)
    # The leaves of the latest pieces, in a ring that is long enough to hold each one's parent.
    ring = GROUP * (pieces["back"].max() // GROUP + 1)
    leaves = np.empty((ring, BLOCK), np.uint8)
    for first in range(0, count, BLOCK):
        for coding in codings:
            x, own = values[coding.column, first : first + BLOCK], codes[coding.code :]
            if coding.kind == CATEGORY:
                _look_up(x, tables[coding.start : coding.end].reshape(coding.codes, -1), own)
            else:
                _rank(
                    x, cuts[coding.start : coding.end], coding.kind == ZERO_IS_GAP, own[0], own[1]
                )
        for model in range(len(ends)):
            total = sums[model, first : first + BLOCK]
            for group in range(ends[model - 1] if model else 0, ends[model], GROUP):
                for at in range(group, group + GROUP):
                    piece = pieces[at]
                    leaf, parent, door = (
                        leaves[at % ring],
                        leaves[(at - piece.back) % ring],
                        piece.door,
                    )
                    if piece.back:
                        for row in range(BLOCK):
                            leaf[row] = 0 if parent[row] == door else OUTSIDE
                    else:
                        leaf[:] = 0
                    _take_steps(steps[piece.start : piece.end], codes, leaf)
                _add_leaves(value[group:], leaves[group % ring :], total)
    return sums[:, :count]


@compiled
def _add_leaves(value: Floats, leaves: Array, total: Floats) -> None:
    """One piece after another, which is LightGBM's order of addition."""
    for row in range(BLOCK):
        two = total[row] + value[0, leaves[0, row]] + value[1, leaves[1, row]]
        total[row] = two + value[2, leaves[2, row]] + value[3, leaves[3, row]]
