"""One LightGBM model, held as its text so that scoring needs no LightGBM."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy.special import expit

from rareodds._learners.trees.native_text import native_text, validate_header
from rareodds._learners.trees.parsing import Fields, count_features, parse_header, parse_trees
from rareodds._learners.trees.plain_trees import PlainTrees
from rareodds._learners.trees.rewriting import with_columns_moved, with_output_scaled
from rareodds._support.pickling import Picklable
from rareodds._support.types import Floats

if TYPE_CHECKING:
    import lightgbm as lgb

#: The rows to give LightGBM at a time: enough that a call's fixed cost is lost among them.
LIGHTGBM_BLOCK_ROWS = 2048


@dataclass(frozen=True, eq=False, repr=False)
class TreeModel(Picklable):
    """A model whose trees add up to a raw score, which its objective turns into a prediction."""

    text: str

    @cached_property
    def trees(self) -> PlainTrees:
        """The trees as validated arrays."""
        return parse_trees(self.text)

    @cached_property
    def count(self) -> int:
        """The number of trees."""
        return self.text.count("\nTree=")

    @property
    def width(self) -> int:
        """The number of matrix columns that it reads."""
        return count_features(self._header)

    def with_columns_at(self, positions: Sequence[int]) -> "TreeModel":
        """Return the same trees for a matrix in which each column has moved to its position."""
        moved = TreeModel(with_columns_moved(self.text, positions))
        # This fills the cache of `trees`, since a forest's text is slow to parse a second time.
        vars(moved)["trees"] = replace(self.trees, feature=np.array(positions)[self.trees.feature])
        return moved

    def scaled(self, factor: float) -> "TreeModel":
        """Return the same trees with each leaf's value times `factor`."""
        return TreeModel(with_output_scaled(self.text, factor))

    def validate(self, width: int, raw: bool) -> None:
        """Raise a ValueError unless it is a sound model of `width` matrix columns.

        `raw` says whether its raw score will be used, or its prediction.
        """
        validate_header(self.text)
        if self.width != width or self.count == 0 or len(self.trees) != self.count:
            raise ValueError("the trees don't match the schema")
        # Each of these calls reads a further part of the text, and raises if that is damaged.
        if not self.is_plain(raw):
            native_text(self.text)
        self.gains()
        self.training_rows()

    def is_plain(self, raw: bool) -> bool:
        """Whether its raw score, or else its prediction, can be worked out without LightGBM."""
        if not raw:
            has_sigmoid = self._sigmoid_slope is not None
            if not has_sigmoid and self._header.get("objective") != "regression":
                return False
        gives_one_score = self._header.get("num_tree_per_iteration") == "1"
        return gives_one_score and self.count > 0 and "\nis_linear=1" not in self.text

    def prediction(self, raw: Any, sigmoid: Callable[[Any], Any] = expit) -> Any:
        """Return what LightGBM predicts from this raw score."""
        if "average_output" in self._header:
            raw = raw / float(self.count)
        if self._sigmoid_slope is None:
            return raw
        return sigmoid(raw * self._sigmoid_slope)

    def by_lightgbm(self, matrix: Any, raw: bool) -> Any:
        """Return LightGBM's own raw scores, or else its predictions."""
        # LightGBM's own threads would hang after a fork.
        return self._booster.predict(matrix, raw_score=raw, num_threads=1)

    def leaves(self, matrix: Any) -> Any:
        """Return the leaf that each row reaches in each tree."""
        return self._booster.predict(matrix, pred_leaf=True, num_threads=1)

    def gains(self) -> Floats:
        """Return the total gain of the splits on each matrix column."""
        split_gains = self._non_negative_numbers("split_gain")
        return np.bincount(self.trees.feature, split_gains, self.width).astype(float)

    def training_rows(self) -> Floats:
        """Return how many training rows each leaf held, or 1 for each if the text doesn't say."""
        row_counts = self._non_negative_numbers("leaf_count")
        leaf_count = len(self.trees.value)
        return row_counts if len(row_counts) == leaf_count else np.ones(leaf_count)

    def _non_negative_numbers(self, key: str) -> Floats:
        """Return the numbers that all the trees list under one key, made finite."""
        words = " ".join(re.findall(rf"\n{key}=(.*)", self.text)).split()
        numbers = np.nan_to_num(np.array(words, float))
        # LightGBM holds a gain as a 32-bit float, so a larger one is infinite.
        return np.asarray(numbers.clip(0, np.finfo(np.float32).max))

    @cached_property
    def _booster(self) -> "lgb.Booster":
        import lightgbm as lgb

        # Parsing checks the trees, which native code would trust.
        if len(self.trees) != self.count:
            raise ValueError("the trees are incomplete")
        return lgb.Booster(model_str=native_text(self.text))

    @cached_property
    def _header(self) -> Fields:
        return parse_header(self.text)

    @cached_property
    def _sigmoid_slope(self) -> float | None:
        """The slope of the sigmoid that turns its raw score into a prediction, if one does."""
        objective = self._header.get("objective", "")
        if objective == "cross_entropy":
            return 1.0
        binary = re.fullmatch(r"binary sigmoid:(\S+)", objective)
        return float(binary[1]) if binary else None
