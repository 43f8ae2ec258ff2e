"""Evaluating and calibrating the scores in a file."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from rareodds._core import checks
from rareodds._core.errors import InputError
from rareodds._core.labels import Labels
from rareodds._core.rows import Rows
from rareodds._core.rules import Rule
from rareodds._core.types import Floats, Rate
from rareodds._export.model_writing import write_model
from rareodds._export.parameters import describe
from rareodds._files.data_file import DataFile
from rareodds._files.labelled import LabelledTable, as_arguments, no_rows
from rareodds._files.options import Roles
from rareodds._files.rate_column import RateColumn, series
from rareodds._files.rule_columns import bind_rule, check_rule_columns, read_by_rule
from rareodds._files.table import Table
from rareodds._models.calibrator import Calibrator
from rareodds._models.fitted import FittedModel
from rareodds._models.given_scores import as_probabilities, read_margins
from rareodds._models.views import model_of
from rareodds._workflows.comparison import compare
from rareodds._workflows.findings import as_drift
from rareodds._workflows.judging import evaluate
from rareodds._workflows.on_files import predictions
from rareodds._workflows.on_files.reported import Reported


@dataclass(frozen=True)
class ScoreFile:
    """A file of labelled scores."""

    data: DataFile
    roles: Roles
    columns: Sequence[str]
    #: The trained keep rates: none, one for all columns, or one for each.
    trained: Sequence[str] = ()
    scale: str = "probability"


@dataclass(frozen=True)
class _LoadedScores:
    rows: Rows
    labels: Labels
    rule: Rule | float
    scores: dict[str, Floats]
    trained: dict[str, Rate]
    #: The columns that the rule and --by read.
    others: pa.Table
    about: dict[str, str]

    @property
    def y(self) -> Any:
        return self.labels.of(self.rows.y)


def evaluate_file(
    file: ScoreFile,
    threshold: Rule | float | str | None = None,
    by: str | None = None,
    outputs: Sequence[Path] = (),
) -> Reported:
    """Judge one column of scores, or compare several. No input may be among the `outputs`.

    With no threshold, the output of `predict` is judged as it was flagged, and all else at 0.5.
    """
    with file.data.opened(outputs) as table:
        by = by and table.find(by)
        flags = None if file.trained else predictions.flag_column(table, file.columns)
        extra = [name for name in (by, flags) if name]
        loaded = _load(table, file, 0.5 if threshold is None else threshold, extra)
    file.data.observer.step("evaluating")
    told = []
    if flags and threshold is None:
        (p,) = loaded.scores.values()
        cut, finding = predictions.threshold_of(p, loaded.others[flags])
        loaded, told = replace(loaded, rule=cut), [finding]
    scores = {name: as_probabilities(each, file.scale) for name, each in loaded.scores.items()}
    arguments: dict[str, Any] = as_arguments(loaded.rows) | {
        "threshold": loaded.rule,
        "pos_label": loaded.labels.positive,
        "by": by and series(loaded.others, by),
        "X": loaded.others,
    }
    if len(scores) > 1:
        comparison = compare(loaded.y, scores, trained_keep_rate=loaded.trained, **arguments)
        return Reported(comparison, loaded.about)
    ((name, p),) = scores.items()
    result = evaluate(loaded.y, p, trained_keep_rate=loaded.trained.get(name), **arguments)
    if flags:
        result = replace(result, findings=(*told, *as_drift(result)))
    return Reported(replace(result, name=name), loaded.about)


def calibrate_file(
    file: ScoreFile, out: Path, threshold: Rule | float | str = "f1", method: str = "auto"
) -> tuple[FittedModel, int]:
    """Fit a calibrator and save it. Also gives the number of rows."""
    with file.data.opened([out]) as table:
        loaded = _load(table, file, threshold, [])
        habits = table.types.own_habits.as_source()
    if len(loaded.scores) > 1:
        raise InputError("A calibrator is for one column of scores.", "Name one in --score.")
    ((name, scores),) = loaded.scores.items()
    arguments = as_arguments(loaded.rows)
    del arguments["groups"]
    calibrator = Calibrator(
        method, scale=file.scale, threshold=loaded.rule, pos_label=loaded.labels.positive
    )
    with warnings.catch_warnings():
        # The caller gets them as findings.
        warnings.simplefilter("ignore", UserWarning)
        rate = loaded.trained.get(name)
        calibrator.fit(scores, loaded.y, trained_keep_rate=rate, X=loaded.others, **arguments)
    source = loaded.about | habits | {"score": name}
    if file.trained:
        source["trained_keep_rate"] = file.trained[0]
    model = replace(model_of(calibrator), source=source)
    write_model(out, model, describe(calibrator))
    return model, len(scores)


def _load(
    table: Table, file: ScoreFile, threshold: Rule | float | str, extra: list[str]
) -> _LoadedScores:
    names = list(dict.fromkeys(table.find_all(file.columns)))
    if len(file.trained) not in (0, 1, len(names)):
        raise InputError(
            f"There are {len(file.trained)} trained keep rates for {len(names)} score column(s).",
            "Give one for all, or one for each in the same order; 1 leaves a column as it is.",
        )
    specs = list(file.trained) * (len(names) if len(file.trained) == 1 else 1)
    rates = {
        n: RateColumn(s, "--trained-keep-rate", table) for n, s in zip(names, specs, strict=False)
    }
    rates = {name: rate for name, rate in rates.items() if rate.spec.number != 1}
    rated = [column for rate in rates.values() for column in rate.typed]
    labelled = LabelledTable(table, file.roles, rated)
    rule = bind_rule(threshold, table)
    table.types.force(dict.fromkeys(names, "float"))
    labels = labelled.count().labels.as_pair()
    others = list(dict.fromkeys(extra + read_by_rule(rule, labelled)))
    raw = [column for rate in rates.values() for column in rate.raw]

    def read() -> list[tuple[Rows, dict[str, Floats], dict[str, Floats], pa.Table]]:
        parts = []
        for part in labelled.parts([*names, *rated, *others], raw):
            check_rule_columns(rule, part)
            with checks.rows_at(part.positions):
                scores = {
                    name: _checked(series(part.batch.typed, name), file.scale) for name in names
                }
                each = {
                    n: np.broadcast_to(r.of(part.batch), len(part.rows)) for n, r in rates.items()
                }
            parts.append((part.rows, scores, each, part.batch.typed.select(others)))
        return parts

    table.observer.step(f"reading {table.label}")
    if not (parts := table.retrying(read)):
        raise no_rows(table.label)
    labelled.note_late()
    rows, scores, trained, tables = zip(*parts, strict=True)
    return _LoadedScores(
        rows=Rows.joined(rows),
        labels=labels,
        rule=rule,
        scores={name: np.concatenate([each[name] for each in scores]) for name in names},
        trained={
            name: rate.spec.number or np.concatenate([each[name] for each in trained])
            for name, rate in rates.items()
        },
        others=pa.concat_tables(tables),
        about=labelled.origin,
    )


def _checked(scores: Any, scale: str) -> Floats:
    return (
        checks.probabilities(scores, "scores")
        if scale == "probability"
        else read_margins(scores, scale)
    )
