"""The fitted learner of a model that was read from a model file."""

from dataclasses import dataclass, replace
from typing import Any

from rareodds._core.labels import Labels
from rareodds._features.schema import Schema
from rareodds._learners.protocol import FittedLearner, Portable
from rareodds._support.pickling import Picklable
from rareodds._support.threads import count_threads
from rareodds._support.types import Floats


@dataclass(frozen=True)
class LoadedLearner(Picklable, FittedLearner):
    """A portable learner with no estimator around it, so that scoring imports no scikit-learn."""

    learnt: Portable
    labels: Labels
    #: The name of the class that was fitted, such as "BoostedTrees".
    kind: str
    n_jobs: int | None

    reads_through_schema = True

    def logits(self, X: Any) -> Floats:
        second_class_logits = self.learnt.margin(X, count_threads(self.n_jobs), self.kind)
        return self.labels.sign * second_class_logits

    @property
    def name(self) -> str:
        return self.kind

    @property
    def from_probabilities(self) -> bool:
        return self.learnt.from_probabilities

    def portable(self, schema: Schema | None) -> Portable:
        return self.learnt

    def on_one_thread(self) -> FittedLearner:
        return replace(self, n_jobs=1)
