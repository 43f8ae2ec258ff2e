"""`rareodds evaluate` and `rareodds calibrate`: the commands on a file of labelled scores."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from rareodds._commands.outcomes.count_scores import has_rates_and_expected
from rareodds._commands.predicting.hard_cap import HardCap, entity_texts
from rareodds._commands.predicting.own_output import (
    find_flag_column,
    holds_own_probabilities,
    threshold_behind_flags,
)
from rareodds._commands.reported import Reported
from rareodds._core import checks
from rareodds._core.labels import Labels
from rareodds._core.pending import PendingCounts
from rareodds._core.rows import Rows
from rareodds._core.thresholds.break_even import BreakEven
from rareodds._core.thresholds.rules import MaxAlerts, Rule
from rareodds._export.model_file.parameters import describe
from rareodds._export.model_file.writing import write_model
from rareodds._export.outputs import EXPECTED, RATE
from rareodds._files.data_file import DataFile
from rareodds._files.options import Roles
from rareodds._files.roles.labelled import LabelledTable, as_keyword_arguments
from rareodds._files.roles.rate_column import RateColumn
from rareodds._files.roles.rule_columns import bind_rule, check_rule_columns, columns_read_by
from rareodds._files.table import Batch, Table, named_series
from rareodds._models.estimators.base import model_of
from rareodds._models.estimators.calibrator import Calibrator
from rareodds._models.fitted import FittedModel
from rareodds._models.given_scores import as_probabilities, read_margins
from rareodds._models.roles import ModelRoles
from rareodds._support.errors import InputError
from rareodds._support.findings.counts import RATES_AS_PROBABILITIES
from rareodds._support.types import Floats, Rate
from rareodds._workflows.backtest.result import POLICIES
from rareodds._workflows.evaluation.comparison import compare, merged_findings
from rareodds._workflows.evaluation.diagnosis import as_drift
from rareodds._workflows.evaluation.result import Evaluation
from rareodds._workflows.evaluation.segments import ByColumns, marked_if_ids
from rareodds._workflows.evaluation.target_in_by import refuse_target_by_name
from rareodds._workflows.evaluation.workflow import evaluate


@dataclass(frozen=True)
class ScoreFile:
    """A file of labelled scores."""

    data: DataFile
    roles: Roles
    #: The columns of scores.
    columns: Sequence[str]
    #: There may be none, one for all columns, or one for each.
    trained_keep_rates: Sequence[str] = ()
    scale: str = "probability"


@dataclass(frozen=True)
class _LoadedScores:
    """A file of scores in memory."""

    rows: Rows
    labels: Labels
    rule: Rule | float
    scores_by_column: dict[str, Floats]
    #: The trained keep rates of those columns of scores that need correcting.
    rates_by_column: dict[str, Rate]
    #: The other columns that were read, such as those of the rule and of --by.
    extra_columns: pa.Table
    #: What a page or a model says of the file.
    about: dict[str, str]
    roles: ModelRoles
    #: The arguments of `evaluate` that ask for a hard cap, if there is one.
    cap_arguments: dict[str, Any]
    #: With a gap, the rows that were set aside. They are not among `rows`.
    pending: PendingCounts | None
    #: The `gap` and the `as_of` that set them aside, by which a budget knows its last period's end.
    gap_arguments: dict[str, str]

    @property
    def row_labels(self) -> Any:
        """Each row's label."""
        return self.labels.of(self.rows.y)


