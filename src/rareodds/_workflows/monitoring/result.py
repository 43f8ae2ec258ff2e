"""What `monitor` returns, and how it is written as text."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from rareodds._core.pending import PendingCounts
from rareodds._support.errors import counted
from rareodds._support.findings.finding import Finding
from rareodds._support.results import Result, text_table
from rareodds._workflows.evaluation.result import Evaluation
from rareodds._workflows.evaluation.subgroups.result import Subgroups
from rareodds._workflows.evaluation.subgroups.text import subgroups_text
from rareodds._workflows.explanation.titles import Titles
from rareodds._workflows.monitoring.expected import ASSUMPTION, Expected
from rareodds._workflows.monitoring.outcomes import BASE_RATE, INPUTS, RELATION, Outcomes
from rareodds._workflows.monitoring.steps import Alerts, Step, closing_text
from rareodds._workflows.monitoring.tallies.subgroups import ScoresBySubgroup, scores_text
from rareodds._workflows.page import HasPage

#: The figures that are both expected and observed.
FIGURES = ("events", "precision", "recall")
#: Each kind of change in words.
CHANGES = {
    INPUTS: "the inputs have drifted",
    BASE_RATE: "the base rate has moved",
    RELATION: "the relation between score and event has changed",
}
#: The same in fewer words, for a cell of a table.
SHORT_CHANGES = {
    INPUTS: "inputs drifted",
    BASE_RATE: "base rate moved",
    RELATION: "relation changed",
}
#: The text of a result lists so many columns, and so many of the latest periods.
LINES_PER_TABLE = 8
# A larger effect comes from scores far outside those of training, so its digits mean nothing.
_LARGEST_EFFECT_FACTOR = 1000


@dataclass(frozen=True)
class BinShare(Result):
    """One bin of a column.

    Attributes
    ----------
    values : str
        The category, the hour or the range of numbers that the bin holds.
    share : float
        Its share of the monitored rows.
    training_share : float or None
        Its share of the population in training, if the model has a profile.
    """

    values: str
    share: float
    training_share: float | None


@dataclass(frozen=True, kw_only=True)
class ColumnDrift(Result):
    """How a column differs from what it was in training.

    A figure is None if it needs a profile and the model has none.

    Attributes
    ----------
    psi : float or None
        The population stability index. Below 0.1 counts as stable.
    drifted : bool
        Whether the column has drifted in all the rows together, or in the latest period.
    missing_share : float
        The share of the rows in which it is missing.
    training_missing_share : float or None
        The same in training.
    new_share : float
        The share of the rows with a category that the model doesn't know.
    new_categories : tuple of str
        The commonest of those categories, as far as ten rows share them. Ids are left out.
    score_effect : float or None
        The mean size of the change that the drift makes in a row's log odds.
    score_shift : float or None
        The mean of that change, with its sign.
    drifted_in : tuple of str
        The periods in which it drifted.
    bins : tuple of BinShare
        Its distribution now and in training.
    fault : {"emptied", "recoded", "filler", "unit", None}
        How the column looks to be broken. It is None if any drift may well be real.
    """

    psi: float | None
    drifted: bool
    missing_share: float
    training_missing_share: float | None
    new_share: float
    new_categories: tuple[str, ...]
    score_effect: float | None
    score_shift: float | None
    drifted_in: tuple[str, ...]
    bins: tuple[BinShare, ...]
    fault: str | None = None


@dataclass(frozen=True, kw_only=True)
class Period(Result):
    """One period's figures.

    Attributes
    ----------
    name : str
        The period's date or number.
    rows, population, alert_rate, mean_probability, score_psi, expected, outcomes, change
        As in `Monitoring`, for the rows of this period alone.
    psi : dict
        Each column's PSI in this period.
    drifted : tuple of str
        The columns that drifted in this period.
    pending_rows : int
        The rows whose labels are empty or younger than the gap, and so are not in `outcomes`. It is
        0 if no labels were given at all.
    """

    name: str
    rows: int
    population: float
    alert_rate: float
    mean_probability: float
    score_psi: float | None
    expected: Expected
    outcomes: Outcomes | None
    change: str | None
    psi: dict[str, float | None]
    drifted: tuple[str, ...]
    pending_rows: int = 0


@dataclass(frozen=True, repr=False, kw_only=True)
class Monitoring(HasPage):
    """How a model fares on new rows. `monitor` returns it.

    Rates and counts are weighted to the population, except for `rows`. A figure about training is
    None if the model keeps no record of it.

    Attributes
    ----------
    rows : int
        The number of rows that were monitored.
    population : float
        The number of rows that they stand for.
    threshold : float or None
        The model's threshold. It is None if each row has its own.
    alert_rate : float
        The share of the rows that are flagged.
    training_alert_rate : float or None
        The same for the held-out rows of training.
    mean_probability : float
        The mean of the rows' probabilities.
    training_mean_probability : float or None
        The same for the held-out rows of training.
    score_psi : float or None
        The population stability index of the scores, against the held-out ones.
    expected : Expected
        The ``events``, ``precision`` and ``recall`` that the probabilities promise, with their
        ``intervals``.
    assumption : str
        A sentence that says what the expected figures rest on.
    outcomes : Outcomes or None
        The same figures as the labelled rows show them, if there are any.
    observed : Evaluation or None
        A full evaluation of the labelled rows, if they hold both events and negatives.
    change : {"inputs", "base_rate", "relation"} or None
        The gravest change that was found. "relation" is the gravest, and "inputs" the mildest.
    features : dict of ColumnDrift
        Each column's drift. Those that have drifted come first, and then they are ordered by their
        effect on the score.
    per : str or None
        The unit of the periods, if the time held dates.
    periods : tuple of Period
        Each period's own figures, if a time was given.
    pos_label : label
        The event's label.
    steps : tuple of Step
        What to do, in order. Each has a ``problem``, an ``action``, and ``since`` when it shows.
    alerts : Alerts
        What became of the alerts, and how they stand to any ``budget``.
    findings : tuple of Finding
        A warning for each of the steps, in their order, followed by any notes.
    pending : PendingCounts or None
        With a gap, the ``rows`` that are too young for their labels to count, and the ``events``
        among them.
    subgroups : dict
        With `by`, by column and then by value: how the model does on a subgroup's labelled rows.
    subgroup_scores : dict
        Likewise, what the model makes of all its rows. That needs no labels.
    titles : dict or None
        What the page and the text call columns, beside their names.

    Examples
    --------
    >>> import rareodds as ro
    >>> X, y = [[0]] * 1000 + [[1]] * 1000, [1] * 10 + [0] * 990 + [1] * 100 + [0] * 900
    >>> result = ro.monitor(ro.Logistic().fit(X, y), X, y)
    >>> round(result.expected.events), result.outcomes.events
    (110, 110.0)
    >>> print(result.change)
    None
    """

    rows: int
    population: float
    threshold: float | None
    alert_rate: float
    training_alert_rate: float | None
    mean_probability: float
    training_mean_probability: float | None
    score_psi: float | None
    expected: Expected
    assumption: str = ASSUMPTION
    outcomes: Outcomes | None
    observed: Evaluation | None
    change: str | None
    features: dict[str, ColumnDrift]
    per: str | None
    periods: tuple[Period, ...]
    pos_label: Any
    findings: tuple[Finding, ...]
    pending: PendingCounts | None = None
    steps: tuple[Step, ...] = ()
    alerts: Alerts | None = None
    subgroups: Subgroups | None = None
    subgroup_scores: ScoresBySubgroup | None = None
    titles: Titles = None

    def _text(self) -> str:
        rows = counted(self.rows, "row")
        title = f"Monitoring of {rows}. The event is {self.pos_label!r}."
        alerts = f"The model flags {_percent(self.alert_rate)} of the rows"
        if self.training_alert_rate is not None:
            alerts += f", against {_percent(self.training_alert_rate)} of its held-out rows"
        paragraphs = ["\n".join([title, f"{alerts}.", text_table(*overview(self)), ASSUMPTION])]
        if self.features:
            effects = {
                name: "" if drift.score_effect is None else f"{drift.score_effect:.3f}"
                for name, drift in self.features.items()
            }
            paragraphs.append(
                columns_text(self.features, "effect on log odds", effects, self.titles)
            )
        if self.periods:
            paragraphs.append(_periods_text(self))
        paragraphs += subgroup_tables(self.subgroups, self.subgroup_scores)
        closing = closing_text(self.steps, CHANGES.get(self.change or ""), self.alerts)
        return "\n\n".join([*paragraphs, closing])


def overview(result: Monitoring) -> tuple[list[str], list[list[str]]]:
    """Give the header and the lines of the table of expected and observed figures."""
    columns = {"expected (95% interval)": _expected_texts(result.expected)}
    outcomes = result.outcomes
    if outcomes is not None:
        if outcomes.rows < result.rows:
            columns["expected of the labelled rows"] = _expected_texts(outcomes.expected)
        columns["observed"] = [figure_text(name, getattr(outcomes, name)) for name in FIGURES]
    lines = [list(line) for line in zip(FIGURES, *columns.values(), strict=True)]
    return ["", *columns], lines


def figure_text(name: str, value: float) -> str:
    """Write a value of one of the `FIGURES`."""
    if math.isnan(value):
        return "n/a"
    if name != "events":
        return f"{value:.3f}"
    return f"{value:,.0f}" if value >= 10 else f"{value:.2g}"


def effect_factor_text(factor: float) -> str:
    """Write the factor by which a column's drift changes odds or rates, with few digits."""
    if factor > _LARGEST_EFFECT_FACTOR:
        return f"over {_LARGEST_EFFECT_FACTOR:,}"
    if factor < 1 / _LARGEST_EFFECT_FACTOR:
        return f"under {1 / _LARGEST_EFFECT_FACTOR:g}"
    return f"{factor:.2f}" if 0.1 <= factor < 10 else f"{float(f'{factor:.2g}'):,g}"


