"""The words and the tables of the page that `monitor` writes."""

from typing import Any

from rareodds._core.errors import listed
from rareodds._report import tables
from rareodds._report.tables import Cell, PageTable
from rareodds._report.wording import Sentence, count, share
from rareodds._workflows.monitoring.outcomes import BASE_RATE, INPUTS, RELATION
from rareodds._workflows.monitoring.results import (
    CHANGES,
    FIGURES,
    ColumnDrift,
    Monitoring,
    Period,
    figure_text,
    overview,
)

_ADVICE = {
    BASE_RATE: "The level of the probabilities is off, which recalibration mends.",
    RELATION: "The scores no longer mean what they did.",
}


def opening(result: Monitoring) -> list[Sentence]:
    """What has changed, what to expect, and what happened."""
    expected, then = result.expected, result.training_alert_rate
    promised = "" if then is None else f" (of the held-out rows, {share(then)})"
    alerts = (
        f", of which the alerts should catch {share(expected.recall)}; "
        f"{share(expected.precision)} of the alerts should be right"
        if result.alert_rate and expected.events
        else ""
    )
    low, high = map(count, expected.intervals["events"])
    sentences = [
        _verdict(result),
        (
            "What to expect.",
            f"The model flags {share(result.alert_rate)} of these {result.rows:,} rows{promised}. "
            f"Its probabilities add up to {count(expected.events)} events ({low} to {high})"
            f"{alerts}. {result.assumption}",
        ),
    ]
    if (seen := result.outcomes) is not None:
        happened = (
            f"The {seen.rows:,} labelled rows hold {count(seen.events)} events, where "
            f"{count(seen.expected.events)} were expected."
        )
        sentences.append(("What happened.", happened))
    return sentences


def _verdict(result: Monitoring) -> Sentence:
    unlabelled = "Without labels, a moved base rate or a broken relation can't be seen."
    if result.change is None:
        return "No change was found.", unlabelled * (result.outcomes is None)
    drifted = [name for name, own in result.features.items() if own.drifted]
    text = [f"These columns have drifted: {listed(drifted)}."] * bool(drifted)
    if result.change != INPUTS:
        text.insert(0, _ADVICE[result.change])
    else:
        text.append("The labels show no fault in the scores." if result.outcomes else unlabelled)
    return f"{CHANGES[result.change].capitalize()}.", " ".join(text)


def figures_table(result: Monitoring) -> PageTable:
    """Expected beside observed."""
    header, lines = overview(result)
    titles = {"where labelled": "Expected of the labelled rows"}
    return tables.from_text(
        [titles.get(name, name.capitalize()) for name in header],
        [[name.capitalize(), *rest] for name, *rest in lines],
    )


def sections(result: Monitoring) -> dict[str, Any]:
    """The other tables of the page."""
    columns = [_column(name, own) for name, own in result.features.items()]
    periods = [_period(each, result.outcomes is not None) for each in result.periods]
    return {
        "columns": PageTable("", ["Column", "PSI", "Effect", "Missing", "New", "Drifted"], columns),
        "periods": PageTable(
            "", ["", "Rows", "Flagged", *map(str.capitalize, FIGURES), "Change"], periods
        ),
        "quality": result.observed and tables.quality({"value": result.observed}),
    }


def _column(name: str, own: ColumnDrift) -> list[Cell]:
    before, periods = own.training_missing_share, len(own.drifted_in)
    return [
        Cell(name),
        Cell("n/a" if own.psi is None else f"{own.psi:.3f}"),
        Cell("" if own.score_effect is None else f"{own.score_effect:.2f}"),
        Cell(
            share(own.missing_share),
            f"was {share(before)}" if before is not None and before + own.missing_share else "",
        ),
        Cell(share(own.new_share), listed([text[:16] for text in own.new_categories], 2)),
        Cell("yes" if own.drifted else "no", f"in {periods:,} period(s)" * bool(periods)),
    ]


def _period(period: Period, labelled: bool) -> list[Cell]:
    seen, cells = period.outcomes, []
    for name in FIGURES:
        expected = figure_text(name, getattr((seen or period).expected, name))
        observed = figure_text(name, getattr(seen, name)) if seen else "no labels"
        cells.append(Cell(observed, f"expected {expected}") if labelled else Cell(expected))
    partly = f"{seen.rows:,} labelled" if seen and seen.rows < period.rows else ""
    return [
        Cell(period.name),
        Cell(f"{period.rows:,}", partly),
        Cell(share(period.alert_rate)),
        *cells,
        Cell(CHANGES.get(period.change or "", ""), listed(period.drifted, 2)),
    ]
