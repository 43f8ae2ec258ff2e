"""Tables of numbers, text and dates, turned into the matrix that the trees read."""

import math
import warnings
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.utils import check_array

from rareodds._core.errors import InputError, listed, unknown_column
from rareodds._core.types import Array, Floats
from rareodds._features import gaps
from rareodds._features.columns import Column, FeatureKind
from rareodds._features.frames import Header, as_frame, column_names, with_column
from rareodds._features.value_counts import ValueCounts
from rareodds._features.value_rates import ValueRates

#: A column keeps this many of its most frequent levels. Rarer ones count as missing.
MAX_LEVELS = 500

#: What a date becomes: seconds since 1970, the hour, and the weekday from Monday = 0, in UTC.
DATE_PARTS = ("seconds", "hour", "weekday")


@dataclass(frozen=True)
class Feature:
    """How one column is read. A category's code is its position in `levels`."""

    name: str
    kind: FeatureKind = "number"
    levels: tuple[str, ...] = ()
    #: Whether `levels` holds every value of the training rows, so that any other is new.
    complete: bool = True
    #: For a number that was not stored as one: "boolean" or "duration". SQL has to know.
    stored_as: str = ""
    #: For a category of many values, what it is read by in place of `levels`.
    rates: ValueRates | None = None
    #: If training had no missing value here, what one counts as in each of its matrix columns.
    typical: tuple[float, ...] = ()

    @property
    def width(self) -> int:
        """The number of matrix columns."""
        if self.rates is not None:
            return 2
        return {"datetime": len(DATE_PARTS), "unused": 0}.get(self.kind, 1)

    @property
    def values(self) -> tuple[str, ...]:
        """The values of a category that the model holds."""
        return self.levels if self.rates is None else self.rates.values

    def with_levels(self, counts: Mapping[str, int], complete: bool = True) -> "Feature":
        """The category whose values occur so often. `complete` says that it has no others."""
        kept = list(counts)
        if len(kept) > MAX_LEVELS:
            repeated = [name for name in kept if counts[name] > 1]
            kept = sorted(repeated, key=lambda name: (-counts[name], name))[:MAX_LEVELS]
        complete &= len(kept) == len(counts)
        return replace(self, levels=tuple(sorted(kept)), complete=complete)


