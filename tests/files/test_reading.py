"""Reading tables as people have them: their spellings, their types and their faults."""

import bz2
import csv
import datetime as dt
import gzip
import json
import lzma
import os
import random
import tarfile
import zipfile
from pathlib import Path

import pyarrow as pa
import pyarrow.feather
import pyarrow.parquet as pq
import pytest
import xlsxwriter

from rareodds._files.limits import MAX_LINE_BYTES
from rareodds._files.table import open_table
from rareodds._support.errors import InputError

from helpers import load_table

EXPECTED = {
    "code": ["007", "120", "033"],
    "shop": ["café; bar", 'the "Ritz", Paris', None],
    "amount": [1234.5, None, -0.25],
    "count": [3, 4, None],
    "paid": [dt.datetime(2025, 1, 31, 9, 30), dt.datetime(2025, 2, 1, 17, 5), None],
}
HEADER = "code,shop,amount,count,paid\n"
BODY = (
    "007,café; bar,1234.5,3,2025-01-31 09:30:00\n"
    '120,"the ""Ritz"", Paris",,4,2025-02-01 17:05:00\n'
    "033,,-0.25,,\n"
)
CLEAN = HEADER + BODY
GERMAN = (
    "code;shop;amount;count;paid\r\n"
    '007;"café; bar";1.234,5;3;31.01.2025 09:30\r\n'
    '120;"the ""Ritz"", Paris";;4;01.02.2025 17:05\r\n'
    "033;;-0,25;;\r\n"
)


def read(content, name="table.csv", **options):
    if content is not None:
        Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return load_table(name, **options).to_pydict()


