"""The parts of the page that `monitor` writes."""

from collections.abc import Mapping
from typing import Any

from rareodds import plots
from rareodds._report import subgroups, tables
from rareodds._report.charts import Chart, Galleries
from rareodds._report.formatting import count, share
from rareodds._report.tables import Cell, PageTable
from rareodds._report.wording import Paragraph
from rareodds._support.errors import counted, quoted_list
from rareodds._workflows.explanation.titles import Titles
from rareodds._workflows.monitoring.outcomes import BASE_RATE, INPUTS, RELATION
from rareodds._workflows.monitoring.reporters.reporter import AnyMonitoring, AnyPeriod
from rareodds._workflows.monitoring.result import (
    CHANGES,
    FIGURES,
    SHORT_CHANGES,
    ColumnDrift,
    Monitoring,
    Period,
    figure_text,
    overview,
    title_beside,
)
from rareodds._workflows.monitoring.steps import has_broken_data, verdict
from rareodds._workflows.monitoring.tallies.subgroups import scores_table
from rareodds.plots._monitoring import TREND_TITLES

_CONSEQUENCES = {
    BASE_RATE: (
        "The probabilities are all too high or all too low, which recalibrating the model mends."
    ),
    RELATION: "The scores no longer mean what they did in training.",
}
_LIMITS_WITHOUT_LABELS = (
    "Without labels, it is not possible to see whether events have become more or less common, or "
    "whether the scores still point to them."
)
# A cell of a table names at most so many categories or columns.
_MOST_NAMES_IN_CELL = 2
# It shows so many characters of a category.
_CATEGORY_LENGTH = 16
# The columns that drifted get a chart each, within limits that make one to three rows of charts.
_MIN_DRIFT_CHARTS = 3
_MAX_DRIFT_CHARTS = 9


def opening(result: Monitoring) -> list[Paragraph]:
    """Say what has changed, what that did to the alerts, and what to do in which order."""
    paragraphs = [_verdict(result)]
    if result.alerts is not None:
        paragraphs.append(("The alerts (flagged rows).", result.alerts.summary))
    return paragraphs + (step_paragraphs(result) or _about_events(result))


def step_paragraphs(result: AnyMonitoring) -> list[Paragraph]:
    """Number the steps. The warnings below them have the details, in the same order."""
    steps = enumerate(result.steps, start=1)
    return [(f"{number}. {step.action}", step.problem) for number, step in steps]


def verdict_on_steps(result: AnyMonitoring) -> Paragraph | None:
    """Give the verdict if the steps decide it, and not the gravest change."""
    lead = f"{verdict(result.steps, None).capitalize()}."
    if has_broken_data(result.steps):
        return lead, "Mend it first: a model that is adjusted to these rows would learn the fault."
    return (lead, "") if result.steps and result.change is None else None


def _about_events(result: Monitoring) -> list[Paragraph]:
    """Say what to expect, and what happened."""
    paragraphs = [("What to expect.", _describe_expected(result))]
    outcomes = result.outcomes
    if outcomes is not None:
        happened = (
            f"In the {counted(outcomes.rows, 'row')} with labels, the model expected "
            f"{count(outcomes.expected.events)} events, and {count(outcomes.events)} happened."
        )
        paragraphs.append(("What happened.", happened))
    if result.pending is not None and result.pending.rows:
        pending = (
            f"The labels of the latest {counted(result.pending.rows, 'row')} may still change, "
            "because events take time to be reported. Those rows count for the alerts, the "
            "expected figures and the drift, but their labels are not used."
        )
        paragraphs.append(("What is pending.", pending))
    return paragraphs


def _verdict(result: Monitoring) -> Paragraph:
    if paragraph := verdict_on_steps(result):
        return paragraph
    has_labels = result.outcomes is not None
    if result.change is None:
        return "No change was found.", "" if has_labels else _LIMITS_WITHOUT_LABELS
    sentences = []
    if result.change != INPUTS:
        sentences.append(_CONSEQUENCES[result.change])
    sentences += about_drifted_columns(result)
    if result.change == INPUTS:
        no_fault = "The labels show no fault in the scores."
        sentences.append(no_fault if has_labels else _LIMITS_WITHOUT_LABELS)
    return f"{CHANGES[result.change].capitalize()}.", " ".join(sentences)


def about_drifted_columns(result: AnyMonitoring) -> list[str]:
    """Name the columns that have drifted in a sentence, if there are any."""
    drifted = [name for name, drift in result.features.items() if drift.drifted]
    if not drifted:
        return []
    return [f"These columns are no longer distributed as in training: {quoted_list(drifted)}."]


def _describe_expected(result: Monitoring) -> str:
    expected = result.expected
    low, high = expected.intervals["events"]
    text = (
        f"The probabilities of {counted(result.rows, 'row')} add up to {count(expected.events)} "
        f"events (95% interval {count(low)} to {count(high)})."
    )
    if result.alert_rate and expected.events:
        text += (
            f" The flagged rows should include {share(expected.recall)} of those events, and "
            f"{share(expected.precision)} of the flagged rows should be events."
        )
    return f"{text} {result.assumption}"


def main_table(result: Monitoring) -> PageTable:
    """Tabulate the expected figures beside the observed ones."""
    return capitalised_table(*overview(result))


def capitalised_table(header: list[str], lines: list[list[str]]) -> PageTable:
    """Turn a table of the terminal into one of a page."""
    return tables.from_text(
        [title.capitalize() for title in header],
        [[title.capitalize(), *cells] for title, *cells in lines],
    )


