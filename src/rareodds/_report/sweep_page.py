"""The parts of a sweep's page."""

from typing import Any

from rareodds import plots
from rareodds._report import tables
from rareodds._report.charts import Chart, Galleries
from rareodds._report.tables import PageTable
from rareodds._report.wording import Paragraph
from rareodds._workflows.study.sweep_result import OF_COUNTS, Sweep, overview, terms_of
from rareodds.plots._sweep import sweep_labels


def opening(sweep: Sweep) -> list[Paragraph]:
    """Give the sweep's conclusion and explain its terms."""
    if terms_of(sweep.reference) is OF_COUNTS:
        meanings = "Zeros are the rows whose count is 0. The deviance is the error of the rates."
    else:
        meanings = "Negatives are the rows that are no events. Log loss is the model's error."
    return [("", sweep.conclusion), ("", meanings)]


def main_table(sweep: Sweep) -> PageTable:
    """Tabulate each keep rate's time and quality."""
    return tables.from_text(*overview(sweep))


def sections(sweep: Sweep) -> dict[str, Any]:
    """Make the template's other variables."""
    terms = terms_of(sweep.reference)
    return {
        "repeats": sweep.settings["repeats"],
        "negatives": terms.negatives,
        "is_of_counts": terms is OF_COUNTS,
    }


def galleries(sweep: Sweep) -> Galleries:
    """Draw each metric against the keep rate."""
    charts = [
        Chart(f"sweep-{metric}", title, plots.sweep(sweep, metric=metric))
        for metric, (title, _) in sweep_labels(sweep).items()
    ]
    return {"metrics": charts}
