"""What `BoostedTrees` and `Forest` share, as classifiers and as learners."""

import math
import time
from dataclasses import replace
from numbers import Integral
from typing import Any

import numpy as np

from rareodds._core import checks
from rareodds._core.draws import draw_seed, generator
from rareodds._core.errors import InputError
from rareodds._core.labels import Labels
from rareodds._core.parts import Parts
from rareodds._core.rows import Rows
from rareodds._core.splits import Split, random_splits
from rareodds._core.threads import count_threads
from rareodds._features.schema import Schema
from rareodds._features.target_encoding import count_in_memory, worth_encoding
from rareodds._learners.builtin import BuiltinClassifier, BuiltinLearner
from rareodds._learners.conventions import whole_number
from rareodds._learners.encoded import EncodedSet
from rareodds._learners.ensemble import PortableTrees, TreeEnsemble
from rareodds._learners.growing import COMMON
from rareodds._learners.protocol import LearnerFit, Member, TrainingSet

# LightGBM's seeds are 32-bit integers, and each model of an ensemble adds its number to ours.
_SEEDS = 2**31 - 1000
# LightGBM allows no more leaves than a full tree of this depth has.
_DEEPEST = 17


class TreeClassifier(BuiltinClassifier):
    """A classifier whose trees LightGBM grows."""

    def __setstate__(self, state: dict[str, Any]) -> None:
        if "_trees" in state:
            # Release 0.1 pickled the two parts singly.
            state["_portable"] = PortableTrees(state.pop("_trees"), state.pop("_encoder"))
        super().__setstate__({"target_encoding": True} | state)


class TreeLearner(BuiltinLearner):
    """Grows one member for each split. Their average ships."""

    @property
    def takes_counts(self) -> bool:
        return bool(self.estimator.target_encoding)

    def own_splits(self, rows: Rows, labels: Labels, seed: int) -> list[Split]:
        """With too few rows, nothing is held out."""
        count, share = self.own_folds()
        if min(rows.positives, len(rows) - rows.positives) * share < 2:
            return []
        second_class = replace(rows, y=rows.y == labels.index)
        return random_splits(second_class, count, share, generator(seed, "folds"))

    def learn_alone(self, X: Any, rows: Rows, labels: Labels, schema: Schema) -> PortableTrees:
        seed, counts = draw_seed(self.estimator.random_state), None
        if self.takes_counts:
            parts = Parts(seed)
            parted = replace(rows, part=parts.of(rows, np.arange(len(rows))))
            counts, _ = worth_encoding(count_in_memory(X, parted, schema, parts), X, rows, schema)
            rows = rows if counts is None else replace(rows, groups=parted.part)
        everything = Split(np.ones(len(rows), bool), np.zeros(len(rows), bool))
        training = TrainingSet(
            X=X,
            y=rows.y,
            labels=labels,
            schema=schema,
            trains=everything.train,
            splits=self.own_splits(rows, labels, seed) or [everything],
            weight=rows.weight,
            offset=None,
            in_time=False,
            population_weight=rows.weight,
            counts=counts,
        )
        return self.learn(EncodedSet.of(training), 1)

    def fit(self, training: TrainingSet) -> LearnerFit:
        start = time.perf_counter()
        encoded, labels = EncodedSet.of(training), training.labels
        encoding = time.perf_counter() - start
        trees = self.learn(encoded, labels.sign)
        growing = time.perf_counter() - start - encoding
        # A forest's models are parts of one whole, and each boosted model is a whole.
        seconds = encoding + growing / (1 if trees.ensemble.forest else len(trees.ensemble.models))
        threads = count_threads(self.estimator.n_jobs)

        def scorer(member: int | None) -> Member:
            own = trees.ensemble if member is None else trees.ensemble.of_member(member)
            return lambda index: labels.sign * own.margin(encoded.rows(index, member), threads)

        members = [scorer(number) for number in range(len(training.splits))]
        blind = None if training.counts is None else scorer(None)
        return LearnerFit(members, self.shipped(trees, labels), blind=blind, seconds_of_one=seconds)

    def learn(self, encoded: EncodedSet, sign: int) -> PortableTrees:
        """Grow the trees. `sign` is -1 if constraints speak of the first class."""
        own = self.estimator
        seed = draw_seed(own.random_state)
        params = {
            **COMMON,
            "seed": seed % _SEEDS,
            "num_leaves": min(own.max_leaf_nodes, 2 ** min(own.max_depth or _DEEPEST, _DEEPEST)),
            "max_depth": own.max_depth or -1,
            "min_data_in_leaf": own.min_samples_leaf,
            "num_threads": count_threads(own.n_jobs),
        }
        if any(directions := self.directions(encoded)):
            params["monotone_constraints"] = [sign * each for each in directions]
        return PortableTrees(self.grow(encoded, params), encoded.schema)

    def check_parameters(self) -> None:
        """Refuse a parameter that LightGBM would take amiss."""
        whole_number(self.estimator, "n_estimators", 1)
        whole_number(self.estimator, "max_depth", 1, None)
        whole_number(self.estimator, "max_leaf_nodes", 2)
        whole_number(self.estimator, "min_samples_leaf", 1)
        whole_number(self.estimator, "max_bins", 2, "auto")
        if (encoding := self.estimator.target_encoding) not in (True, False):
            raise InputError(f"target_encoding can't be {encoding!r}.", "Give True or False.")

    def feature_share(self, width: int) -> float:
        """Read `max_features` as scikit-learn does."""
        value = self.estimator.max_features
        if value is None:
            return 1.0
        if value in ("sqrt", "log2"):
            return max(1, int(math.sqrt(width) if value == "sqrt" else math.log2(width))) / width
        if isinstance(value, Integral) and int(value) >= 1:
            return min(1.0, int(value) / width)
        if checks.is_number(value) and 0 < float(value) <= 1:
            return max(float(value), 1 / width)
        raise InputError(
            f"max_features can't be {value!r}.",
            'Give a count, a share in (0, 1], "sqrt", "log2" or None.',
        )

    def bins(self, width: int, most: int) -> int:
        """Read `max_bins`."""
        if self.estimator.max_bins != "auto":
            return int(self.estimator.max_bins)
        # A split costs time in proportion to the bins of all features, so wide tables get fewer.
        return max(15, min(most, 12_000 // width))

    def directions(self, encoded: EncodedSet) -> list[int]:
        """For each matrix column, whether the score must rise (1) or fall (-1) with it."""
        return []

    def own_folds(self) -> tuple[int, float]:
        """How many splits it makes by itself, and the share that each holds out."""
        raise NotImplementedError

    def grow(self, encoded: EncodedSet, params: dict[str, Any]) -> TreeEnsemble:
        """Grow one member for each split, starting from the shared LightGBM `params`."""
        raise NotImplementedError
