"""A table's columns as the numbers that a model reads, in ONNX."""

from collections.abc import Sequence

import numpy as np
from onnx import TensorProto

from rareodds._core.errors import InputError
from rareodds._core.spelling import NUMBER
from rareodds._export.onnx.graph import ML, Graph, Tensor, constant
from rareodds._export.onnx.trimming import trimmed
from rareodds._features.feature import Feature
from rareodds._features.schema import Schema

_TYPES = {
    "number": TensorProto.DOUBLE,
    "category": TensorProto.STRING,
    "datetime": TensorProto.INT64,
}
# What NumPy's and pandas' NaT is as a whole number.
_NO_DATE = np.iinfo(np.int64).min


class Inputs:
    """One input for each column."""

    def __init__(self, graph: Graph, features: Sequence[Feature]) -> None:
        self._raw = {f.name: graph.input(f.name, _TYPES[f.kind]) for f in features if f.width}
        names = [feature.name for feature in features if feature.kind == "category"]
        self._trimmed = {}
        if names:
            text = trimmed(graph.side_by_side([self._raw[name] for name in names]))
            self._trimmed = {name: text.op("Gather", [at], axis=1) for at, name in enumerate(names)}

    def encoded(self, schema: Schema) -> list[Tensor]:
        """The matrix columns, as `Schema.encode` gives them."""
        columns = [part for f in schema.features if f.width for part in self._parts(f)]
        return [
            column.filled(feature.typical[part]) if feature.typical else column
            for column, (feature, part) in zip(columns, schema.slots, strict=True)
        ]

    def _parts(self, feature: Feature) -> list[Tensor]:
        raw = self._raw[feature.name]
        if feature.kind == "number":
            return [raw]
        if feature.kind == "datetime":
            return _date_parts(raw.op("Equal", _NO_DATE).op("Where", np.nan, raw.doubles()))
        text = raw if feature.known.verbatim else self._trimmed[feature.name]
        # Each table ends with the entry for a value that the model doesn't hold.
        at = _position(feature, self._trimmed[feature.name] if feature.known.by_number else text)
        if (rates := feature.rates) is None:
            return [at.look_up(np.append(np.arange(len(feature.levels)), np.nan))]
        blank = text.op("Equal", "")
        return [
            blank.op("Where", np.nan, at.look_up(np.append(known, np.float32(unseen))).doubles())
            for known, unseen in zip((rates.lift, rates.share), rates.UNSEEN, strict=True)
        ]


def _date_parts(seconds: Tensor) -> list[Tensor]:
    days = (seconds / 86400.0).op("Floor")
    weekday = days + 3.0 - ((days + 3.0) / 7.0).op("Floor") * 7.0
    return [seconds, (seconds / 3600.0).op("Floor") - days * 24.0, weekday]


def _position(feature: Feature, text: Tensor) -> Tensor:
    """Each cell's place among a category's values, as in `Levels`, or else their number."""
    known, absent = feature.known, len(feature.values)
    if "" in known.by_text:
        raise InputError(
            f"Column {feature.name!r} has the empty text as a category, which an ONNX graph can't "
            "tell from a missing value.",
            "Give that category a name, and fit again.",
        )
    if not absent:
        return text.op("Equal", "").integers() * 0
    keys: dict[str, int] | dict[float, int] = known.by_number or known.by_text
    if known.by_number:
        text = text.op("RegexFullMatch", pattern=NUMBER).op("Where", text, "inf").doubles()
    return text.op(
        "LabelEncoder",
        domain=ML,
        keys_tensor=constant(np.array(list(keys), float if known.by_number else object)),
        values_tensor=constant(list(keys.values())),
        default_tensor=constant([absent]),
    )
