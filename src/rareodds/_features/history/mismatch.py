"""Refusing rows that lack the history which a model was trained with."""

from collections.abc import Collection, Iterable

from rareodds._features.history.definition import HistoryDefinition
from rareodds._features.history.names import HistoryColumn
from rareodds._support.errors import InputError, quoted_list

# The names are long, and the definitions say more than a list of them would.
_NAMES_QUOTED = 1


def require_history(
    needed: Collection[str], present: Iterable[object], target: str | None = None
) -> None:
    """Refuse rows whose columns lack any history column among those that a model needs.

    `target` is the model's column of labels, if that is known.
    """
    present_names = [name for name in present if isinstance(name, str)]
    known = set(present_names)
    absent = [name for name in needed if name not in known and HistoryColumn.parse(name)]
    if not absent:
        return
    trained = HistoryDefinition.of_names(needed)
    given = HistoryDefinition.of_names(present_names)
    if not given:
        state = "have no history"
    elif _calls(given) == _calls(trained):
        state = "have only a part of it"
    else:
        state = f"have the history of {_calls(given)}"

    has_labels = any(definition.gap is not None for definition in trained)
    past = "(X_past, y_past)" if has_labels else "X_past"
    commands = [
        f"rareodds history DATA {definition.as_flags(target)} --past FILE --out FILE"
        for definition in trained
    ]
    raise InputError(
        f"The model was trained with the history of {_calls(trained)}, but these rows {state}. "
        f"They lack {len(absent)} of its columns ({quoted_list(absent, _NAMES_QUOTED)}).",
        f"Add the columns with the model's History, as in history.add(X, past={past}).",
        cli=f"Add the columns with: {' and then: '.join(commands)}",
    )


def _calls(definitions: list[HistoryDefinition]) -> str:
    return " and ".join(definition.as_call() for definition in definitions)
