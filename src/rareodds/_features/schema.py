"""Tables of numbers, text and dates, turned into the matrix that a learner reads."""

import math
import re
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np
from scipy import sparse

from rareodds._features import missing_values
from rareodds._features.columns import Column
from rareodds._features.feature import Feature, NewCategoriesWarning
from rareodds._features.frames import (
    InputColumns,
    as_frame,
    column_names,
    default_names,
    with_column,
)
from rareodds._features.history.mismatch import require_history
from rareodds._features.matrices import Encoded, has_nan, stacked
from rareodds._features.records import RecordReader, as_records, few_rows_as_records
from rareodds._features.value_counts import ValueCounts
from rareodds._support.errors import InputError, unknown_column
from rareodds._support.pickling import Picklable
from rareodds._support.threads import CELLS_FOR_THREADS, in_parallel
from rareodds._support.types import Array, Floats, Ints

#: An X as it is read: a list of its columns, or else a dense or sparse matrix of numbers.
_ColumnsOrMatrix: TypeAlias = Any


@dataclass(frozen=True)
class Schema(Picklable):
    """A model's features, and how each is read from an X."""

    features: tuple[Feature, ...]
    #: Whether training's columns had names. If not, columns are matched by their position.
    named: bool

    @classmethod
    def fit(
        cls,
        X: Any,
        categorical: Sequence[str | int] = (),
        ignored: Sequence[str] = (),
        joins_variants: bool = False,
    ) -> "Schema":
        """Learn each column's kind and categories. No label is read.

        `categorical` has the names or positions of columns to read as categories whatever their
        type, and `ignored` has the names of columns that are no features.
        """
        names = column_names(X)
        data = _columns_or_matrix(X, least_rows=1)
        for name in ignored:
            if name not in (names or ()):
                raise unknown_column(name, names or [], "X")
        if not isinstance(data, list) and not categorical:
            return cls(tuple(Feature(name) for name in default_names(data.shape[1])), named=False)
        if sparse.issparse(data):
            raise InputError("A sparse X can't hold categories.", "Drop categorical_features.")
        all_columns = _as_columns(data)
        columns = [column for column in all_columns if column.name not in ignored]
        if not columns:
            raise InputError(
                "There are no feature columns.", "Keep at least one besides the label."
            )
        categorical_names = names_of(categorical, [column.name for column in all_columns])
        features = [
            Feature.fit(column, column.name in categorical_names, joins_variants)
            for column in columns
        ]
        return cls(tuple(features), named=names is not None)

    def only(self, names: Sequence[str]) -> "Schema":
        """Return the schema that reads just these columns."""
        wanted = set(names)
        if not wanted:
            raise InputError("The learner reads none of the columns.", "Check its transformers.")
        features = []
        for feature in self.features:
            if feature.name in wanted:
                features.append(feature)
            elif not self.named:
                # Where columns go by position, the others must keep their places.
                features.append(Feature(feature.name, "unused"))
        return Schema(tuple(features), self.named)

    def sorted_by_name(self) -> "Schema":
        """Return the schema to train with, so that the order of a table's columns changes nothing.

        Trees draw features and break ties by position, and a sum is rounded in its terms' order.
        """
        return self.in_order(sorted(self.names, key=name_order)) if self.named else self

    def in_order(self, names: Sequence[str]) -> "Schema":
        """Return the schema with its features in the order of these names."""
        by_name = dict(zip(self.names, self.features, strict=True))
        return replace(self, features=tuple(by_name[name] for name in names))

    def matrix_positions_in(self, other: "Schema") -> list[int]:
        """Return where each matrix column lies in a schema of these features in another order."""
        positions = {
            (feature.name, part): position
            for position, (feature, part) in enumerate(other.matrix_columns)
        }
        return [positions[feature.name, part] for feature, part in self.matrix_columns]

    @property
    def names(self) -> list[str]:
        """The features' names."""
        return [feature.name for feature in self.features]

    @property
    def input_columns(self) -> InputColumns:
        """The columns of a table that holds just these features."""
        return InputColumns(len(self.features), self.names if self.named else None)

    @property
    def matrix_columns(self) -> list[tuple[Feature, int]]:
        """For each matrix column, its feature, and which of that feature's columns it is."""
        return [(feature, part) for feature in self.features for part in range(feature.width)]

    @property
    def feature_of_matrix_column(self) -> Ints:
        """For each matrix column, the position of its feature."""
        widths = [feature.width for feature in self.features]
        return np.repeat(np.arange(len(self.features)), widths)

    @property
    def categorical_matrix_columns(self) -> list[int]:
        """The positions of the matrix columns that hold categories' codes."""
        return [
            position
            for position, (feature, _) in enumerate(self.matrix_columns)
            if feature.kind == "category" and feature.rates is None
        ]

    @property
    def categorical_features(self) -> list[Feature]:
        """The features that hold categories, whether or not they are target-encoded."""
        return [feature for feature in self.features if feature.kind == "category"]

    def with_counts(self, counts_by_name: Mapping[str, ValueCounts]) -> "Schema":
        """Return the schema with categories from these counts, which saw more rows than it did."""
        features = []
        for feature in self.features:
            counts = counts_by_name.get(feature.name)
            if counts is not None:
                rows_by_category = dict(zip(counts.values, counts.rows.tolist(), strict=True))
                feature = feature.with_categories(rows_by_category, counts.complete)
            features.append(feature)
        return replace(self, features=tuple(features))

    def with_typical_values(
        self, matrix: Any, weight: Floats | None, marker: float | None = None
    ) -> "Schema":
        """Give a typical value to each number and date that these training rows never lack.

        That is its median, or else the learner's own `marker` for a missing value.
        """
        if sparse.issparse(matrix):
            return self
        if marker is None:
            by_column = missing_values.medians(matrix, weight).tolist()
        else:
            by_column = missing_values.markers(matrix, marker).tolist()
        features = []
        start = 0
        for feature in self.features:
            typical = tuple(by_column[start : start + feature.width])
            start += feature.width
            had_missing_values = any(map(math.isnan, typical))
            if feature.kind == "category" or had_missing_values:
                typical = ()
            features.append(replace(feature, typical=typical))
        return replace(self, features=tuple(features))

    def transform(self, X: Any) -> Any:
        """Return X as the matrix that a learner is given."""
        return stacked(self.encode(X))

    def encode(
        self, X: Any, *, owner: str = "the model", report: bool = False, threads: int = 1
    ) -> Encoded:
        """Return X as a matrix, or as a list of matrix columns.

        If `report`, warn of new categories and new missing values. An error calls the model
        by the name `owner`.
        """
        records = self.records_in(X)
        if records is not None:
            rows = self.record_reader.rows(records, report)
            return np.array(rows).reshape(len(rows), len(self._typical_values))
        data = self._select_features(X, owner)
        if isinstance(data, list) or not self._has_only_numbers:
            data = self._encode_columns(_as_columns(data), report, threads)
        return self.without_new_missing_values(data, report)

    def rows_of(self, columns: Sequence[Sequence[Any]]) -> Any:
        """Build an X from each feature's values: records, or a matrix if there are no names."""
        if self.named:
            names = self.names
            return [dict(zip(names, row, strict=True)) for row in zip(*columns, strict=True)]
        return np.array(columns, float if self._has_only_numbers else object).T

    def records_in(self, X: Any) -> Sequence[Mapping[str, Any]] | None:
        """Return X as records if it is such, or a table so short that records are quicker."""
        records = as_records(X)
        if records is None:
            return few_rows_as_records(X, self.record_reader.names) if self.named else None
        if not self.named:
            raise InputError(
                "X is records, but the model was fitted without column names.",
                "Pass a matrix, or fit the model on a table.",
            )
        return records

    @cached_property
    def record_reader(self) -> RecordReader:
        """The reader that encodes records."""
        return RecordReader(self.features)

    def without_new_missing_values(self, rows: Encoded, report: bool = False) -> Encoded:
        """Return encoded rows with typical values for those missing where training had none."""
        if sparse.issparse(rows) or np.isnan(self._typical_values).all():
            return rows
        names_to_report = self._matrix_column_names if report else None
        return missing_values.filled(rows, self._typical_values, names_to_report)

    def columns(self, X: Any) -> list[Column]:
        """Return X's column for each feature, under the feature's name."""
        columns = _as_columns(self._select_features(X, "the model"))
        return [
            feature.column(column.values)
            for feature, column in zip(self.features, columns, strict=True)
        ]

    def filled(self, X: Any) -> Any:
        """Return X in its own type, with typical values for newly missing numbers, and warn."""
        if sparse.issparse(X):
            return X
        # A table with names may have its columns in another order than in training.
        names_in_X = column_names(X) if self.named else None
        names = names_in_X or self.names
        for feature, column in zip(self.features, self.columns(X), strict=True):
            if feature.kind != "number" or not feature.typical:
                continue
            values = column.numbers()
            if has_nan(values):
                typical = np.array(feature.typical)
                matrix = missing_values.filled(values[:, None], typical, [feature.name])
                X = with_column(X, names.index(feature.name), matrix[:, 0])
        return X

    def _select_features(self, X: Any, owner: str) -> _ColumnsOrMatrix:
        """Return the features' part of X: by name if both have names, and else by position."""
        names = column_names(X) if self.named else None
        if names is not None:
            frame = as_frame(X)
            assert frame is not None
            # A table's own name for a column need not be text.
            native_names = dict(zip(names, frame.columns, strict=True))
            for name in self.names:
                if name not in native_names:
                    require_history(self.names, names)
                    raise unknown_column(name, names, "these rows, and the model needs it")
            return [Column(name, frame.get_column(native_names[name])) for name in self.names]
        data = _columns_or_matrix(X, least_rows=0)
        width = len(data) if isinstance(data, list) else data.shape[1]
        if width != len(self.features):
            # scikit-learn's estimator checks look for these words.
            raise InputError(
                f"X has {width} features, but {owner} is expecting {len(self.features)} "
                "features as input.",
                "Pass the columns that it was trained on, in the same order.",
            )
        return data

    def _encode_columns(self, columns: list[Column], report: bool, threads: int) -> list[Array]:
        """Return the matrix columns of all features. If `report`, warn of new categories."""

        def encode_feature(position: int) -> tuple[list[Array], list[str]]:
            return self.features[position].encode(columns[position])

        # Numbers are read where they lie, and codes are so quickly looked up that threads would
        # mostly wait for each other. So only text and dates are work to share, or very long codes.
        rows = len(columns[0].values)
        slow_columns = sum(
            feature.kind != "number" and (rows > CELLS_FOR_THREADS or not column.has_codes)
            for feature, column in zip(self.features, columns, strict=True)
        )
        if rows * slow_columns <= CELLS_FOR_THREADS:
            threads = 1
        encoded = in_parallel(encode_feature, range(len(columns)), threads)
        matrix_columns = []
        for feature, (its_columns, new_categories) in zip(self.features, encoded, strict=True):
            matrix_columns += its_columns
            if new_categories and report:
                warnings.warn(NewCategoriesWarning.of(feature, new_categories), stacklevel=3)
        return matrix_columns

    @cached_property
    def _has_only_numbers(self) -> bool:
        return all(
            feature.kind == "number" and not feature.spelling.missing_marks
            for feature in self.features
        )

    @cached_property
    def _typical_values(self) -> Floats:
        """Each matrix column's typical value, or NaN if its missing values stay missing."""
        return np.array(
            [
                feature.typical[part] if feature.typical else np.nan
                for feature, part in self.matrix_columns
            ]
        )

    @cached_property
    def _matrix_column_names(self) -> list[str]:
        return [feature.name for feature, _ in self.matrix_columns]


