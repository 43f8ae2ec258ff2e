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

from rareodds._core.errors import InputError, unknown_column
from rareodds._core.pickling import fields_alone
from rareodds._core.threads import in_parallel
from rareodds._core.types import Floats, Ints
from rareodds._features import gaps
from rareodds._features.columns import Column
from rareodds._features.feature import Feature, NewLevelsWarning
from rareodds._features.frames import Header, as_frame, column_names, with_column
from rareodds._features.matrices import Encoded, stacked
from rareodds._features.records import RecordReader, as_records, few_rows_as_records
from rareodds._features.value_counts import ValueCounts

# With fewer cells, starting threads takes longer than encoding them.
_CELLS_FOR_THREADS = 200_000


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
    def owners(self) -> Ints:
        """For each matrix column, the position of its feature."""
        return np.repeat(np.arange(len(self.features)), [f.width for f in self.features])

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

    def transform(self, X: Any) -> Any:
        """Build the matrix."""
        return stacked(self.encode(X))

    def encode(
        self, X: Any, *, owner: str = "the model", report: bool = False, threads: int = 1
    ) -> Encoded:
        """The matrix or its columns. If `report`, warn of new levels and of new gaps."""
        if (records := self.records_in(X)) is not None:
            rows = self.record_reader.rows(records, report)
            return np.array(rows).reshape(len(rows), len(self._typical))
        source = self._select(X, owner)
        if isinstance(source, list) or any(f.kind != "number" for f in self.features):
            columns = _columns(source)
            pairs = list(zip(self.features, columns, strict=True))
            # Numbers are read where they lie, so only the other columns are work to share.
            work = len(columns[0].values) * sum(f.kind != "number" for f in self.features)
            threads = threads if work > _CELLS_FOR_THREADS else 1
            encoded = in_parallel(lambda pair: pair[0].encode(pair[1]), pairs, threads)
            source = [part for parts, _ in encoded for part in parts]
            for feature, (_, new) in zip(self.features, encoded, strict=True):
                if new and report:
                    warnings.warn(NewLevelsWarning(feature, new), stacklevel=2)
        return self.without_new_gaps(source, report)

    def rows_of(self, columns: Sequence[Sequence[Any]]) -> Any:
        """An X from a list of values for each feature: records, or a matrix if it has no names."""
        if self.named:
            names = self.names
            return [dict(zip(names, row, strict=True)) for row in zip(*columns, strict=True)]
        numbers = all(feature.kind == "number" for feature in self.features)
        return np.array(columns, float if numbers else object).T

    def records_in(self, X: Any) -> Sequence[Mapping[str, Any]] | None:
        """X's rows if it is records, or a table so short that it is quicker to read as records."""
        if (records := as_records(X)) is None:
            return few_rows_as_records(X, self.record_reader.names) if self.named else None
        if not self.named:
            raise InputError(
                "X is records, but the model was fitted without column names.",
                "Pass a matrix, or fit the model on a table.",
            )
        return records

    @cached_property
    def record_reader(self) -> RecordReader:
        """What encodes records."""
        return RecordReader(self.features)

    def without_new_gaps(self, rows: Encoded, report: bool = False) -> Encoded:
        """The rows with typical values where training had no gaps."""
        if sparse.issparse(rows) or np.isnan(self._typical).all():
            return rows
        return gaps.filled(rows, self._typical, self._slot_names if report else None)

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
            if gaps.has_gaps([values := column.numbers()])[0]:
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

    __getstate__ = fields_alone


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
    if type(X) is np.ndarray and X.ndim == 2 and X.size and X.dtype in (np.float64, np.float32):
        return X
    from sklearn.utils import check_array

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
    source = source.toarray() if sparse.issparse(source) else source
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
