"""The base class of the results that can be shown as a page."""

import os
from pathlib import Path

from rareodds._files.writing.atomic import write_text
from rareodds._support.findings.finding import Finding
from rareodds._support.results import Result


class HasPage(Result):
    """A result that can be shown as text, in a notebook, and as a page of its own.

    The code that makes pages is in a higher layer and loads Matplotlib, so it is imported only when
    a page is asked for.
    """

    findings: tuple[Finding, ...]

    def to_html(self, path: str | os.PathLike[str]) -> Path:
        """Write the result as one HTML page, which needs no network to be read.

        Parameters
        ----------
        path : str or path
            The file to write.

        Returns
        -------
        Path
            The same path.
        """
        from rareodds._report.pages import render

        write_text(Path(path), render(self).html)  # type: ignore[arg-type]
        return Path(path)

    def _repr_html_(self) -> str:
        from rareodds._report.pages import render_summary

        return render_summary(self)  # type: ignore[arg-type]

    def _text(self) -> str:
        """Write the result in a few lines, without its findings."""
        raise NotImplementedError

    def __repr__(self) -> str:
        return "\n".join([self._text(), *map(str, self.findings)])


def text_of(result: HasPage) -> str:
    """Write a result in a few lines, without its findings."""
    return result._text()  # noqa: SLF001
