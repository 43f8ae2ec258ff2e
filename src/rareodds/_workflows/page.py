"""Results that can show themselves as a page."""

import os
from pathlib import Path
from typing import Any, ClassVar, Protocol

from rareodds._core.results import Finding, Result


class Renderer(Protocol):
    """What the report layer offers. The package plugs it in, since that layer lies above."""

    def write_page(self, result: Any, path: Path) -> None: ...

    def notebook_view(self, result: Any) -> str: ...


class HasPage(Result):
    """A result with a report."""

    _renderer: ClassVar[Renderer]
    findings: tuple[Finding, ...]

    def to_html(self, path: str | os.PathLike[str]) -> Path:
        """Write the report as one page that needs no network, and return its path."""
        self._renderer.write_page(self, Path(path))
        return Path(path)

    def _text(self) -> str:
        """The result in a few lines, without its findings."""
        raise NotImplementedError

    def __repr__(self) -> str:
        return "\n".join([self._text(), *map(str, self.findings)])

    def _repr_html_(self) -> str:
        return self._renderer.notebook_view(self)


def text_table(header: list[str], rows: list[list[str]]) -> str:
    """Line up cells for a ``repr``."""
    widths = [max(map(len, column)) for column in zip(header, *rows, strict=True)]
    return "\n".join(
        "  ".join([line[0].ljust(widths[0]), *map(str.rjust, line[1:], widths[1:])])
        for line in (header, *rows)
    )
