"""Explaining a logistic regression, whose Shapley values are its terms less their means."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from rareodds._core.contributions import Contributions
from rareodds._core.types import Floats
from rareodds._learners.linear import PortableLinear, finite_columns


@dataclass(frozen=True)
class LinearExplainer:
    """The terms hold their own means in the population, so there is nothing to weigh."""

    linear: PortableLinear

    @property
    def names(self) -> list[str]:
        return self.linear.schema.names

    def weigh(self, X: Any, weight: Floats, threads: int) -> Floats:
        return np.empty(0)

    def contributions(self, X: Any, leaves: Floats | None, threads: int) -> Contributions:
        linear, schema = self.linear, self.linear.schema
        columns = schema.without_new_gaps(finite_columns(schema.encode(X, threads=threads)))
        owners, means = schema.owners, np.zeros(len(self.names))
        values = np.zeros((len(columns[0]), len(self.names)))
        for slot, effect in linear.effects(columns):
            values[:, owners[slot]] += effect
        for term in linear.terms:
            means[owners[term.slot]] += term.coefficient * term.mean
        return Contributions(linear.intercept + float(means.sum()), values - means)
