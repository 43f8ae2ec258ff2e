"""What `BoostedTrees` and `Forest` share, as classifiers and as learners."""

import math
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import compress
from numbers import Integral
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.utils.validation import check_is_fitted

from rareodds._core import checks
from rareodds._core.draws import draw_seed, generator
from rareodds._core.errors import InputError, plain
from rareodds._core.labels import Labels
from rareodds._core.odds import both_columns
from rareodds._core.parts import Parts
from rareodds._core.rows import Rows, read_rows
from rareodds._core.splits import Split, random_splits
from rareodds._core.threads import count_threads
from rareodds._core.types import Array, Bools, Floats
from rareodds._features import frames
from rareodds._features.frames import Header
from rareodds._features.schema import Schema
from rareodds._features.target_encoding import count_in_memory, worth_encoding
from rareodds._learners.conventions import binary_target, record_header, whole_number
from rareodds._learners.encoded import EncodedSet
from rareodds._learners.ensemble import PortableTrees, TreeEnsemble
from rareodds._learners.growing import COMMON
from rareodds._learners.protocol import LearnerFit, Member, TrainingSet
from rareodds._learners.scikit import ScikitLearner
from rareodds._learners.scikit_margins import EstimatorMargin

# LightGBM's seeds are 32-bit integers, and each model of an ensemble adds its number to ours.
_SEEDS = 2**31 - 1000
# LightGBM allows no more leaves than a full tree of this depth has.
_DEEPEST = 17


class TreeClassifier(ClassifierMixin, BaseEstimator):
    """A binary classifier on LightGBM that reads numbers, text, categories and dates."""

    n_jobs: int | None
    random_state: Any
    classes_: Array
    target_encoding: bool
    _portable: PortableTrees

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Train on an array, a sparse matrix, or a pandas, Polars or Arrow table."""
        learner = self._learner()
        learner.check_parameters()
        X = frames.indexable(X)
        schema = learner.schema(X)
        rows, labels = read_rows(binary_target(y, self), sample_weight=sample_weight)
        frames.check_lengths(X, len(rows))
        if rows.weight is not None:
            used = np.flatnonzero(rows.weight)
            X, rows = frames.take(X, used), rows.take(used)
        training = learner.training_set(X, rows, labels, schema)
        hold_trees(self, learner.learn(EncodedSet.of(training)), labels.classes)
        return self

    def predict_proba(self, X: Any) -> Floats:
        """The probabilities of `classes_`, on the scale of the rows that it was trained on."""
        trees, threads = trees_of(self), count_threads(self.n_jobs)
        rows = trees.encode(X, threads, type(self).__name__)
        return both_columns(trees.ensemble.probability(rows, threads), 1)

    def predict(self, X: Any) -> Array:
        """The more probable class."""
        second = self.predict_proba(X)[:, 1] > 0.5
        return np.asarray(self.classes_[second.astype(int)])

    @property
    def feature_importances_(self) -> Floats:
        """Each column's share of the gain of all splits."""
        return trees_of(self).importances()

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        tags.input_tags.sparse = tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags

    def __setstate__(self, state: dict[str, Any]) -> None:
        if "_trees" in state:
            # Release 0.1 pickled the two parts singly.
            state["_portable"] = PortableTrees(state.pop("_trees"), state.pop("_encoder"))
        super().__setstate__({"target_encoding": True} | state)

    def _learner(self) -> "TreeLearner":
        raise NotImplementedError


def trees_of(classifier: TreeClassifier) -> PortableTrees:
    """What a fitted classifier has learnt."""
    check_is_fitted(classifier, "_portable")
    return classifier._portable  # noqa: SLF001


def hold_trees(classifier: TreeClassifier, trees: PortableTrees, classes: Array) -> None:
    """Make a classifier the fitted one that has these trees."""
    classifier._portable = trees  # noqa: SLF001
    classifier.classes_ = classes
    record_header(classifier, trees.schema.header)


@dataclass(frozen=True)
class TreeMargin(EstimatorMargin):
    """The logit of a fitted `TreeClassifier`."""

    encodes = True

    def logits(self, X: Any) -> Floats:
        threads = count_threads(self.estimator.n_jobs)
        return self.labels.sign * trees_of(self.estimator).margin(X, threads, self.name)

    @property
    def bounded(self) -> bool:
        return trees_of(self.estimator).ensemble.forest

    def portable(self, schema: Schema | None) -> PortableTrees:
        return trees_of(self.estimator)


