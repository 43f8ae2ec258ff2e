"""The rows that the built-in learners grow trees on, as each member may see them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from rareodds._core.families.kept_counts import KeptCounts
from rareodds._core.rows import scaled_to_counts
from rareodds._core.splits import Split
from rareodds._features import frames
from rareodds._features.schema import Schema
from rareodds._features.staleness.dates import with_some_dates_later
from rareodds._features.staleness.evidence import without_idle_history
from rareodds._features.target_encoding import TargetEncoder
from rareodds._learners.protocol import MAX_EVENTS_FOR_FOLDS, TrainingSet
from rareodds._learners.trees.growing import binned_dataset, subset_of
from rareodds._learners.trees.objectives import KeptCountsLoss, LogLoss, Objective
from rareodds._support.types import Bools, Floats, Ints

if TYPE_CHECKING:
    import lightgbm as lgb


class BinnedSplit(NamedTuple):
    """One member's rows, as LightGBM takes them."""

    train: "lgb.Dataset"
    #: None if the split holds no row out.
    held_out: "lgb.Dataset | None"
    #: Which of the rows that train are on each side.
    sides: Split


@dataclass(frozen=True, kw_only=True)
class EncodedSet:
    """A training set as a matrix."""

    #: Its features are sorted by name, and so are the matrix columns.
    schema: Schema
    #: All of X's columns, of which the schema may read only some.
    columns: list[str]
    #: Every row of the training set, with those that are only scored.
    matrix: Any
    splits: Sequence[Split]
    #: The positions of the rows that train. `y`, `weight` and `offset` are of these rows only.
    training_rows: Ints
    #: Whether each row is of the second class.
    y: Bools
    weight: Floats | None
    offset: Floats | None
    #: What boosted trees minimise on those rows.
    objective: Objective
    #: Whether the rows have a time.
    in_time: bool
    #: Whether the splits hold out blocks of time, and not just the latest rows.
    has_folds_in_time: bool
    #: Whether nothing of this fit will ship.
    is_trial: bool
    #: Whether the rows come in groups, which are not independent.
    has_groups: bool
    #: The number of rows in the table, before any sampling.
    table_rows: int
    #: How many rows each one is worth as evidence: the mean count, where that is above 1.
    worth_of_row: float
    #: Set only if some column is target-encoded.
    encoder: TargetEncoder | None

    @classmethod
    def of(cls, training: TrainingSet) -> "EncodedSet":
        """Encode the rows."""
        assert training.schema is not None
        schema = training.schema.sorted_by_name()
        encoder = None
        if training.encoding_counts is not None:
            columns = schema.columns(training.X)
            encoder = TargetEncoder(
                training.encoding_counts, columns, training.y, training.weight, training.count
            )
            schema = encoder.schema(schema)

        training_rows = np.flatnonzero(training.trains)

        def of_training_rows(values: Floats | None) -> Floats | None:
            return None if values is None else values[training_rows]

        matrix = with_some_dates_later(schema.transform(training.X), schema)
        schema = schema.with_typical_values(
            frames.take(matrix, training_rows), of_training_rows(training.population_weight)
        )
        matrix = without_idle_history(
            matrix, schema, training.trains, training.y, training.population_weight
        )
        weight = scaled_to_counts(of_training_rows(training.weight))
        return cls(
            schema=schema,
            columns=frames.column_names(training.X) or schema.names,
            matrix=schema.without_new_missing_values(matrix),
            splits=training.splits,
            training_rows=training_rows,
            y=training.second_class[training_rows],
            weight=weight,
            offset=of_training_rows(training.second_class_offset),
            objective=_objective(training, weight),
            in_time=training.in_time,
            has_folds_in_time=training.has_folds_in_time,
            is_trial=training.is_trial,
            has_groups=training.groups is not None,
            table_rows=training.drawn_from or len(training_rows),
            worth_of_row=max(1.0, float(training.population.outcome[training_rows].mean())),
            encoder=encoder,
        )

    @property
    def shape(self) -> tuple[int, int]:
        """The numbers of rows that train, and of matrix columns."""
        return len(self.training_rows), self.matrix.shape[1]

    @property
    def rarer_class_rows(self) -> int:
        """The number of rows that train and are of the class that has fewer."""
        return int(min(self.y.sum(), (~self.y).sum()))

    @property
    def has_few_events(self) -> bool:
        """Whether the rarer class is so small that a fit takes folds."""
        return self.rarer_class_rows <= MAX_EVENTS_FOR_FOLDS

    def rows_for(self, member: int | None, index: Ints) -> Any:
        """Return some rows to score, with no trace of their own labels in their target encoding.

        They are encoded for one member, or for the members' average if `member` is None. That
        average is only asked about negatives that trained nothing.
        """
        if self.encoder is None or self.in_time:
            return self._rows_as_in_training(member, index)
        if member is None and not self.has_groups:
            return self.encoder.as_new_rows(self.matrix, self.schema, index)
        # Every member gets a row as the one does that holds it out. Training rows are encoded from
        # fewer labels, and the noise of that would pass for disagreement between the members.
        every_row = np.ones_like(self.splits[0].held)
        return self.encoder.cross_fitted(self.matrix, self.schema, index, held_out=every_row)

    def _rows_as_in_training(self, member: int | None, index: Ints) -> Any:
        """Return some rows, of which none that trains is encoded from a held-out label."""
        if self.encoder is None:
            return frames.take(self.matrix, index)
        if self.has_folds_in_time:
            # A row is encoded from earlier rows alone, so the members can share one encoding.
            held_out = np.zeros_like(self.splits[0].held)
        else:
            splits = self.splits if member is None else [self.splits[member]]
            held_out = np.any([split.held for split in splits], axis=0)
        return self.encoder.cross_fitted(self.matrix, self.schema, index, held_out)

    def binned_splits(
        self, params: dict[str, Any], target: Any, **per_row: Any
    ) -> list[BinnedSplit]:
        """Return each member's rows, with `target` as what its trees are to learn.

        `per_row` holds LightGBM's further arguments with a value for each row that trains.
        """
        categorical = self.schema.categorical_matrix_columns
        has_own_encodings = self.encoder is not None and not self.has_folds_in_time
        dataset = None
        binned = []
        for member, split in enumerate(self.splits):
            # The members share their bins, unless target encoding gives each its own values.
            if dataset is None or has_own_encodings:
                matrix = self._rows_as_in_training(member, self.training_rows)
                dataset = binned_dataset(
                    matrix, self.y, categorical, params, weight=self.weight, **per_row
                )
                dataset.set_label(target)
                # The next member's matrix would otherwise be made while this one still takes room.
                del matrix
            sides = split.take(self.training_rows)
            held_out = subset_of(dataset, sides.held) if sides.held.any() else None
            binned.append(BinnedSplit(subset_of(dataset, sides.train), held_out, sides))
        return binned


def _objective(training: TrainingSet, weight: Floats | None) -> Objective:
    """Return the loss of the rows that train, which have these weights."""
    trains = training.trains
    offset = training.second_class_offset
    offset = np.zeros(trains.sum()) if offset is None else offset[trains]
    if training.count is None or training.exposure is None:
        return LogLoss(training.second_class[trains], weight, offset)
    # A row's offset is the logarithm of the overall keep rate over its own.
    keep_rate = np.exp(training.log_keep_rate - offset)
    kept = KeptCounts(training.count[trains], keep_rate)
    weight = np.ones(len(offset)) if weight is None else weight
    return KeptCountsLoss(kept, weight, offset=np.log(training.exposure[trains]))