def beyond_first_block(line):
    """Repeat a line until what follows it is in the second block that is parsed."""
    return line * (MAX_LINE_BYTES // len(line) + 10)


def dates(first, second):
    return CLEAN.replace("2025-01-31 09:30:00", first).replace("2025-02-01 17:05:00", second)


VARIANTS = {
    "clean": CLEAN,
    "german": GERMAN,
    "tabs": GERMAN.replace(";", "\t").replace("\t bar", "; bar"),
    "hint": "sep=;\n" + GERMAN,
    "bom": CLEAN.encode("utf-8-sig"),
    "utf-16": GERMAN.encode("utf-16"),
    "utf-16 with no bom": CLEAN.encode("utf-16-le"),
    "windows-1252": GERMAN.encode("cp1252"),
    "gzip": gzip.compress(CLEAN.encode()),
    "zstd": pa.compress(CLEAN.encode(), "zstd", asbytes=True),
    "bz2": bz2.compress(CLEAN.encode()),
    "xz": lzma.compress(CLEAN.encode()),
    "backslashes": CLEAN.replace('""', '\\"'),
    "single quotes": CLEAN.replace('""', "#").replace('"', "'").replace("#", '"'),
    "spaces before quotes": CLEAN.replace(',"the', ', "the'),
    "code fence": f"```csv\n{CLEAN}```\n",
    "zero-padded": CLEAN.replace("1234.5", "001234.50").replace("-0.25", "-00000.25"),
    "zero date": CLEAN.replace("-0.25,,", "-0.25,,0000-00-00 00:00:00"),
    "sas dates": dates("31JAN2025:09:30:00", "01feb25:17:05:00"),
    "oracle dates": dates("31-JAN-25 09.30.00.000000 AM", "2025-02-01-17.05.00.000000"),
    "log dates": dates("31/Jan/2025:10:30:00 +0100", "Sat Feb  1 17:05:00 +0000 2025"),
    "title": "Payments, January\n\n" + CLEAN,
    "padded title": "Payments,,,,\nExported,today,,,\n,,,,\n" + CLEAN,
    "blank rows": CLEAN.replace("\n120", "\n\n,,,,\n  \n120") + "\n\n",
    "no last newline": CLEAN.rstrip(),
    "spaces": CLEAN.replace("shop,amount", " shop , amount").replace(",3,", ", 3 ,"),
    "missing marks": CLEAN.replace(",,4", ",NA,4").replace("25,,", "25,?,n/a"),
    "thousands": CLEAN.replace("1234.5", '"1,234.50"'),
    "accounts": CLEAN.replace("-0.25", "(0.25)").replace(",,4", ",#DIV/0!,4"),
    "wide digits": CLEAN.replace("1234.5", "１２３４．５").replace("-0.25", "0.25-"),
    "money": CLEAN.replace("1234.5", "$1 234.5").replace("-0.25", "-25%"),
    "american dates": dates("1/31/2025 9:30 AM", "2/1/2025 5:05 PM"),
    "british dates": dates("31/01/25 09:30", "01/02/25 17:05"),
    "named months": dates("31-Jan-2025 9:30", '"February 1, 2025 17:05"'),
    "japanese dates": dates("2025年1月31日 9:30", "2025/2/1 17:05"),
    "zones": dates("2025-01-31T18:30:00.000+09:00", "2025-02-01T17:05:00Z"),
}


@pytest.mark.parametrize("variant", VARIANTS)
def test_a_file_as_people_have_it_reads_like_the_clean_one(variant):
    assert read(VARIANTS[variant]) == EXPECTED


def test_shift_jis_even_where_it_starts_late():
    text = "shop,n\n" + beyond_first_block("a" * 200 + ",1\n") + "東京都の店舗,2\n"
    assert read(text.encode("cp932"))["shop"][-1] == "東京都の店舗"


def test_shift_jis_in_the_header_alone():
    text = "店舗,金額,不正\n" + "".join(f"{n},{n * 0.37:.2f},0\n" for n in range(3000))
    assert list(read(text.encode("cp932"))) == ["店舗", "金額", "不正"]


@pytest.mark.parametrize(("column", "encoding"), [("name", "cp932"), ("氏名", None)])
def test_half_width_kana_need_the_flag_or_some_kanji(column, encoding):
    names = ["ﾔﾏﾀﾞ ﾀﾛｳ", "ｽｽﾞｷ ﾊﾅｺ", "ｻﾄｳ ｹﾝｲﾁ", "ﾀｶﾊｼ ﾕｳｺ"] * 50
    text = f"{column},n\n" + "".join(f"{name},{n}\n" for n, name in enumerate(names))
    assert read(text.encode("cp932"), encoding=encoding)[column] == names


@pytest.mark.parametrize("cell", ["£5+", "price€", "★★★", "m²", "18–25", "✓"])
def test_utf8_with_a_few_signs_is_taken_for_nothing_else(cell):
    assert read("band,n\n" + f"{cell},1\nnone,2\n" * 9)["band"] == [cell, "none"] * 9


def test_a_binary_file_around_a_table_is_not_read_as_one():
    Path("inner.csv").write_text(CLEAN, "utf-8")
    with tarfile.open("t.tar", "w") as archive:
        archive.add("inner.csv")
    with pytest.raises(InputError, match="is not text"):
        read(Path("t.tar").read_bytes())


def test_a_stray_zero_byte_makes_no_table_binary():
    assert read("shop,n\n" + "a,1\n" * 500 + "ca\0fé,2\n")["shop"][-1] == "ca\0fé"


def test_a_long_preamble_is_passed_over():
    preamble = "Terms of use\nSee the licence, please\nv1\n" * 12
    assert read(preamble + HEADER + BODY * 20) == read(HEADER + BODY * 20)
    assert read("Terms\n" * 9 + "a;b\n" + "1;2\n" * 10) == {"a": [1] * 10, "b": [2] * 10}


@pytest.mark.parametrize(
    "text",
    ['n x shop\n1 2.5 "a b"\n20 0.25 c\n', '   n     x shop\n   1   2.5 "a b"  \n  20  0.25 c\n'],
)
def test_spaces_part_the_cells_singly_or_in_runs(text):
    assert read(text) == {"n": [1, 20], "x": [2.5, 0.25], "shop": ["a b", "c"]}


@pytest.mark.parametrize(
    ("text", "cells"),
    [
        ("tags\na|b\nc\nd|e|f\ng\n", ["a|b", "c", "d|e|f", "g"]),
        ("tags\na;b\nc\nd\ne;f\n", ["a;b", "c", "d", "e;f"]),
        ("paid at\n31.01.2025 9:30\n", [dt.datetime(2025, 1, 31, 9, 30)]),
    ],
)
def test_a_single_column_is_not_parted_by_the_marks_in_its_cells(text, cells):
    assert list(read(text).values()) == [cells]


def test_a_row_that_matches_the_header_by_chance_is_a_row():
    assert read("a,b\na,c\nd,b\na,b\n") == {"a": ["a", "d", "a"], "b": ["c", "b", "b"]}


def test_a_plain_file_needs_no_temporary_folder(monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", "missing")
    assert read(CLEAN) == EXPECTED


def test_backslashes_that_escape_nothing_stay():
    assert read("path,n\n\\\\host\\new,1\nC:\\temp,2\n")["path"] == ["\\\\host\\new", "C:\\temp"]
    escaped = "t,n\n" + "a,1\n" * 300 + '"a \\"b\\"",1\nC:\\new,\\N\n'
    assert [column[-2:] for column in read(escaped).values()] == [['a "b"', "C:\\new"], [1, None]]


@pytest.mark.parametrize("delimiter", ",\t")
@pytest.mark.parametrize("before", [0, 100_000])
def test_a_quotation_at_the_start_of_a_cell_keeps_its_marks(delimiter, before):
    cells = ['"Hi" she said', '"a ""b"" c"', '5" wide']
    lines = [f"{cell}{delimiter}1\n" for cell in ["a"] * before + cells]
    said = read(f"said{delimiter}n\n" + "".join(lines))["said"]
    assert said[before:] == ['"Hi" she said', 'a "b" c', '5" wide']


@pytest.mark.parametrize("blank", " \t")
@pytest.mark.parametrize(
    ("last", "cell"), [('"b\nc"', "b\nc"), ("'90s hits'", "'90s hits'"), ('"b" c', '"b" c')]
)
def test_blanks_after_a_closing_quote_change_nothing(blank, last, cell):
    rows = f'1,"Ann Lee"{blank},"New York"{blank}\n' * 50 + f"1,{last},x\n"
    assert read("n,name,city\n" + rows)["name"] == ["Ann Lee"] * 50 + [cell]


def test_a_quoted_cell_right_after_a_byte_order_mark():
    text = '"Smith, J",1\n"a\nb",2\n"Hi" she said,3\n'
    assert read(text.encode("utf-8-sig"))["column0"] == ["Smith, J", "a\nb", '"Hi" she said']


def test_any_cells_that_a_csv_writer_quotes_come_back():
    rng, pieces = random.Random(0), ['"', '""', ",", "\n", " b", "c"]
    for quoting in (csv.QUOTE_MINIMAL, csv.QUOTE_ALL) * 20:
        texts = ["".join(rng.choices(pieces, k=rng.randrange(6))) + "z" for _ in range(8)]
        with Path("t.csv").open("w", newline="") as file:
            csv.writer(file, quoting=quoting).writerows([("n", "text"), *enumerate(texts)])
        assert read(None, "t.csv")["text"] == [text.strip() for text in texts]


def test_a_row_is_blank_only_if_its_far_columns_are_too():
    filled = "1," * 29 + "1" * 400 + "\n"
    rows = beyond_first_block(filled) + "," * 29 + "\n" + "," * 29 + "7\n" + filled
    Path("t.csv").write_text(",".join(f"c{at}" for at in range(30)) + "\n" + rows)
    with open_table("t.csv") as table:
        for _ in range(2):
            cells = pa.concat_tables(batch.raw for batch in table.batches([], ["c0"]))["c0"]
            assert len(cells) == rows.count("\n") - 1
            assert cells[-3:].to_pylist() == ["1", "", "1"]


def test_a_last_row_that_is_merely_called_total_is_a_row():
    assert read("name,n\nShell,20\nBP,30\nTotal,7\n")["n"] == [20, 30, 7]


def test_dotted_dates_put_the_day_first_unless_the_flag_says_not():
    assert read("d,n\n01.02.2025,1\n")["d"] == [dt.date(2025, 2, 1)]
    assert read(None, date_order="mdy")["d"] == [dt.date(2025, 1, 2)]
    assert read("d,n\n31.01.2025,1\n", date_order="mdy")["d"] == [dt.date(2025, 1, 31)]


def test_no_header_and_unnamed_columns():
    assert list(read(BODY).values()) == list(EXPECTED.values())
    assert read("0.5,'-1'\n0.7,'1'\n") == {"column0": [0.5, 0.7], "column1": [-1, 1]}
    for text in (",a,b\n1,5,x\n2,6,y\n", '"a","b"\n"1",5,x\n"2",6,y\n'):
        assert read(text) == {"column0": [1, 2], "a": [5, 6], "b": ["x", "y"]}
        with open_table("table.csv") as table:
            assert (table.unnamed, table.find(" A ")) == (["column0"], "a")


@pytest.mark.parametrize(
    ("early", "late", "expected"),
    [
        ("1", "2.5", [1.0, 2.5]),
        ("1", "x9", ["1", "x9"]),
        ("1", "007", ["1", "007"]),
        ("2025-01-31 09:00", "2025-01-31 9", ["2025-01-31 09:00", "2025-01-31 9"]),
        ("", "3", [None, 3]),
        ("2025-01-31", "2025-01-31 09:00", [dt.datetime(2025, 1, 31, hour) for hour in (0, 9)]),
    ],
)
def test_a_type_may_change_after_the_first_block(early, late, expected):
    long_cell = "x" * 200
    rows = beyond_first_block(f"{early},{long_cell}\n") + f"{late},{long_cell}\n"
    Path("t.csv").write_text("a,b\n" + rows)
    column = load_table("t.csv")["a"]
    assert [column[0].as_py(), column[-1].as_py()] == expected


def test_what_is_truly_ambiguous_names_the_flag_that_settles_it():
    with pytest.raises(InputError, match=r"'01/02/2025'.*--date-order"):
        read("d,n\n01/02/2025,1\n")
    assert read(None, date_order="mdy")["d"] == [dt.date(2025, 1, 2)]
    assert read("d,n\n" + "01/02/2025,1\n" * 2000 + "13/02/2025,1\n")["d"][0] == dt.date(2025, 2, 1)
    with pytest.raises(InputError, match=r"'1\.234'.*--decimal"):
        read("x;n\n1.234;1\n")
    assert read(None, decimal=",")["x"] == [1234]
    assert read("x;y\n1.234;0,5\n")["x"] == [1234]


@pytest.mark.parametrize("mark", ".,")
@pytest.mark.parametrize("other", ["7", "2,5", "2.5"])
def test_a_mark_before_an_exponent_is_a_decimal_one(mark, other):
    table = read(f"x;y\n1{mark}443e-01;{other}\n2{mark}500E+03;{other}\n")
    assert table["x"] == [0.1443, 2500]


def test_json_lines_with_a_key_whose_type_changes():
    rows = [
        dict(zip(EXPECTED, values, strict=True)) for values in zip(*EXPECTED.values(), strict=True)
    ]
    rows[1]["amount"] = "NA"
    assert read("\n".join(json.dumps(row, default=str) for row in rows), "t[1].jsonl") == EXPECTED


def test_a_workbook_with_a_title_and_a_margin():
    with xlsxwriter.Workbook("t.xlsx", {"default_date_format": "yyyy-mm-dd hh:mm"}) as book:
        book.add_worksheet("empty")
        sheet = book.add_worksheet("data")
        sheet.write(1, 1, "Payments")
        for at, (name, values) in enumerate(EXPECTED.items()):
            sheet.write_column(3, at + 1, [name, *values])
    assert read(None, "t.xlsx") == EXPECTED


def test_parquet_as_a_folder_or_a_glob():
    for part in (2, 10):
        Path(f"t/day={part}").mkdir(parents=True)
        pq.write_table(pa.table({"x": [part, part]}), f"t/day={part}/part.parquet")
    Path("t/_SUCCESS").touch()
    assert read(None, "t") == {"x": [2, 2, 10, 10], "day": [2, 2, 10, 10]}
    assert read(None, "t/*/*.parquet") == read(None, "t/*/*") == read(None, "t")


def truncated_parquet():
    sink = pa.BufferOutputStream()
    pq.write_table(pa.table({"x": range(1000)}), sink)
    return sink.getvalue().to_pybytes()[:-20]


def parquet_that_is_no_utf8():
    sink = pa.BufferOutputStream()
    pq.write_table(pa.table({"x": ["café"]}), sink, compression="none")
    return sink.getvalue().to_pybytes().replace("é".encode(), b"\xc3x")


MANY = "a,b,c\n" + "".join(f"{n},2,x\n" for n in range(5000))
BROKEN = {
    "line 5002 has 4": MANY + "1,2,3,4\n",
    "line 5002 has 2": MANY + "1,2",
    "line 2 has 2": MANY.replace("0,2,x", "0,2", 1),
    "quote in row 5,001": MANY + '1,2,"x\n3,4,y\n',
    "quote in row 5,001 never": MANY + '1,2,"cut o',
    "line 222, a quote in row 221": MANY.replace("\n220,2,", '\n220,2,"').replace(
        "\n260,2,", '\n260,2,"'
    ),
    "line 9, a quote in row 6": MANY.replace("\n3,2,x", '\n\n3,2,"x\ny"').replace(
        "\n5,2,x", '\n5,2,"a "b" c"'
    ),
    "line 5002, a quote in row 5,001": MANY + '1,2,"Hi, you" she said\n',
    "line 5002, row 5,001 repeats the header": MANY + "\ufeff" + MANY,
    "line 5002, row 5,001 is a row of totals": MANY + "Total,10000,\n",
    "row 41 is a row of totals": ",".join("abcdefghijklmnopqrstuvwxy")
    + f"\nr{',a' * 23},1" * 40
    + f"\nTotal{',-' * 23},40",
    "line 222 takes the next 40": MANY.replace("\n220,2,x", '\n220,2,"').replace(
        "\n260,2,x", '\n260,2,"'
    ),
    "a second header": "X1,X2,X3\n" + MANY,
    "a row of units": MANY.replace("c\n", "c\n,kg,\n", 1),
    "damaged \\(Compressed file ended": bz2.compress(MANY.encode())[:-30],
    "truncated or damaged": gzip.compress(MANY.encode())[:-30],
    "damaged .*UTF8": parquet_that_is_no_utf8(),
    "is truncated": truncated_parquet(),
    "truncated or": '{"a": 1}\n{"a": ',
    "line 3 is no JSON": '{"a": 1}\n{"a": 2}\n{"a" 3}\n{"a": 4}\n',
    "JSON, but starts with a comment": '// Exported today\n{"a": 1}\n',
    "belong to its encoding": ("é" + MANY).encode() + "1,東".encode()[:-1],
    "is empty": "",
    "several columns called 'a'": "a,a\n1,2\n",
    "limit is 20,000": "x," * 20_000 + "x\n",
    "more than 4 MB": "a" * 5_000_000,
    "not text": bytes(range(256)) * 20,
}


@pytest.mark.parametrize("message", BROKEN)
def test_a_broken_file_says_where(message):
    with pytest.raises(InputError, match=message):
        read(BROKEN[message])


@pytest.fixture(scope="module")
def every_format(tmp_path_factory):
    """The bytes of a small table in each format and spelling."""
    folder = tmp_path_factory.mktemp("formats")
    table = pa.table(EXPECTED)
    pq.write_table(table, folder / "t.parquet")
    pa.feather.write_feather(table, folder / "t.feather", compression="uncompressed")
    with zipfile.ZipFile(folder / "t.zip", "w") as archive:
        archive.writestr("t.csv", CLEAN)
    rows = [json.dumps(row, default=str) for row in table.to_pylist()]
    arff = "@relation t\n@attribute a real\n@attribute b {x,'y z'}\n@data\n1,x\n?,'y z'\n"
    texts = [
        *VARIANTS.values(),
        "\n".join(rows),
        f"[{','.join(rows)}]",
        arff,
        " a  b\n 1 22\n33  4\n",
    ]
    texts.append(HEADER + "".join(f"{n},a,{n}.5,{n},2025-01-{n + 1:02}\n" for n in range(30)))
    files = [(folder / f"t.{suffix}").read_bytes() for suffix in ("parquet", "feather", "zip")]
    return [text if isinstance(text, bytes) else text.encode() for text in texts] + 3 * files


@pytest.mark.parametrize("seed", range(int(os.environ.get("FUZZ_RUNS", 8))))
def test_mangled_files_are_read_or_refused_and_never_crash(seed, every_format):
    rng, outcomes = random.Random(seed), set()
    pieces = [b"", b'"', b"'", b",", b";", b" ", b"\\", b"\n", b"\r", b"\t", b"\0", b"9" * 25, b"x"]
    for _ in range(40):
        data = bytearray(rng.choice(every_format))
        for _ in range(rng.randint(1, 4)):
            at = rng.randrange(len(data) + 1)
            data[at : at + rng.choice([0, 1, 1, 1, 30])] = rng.choice([*pieces, rng.randbytes(1)])
        Path("t").write_bytes(data)
        try:
            with open_table("t") as table:
                table.types.mark_as_features(table.names)
                rows = sum(b.rows for b in table.batches(table.names))
            outcomes.add(rows == table.reader.rows)
        except InputError:
            outcomes.add("refused")
    assert outcomes == {True, "refused"}
