"""The parts of the page of a report on a model of counts."""

from typing import Any

from rareodds._core.calibration.rate_curve import LINE
from rareodds._models.record import UNCHANGED
from rareodds._report import model_parts, tables
from rareodds._report.charts import Galleries
from rareodds._report.counts import parts
from rareodds._report.formatting import count, number
from rareodds._report.model_parts import Words
from rareodds._report.tables import PageTable
from rareodds._report.wording import Paragraph, pending_sentence
from rareodds._workflows.approval.count_result import CountModelReport
from rareodds._workflows.approval.result import TABLE
from rareodds._workflows.evaluation.counts.result import COUNT_METRICS, COUNT_QUALITY
from rareodds._workflows.explanation import rate_ratios
from rareodds._workflows.explanation.titles import Titles, term_title

_WORDS = Words(
    score="rate",
    multiplied="rate",
    event="row with events",
    events="rows that have events",
    negative="zero",
    preferred="in which events were expected",
    calibrations={
        "none": "None",
        "formula": "None was needed: the fit itself allows for any zeros that were dropped",
        LINE: "A straight line in the logarithm of the rate, set on the held-out rows",
    },
    recalibrations={
        "level": "its level",
        UNCHANGED: "with no change",
        None: "its level and slope",
    },
)


def opening(report: CountModelReport) -> list[Paragraph]:
    """Say what the model is for, how good it is, and what to worry about."""
    events = report.training["target"] or "events"
    column = report.training["roles"]["exposure"]
    if report.has_exposure:
        exposure = f"the exposure, {column}" if column else "exposure"
        gives = (
            f"a rate: the expected count of {events} for one unit of {exposure}. A row's expected "
            "count is that rate times its exposure, which is its time or amount at risk."
        )
    else:
        gives = (
            f"a rate: the expected count of {events} in one row. It was fitted with no exposure "
            "(a time or amount at risk), so each row has an exposure of 1."
        )
    return model_parts.opening(report, _WORDS, gives, _describe_quality(report))


def _describe_quality(report: CountModelReport) -> str:
    evaluation = report.evaluation
    if evaluation is None:
        return "The model keeps no held-out scores to measure, so give it a table with counts."
    counts = evaluation.counts
    hold = "They hold" if counts.population == counts.rows else "They stand for"
    sentences = [
        f"It was measured on {counts.rows:,} {model_parts.judged_rows(report)}.",
        f"{hold} {count(evaluation.actual)} events in an exposure of {count(evaluation.exposure)},",
        f"which is a rate of {number(evaluation.rate)}.{pending_sentence(report.pending)}",
    ]
    # The level was set on the held-out rows, so their calibration would flatter it.
    if report.judged_on == TABLE:
        sentences.append(parts.describe_level(evaluation)[1])
    return " ".join([*sentences, parts.describe_ranking(evaluation)[1]])


def main_table(report: CountModelReport) -> PageTable | None:
    """Tabulate the metrics."""
    if report.evaluation is None:
        return None
    metrics = COUNT_METRICS if report.judged_on == TABLE else COUNT_QUALITY
    return parts.quality({"value": report.evaluation}, metrics)


def sections(report: CountModelReport) -> dict[str, Any]:
    """Make the template's other variables. A table that is None is left out."""
    evaluation, ratios = report.evaluation, report.rate_ratios
    return {
        "description": model_parts.Description.of(report, _WORDS),
        "count_tables": None if evaluation is None else parts.CountTables.of(evaluation),
        "ratios_table": None if ratios is None else _ratios_table(ratios, report.titles),
        "exposure_table": parts.parts_table(
            "", "Each row's exposure", report.by_exposure, evaluation
        ),
        "base_rate": None
        if ratios is None
        else rate_ratios.base_rate_in_words(ratios, report.titles),
    }


def _ratios_table(ratios: rate_ratios.RateRatios, titles: Titles) -> PageTable:
    """Tabulate the rate ratios, and say from which value on a number's ratio counts."""
    header, lines = rate_ratios.overview(ratios, titles)
    references = {
        term_title(name, name, titles): value
        for name, value in ratios.to_dict()["references"].items()
    }
    for line in lines:
        name, *_, compared_with = line
        if not compared_with and isinstance(references.get(name), float):
            line[-1] = f"each unit above {references[name]:.15g}"
    return tables.from_text([title.capitalize() for title in header], lines)


def galleries(report: CountModelReport) -> Galleries:
    """Draw the charts of what drives the rate and of how good it is, as far as they are known."""
    charts = model_parts.driver_galleries(report)
    if report.evaluation is not None:
        charts |= parts.galleries(report.evaluation)
    return charts
