"""A warning, with what it takes to order it and to put it in a few words."""

from collections.abc import Sequence
from dataclasses import dataclass

from rareodds._support.findings.finding import Finding

# The kinds of problem, beside `steps.BROKEN_DATA` and the changes that labels show.
ALERTS_STOPPED = "alerts_stopped"
OVER_BUDGET = "over_budget"
SUBGROUP = "subgroup"
DRIFT = "drift"
OTHER = "other"


@dataclass(frozen=True)
class Stretch:
    """The periods in which a problem shows."""

    #: The names of all the periods that were looked at, from the earliest on.
    names: Sequence[str]
    #: The places of its first and its last period among them.
    first: int
    last: int
    #: Whether those are estimates, because no single period need show it.
    is_estimate: bool = False

    @property
    def since(self) -> str:
        """The name of its first period."""
        return self.names[self.first]

    @property
    def until(self) -> str | None:
        """The name of its last period, or None if it still lasts."""
        return None if self.last == len(self.names) - 1 else self.names[self.last]

    @property
    def phrase(self) -> str:
        """The words that date a clause, such as "since the week of 2025-01-13"."""
        about = "about " if self.is_estimate else ""
        since = period_in_words(self.since)
        if len(self.names) == 1 or (self.until is not None and self.first == self.last):
            return f"in {since}"
        if self.until is not None:
            return f"from {about}{since} to {period_in_words(self.until)}"
        return f"since {since} or earlier" if self.first == 0 else f"since {about}{since}"

    @property
    def sentence(self) -> str:
        """The same as a sentence, to follow a finding's message."""
        return f"It shows {self.phrase}."


def period_in_words(name: str) -> str:
    """Write a period's name as it stands in a sentence."""
    if name.startswith("week of "):
        return f"the {name}"
    # A date has a hyphen after its year, where a negative number has it in front.
    return name if name[4:5] == "-" else f"period {name}"


@dataclass(frozen=True)
class Problem:
    """Something that calls for a step."""

    kind: str
    finding: Finding
    #: What is wrong in a clause, which the date will follow.
    summary: str
    #: What to do in a short sentence, if the data is sound.
    action: str
    stretch: Stretch | None = None
    columns: tuple[str, ...] = ()
