"""The parts of a model report's page that labels and counts share.

The macros of ``templates/model_parts.html`` lay them out.
"""

from dataclasses import dataclass
from typing import Any

from rareodds import plots
from rareodds._core.time.moments import format_moment
from rareodds._models.held_values import sentences_on
from rareodds._models.record import Recalibration
from rareodds._models.roles import describe_roles
from rareodds._report import subgroups, tables
from rareodds._report.approval.review import Review, column_heading, has_long_purpose
from rareodds._report.charts import Chart, Galleries
from rareodds._report.formatting import count, number, share
from rareodds._report.tables import PageTable
from rareodds._report.wording import Paragraph
from rareodds._workflows.approval.outcomes import AnyReport
from rareodds._workflows.approval.result import TABLE, ColumnRead, ReportOfModel, describe_checks
from rareodds._workflows.explanation.reason import value_text

_HELD_OUT_TEXTS = {"rows": "Random rows", "groups": "Whole groups", "time": "The latest rows"}
_CONSTRAINT_TEXTS = {1: "; the {} only rises with it", -1: "; the {} only falls with it"}
# A model leans on one column if that has more than this share of the importance.
_DOMINANT_IMPORTANCE = 0.5
# A purpose that ends in one of these needs no full stop.
_SENTENCE_ENDINGS = (".", "!", "?", "。")


@dataclass(frozen=True, kw_only=True)
class Words:
    """How the page speaks of one kind of outcome."""

    #: What the model gives each row, as in "what drives the score".
    score: str
    #: What a column's effect multiplies.
    multiplied: str
    #: The rows that every sample keeps, as one and as several, and one of the other rows.
    event: str
    events: str
    negative: str
    #: What the negatives are like that an informed sample prefers.
    preferred: str
    #: Each method of the curve in words.
    calibrations: dict[str, str]
    #: What each method of recalibration has changed. The key None stands for any other method.
    recalibrations: dict[str | None, str]


def opening(report: AnyReport, words: Words, gives: str, quality: str) -> list[Paragraph]:
    """Say what the model is for, how good it is, and what to worry about.

    `gives` ends the sentence "This model gives".
    """
    purpose = (report.purpose or "").strip()
    if has_long_purpose(report):
        purpose = "The owner's statement of purpose has a section of its own in the report."
    elif not purpose:
        purpose = "Its owner has stated no purpose."
    elif not purpose.endswith(_SENTENCE_ENDINGS):
        purpose += "."
    reads = f"reads {len(report.columns):,} columns, and " if len(report.columns) > 1 else ""
    return [
        ("What it is for.", f"{purpose} This {report.learner} model {reads}gives {gives}"),
        ("How good it is.", quality),
        ("What to worry about.", _describe_worries(report, words)),
        *([] if report.evaluation is None else subgroups.paragraphs(report.evaluation.subgroups)),
    ]


def judged_rows(report: ReportOfModel) -> str:
    """Say which rows the figures were measured on."""
    if report.judged_on == TABLE:
        return "rows of the table"
    if report.recalibrations:
        return "rows on which it was recalibrated"
    return "rows that were held out from its training"


def _describe_worries(report: ReportOfModel, words: Words) -> str:
    warnings = [finding for finding in report.findings if finding.severity == "warning"]
    if not warnings:
        text = "No check raised a warning."
    elif len(warnings) == 1:
        text = "Read the warning below."
    else:
        text = "Read the warnings below."
    if report.checks:
        text += f" {describe_checks(report.checks)}"
    if report.judged_on != TABLE:
        text += " This report does not test the model on new rows, such as those of a later period."
    if len(report.drivers) > 1 and report.drivers[0].importance > _DOMINANT_IMPORTANCE:
        top = report.drivers[0]
        text += (
            f" One column, {top.title}, makes up {top.importance:.0%} of what drives the "
            f"{words.score}."
        )
    return text


@dataclass(frozen=True)
class Description:
    """What the macros need of a report, besides its `driver_galleries`."""

    review: Review
    training: PageTable
    columns: PageTable
    held_values: str
    versions: PageTable

    @classmethod
    def of(cls, report: ReportOfModel, words: Words) -> "Description":
        """Tabulate the model's training, its columns and its software."""
        held = {column.name: column.holds for column in report.columns if column.holds}
        return cls(
            review=Review.of(report, words.events, words.multiplied),
            training=_training_table(report, words),
            columns=_columns_table(report, words),
            held_values=" ".join(sentences_on(held)),
            versions=_versions_table(report),
        )


def _facts_table(facts: dict[str, str | None]) -> PageTable:
    """Make a table with a row for each fact that is known."""
    return tables.from_text([], [[title, text] for title, text in facts.items() if text])