def sections(result: Monitoring) -> dict[str, Any]:
    """Make the template's other variables. A table that is None or has no rows is left out."""
    has_labels = result.outcomes is not None
    effects = {
        name: "" if drift.score_effect is None else f"{drift.score_effect:.2f}"
        for name, drift in result.features.items()
    }
    columns = columns_table(result.features, effects, result.titles)
    periods = PageTable(
        "",
        ["", "Rows", "Flagged", *map(str.capitalize, FIGURES), "Change"],
        [_period_row(period, has_labels) for period in result.periods],
    )
    quality = None if result.observed is None else tables.quality({"value": result.observed})
    return {
        # With steps to take, the opening has no room for these.
        "about_events": _about_events(result) if result.steps else [],
        "columns_table": columns,
        "periods_table": periods,
        "quality_table": quality,
        **subgroup_sections(result),
    }


def subgroup_sections(result: AnyMonitoring) -> dict[str, Any]:
    """Tabulate the subgroups' labelled rows, and all their rows if that tells more."""
    all_are_judged = result.subgroups and result.outcomes and result.outcomes.rows == result.rows
    score_tables = []
    for column, by_name in ({} if all_are_judged else result.subgroup_scores or {}).items():
        (_, *header), lines = scores_table(column, by_name)
        score_tables.append(tables.from_text([column, *map(str.capitalize, header)], lines))
    return {
        "subgroup_part": subgroups.section({"model": result.subgroups or {}}),
        "subgroup_score_tables": score_tables,
    }


def columns_table(
    features: Mapping[str, ColumnDrift], effects: Mapping[str, str], titles: Titles
) -> PageTable:
    """Tabulate the columns. `effects` holds each one's effect, written out."""
    return PageTable(
        "",
        ["Column", "PSI", "Effect", "Missing", "New categories", "Drifted"],
        [
            _column_row(name + title_beside(name, titles), drift, effects[name])
            for name, drift in features.items()
        ],
    )


def _column_row(name: str, drift: ColumnDrift, effect: str) -> list[Cell]:
    missing_note = ""
    in_training = drift.training_missing_share
    if in_training is not None and (in_training or drift.missing_share):
        missing_note = f"{share(in_training)} in training"
    new_categories = [category[:_CATEGORY_LENGTH] for category in drift.new_categories]
    periods_note = f"in {counted(len(drift.drifted_in), 'period')}" if drift.drifted_in else ""
    return [
        Cell(name),
        Cell("n/a" if drift.psi is None else f"{drift.psi:.3f}"),
        Cell(effect),
        Cell(share(drift.missing_share), missing_note),
        Cell(share(drift.new_share), quoted_list(new_categories, _MOST_NAMES_IN_CELL)),
        Cell("yes" if drift.drifted else "no", periods_note),
    ]


def _period_row(period: Period, run_has_labels: bool) -> list[Cell]:
    cells = [
        Cell(share(period.alert_rate)),
        *(_figure_cell(period, figure, run_has_labels) for figure in FIGURES),
    ]
    return period_row(period, cells, SHORT_CHANGES)


def period_row(period: AnyPeriod, cells: list[Cell], changes: Mapping[str, str]) -> list[Cell]:
    """Put a period's name and rows before these cells, and its change in words after them."""
    labelled_note = ""
    if period.pending_rows == period.rows:
        labelled_note = "all pending"
    elif period.pending_rows:
        labelled_note = f"{period.pending_rows:,} pending"
    change = "" if period.change is None else changes[period.change]
    return [
        Cell(period.name),
        Cell(f"{period.rows:,}", labelled_note),
        *cells,
        Cell(change, quoted_list(period.drifted, _MOST_NAMES_IN_CELL)),
    ]


def _figure_cell(period: Period, figure: str, run_has_labels: bool) -> Cell:
    """Show a period's observed figure above the expected one, or the expected one alone."""
    outcomes = period.outcomes
    expected = period.expected if outcomes is None else outcomes.expected
    expected_text = figure_text(figure, getattr(expected, figure))
    if not run_has_labels:
        return Cell(expected_text)
    observed = "no labels" if outcomes is None else figure_text(figure, getattr(outcomes, figure))
    return Cell(observed, f"expected {expected_text}")


def galleries(result: Monitoring) -> Galleries:
    """Draw the trends, the columns' drift, and the calibration on the labelled rows."""
    calibration = []
    if result.observed is not None:
        figure = plots.calibration(result.observed)
        calibration.append(Chart("calibration", "Observed against predicted rates", figure))
    return {
        "trends": trend_charts(result, TREND_TITLES),
        "drift": drift_charts(result),
        "calibration": calibration,
    }


def trend_charts(result: AnyMonitoring, titles: Mapping[str, str]) -> list[Chart]:
    """Draw these metrics by period, if there are periods."""
    if not result.periods:
        return []
    charts = []
    for metric, title in titles.items():
        if metric == "psi" and result.score_psi is None:
            continue
        figure = plots.trend(result, metric=metric)
        charts.append(Chart(f"trend-{metric}", f"{title} by period", figure))
    return charts


def drift_charts(result: AnyMonitoring) -> list[Chart]:
    """Draw the columns that have drifted, or else the first few."""
    drifted_count = sum(drift.drifted for drift in result.features.values())
    chart_count = min(max(drifted_count, _MIN_DRIFT_CHARTS), _MAX_DRIFT_CHARTS)
    # The columns that drifted come first among the features.
    columns = list(result.features)[:chart_count]
    return [
        Chart(f"drift-{rank}", f"The values of {column}", plots.drift(result, name=column))
        for rank, column in enumerate(columns, start=1)
    ]