def names_of(names_or_positions: Sequence[str | int], all_names: list[str]) -> set[str]:
    """Return the names of the columns that are given by name or by position."""
    names = set()
    for column in names_or_positions:
        if column not in all_names and column not in range(len(all_names)):
            raise unknown_column(str(column), all_names, "X")
        names.add(column if isinstance(column, str) else all_names[column])
    return names


def name_order(name: str) -> tuple[list[str | int], str]:
    """Sort names by their letters in any case, and by their numbers, so that x2 precedes x10."""
    letters_and_digits = re.sub(r"[\W_]", "", name.casefold())
    # Every second piece is a number. A very long one is cut up, since `int` would refuse it.
    pieces = re.split(r"(\d{1,18})", letters_and_digits)
    return [int(piece) if piece.isdecimal() else piece for piece in pieces], name


def _columns_or_matrix(X: Any, least_rows: int) -> _ColumnsOrMatrix:
    """Return a matrix of numbers as a matrix of floats, and any other X as a list of columns."""
    frame = as_frame(X)
    if frame is not None:
        names = column_names(X) or default_names(len(frame.columns))
        return [
            Column(name, frame.get_column(native_name))
            for name, native_name in zip(names, frame.columns, strict=True)
        ]
    if hasattr(X, "iloc"):
        raise InputError(
            "X is a Series, not a table.",
            "For one row use X.iloc[[i]], and for one column X[[name]].",
        )
    if isinstance(X, list | tuple):
        array = np.asarray(X)
        # Beside text, NumPy would turn the numbers into text too.
        X = array if array.dtype.kind in "biufc" else np.array(X, object)
    if isinstance(X, np.ndarray) and X.ndim == 2:
        holds_objects_text_or_times = X.dtype.kind in "OUSMm"
        if holds_objects_text_or_times and X.shape[1] > 0:
            return _as_columns(X)
        if type(X) is np.ndarray and X.size > 0 and X.dtype in (np.float64, np.float32):
            # The usual matrix needs no conversion, and so no slow import of scikit-learn.
            return X
    from sklearn.utils import check_array

    matrix = check_array(
        X,
        accept_sparse="csr",
        dtype=[np.float64, np.float32],
        ensure_all_finite=False,
        ensure_min_samples=least_rows,
    )
    return sparse.csr_matrix(matrix) if sparse.issparse(matrix) else matrix


def _as_columns(data: _ColumnsOrMatrix) -> list[Column]:
    """Return a list of columns as it is, and a matrix as its columns under the default names."""
    if isinstance(data, list):
        return data
    matrix = data.toarray() if sparse.issparse(data) else data
    names = default_names(matrix.shape[1])
    return [Column(name, matrix[:, position]) for position, name in enumerate(names)]
