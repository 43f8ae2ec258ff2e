"""Plain trees as the tables that the kernels read."""

from typing import Any, NamedTuple

import numpy as np

from rareodds._learners.trees.plain_trees import WORD_BITS, Missing, PlainTrees
from rareodds._learners.trees.scorer.pieces import OUTSIDE, Pieces
from rareodds._support.types import Array, Floats, Ints

#: The rows that are scored together. Their codes then stay in the processor's first cache.
BLOCK_ROWS = 512
#: The steps that one pass over a block takes. The fields of more would not fit the registers.
STEPS_AT_ONCE = 2
#: The pieces whose leaves one pass over a block adds up. The kernels spell this many out.
UNROLLED = 4

#: A split on a number, for which only NaN is missing.
NUMBER = 0
#: A split on a number, for which 0 is missing too.
ZERO_IS_MISSING = 1
#: A split on a set of categories.
CATEGORY = 2
_KIND_COUNT = 3

#: The code of a missing value where it goes right. It is above every count of thresholds that a
#: step compares with.
MISSING_CODE = 255
#: Codes are stored with this bit flipped, and compared as signed bytes. The order is then that of
#: unsigned bytes, which most processors need two instructions to compare.
SIGN_BIT = 128
# A coding counts thresholds in a byte.
_MAX_THRESHOLDS = 255
# The mask of a step that compares a whole code.
_ALL_BITS = 255
# A category's code has one bit for each of this many sets.
_SETS_PER_CODE = 8

_SPLIT = np.dtype(
    [
        ("threshold", "f8"),
        ("children", "i4", 2),
        ("feature", "u4"),
        # The feature's position among those that any split uses.
        ("used_column", "u4"),
        # Where its set of categories lies among the bits of `PlainTrees.words`.
        ("first_bit", "u4"),
        ("bit_count", "u4"),
        ("kind", "u1"),
        ("missing_goes_right", "?"),
    ],
    align=True,
)
_STEP = np.dtype(
    [("code_row", "u4"), ("mask", "u1"), ("limit", "i1"), ("old_leaf", "u1"), ("new_leaf", "u1")]
)
_PIECE = np.dtype(
    [
        ("first_step", "i8"),
        ("end_step", "i8"),
        # How many pieces earlier its parent lies. It is 0 for the top piece of a tree.
        ("parent_distance", "i8"),
        ("entry_leaf", "u1"),
    ],
    align=True,
)
_CODING = np.dtype(
    [
        ("used_column", "i8"),
        ("kind", "i8"),
        # Its part of the thresholds, or of the category tables.
        ("start", "i8"),
        ("end", "i8"),
        # The rows of codes that it fills.
        ("first_code_row", "i8"),
        ("code_row_count", "i8"),
    ]
)


def split_records(trees: PlainTrees) -> Array:
    """Return one record for each split, with all that is needed to send a row left or right."""
    splits = np.zeros(len(trees.feature), _SPLIT)
    splits["threshold"] = trees.threshold
    splits["children"] = np.column_stack([trees.left, trees.right])
    splits["feature"] = trees.feature
    splits["used_column"] = np.unique(trees.feature, return_inverse=True)[1]
    splits["first_bit"] = WORD_BITS * trees.word_start[:-1]
    splits["bit_count"] = WORD_BITS * np.diff(trees.word_start)
    kind_of_number = np.where(trees.missing == Missing.ZERO_OR_NAN, ZERO_IS_MISSING, NUMBER)
    splits["kind"] = np.where(trees.is_category, CATEGORY, kind_of_number)
    splits["missing_goes_right"] = ~trees.missing_goes_left
    return splits


class SweepTables(NamedTuple):
    """Trees as steps on bytes, with no branch and no pointer.

    A *coding* turns a column's values into one-byte codes. A *step* is a split: it moves those rows
    of `old_leaf` for which ``code & mask > limit`` to `new_leaf`.

    Leaves are numbered in a byte, so a large tree is divided into `Pieces`. A row enters a piece if
    it ended in the `entry_leaf` of the piece's parent. It gets its value from the last piece that
    it enters, and 0 from all the others.

    Steps and pieces are padded with ones that do nothing, so that every pass has its full number.
    """

    codings: Array
    thresholds: Floats
    category_tables: Array
    pieces: Array
    steps: Array
    #: Pieces by leaf numbers.
    leaf_values: Floats
    #: Where each model's pieces end.
    model_ends: Ints

    @classmethod
    def of(cls, trees: PlainTrees, splits: Array, tree_ends: Ints) -> "SweepTables":
        """Lay out models whose trees end at `tree_ends`. There must be a split among them."""
        pieces = Pieces.of(trees)

        # Each model's pieces are followed by its padding, which moves the later models along.
        pieces_per_model = np.diff(np.searchsorted(pieces.tree, tree_ends), prepend=0)
        padded_per_model = _padded(pieces_per_model, UNROLLED)
        padding = padded_per_model - pieces_per_model
        padding_before = np.repeat(np.cumsum(padding) - padding, pieces_per_model)
        piece_position = np.arange(len(pieces.tree)) + padding_before
        piece_of_split = piece_position[pieces.piece_of_split]

        piece_records = np.zeros(padded_per_model.sum(), _PIECE)
        splits_per_piece = np.bincount(piece_of_split, minlength=len(piece_records))
        steps_per_piece = _padded(splits_per_piece, STEPS_AT_ONCE)
        piece_records["end_step"] = np.cumsum(steps_per_piece)
        piece_records["first_step"] = piece_records["end_step"] - steps_per_piece
        parent_distance = piece_position - piece_position[pieces.parent]
        piece_records["parent_distance"][piece_position] = parent_distance
        piece_records["entry_leaf"][piece_position] = pieces.entry_leaf

        # No row is ever outside a piece unless some tree has several.
        highest_leaf = OUTSIDE if parent_distance.any() else steps_per_piece.max()
        leaf_values = np.zeros((len(piece_records), highest_leaf + 1))
        leaf_values[piece_position[pieces.piece_of_leaf], pieces.leaf_number] = trees.value

        steps = np.zeros(steps_per_piece.sum(), _STEP)
        step_of_split = piece_records["first_step"][piece_of_split] + pieces.new_leaf - 1
        steps["old_leaf"][step_of_split] = pieces.divided_leaf
        steps["new_leaf"][step_of_split] = pieces.new_leaf
        coder = _Coder(trees, splits)
        for alike in _splits_by_column_and_kind(splits):
            comparison = coder.add_column(alike)
            steps["code_row"][step_of_split[alike]] = comparison.code_row
            steps["mask"][step_of_split[alike]] = comparison.mask
            flipped_limit = comparison.limit ^ (comparison.mask & SIGN_BIT)
            steps["limit"][step_of_split[alike]] = np.uint8(flipped_limit).view(np.int8)

        return cls(
            codings=np.array(coder.codings, _CODING),
            thresholds=np.concatenate(coder.thresholds),
            category_tables=np.concatenate(coder.category_tables),
            pieces=piece_records,
            steps=steps,
            leaf_values=leaf_values,
            model_ends=np.cumsum(padded_per_model),
        )


