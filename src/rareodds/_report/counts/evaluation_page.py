"""The parts of the page of `evaluate_counts`, for one model or for several."""

from typing import Any

from rareodds import plots
from rareodds._report import subgroups, tables, wording
from rareodds._report.charts import Chart, Galleries
from rareodds._report.counts import parts
from rareodds._report.formatting import count, number
from rareodds._report.tables import Cell, PageTable
from rareodds._report.wording import Paragraph
from rareodds._workflows.evaluation.counts.comparison import CountComparison, DoubleLift
from rareodds._workflows.evaluation.counts.result import CountEvaluation
from rareodds.plots._selection import count_evaluations_by_name

# The metrics in which the opening of a comparison gives its verdicts.
_COMPARED_METRICS = {"deviance": "deviance", "gini": "Gini index"}


def opening(result: CountEvaluation | CountComparison) -> list[Paragraph]:
    """Say what the result comes to."""
    if isinstance(result, CountEvaluation):
        describers = (parts.describe_rows, parts.describe_level, parts.describe_ranking)
        paragraphs = [describe(result) for describe in describers]
        return paragraphs + subgroups.paragraphs(result.subgroups)
    paragraphs = [parts.describe_rows(next(iter(result.models.values())))]
    paragraphs += wording.verdicts(result.models, result.differences, _COMPARED_METRICS)
    for name, evaluation in result.models.items():
        _, level = parts.describe_level(evaluation)
        paragraphs.append((f"{name}.", level))
    return paragraphs


def main_table(result: CountEvaluation | CountComparison) -> PageTable:
    """Tabulate each model's metrics."""
    return parts.quality(count_evaluations_by_name(result))


def sections(result: CountEvaluation | CountComparison) -> dict[str, Any]:
    """Make the template's other variables."""
    variables: dict[str, Any] = {"count_tables": parts.CountTables.of(result), "pairs_table": None}
    if isinstance(result, CountComparison):
        variables["pairs_table"] = tables.pairs(result.differences)
        rows_title = parts.rows_title(next(iter(result.models.values())))
        variables["double_lift_tables"] = [
            _double_lift(lift, rows_title) for lift in result.double_lifts
        ]
    return variables


def _double_lift(lift: DoubleLift, rows_title: str) -> PageTable:
    rows = [
        [
            Cell(band.name),
            Cell(number(band.ratio)),
            Cell(f"{band.rows:,}"),
            Cell(count(band.exposure)),
            Cell(
                count(band.actual), " to ".join(count(end * band.exposure) for end in band.interval)
            ),
            Cell(count(band.first_expected)),
            Cell(count(band.second_expected)),
        ]
        for band in lift.bands
    ]
    expected = [f"Expected by {name}" for name in (lift.first, lift.second)]
    header = ["Band", "Ratio", rows_title, "Exposure", "Actual", *expected]
    return PageTable(f"{lift.second} over {lift.first}", header, rows)


def galleries(result: CountEvaluation | CountComparison) -> Galleries:
    """Draw the page's charts."""
    charts = parts.galleries(result)
    if isinstance(result, CountComparison):
        charts["double_lift"] = [
            Chart(
                f"double_lift-{position}",
                f"Double lift: {lift.second} over {lift.first}",
                plots.double_lift(result, names=[lift.first, lift.second]),
            )
            for position, lift in enumerate(result.double_lifts, start=1)
        ]
    return charts
