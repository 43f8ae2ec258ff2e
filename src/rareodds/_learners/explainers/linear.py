"""Explaining a linear model, whose Shapley values are its terms less their means."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from rareodds._core.contributions import Contributions
from rareodds._learners.linear.model import PortableLinear, finite_columns
from rareodds._support.types import Floats


@dataclass(frozen=True)
class LinearExplainer:
    """Explains a linear model. Its terms hold their population's means, so it weighs nothing."""

    linear: PortableLinear

    @property
    def names(self) -> list[str]:
        return self.linear.schema.names

    def weigh(self, X: Any, weight: Floats, threads: int) -> Floats:
        return np.empty(0)

    def contributions(self, X: Any, leaf_weights: Floats | None, threads: int) -> Contributions:
        linear, schema = self.linear, self.linear.schema
        columns = finite_columns(schema.encode(X, threads=threads))
        columns = schema.without_new_missing_values(columns)
        feature_of = schema.feature_of_matrix_column

        effects = np.zeros((len(columns[0]), len(self.names)))
        for matrix_column, effect in linear.effects(columns):
            effects[:, feature_of[matrix_column]] += effect
        means = np.zeros(len(self.names))
        for term in linear.terms:
            means[feature_of[term.matrix_column]] += term.coefficient * term.mean
        return Contributions(linear.intercept + float(means.sum()), effects - means)
