"""The parts of the page of a backtest of counts."""

from typing import Any, cast

from rareodds._report import backtest_page, subgroups, tables
from rareodds._report.charts import Galleries
from rareodds._report.counts import parts
from rareodds._report.formatting import count
from rareodds._report.tables import PageTable
from rareodds._report.wording import Paragraph
from rareodds._workflows.backtest.result import Backtest
from rareodds._workflows.evaluation.counts.result import CountEvaluation

# The charts of each section, each with what it shows for a reader who can't see it.
_CHARTS = {
    "quality": {"actual_over_expected": "Actual over expected events", "gini": "Gini index"},
    "rates": {"rate": "The actual and the predicted rates", "deviance": "Deviance"},
}


def opening(result: Backtest) -> list[Paragraph]:
    """Give the verdict, and then what the recommended policy would have done."""
    meaning = "The deviance measures the error of the expected counts, so less is better."
    return [
        backtest_page.verdict(result, meaning),
        ("What to expect.", _describe_recommended(result)),
        *subgroups.paragraphs(result.policies[result.recommended].subgroups),
    ]


def _evaluations(result: Backtest) -> dict[str, CountEvaluation]:
    return cast("dict[str, CountEvaluation]", result.policies)


def _describe_recommended(result: Backtest) -> str:
    pooled = _evaluations(result)[result.recommended]
    text = (
        f'Under the policy "{result.recommended}", {count(pooled.expected)} events were expected, '
        f"and {count(pooled.actual)} happened. So actual over expected was "
        f"{pooled.actual_over_expected:.2f}"
    )
    if span := backtest_page.span_of_level(result, "actual_over_expected", "rows with events"):
        periods, ratios = span
        text += f", and in {periods} it was {ratios}"
    return f"{text}."


def main_table(result: Backtest) -> PageTable:
    """Tabulate each policy's metrics in all the periods together."""
    return backtest_page.without_marks(parts.quality(_evaluations(result)))


def sections(result: Backtest) -> dict[str, Any]:
    """Make the template's other variables."""
    return {
        "differences_table": tables.pairs(result.differences),
        "subgroup_section": backtest_page.subgroup_section(result),
        "period_tables": backtest_page.period_tables(result, _CHARTS["quality"], digits=3),
    }


def galleries(result: Backtest) -> Galleries:
    """Draw the policies through time, and how a model ages."""
    return backtest_page.charts_of(result, _CHARTS)
