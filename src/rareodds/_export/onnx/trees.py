"""Adding up the leaves of trees in ONNX, in a way that every supported runtime gets right.

The TreeEnsemble operator can split on a set of codes. But before version 1.26, ONNX Runtime copies
such a split's subtree for each code, and may never finish loading. So each set becomes a column of
the matrix, which is positive for the rows in the set, and every split is one on a threshold.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum

import numpy as np
from onnx import TensorProto

from rareodds._export.onnx.graph import ML, Graph, Output, Tensor, constant
from rareodds._learners.trees.plain_trees import ZERO, Missing, PlainTrees
from rareodds._support.types import Array, Ints

# The TreeEnsemble operator's mode for a split on "at most this threshold".
_BRANCH_LEQ = 0
# ONNX Runtime 1.21 to 1.23 take a root for a leaf if both its children have the same number, though
# one is a leaf and the other a split. That split is the next after the root, and a tree's leaves
# are numbered from its root's number at least. With so many unused leaves in front, the two differ.
_UNUSED_LEAVES = 2
# Trees may have thousands of sets. So rows are scored in batches whose matrix has so many cells,
# which is 8 MB.
_CELLS_PER_BATCH = 1 << 20
# A table stores whether a code is in a set as one bit, and these are the bits of a byte.
_BITS = np.array([128, 64, 32, 16, 8, 4, 2, 1], np.uint8)


class _Reading(IntEnum):
    """The ways in which a split may read a matrix column."""

    NUMBER = 0
    ZERO_IS_MISSING = 1
    CATEGORY_CODE = 2


@dataclass(frozen=True)
class _CodeSets:
    """The distinct sets of codes that splits test one column for."""

    #: The column's position in the matrix.
    column: int
    #: The splits on the column, and the number of each one's set.
    splits: Ints
    set_of_split: Ints
    #: The codes that are in any set.
    codes: Ints
    #: Each code's bits, packed into bytes. A last row of zeros stands for any other code.
    table: Array

    @classmethod
    def of(cls, trees: PlainTrees, column: int, splits: Ints) -> "_CodeSets":
        """Gather the sets of these splits."""
        number_by_set: dict[tuple[int, ...], int] = {}
        set_of_split = [
            number_by_set.setdefault(tuple(trees.codes(split).tolist()), len(number_by_set))
            for split in splits.tolist()
        ]
        codes = np.unique([code for code_set in number_by_set for code in code_set])
        byte_count = -(-len(number_by_set) // len(_BITS))
        table = np.zeros((len(codes) + 1, 1, byte_count), np.uint8)
        for code_set, number in number_by_set.items():
            bit, byte = divmod(number, byte_count)
            table[np.searchsorted(codes, code_set), 0, byte] |= _BITS[bit]
        return cls(column, splits, np.array(set_of_split), codes, table)

    @property
    def width(self) -> int:
        """The number of columns that `memberships` gives, the last few of which may be unused."""
        return len(_BITS) * int(self.table.shape[2])

    def memberships(self, matrix: Tensor) -> Tensor:
        """A column for each set, which is positive for the rows in the set and 0 for the others."""
        position = matrix.op("Gather", self.column, axis=1).op(
            "LabelEncoder",
            domain=ML,
            keys_tensor=constant(self.codes.astype(float)),
            values_tensor=constant(np.arange(len(self.codes), dtype=np.int64)),
            default_tensor=constant([len(self.codes)]),
        )
        bits = position.look_up(self.table).op("BitwiseAnd", _BITS[:, None])
        return bits.op("Flatten").doubles()


def leaf_sums(trees: PlainTrees, tree_counts: Sequence[int], columns: Sequence[Tensor]) -> Tensor:
    """The sum of the leaves that each row reaches, in a column for each model.

    The models' trees follow each other in `trees`, and `tree_counts` says how many each has.
    """
    matrix_columns, split_columns = _columns_for_splits(trees, columns)
    graph = columns[0].graph
    matrix = graph.side_by_side(matrix_columns)
    if not trees.is_category.any():
        return _tree_ensemble(trees, tree_counts, matrix, split_columns)

    body = Graph(graph.numbers)
    batch = body.input(body.new_name(), TensorProto.DOUBLE, (None, None))
    parts = [batch]
    width = len(matrix_columns)
    for column in np.unique(split_columns[trees.is_category]).tolist():
        sets = _CodeSets.of(trees, column, np.flatnonzero(split_columns == column))
        parts.append(sets.memberships(batch))
        split_columns[sets.splits] = width + sets.set_of_split
        width += sets.width
    sums = _tree_ensemble(trees, tree_counts, body.side_by_side(parts), split_columns)
    return _in_batches(matrix, sums, most_rows=max(_CELLS_PER_BATCH // width, 1))


def _in_batches(matrix: Tensor, batch_result: Tensor, most_rows: int) -> Tensor:
    """Run the graph of `batch_result` on the matrix's rows, a batch at a time."""
    body = batch_result.graph
    outputs = {body.new_name(): Output(batch_result, TensorProto.DOUBLE, (None, None))}
    rows = matrix.op("Shape", end=1)
    # All batches must be of one size, so the last is filled up with rows of zeros.
    at_least_one_row = rows.op("Max", 1)
    batch_count = (at_least_one_row + (most_rows - 1)) / most_rows
    batch_rows = (at_least_one_row + batch_count - 1) / batch_count
    padding = matrix.graph.node("Concat", [[0, 0], batch_count * batch_rows - rows, [0]], axis=0)[0]
    shape = batch_count.op("Concat", batch_rows, [-1], axis=0)
    batches = matrix.op("Pad", padding).op("Reshape", shape)
    results = batches.op("Scan", body=body.finished("batch", outputs), num_scan_inputs=1)
    return results.op("Flatten", axis=2).op("Slice", [0], rows, [0])