def _expected_texts(expected: Expected) -> list[str]:
    """Write each of the `FIGURES` with its interval."""
    texts = []
    for name in FIGURES:
        value = getattr(expected, name)
        text = figure_text(name, value)
        if not math.isnan(value):
            low, high = expected.intervals[name]
            text += f" ({figure_text(name, low)} to {figure_text(name, high)})"
        texts.append(text)
    return texts


def title_beside(column: str, titles: Titles) -> str:
    """Give any title in brackets, to follow the name by which a column is found in a query."""
    return f" ({titles[column]})" if titles and column in titles else ""


def subgroup_tables(subgroups: Subgroups | None, scores: ScoresBySubgroup | None) -> list[str]:
    """Tabulate the subgroups' labelled rows if there are any, and else their scores."""
    return [subgroups_text(subgroups)] if subgroups else scores_text(scores or {})


def columns_text(
    features: Mapping[str, ColumnDrift],
    effect_title: str,
    effects: Mapping[str, str],
    titles: Titles,
) -> str:
    """Tabulate the first columns. `effects` holds each one's effect, written out."""
    header = ["column", "PSI", effect_title, "missing", "new categories", ""]
    lines = [
        [
            name + title_beside(name, titles),
            "" if drift.psi is None else f"{drift.psi:.3f}",
            effects[name],
            _percent(drift.missing_share),
            _percent(drift.new_share),
            "drifted" if drift.drifted else "",
        ]
        for name, drift in list(features.items())[:LINES_PER_TABLE]
    ]
    return text_table(header, lines) + note_on_cut("first", len(features), "columns")


