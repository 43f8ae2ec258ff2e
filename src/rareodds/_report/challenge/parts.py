"""What the pages about models of labels and of counts share."""

from dataclasses import replace

from rareodds._models.time_span import TimeSpan
from rareodds._report.tables import Cell, PageTable
from rareodds._report.wording import Paragraph
from rareodds._workflows.challenge.result import AnyModelComparison


def verdicts(result: AnyModelComparison) -> list[Paragraph]:
    """Give the verdict on each challenger, with its reasons."""
    return [(each.headline, " ".join(each.reasons)) for each in result.challengers.values()]


def unmarked_if_unfair(table: PageTable, result: AnyModelComparison) -> PageTable:
    """Mark no figure as the best or as clearly worse, if the rows can't decide between models."""
    if all(each.verdict != "unfair" for each in result.challengers.values()):
        return table
    return replace(table, rows=[[replace(cell, mark="") for cell in row] for row in table.rows])


def models_table(result: AnyModelComparison) -> PageTable:
    """Tabulate the rows that shaped each model, and what these rows share with them."""
    overlaps = result.overlaps.values()
    roles = ["champion" if name == result.champion else "challenger" for name in result.overlaps]
    fitted = [_period(each.training_period, each.rows_in_training_period) for each in overlaps]
    rows = [[Cell("Role"), *map(Cell, roles)], [Cell("Fitted on"), *fitted]]
    if any(each.recalibration_period for each in overlaps):
        recalibrated = [
            _period(each.recalibration_period, each.rows_in_recalibration_period, otherwise="")
            for each in overlaps
        ]
        rows.append([Cell("Recalibrated on"), *recalibrated])
    seen = [Cell("yes" if each.has_training_rows else "no") for each in overlaps]
    rows.append([Cell("Training rows recognised here"), *seen])
    return PageTable("", ["", *result.overlaps], rows)


def _period(period: TimeSpan | None, rows: int | None, otherwise: str = "not known") -> Cell:
    if period is None:
        return Cell(otherwise)
    return Cell(str(period), "" if rows is None else f"holds {rows:,} of these rows")
