"""Which checks a fit has run, so that a report never passes one that was not.

A check that passes leaves no finding, and neither does one that could not run.
"""

from collections.abc import Iterable
from dataclasses import dataclass, replace

from rareodds._support.findings.finding import Finding, without_quotation
from rareodds._support.results import Result

# The names of a fit's checks. They are stored in model files, so they never change.
LEAKS = "leaks"
FEATURES = "features"
SELF_CHECK = "self_check"


@dataclass(frozen=True)
class FitChecks(Result):
    """What a model remembers of its fit's checks, besides their findings."""

    #: Each check by its name, with the reason why it did not run, or None if it ran.
    obstacles: dict[str, str | None]
    #: What was found in reading the training file, without the cells that the terminal quoted.
    #: None if the rows came from no file.
    file_findings: tuple[Finding, ...] | None = None


def with_file_findings(checks: FitChecks | None, findings: Iterable[Finding]) -> FitChecks:
    """Return the record with the findings of the file that the fit has read."""
    return replace(checks or FitChecks({}), file_findings=tuple(map(without_quotation, findings)))
