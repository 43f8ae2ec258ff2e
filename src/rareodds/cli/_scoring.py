"""``rareodds predict`` and ``rareodds correct``."""

import re
import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from rareodds._core import checks
from rareodds._core.errors import InputError
from rareodds._core.odds import correct
from rareodds._core.rules import cuts_by_row, rule_columns
from rareodds._files.atomic import refuse_overwriting
from rareodds._files.cells import Kind
from rareodds._files.model_file import load
from rareodds._files.rates import RateColumn, series
from rareodds._files.table import Batch, Table
from rareodds._files.writing import Output
from rareodds._models.calibrator import Calibrator, as_probabilities
from rareodds._models.classifier import flag
from rareodds._models.diagnosis import trained_rate_findings
from rareodds._models.encoding import Feature, NewLevelsWarning
from rareodds._models.learner import TreeLearner
from rareodds.cli._arguments import opened
from rareodds.cli._console import note, note_findings, progress
from rareodds.cli._copying import Copier, pick_columns, tell
from rareodds.cli._flags import Reading

_TYPES = {"probability": pa.float64(), "flagged": pa.int8()}


@dataclass(frozen=True)
class Copying:
    """Where rows come from and where they go."""

    data: str
    reading: Reading
    out: str
    columns: list[str] | None
    excel: bool
    as_json: bool


@dataclass(frozen=True)
class _Scorer:
    """The columns that are needed, typed and as they are, and the probabilities from them."""

    typed: list[str]
    raw: list[str]
    probability: Callable[[Batch], Any]


def run_predict(path: Path, copying: Copying, score: str | None, trained: str | None) -> None:
    """Stream the rows through a saved model."""
    output = Output(copying.out, copying.excel)
    refuse_overwriting([Path(copying.out)], [path])
    model = load(path)
    plain = isinstance(model, TreeLearner)
    rule, threshold = (0.5, 0.5) if plain else (model._rule, model.threshold_)
    event = model.classes_[1] if plain else model.pos_label_
    with (
        progress() as step,
        opened(copying.data, copying.reading, [Path(copying.out)], step) as table,
    ):
        table.types.usual_date_order = model._source.get("date_order")
        if isinstance(model, Calibrator):
            scorer = _calibrator(model, table, score, trained)
        elif score or trained:
            raise InputError("--score and --trained-keep-rate are for a calibrator.", "Drop them.")
        else:
            scorer = _classifier(model, table)
        costs = {name: table.find(name) for name in rule_columns(rule) if cuts_by_row(rule)}
        table.types.force(dict.fromkeys(costs.values(), "float"))

        def columns(batch: Batch) -> dict[str, Any]:
            p = scorer.probability(batch)
            amounts = pa.table({name: batch.typed[own] for name, own in costs.items()})
            return {"probability": p, "flagged": flag(p, threshold, rule, amounts).astype(np.int8)}

        step("predicting")
        copier = Copier(table, output, _TYPES, pick_columns(table, list(_TYPES), copying.columns))
        with _once_per_column():
            totals = _copy(copier, [*scorer.typed, *costs.values()], scorer.raw, columns)
    line = f"Flagged {totals['flagged']:,.0f} of {totals['rows']:,} rows as the event {event!r}."
    summary = {"rows": totals["rows"], "flagged": int(totals["flagged"]), "threshold": threshold}
    tell(output, line, summary | {"pos_label": event}, copying.as_json)


def run_correct(copying: Copying, score: str, trained: str, scale: str) -> None:
    """Stream the rows through the formula."""
    output, seen = Output(copying.out, copying.excel), set[float]()
    with (
        progress() as step,
        opened(copying.data, copying.reading, [Path(copying.out)], step) as table,
    ):
        name, rate = table.find(score), RateColumn(trained, "--trained-keep-rate", table)
        table.types.force({name: "float"})

        def columns(batch: Batch) -> dict[str, Any]:
            rates = rate.of(batch)
            seen.update((float(np.min(rates)), float(np.max(rates))))
            return {
                "probability": correct(as_probabilities(series(batch.typed, name), scale), rates)
            }

        step("correcting")
        picks = pick_columns(table, ["probability"], copying.columns)
        copier = Copier(table, output, {"probability": pa.float64()}, picks)
        totals = _copy(copier, [name, *rate.typed], rate.raw, columns)
    note_findings(trained_rate_findings(np.array(list(seen))) if rate.typed else [])
    mean = totals["probability"] / max(totals["rows"], 1)
    line = f"Corrected {totals['rows']:,} scores. Their mean is now {mean:.4g}."
    tell(output, line, {"rows": totals["rows"], "mean_probability": mean}, copying.as_json)


@contextmanager
def _once_per_column() -> Iterator[None]:
    """Report a column's new categories for the first batch that has some, and not for each."""
    seen = set()

    def show(message: Any, *_: Any, **__: Any) -> None:
        key = message.column if isinstance(message, NewLevelsWarning) else str(message)
        if key not in seen:
            seen.add(key)
            note(f"warning: {message}")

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


def _calibrator(model: Calibrator, table: Table, score: str | None, trained: str | None) -> _Scorer:
    name = table.find(score or model._source.get("score", "score"))
    table.types.force({name: "float"})
    rate = RateColumn(model._rate_or_default(trained), "--trained-keep-rate", table)

    def probability(batch: Batch) -> Any:
        both = model.predict_proba(series(batch.typed, name), rate.of(batch))
        return both[:, model._labels.index]

    return _Scorer([name, *rate.typed], rate.raw, probability)


def _classifier(model: Any, table: Table) -> _Scorer:
    plain = isinstance(model, TreeLearner)
    encoder = (model if plain else model.estimator_)._encoder
    names = [name for name in table.names if name not in table.unnamed]
    # A model that was trained on a bare matrix has no names to match.
    if encoder.named or len(names) != len(encoder.features):
        names = [table.find(name) for name in encoder.names]
    kinds = {name: _kind(feature) for name, feature in zip(names, encoder.features, strict=True)}
    table.types.force({name: kind for name, kind in kinds.items() if kind})

    def probability(batch: Batch) -> Any:
        X = batch.typed.select(names).rename_columns(encoder.names)
        return model.predict_proba(X)[:, 1 if plain else model._labels.index]

    return _Scorer(names, [], probability)


def _kind(feature: Feature) -> Kind | None:
    """The type that training saw. Codes that were numbers are left to be read as numbers."""
    if feature.kind != "category":
        return "float" if feature.kind == "number" else "datetime"
    plain = r"true|false|-?(0|[1-9][0-9]*)(\.[0-9]*[1-9])?"
    return (
        None if feature.levels and all(re.fullmatch(plain, v) for v in feature.levels) else "text"
    )
