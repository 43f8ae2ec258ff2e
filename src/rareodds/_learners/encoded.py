"""The rows that the built-in learners grow trees on, as each member may see them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from rareodds._core.rows import at_least_counts
from rareodds._core.splits import Split
from rareodds._core.types import Bools, Floats, Ints
from rareodds._features import frames
from rareodds._features.schema import Schema
from rareodds._features.target_encoding import TargetEncoder
from rareodds._learners.growing import binned, part_of
from rareodds._learners.protocol import TrainingSet

if TYPE_CHECKING:
    import lightgbm as lgb


@dataclass(frozen=True, kw_only=True)
class EncodedSet:
    """A training set as a matrix. `y`, `weight` and `offset` are of the rows that train."""

    schema: Schema
    #: All of X's columns, of which the schema may read only some.
    columns: list[str]
    splits: Sequence[Split]
    #: The positions of the rows that train.
    used: Ints
    #: Whether each is of the second class.
    y: Bools
    weight: Floats | None
    offset: Floats | None
    in_time: bool
    drawn_from: int
    matrix: Any
    encoder: TargetEncoder | None

    @classmethod
    def of(cls, training: TrainingSet) -> "EncodedSet":
        """Encode the rows."""
        schema, encoder, used = training.schema, None, np.flatnonzero(training.trains)
        assert schema is not None
        if training.counts is not None:
            columns = schema.columns(training.X)
            encoder = TargetEncoder(training.counts, columns, training.y, training.weight)
            schema = encoder.schema(schema)

        def own(values: Floats | None) -> Floats | None:
            return None if values is None else values[used]

        matrix = schema.transform(training.X)
        schema = schema.with_typical_values(
            frames.take(matrix, used), own(training.population_weight)
        )
        return cls(
            schema=schema,
            columns=frames.column_names(training.X) or schema.names,
            splits=training.splits,
            used=used,
            y=training.second_class[used],
            weight=at_least_counts(own(training.weight)),
            offset=own(training.second_class_offset),
            in_time=training.in_time,
            drawn_from=training.drawn_from or len(used),
            matrix=schema.without_new_gaps(matrix),
            encoder=encoder,
        )

    @property
    def shape(self) -> tuple[int, int]:
        """The numbers of rows that train, and of matrix columns."""
        return len(self.used), self.matrix.shape[1]

    def rows(self, index: Ints, member: int | None) -> Any:
        """Some rows with no trace of their own labels, for one member or for their average."""
        if self.encoder is None:
            return frames.take(self.matrix, index)
        splits = self.splits if member is None else [self.splits[member]]
        held = np.any([split.held for split in splits], axis=0)
        return self.encoder.cross_fitted(self.matrix, self.schema, index, held)

    def binned(
        self, params: dict[str, Any], label: Any, **per_row: Any
    ) -> "list[tuple[lgb.Dataset, lgb.Dataset | None]]":
        """Each member's training rows and held-out rows. Where they can, they share their bins."""
        data, pairs = None, []
        for member, split in enumerate(split.take(self.used) for split in self.splits):
            if data is None or self.encoder is not None:
                matrix, categorical = self.rows(self.used, member), self.schema.categorical
                data = binned(matrix, self.y, categorical, params, weight=self.weight, **per_row)
                data.set_label(label)
            held = part_of(data, split.held) if split.held.any() else None
            pairs.append((part_of(data, split.train), held))
        return pairs
