"""What a fit needs from its rows, wherever they are."""

from typing import Any, Protocol

from rareodds._core.labels import Labels
from rareodds._features.schema import Schema
from rareodds._features.value_counts import SampleCounts
from rareodds._learners.protocol import Learner
from rareodds._sampling.class_counts import ClassCounts
from rareodds._sampling.pilot import PilotRows
from rareodds._sampling.plan import Sample, SamplingPlan
from rareodds._sampling.settings import FitSettings
from rareodds._support.types import Bools


class RowSource(Protocol):
    """Labelled rows that can be counted and gone through. Rows of no weight are not among them.

    Each source draws its own random numbers, which must not depend on its batches or partitions.
    """

    labels: Labels
    class_counts: ClassCounts

    def refuse_impossible(self, learner: Learner, settings: FitSettings) -> None:
        """Refuse a sample that can't be drawn from here, before any work is done on it."""

    def schema(self, learner: Learner, drawn: PilotRows | Sample) -> Schema | None:
        """Return the learner's schema, learnt from the `drawn` rows, or from more if at hand.

        It is None if X is no table or matrix that a schema can describe.
        """
        return self._schema_from(learner, drawn.X, drawn.rows.y)

    def _schema_from(self, learner: Learner, X: Any, y: Bools) -> Schema | None:
        schema = learner.schema(X, y)
        if schema is None:
            return None
        return learner.lasting_features(schema, X, self.class_counts.population_rows)

    def pilot_rows(self, settings: FitSettings) -> PilotRows:
        """Draw a uniform sample of each class, of about `class_counts.pilot_sizes()` rows."""

    def draw_sample(self, plan: SamplingPlan, settings: FitSettings) -> Sample:
        """Go through all the rows, and keep those that the plan chooses.

        The sample's rows hold their encoding folds, and the columns that the rule reads.
        """

    def count_values(
        self, schema: Schema, names: list[str], sample: Sample, settings: FitSettings
    ) -> SampleCounts:
        """Count these columns' values in all rows, unless `schema` already lists them all."""
