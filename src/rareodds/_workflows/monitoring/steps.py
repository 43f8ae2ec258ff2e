"""What a result says to do, and what it says of the alerts."""

import textwrap
from collections.abc import Sequence
from dataclasses import dataclass

from rareodds._support.results import Result

# A line of this width fits a terminal of 100 columns.
_LINE_WIDTH = 96
#: The kind of the steps that come before all others.
BROKEN_DATA = "broken_data"


@dataclass(frozen=True, kw_only=True)
class Step(Result):
    """One thing to do. The finding at the same place in ``findings`` has the details.

    Attributes
    ----------
    kind : str
        In the order of the steps: "broken_data", "alerts_stopped", "relation", "base_rate",
        "over_budget", "subgroup", "drift" or "other".
    code : str
        The code of its finding.
    problem, action : str
        What is wrong and since when, and what to do. Their wording may change between releases.
    since : str or None
        The name of the period in which the problem began. It is None if that can't be told.
    until : str or None
        The name of its last period, if it is over.
    columns : tuple of str
        The columns that it is about.
    """

    kind: str
    code: str
    problem: str
    action: str
    since: str | None
    until: str | None
    columns: tuple[str, ...]


@dataclass(frozen=True, kw_only=True)
class Alerts(Result):
    """What became of the alerts.

    Attributes
    ----------
    count : float
        The population weight of the flagged rows.
    stopped, over_budget : bool
        Whether there is a warning of that.
    budget : float or None
        The model's alert budget, if it has one that these rows can be held to.
    budget_per : str or None
        What the budget is counted in: "hour", "day", "week", "month", or "row" for a share.
    used : float or None
        The alerts in the average one of those, to compare with `budget`.
    summary : str
        The same in words, with the alert rate before and after the first problem.
    """

    count: float
    stopped: bool
    over_budget: bool
    budget: float | None
    budget_per: str | None
    used: float | None
    summary: str


def has_broken_data(steps: Sequence[Step]) -> bool:
    """Tell whether data must be mended before anything is done to the model."""
    return any(step.kind == BROKEN_DATA for step in steps)


def verdict(steps: Sequence[Step], change: str | None) -> str:
    """Say in a clause how things stand. `change` is the gravest change in words, if any."""
    if has_broken_data(steps):
        return "the data looks broken"
    if change is not None:
        return change
    return "something needs a look" if steps else "no change was found"


def closing_text(steps: Sequence[Step], change: str | None, alerts: Alerts | None = None) -> str:
    """Write the verdict and the steps. They end the text, since a terminal shows its end."""
    lines = [f"Verdict: {verdict(steps, change)}."]
    if alerts is not None and (steps or alerts.budget is not None):
        lines.append(textwrap.fill(alerts.summary, _LINE_WIDTH))
    if steps:
        lines.append("What to do, in this order:" if len(steps) > 1 else "What to do:")
    for number, step in enumerate(steps, start=1):
        text = f"{number}. {step.action} {step.problem}"
        lines.append(textwrap.fill(text, _LINE_WIDTH, subsequent_indent="   "))
    return "\n".join(lines)
