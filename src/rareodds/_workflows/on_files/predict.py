"""Adding probabilities to a file's rows, from a model or from the formula."""

import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from rareodds._core import checks
from rareodds._core.errors import InputError
from rareodds._core.odds import correct
from rareodds._core.progress import Observer
from rareodds._core.results import Finding, Result, unlisted
from rareodds._core.types import Floats
from rareodds._export.model_reading import read_model
from rareodds._features.feature import Feature, NewLevelsWarning
from rareodds._files.atomic import refuse_overwriting
from rareodds._files.cells import Kind
from rareodds._files.copying import Copier, pick_columns
from rareodds._files.data_file import DataFile
from rareodds._files.options import Habits
from rareodds._files.rate_column import RateColumn, series
from rareodds._files.table import Batch, Table
from rareodds._files.writing import Output
from rareodds._models.diagnosis import trained_rate_findings
from rareodds._models.fitted import FittedModel
from rareodds._models.given_scores import as_probabilities

_TYPES = {"probability": pa.float64(), "flagged": pa.int8()}


@dataclass(frozen=True)
class PredictSummary(Result):
    """What was flagged."""

    rows: int
    flagged: int
    threshold: float | None
    pos_label: Any


@dataclass(frozen=True)
class CorrectSummary(Result):
    """What was corrected."""

    rows: int
    mean_probability: float
    findings: list[Finding] = unlisted()


@dataclass(frozen=True)
class _BatchScorer:
    """The columns that are needed, typed and as they are, and the probabilities from them."""

    typed: list[str]
    raw: list[str]
    probability: Callable[[Batch], Floats]


def predict_file(
    model_path: Path,
    data: DataFile,
    output: Output,
    columns: Sequence[str] | None = None,
    score: str | None = None,
    trained_keep_rate: str | None = None,
) -> PredictSummary:
    """Stream the rows through a saved model. `columns` picks those that are written."""
    refuse_overwriting([Path(output.name)], [model_path])
    model = read_model(model_path)[0]
    with data.opened([Path(output.name)]) as table:
        table.types.habits = Habits.of(model.source)
        if model.given_scores is not None:
            scorer = _calibrator(model, table, score, trained_keep_rate)
        elif score or trained_keep_rate:
            raise InputError("--score and --trained-keep-rate are for a calibrator.", "Drop them.")
        else:
            scorer = _classifier(model, table)
        costs = {name: table.find(name) for name in model.cost_columns}
        table.types.force(dict.fromkeys(costs.values(), "float"))

        def added(batch: Batch) -> dict[str, Any]:
            p = scorer.probability(batch)
            amounts = pa.table({name: batch.typed[own] for name, own in costs.items()})
            return {"probability": p, "flagged": model.flags(p, amounts).astype(np.int8)}

        data.observer.step("predicting")
        copier = Copier(table, output, _TYPES, pick_columns(table, list(_TYPES), columns))
        with _once_per_column(data.observer):
            totals = _copy(copier, [*scorer.typed, *costs.values()], scorer.raw, added)
    flagged = int(totals["flagged"])
    return PredictSummary(totals["rows"], flagged, model.threshold, model.labels.positive)


def correct_file(
    data: DataFile,
    output: Output,
    score: str,
    trained_keep_rate: str,
    scale: str = "probability",
    columns: Sequence[str] | None = None,
) -> CorrectSummary:
    """Stream the rows through the formula."""
    extremes: set[float] = set()
    with data.opened([Path(output.name)]) as table:
        name = table.find(score)
        rate = RateColumn(trained_keep_rate, "--trained-keep-rate", table)
        table.types.force({name: "float"})

        def added(batch: Batch) -> dict[str, Any]:
            rates = rate.of(batch)
            extremes.update((float(np.min(rates)), float(np.max(rates))))
            scores = as_probabilities(series(batch.typed, name), scale)
            return {"probability": correct(scores, rates)}

        data.observer.step("correcting")
        picks = pick_columns(table, ["probability"], columns)
        copier = Copier(table, output, {"probability": pa.float64()}, picks)
        totals = _copy(copier, [name, *rate.typed], rate.raw, added)
    findings = trained_rate_findings(np.array(list(extremes))) if rate.typed else []
    return CorrectSummary(totals["rows"], totals["probability"] / max(totals["rows"], 1), findings)


@contextmanager
def _once_per_column(observer: Observer) -> Iterator[None]:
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


def _copy(
    copier: Copier, typed: list[str], raw: list[str], columns: Callable[[Batch], Mapping[str, Any]]
) -> dict[str, Any]:
    """Write every row with its new columns. Returns their sums, and the number of rows."""

    def work() -> dict[str, Any]:
        totals: dict[str, Any] = dict.fromkeys([*copier.added, "rows"], 0)
        batches = copier.batches(typed, raw)
        with copier.writing() as write:
            for batch in batches:
                with checks.rows_at(batch.positions):
                    added = columns(batch)
                write(batch, added)
                totals["rows"] += batch.rows
                for name, values in added.items():
                    totals[name] += float(values.sum(dtype=float))
        return totals

    return copier.table.retrying(work)


def _calibrator(
    model: FittedModel, table: Table, score: str | None, trained: str | None
) -> _BatchScorer:
    name = table.find(model.score_column(score))
    table.types.force({name: "float"})
    rate = RateColumn(model.trained_rate(trained), "--trained-keep-rate", table)

    def probability(batch: Batch) -> Floats:
        return model.event_probability(series(batch.typed, name), rate.of(batch))

    return _BatchScorer([name, *rate.typed], rate.raw, probability)


def _classifier(model: FittedModel, table: Table) -> _BatchScorer:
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

    def probability(batch: Batch) -> Floats:
        columns = [batch.typed[name] if name in kinds else batch.raw[name] for name in names]
        return model.event_probability(pa.table(columns, schema.names))

    return _BatchScorer(list(kinds), raw, probability)


def _kind(feature: Feature) -> Kind | None:
    """The type that training saw. Codes that were numbers are left to be read as numbers."""
    if feature.kind != "category":
        return "float" if feature.kind == "number" else "datetime"
    boolean = feature.values and set(feature.values) <= {"true", "false"}
    return None if boolean or feature.known.by_number else "text"
