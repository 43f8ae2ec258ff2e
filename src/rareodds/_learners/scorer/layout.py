"""Plain trees as the tables that the kernels read."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from rareodds._core.types import Array, Floats, Ints
from rareodds._learners.plain_trees import Missing, PlainTrees

#: The rows that are scored together. Their codes then stay in the processor's first cache.
BLOCK = 512
#: The splits, or the pieces, that one pass over a block takes. The kernels spell this many out.
GROUP = 4
#: The kinds of split.
NUMBER, ZERO_IS_GAP, CATEGORY = range(3)
#: The leaf of the rows that don't reach a piece of a tree. Its other leaves have lower numbers.
OUTSIDE = 255
# A coding counts thresholds in a byte, and keeps 255 for gaps.
_MOST_CUTS = 255

_NODE = np.dtype(
    [
        ("threshold", "f8"),
        ("children", "i4", 2),
        ("feature", "u4"),
        ("column", "u4"),
        ("first_bit", "u4"),
        ("bits", "u4"),
        ("kind", "u1"),
        ("gaps_right", "?"),
    ],
    align=True,
)
_STEP = np.dtype([("code", "u4"), ("mask", "u1"), ("cut", "u1"), ("old", "u1"), ("new", "u1")])
_PIECE = np.dtype([("start", "i8"), ("end", "i8"), ("back", "i8"), ("door", "u1")], align=True)
_CODING = np.dtype([(name, "i8") for name in ("column", "kind", "start", "end", "code", "codes")])


def nodes_of(trees: PlainTrees) -> Array:
    """One record for each split. `column` is the feature's position among those that are used."""
    nodes = np.zeros(len(trees.feature), _NODE)
    nodes["threshold"], nodes["feature"] = trees.threshold, trees.feature
    nodes["children"] = np.column_stack([trees.left, trees.right])
    nodes["column"] = np.unique(trees.feature, return_inverse=True)[1]
    nodes["first_bit"] = 32 * trees.word_start[:-1]
    nodes["bits"] = 32 * np.diff(trees.word_start)
    on_number = np.where(trees.missing == Missing.ZERO_OR_NAN, ZERO_IS_GAP, NUMBER)
    nodes["kind"] = np.where(trees.is_category, CATEGORY, on_number)
    nodes["gaps_right"] = ~trees.gaps_left
    return nodes


class SweepTables(NamedTuple):
    """Trees as steps on bytes, with no branch and no pointer.

    A coding turns a column into rows of codes. A step moves the rows of the leaf `old` for which
    ``code & mask > cut`` to the leaf `new`. Leaves are numbered in a byte, so a large tree is cut
    into pieces. A row enters a piece by the leaf `door` of the one that lies so far `back`, and
    gets 0 from every piece but the one in which it ends. Steps and pieces are padded to multiples
    of `GROUP` with ones that do nothing.
    """

    codings: Array
    cuts: Floats
    tables: Array
    pieces: Array
    steps: Array
    #: By piece and leaf.
    value: Floats
    #: Where each model's pieces end.
    ends: Ints

    @classmethod
    def of(cls, trees: PlainTrees, nodes: Array, ends: Ints) -> "SweepTables":
        """For models whose trees end at these positions. There must be a split among them."""
        cut = _Pieces.of(trees)
        counts = np.diff(np.searchsorted(cut.tree, ends), prepend=0)
        padding = _padded(counts) - counts
        place = np.arange(len(cut.tree)) + np.repeat(np.cumsum(padding) - padding, counts)
        pieces = np.zeros(_padded(counts).sum(), _PIECE)
        sizes = _padded(np.bincount(place[cut.of_split], minlength=len(pieces)))
        pieces["end"], pieces["start"] = np.cumsum(sizes), np.cumsum(sizes) - sizes
        pieces["back"][place], pieces["door"][place] = place - place[cut.parent], cut.door
        value = np.zeros((len(pieces), OUTSIDE + 1 if pieces["back"].any() else sizes.max() + 1))
        value[place[cut.of_leaf], cut.leaf] = trees.value
        steps, coder = np.zeros(sizes.sum(), _STEP), _Coder()
        at = pieces["start"][place[cut.of_split]] + cut.new - 1
        steps["old"][at], steps["new"][at] = cut.old, cut.new
        key = 3 * nodes["column"].astype(np.intp) + nodes["kind"]
        order = np.argsort(key, kind="stable")
        for own in np.split(order, np.flatnonzero(np.diff(key[order])) + 1):
            code = coder.categories if trees.is_category[own[0]] else coder.numbers
            for name, values in zip(("code", "mask", "cut"), code(trees, nodes, own), strict=True):
                steps[name][at[own]] = values
        return cls(
            codings=np.array(coder.codings, _CODING),
            cuts=np.concatenate(coder.cuts),
            tables=np.concatenate(coder.tables),
            pieces=pieces,
            steps=steps,
            value=value,
            ends=np.cumsum(_padded(counts)),
        )


