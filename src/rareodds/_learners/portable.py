"""The margin of a model that was read from a model file."""

from dataclasses import dataclass, replace
from typing import Any

from rareodds._core.labels import Labels
from rareodds._core.threads import count_threads
from rareodds._core.types import Floats
from rareodds._features.schema import Schema
from rareodds._learners.protocol import Margin, Portable


@dataclass(frozen=True)
class PortableMargin(Margin):
    """It holds no estimator, so scoring with it imports no scikit-learn."""

    learnt: Portable
    labels: Labels
    #: The class that learnt it.
    kind: str
    n_jobs: int | None

    encodes = True

    def logits(self, X: Any) -> Floats:
        return self.labels.sign * self.learnt.margin(X, count_threads(self.n_jobs), self.kind)

    @property
    def name(self) -> str:
        return self.kind

    @property
    def bounded(self) -> bool:
        return self.learnt.bounded

    def portable(self, schema: Schema | None) -> Portable:
        return self.learnt

    def on_one_thread(self) -> Margin:
        return replace(self, n_jobs=1)