@dataclass(frozen=True)
class Schema:
    """The schema of the training table. Columns are matched by name if they were `named`."""

    features: tuple[Feature, ...]
    named: bool

    @classmethod
    def fit(
        cls, X: Any, categorical: Sequence[str | int] = (), ignored: Sequence[str] = ()
    ) -> "Schema":
        """Learn each column's kind and levels. No label is read."""
        names = column_names(X)
        source = _source(X, least=1)
        for name in ignored:
            if name not in (names or ()):
                raise unknown_column(name, names or [], "X")
        if not isinstance(source, list) and not categorical:
            return cls(tuple(Feature(f"x{j}") for j in range(source.shape[1])), False)
        if sparse.issparse(source):
            raise InputError("A sparse X can't hold categories.", "Drop categorical_features.")
        known = [column.name for column in _columns(source)]
        columns = [column for column in _columns(source) if column.name not in ignored]
        if not columns:
            raise InputError(
                "There are no feature columns.", "Keep at least one besides the label."
            )
        forced = set()
        for wanted in categorical:
            if wanted not in known and wanted not in range(len(known)):
                raise unknown_column(str(wanted), known, "X")
            forced.add(wanted if isinstance(wanted, str) else known[wanted])
        return cls(tuple(_describe(c, c.name in forced) for c in columns), names is not None)

    def only(self, names: Sequence[str]) -> "Schema":
        """Read just these columns. Where columns go by position, the others keep their places."""
        if not (wanted := set(names)):
            raise InputError("The learner reads none of the columns.", "Check its transformers.")
        each = [f if f.name in wanted else Feature(f.name, "unused") for f in self.features]
        return Schema(tuple(f for f in each if f.width or not self.named), self.named)

    @property
    def names(self) -> list[str]:
        """The columns that are read."""
        return [feature.name for feature in self.features]

    @property
    def header(self) -> Header:
        """The header of a table that holds just these columns."""
        return Header(len(self.features), self.names if self.named else None)

    @property
    def slots(self) -> list[tuple[Feature, int]]:
        """For each matrix column, its feature and its part of that feature."""
        return [(feature, part) for feature in self.features for part in range(feature.width)]

    @property
    def categorical(self) -> list[int]:
        """The matrix columns that hold category codes."""
        return [at for at, (f, _) in enumerate(self.slots) if f.kind == "category" and not f.rates]

    @property
    def categories(self) -> list[Feature]:
        """The features that are categories."""
        return [feature for feature in self.features if feature.kind == "category"]

    def with_counts(self, counts: Mapping[str, ValueCounts]) -> "Schema":
        """Take these columns' levels from counts of more rows than the schema was fitted on."""
        features = [
            f.with_levels(dict(zip(own.values, own.rows.tolist(), strict=True)), own.complete)
            if (own := counts.get(f.name))
            else f
            for f in self.features
        ]
        return replace(self, features=tuple(features))

    def with_typical_values(self, matrix: Any, weight: Floats | None) -> "Schema":
        """Note the numbers and dates that have no gap in the matrix of these training rows."""
        if sparse.issparse(matrix):
            return self
        middle, features = iter(gaps.medians(matrix, weight).tolist()), []
        for feature in self.features:
            own = tuple(islice(middle, feature.width))
            whole = feature.kind != "category" and not any(map(math.isnan, own))
            features.append(replace(feature, typical=own if whole else ()))
        return replace(self, features=tuple(features))

    def transform(self, X: Any, *, owner: str = "the model", report: bool = False) -> Any:
        """Build the matrix. If `report`, warn of new levels and of new gaps."""
        source = self._select(X, owner)
        if isinstance(source, list) or any(f.kind != "number" for f in self.features):
            pairs = zip(self.features, _columns(source), strict=True)
            source = _stacked([part for pair in pairs for part in _encode(*pair, report)])
        return self.without_new_gaps(source, report)

    def without_new_gaps(self, matrix: Any, report: bool = False) -> Any:
        """The matrix with typical values where training had no gaps."""
        if sparse.issparse(matrix) or np.isnan(self._typical).all():
            return matrix
        return gaps.filled(matrix, self._typical, self._slot_names if report else None)

    def columns(self, X: Any) -> list[Column]:
        """X's column for each feature."""
        pairs = zip(self.features, _columns(self._select(X, "the model")), strict=True)
        return [Column(feature.name, column.values) for feature, column in pairs]

    def filled(self, X: Any) -> Any:
        """X in its own type, with typical values in the new gaps of its numbers, and a warning."""
        if sparse.issparse(X):
            return X
        names = (column_names(X) if self.named else None) or self.names
        for feature, column in zip(self.features, self.columns(X), strict=True):
            if feature.kind != "number" or not feature.typical:
                continue
            if np.isnan(values := column.numbers()).any():
                whole = gaps.filled(values[:, None], np.array(feature.typical), [feature.name])
                X = with_column(X, names.index(feature.name), whole[:, 0])
        return X

    def _select(self, X: Any, owner: str) -> Any:
        """The features' columns, or a numeric matrix that holds them."""
        if self.named and (names := column_names(X)) is not None:
            frame = as_frame(X)
            assert frame is not None
            labels = dict(zip(names, frame.columns, strict=True))
            for name in self.names:
                if name not in labels:
                    raise unknown_column(name, names, "these rows, and the model needs it")
            return [Column(name, frame.get_column(labels[name])) for name in self.names]
        source = _source(X, least=0)
        width = len(source) if isinstance(source, list) else source.shape[1]
        if width != len(self.features):
            raise InputError(
                f"X has {width} features, but {owner} is expecting {len(self.features)} "
                "features as input.",
                "Pass the columns that it was trained on, in the same order.",
            )
        return source

    @cached_property
    def _typical(self) -> Floats:
        return np.array([f.typical[part] if f.typical else np.nan for f, part in self.slots])

    @cached_property
    def _slot_names(self) -> list[str]:
        return [feature.name for feature, _ in self.slots]


