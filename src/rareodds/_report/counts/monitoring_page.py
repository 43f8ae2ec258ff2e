"""The parts of the page that `monitor` writes for a count model."""

from typing import Any

from rareodds._report import monitoring_page as shared
from rareodds._report.charts import Galleries
from rareodds._report.counts import parts
from rareodds._report.formatting import count, number
from rareodds._report.tables import Cell, PageTable
from rareodds._report.wording import Paragraph
from rareodds._support.errors import counted
from rareodds._workflows.monitoring.counts.result import (
    CHANGES,
    SHORT_CHANGES,
    CountMonitoring,
    CountPeriod,
    count_interval_text,
    effect_text,
    overview,
    ratio_interval_text,
)
from rareodds._workflows.monitoring.outcomes import BASE_RATE, EXPOSURE, INPUTS, RELATION
from rareodds.plots._monitoring import COUNT_TREND_TITLES

_CONSEQUENCES = {
    BASE_RATE: "The rates are all too high or all too low, which recalibrating the model mends.",
    RELATION: "The rates no longer mean what they did in training.",
    EXPOSURE: (
        "If so, the expected counts on this page are wrong. Mend the exposure, and leave the "
        "model as it is."
    ),
}
_LIMITS_WITHOUT_COUNTS = (
    "Without counts, it is not possible to see whether events have become more or less common, or "
    "whether the rates still point to them."
)


def opening(result: CountMonitoring) -> list[Paragraph]:
    """Say what has changed, and what to do in which order."""
    return [_verdict(result), *(shared.step_paragraphs(result) or _about_events(result))]


def _about_events(result: CountMonitoring) -> list[Paragraph]:
    """Say what to expect, and what happened."""
    paragraphs = [("What to expect.", _describe_expected(result))]
    outcomes = result.outcomes
    if outcomes is not None:
        happened = (
            f"In the {counted(outcomes.rows, 'row')} with counts, the model expected "
            f"{count(outcomes.expected.events)} events, and {count(outcomes.events)} happened. "
            f"Actual over expected is {outcomes.actual_over_expected:.3f} (95% interval "
            f"{ratio_interval_text(outcomes)}), and should be 1."
        )
        paragraphs.append(("What happened.", happened))
    if result.pending is not None and result.pending.rows:
        pending = (
            f"The counts of the latest {counted(result.pending.rows, 'row')} may still change, "
            "because events take time to be reported. Those rows are in the expected count and "
            "the drift, but their counts are not used."
        )
        paragraphs.append(("What is pending.", pending))
    return paragraphs


def _verdict(result: CountMonitoring) -> Paragraph:
    if result.change != EXPOSURE and (paragraph := shared.verdict_on_steps(result)):
        return paragraph
    has_counts = result.outcomes is not None
    if result.change is None:
        return "No change was found.", "" if has_counts else _LIMITS_WITHOUT_COUNTS
    sentences = shared.about_drifted_columns(result)
    if result.change == INPUTS:
        no_fault = "The counts show no fault in the rates."
        sentences.append(no_fault if has_counts else _LIMITS_WITHOUT_COUNTS)
    else:
        sentences.insert(0, _CONSEQUENCES[result.change])
    return f"{CHANGES[result.change].capitalize()}.", " ".join(sentences)


def _describe_expected(result: CountMonitoring) -> str:
    text = (
        f"The model gives {counted(result.rows, 'row')} a mean rate of "
        f"{number(result.mean_rate)} events for one unit of exposure (the time or amount at risk)"
    )
    if result.training_mean_rate is not None:
        text += f", against {number(result.training_mean_rate)} for the rows held out in training"
    if result.exposure is None or result.expected is None:
        return f"{text}."
    return (
        f"{text}. Their exposure is {count(result.exposure)}, so the expected count is "
        f"{count(result.expected.events)} (95% interval {count_interval_text(result.expected)}). "
        f"{result.assumption}"
    )


def main_table(result: CountMonitoring) -> PageTable | None:
    """Tabulate the expected count above the actual one, if the rows have an exposure."""
    return None if result.expected is None else shared.capitalised_table(*overview(result))


def sections(result: CountMonitoring) -> dict[str, Any]:
    """Make the template's other variables. A table that is None or has no rows is left out."""
    effects = {name: effect_text(drift) for name, drift in result.features.items()}
    header = ["Mean rate"]
    if result.expected is not None:
        header += ["Exposure", "Expected"]
    if result.outcomes is not None:
        header += ["Actual", "Actual over expected"]
    periods = [
        shared.period_row(period, _figure_cells(period, result.outcomes is not None), SHORT_CHANGES)
        for period in result.periods
    ]
    observed = result.observed
    return {
        # With steps to take, the opening has no room for these.
        "about_events": _about_events(result) if result.steps else [],
        "columns_table": shared.columns_table(result.features, effects, result.titles),
        "periods_table": PageTable("", ["", "Rows", *header, "Change"], periods),
        "quality_table": None if observed is None else parts.quality({"value": observed}),
        "count_tables": None if observed is None else parts.CountTables.of(observed),
        **shared.subgroup_sections(result),
    }


def _figure_cells(period: CountPeriod, run_has_counts: bool) -> list[Cell]:
    cells = [Cell(number(period.mean_rate))]
    if period.exposure is not None and period.expected is not None:
        cells.append(Cell(count(period.exposure)))
        cells.append(Cell(count(period.expected.events), count_interval_text(period.expected)))
    outcomes = period.outcomes
    if outcomes is None:
        return [*cells, Cell("no counts"), Cell("")] if run_has_counts else cells
    of_these_rows = ""
    if period.pending_rows:
        of_these_rows = f"expected {count(outcomes.expected.events)}"
    return [
        *cells,
        Cell(count(outcomes.events), of_these_rows),
        Cell(f"{outcomes.actual_over_expected:.3f}", ratio_interval_text(outcomes)),
    ]


def galleries(result: CountMonitoring) -> Galleries:
    """Draw the trends, the columns' drift, and the actual rates against the expected ones."""
    titles = dict(COUNT_TREND_TITLES)
    if result.outcomes is None:
        del titles["actual_over_expected"]
    if result.exposure is None:
        del titles["exposure"]
    charts = {"trends": shared.trend_charts(result, titles), "drift": shared.drift_charts(result)}
    return charts if result.observed is None else charts | parts.galleries(result.observed)
