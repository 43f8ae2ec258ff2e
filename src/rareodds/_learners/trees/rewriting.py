"""Rewriting LightGBM's text of a model: for another order of the columns, or another scale."""

import re
from collections.abc import Sequence

import numpy as np

# Each of these matches a line in three parts: its key, a list, and what follows the list.
# The lists that name columns by their numbers.
_COLUMN_NUMBERS = re.compile(
    r"(\nsplit_feature=|\n\[categorical_feature: |\nColumn_)([\d ,]+)([=\]]?)"
)
# The lists that have an entry for each column, in the header and among the parameters.
_ENTRIES_IN_HEADER = re.compile(r"(\nfeature_infos=|\nmonotone_constraints=)(.+)()")
_ENTRIES_IN_PARAMETERS = re.compile(r"(\n\[monotone_constraints: )(.+)(\])")
# The lists that change with the scale of the output. Gains do too, so that importances follow it.
_SCALED_LISTS = re.compile(r"(\n(?:leaf_value|internal_value|split_gain)=)(.+)")
# The trees' lengths in bytes, which other numbers change. LightGBM can read a text without them.
_TREE_SIZES = re.compile(r"\ntree_sizes=.*")


def with_columns_moved(text: str, positions: Sequence[int]) -> str:
    """Return the text of a model that was grown here, with each column at its new position."""
    new_number = {str(old): str(new) for old, new in enumerate(positions)}
    old_positions = np.argsort(positions).tolist()

    def renumbered(line: re.Match[str]) -> str:
        key, numbers, end = line.groups()
        separator = _separator(key)
        return key + separator.join(map(new_number.__getitem__, numbers.split(separator))) + end

    def reordered(line: re.Match[str]) -> str:
        key, listed, end = line.groups()
        entries = listed.split(_separator(key))
        return key + _separator(key).join(entries[old] for old in old_positions) + end

    text = _TREE_SIZES.sub("", text, count=1)
    text = _COLUMN_NUMBERS.sub(renumbered, text)
    return _ENTRIES_IN_PARAMETERS.sub(reordered, _ENTRIES_IN_HEADER.sub(reordered, text))


def with_output_scaled(text: str, factor: float) -> str:
    """Return the text of a model that was grown here, with its raw score times `factor`."""

    def scaled(line: re.Match[str]) -> str:
        key, numbers = line.groups()
        return key + " ".join(repr(factor * float(number)) for number in numbers.split())

    return _SCALED_LISTS.sub(scaled, _TREE_SIZES.sub("", text, count=1))


def _separator(key: str) -> str:
    """The parameters, which stand in brackets, have commas in their lists."""
    return "," if "[" in key else " "
