"""Adding probabilities to a file's rows, from a model or from the formula."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from rareodds._core import checks
from rareodds._core.odds import correct
from rareodds._core.results import Finding, Result, unlisted
from rareodds._core.rules import read_threshold
from rareodds._export.model_reading import read_model
from rareodds._files.atomic import refuse_overwriting
from rareodds._files.copying import Copier, pick_columns
from rareodds._files.data_file import DataFile
from rareodds._files.rate_column import RateColumn, series
from rareodds._files.table import Batch
from rareodds._files.writing import Output
from rareodds._models.diagnosis import trained_rate_findings
from rareodds._models.given_scores import as_probabilities
from rareodds._workflows.explanation import baseline_findings
from rareodds._workflows.on_files.explained import Explaining
from rareodds._workflows.on_files.model_columns import BatchScorer, once_per_column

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
    #: None if there are no rows.
    mean_probability: float | None
    findings: list[Finding] = unlisted()


def predict_file(
    model_path: Path,
    data: DataFile,
    output: Output,
    columns: Sequence[str] | None = None,
    score: str | None = None,
    trained_keep_rate: str | None = None,
    explaining: Explaining | None = None,
    threshold: float | None = None,
) -> PredictSummary:
    """Stream the rows through a saved model. `columns` picks those that are written."""
    refuse_overwriting([Path(output.name)], [model_path])
    model, explaining = read_model(model_path)[0], explaining or Explaining()
    if threshold is not None:
        model = replace(model, threshold=read_threshold(threshold))
    explained = explaining.types(model)
    for finding in baseline_findings(model) if explained else ():
        data.observer.note(str(finding))
    with data.opened([Path(output.name)]) as table:
        scorer = BatchScorer.of(model, table, score, trained_keep_rate)

        def added(batch: Batch) -> dict[str, Any]:
            X, p, flagged = scorer.score(batch)
            more = explaining.columns(model, X, flagged) if explained else {}
            return {"probability": p, "flagged": flagged.astype(np.int8), **more}

        data.observer.step("predicting")
        types = _TYPES | explained
        picks = pick_columns(table, list(types), columns)
        if explained.keys().isdisjoint(name for _, name in picks):
            picks += [(name, name) for name in explained]
        copier = Copier(table, output, types, picks)
        with once_per_column(data.observer):
            totals = _copy(copier, scorer.typed, scorer.raw, added)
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
    mean = totals["probability"] / totals["rows"] if totals["rows"] else None
    return CorrectSummary(totals["rows"], mean, findings)


def _copy(
    copier: Copier, typed: list[str], raw: list[str], columns: Callable[[Batch], Mapping[str, Any]]
) -> dict[str, Any]:
    """Write every row with its new columns. Returns the scores' and flags' sums, and the rows."""

    def work() -> dict[str, Any]:
        totals: dict[str, Any] = dict.fromkeys([*_TYPES, "rows"], 0)
        batches = copier.batches(typed, raw)
        with copier.writing() as write:
            for batch in batches:
                with checks.rows_at(batch.positions):
                    added = columns(batch)
                write(batch, added)
                totals["rows"] += batch.rows
                for name in _TYPES.keys() & added.keys():
                    totals[name] += float(added[name].sum(dtype=float))
        return totals

    return copier.table.retrying(work)
