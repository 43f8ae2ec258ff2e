"""Explaining LightGBM's trees, ours or a user's."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from rareodds._core.contributions import Contributions, finite_logit
from rareodds._features.matrices import Encoded, count_encoded, stacked
from rareodds._features.schema import Schema
from rareodds._learners.explainers.leaves import never_empty, weigh_leaves
from rareodds._learners.trees.ensemble import PortableTrees
from rareodds._learners.trees.plain_trees import PlainTrees
from rareodds._learners.trees.scorer.layout import split_records
from rareodds._learners.trees.tree_model import TreeModel
from rareodds._support.threads import in_parallel
from rareodds._support.types import Floats

# The rows that go through a tree together. Their products then stay in the processor's cache.
_BLOCK_ROWS = 128


@dataclass(frozen=True)
class TreeExplainer:
    """Explains trees by feature: all of a feature's matrix columns count as one player."""

    trees: PortableTrees

    @property
    def names(self) -> list[str]:
        return self.trees.schema.names

    def weigh(self, X: Any, weight: Floats, threads: int) -> Floats:
        matrix = self.trees.schema.transform(X)

        def weigh_model(model: TreeModel) -> Floats:
            return weigh_leaves(model.leaves(matrix), model.trees.leaf_counts, weight)

        return np.concatenate(in_parallel(weigh_model, self.trees.ensemble.models, threads))

    def contributions(self, X: Any, leaf_weights: Floats | None, threads: int) -> Contributions:
        ensemble, schema = self.trees.ensemble, self.trees.schema
        models = ensemble.models
        rows = schema.encode(X, threads=threads)
        if leaf_weights is None:
            leaf_weights = np.concatenate([model.training_rows() for model in models])
        leaf_ends = np.cumsum([len(model.trees.value) for model in models])
        weights_by_model = np.split(never_empty(leaf_weights), leaf_ends[:-1])

        total = Contributions(ensemble.intercept, np.zeros((count_encoded(rows), len(self.names))))
        for model, weights, share in zip(models, weights_by_model, ensemble.shares, strict=True):
            of_model = _explain_sum(model.trees, weights, rows, schema, threads)
            if ensemble.forest:
                of_model = of_model.through(model.prediction)
            total += of_model.scaled(share / sum(ensemble.shares))
        if not ensemble.forest:
            return total
        # So far these are contributions to a probability, which the ensemble rounds and clips.
        return total.adding_up_to(ensemble.output(rows, threads)).through(finite_logit)


def _explain_sum(
    trees: PlainTrees, leaf_weights: Floats, rows: Encoded, schema: Schema, threads: int
) -> Contributions:
    """Return the Shapley values of the trees' sum."""
    # This import starts Numba, which a fit that only weighs the leaves must not.
    from rareodds._learners.explainers import shapley

    splits = split_records(trees)
    feature_of = schema.feature_of_matrix_column
    max_depth, features_on_path = shapley.path_sizes(splits, trees.roots, feature_of)
    # This many points integrate a polynomial with a factor for each of those features but one.
    point_counts = (features_on_path + 1) // 2
    quadratures = _quadratures(int(point_counts.max()))
    shares = shapley.branch_shares(splits, leaf_weights)
    values = np.zeros((count_encoded(rows), len(schema.features)))

    def explain_block(start: int) -> None:
        block = slice(start, min(start + _BLOCK_ROWS, len(values)))
        matrix = stacked(rows, block)
        if sparse.issparse(matrix):
            matrix = matrix.toarray()
        result = np.zeros((len(schema.features), len(matrix)))
        shapley.add_shapley_values(
            np.array(matrix.T, float, order="C"),
            splits,
            trees.words,
            trees.value,
            trees.roots,
            shares,
            feature_of,
            max_depth,
            point_counts,
            quadratures,
            result,
        )
        values[block] = result.T

    in_parallel(explain_block, range(0, len(values), _BLOCK_ROWS), threads)
    return Contributions(_mean_of_sum(trees, leaf_weights), values)


def _mean_of_sum(trees: PlainTrees, leaf_weights: Floats) -> float:
    """Return the sum of the trees' weighted means."""
    weighted_sums = np.add.reduceat(leaf_weights * trees.value, trees.first_leaves)
    total_weights = np.add.reduceat(leaf_weights, trees.first_leaves)
    return float((weighted_sums / total_weights).sum())


def _quadratures(max_points: int) -> Floats:
    """Return, for each number of points up to this, the points in (0, 1) and their weights."""
    quadratures = np.zeros((max_points + 1, 2, max_points))
    for count in range(1, max_points + 1):
        # NumPy's are for the interval from -1 to 1.
        points, weights = np.polynomial.legendre.leggauss(count)
        quadratures[count, 0, :count] = (points + 1) / 2
        quadratures[count, 1, :count] = weights / 2
    return quadratures
