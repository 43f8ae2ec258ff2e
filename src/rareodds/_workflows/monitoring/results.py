"""What `monitor` returns."""

from dataclasses import dataclass
from typing import Any

from rareodds._core.results import Finding, Result, text_table
from rareodds._workflows.evaluation import Evaluation
from rareodds._workflows.monitoring.expected import ASSUMPTION, Expected
from rareodds._workflows.monitoring.outcomes import BASE_RATE, INPUTS, RELATION, Outcomes
from rareodds._workflows.page import HasPage

#: The figures that are both expected and observed.
FIGURES = ("events", "precision", "recall")
CHANGES = {
    INPUTS: "the inputs moved",
    BASE_RATE: "the base rate moved",
    RELATION: "the relation broke",
}
# The columns and the latest periods that a repr lists.
_SHOWN = 8


@dataclass(frozen=True)
class BinShare(Result):
    """A range or a value of a column, and its share of the rows now and in training."""

    values: str
    share: float
    training_share: float | None


@dataclass(frozen=True, kw_only=True)
class ColumnDrift(Result):
    """How a column differs from the population of training.

    It has `drifted` if it did so in all the rows together, or in the latest period. `score_shift`
    is the mean change that this makes in a row's log odds, and `score_effect` its mean size.
    None is what a model with no profile can't tell.
    """

    psi: float | None
    drifted: bool
    missing_share: float
    training_missing_share: float | None
    #: The share of values that the model doesn't know, and the commonest of them.
    new_share: float
    new_categories: tuple[str, ...]
    score_effect: float | None
    score_shift: float | None
    drifted_in: tuple[str, ...]
    bins: tuple[BinShare, ...]


@dataclass(frozen=True, kw_only=True)
class Period(Result):
    """One period's figures. `psi` is by column, and `drifted` names the columns that did."""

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


@dataclass(frozen=True, repr=False, kw_only=True)
class Monitoring(HasPage):
    """How a model fares on new rows. Rates and counts are the population's, but for `rows`.

    `change` is None, or the gravest of "inputs", "base_rate" and "relation" that was found.
    `features` starts with those that drifted, and runs from the most effect on the score to the
    least. `outcomes` and `observed` are of the labelled rows, and the latter needs both classes.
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

    def _text(self) -> str:
        then = self.training_alert_rate
        alerts = f"{_percent(self.alert_rate)} flagged" + (
            "" if then is None else f", against {_percent(then)} of the held-out rows"
        )
        title = f"Monitoring of {self.rows:,} row(s), event {self.pos_label!r}: {alerts}"
        parts = [f"{title}\n{text_table(*overview(self))}\n{ASSUMPTION}"]
        if self.features:
            lines = [_column(*each) for each in list(self.features.items())[:_SHOWN]]
            parts.append(text_table(["column", "PSI", "score effect", "missing", "new", ""], lines))
        if self.periods:
            header = [self.per or "period", "rows", "flagged", "expected", "labelled", "events", ""]
            parts.append(text_table(header, list(map(_period, self.periods[-_SHOWN:]))))
        verdict = "no change was found" if self.change is None else CHANGES[self.change]
        return "\n\n".join([*parts, f"Verdict: {verdict}."])


def overview(result: Monitoring) -> tuple[list[str], list[list[str]]]:
    """Expected beside observed, as text."""
    columns = {"expected": [_expected(result.expected, name) for name in FIGURES]}
    if (seen := result.outcomes) is not None:
        if seen.rows < result.rows:
            columns["where labelled"] = [_expected(seen.expected, name) for name in FIGURES]
        columns["observed"] = [figure_text(name, getattr(seen, name)) for name in FIGURES]
    return ["", *columns], [list(line) for line in zip(FIGURES, *columns.values(), strict=True)]


def figure_text(name: str, value: float) -> str:
    """One of the `FIGURES`."""
    if value != value:
        return "n/a"
    return (
        f"{value:.3f}" if name != "events" else f"{value:,.0f}" if value >= 10 else f"{value:.2g}"
    )


def _expected(expected: Expected, name: str) -> str:
    value, low, high = (
        figure_text(name, each) for each in (getattr(expected, name), *expected.intervals[name])
    )
    return value if value == "n/a" else f"{value} ({low} to {high})"


def _column(name: str, own: ColumnDrift) -> list[str]:
    shares = map(_percent, (own.missing_share, own.new_share))
    return [name, _fixed(own.psi), _fixed(own.score_effect), *shares, "drifted" * own.drifted]


def _period(period: Period) -> list[str]:
    seen = period.outcomes
    return [
        period.name.removeprefix("week of "),
        f"{period.rows:,}",
        _percent(period.alert_rate),
        figure_text("events", period.expected.events),
        _percent(seen.rows / period.rows) if seen else "",
        figure_text("events", seen.events) if seen else "",
        CHANGES.get(period.change or "", ""),
    ]


def _percent(share: float) -> str:
    return f"{100 * share:.3g}%"


def _fixed(value: float | None) -> str:
    return "" if value is None else f"{value:.3f}"
