"""The categories of release 0.1, in model files and in pickles alike."""

from collections.abc import Iterable


def has_padded_category(categories: Iterable[str]) -> bool:
    """Whether a column must be matched verbatim to keep its predictions.

    Release 0.1 trimmed no text that came from memory, so "web" and "web " could be two categories.
    """
    return any(category != category.strip() for category in categories)
