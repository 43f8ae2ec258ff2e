"""What a fit needs from its rows, wherever they are."""

from typing import Protocol

from rareodds._core.labels import Labels
from rareodds._features.schema import Schema
from rareodds._features.value_counts import SampleCounts
from rareodds._learners.protocol import Learner
from rareodds._sampling.census import Census
from rareodds._sampling.pilot import PilotRows
from rareodds._sampling.settings import Settings
from rareodds._sampling.sieve import Sample, Sieve


class RowSource(Protocol):
    """Labelled rows that can be counted and gone through. Rows of no weight are not among them.

    Each source has random numbers of its own, which must not depend on its batches or partitions.
    """

    labels: Labels
    census: Census

    def refuse_impossible(self, learner: Learner, settings: Settings) -> None:
        """Refuse a sample that can't be drawn from here, before any work is done on it."""

    def schema(self, learner: Learner, drawn: PilotRows | Sample) -> Schema | None:
        """The learner's schema, from as many rows as are at hand: at least those `drawn`."""
        return learner.schema(drawn.X, drawn.rows.y)

    def pilot_rows(self, settings: Settings) -> PilotRows:
        """A uniform sample of each class, of about the census's `pilot_sizes`."""

    def sift(self, sieve: Sieve, settings: Settings) -> Sample:
        """Put every row through the sieve. The sample's rows hold their parts and rule columns."""

    def count_values(
        self, schema: Schema, names: list[str], sample: Sample, settings: Settings
    ) -> SampleCounts:
        """Count these columns' values in all rows, unless `schema` already lists them all."""