@dataclass(frozen=True, kw_only=True)
class _Pieces:
    """Trees cut into connected pieces of fewer than `OUTSIDE` splits, with parents first."""

    #: For each piece: its tree, the piece above it or else itself, and the leaf that leads in.
    tree: Ints
    parent: Ints
    door: Ints
    #: For each split: its piece, the leaf that it divides, and the one that its right side becomes.
    of_split: Ints
    old: Ints
    new: Ints
    #: For each of the trees' leaves: its piece, and its number there.
    of_leaf: Ints
    leaf: Ints

    @classmethod
    def of(cls, trees: PlainTrees) -> "_Pieces":
        count = len(trees.feature)
        levels, level = [], trees.roots[trees.roots >= 0]
        while len(level):
            levels.append(level)
            level = np.r_[trees.left[level], trees.right[level]]
            level = level[level >= 0]
        # These have an entry for each split and then, counted from the end, one for each leaf.
        piece, number = np.zeros((2, count + len(trees.value)), np.intp)
        inner_heads = _heads(trees, levels)
        heads = np.r_[trees.roots, inner_heads]
        tree = np.r_[np.arange(len(trees)), np.searchsorted(trees.start, inner_heads, "right") - 1]
        order = np.lexsort((heads, tree))
        heads, is_head = heads[order], np.zeros(len(piece), bool)
        piece[heads], is_head[heads] = np.arange(len(heads)), True
        parent = np.arange(len(heads))
        for level in levels:
            for children in (trees.left[level], trees.right[level]):
                enters = is_head[children]
                parent[piece[children[enters]]] = piece[level[enters]]
                piece[children[~enters]] = piece[level[~enters]]
        by_piece, new = np.argsort(piece[:count], kind="stable"), np.empty(count, np.intp)
        new[by_piece] = 1 + np.arange(count) - np.searchsorted(piece[by_piece], piece[by_piece])
        # A left child keeps its parent's number, and the head of a piece starts again at 0.
        for level in levels:
            number[trees.left[level]] = np.where(is_head[level], 0, number[level])
            number[trees.right[level]] = new[level]
        return cls(
            tree=tree[order],
            parent=parent,
            door=number[heads],
            of_split=piece[:count],
            old=np.where(is_head, 0, number)[:count],
            new=new,
            of_leaf=piece[: count - 1 : -1],
            leaf=number[: count - 1 : -1],
        )


def _heads(trees: PlainTrees, levels: list[Ints]) -> Ints:
    """The splits that start pieces. From the bottom up, each is the larger of two halves."""
    size, heads = np.zeros(len(trees.feature) + len(trees.value), np.intp), [np.empty(0, np.intp)]
    for level in reversed(levels):
        left, right = trees.left[level], trees.right[level]
        for _ in range(2):
            larger = np.where(size[left] > size[right], left, right)
            heads.append(larger[1 + size[left] + size[right] >= OUTSIDE])
            size[heads[-1]] = 0
        size[level] = 1 + size[left] + size[right]
    return np.concatenate(heads)


class _Coder:
    """Collects the codings. Each method gives its splits their code, mask and cut."""

    def __init__(self) -> None:
        self.codings: list[tuple[int, ...]] = []
        self.cuts, self.tables = [np.empty(0)], [np.empty(0, np.uint8)]
        self._codes = 0
        self._filled = {False: 0, True: 0}

    def numbers(self, trees: PlainTrees, nodes: Array, own: Ints) -> tuple[Ints, int, Ints]:
        """A value's code is the count of thresholds below it, once for each side of the gaps."""
        distinct, rank = np.unique(trees.threshold[own], return_inverse=True)
        code = self._codes + 2 * (rank // _MOST_CUTS) + nodes["gaps_right"][own]
        for first in range(0, len(distinct), _MOST_CUTS):
            part = distinct[first : first + _MOST_CUTS]
            cuts = np.full(max(1 << len(part).bit_length(), 2 * GROUP), np.inf)
            cuts[: len(part)] = part
            self.cuts.append(cuts)
            self._add(nodes[own[0]], len(cuts), 2)
        return code, 255, rank % _MOST_CUTS

    def categories(self, trees: PlainTrees, nodes: Array, own: Ints) -> tuple[Ints, Ints, int]:
        """A category's code has one bit for each of eight sets, which is 1 if it goes right."""
        count = nodes["bits"][own] // 32
        place = np.arange(count.max())
        words, present = np.zeros((len(own), len(place)), "<u4"), place < count[:, None]
        words[present] = trees.words[(trees.word_start[own, None] + place)[present]]
        sets, number = np.unique(words, axis=0, return_inverse=True)
        left = np.unpackbits(sets.view(np.uint8), axis=1, bitorder="little")
        tables = ~np.packbits(np.pad(left, ((0, 0), (0, 1))), axis=0, bitorder="little")
        code = self._codes + number // 8
        self.tables.append(tables.ravel())
        self._add(nodes[own[0]], tables.size, len(tables))
        return code, 1 << number % 8, 0

    def _add(self, node: Array, entries: int, codes: int) -> None:
        kind = int(node["kind"])
        start = self._filled[kind == CATEGORY]
        self.codings.append((int(node["column"]), kind, start, start + entries, self._codes, codes))
        self._filled[kind == CATEGORY] += entries
        self._codes += codes


def _padded(count: Any) -> Any:
    return -(-count // GROUP) * GROUP
