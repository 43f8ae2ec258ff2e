"""The part of a fitted model that turns rows into probabilities, or into rates."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from rareodds._core.calibration.curve import Curve
from rareodds._core.families.family import Family, family_of
from rareodds._core.labels import Labels
from rareodds._core.odds import both_columns
from rareodds._features.frames import InputColumns, column_names, select
from rareodds._features.history.mismatch import require_history
from rareodds._features.records import Record, as_records, table_of
from rareodds._features.schema import Schema
from rareodds._learners.protocol import FittedLearner, Portable
from rareodds._learners.trees.ensemble import PortableTrees
from rareodds._learners.trees.scorer.start_up import Workload
from rareodds._models.given_scores import GivenScores, read_trained_rates
from rareodds._models.known_categories import KnownCategories
from rareodds._sampling.pilot import Pilot
from rareodds._support.errors import InputError, unknown_column
from rareodds._support.pickling import Picklable
from rareodds._support.threads import by_blocks, count_threads
from rareodds._support.types import Floats, Rate

# Up to this many rows, building arrays takes longer than working on single numbers.
_MAX_ROWS_ONE_BY_ONE = 8
# The seconds that a table of so few rows counts toward starting Numba. It takes far less, but
# twenty such calls are a service, which will go on.
_SHORT_TABLE_SECONDS = 0.02
# The rows that the curve takes at a time, so that its terms stay in the processor's cache.
_BLOCK_ROWS = 1 << 14
# With fewer rows, starting threads for the curve takes longer than applying it.
_MIN_ROWS_FOR_THREADS = 8 * _BLOCK_ROWS


@dataclass(frozen=True, kw_only=True, eq=False)
class Scoring(Picklable):
    """The learner gives each row a margin, and the curve turns that into a prediction."""

    learner: FittedLearner
    labels: Labels
    #: The columns that the learner reads. None if X was neither a table nor a matrix.
    schema: Schema | None = None
    #: All the columns of the X that the model was fitted on.
    input_columns: InputColumns = field(default_factory=InputColumns)
    #: With no curve, the scores stay on the scale of the rows that trained the learner.
    curve: Curve | None = None
    #: The log of the keep rate behind the margins. A pilot adds each row's own to it.
    log_keep_rate: float = 0.0
    #: Set only where the pilot is a term of the score.
    pilot: Pilot | None = None
    #: The threads of the pilot and the curve.
    n_jobs: int | None = None

    def probabilities(self, X: Any, trained_keep_rate: Any = None) -> Floats:
        """Return both classes' probabilities. Only a calibrator takes a `trained_keep_rate`."""
        records = self._records_to_score_one_by_one(X)
        if records and self._plain_trees is not None:
            of_event = self._score_records(records, self._plain_trees)
            if self.labels.index == 1:
                return np.array([[1 - p, p] for p in of_event])
            return np.array([[p, 1 - p] for p in of_event])
        X = self.prepared(X)
        native = self._native_probabilities(X)
        if native is not None:
            return native
        p = self.from_margin(self.learner.logits(X), X, trained_keep_rate)
        return both_columns(p, self.labels.index)

    def predictions(self, X: Any, trained_keep_rate: Any = None) -> Floats:
        """Return each row's probability of the event, or its rate for one unit of exposure."""
        records = self._records_to_score_one_by_one(X)
        if records and self._plain_trees is not None:
            return np.array(self._score_records(records, self._plain_trees))
        X = self.prepared(X)
        native = self._native_probabilities(X)
        if native is not None:
            return np.ascontiguousarray(native[:, self.labels.index])
        return self.from_margin(self.learner.logits(X), X, trained_keep_rate)

    @property
    def family(self) -> Family:
        """The link and the loss of the model's kind of outcome."""
        return family_of(self.labels)

    def prepared(self, X: Any) -> Any:
        """Return X as a user's learner needs it: in training's order, with no new missing value."""
        if self.learner.reads_through_schema:
            return X
        X = self._with_training_columns(X)
        if self.schema is not None and self.learner.needs_typical_values:
            return self.schema.filled(X)
        return X

    def from_margin(self, margin: Floats, X: Any, trained_keep_rate: Any = None) -> Floats:
        """Return the prediction for rows whose margin is known already."""
        curve = self.curve
        if curve is None:
            return np.asarray(self.family.inverse_link(margin))
        given_scores = self.given_scores
        if given_scores is None:
            log_keep_rate = self.log_keep_rates(X)
        else:
            keep_rate = given_scores.rate_or_default(trained_keep_rate)
            log_keep_rate = np.log(read_trained_rates(keep_rate, len(margin)))
        log_keep_rate_by_row = np.broadcast_to(log_keep_rate, margin.shape)

        def apply_curve(block: slice) -> Any:
            return curve(margin[block], log_keep_rate_by_row[block])

        threads = count_threads(self.n_jobs) if len(margin) > _MIN_ROWS_FOR_THREADS else 1
        return by_blocks(apply_curve, len(margin), _BLOCK_ROWS, threads)

    def log_keep_rates(self, X: Any) -> Rate:
        """Return the log of the keep rate behind each row's margin."""
        if self.pilot is None:
            return self.log_keep_rate
        return self.log_keep_rate + self.pilot.log_rate(X, count_threads(self.n_jobs))

    @property
    def given_scores(self) -> GivenScores | None:
        """What a calibrator has in place of a learner. None for any other model."""
        return self.learner if isinstance(self.learner, GivenScores) else None

    def portable(self) -> Portable | None:
        """Return the learner in a form that holds no code, if it has one."""
        return self.learner.portable(self.schema)

    @cached_property
    def saved_schema(self) -> Schema | None:
        """The schema that a model file holds. A user's LightGBM has its own categories there."""
        portable = self._portable_if_possible()
        return self.schema if portable is None else portable.schema

    @cached_property
    def known_categories(self) -> KnownCategories:
        """What gives a user's learner its categories as they were spelled in training."""
        return KnownCategories(self.schema, self.input_columns)

    def _native_probabilities(self, X: Any) -> Floats | None:
        """Return the learner's own probabilities, if it has any and no curve changes them."""
        return self.learner.native_probabilities(X) if self.curve is None else None

    def _portable_if_possible(self) -> Portable | None:
        try:
            return self.portable()
        except InputError:
            # A user's LightGBM whose categories can't be matched still scores by itself.
            return None

    def _with_training_columns(self, X: Any) -> Any:
        """Return a table or some records with training's columns, in their order."""
        trained_names = self.input_columns.names
        if trained_names is None:
            return X
        records = as_records(X)
        if records is not None:
            X = table_of(self.known_categories.in_records(records), self.input_columns)
        else:
            X = self.known_categories.in_table(X)
        names = column_names(X)
        if names is None or names == trained_names:
            return X
        position = {name: index for index, name in enumerate(names)}
        needed_names = [] if self.schema is None else self.schema.names
        for name in needed_names:
            if name not in position:
                require_history(needed_names, names)
                raise unknown_column(name, names, "these rows, and the model needs it")
        return select(X, [position[name] for name in trained_names if name in position])

    def _records_to_score_one_by_one(self, X: Any) -> Sequence[Record] | None:
        """Return X's rows as records, or None if they are better scored as arrays."""
        if self.schema is None or self.curve is None:
            return None
        if not self.learner.reads_through_schema:
            # A user's learner matches categories in its own way, so a table goes to it as it is.
            return as_records(X) if self.schema.named else None
        records = as_records(X)
        if records is not None:
            return records if self.schema.named and len(records) <= _MAX_ROWS_ONE_BY_ONE else None
        if hasattr(X, "iloc") and len(X) <= _MAX_ROWS_ONE_BY_ONE:
            # Scoring a record starts Numba, which a single short table would not repay.
            self._short_table_workload.add(_SHORT_TABLE_SECONDS)
            if self._short_table_workload.repays_kernels():
                return self.schema.records_in(X)
        return None

    def _score_records(self, records: Sequence[Record], trees: PortableTrees) -> list[Any]:
        """Return the predictions, worked out on single numbers and not on arrays."""
        assert self.curve is not None
        rows = trees.schema.record_reader.rows(records, report=True)
        margins = [self.labels.sign * trees.ensemble.margin_of_row(row) for row in rows]
        if self.pilot is not None:
            return list(self.from_margin(np.array(margins), records))
        return [self.curve(margin, self.log_keep_rate) for margin in margins]

    @cached_property
    def _plain_trees(self) -> PortableTrees | None:
        """The learner's trees, if the tree scorer can score a record with them."""
        portable = self._portable_if_possible()
        if isinstance(portable, PortableTrees) and portable.ensemble.is_plain:
            return portable
        return None

    @cached_property
    def _short_table_workload(self) -> Workload:
        return Workload()
