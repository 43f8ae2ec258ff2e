"""The parts of the page of count models' comparison, which adds to that of `evaluate_counts`."""

from typing import Any

from rareodds._report.challenge import parts
from rareodds._report.counts import evaluation_page
from rareodds._report.counts.parts import describe_rows
from rareodds._report.tables import PageTable
from rareodds._report.wording import Paragraph
from rareodds._workflows.challenge.result import CountModelComparison

galleries = evaluation_page.galleries


def opening(result: CountModelComparison) -> list[Paragraph]:
    """Give the verdicts, and describe the rows."""
    return [*parts.verdicts(result), describe_rows(result.models[result.champion])]


def main_table(result: CountModelComparison) -> PageTable:
    """Tabulate each model's metrics."""
    return parts.unmarked_if_unfair(evaluation_page.main_table(result), result)


def sections(result: CountModelComparison) -> dict[str, Any]:
    """Make the template's other variables."""
    return evaluation_page.sections(result) | {"models_table": parts.models_table(result)}
