"""What a report knows of the table that it was given, whether in memory or as a file."""

from dataclasses import dataclass
from typing import Any

from rareodds._core.rows import Rows
from rareodds._models.time_span import TimeSpan
from rareodds._support.findings.finding import Finding
from rareodds._workflows.approval.drift import Drift
from rareodds._workflows.approval.outcomes import Judged
from rareodds._workflows.explanation.drivers import WeightedRows


@dataclass(frozen=True, kw_only=True)
class GivenTable:
    """A table, once it has been scored."""

    #: Rows with all their features, on which the model is explained.
    rows_to_explain: WeightedRows
    #: None if the table has no labels.
    judged: Judged | None
    #: None if its columns could not be compared with those of training.
    drift: Drift | None
    #: What was found in reading and scoring it.
    findings: tuple[Finding, ...]
    #: None if it came from no file.
    file_name: str | None = None

    @property
    def labelled_rows(self) -> Rows | None:
        """The rows on which the model was judged."""
        return None if self.judged is None else self.judged[0].rows

    def describe(self) -> dict[str, Any]:
        """Return the same keys for every table, with None for what is not known."""
        rows = self.labelled_rows
        if rows is None:
            row_count, positives = len(self.rows_to_explain.weight), None
        else:
            row_count, positives = rows.counted()
        return {
            "data": self.file_name,
            "rows": row_count,
            "positives": positives,
            "period": None if rows is None else TimeSpan.of(rows),
        }
