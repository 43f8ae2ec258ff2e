"""Results that can show themselves as a page."""

import os
from pathlib import Path

from rareodds._core.results import Finding, Result
from rareodds._files.atomic import write_text


class HasPage(Result):
    """A result with a report.

    The report's layer lies above this one, and loads Matplotlib, so it is imported when asked for.
    """

    findings: tuple[Finding, ...]

    def to_html(self, path: str | os.PathLike[str]) -> Path:
        """Write the report as one page that needs no network, and return its path."""
        from rareodds._report.pages import render

        write_text(Path(path), render(self).html)  # type: ignore[arg-type]
        return Path(path)

    def _repr_html_(self) -> str:
        from rareodds._report.pages import render_summary

        return render_summary(self)  # type: ignore[arg-type]

    def _text(self) -> str:
        raise NotImplementedError

    def __repr__(self) -> str:
        return "\n".join([self._text(), *map(str, self.findings)])


def text_of(result: HasPage) -> str:
    """The result in a few lines, without its findings."""
    return result._text()  # noqa: SLF001
