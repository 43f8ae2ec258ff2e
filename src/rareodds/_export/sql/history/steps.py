"""One step of a history's query, which adds columns to the rows of the step before."""

from dataclasses import dataclass, field

from rareodds._export.sql.dialects import select_list


@dataclass
class Step:
    """A common table expression."""

    name: str
    #: A comment for whoever reads the query. It holds no text of the user's.
    purpose: str
    columns: dict[str, str] = field(default_factory=dict)
    #: The definition of each window that the columns name.
    windows: dict[str, str] = field(default_factory=dict)
    #: Subqueries that give NULL, or else stop the query.
    checks: list[str] = field(default_factory=list)

    def select(self, source: str) -> str:
        """The statement that works out this step."""
        lines = [
            f"  -- {self.purpose}",
            "  SELECT *,",
            select_list(self.columns),
            f"  FROM {source}",
        ]
        if self.checks:
            lines.append("  WHERE " + " AND ".join(f"({check}) IS NULL" for check in self.checks))
        if self.windows:
            windows = ",\n".join(f"    {name} AS ({frame})" for name, frame in self.windows.items())
            lines.append(f"  WINDOW\n{windows}")
        return "\n".join(lines)
