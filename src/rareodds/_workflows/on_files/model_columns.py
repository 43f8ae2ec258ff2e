"""Reading a file's columns as a model read those of its training."""

import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

import pyarrow as pa

from rareodds._core.errors import InputError
from rareodds._core.labels import refuse_other_class
from rareodds._core.progress import Observer
from rareodds._core.types import Bools, Floats
from rareodds._features.feature import Feature, NewLevelsWarning
from rareodds._files.cells import Kind
from rareodds._files.options import Habits, Roles
from rareodds._files.rate_column import RateColumn, series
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


@dataclass(frozen=True)
class BatchScorer:
    """Scores and flags a table's batches, which must hold the columns `typed` and `raw`."""

    model: FittedModel
    typed: list[str]
    raw: list[str]
    #: Gives the model's X, and a calibrator's trained keep rates.
    inputs: Callable[[Batch], tuple[Any, Any]]
    #: The file's name for each column of costs.
    costs: dict[str, str]

    @classmethod
    def of(
        cls, model: FittedModel, table: Table, score: str | None = None, trained: str | None = None
    ) -> "BatchScorer":
        """`score` and `trained` stand in for a calibrator's own column and trained keep rate."""
        table.types.habits = Habits.of(model.source)
        costs = {name: table.find(name) for name in model.cost_columns}
        if model.given_scores is not None:
            name = table.find(model.score_column(score))
            rate = RateColumn(model.trained_rate(trained), "--trained-keep-rate", table)
            table.types.force({name: "float"})
            typed, raw = [name, *rate.typed], rate.raw
            scorer = cls(model, typed, raw, lambda b: (series(b.typed, name), rate.of(b)), costs)
        elif score or trained:
            raise InputError("--score and --trained-keep-rate are for a calibrator.", "Drop them.")
        else:
            columns = ModelColumns.find(model, table)
            scorer = cls(model, columns.typed, columns.raw, lambda b: (columns.of(b), None), costs)
        table.types.force(dict.fromkeys(costs.values(), "float"))
        return replace(scorer, typed=[*scorer.typed, *costs.values()])

    def score(self, batch: Batch) -> tuple[Any, Floats, Bools]:
        """The model's X, the event's probabilities and the flags."""
        X, rate = self.inputs(batch)
        p = self.model.event_probability(X, rate)
        return X, p, self.model.flags(p, self.amounts(batch))

    def amounts(self, batch: Batch) -> pa.Table:
        """The costs that the model's rule reads."""
        return pa.table({name: batch.typed[own] for name, own in self.costs.items()})


def own_label(model: FittedModel, roles: Roles) -> Roles:
    """The roles, with the model's own label and event where they name none."""
    if not (target := roles.target or model.source.get("target")):
        raise InputError("The model doesn't know its label's column.", "Add --target COL.")
    refuse_other_class(model.labels, roles.positive)
    return replace(roles, target=target, positive=roles.positive or str(model.labels.positive))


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
        key = message.feature.name if isinstance(message, NewLevelsWarning) else str(message)
        if key not in seen:
            seen.add(key)
            observer.note(f"warning: {message}")

    with warnings.catch_warnings():
        warnings.simplefilter("always", NewLevelsWarning)
        warnings.showwarning = show
        yield
