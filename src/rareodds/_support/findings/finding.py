"""A finding, the catalogue entry that it is made from, and the Python warning that carries it."""

from dataclasses import dataclass, replace
from typing import Any, Literal

from rareodds._support.grammar import fill_in
from rareodds._support.results import Result, hidden_field

Severity = Literal["info", "warning"]


@dataclass(frozen=True)
class Finding(Result):
    """Something that you should know about a result, and what to do about it.

    Attributes
    ----------
    code : str
        A name that never changes, for programs to test.
    severity : {"info", "warning"}
    message, remedy : str
        What was found, and what to do. Their wording may change between releases.

    Examples
    --------
    >>> from rareodds import evaluate
    >>> finding = evaluate([0, 0, 1, 1], [0.1, 0.6, 0.4, 0.9]).findings[0]
    >>> finding.code, finding.severity
    ('few_positives', 'warning')
    """

    code: str
    severity: Severity
    message: str
    remedy: str
    #: A sentence that quotes the user's cells. It is printed on the terminal, and left out of
    #: pages, JSON and model files, because those get passed on to other people.
    _quotation: str = hidden_field("")

    def __str__(self) -> str:
        return f"{self.severity} [{self.code}] {terminal_text(self)}"


def terminal_text(finding: Finding) -> str:
    """The message, any cells that it quotes, and the remedy."""
    sentences = finding.message, finding._quotation, finding.remedy  # noqa: SLF001
    return " ".join(filter(None, sentences))


def without_quotation(finding: Finding) -> Finding:
    """The finding as it may be passed on to other people."""
    return replace(finding, _quotation="")


@dataclass(frozen=True, kw_only=True)
class Entry:
    """One situation that is worth a finding. Situations that mean the same share a code."""

    code: str
    severity: Severity
    #: When the finding is raised, as the manual says it.
    raised_when: str
    #: A format string, which `finding` fills in. ``{rows:row has|rows have}`` agrees with `rows`.
    message: str
    #: A format string too, for a sentence that quotes the user's cells.
    quotation: str = ""
    remedy: str
    #: What makes the finding obsolete in a model: another threshold, or a recalibration. A
    #: recalibration chooses another threshold too.
    outdated_by: Literal["threshold", "recalibration"] | None = None
    #: The entry that this one puts into the words of a count model, if any.
    rewords: "Entry | None" = None

    def for_counts(self, **wording: Any) -> "Entry":
        """The same situation in the words of a count model, for `worded_for` to pick."""
        return replace(self, rewords=self, **wording)

    def finding(self, **values: Any) -> Finding:
        """The finding for one occurrence of this situation."""
        message, quotation = fill_in(self.message, **values), fill_in(self.quotation, **values)
        return Finding(self.code, self.severity, message, self.remedy, quotation.strip())


class FindingWarning(UserWarning):
    """A finding that is raised as a Python warning."""

    def __init__(self, finding: Finding) -> None:
        super().__init__(finding)
        self.finding = finding

    def __str__(self) -> str:
        # The code lets a filter pick out one kind of finding.
        return f"{terminal_text(self.finding)} [{self.finding.code}]"