def _tree_ensemble(
    trees: PlainTrees, tree_counts: Sequence[int], matrix: Tensor, split_columns: Ints
) -> Tensor:
    """The operator that walks the trees. A split on categories reads the column of its set."""
    # The rows in a split's set go left, and they are those above the threshold.
    if_at_most = np.where(trees.is_category, trees.right, trees.left)
    if_above = np.where(trees.is_category, trees.left, trees.right)
    thresholds = np.where(trees.is_category, 0.0, trees.threshold)

    # The operator needs a split in every tree. A tree of one leaf gets an extra one, at the end,
    # between that leaf and a copy of it. Leaves are written as negative numbers, ~leaf.
    is_single_leaf = trees.roots < 0
    single_leaves = ~trees.roots[is_single_leaf]
    extra = np.arange(len(single_leaves))
    roots = trees.roots.copy()
    roots[is_single_leaf] = len(split_columns) + extra
    if_at_most = np.append(if_at_most, ~single_leaves)
    if_above = np.append(if_above, ~(len(trees.value) + extra))

    def for_all_splits(by_split: Array) -> Array:
        """Add zeros for the extra splits."""
        return np.pad(by_split, (0, len(single_leaves)))

    def for_all_leaves(by_leaf: Array) -> Array:
        """Add zeros for the unused leaves, and the copies of the single ones."""
        return np.pad(np.append(by_leaf, by_leaf[single_leaves]), (_UNUSED_LEAVES, 0))

    def numbers_of(children: Ints) -> Ints:
        return np.where(children < 0, ~children + _UNUSED_LEAVES, children)

    model_of_tree = np.repeat(np.arange(len(tree_counts)), tree_counts)
    missing_goes_left = for_all_splits(trees.missing_goes_left)
    return matrix.op(
        "TreeEnsemble",
        domain=ML,
        n_targets=len(tree_counts),
        tree_roots=roots.tolist(),
        nodes_featureids=for_all_splits(split_columns).tolist(),
        nodes_modes=constant(np.full(len(if_above), _BRANCH_LEQ, np.uint8)),
        nodes_splits=constant(for_all_splits(thresholds)),
        nodes_missing_value_tracks_true=missing_goes_left.astype(int).tolist(),
        nodes_truenodeids=numbers_of(if_at_most).tolist(),
        nodes_trueleafs=(if_at_most < 0).astype(int).tolist(),
        nodes_falsenodeids=numbers_of(if_above).tolist(),
        nodes_falseleafs=(if_above < 0).astype(int).tolist(),
        leaf_targetids=for_all_leaves(np.repeat(model_of_tree, trees.leaf_counts)).tolist(),
        leaf_weights=constant(for_all_leaves(trees.value)),
    )


def _columns_for_splits(trees: PlainTrees, columns: Sequence[Tensor]) -> tuple[list[Tensor], Ints]:
    """The columns that the splits read, and each split's position among them.

    A matrix column appears once for each way in which some split reads it.
    """
    readings = np.full(len(trees.feature), _Reading.NUMBER)
    readings[trees.missing == Missing.ZERO_OR_NAN] = _Reading.ZERO_IS_MISSING
    readings[trees.is_category] = _Reading.CATEGORY_CODE
    # Each pair of a column and a reading is numbered, so that the distinct pairs can be found.
    pairs, split_columns = np.unique(len(_Reading) * trees.feature + readings, return_inverse=True)
    as_read = []
    for pair in pairs.tolist():
        column, reading = divmod(pair, len(_Reading))
        as_read.append(_read(columns[column], _Reading(reading)))
    if not as_read:
        # Trees without any split still need an input, to tell the number of rows.
        as_read = [columns[0]]
    return as_read, split_columns


def _read(x: Tensor, reading: _Reading) -> Tensor:
    """A matrix column as LightGBM sees it at a split."""
    if reading == _Reading.CATEGORY_CODE:
        # A code's fraction is dropped, and adding 0 turns the -0 that this can leave into 0.
        whole = x.op("Sign") * x.op("Abs").op("Floor") + 0.0
        return whole.filled(-1.0)
    counts_as_zero = x.op("Abs").op("LessOrEqual", ZERO)
    if reading == _Reading.ZERO_IS_MISSING:
        return counts_as_zero.where(np.nan, x)
    return counts_as_zero.where(0.0, x)
