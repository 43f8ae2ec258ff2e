"""A table's columns as the numbers that a model reads, in ONNX."""

from collections.abc import Sequence

import numpy as np
from onnx import TensorProto

from rareodds._export.onnx.graph import ML, Graph, Tensor, constant
from rareodds._export.onnx.numbers import number_in
from rareodds._export.onnx.trimming import trimmed
from rareodds._features.feature import Feature
from rareodds._features.schema import Schema
from rareodds._features.spellings.numeric_dates import seconds_and_margins
from rareodds._support.errors import InputError

_INPUT_TYPES = {
    "number": TensorProto.DOUBLE,
    "category": TensorProto.STRING,
    "datetime": TensorProto.INT64,
}
# What NumPy's and pandas' NaT is as a whole number.
_NO_DATE = np.iinfo(np.int64).min


class Inputs:
    """The graph's input for each column that a model reads."""

    def __init__(self, graph: Graph, features: Sequence[Feature]) -> None:
        self._raw = {
            feature.name: graph.input(feature.name, _input_type(feature))
            for feature in features
            if feature.width
        }
        self._trimmed: dict[str, Tensor] = {}
        categorical = [feature.name for feature in features if feature.kind == "category"]
        if categorical:
            # Trimming takes many nodes, so all the columns go through them together.
            matrix = trimmed(graph.side_by_side([self._raw[name] for name in categorical]))
            for index, name in enumerate(categorical):
                self._trimmed[name] = matrix.op("Gather", [index], axis=1)

    def encoded(self, schema: Schema) -> list[Tensor]:
        """The matrix columns, as `Schema.encode` gives them."""
        columns = []
        for feature in schema.features:
            if feature.width:
                columns += self._matrix_columns(feature)
        for index, (feature, part) in enumerate(schema.matrix_columns):
            if feature.typical:
                columns[index] = columns[index].filled(feature.typical[part])
        return columns

    def _matrix_columns(self, feature: Feature) -> list[Tensor]:
        """One feature's matrix columns, with NaN for a missing value."""
        raw = self._raw[feature.name]
        if feature.kind == "number":
            return [_without(raw, feature.spelling.missing_numbers)]
        if feature.kind == "datetime":
            seconds = _without(_seconds(feature, raw), feature.spelling.missing_seconds)
            return feature.date_parts(seconds, _floor)
        return self._category_columns(feature)

    def _category_columns(self, feature: Feature) -> list[Tensor]:
        """A category's code, or else its lift and its share if it is target-encoded."""
        trimmed_text = self._trimmed[feature.name]
        text = self._raw[feature.name] if feature.category_index.verbatim else trimmed_text
        position = _position(feature, trimmed_text if feature.category_index.by_number else text)
        # Each table ends with the entry for a value that the model doesn't hold.
        rates = feature.rates
        if rates is None:
            codes = np.append(np.arange(len(feature.categories)), np.nan)
            return [position.look_up(codes)]
        is_missing = text.op("Equal", "")
        columns = []
        for by_category, if_unseen in zip((rates.lift, rates.share), rates.UNSEEN, strict=True):
            value = position.look_up(np.append(by_category, np.float32(if_unseen))).doubles()
            columns.append(is_missing.where(np.nan, value))
        return columns


def _input_type(feature: Feature) -> int:
    """A date that training had as a number comes as that number."""
    return _INPUT_TYPES["number" if feature.has_numeric_dates else feature.kind]


def _seconds(feature: Feature, raw: Tensor) -> Tensor:
    """A date's seconds since 1970, or NaN."""
    if not feature.has_numeric_dates:
        return raw.op("Equal", _NO_DATE).where(np.nan, raw.doubles())
    number = _without(raw, feature.spelling.missing_numbers)
    unchecked, margins = seconds_and_margins(number, feature.stored_as, _floor)
    seconds: Tensor = unchecked
    for margin in margins:
        seconds = margin.op("GreaterOrEqual", 0.0).where(seconds, np.nan)
    return seconds


def _floor(value: Tensor) -> Tensor:
    return value.op("Floor")


def _without(values: Tensor, marks: Sequence[float]) -> Tensor:
    """The values with NaN in place of the marks."""
    for mark in marks:
        values = values.op("Equal", mark).where(np.nan, values)
    return values


def _position(feature: Feature, text: Tensor) -> Tensor:
    """Each cell's position among the feature's values, as `CategoryIndex` finds it.

    A cell that matches none gets the position after the last.
    """
    index = feature.category_index
    if "" in index.by_text:
        raise InputError(
            f"Column {feature.name!r} has the empty text as a category, which an ONNX graph can't "
            "tell from a missing value.",
            "Give that category a name, and fit again.",
        )
    after_last = len(feature.values)
    if after_last == 0:
        # LabelEncoder needs a key, so this makes a column of zeros in another way.
        return text.op("Equal", "").integers() * 0
    if index.by_number:
        # Text that is no number becomes infinity, which matches no key.
        cells = number_in(text)
        keys = np.array(list(index.by_number), float)
        positions = list(index.by_number.values())
    else:
        cells = text
        keys = np.array(list(index.by_listed_spelling), object)
        positions = list(index.by_listed_spelling.values())
    return cells.op(
        "LabelEncoder",
        domain=ML,
        keys_tensor=constant(keys),
        values_tensor=constant(positions),
        default_tensor=constant([after_last]),
    )
