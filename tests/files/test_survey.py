"""A survey's few examples must give a column the type that all of its cells give it."""

import datetime as dt
import random

import pyarrow as pa
import pytest

from rareodds._files.cells.conversion import convert, infer
from rareodds._files.cells.survey import Survey


def day(rng):
    return dt.date(2020, 1, 1) + dt.timedelta(rng.randrange(2000))


SPELLINGS = [
    lambda rng: str(rng.randrange(-(10**6), 10**6)),
    lambda rng: f"{rng.randrange(900):04}",
    lambda rng: str(rng.randrange(2**62, 2**64)),
    lambda rng: f"{rng.uniform(-50, 50):.2f}",
    lambda rng: f"{rng.uniform(-50, 50):.2f}".replace(".", ","),
    lambda rng: f"{rng.uniform(1, 999):.3f}",
    lambda rng: f"{rng.randrange(1000, 10**6):,}",
    lambda rng: f"{rng.randrange(1000)}%",
    lambda rng: day(rng).isoformat(),
    lambda rng: f"{day(rng)} 09:{rng.randrange(60):02}",
    lambda rng: f"{day(rng)} 25:{rng.randrange(60):02}",
    lambda rng: f"{day(rng):%d/%m/%Y}",
    lambda rng: f"{day(rng):%m/%d/%Y}",
    lambda rng: f"{rng.randint(1, 12)}/{rng.randint(1, 12)}/2024",
    lambda rng: rng.choice(["true", "FALSE"]),
    lambda rng: rng.choice(["", "NA", " null "]),
    lambda rng: f"shop {rng.randrange(500)}",
]


@pytest.mark.parametrize("usual", range(len(SPELLINGS)))
def test_one_cell_of_another_spelling_is_seen_wherever_it_stands(usual):
    rng = random.Random(usual)
    usual_cells = [SPELLINGS[usual](rng) for _ in range(400)]
    for spell in SPELLINGS:
        cells = list(usual_cells)
        cells[rng.randrange(200, 400)] = spell(rng)
        survey = Survey()
        for batch in (pa.array(cells[:200]), pa.array(cells[200:])):
            survey.add(batch.dictionary_encode() if rng.random() < 0.5 else batch)
        found, expected = infer(survey.examples), infer(cells)
        assert (found.kind, found.styles) == (expected.kind, expected.styles)


@pytest.mark.parametrize(
    ("cells", "mark", "values"),
    [(["1,5", "", "-2"], ",", [1.5, None, -2]), (["1,5", "1.234"], ",", [1.5, 1234])],
)
def test_a_point_among_decimal_commas_groups_thousands(cells, mark, values):
    assert convert(pa.array(cells), "float", mark)[0].to_pylist() == values


def test_many_different_words_among_far_more_numbers_are_the_odd_ones():
    survey = Survey()
    for start in range(0, 6000, 2000):
        survey.add(pa.array(map(str, range(start, start + 2000))))
    survey.add(pa.array(f"word {number}" for number in range(300)))
    assert (infer(survey.examples).kind, infer(survey.typical_examples).kind) == ("text", "integer")