def evaluate_file(
    file: ScoreFile,
    threshold: Rule | float | str | None = None,
    by: Sequence[str] | None = None,
    outputs: Sequence[Path] = (),
    cap: HardCap | None = None,
) -> Reported:
    """Judge one column of scores, or compare several.

    With no threshold, the output of `predict` is judged as it was flagged, and all else with as
    many alerts as events. `outputs` are the files that the caller will write, which must not be
    inputs. With a `cap`, the top of each period is judged too.
    """
    with file.data.opened(outputs, [file.roles.target, *file.columns]) as table:
        by = table.find_all(by)
        refuse_target_by_name(by, table.find_if_named(file.roles.target))
        for name in table.find_all(file.columns):
            if name in (RATE, EXPECTED) and has_rates_and_expected(table):
                table.report(RATES_AS_PROBABILITIES.finding(column=name))
        # What `predict` writes is corrected already, so a trained keep rate rules it out.
        flag_column = None if file.trained_keep_rates else find_flag_column(table, file.columns)
        own_columns = _own_columns(table, table.find_all(file.columns))
        extra_names = [name for name in (*by, flag_column) if name]
        requested_rule = BreakEven() if threshold is None else threshold
        loaded = _load_scores(table, file, requested_rule, extra_names, cap)

    file.data.observer.step("evaluating")
    rule: Rule | float | None = loaded.rule
    threshold_findings = []
    if flag_column and threshold is None:
        (p,) = loaded.scores_by_column.values()
        rule, finding = threshold_behind_flags(p, loaded.extra_columns[flag_column])
        threshold_findings.append(finding)

    p_by_column = {
        name: as_probabilities(scores, file.scale)
        for name, scores in loaded.scores_by_column.items()
    }
    by_values = ByColumns.of(by, loaded.extra_columns)
    arguments: dict[str, Any] = as_keyword_arguments(loaded.rows) | {
        "threshold": rule,
        "pos_label": loaded.labels.positive,
        "by": marked_if_ids(by_values, *loaded.roles.id_columns),
        "X": loaded.extra_columns,
        **loaded.cap_arguments,
        **loaded.gap_arguments,
    }

    def completed(name: str, evaluation: Evaluation) -> Evaluation:
        findings = list(evaluation.findings)
        if (flag_column or name in own_columns) and name not in loaded.rates_by_column:
            # If a model's own probabilities are off, the cause is drift and no missing correction.
            findings = as_drift(evaluation)
        findings = threshold_findings + findings
        return replace(evaluation, name=name, findings=tuple(findings), pending=loaded.pending)

    if len(p_by_column) > 1:
        comparison = compare(
            loaded.row_labels, p_by_column, trained_keep_rate=loaded.rates_by_column, **arguments
        )
        models = {name: completed(name, model) for name, model in comparison.models.items()}
        comparison = replace(
            comparison, models=models, findings=merged_findings(models), pending=loaded.pending
        )
        return Reported(comparison, loaded.about).with_file_findings(file.data.findings)

    ((name, p),) = p_by_column.items()
    trained_keep_rate = loaded.rates_by_column.get(name)
    evaluation = evaluate(loaded.row_labels, p, trained_keep_rate=trained_keep_rate, **arguments)
    reported = Reported(completed(name, evaluation), loaded.about)
    return reported.with_file_findings(file.data.findings)


def _own_columns(table: Table, score_columns: list[str]) -> set[str]:
    """Return the columns of scores that `predict` or `backtest` wrote."""
    of_backtest = set(POLICIES) if {"period", *POLICIES} <= set(table.names) else set()
    return of_backtest | {name for name in score_columns if holds_own_probabilities(table, name)}


def calibrate_file(
    file: ScoreFile, out: Path, threshold: Rule | float | str = "f1", method: str = "auto"
) -> tuple[FittedModel, int]:
    """Fit a calibrator, and save it to `out`. Return it with the number of rows."""
    with file.data.opened([out], [file.roles.target, *file.columns]) as table:
        loaded = _load_scores(table, file, threshold, extra_names=[])
        conventions = table.types.detected_conventions
    if len(loaded.scores_by_column) > 1:
        raise InputError("A calibrator is for one column of scores.", "Name one in --score.")
    ((score_column, scores),) = loaded.scores_by_column.items()

    calibrator = Calibrator(
        method, scale=file.scale, threshold=loaded.rule, pos_label=loaded.labels.positive
    )
    row_arguments = as_keyword_arguments(loaded.rows) | loaded.gap_arguments
    # `Calibrator.fit` takes no groups.
    del row_arguments["groups"]
    with warnings.catch_warnings():
        # Each warning is also among the model's findings, which the caller shows.
        warnings.simplefilter("ignore", UserWarning)
        calibrator.fit(
            scores,
            loaded.row_labels,
            trained_keep_rate=loaded.rates_by_column.get(score_column),
            X=loaded.extra_columns,
            **row_arguments,
        )

    # With these in its origin, `predict` needs no flags to use the calibrator on a like file.
    origin = loaded.about | conventions.to_origin() | {"score": score_column}
    if file.trained_keep_rates:
        origin["trained_keep_rate"] = file.trained_keep_rates[0]
    model = model_of(calibrator).with_training(origin=origin, roles=loaded.roles)
    write_model(out, model, describe(calibrator))
    return model, len(scores)