def _splits_by_column_and_kind(splits: Array) -> list[Ints]:
    """Return the positions of the splits, in sets that can share a coding."""
    key = _KIND_COUNT * splits["used_column"].astype(np.intp) + splits["kind"]
    order = np.argsort(key, kind="stable")
    return np.split(order, np.flatnonzero(np.diff(key[order])) + 1)


class _Comparison(NamedTuple):
    """For some splits, the test ``codes[code_row] & mask > limit`` that sends a row right."""

    code_row: Ints
    mask: Ints | int
    limit: Ints | int


class _Coder:
    """Collects the codings of the columns, with the thresholds and tables that they read."""

    def __init__(self, trees: PlainTrees, splits: Array) -> None:
        self._trees = trees
        self._splits = splits
        self.codings: list[tuple[int, ...]] = []
        self.thresholds = [np.empty(0)]
        self.category_tables = [np.empty(0, np.uint8)]
        self._code_rows = 0
        self._threshold_entries = 0
        self._table_entries = 0

    def add_column(self, alike: Ints) -> _Comparison:
        """Add the codings for these splits, which are of one kind and on one column."""
        if self._trees.is_category[alike[0]]:
            return self._add_categories(alike)
        return self._add_numbers(alike)

    def _add_numbers(self, alike: Ints) -> _Comparison:
        """A value's code is the number of thresholds below it.

        Each coding fills two rows: one for the splits that send missing values left, and one for
        those that send them right. A column with many thresholds needs several codings.
        """
        distinct, rank = np.unique(self._trees.threshold[alike], return_inverse=True)
        coding, rank_in_coding = np.divmod(rank, _MAX_THRESHOLDS)
        row_in_coding = self._splits["missing_goes_right"][alike].astype(np.intp)
        code_row = self._code_rows + 2 * coding + row_in_coding
        for first in range(0, len(distinct), _MAX_THRESHOLDS):
            thresholds = distinct[first : first + _MAX_THRESHOLDS]
            # The kernel's search needs a power of two of them, of which the last is infinite.
            size = max(1 << len(thresholds).bit_length(), 2 * UNROLLED)
            padded = np.full(size, np.inf)
            padded[: len(thresholds)] = thresholds
            self.thresholds.append(padded)
            self._add_coding(alike[0], self._threshold_entries, size, code_rows=2)
            self._threshold_entries += size
        return _Comparison(code_row, _ALL_BITS, rank_in_coding)

    def _add_categories(self, alike: Ints) -> _Comparison:
        """A category's code has one bit for each of eight sets, which is 1 if it goes right."""
        sets, set_number = np.unique(self._padded_words(alike), axis=0, return_inverse=True)
        goes_left = np.unpackbits(sets.view(np.uint8), axis=1, bitorder="little")
        # One more entry stands for the missing values and for the codes beyond the sets.
        goes_left = np.pad(goes_left, ((0, 0), (0, 1)))
        tables = ~np.packbits(goes_left, axis=0, bitorder="little")
        table, bit = np.divmod(set_number, _SETS_PER_CODE)
        code_row = self._code_rows + table
        self.category_tables.append(tables.ravel() ^ np.uint8(SIGN_BIT))
        self._add_coding(alike[0], self._table_entries, tables.size, code_rows=len(tables))
        self._table_entries += tables.size
        return _Comparison(code_row, 1 << bit, 0)

    def _padded_words(self, alike: Ints) -> Array:
        """Return each split's set of categories as a row of words, all of one length."""
        word_counts = self._splits["bit_count"][alike] // WORD_BITS
        offsets = np.arange(word_counts.max())
        present = offsets < word_counts[:, None]
        positions = self._trees.word_start[alike, None] + offsets
        words = np.zeros((len(alike), len(offsets)), "<u4")
        words[present] = self._trees.words[positions[present]]
        return words

    def _add_coding(self, split: int, start: int, entries: int, code_rows: int) -> None:
        record = self._splits[split]
        column, kind = int(record["used_column"]), int(record["kind"])
        self.codings.append((column, kind, start, start + entries, self._code_rows, code_rows))
        self._code_rows += code_rows


def _padded(count: Any, multiple: int) -> Any:
    """Round up to a multiple."""
    return (count + multiple - 1) // multiple * multiple