def _versions_table(report: ReportOfModel) -> PageTable:
    libraries = ", ".join(f"{library} {version}" for library, version in report.versions.items())
    return _facts_table(
        {
            "Estimator": report.training["estimator"],
            "Seed": "not recorded" if report.seed is None else str(report.seed),
            "Fitted with": libraries or "not recorded",
        }
    )


def _training_table(report: ReportOfModel, words: Words) -> PageTable:
    training = report.training
    rows = "not recorded"
    if training["rows"]:
        rows = f"{training['rows']:,}, with {training['positives']:,} {words.events}"
        table_keep_rate = training["table_keep_rate"]
        if table_keep_rate and table_keep_rate < 1:
            rows += (
                f". They were a sample already, with {share(table_keep_rate)} of the "
                f"{words.negative}s"
            )
    sample = None
    if training["train_rows"]:
        sample = (
            f"{training['train_rows']:,} rows: every {words.event}, and "
            f"{share(training['keep_rate'])} of the population's {words.negative}s"
        )
    sampling_texts = {
        "informed": f"Informed: {words.negative}s {words.preferred} were kept more often",
        "uniform": f"Uniform: every {words.negative} had the same chance of being kept",
        "none": "None: every row was used",
    }
    recalibrations = [_describe_recalibration(each, words) for each in report.recalibrations]
    return _facts_table(
        {
            "Training table": training["data"],
            "Its rows": rows,
            "Its totals": _describe_totals(training),
            "Set aside": " ".join(training.get("set_aside", ())),
            # A report that an earlier release pickled has no roles.
            "Roles": describe_roles(training.get("roles", {})),
            "The sample": sample,
            "Sampling": sampling_texts.get(training["sampling"]),
            "Held out": _HELD_OUT_TEXTS.get(training["held_out_by"]),
            "Calibration": words.calibrations[training["calibration"]],
            "Recalibrated": "; then ".join(recalibrations),
        }
    )


def _describe_totals(training: dict[str, Any]) -> str | None:
    """Give the population's events and exposure, which only a model of counts has."""
    if "events" not in training:
        return None
    events, exposure = training["events"], training["exposure"]
    if events is None or not exposure:
        return "not recorded"
    rate = number(events / exposure)
    return f"{count(events)} events in an exposure of {count(exposure)}, which is a rate of {rate}"


def _describe_recalibration(recalibration: Recalibration, words: Words) -> str:
    changed = words.recalibrations.get(recalibration.method, words.recalibrations[None])
    rows = f"{recalibration.rows:,} rows"
    if recalibration.data:
        rows += f" of {recalibration.data}"
    when = "" if recalibration.period is None else f", from {recalibration.period}"
    return f"{changed}, on {rows} with {recalibration.positives:,} {words.events}{when}"


def _columns_table(report: ReportOfModel, words: Words) -> PageTable:
    lines = [
        [
            column_heading(column.name, report.titles),
            _how_column_is_read(column, words),
            "" if column.missing is None else share(column.missing),
            _usual_values(column),
        ]
        for column in report.columns
    ]
    return tables.from_text(["Column", "Read as", "Missing", "Usual values"], lines)


def _how_column_is_read(column: ColumnRead, words: Words) -> str:
    if column.kind == "category":
        text = f"{column.values:,} categories"
        if column.target_encoded:
            text += ", by their event rates"
    elif column.kind == "datetime":
        text = "a date, with its hour and weekday"
    else:
        text = "a number"
    return text + _CONSTRAINT_TEXTS.get(column.constraint or 0, "").format(words.score)


def _usual_values(column: ColumnRead) -> str:
    if column.kind == "category":
        if not column.commonest:
            return "not shown" if column.holds else ""
        text = ", ".join(column.commonest)
        has_more = 0 < len(column.commonest) < column.values
        return f"{text}, …" if has_more else text
    if not column.quantiles:
        return ""
    low, median, high = (_quantile_text(column, quantile) for quantile in column.quantiles)
    if low == high:
        return f"at least 90% are {median}"
    return f"90% lie from {low} to {high}; the median is {median}"


def _quantile_text(column: ColumnRead, quantile: float) -> str:
    """Write a quantile, which has been rounded already."""
    if column.kind == "datetime":
        return format_moment(quantile, True)
    return value_text(quantile)


def driver_galleries(report: ReportOfModel) -> Galleries:
    """Draw the columns' importances and effects, if they are known."""
    if not report.drivers:
        return {}
    importances = Chart("importances", "Each column's importance", plots.importances(report))
    effects = []
    for rank, driver in enumerate(report.drivers, start=1):
        if driver.effects:
            figure = plots.effect(report, name=driver.name)
            effects.append(Chart(f"effect-{rank}", f"The effect of {driver.title}", figure))
    return {"importances": [importances], "effects": effects}