def _load_scores(
    table: Table,
    file: ScoreFile,
    threshold: Rule | float | str,
    extra_names: list[str],
    cap: HardCap | None = None,
) -> _LoadedScores:
    """Read the scores and their rows, with the rule's columns and those in `extra_names`."""
    score_columns = list(dict.fromkeys(table.find_all(file.columns)))
    rate_columns = _find_trained_keep_rates(table, score_columns, file.trained_keep_rates)
    typed_for_rates = [name for rate_column in rate_columns.values() for name in rate_column.typed]
    raw_for_rates = [name for rate_column in rate_columns.values() for name in rate_column.raw]
    labelled = LabelledTable(table, file.roles, also_named=typed_for_rates)
    rule = bind_rule(threshold, table, labelled.time)
    # A cap's periods are read as those of an alert budget are.
    budget = bind_rule(MaxAlerts(1, cap.per if cap else None), table, labelled.time)
    assert isinstance(budget, MaxAlerts)
    entity_column = table.find_if_named(cap.by if cap else None)
    table.types.force(dict.fromkeys(score_columns, "float"))
    labels = labelled.count_labels().labels.as_pair()
    rule_names = columns_read_by(rule, labelled) + columns_read_by(budget, labelled)
    extra_names = list(dict.fromkeys(extra_names + rule_names))
    raw = [*raw_for_rates, entity_column] if entity_column else raw_for_rates
    typed = [*score_columns, *typed_for_rates, *extra_names]

    table.observer.step(f"reading {table.display_name}")
    rows = []
    extra_columns = []
    entities = []
    scores: dict[str, list[Floats]] = {name: [] for name in score_columns}
    rates: dict[str, list[Floats]] = {name: [] for name in rate_columns}
    for batch in labelled.batches(typed, raw):
        check_rule_columns(rule, batch)
        check_rule_columns(budget, batch)
        with checks.rows_at(batch.positions):
            for name in score_columns:
                scores[name].append(_checked_scores(batch.columns, name, file.scale))
            for name, rate_column in rate_columns.items():
                batch_rates = rate_column.rates_of(batch.columns)
                rates[name].append(np.broadcast_to(batch_rates, len(batch.rows)))
        rows.append(batch.rows)
        extra_columns.append(batch.columns.typed.select(extra_names))
        if entity_column:
            entities.append(pa.table({entity_column: entity_texts(batch.columns, entity_column)}))
    if not rows:
        raise labelled.no_rows_error()
    cap_arguments: dict[str, Any] = {"top": cap.k, "per": budget.per} if cap else {}
    if entity_column:
        cap_arguments["top_by"] = named_series(pa.concat_tables(entities), entity_column)
    return _LoadedScores(
        rows=Rows.joined(rows),
        labels=labels,
        rule=rule,
        scores_by_column={name: np.concatenate(scores[name]) for name in score_columns},
        # A rate that was given as one number stays one number.
        rates_by_column={
            name: rate_column.spec.number or np.concatenate(rates[name])
            for name, rate_column in rate_columns.items()
        },
        extra_columns=pa.concat_tables(extra_columns),
        about=labelled.about,
        roles=labelled.model_roles(),
        cap_arguments=cap_arguments,
        pending=labelled.pending,
        gap_arguments=labelled.maturity.as_arguments() if labelled.maturity else {},
    )


def _find_trained_keep_rates(
    table: Table, score_columns: list[str], flag_values: Sequence[str]
) -> dict[str, RateColumn]:
    """Return the trained keep rate of each column of scores that needs correcting."""
    if not flag_values:
        return {}
    if len(flag_values) == 1:
        flag_values = [flag_values[0]] * len(score_columns)
    if len(flag_values) != len(score_columns):
        raise InputError(
            f"There are {len(flag_values)} trained keep rates for {len(score_columns)} score "
            "column(s).",
            "Give one for all, or one for each in the same order; 1 leaves a column as it is.",
        )
    rate_columns = {}
    for score_column, flag_value in zip(score_columns, flag_values, strict=True):
        rate_column = RateColumn(flag_value, "--trained-keep-rate", table)
        if rate_column.spec.number != 1:
            rate_columns[score_column] = rate_column
    return rate_columns


def _checked_scores(batch: Batch, column: str, scale: str) -> Floats:
    """Return a batch's scores, and refuse a bad one while its row in the file is still known."""
    scores = named_series(batch.typed, column)
    if scale == "probability":
        return checks.probabilities(scores, "scores")
    return read_margins(scores, scale)