class TreeLearner(ScikitLearner):
    """Grows one member for each split. Their average ships."""

    def configure(self, seed: int, n_jobs: int | None) -> None:
        self.check_parameters()
        if self.estimator.n_jobs is None:
            self.estimator.set_params(n_jobs=n_jobs)

    def schema(self, X: Any, y: Bools | None = None) -> Schema:
        own = self.estimator
        return Schema.fit(X, _listed(own.categorical_features, X), _listed(own.ignored_features, X))

    def inputs(self, X: Any) -> Any:
        return self.schema(X).transform(X)

    def columns_to_count(self, schema: Schema) -> list[str]:
        return [feature.name for feature in schema.categories]

    @property
    def takes_counts(self) -> bool:
        return bool(self.estimator.target_encoding)

    def columns_read(self, X: Any, y: Bools, names: list[str]) -> list[str]:
        return self.schema(X).names

    def ignoring(self, columns: Sequence[str], X: Any) -> Self:
        ignored = dict.fromkeys([*_listed(self.estimator.ignored_features, X), *columns])
        return self.around(clone(self.estimator).set_params(ignored_features=list(ignored)))

    def own_splits(self, rows: Rows, labels: Labels, seed: int) -> list[Split]:
        """With too few rows, nothing is held out."""
        count, share = self.own_folds()
        if min(rows.positives, len(rows) - rows.positives) * share < 2:
            return []
        second_class = replace(rows, y=rows.y == labels.index)
        return random_splits(second_class, count, share, generator(seed, "folds"))

    def training_set(self, X: Any, rows: Rows, labels: Labels, schema: Schema) -> TrainingSet:
        """All of these rows, as it learns from them outside `DownsampledClassifier`."""
        seed, counts = draw_seed(self.estimator.random_state), None
        if self.takes_counts:
            parts = Parts(seed)
            parted = replace(rows, part=parts.of(rows, np.arange(len(rows))))
            counts, _ = worth_encoding(count_in_memory(X, parted, schema, parts), X, rows, schema)
            rows = rows if counts is None else replace(rows, groups=parted.part)
        everything = Split(np.ones(len(rows), bool), np.zeros(len(rows), bool))
        return TrainingSet(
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

    def fit(self, training: TrainingSet) -> LearnerFit:
        start = time.perf_counter()
        encoded, labels = EncodedSet.of(training), training.labels
        encoding = time.perf_counter() - start
        trees = self.learn(encoded)
        growing = time.perf_counter() - start - encoding
        # A forest's models are parts of one whole, and each boosted model is a whole.
        seconds = encoding + growing / (1 if trees.ensemble.forest else len(trees.ensemble.models))
        fitted = clone(self.estimator)
        hold_trees(fitted, trees, labels.classes)
        threads = count_threads(fitted.n_jobs)

        def scorer(member: int | None) -> Member:
            own = trees.ensemble if member is None else trees.ensemble.of_member(member)
            return lambda index: labels.sign * own.margin(encoded.rows(index, member), threads)

        members = [scorer(number) for number in range(len(training.splits))]
        blind = None if training.counts is None else scorer(None)
        return LearnerFit(members, TreeMargin(fitted, labels), blind=blind, seconds_of_one=seconds)

    def margin(self, labels: Labels, intercept: float | None, X: Any) -> TreeMargin:
        return TreeMargin(self.estimator, labels)

    def learn(self, encoded: EncodedSet) -> PortableTrees:
        """Grow the trees."""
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

    def own_folds(self) -> tuple[int, float]:
        """How many splits it makes by itself, and the share that each holds out."""
        raise NotImplementedError

    def grow(self, encoded: EncodedSet, params: dict[str, Any]) -> TreeEnsemble:
        """Grow one member for each split, starting from the shared LightGBM `params`."""
        raise NotImplementedError


def _listed(columns: Any, X: Any) -> list[Any]:
    """Read columns as scikit-learn does: names, positions, or a mask with an entry for each."""
    if columns is None or isinstance(columns, str):
        return [] if columns in (None, "from_dtype") else [columns]
    given = [plain(each) for each in columns]
    if not given or not all(isinstance(each, bool) for each in given):
        return given
    header = Header.of(X)
    if len(given) != header.width:
        raise InputError(
            f"A mask of columns has {len(given)} entries, and X has {header.width} columns.",
            "Give one entry for each column, or the columns' names.",
        )
    return list(compress(header.names or range(len(given)), given))
