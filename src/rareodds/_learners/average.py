"""Several fitted learners as one, whose logit is their average."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from rareodds._core.calibration.averaging import mean_logit
from rareodds._features.frames import InputColumns, count_rows
from rareodds._features.schema import Schema
from rareodds._learners.protocol import Explainer, FittedLearner
from rareodds._learners.trees.ensemble import PortableTrees
from rareodds._support.pickling import Picklable
from rareodds._support.types import Floats


def average_of(members: Sequence[FittedLearner]) -> FittedLearner:
    """Return the members' average. It keeps any monotone constraint that they all have."""
    return members[0] if len(members) == 1 else AveragedLearners(tuple(members))


@dataclass(frozen=True)
class AveragedLearners(Picklable, FittedLearner):
    """The `mean_logit` of some members, which are all of one kind."""

    members: tuple[FittedLearner, ...]

    def logits(self, X: Any) -> Floats:
        # The first member can't see that the others will do as much work as it does.
        self.members[0].expect_rows(count_rows(X) * (len(self.members) - 1))
        logits_by_member = np.array([member.logits(X) for member in self.members])
        return mean_logit(logits_by_member, self.from_probabilities)

    def estimators(self) -> list[Any]:
        return [estimator for member in self.members for estimator in member.estimators()]

    @property
    def from_probabilities(self) -> bool:
        return self.members[0].from_probabilities

    @property
    def needs_typical_values(self) -> bool:
        return self.members[0].needs_typical_values

    @property
    def missing_marker(self) -> float | None:
        return self.members[0].missing_marker

    def portable(self, schema: Schema | None) -> PortableTrees | None:
        """Return all the members' trees as one ensemble, or None unless they are all trees."""
        portables = []
        for member in self.members:
            portable = member.portable(schema)
            if not isinstance(portable, PortableTrees):
                return None
            portables.append(portable)
        models = [model for portable in portables for model in portable.ensemble.models]
        ensemble = replace(portables[0].ensemble, models=models, member=list(range(len(models))))
        return replace(portables[0], ensemble=ensemble)

    def explainers(self, schema: Schema | None, input_columns: InputColumns) -> list[Explainer]:
        if self.portable(schema) is not None:
            # They are explained as one ensemble, which is how a model file holds them.
            return super().explainers(schema, input_columns)
        return [
            explainer
            for member in self.members
            for explainer in member.explainers(schema, input_columns)
        ]

    def on_one_thread(self) -> FittedLearner:
        return AveragedLearners(tuple(member.on_one_thread() for member in self.members))
