"""Results as pages. Matplotlib and Jinja load only when a page is asked for."""

from pathlib import Path
from typing import Any


class Renderer:
    """What results call for ``to_html`` and for their notebook view."""

    def write_page(self, result: Any, path: Path) -> None:
        """Write the report as one file."""
        from rareodds._files.atomic import write_text
        from rareodds._report.pages import render

        write_text(path, render(result).html)

    def notebook_view(self, result: Any) -> str:
        """The opening sentences, the main table and the findings."""
        from rareodds._report.pages import render_summary

        return render_summary(result)
