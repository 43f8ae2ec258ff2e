"""Explaining LightGBM's trees, ours or a user's."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from rareodds._core.contributions import Contributions, finite_logit
from rareodds._core.threads import in_parallel
from rareodds._core.types import Floats, Ints
from rareodds._features.matrices import Encoded, count_encoded, stacked
from rareodds._features.schema import Schema
from rareodds._learners.ensemble import PortableTrees
from rareodds._learners.explainers.leaves import never_empty, weigh_leaves
from rareodds._learners.plain_trees import PlainTrees
from rareodds._learners.scorer.layout import nodes_of

# The rows that go through a tree together. Their products then stay in the processor's cache.
_BLOCK = 128


@dataclass(frozen=True)
class TreeExplainer:
    """A date's parts, and a category's rate and count, play as one column."""

    trees: PortableTrees

    @property
    def names(self) -> list[str]:
        return self.trees.schema.names

    def weigh(self, X: Any, weight: Floats, threads: int) -> Floats:
        matrix = self.trees.schema.transform(X)
        each = in_parallel(
            lambda model: weigh_leaves(
                model.leaves(matrix), np.diff(model.trees.start) + 1, weight
            ),
            self.trees.ensemble.models,
            threads,
        )
        return np.concatenate(each)

    def contributions(self, X: Any, leaves: Floats | None, threads: int) -> Contributions:
        ensemble, schema = self.trees.ensemble, self.trees.schema
        rows, models = schema.encode(X, threads=threads), ensemble.models
        if leaves is None:
            leaves = np.concatenate([model.training_rows() for model in models])
        ends = np.cumsum([len(model.trees.value) for model in models])
        total = Contributions(ensemble.intercept, np.zeros((count_encoded(rows), len(self.names))))
        each = zip(models, np.split(leaves, ends[:-1]), ensemble.shares, strict=True)
        for model, own_leaves, share in each:
            part = _of_sum(model.trees, never_empty(own_leaves), rows, schema, threads)
            part = part.through(model.prediction) if ensemble.forest else part
            total += part.scaled(share / sum(ensemble.shares))
        if not ensemble.forest:
            return total
        return total.adding_up_to(ensemble.output(rows, threads)).through(finite_logit)


def _of_sum(
    trees: PlainTrees, leaves: Floats, rows: Encoded, schema: Schema, threads: int
) -> Contributions:
    """The Shapley values of the trees' sum."""
    from rareodds._learners.explainers import shapley

    nodes, owners = nodes_of(trees), schema.owners
    depth, columns_on_path = shapley.shapes(nodes, trees.roots, owners)
    # So many points integrate a polynomial with a factor for each column but one.
    points = (columns_on_path + 1) // 2
    shares, rules = shapley.branch_shares(nodes, leaves), _quadratures(int(points.max()))
    fixed = nodes, trees.words, trees.value, trees.roots, shares, owners, depth, points, rules
    values = np.zeros((count_encoded(rows), len(schema.features)))

    def fill(start: int) -> None:
        part = slice(start, min(start + _BLOCK, len(values)))
        block = stacked(rows, part)
        block = block.toarray() if sparse.issparse(block) else block
        result = np.zeros((values.shape[1], len(block)))
        shapley.shapley_values(np.array(block.T, float, order="C"), *fixed, result)
        values[part] = result.T

    in_parallel(fill, range(0, len(values), _BLOCK), threads)
    first_leaves: Ints = trees.start[:-1] + np.arange(len(trees))
    means = np.add.reduceat(leaves * trees.value, first_leaves) / np.add.reduceat(
        leaves, first_leaves
    )
    return Contributions(float(means.sum()), values)


def _quadratures(most: int) -> Floats:
    """For each number of points up to `most`, the points in (0, 1) and their weights."""
    rules = np.zeros((most + 1, 2, most))
    for count in range(1, most + 1):
        points, weights = np.polynomial.legendre.leggauss(count)
        rules[count, :, :count] = (points + 1) / 2, weights / 2
    return rules
