"""Fitted LightGBM models whose outputs are averaged."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

import lightgbm as lgb
import numpy as np
from scipy.special import expit, logit

from rareodds._core.types import Floats
from rareodds._features.schema import Schema
from rareodds._learners.plain_trees import Tree, parse_trees


@dataclass(frozen=True)
class TreeEnsemble:
    """Models whose outputs are averaged: logits if boosted, and probabilities in a forest.

    `member` gives the split whose training rows each model learnt from.
    """

    boosters: Sequence[lgb.Booster]
    member: Sequence[int]
    #: "forest" is our own; "probability" is one model whose output LightGBM turns into one.
    kind: Literal["boosted", "forest", "probability"] = "boosted"
    intercept: float = 0.0

    @property
    def forest(self) -> bool:
        """Whether the outputs are probabilities."""
        return self.kind != "boosted"

    def plain(self) -> list[Tree]:
        """The trees of all models, as arrays."""
        return [tree for each in self.boosters for tree in parse_trees(each.model_to_string())]

    def output(self, matrix: Any, threads: int, member: int | None = None) -> Floats:
        """The average over all models, or over one member's."""
        chosen = [b for b, m in zip(self.boosters, self.member, strict=True) if member in (None, m)]
        if not matrix.shape[0]:
            return np.empty(0)
        shares = [booster.num_trees() if self.kind == "forest" else 1 for booster in chosen]
        total = np.zeros(matrix.shape[0])
        for booster, share in zip(chosen, shares, strict=True):
            raw = booster.predict(matrix, raw_score=not self.forest, num_threads=threads)
            total += share * np.asarray(raw)
        mean = total / sum(shares) + self.intercept
        # Pure leaves come out up to 1e-7 off 0 and 1, which would break ties at random.
        return np.clip(mean.round(6), 0, 1) if self.kind == "forest" else mean

    def margin(self, matrix: Any, threads: int, member: int | None = None) -> Floats:
        """The logit of the second class."""
        output = self.output(matrix, threads, member)
        return logit(output) if self.forest else output

    def probability(self, matrix: Any, threads: int) -> Floats:
        """The probability of the second class."""
        output = self.output(matrix, threads)
        return output if self.forest else expit(output)


@dataclass(frozen=True)
class PortableTrees:
    """Trees that give the second class's logit, and how they read X. It holds no user's code."""

    ensemble: TreeEnsemble
    schema: Schema

    @property
    def count(self) -> int:
        """The number of trees."""
        return sum(booster.num_trees() for booster in self.ensemble.boosters)

    def importances(self) -> Floats:
        """Each column's share of the gain of all splits."""
        gains = np.sum([b.feature_importance("gain") for b in self.ensemble.boosters], axis=0)
        widths = [feature.width for feature in self.schema.features]
        totals = np.bincount(np.repeat(np.arange(len(widths)), widths), gains)
        return totals / (totals.sum() or 1)
