"""``rareodds evaluate`` and ``rareodds calibrate``."""

import warnings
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
from rareodds._files.model_file import save
from rareodds._files.rates import RateColumn, series
from rareodds._files.table import Table
from rareodds._models.calibrator import Calibrator, as_probabilities, read_margins
from rareodds._workflows.comparison import compare
from rareodds._workflows.evaluation import evaluate
from rareodds.cli._arguments import find_all, one_threshold, opened
from rareodds.cli._console import Progress, note_findings, progress, say, say_json
from rareodds.cli._features import check_rule_columns, read_by_rule
from rareodds.cli._flags import Deciding, Outcome, Reading
from rareodds.cli._labelled import Labelled, as_arguments, no_rows
from rareodds.cli._reports import deliver, report_files


@dataclass(frozen=True)
class Scores:
    """A file of labelled scores, as the flags describe it."""

    data: str
    reading: Reading
    outcome: Outcome
    deciding: Deciding
    columns: list[str]
    trained: list[str]
    scale: str


@dataclass(frozen=True)
class _Loaded:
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


def run_evaluate(request: Scores, by: str | None, out: Path, as_json: bool) -> None:
    """Judge one column of scores, or compare several, and deliver the report."""
    with progress() as step:
        with opened(request.data, request.reading, report_files(out), step) as table:
            by = by and table.find(by)
            loaded = _load(table, request, 0.5, [by] if by else [], step)
        step("evaluating")
        scores = {
            name: as_probabilities(each, request.scale) for name, each in loaded.scores.items()
        }
        arguments: dict[str, Any] = as_arguments(loaded.rows) | {
            "threshold": loaded.rule,
            "pos_label": loaded.labels.positive,
            "by": by and series(loaded.others, by),
            "X": loaded.others,
        }
        result: Any
        if len(scores) > 1:
            result = compare(loaded.y, scores, trained_keep_rate=loaded.trained, **arguments)
        else:
            ((name, p),) = scores.items()
            result = evaluate(loaded.y, p, trained_keep_rate=loaded.trained.get(name), **arguments)
            result = replace(result, name=name)
    deliver(result, out, loaded.about, as_json)


def run_calibrate(request: Scores, method: str, out: Path, as_json: bool) -> None:
    """Fit a calibrator and save it."""
    with progress() as step, opened(request.data, request.reading, [out], step) as table:
        loaded = _load(table, request, "f1", [], step)
    if len(loaded.scores) > 1:
        raise InputError("A calibrator is for one column of scores.", "Name one in --score.")
    ((name, scores),) = loaded.scores.items()
    arguments = as_arguments(loaded.rows)
    del arguments["groups"]
    model = Calibrator(
        method, scale=request.scale, threshold=loaded.rule, pos_label=loaded.labels.positive
    )
    with warnings.catch_warnings():
        # They are printed as findings below.
        warnings.simplefilter("ignore", UserWarning)
        model.fit(
            scores,
            loaded.y,
            trained_keep_rate=loaded.trained.get(name),
            X=loaded.others,
            **arguments,
        )
    model._source = (
        loaded.about
        | {"score": name}
        | dict(zip(["trained_keep_rate"], request.trained, strict=False))
    )
    save(model, out)
    note_findings(model.findings_)
    if as_json:
        say_json(model.to_dict() | {"decision": model.decision_, "findings": model.findings_})
    else:
        say(
            f"Calibrated {name!r} on {len(scores):,} rows.\n{model.decision_._text()}\n\nModel: "
            f"{out}"
        )


def _load(
    table: Table, request: Scores, default: str | float, extra: list[str], step: Progress
) -> _Loaded:
    names = list(dict.fromkeys(find_all(table, request.columns)))
    if len(request.trained) not in (0, 1, len(names)):
        raise InputError(
            f"There are {len(request.trained)} trained keep rates for {len(names)} score "
            "column(s).",
            "Give one for all, or one for each in the same order; 1 leaves a column as it is.",
        )
    specs = request.trained * (len(names) if len(request.trained) == 1 else 1)
    rates = {
        n: RateColumn(s, "--trained-keep-rate", table) for n, s in zip(names, specs, strict=False)
    }
    rates = {name: rate for name, rate in rates.items() if rate.spec.number != 1}
    rated = [column for rate in rates.values() for column in rate.typed]
    labelled = Labelled(table, request.outcome, rated)
    rule = one_threshold(request.deciding, table, default)
    table.types.force(dict.fromkeys(names, "float"))
    labels = labelled.count(step).labels.as_pair()
    others = list(dict.fromkeys(extra + read_by_rule(rule, labelled)))
    raw = [column for rate in rates.values() for column in rate.raw]

    def read() -> list[tuple[Rows, dict[str, Floats], dict[str, Floats], pa.Table]]:
        parts = []
        for part in labelled.parts([*names, *rated, *others], raw):
            check_rule_columns(rule, part)
            with checks.rows_at(part.positions):
                scores = {
                    name: _checked(series(part.batch.typed, name), request.scale) for name in names
                }
                each = {
                    n: np.broadcast_to(r.of(part.batch), len(part.rows)) for n, r in rates.items()
                }
            parts.append((part.rows, scores, each, part.batch.typed.select(others)))
        return parts

    step(f"reading {table.label}")
    if not (parts := table.retrying(read)):
        raise no_rows(table.label)
    labelled.note_late()
    rows, scores, trained, tables = zip(*parts, strict=True)
    return _Loaded(
        Rows.joined(rows),
        labels,
        rule,
        {name: np.concatenate([each[name] for each in scores]) for name in names},
        {
            n: r.spec.number or np.concatenate([each[n] for each in trained])
            for n, r in rates.items()
        },
        pa.concat_tables(tables),
        {"data": Path(table.label).name, "target": labelled.target},
    )


def _checked(scores: Any, scale: str) -> Floats:
    return (
        checks.probabilities(scores, "scores")
        if scale == "probability"
        else read_margins(scores, scale)
    )
