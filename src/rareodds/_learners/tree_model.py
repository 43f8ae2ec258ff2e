"""One LightGBM model, held as its text so that scoring needs no LightGBM."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy.special import expit

from rareodds._core.types import Floats
from rareodds._learners.native_text import native_text, validate_header
from rareodds._learners.plain_trees import PlainTrees, parse_header, parse_trees

if TYPE_CHECKING:
    import lightgbm as lgb

#: The rows to give LightGBM at a time: enough that a call's fixed cost is lost among them.
LIGHTGBM_ROWS = 2048


@dataclass(frozen=True, eq=False, repr=False)
class TreeModel:
    """Its trees add up to a raw score, which its objective turns into a prediction."""

    text: str

    @cached_property
    def trees(self) -> PlainTrees:
        """The trees as validated arrays."""
        return parse_trees(self.text)

    @cached_property
    def _booster(self) -> "lgb.Booster":
        import lightgbm as lgb

        # Parsing checks the trees, which native code would trust.
        if len(self.trees) != self.count:
            raise ValueError("the trees are cut short")
        return lgb.Booster(model_str=native_text(self.text))

    def validate(self, width: int, raw: bool) -> None:
        """Raise a ValueError unless it is a sound model of so many features."""
        validate_header(self.text)
        if self.width != width or not 0 < len(self.trees) == self.count:
            raise ValueError("the trees don't match the schema")
        if not self.is_plain(raw):
            native_text(self.text)
        self.gains()
        self.training_rows()

    @cached_property
    def count(self) -> int:
        """The number of trees."""
        return self.text.count("\nTree=")

    @property
    def width(self) -> int:
        """The number of features."""
        return int(self._header["max_feature_idx"]) + 1

    def is_plain(self, raw: bool) -> bool:
        """Whether `trees` and `prediction` hold all of its raw score, or of its prediction."""
        known = raw or self._scale is not None or self._header.get("objective") == "regression"
        single = self._header.get("num_tree_per_iteration") == "1"
        return known and single and self.count > 0 and "\nis_linear=1" not in self.text

    def prediction(self, raw: Any, sigmoid: Callable[[Any], Any] = expit) -> Any:
        """What LightGBM predicts from this raw score."""
        if "average_output" in self._header:
            raw = raw / float(self.count)
        return raw if self._scale is None else sigmoid(raw * self._scale)

    def by_lightgbm(self, matrix: Any, raw: bool) -> Any:
        """LightGBM's own raw scores or predictions. Its own threads would hang after a fork."""
        return self._booster.predict(matrix, raw_score=raw, num_threads=1)

    def leaves(self, matrix: Any) -> Any:
        """The leaf that each row reaches in each tree."""
        return self._booster.predict(matrix, pred_leaf=True, num_threads=1)

    def gains(self) -> Floats:
        """The gain of each feature's splits."""
        return np.bincount(self.trees.feature, self._sizes("split_gain"), self.width).astype(float)

    def training_rows(self) -> Floats:
        """How many training rows each leaf held. All alike if the text doesn't say."""
        counts, leaves = self._sizes("leaf_count"), len(self.trees.value)
        return counts if len(counts) == leaves else np.ones(leaves)

    def _sizes(self, key: str) -> Floats:
        words = " ".join(re.findall(rf"\n{key}=(.*)", self.text)).split()
        # LightGBM holds a gain as a 32-bit float, so a larger one is infinite.
        return np.asarray(np.nan_to_num(np.array(words, float)).clip(0, np.finfo(np.float32).max))

    @cached_property
    def _header(self) -> dict[str, str]:
        return parse_header(self.text)

    @cached_property
    def _scale(self) -> float | None:
        """The slope of its sigmoid, if it has one."""
        found = re.fullmatch(
            r"binary sigmoid:(\S+)|cross_entropy", self._header.get("objective", "")
        )
        return float(found[1] or 1) if found else None

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.text,)
