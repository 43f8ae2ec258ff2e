"""What `BoostedTrees`, `Blend` and `Forest` share, as classifiers and as learners."""

import math
import time
from dataclasses import replace
from numbers import Integral
from typing import Any

import numpy as np

from rareodds._core import checks
from rareodds._core.encoding_folds import EncodingFolds
from rareodds._core.labels import Labels
from rareodds._core.random_numbers import draw_seed, generator
from rareodds._core.rows import Rows
from rareodds._core.splits import Split, random_splits
from rareodds._features.schema import Schema
from rareodds._features.target_encoding import count_in_memory, worth_encoding
from rareodds._learners.builtin.base import BuiltinClassifier, BuiltinLearner
from rareodds._learners.builtin.conventions import check_whole_number
from rareodds._learners.builtin.encoded import EncodedSet
from rareodds._learners.protocol import LearnerFit, Member, TrainingSet
from rareodds._learners.trees.ensemble import PortableTrees, TreeEnsemble
from rareodds._learners.trees.growing import COMMON_PARAMS
from rareodds._support.errors import InputError
from rareodds._support.threads import count_threads

# LightGBM's seeds are 32-bit integers, and each model of an ensemble adds its number to ours.
_SEED_LIMIT = 2**31 - 1000
# LightGBM allows no more leaves than a full tree of this depth has.
_MAX_FULL_DEPTH = 17
# What LightGBM takes for no limit on the depth.
_UNLIMITED_DEPTH = -1
#: A bare learner holds rows out only if that gives it this many of each class.
MIN_HELD_OUT_PER_CLASS = 2
# A split costs time in proportion to the bins of all features, so they share about this many.
_TOTAL_BINS = 12_000
# However wide the table is, each feature gets this many.
_MIN_BINS = 15


class TreeClassifier(BuiltinClassifier):
    """A classifier whose trees LightGBM grows."""


