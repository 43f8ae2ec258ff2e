import csv
import io
import random

import pyarrow as pa
import pytest

from rareodds._files.writing.delimited import DelimitedStyle


@pytest.mark.parametrize("width", [1, 9])
def test_dictionaries_are_written_as_their_plain_cells_are(width):
    rng = random.Random(0)
    texts = ["a", "", None, "b,c", 'say "hi"', "two\nlines", "=1+1"]
    columns = [rng.choices(rng.sample(texts, 4), k=3000) for _ in range(width)]
    plain = pa.table(columns, list(map(str, range(width))))
    encoded = [cells if at == 4 else cells.dictionary_encode() for at, cells in enumerate(plain)]
    style = DelimitedStyle(",", ".", escapes_formulas=True)
    text = style.lines(pa.table(encoded, plain.column_names)).to_pybytes()
    assert text == style.lines(plain).to_pybytes()
    rows = zip(*columns, strict=True)
    expected = [[(cell or "").replace("=", "'=") for cell in row] for row in rows]
    assert list(csv.reader(io.StringIO(text.decode(), newline=""))) == expected