def _stacked(parts: list[Array]) -> Array:
    narrow = all(np.can_cast(part.dtype, np.float32) for part in parts)
    matrix = np.empty((len(parts[0]), len(parts)), np.float32 if narrow else np.float64)
    # In blocks, because a whole column would touch every cache line of the matrix.
    for start in range(0, len(matrix), 4096):
        block = slice(start, start + 4096)
        matrix[block] = np.array([part[block] for part in parts], matrix.dtype).T
    return matrix


def _source(X: Any, least: int) -> Any:
    """A numeric matrix as it is, or else a list of columns."""
    if (frame := as_frame(X)) is not None:
        names = column_names(X) or [f"x{j}" for j in range(len(frame.columns))]
        return [Column(n, frame.get_column(c)) for n, c in zip(names, frame.columns, strict=True)]
    if hasattr(X, "iloc"):
        raise InputError(
            "X is a Series, not a table.",
            "For one row use X.iloc[[i]], and for one column X[[name]].",
        )
    if isinstance(X, list | tuple):
        array = np.asarray(X)
        X = array if array.dtype.kind in "biufc" else np.array(X, object)
    if isinstance(X, np.ndarray) and X.ndim == 2 and X.shape[1] and X.dtype.kind in "OUSMm":
        return _columns(X)
    matrix = check_array(
        X,
        accept_sparse="csr",
        dtype=[np.float64, np.float32],
        ensure_all_finite=False,
        ensure_min_samples=least,
    )
    return sparse.csr_matrix(matrix) if sparse.issparse(matrix) else matrix


def _columns(source: Any) -> list[Column]:
    if isinstance(source, list):
        return source
    return [Column(f"x{j}", source[:, j]) for j in range(source.shape[1])]


def _describe(column: Column, categorical: bool) -> Feature:
    kind = "category" if categorical else column.kind()
    if kind != "category":
        return Feature(column.name, kind, stored_as=column.stored_as() if kind == "number" else "")
    codes, names = column.levels()
    counts: Counter[str] = Counter()
    for name, count in zip(
        names, np.bincount(codes + 1, minlength=len(names) + 1)[1:], strict=True
    ):
        if count:
            counts[name] += int(count)
    return Feature(column.name, kind).with_levels(counts)


def _encode(feature: Feature, column: Column, report: bool) -> list[Array]:
    if feature.kind == "unused":
        return []
    if feature.kind == "number":
        return [column.numbers()]
    if feature.kind == "datetime":
        seconds = column.seconds()
        days = np.floor(seconds / 86400)
        weekday = days + 3 - 7 * np.floor((days + 3) / 7)
        return [seconds, np.floor(seconds / 3600) - 24 * days, weekday]
    if feature.rates is not None:
        return feature.rates.encode(column)
    codes, names = column.levels()
    code_of = {level: code for code, level in enumerate(feature.levels)}
    new = sorted(name for name in names if name and name not in code_of)
    if new and report and feature.complete:
        warnings.warn(NewLevelsWarning(feature.name, new), stacklevel=2)
    return [np.array([code_of.get(name, np.nan) for name in names] + [np.nan], np.float32)[codes]]


class NewLevelsWarning(UserWarning):
    """Rows to predict hold categories that training never saw."""

    def __init__(self, column: str, levels: Sequence[str]) -> None:
        super().__init__(column, levels)
        self.column, self.levels = column, levels

    def __str__(self) -> str:
        return (
            f"Column {self.column!r} has values that training never saw "
            f"({listed(self.levels, 3)}). "
            "They count as missing."
        )