class TreeLearner(BuiltinLearner):
    """Grows one member for each split. Their average ships."""

    @property
    def takes_counts(self) -> bool:
        return bool(self.estimator.target_encoding)

    def fit(self, training: TrainingSet) -> LearnerFit:
        start = time.perf_counter()
        encoded = EncodedSet.of(training)
        encoding_seconds = time.perf_counter() - start
        ensemble = self.grow(encoded, self.shared_params(encoded, training.labels.sign))
        growing_seconds = time.perf_counter() - start - encoding_seconds
        # A forest's models are parts of one whole, but each boosted model is a whole.
        if not ensemble.forest:
            growing_seconds /= len(ensemble.models)
        return self.as_fit(training, encoded, ensemble, encoding_seconds + growing_seconds)

    def as_fit(
        self, training: TrainingSet, encoded: EncodedSet, grown: TreeEnsemble, seconds_of_one: float
    ) -> LearnerFit:
        """Return the members and the fitted learner that these trees make."""
        labels, schema = training.labels, training.schema
        assert schema is not None
        trees = PortableTrees(grown, encoded.schema)
        threads = count_threads(self.estimator.n_jobs)

        def scoring_function(ensemble: TreeEnsemble, member: int | None) -> Member:
            return lambda index: (
                labels.sign * ensemble.margin(encoded.rows_for(member, index), threads)
            )

        held_out_count = training.count_held_out()
        members = []
        for member, split in enumerate(training.splits):
            ensemble = trees.ensemble.of_member(member)
            # It will see its own held-out rows, but not those that the other members score.
            ensemble.expect_rows(held_out_count - split.held.sum())
            members.append(scoring_function(ensemble, member))
        return LearnerFit(
            members=members,
            fitted=self.fitted_copy(trees.in_order(schema.names), labels),
            without_own_labels=None
            if training.encoding_counts is None
            else scoring_function(trees.ensemble, None),
            seconds_of_one=seconds_of_one,
            findings=self.findings_about_features(training.X, schema),
        )

    def fit_bare(self, X: Any, rows: Rows, labels: Labels, schema: Schema) -> PortableTrees:
        seed = draw_seed(self.estimator.random_state)
        counts = None
        if self.takes_counts:
            folds = EncodingFolds(seed)
            fold_of_row = folds.of(rows, np.arange(len(rows)))
            all_counts = count_in_memory(X, replace(rows, encoding_fold=fold_of_row), schema, folds)
            counts, _ = worth_encoding(all_counts, X, rows, schema)
            if counts is not None:
                # An encoding fold is hidden from a member as a whole, as a group would be.
                rows = replace(rows, groups=fold_of_row)
        every_row = np.ones(len(rows), bool)
        splits = self.standalone_splits(rows, labels, seed) or [Split(every_row, ~every_row)]
        training = TrainingSet(
            X=X,
            y=rows.y,
            labels=labels,
            schema=schema,
            trains=every_row,
            splits=splits,
            weight=rows.weight,
            offset=None,
            in_time=False,
            population_weight=rows.weight,
            encoding_counts=counts,
        )
        encoded = EncodedSet.of(training)
        ensemble = self.grow(encoded, self.shared_params(encoded, constraint_sign=1))
        return PortableTrees(ensemble, encoded.schema).in_order(schema.names)

    def standalone_splits(self, rows: Rows, labels: Labels, seed: int) -> list[Split]:
        """Return the splits of a bare learner. With too few rows there are none."""
        rarer_class_rows = min(rows.positives, len(rows) - rows.positives)
        count, share = self.standalone_folds(rarer_class_rows)
        if rarer_class_rows * share < MIN_HELD_OUT_PER_CLASS:
            return []
        # The splits then don't depend on which class is the event.
        by_second_class = replace(rows, y=rows.y == labels.index)
        return random_splits(by_second_class, count, share, generator(seed, "folds"))

    def shared_params(self, encoded: EncodedSet, constraint_sign: int) -> dict[str, Any]:
        """Return the LightGBM parameters that any kind of trees has.

        `constraint_sign` is -1 if the constraints are on the first class.
        """
        estimator = self.estimator
        params = {
            **COMMON_PARAMS,
            "seed": draw_seed(estimator.random_state) % _SEED_LIMIT,
            "max_depth": estimator.max_depth or _UNLIMITED_DEPTH,
            "num_threads": count_threads(estimator.n_jobs),
        }
        directions = self.directions(encoded)
        if any(directions):
            params["monotone_constraints"] = [constraint_sign * sign for sign in directions]
        return params

    def size_limits(self, most_leaves: int, least_rows_of_leaf: int) -> dict[str, int]:
        """Return these limits for LightGBM, with no more leaves than the depth allows."""
        full_depth = min(self.estimator.max_depth or _MAX_FULL_DEPTH, _MAX_FULL_DEPTH)
        return {
            "num_leaves": min(most_leaves, 2**full_depth),
            "min_data_in_leaf": least_rows_of_leaf,
        }

    def check_parameters(self) -> None:
        """Refuse a parameter that LightGBM would misread."""
        estimator = self.estimator
        check_whole_number(estimator, "max_depth", minimum=1, also_allowed=(None,))
        check_whole_number(estimator, "max_bins", minimum=2, also_allowed=("auto",))
        if estimator.target_encoding not in (True, False):
            raise InputError(
                f"target_encoding can't be {estimator.target_encoding!r}.", "Give True or False."
            )

    def feature_share(self, width: int) -> float:
        """Return `max_features` as a share of `width` columns, read as scikit-learn reads it."""
        value = self.estimator.max_features
        if value is None:
            return 1.0
        if value in ("sqrt", "log2"):
            count = math.sqrt(width) if value == "sqrt" else math.log2(width)
            return max(1, int(count)) / width
        if isinstance(value, Integral) and int(value) >= 1:
            return min(1.0, int(value) / width)
        if checks.is_number(value) and 0 < float(value) <= 1:
            return max(float(value), 1 / width)
        raise InputError(
            f"max_features can't be {value!r}.",
            'Give a count, a share in (0, 1], "sqrt", "log2" or None.',
        )

    def bin_count(self, width: int, usual: int) -> int:
        """Return `max_bins` as a number. "auto" is the usual one, or fewer on a wide table."""
        if self.estimator.max_bins != "auto":
            return int(self.estimator.max_bins)
        return max(_MIN_BINS, min(usual, _TOTAL_BINS // width))

    def directions(self, encoded: EncodedSet) -> list[int]:
        """Return, for each matrix column, 1 if the score must rise with it, -1 if fall, or 0."""
        return []

    def standalone_folds(self, events: int) -> tuple[int, float]:
        """Return how many splits a bare learner makes, and the share that each holds out."""
        raise NotImplementedError

    def grow(self, encoded: EncodedSet, params: dict[str, Any]) -> TreeEnsemble:
        """Grow one member for each split, starting from the shared LightGBM `params`."""
        raise NotImplementedError
