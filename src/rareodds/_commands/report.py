"""`rareodds report`: describing a saved model, with or without a table to judge it on."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pyarrow as pa

from rareodds._commands.model_columns import (
    BatchScorer,
    labelled_as_in_training,
    needed_columns,
    reporting_warnings,
)
from rareodds._commands.reported import Reported
from rareodds._commands.titles_file import read_titles
from rareodds._core import checks
from rareodds._core.metrics.ranked_rows import RankedRows
from rareodds._core.rows import Rows
from rareodds._export.model_file.saving import load
from rareodds._files.data_file import DataFile
from rareodds._files.options import Roles
from rareodds._files.roles.labelled import LabelledTable
from rareodds._files.roles.rule_columns import bind_rule, columns_read_by
from rareodds._files.writing.atomic import refuse_overwriting
from rareodds._models.fitted import FittedModel
from rareodds._models.recalibrating.agreement import Agreement
from rareodds._models.recalibrating.old_scores import refuse_if_extract
from rareodds._models.recalled_roles import lacks_calendar
from rareodds._support.errors import InputError
from rareodds._support.findings.evaluation import JUDGED_ON_TRAINING_ROWS
from rareodds._support.types import Floats
from rareodds._workflows.approval.drift import ComparisonWithTraining
from rareodds._workflows.approval.given_table import GivenTable
from rareodds._workflows.approval.outcomes import AnyReport, Reporter
from rareodds._workflows.approval.workflow import (
    judge,
    model_to_report_on,
    report_on,
    with_warning_of_training_rows,
)
from rareodds._workflows.evaluation.measuring import AnyEvaluation
from rareodds._workflows.evaluation.segments import ByColumns
from rareodds._workflows.evaluation.target_in_by import refuse_target_by_name
from rareodds._workflows.explanation.drivers import WeightedRows


@dataclass(frozen=True)
class _ScoredTable:
    """What is kept of a table once it has been scored."""

    rows: Rows
    p: Floats
    #: The columns that the rule and --by read.
    extra_columns: pa.Table
    #: A few rows with all their features, on which the model is explained.
    rows_to_explain: WeightedRows
    comparison: ComparisonWithTraining


def report_file(
    model_path: Path,
    data: DataFile | None,
    roles: Roles,
    by: Sequence[str] | None = None,
    purpose: str | None = None,
    outputs: Sequence[Path] = (),
    purpose_file: Path | None = None,
    titles_file: Path | None = None,
) -> Reported:
    """Report on the model, and judge it on the table if there is one.

    A role that `roles` leaves empty is that of training. `outputs` are the files that the
    caller will write, which must not be inputs.
    """
    refuse_overwriting(outputs, [model_path])
    if purpose_file is not None:
        if purpose is not None:
            raise InputError("--purpose and --purpose-file both give the purpose.", "Drop one.")
        refuse_overwriting(outputs, [purpose_file])
        purpose = _read_purpose(purpose_file)
    estimator = load(model_path)
    model = model_to_report_on(estimator)
    titles = read_titles(titles_file, model, outputs)
    about = {"model": model_path.name}

    if data is None:
        any_role_is_given = any(vars(roles).values())
        if by or any_role_is_given:
            raise InputError(
                "The flags describe a table, and none is given.", "Add it after MODEL."
            )
        if model.roles.target is not None:
            about["target"] = model.roles.target
        return Reported(_of_file(report_on(estimator, None, purpose, titles), model_path), about)

    with data.opened(outputs, needed_columns(model, labelled_by=roles)) as table:
        labelled, recalled = labelled_as_in_training(model, roles, table)
        ranked, evaluation, scored = _judge_on(model, labelled, table.find_all(by or ()))
    if recalled.sampling_is_unstated:
        refuse_if_extract(model, Agreement.of(ranked.rows, ranked.p))
    if table.file_name == model.training.origin.get("data"):
        evaluation = _with_training_file_warning(evaluation)
    given = GivenTable(
        rows_to_explain=scored.rows_to_explain,
        judged=(ranked, with_warning_of_training_rows(evaluation, scored.comparison)),
        drift=scored.comparison.drift(pa.concat_tables),
        findings=tuple(data.findings),
        file_name=table.file_name,
    )
    report = _of_file(report_on(estimator, given, purpose, titles), model_path)
    return Reported(report, about | labelled.about).with_file_findings(data.findings)


def _read_purpose(path: Path) -> str:
    """Read a file of text in UTF-8, which Windows' editors may begin with a byte order mark."""
    try:
        text = path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise InputError(
            f"The purpose can't be read from {path}: {error.strerror}.", "Check --purpose-file."
        ) from None
    except UnicodeDecodeError:
        raise InputError(
            f"{path} is not plain text in UTF-8.", "Save the purpose as such a file."
        ) from None
    if not text.strip():
        raise InputError(f"{path} is empty.", "Write the purpose into it, or drop --purpose-file.")
    return text.strip()


