"""Making a table's marks agree with the paired differences on the same page."""

from collections.abc import Sequence
from dataclasses import replace

from rareodds._report.tables import PAIRED_METRICS, Cell, PageTable
from rareodds._workflows.evaluation.comparison import Difference

# Each of these is another metric on a scale that all models share, and so has the same winners.
_RESCALED_METRICS = {"normalized_entropy": "log_loss", "deviance_explained": "deviance"}


def with_paired_marks(table: PageTable, differences: Sequence[Difference]) -> PageTable:
    """Mark the losers of paired tests as "worst", and the winners and their equals as "best".

    A row whose metric is not in the paired table keeps the marks that its intervals gave it.
    """
    names = table.header[1:]
    among_columns = [each for each in differences if each.first in names and each.second in names]
    return replace(table, rows=[_marked(row, names, among_columns) for row in table.rows])


def _marked(
    row: Sequence[Cell], names: Sequence[str], differences: Sequence[Difference]
) -> Sequence[Cell]:
    title, *cells = row
    metric = _RESCALED_METRICS.get(title.metric, title.metric)
    tests = [difference for difference in differences if difference.metric == metric]
    if not tests or metric not in PAIRED_METRICS:
        return row
    losers = {
        test.first if test.winner == test.second else test.second
        for test in tests
        if test.winner is not None
    }
    winners = {test.winner for test in tests if test.winner is not None} - losers
    # A study tests only some pairs. A model that has met no winner there gets no mark.
    pairs = [{test.first, test.second} for test in tests]
    best = winners.union(*(pair for pair in pairs if pair & winners))
    marks = ["worst" if name in losers else "best" if name in best else "" for name in names]
    return [title, *(replace(cell, mark=mark) for cell, mark in zip(cells, marks, strict=True))]
