"""The parts of a backtest's page. `counts/backtest_page.py` shares those that are public."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, cast

from rareodds import plots
from rareodds._report import subgroups, tables
from rareodds._report.charts import Chart, Galleries
from rareodds._report.formatting import count, number
from rareodds._report.tables import Cell, PageTable
from rareodds._report.wording import Paragraph
from rareodds._workflows.backtest.result import (
    LEAST_EVENTS,
    POLICIES,
    REFIT,
    Backtest,
    BacktestPeriod,
)
from rareodds._workflows.evaluation.measuring import AnyEvaluation, metric_names
from rareodds._workflows.evaluation.result import Evaluation
from rareodds.plots._backtest import metrics_of

# The charts of each section, each with what it shows for a reader who can't see it.
_CHARTS = {
    "quality": {
        "predicted_over_observed": "Predicted over observed events",
        "average_precision": "Average precision",
    },
    "alerts": {"alerts": "Alerts, against any budget,", "top_precision": "Precision under the cap"},
    "cost": {"cost": "The cost of mistakes", "log_loss": "Log loss"},
}


def opening(result: Backtest) -> list[Paragraph]:
    """Give the verdict, and then what the recommended policy would have done."""
    meaning = "Log loss is the price of wrong probabilities, so less is better."
    return [
        verdict(result, meaning),
        ("What to expect.", _describe_recommended(result)),
        *subgroups.paragraphs(result.policies[result.recommended].subgroups),
    ]


def verdict(result: Backtest, meaning_of_loss: str) -> Paragraph:
    """Give the advice and its reasons, and explain the loss if those name it."""
    advice, _, reasons = result.conclusion.partition(". ")
    if metric_names(result.evaluation).loss_in_words in reasons:
        reasons += f" {meaning_of_loss}"
    return f"{advice}.", reasons


def _evaluations(result: Backtest) -> dict[str, Evaluation]:
    return cast("dict[str, Evaluation]", result.policies)


def _describe_recommended(result: Backtest) -> str:
    policy = result.recommended
    pooled = _evaluations(result)[policy]
    text = (
        f'Under the policy "{policy}", the probabilities added up to '
        f"{pooled.predicted_over_observed:.2f} times the events that happened"
    )
    if span := span_of_level(result, "predicted_over_observed", "events"):
        periods, ratios = span
        text += f", and in {periods} to {ratios} times"
    decision = pooled.decision
    return (
        f"{text}. The alerts caught {decision.recall:.0%} of the events, and "
        f"{decision.precision:.0%} of the alerts were events."
    )


def span_of_level(result: Backtest, metric: str, events: str) -> tuple[str, str] | None:
    """Name the periods with enough `events`, and the range of the recommended policy's level there.

    Return None if fewer than two have enough.
    """
    ratios = [
        getattr(period.policies[result.recommended], metric)
        for period in result.periods
        if period.has_enough_events
    ]
    if len(ratios) < 2:
        return None
    periods = f"single {result.period_word}s"
    if len(ratios) < sum(period.events is not None for period in result.periods):
        periods += f" with {LEAST_EVENTS} {events} or more"
    return periods, f"between {min(ratios):.2f} and {max(ratios):.2f}"


def main_table(result: Backtest) -> PageTable:
    """Tabulate each policy's metrics in all the periods together."""
    return without_marks(tables.quality(_evaluations(result)))


def without_marks(table: PageTable) -> PageTable:
    """Name no best policy, since only the paired differences allow for a period's shared luck."""
    return replace(table, rows=[[replace(cell, mark="") for cell in row] for row in table.rows])


def sections(result: Backtest) -> dict[str, Any]:
    """Make the template's other variables."""
    policies = _evaluations(result)
    tops = {name: found.top for name, found in policies.items() if found.top is not None}
    return {
        "decisions_table": without_marks(_decisions_table(policies)),
        "differences_table": tables.pairs(result.differences),
        "top_table": without_marks(tables.top_summary(tops)) if tops else None,
        "subgroup_section": subgroup_section(result),
        "period_tables": period_tables(result, _CHARTS["quality"], digits=2),
    }


def subgroup_section(result: Backtest) -> subgroups.SubgroupSection | None:
    """Tabulate any subgroups under the recommended policy."""
    return subgroups.section({result.recommended: result.policies[result.recommended].subgroups})


def period_tables(result: Backtest, titles: Mapping[str, str], digits: int) -> list[PageTable]:
    """Tabulate each period's rows, and then these metrics. Intervals get so many digits."""
    sizes = [_sizes_row(period) for period in result.periods]
    return [
        PageTable("Rows", ["", "Trained on", "Scored", "Events"], sizes),
        *(_by_period(result, metric, title, digits) for metric, title in titles.items()),
    ]


def _decisions_table(policies: dict[str, Evaluation]) -> PageTable:
    decisions = {name: evaluation.decision for name, evaluation in policies.items()}
    table = tables.decisions("", decisions, policies)
    # Each period had a threshold of its own, so there is none to show.
    _threshold_row, *rows = table.rows
    # The table's "period" is that of the alert budget, which need not be the backtest's.
    unit = decisions[REFIT].period or "period"
    rows = [[Cell(title.text.replace("period", unit)), *cells] for title, *cells in rows]
    return replace(table, rows=rows)


def _sizes_row(period: BacktestPeriod) -> list[Cell]:
    training_note = f"{period.train_events:,} events" if period.train_rows else ""
    if period.fitted_for not in (None, period.name):
        training_note = f"as for {period.fitted_for}"
    pending_note = f"{period.pending_rows:,} pending" if period.pending_rows else ""
    events_note = f"{period.expected_events[REFIT]:,.1f} expected" if period.events == 0 else ""
    return [
        Cell(period.name),
        Cell(count(period.train_rows), training_note),
        Cell(count(0 if period.fitted_for is None else period.rows), pending_note),
        Cell("" if period.events is None else count(period.events), events_note),
    ]


def _by_period(result: Backtest, metric: str, title: str, digits: int) -> PageTable:
    rows = [
        [
            Cell(period.name),
            *(_metric_cell(period.policies[name], metric, digits) for name in POLICIES),
        ]
        for period in result.periods
        if period.policies
    ]
    return PageTable(title, ["", *POLICIES], rows)


def _metric_cell(evaluation: AnyEvaluation, metric: str, digits: int) -> Cell:
    interval = " to ".join(number(end, digits) for end in evaluation.intervals[metric])
    return Cell(number(getattr(evaluation, metric)), interval)


def galleries(result: Backtest) -> Galleries:
    """Draw the policies through time, and how a model ages."""
    return charts_of(result, _CHARTS)


def charts_of(result: Backtest, by_section: Mapping[str, Mapping[str, str]]) -> Galleries:
    """Draw those of each section's metrics that the result has, and how a model ages."""
    available = metrics_of(result)
    charts = {
        section: [
            Chart(metric, f"{shows} in each period", plots.through_time(result, metric=metric))
            for metric, shows in metrics.items()
            if metric in available
        ]
        for section, metrics in by_section.items()
    }
    charts["ageing"] = []
    if result.ageing:
        description = f"Extra {metric_names(result.evaluation).loss_in_words} by a model's age"
        charts["ageing"].append(Chart("ageing", description, plots.ageing(result)))
    return charts
