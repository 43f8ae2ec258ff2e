"""Fitted LightGBM models whose outputs are averaged."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import numpy as np
from scipy.special import expit, logit

from rareodds._core.pickling import fields_alone
from rareodds._core.threads import by_blocks
from rareodds._core.types import Floats
from rareodds._features.matrices import Encoded, count_encoded
from rareodds._features.schema import Schema
from rareodds._learners.plain_trees import PlainTrees
from rareodds._learners.scorer.sums import TreeSums
from rareodds._learners.tree_model import LIGHTGBM_ROWS, TreeModel


@dataclass(frozen=True)
class TreeEnsemble:
    """Models whose outputs are averaged: logits if boosted, and probabilities in a forest.

    `member` gives the split whose training rows each model learnt from.
    """

    models: Sequence[TreeModel]
    member: Sequence[int]
    #: "forest" is our own; "probability" is one model whose output LightGBM turns into one.
    kind: Literal["boosted", "forest", "probability"] = "boosted"
    intercept: float = 0.0

    @property
    def forest(self) -> bool:
        """Whether the outputs are probabilities."""
        return self.kind != "boosted"

    @cached_property
    def is_plain(self) -> bool:
        """Whether our own scorer can read the models."""
        return all(model.is_plain(raw=not self.forest) for model in self.models)

    def plain(self) -> PlainTrees:
        """The trees of all models, as arrays."""
        return self._sums.trees

    def of_member(self, member: int) -> "TreeEnsemble":
        """One member's models."""
        models = [each for each, own in zip(self.models, self.member, strict=True) if own == member]
        return TreeEnsemble(models, [member] * len(models), self.kind, self.intercept)

    def output(self, rows: Encoded, threads: int) -> Floats:
        """The average over the models."""
        if not count_encoded(rows):
            return np.empty(0)
        if self.is_plain:
            return self._sums(rows, threads, self._from_raw_scores)

        def by_lightgbm(part: slice) -> Any:
            return self._mean(self._sums.by_lightgbm(rows, part, raw=not self.forest))

        return by_blocks(by_lightgbm, count_encoded(rows), LIGHTGBM_ROWS, threads)

    def margin(self, rows: Encoded, threads: int) -> Floats:
        """The logit of the second class."""
        output = self.output(rows, threads)
        return logit(output) if self.forest else output

    def margin_of_row(self, row: list[float]) -> Any:
        """The same for one row, as a number, if the ensemble `is_plain`."""
        output = self._from_raw_scores(self._sums.of_row(row))
        return logit(output) if self.forest else output

    def probability(self, rows: Encoded, threads: int) -> Floats:
        """The probability of the second class."""
        output = self.output(rows, threads)
        return output if self.forest else expit(output)

    def _from_raw_scores(self, raw: Any) -> Any:
        if self.forest:
            raw = [model.prediction(own) for model, own in zip(self.models, raw, strict=True)]
        return self._mean(raw)

    def _mean(self, outputs: Any) -> Any:
        """Of arrays, or of numbers."""
        total = 0.0
        for share, output in zip(self.shares, outputs, strict=True):
            total = total + share * output
        mean = total / sum(self.shares) + self.intercept
        if self.kind == "forest":
            # Pure leaves come out up to 1e-7 off 0 and 1, which would break ties at random.
            mean = np.round(mean, 6)
        return np.clip(mean, 0, 1) if self.forest else mean

    @cached_property
    def shares(self) -> list[int]:
        """Each model's weight in the average."""
        return [model.count if self.kind == "forest" else 1 for model in self.models]

    @cached_property
    def _sums(self) -> TreeSums:
        return TreeSums(self.models)

    __getstate__ = fields_alone

    def __setstate__(self, state: dict[str, Any]) -> None:
        if "boosters" in state:
            # Release 0.1 pickled LightGBM's own objects.
            state["models"] = [TreeModel(each.model_to_string()) for each in state.pop("boosters")]
        vars(self).update(state)


@dataclass(frozen=True)
class PortableTrees:
    """Trees that give the second class's logit, and how they read X. It holds no user's code."""

    ensemble: TreeEnsemble
    schema: Schema

    @property
    def count(self) -> int:
        """The number of trees."""
        return sum(model.count for model in self.ensemble.models)

    def margin(self, X: Any, threads: int, owner: str = "the model") -> Floats:
        """The second class's logit, with warnings of what is new in X."""
        return self.ensemble.margin(self.encode(X, threads, owner), threads)

    def probability(self, X: Any, threads: int, owner: str) -> Floats:
        """The second class's probability."""
        return self.ensemble.probability(self.encode(X, threads, owner), threads)

    @property
    def bounded(self) -> bool:
        """Whether the logits come from probabilities."""
        return self.ensemble.forest

    def encode(self, X: Any, threads: int, owner: str) -> Encoded:
        """X as the trees read it."""
        return self.schema.encode(X, owner=owner, report=True, threads=threads)

    def importances(self) -> Floats:
        """Each column's share of the gain of all splits."""
        gains = np.sum([model.gains() for model in self.ensemble.models], axis=0)
        totals = np.bincount(self.schema.owners, gains, len(self.schema.features))
        return totals / (totals.sum() or 1)