def _of_file(report: AnyReport, model_path: Path) -> AnyReport:
    """Name the model's file with its checksum, so that an approval holds for no other file."""
    with model_path.open("rb") as file:
        checksum = hashlib.file_digest(file, "sha256").hexdigest()
    return replace(report, model_file={"name": model_path.name, "sha256": checksum})


def _judge_on(
    model: FittedModel, labelled: LabelledTable, by: list[str]
) -> tuple[RankedRows, AnyEvaluation, _ScoredTable]:
    """Score and evaluate the table."""
    refuse_target_by_name(by, labelled.target)
    table = labelled.table
    scorer = BatchScorer(model, table)
    rule = Reporter.of(model).rule
    if rule is not None and not lacks_calendar(model, rule, rows_have_time=bool(labelled.time)):
        rule = bind_rule(rule, table, labelled.time)
    extra_names = list(dict.fromkeys(by + columns_read_by(rule, labelled)))
    labelled.count_labels()

    table.observer.step(f"scoring {table.display_name}")
    with reporting_warnings(table.report):
        scored = _score_table(scorer, labelled, extra_names)

    by_values = ByColumns.of(by, scored.extra_columns)
    rows = scored.rows
    if rows.groups is not None:
        rows = replace(rows, groups=np.unique(rows.groups, return_inverse=True)[1])
    ranked, evaluation = judge(
        model, rule, scored.p, rows, model.scoring.labels, scored.extra_columns, by_values
    )
    return ranked, replace(evaluation, pending=labelled.pending), scored


def _score_table(
    scorer: BatchScorer, labelled: LabelledTable, extra_names: list[str]
) -> _ScoredTable:
    """Score every batch. The features would fill the memory, so only a few rows keep theirs."""
    rows = []
    predictions = []
    extra_columns = []
    rows_to_explain = []
    comparison = ComparisonWithTraining(scorer.model)
    for batch in labelled.batches([*scorer.typed, *extra_names], scorer.raw):
        with checks.rows_at(batch.positions):
            scored = scorer.score(batch.columns)
            X, costs = scored.X, scorer.costs_of(batch.columns)
            comparison.add(batch.positions, batch.rows, scored.p, X, costs=costs, stand_in=X)
        predictions.append(scored.p)
        rows.append(batch.rows)
        extra_columns.append(batch.columns.typed.select(extra_names))
        rows_to_explain.append(WeightedRows(X, batch.rows.population_weight()).thinned())
    if not rows:
        raise labelled.no_rows_error()
    return _ScoredTable(
        rows=Rows.joined(rows),
        p=np.concatenate(predictions),
        extra_columns=pa.concat_tables(extra_columns),
        rows_to_explain=WeightedRows(
            X=pa.concat_tables(drawn.X for drawn in rows_to_explain),
            weight=np.concatenate([drawn.weight for drawn in rows_to_explain]),
        ),
        comparison=comparison,
    )


def _with_training_file_warning(evaluation: AnyEvaluation) -> AnyEvaluation:
    """Warn, before all other findings, that the table has the name of the training file."""
    warning = JUDGED_ON_TRAINING_ROWS.finding(resemblance="the name of")
    # The evaluation may have the same warning already, for having as many rows as training.
    other_findings = [finding for finding in evaluation.findings if finding.code != warning.code]
    return replace(evaluation, findings=(warning, *other_findings))
