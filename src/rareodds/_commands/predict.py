"""`rareodds predict` and `rareodds correct`: copying a file's rows, with predictions added.

`predict` takes them from a saved model, and `correct` from the formula. Both write each batch as
soon as it is read, so a file of any size fits in memory. Under a hard cap, `predict` first goes
through the file once to choose the alerts.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from rareodds._commands.model_columns import (
    BatchScorer,
    FeatureColumns,
    needed_columns,
    refuse_flags_of_calibrator,
    reporting_warnings,
    sum_scores_by_rate,
)
from rareodds._commands.outcomes.count_flags import refuse_alert_flags
from rareodds._commands.predicting.capped import CapChooser, CappedRows, CapSummary
from rareodds._commands.predicting.explained import Explaining
from rareodds._commands.predicting.hard_cap import HardCap
from rareodds._commands.predicting.rates import RateSummary, predict_rates
from rareodds._commands.titles_file import read_titles
from rareodds._core import checks
from rareodds._core.odds import scale_odds
from rareodds._core.thresholds.reading import read_threshold
from rareodds._export.model_file.reading import read_model
from rareodds._files.data_file import DataFile
from rareodds._files.roles.rate_column import RateColumn
from rareodds._files.table import named_series
from rareodds._files.writing.atomic import refuse_overwriting
from rareodds._files.writing.copying import Copier, choose_columns
from rareodds._files.writing.output import Output
from rareodds._models.given_scores import as_probabilities
from rareodds._models.recalled_roles import check_exposure
from rareodds._support.findings.columns import KEEP_RATE_IS_LABEL
from rareodds._support.findings.finding import Finding
from rareodds._support.results import Result
from rareodds._support.temporary import blaming_temporary_folder, unnamed_file


@dataclass(frozen=True)
class PredictSummary(Result):
    """How many rows were scored, and how many of them were flagged."""

    rows: int
    flagged: int
    threshold: float | None
    pos_label: Any
    findings: list[Finding]
    #: The hard cap that chose the alerts, if there is one.
    top: CapSummary | None = None


@dataclass(frozen=True)
class CorrectSummary(Result):
    """How many scores were corrected, and their mean afterwards."""

    rows: int
    #: None if there are no rows.
    mean_probability: float | None
    findings: list[Finding]


def predict_file(
    model_path: Path,
    data: DataFile,
    output: Output,
    columns: Sequence[str] | None = None,
    score: str | None = None,
    trained_keep_rate: str | None = None,
    explaining: Explaining | None = None,
    threshold: float | None = None,
    cap: HardCap | None = None,
    exposure: str | None = None,
    titles_path: Path | None = None,
) -> PredictSummary | RateSummary:
    """Write each row with its probability and its flag, and with any explanation that is asked for.

    `columns` chooses the columns that are written. `score` and `trained_keep_rate` are for a
    calibrator. `threshold` replaces the model's own. So does a `cap`, under which a `threshold`
    is the lowest probability that may be flagged. `titles_path` has the reasons' titles.

    A model of counts writes each row's rate instead, and its expected count if it has an
    exposure. `exposure` replaces the model's column of those.
    """
    output_path = Path(output.name)
    refuse_overwriting([output_path], [model_path])
    model, _ = read_model(model_path)
    titles = read_titles(titles_path, model, [output_path])
    explaining = replace(explaining or Explaining(), titles=titles)
    if not model.policy.flags_rows:
        refuse_alert_flags(
            {"--threshold": threshold, "--top": cap, "--only-flagged": explaining.only_flagged}
        )
        refuse_flags_of_calibrator(score, trained_keep_rate)
        return predict_rates(model, data, output, columns, explaining, exposure)

    check_exposure(model, is_given=exposure is not None, has_counts=False, table_name=data.name)
    if threshold is not None:
        model = model.with_threshold(read_threshold(threshold))
    for finding in explaining.findings(model):
        data.report(finding)

    with data.opened([output_path], needed_columns(model, score)) as table:
        scorer = BatchScorer(model, table, score, trained_keep_rate)
        scorer.refuse_rates_that_mark_events(table)
        data.observer.step("predicting")
        copier = explaining.copier(model, table, output, columns, _types_of_alerts(cap))
        top = None
        with reporting_warnings(data.report):
            if cap is None:
                rows, alerts = _write_predictions(copier, scorer, explaining)
            else:
                chooser = CapChooser(cap, scorer, table, floor=threshold)
                rows, alerts, top = _predict_under_cap(chooser, copier, scorer, explaining)
    return PredictSummary(
        rows=rows,
        flagged=alerts,
        threshold=model.policy.threshold if cap is None else threshold,
        pos_label=model.scoring.labels.positive,
        findings=list(data.findings),
        top=top,
    )


def _types_of_alerts(cap: HardCap | None) -> dict[str, pa.DataType]:
    """Return the type of each column that a model of probabilities adds."""
    added_types = {"probability": pa.float64(), "flagged": pa.int8()}
    if cap is not None:
        added_types["rank"] = pa.int64()
    return added_types


def _write_predictions(
    copier: Copier, scorer: BatchScorer, explaining: Explaining
) -> tuple[int, int]:
    """Score and write all rows. Return the number of rows, and the number of alerts."""
    rows = 0
    alerts = 0
    # This comes before the output is opened, so that a faulty file prints not even a header.
    batches = copier.batches(scorer.typed, scorer.raw)
    with copier.writing() as write:
        for batch in batches:
            with checks.rows_at(batch.positions):
                scored = scorer.score(batch)
                explanations = explaining.columns(scorer.model, scored.X, scored.flagged)
            predictions = {"probability": scored.p, "flagged": scored.flagged.astype(np.int8)}
            write(batch, predictions | explanations)
            rows += batch.rows
            alerts += int(scored.flagged.sum())
    return rows, alerts


def _predict_under_cap(
    chooser: CapChooser, copier: Copier, scorer: BatchScorer, explaining: Explaining
) -> tuple[int, int, CapSummary]:
    """Choose the alerts, and write all rows. Return the numbers of rows and alerts, and the cap."""
    table = copier.table
    with unnamed_file() as probabilities:
        with blaming_temporary_folder(only_if_full=True):
            capped = chooser.choose(probabilities)
            probabilities.flush()
        table.observer.step("writing the rows")
        rows = _write_capped(copier, scorer, explaining, capped)
    for finding in capped.findings:
        table.report(finding)
    return rows, len(capped.alerts.positions), capped.summary


def _write_capped(
    copier: Copier, scorer: BatchScorer, explaining: Explaining, capped: CappedRows
) -> int:
    """Write all rows with what the first pass has found, and return their number."""
    model = scorer.model
    features = FeatureColumns(model, copier.table) if explaining.column_types(model) else None
    rows = 0
    batches = copier.batches(scorer.typed, scorer.raw)
    with copier.writing() as write:
        for batch in batches:
            p, ranks = capped.of_batch(batch)
            flagged = ranks > 0
            added = {
                "probability": p,
                "flagged": flagged.astype(np.int8),
                "rank": pa.array(ranks, mask=~flagged),
            }
            if features is not None:
                with checks.rows_at(batch.positions):
                    added |= explaining.columns(model, features.features_of(batch), flagged)
            write(batch, added)
            rows += batch.rows
    return rows


def correct_file(
    data: DataFile,
    output: Output,
    score: str,
    trained_keep_rate: str,
    scale: str = "probability",
    columns: Sequence[str] | None = None,
) -> CorrectSummary:
    """Write each row with the probability that the formula makes of its `score` column."""
    with data.opened([Path(output.name)], [score]) as table:
        score_column = table.find(score)
        rate_column = RateColumn(trained_keep_rate, "--trained-keep-rate", table)
        table.types.force({score_column: "float"})
        data.observer.step("correcting")
        by_rate = sum_scores_by_rate(table, score_column, scale, rate_column)
        by_rate.refuse_if_ones_mark_events()
        chosen = choose_columns(table, ["probability"], columns)
        copier = Copier(table, output, {"probability": pa.float64()}, chosen)
        totals = _write_corrected(copier, score_column, rate_column, scale)

    findings = [KEEP_RATE_IS_LABEL.finding()] if by_rate.mixes_one_with_smaller_rates else []
    return CorrectSummary(
        rows=totals.rows,
        mean_probability=totals.probability_sum / totals.rows if totals.rows else None,
        findings=[*findings, *data.findings],
    )


@dataclass(frozen=True)
class _CorrectionTotals:
    rows: int
    probability_sum: float


def _write_corrected(
    copier: Copier, score_column: str, rate_column: RateColumn, scale: str
) -> _CorrectionTotals:
    """Correct and write all rows."""
    rows = 0
    probability_sum = 0.0
    # This comes before the output is opened, so that a faulty file prints not even a header.
    batches = copier.batches([score_column, *rate_column.typed], rate_column.raw)
    with copier.writing() as write:
        for batch in batches:
            with checks.rows_at(batch.positions):
                rates = rate_column.rates_of(batch)
                scores = as_probabilities(named_series(batch.typed, score_column), scale)
                p = scale_odds(checks.probabilities(scores, "scores"), rates)
            write(batch, {"probability": p})
            rows += batch.rows
            probability_sum += float(p.sum(dtype=float))
    return _CorrectionTotals(rows, probability_sum)
