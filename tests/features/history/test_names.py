"""A history column's name gives its definition back, and its meaning in words."""

import pytest

from rareodds._features.history.definition import HistoryDefinition
from rareodds._features.history.names import HistoryColumn, describe


@pytest.mark.parametrize(
    "arguments",
    [
        (["card", ("card", "shop")], "paid_at", "7d", ["amount"], ["1d", "7d", "30d"]),
        (["card_", "カード 番号"], "paid__at", "3h", ["net__amount", "tip %"], ["36h", "0.5s"]),
        ("origin", "time", "3h", [], ["1d"]),
        ("patient", "visit", 0, [], [0.5, 10]),
        ("patient", "visit", None, [], []),
    ],
)
def test_the_names_give_the_definition_back(arguments):
    definition = HistoryDefinition.read(*arguments)
    columns = definition.columns(with_labels=definition.gap is not None)
    names = [column.name for column in columns]
    assert [HistoryColumn.parse(name) for name in names] == columns
    assert HistoryDefinition.of_names(["amount", *names]) == [definition]


@pytest.mark.parametrize(
    "name",
    ["card", "a__mean", "card__rows", "card__rows_24h", "card__events_7d", "a__mean_7d"],
)
def test_other_names_are_no_history(name):
    assert HistoryColumn.parse(name) is None
    assert describe(name) == name


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("card__rows_1d", "rows of this card in 1 day"),
        (
            "ip__and__app__events_30d_gap_7d",
            "known events of this ip and app in 30 days, up to 7 days ago",
        ),
        ("card__over_mean_ever__amount", "amount against this card's mean so far"),
    ],
)
def test_a_name_is_put_into_words(name, words):
    assert describe(name) == words
