"""Reading a file's columns as a model read those of its training."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import pyarrow as pa

from rareodds._core.progress import Observer
from rareodds._features.feature import Feature, NewLevelsWarning
from rareodds._files.cells import Kind
from rareodds._files.table import Batch, Table
from rareodds._models.fitted import FittedModel


@dataclass(frozen=True)
class ModelColumns:
    """The file's name for each of the model's features, and which of them are read typed."""

    names: dict[str, str]
    typed: list[str]
    raw: list[str]

    @classmethod
    def find(cls, model: FittedModel, table: Table) -> "ModelColumns":
        """Match the columns, and have the table read them as the types of training."""
        schema = model.schema
        assert schema is not None
        names = [name for name in table.names if name not in table.unnamed]
        # A model that was trained on a bare matrix has no names to match.
        if schema.named or len(names) != len(schema.features):
            names = [table.find(name) for name in schema.names]
        features = dict(zip(names, schema.features, strict=True))
        raw = [n for n, f in features.items() if f.known.verbatim and _kind(f) == "text"]
        kinds = {name: _kind(feature) for name, feature in features.items() if name not in raw}
        table.types.force({name: kind for name, kind in kinds.items() if kind})
        return cls(dict(zip(schema.names, names, strict=True)), list(kinds), raw)

    def of(self, batch: Batch) -> pa.Table:
        """The batch as the model's X."""
        raw = set(self.raw)
        each = {n: (batch.raw if own in raw else batch.typed)[own] for n, own in self.names.items()}
        return pa.table(each)


def _kind(feature: Feature) -> Kind | None:
    """The type that training saw. Codes that were numbers are left to be read as numbers."""
    if feature.kind != "category":
        return "float" if feature.kind == "number" else "datetime"
    boolean = feature.values and set(feature.values) <= {"true", "false"}
    return None if boolean or feature.known.by_number else "text"


@contextmanager
def once_per_column(observer: Observer) -> Iterator[None]:
    """Report a column's new categories for the first batch that has some, and not for each."""
    seen = set()

    def show(message: Any, *_: Any, **__: Any) -> None:
        key = message.column if isinstance(message, NewLevelsWarning) else str(message)
        if key not in seen:
            seen.add(key)
            observer.note(f"warning: {message}")

    with warnings.catch_warnings():
        warnings.simplefilter("always", NewLevelsWarning)
        warnings.showwarning = show
        yield
