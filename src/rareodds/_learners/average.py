"""Several margins as one."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from rareodds._core.averaging import mean_logit
from rareodds._core.types import Floats
from rareodds._features.frames import Header
from rareodds._features.schema import Schema
from rareodds._learners.ensemble import PortableTrees
from rareodds._learners.protocol import Explainer, Margin


def average_of(members: Sequence[Margin]) -> Margin:
    """The margin that averages these. It keeps any monotone constraint that they all have."""
    return members[0] if len(members) == 1 else AverageMargin(tuple(members))


@dataclass(frozen=True)
class AverageMargin(Margin):
    """The `mean_logit` of its members."""

    members: tuple[Margin, ...]

    def logits(self, X: Any) -> Floats:
        return mean_logit(np.array([member.logits(X) for member in self.members]), self.bounded)

    def shown(self) -> list[Any]:
        return [estimator for member in self.members for estimator in member.shown()]

    @property
    def bounded(self) -> bool:
        return self.members[0].bounded

    @property
    def needs_typical_values(self) -> bool:
        return self.members[0].needs_typical_values

    def portable(self, schema: Schema | None) -> PortableTrees | None:
        each = [
            trees
            for member in self.members
            if isinstance(trees := member.portable(schema), PortableTrees)
        ]
        if len(each) < len(self.members):
            return None
        models = [model for trees in each for model in trees.ensemble.models]
        ensemble = replace(each[0].ensemble, models=models, member=list(range(len(models))))
        return replace(each[0], ensemble=ensemble)

    def explainers(self, schema: Schema | None, header: Header) -> list[Explainer]:
        if self.portable(schema) is not None:
            # As one ensemble, which is how a model file holds them.
            return super().explainers(schema, header)
        return [each for member in self.members for each in member.explainers(schema, header)]

    def on_one_thread(self) -> Margin:
        return AverageMargin(tuple(member.on_one_thread() for member in self.members))
