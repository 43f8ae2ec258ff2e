"""A text table's encoding, its quotes, and commas in its numbers."""

import csv
import io
import random
from pathlib import Path

import pytest

from rareodds._files.formats.delimited.dialect import CsvDialect
from rareodds._files.formats.delimited.quote_scan import scan
from rareodds._files.formats.delimited.text_lines import TextLines
from rareodds._support.errors import InputError

from helpers import load_table


def read(text, encoding="utf-8"):
    Path("t.csv").write_bytes(text.encode(encoding))
    return load_table("t.csv").to_pydict()


@pytest.mark.parametrize("word", ["Temp °C", "£5+", "m²", "Größe", "São Paulo"])
@pytest.mark.parametrize("rows_before", [0, 30_000])
def test_windows_1252_with_a_single_word_beyond_ascii(word, rows_before):
    text = "shop,n\n" + "the web,1\n" * rows_before + f"{word},2\n" + "the web,1\n" * 300
    assert read(text, "cp1252")["shop"][rows_before] == word
    assert list(read(f"{word},n\n" + "1,2\n" * 300, "cp1252")) == [word, "n"]


@pytest.mark.parametrize("title", ["", "'90s sales\n\n", "'Sales'\n"])
@pytest.mark.parametrize("delimiter", [",", ";", ", "])
@pytest.mark.parametrize("name", ["'O''Brien'", r"'O\'Brien'", "'O'Brien'"])
def test_single_quotes_around_all_text(title, delimiter, name):
    rows = [("'name'", "'n'", "'shop'"), (name, "1", "'web'"), ("'Lee'", "2", "'a b'")]
    text = title + "".join(delimiter.join(row) + "\n" for row in rows)
    assert read(text) == {"name": ["O'Brien", "Lee"], "n": [1, 2], "shop": ["web", "a b"]}


@pytest.mark.parametrize("title", ["", "'90s sales\n", "Sales, 2024\n"])
@pytest.mark.parametrize("count", [2, 120])
def test_apostrophes_and_backslashes_are_text_in_standard_csv(title, count):
    cells = ["'90s", "O'Brien", "'yes'", "dogs'", "C:\\a, b\\", "a\nb, c, d\ne"] * count
    text = io.StringIO()
    csv.writer(text).writerows([("n", "text", "m"), *((1, cell, 2) for cell in cells)])
    assert read(title + text.getvalue())["text"] == cells


def test_quoted_labels_hide_no_stray_quote():
    with pytest.raises(InputError, match="line 3, a quote"):
        read("shop,y\na,'-1'\n\"b,'1'\nc,'-1'\n")


@pytest.mark.parametrize(
    ("cells", "numbers"),
    [
        (["438,333.69", "1,200.50", "77,000.00"], [438333.69, 1200.5, 77000]),
        (["12.5", "NA", "1,234,567.25"], [12.5, None, 1234567.25]),
        (["12.5"] * 300 + ["1,234.5"], [12.5] * 300 + [1234.5]),
        (["0,5", "12,25", "-3,0"], [0.5, 12.25, -3]),
        (["1.234,5", "7"], [1234.5, 7]),
    ],
)
@pytest.mark.parametrize("title", ["", "Claims of May\n\n"])
def test_a_single_column_of_numbers_with_commas(title, cells, numbers):
    assert read(title + "\n".join(["amount paid", *cells])) == {"amount paid": numbers}


@pytest.mark.parametrize(
    ("rows", "line", "number"),
    [
        ("1,438,333.69,a\n2,1,033.50,b\n", 2, "438,333.69"),
        ("1,5.5,a\n2,1,233.50,b\n3,7,233.50,b\n", 3, "1,233.50"),
        ("1,5.5,a\n" * 300 + "2,1,233.50,b\n", 302, "1,233.50"),
        ("x,0,5,a\nx,12,25,b\n", 2, "0,5"),
    ],
)
def test_a_number_whose_comma_adds_a_cell_is_named(rows, line, number):
    with pytest.raises(InputError, match=f"line {line} has 4 .*'{number}' is one number"):
        read("id,amount,shop\n" + rows)


def test_row_names_before_numbers_are_no_split_numbers():
    assert read("age,height\n1,34,170\n2,51,182\n")["height"] == [170, 182]


@pytest.mark.parametrize("cell", ['"Hi" and "Bye"', '"a" or "b c" or "d"', '"Hi" and "Bye" too'])
def test_a_cell_of_several_quotations_keeps_its_text(cell):
    table = read(f'said,n\n{cell},1\n"a "" , b" ,2\n')
    assert table["said"] == [cell, 'a " , b']


@pytest.mark.parametrize("cell", ['"Hi" and Bye"', '"say "hi" now"', '"Hi'])
def test_a_stray_quote_is_no_quotation(cell):
    with pytest.raises(InputError, match="line 3, a quote"):
        read(f"said,n\na,1\n{cell},2\nb,3\n")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_quoted_line_breaks_need_no_slow_pass(encoding, monkeypatch):
    monkeypatch.delattr(TextLines, "_records")
    text = '"café","n"\r\n' + '"1 Main St,\r\n""Town""",1\r\n' * 20_000
    assert read(text, encoding)["café"] == ['1 Main St,\r\n"Town"'] * 20_000


def test_the_scan_agrees_with_pythons_parser_wherever_the_chunks_end():
    rng, verdicts = random.Random(0), set()
    cells = ["a" * 30, "", '"b,c"', '"d""e"', '""', '"f\ng"', '"h\r\n\ni"']
    for _ in range(500):
        rows = [rng.choices(cells[: rng.choice([5, 7])], k=2) for _ in range(rng.randint(1, 8))]
        is_sound = rng.random() < 0.5
        if not is_sound:
            rng.choice(rows)[0] = rng.choice(['"', '"x', '"x"y"'])
        text = rng.choice(["\n", "\r\n", "\r"]).join(map(",".join, rows))
        size = rng.randint(1, 100)
        chunks = [text[at : at + size].encode() for at in range(0, len(text), size)]
        try:
            parsed = list(csv.reader(io.StringIO(text, newline=""), strict=True))
            has_breaks = any("\n" in cell for row in parsed for cell in row)
            expected = "line breaks in cells" if has_breaks else "one line a row"
        except csv.Error:
            expected = "doubtful"
        verdict = scan(chunks, CsvDialect(header=("a", "b")))
        assert verdict == expected or (verdict == "doubtful" and not is_sound)
        verdicts.add(verdict)
    assert len(verdicts) == 3


@pytest.mark.parametrize("size", [1, 7, 64, 10_000])
@pytest.mark.parametrize("end", ["\n", "\r\n"])
def test_the_scan_doubts_two_ditto_marks_that_join_rows(size, end):
    rows = ['1,2,"a\nb"'] * 20 + ['1,2,"', "3,4,x", '5,6,"'] + ["7,8,y"] * 20
    text = end.join(rows).encode()
    chunks = [text[at : at + size] for at in range(0, len(text), size)]
    assert scan(chunks, CsvDialect(header=("a", "b", "c"))) == "doubtful"