def note_on_cut(end: str, total: int, things: str) -> str:
    """Give the line to follow a table that has only the first or the latest of so many things."""
    if total <= LINES_PER_TABLE:
        return ""
    return (
        f"\nThese are the {end} {LINES_PER_TABLE} of {total:,} {things}. "
        "The page and the JSON have them all."
    )


def _periods_text(result: Monitoring) -> str:
    unit = result.per or "period"
    header = [unit, "rows", "flagged", "expected events", "labelled", "events", ""]
    lines = [
        [
            period.name.removeprefix("week of "),
            f"{period.rows:,}",
            _percent(period.alert_rate),
            figure_text("events", period.expected.events),
            _percent(period.outcomes.rows / period.rows) if period.outcomes else "",
            figure_text("events", period.outcomes.events) if period.outcomes else "",
            remarks_on(
                SHORT_CHANGES.get(period.change or "", ""), period.rows, period.pending_rows
            ),
        ]
        for period in result.periods[-LINES_PER_TABLE:]
    ]
    return text_table(header, lines) + note_on_cut("latest", len(result.periods), "periods")


def remarks_on(change: str, rows: int, pending_rows: int) -> str:
    """Join the words for a period's change, which may be empty, with whether it is pending."""
    remarks = [change] if change else []
    if pending_rows:
        remarks.append("pending" if pending_rows == rows else "partly pending")
    return ", ".join(remarks)


def _percent(share: float) -> str:
    return f"{100 * share:.3g}%"
