"""Titles: what the user calls the model's columns, in reasons and on pages.

A title changes only the words that people read. Keys, flags and findings keep the columns' names.
"""

from collections.abc import Mapping
from numbers import Integral
from typing import Any

from rareodds._features.history.names import describe
from rareodds._models.fitted import FittedModel
from rareodds._support.errors import InputError, unknown_column

#: The title of each column that has one. None means that no titles were given.
Titles = dict[str, str] | None


def columns_to_title(model: FittedModel) -> list[str]:
    """Return the names of the model's columns, or refuse a model that knows of none."""
    schema = model.scoring.schema
    if schema is None:
        raise InputError(
            "This model has no columns of its own, so there is nothing to give a title to.",
            "Drop the titles.",
            cli="Drop --titles.",
        )
    return schema.names


def checked_titles(titles: Any, model: FittedModel) -> Titles:
    """Return the user's mapping as plain text, or refuse one that doesn't suit the model."""
    if titles is None:
        return None
    if not isinstance(titles, Mapping):
        raise InputError(
            f"The titles can't be a {type(titles).__name__}.",
            'Give a mapping from column to title, such as {"amt": "Amount paid"}.',
        )
    columns = columns_to_title(model)
    checked = {}
    for column, title in titles.items():
        if column not in columns:
            raise unknown_column(str(column), columns, "the model, so it can't have a title")
        # A reason code may be a whole number.
        is_text = isinstance(title, str | Integral) and not isinstance(title, bool)
        if not is_text or not str(title).strip():
            raise InputError(
                f"The title of {column!r} can't be {title!r}.",
                "Give some text, or leave the column out.",
            )
        # A title stays on one line, though a spreadsheet's cell may have been wrapped by hand.
        checked[str(column)] = " ".join(str(title).split())
    return checked


def title_of(column: str, titles: Titles) -> str:
    """Return what a page calls one column. Columns that share a title add their own names to it.

    Without a title that is the column's name, or for a history's column what it holds.
    """
    if not titles or column not in titles:
        return describe(column)
    title = titles[column]
    is_shared = list(titles.values()).count(title) > 1
    return f"{title} ({column})" if is_shared else title


def term_title(term: str, column: str, titles: Titles) -> str:
    """Put a column's title into the name of one of its terms, such as "zone = city"."""
    if not titles or column not in titles:
        return term
    title = title_of(column, titles)
    # A date's part comes before its column, as in "hour of paid_at = 03:00".
    start, is_date_part, end = term.partition(f" of {column} = ")
    if is_date_part and not term.startswith(f"{column} = "):
        return f"{start} of {title} = {end}"
    return title + term.removeprefix(column)


def columns_by_reason(columns: list[str], titles: Titles) -> list[list[int]]:
    """Return the positions of each reason's columns. Those that share a title are one reason."""
    positions: dict[str, list[int]] = {}
    for position, column in enumerate(columns):
        positions.setdefault((titles or {}).get(column, column), []).append(position)
    return list(positions.values())
