"""A figure together with what a page needs to know about it."""

from dataclasses import dataclass

from matplotlib.figure import Figure


@dataclass(frozen=True)
class Chart:
    """One figure of a page."""

    #: The name of its file in a report folder, without ".svg".
    #: It never holds a user's name for a model or a column, which may not be safe in a path.
    file_stem: str
    #: What it shows, for a reader who can't see it.
    description: str
    figure: Figure


#: Rows of charts that stand side by side, by the names that a template knows them by.
Galleries = dict[str, list[Chart]]
