"""Fitted LightGBM models whose outputs are averaged."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal

import numpy as np
from scipy.special import expit, logit

from rareodds._features.matrices import Encoded, count_encoded
from rareodds._features.schema import Schema
from rareodds._learners.trees.plain_trees import PlainTrees
from rareodds._learners.trees.scorer.sums import TreeSums
from rareodds._learners.trees.tree_model import LIGHTGBM_BLOCK_ROWS, TreeModel
from rareodds._support.pickling import Picklable
from rareodds._support.threads import by_blocks
from rareodds._support.types import Floats

# A forest's pure leaves come out up to 1e-7 off 0 and 1, which would break ties at random.
_FOREST_DECIMALS = 6


@dataclass(frozen=True)
class TreeEnsemble(Picklable):
    """Models whose outputs are averaged: logits if they are boosted, and else probabilities."""

    models: Sequence[TreeModel]
    #: For each model, the number of the member that it belongs to.
    member: Sequence[int]
    #: "forest" is a `Forest`. "probability" is a user's LightGBM whose sum is no logit.
    kind: Literal["boosted", "forest", "probability"] = "boosted"
    #: What is added to the average.
    intercept: float = 0.0

    @property
    def forest(self) -> bool:
        """Whether the outputs are probabilities."""
        return self.kind != "boosted"

    @cached_property
    def is_plain(self) -> bool:
        """Whether the tree scorer can work out the outputs. Otherwise only LightGBM can."""
        return all(model.is_plain(raw=not self.forest) for model in self.models)

    @cached_property
    def shares(self) -> list[int]:
        """Each model's weight in the average."""
        return [model.count if self.kind == "forest" else 1 for model in self.models]

    def plain(self) -> PlainTrees:
        """Return the trees of all the models, as arrays."""
        return self._sums.trees

    def of_member(self, member: int) -> "TreeEnsemble":
        """Return the ensemble of one member's models."""
        models = [
            model for model, owner in zip(self.models, self.member, strict=True) if owner == member
        ]
        return TreeEnsemble(models, [member] * len(models), self.kind, self.intercept)

    def expect_rows(self, count: float) -> None:
        """Announce work that its own calls won't show in time, as a number of rows to score.

        If the work repays starting the compiled kernels, its next call starts them.
        """
        self._sums.expect_rows(count)

    def output(self, rows: Encoded, threads: int) -> Floats:
        """Return the average of the models' outputs."""
        count = count_encoded(rows)
        if count == 0:
            return np.empty(0)
        if self.is_plain:
            return self._sums.score(rows, threads, self._output_from_raw_scores)

        def by_lightgbm(block: slice) -> Any:
            return self._average(self._sums.by_lightgbm(rows, block, raw=not self.forest))

        return by_blocks(by_lightgbm, count, LIGHTGBM_BLOCK_ROWS, threads)

    def margin(self, rows: Encoded, threads: int) -> Floats:
        """Return the logit of the second class."""
        output = self.output(rows, threads)
        return logit(output) if self.forest else output

    def margin_of_row(self, row: list[float]) -> Any:
        """Return the second class's logit for one row, as a number. It needs `is_plain`."""
        output = self._output_from_raw_scores(self._sums.score_row(row))
        return logit(output) if self.forest else output

    def probability(self, rows: Encoded, threads: int) -> Floats:
        """Return the probability of the second class."""
        output = self.output(rows, threads)
        return output if self.forest else expit(output)

    def _output_from_raw_scores(self, raw_scores: Any) -> Any:
        if not self.forest:
            return self._average(raw_scores)
        predictions = [
            model.prediction(raw) for model, raw in zip(self.models, raw_scores, strict=True)
        ]
        return self._average(predictions)

    def _average(self, outputs: Any) -> Any:
        """Average the models' outputs, which may be arrays or single numbers."""
        total = 0.0
        for share, output in zip(self.shares, outputs, strict=True):
            if self.kind == "probability":
                # Some objectives give more than 1, which each member by itself takes for 1.
                output = np.clip(output, 0, 1)
            total = total + share * output
        mean = total / sum(self.shares) + self.intercept
        if self.kind == "forest":
            # Adding 0.0 turns the -0.0 that rounding may leave into a plain zero.
            mean = np.round(mean, _FOREST_DECIMALS) + 0.0
        return np.clip(mean, 0, 1) if self.forest else mean

    @cached_property
    def _sums(self) -> TreeSums:
        return TreeSums(self.models)


@dataclass(frozen=True)
class PortableTrees(Picklable):
    """Trees that give the second class's logit, and how they read X. It holds no user's code.

    The methods warn of what is new in X, and `owner` is what those warnings call the model.
    """

    ensemble: TreeEnsemble
    schema: Schema

    @property
    def count(self) -> int:
        """The number of trees."""
        return sum(model.count for model in self.ensemble.models)

    @property
    def from_probabilities(self) -> bool:
        """Whether the logits come from probabilities."""
        return self.ensemble.forest

    def in_order(self, names: Sequence[str]) -> "PortableTrees":
        """Return the same model with its features in the order of these names."""
        if list(names) == self.schema.names:
            return self
        schema = self.schema.in_order(names)
        positions = self.schema.matrix_positions_in(schema)
        models = [model.with_columns_at(positions) for model in self.ensemble.models]
        return PortableTrees(replace(self.ensemble, models=models), schema)

    def margin(self, X: Any, threads: int, owner: str = "the model") -> Floats:
        """Return the second class's logit."""
        return self.ensemble.margin(self.encode(X, threads, owner), threads)

    def probability(self, X: Any, threads: int, owner: str) -> Floats:
        """Return the second class's probability."""
        return self.ensemble.probability(self.encode(X, threads, owner), threads)

    def encode(self, X: Any, threads: int, owner: str) -> Encoded:
        """Return X as the trees read it."""
        return self.schema.encode(X, owner=owner, report=True, threads=threads)

    def importances(self) -> Floats:
        """Return each feature's share of the gain of all splits."""
        schema = self.schema
        by_matrix_column = np.sum([model.gains() for model in self.ensemble.models], axis=0)
        gains = np.bincount(schema.feature_of_matrix_column, by_matrix_column, len(schema.features))
        # Trees with no split have no gain to share.
        return gains / (gains.sum() or 1)
