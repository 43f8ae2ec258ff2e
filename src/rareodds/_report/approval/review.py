"""What a validator reads first: the report's scope, purpose, checks, limits and drift.

The macros of ``templates/approval/review.html`` lay them out.
"""

import math
import re
from dataclasses import dataclass

from rareodds._report import tables
from rareodds._report.formatting import share
from rareodds._report.tables import Cell, PageTable
from rareodds._support.errors import counted
from rareodds._workflows.approval.drift import Drift, drifted_columns, has_profiles
from rareodds._workflows.approval.result import FIT, TABLE, Check, ReportOfModel, describe_checks
from rareodds._workflows.explanation.titles import Titles
from rareodds._workflows.monitoring.result import ColumnDrift, effect_factor_text

# A longer purpose would push the model's quality and its warnings off the first screen.
_LONGEST_PURPOSE_IN_OPENING = 300
# The table of drift lists every column that has drifted, and fills up to so many with others.
_LEAST_COLUMNS_LISTED = 10
_EMPTY_LINES = re.compile(r"\n\s*\n")


def has_long_purpose(report: ReportOfModel) -> bool:
    """Tell whether the owner's statement needs a section of its own."""
    purpose = (report.purpose or "").strip()
    return len(purpose) > _LONGEST_PURPOSE_IN_OPENING or "\n" in purpose


def column_heading(name: str, titles: Titles) -> str:
    """Give a column's title with its real name, by which the findings know it."""
    return f"{titles[name]} ({name})" if titles and name in titles else name


@dataclass(frozen=True)
class Review:
    """What the macros need of a report. A table that is None is left out."""

    scope: PageTable
    #: The paragraphs of a purpose that is too long for the opening.
    purpose: list[str]
    checks_sentence: str
    fit_checks: PageTable
    table_checks: PageTable
    drift_sentences: str
    drift: PageTable | None

    @classmethod
    def of(cls, report: ReportOfModel, events: str, multiplied: str) -> "Review":
        """`events` names the rows with events, and `multiplied` what a column multiplies."""
        drift = report.drift
        purpose = (report.purpose or "").strip()
        return cls(
            scope=_scope_table(report, events),
            purpose=_EMPTY_LINES.split(purpose) if has_long_purpose(report) else [],
            checks_sentence=describe_checks(report.checks),
            fit_checks=_checks_table("At the fit", FIT, report.checks),
            table_checks=_checks_table("On the table", TABLE, report.checks),
            drift_sentences=_describe_drift(report),
            drift=_drift_table(drift, multiplied, report.titles)
            if drift and has_profiles(drift)
            else None,
        )


def _scope_table(report: ReportOfModel, events: str) -> PageTable:
    """Say when the report was made, and of which model and which rows."""
    training, table = report.training, report.table
    lines = [["Date of this report", report.date or "not recorded"]]
    if report.model_file is not None:
        lines.append(["Model", report.model_file["name"]])
        lines.append(["Its SHA-256 checksum", report.model_file["sha256"]])
    trained_on = _describe_rows(training["data"], training["rows"], training["positives"], events)
    lines.append(["Trained on", trained_on])
    lines.append(["Training period", str(training.get("period") or "not known")])
    if table is None:
        return tables.from_text([], [*lines, ["Judged on", report.judged_on or "no rows"]])
    rows = _describe_rows(table["data"], table["rows"], table["positives"], events)
    if report.judged_on == TABLE:
        lines += [["Judged on", rows], ["Their period", str(table["period"] or "not known")]]
    else:
        lines += [
            ["Judged on", report.judged_on or "no rows"],
            ["The table", f"{rows}, unlabelled"],
        ]
    return tables.from_text([], lines)


def _describe_rows(data: str | None, rows: int | None, positives: int | None, events: str) -> str:
    if rows is None:
        return data or "not recorded"
    text = f"{rows:,} rows of {data}" if data else f"{rows:,} rows"
    return text if positives is None else f"{text}, with {positives:,} {events}"


def _checks_table(caption: str, stage: str, checks: tuple[Check, ...]) -> PageTable:
    rows = [
        [
            Cell(check.question),
            Cell(_describe_result(check)),
        ]
        for check in checks
        if check.stage == stage
    ]
    return PageTable(caption, ["Check", "Result"], rows)


def _describe_result(check: Check) -> str:
    if check.codes:
        return f"Warned: {', '.join(check.codes)}"
    return "Passed" if check.reason is None else f"Not run. {check.reason}"


def _describe_drift(report: ReportOfModel) -> str:
    drift = report.drift
    if drift is None:
        return "Drift was not measured, since that takes a table of new rows."
    if not has_profiles(drift):
        return "The model keeps no record of its columns' distributions to compare the table with."
    drifted, columns = len(drifted_columns(drift)), len(drift.features)
    verb = "have" if drifted > 1 else "has"
    text = f"Of the model's {counted(columns, 'column')}, {drifted or 'none'} {verb} drifted."
    if drift.score_psi is not None:
        text += f" The PSI of the scores themselves is {drift.score_psi:.3f}."
    if columns > max(drifted, _LEAST_COLUMNS_LISTED):
        text += " The columns that are not listed have not drifted."
    return text


def _drift_table(drift: Drift, multiplied: str, titles: Titles) -> PageTable:
    listed = max(len(drifted_columns(drift)), _LEAST_COLUMNS_LISTED)
    header = ["Column", "Drifted", "PSI", f"Factor on the {multiplied}", "Missing", "In training"]
    lines = [
        [column_heading(name, titles), *_drift_cells(column)]
        for name, column in [*drift.features.items()][:listed]
    ]
    return tables.from_text([*header, "New categories"], lines)


def _drift_cells(column: ColumnDrift) -> list[str]:
    verdict = "yes" if column.fault is None else f"looks broken ({column.fault})"
    in_training = column.training_missing_share
    return [
        verdict if column.drifted else "no",
        "" if column.psi is None else f"{column.psi:.3f}",
        "" if column.score_effect is None else effect_factor_text(math.exp(column.score_effect)),
        share(column.missing_share),
        "" if in_training is None else share(in_training),
        share(column.new_share),
    ]
