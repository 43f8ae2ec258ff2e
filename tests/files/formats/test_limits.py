"""A file that is past a limit is refused by that limit's name, and one within it is read."""

import bz2
import gzip
import io
import json
import lzma
import zipfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest
import xlsxwriter

from rareodds._files import limits
from rareodds._files.formats import archives, workbook_size
from rareodds._support.errors import InputError

from helpers import load_table


def read(content):
    Path("t").write_bytes(content if isinstance(content, bytes) else content.encode())
    return load_table("t")


def zipped(content):
    with zipfile.ZipFile(packed := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("t.csv", content)
    return packed.getvalue()


def nested(levels):
    return '{"a": 1}\n{"a": ' + "[" * (levels - 1) + "]" * (levels - 1) + "}\n"


LONG = "x" * limits.MAX_LINE_BYTES
PAST_A_LIMIT = {
    "cell": (lambda: f"a,b\n1,2\n3,{LONG * 2}\n", "4 MB, which is the limit"),
    "late cell": (lambda: "a,b\n" + "1,2\n" * 300 + f"3,{LONG * 3}\n", "4 MB, which is the limit"),
    "cell of many lines": (
        lambda: "a,b\n" + "1,2\n" * 300 + '3,"' + f"{LONG[:1000]}\n" * 9000 + '"\n',
        "limit of 4 MB",
    ),
    "JSON cell": (lambda: f'{{"a": 1}}\n{{"a": "{LONG}"}}\n', "4 MB, which is the limit"),
    "huge JSON cell": (lambda: f'[{{"a": "{LONG * 10}"}}]', "4 MB, which is the limit"),
    "keys": (lambda: "".join(f'{{"k{n}": 1}}\n' for n in range(20_001)), "limit is 20,000"),
    "nesting": (lambda: nested(101), "row 2 is nested more than 100 levels"),
    "huge nesting": (lambda: nested(500_000), "row 2 is nested more than 100 levels"),
}


@pytest.mark.parametrize("kind", PAST_A_LIMIT)
def test_text_past_a_limit_is_refused(kind):
    content, message = PAST_A_LIMIT[kind]
    with pytest.raises(InputError, match=message):
        read(content())


def test_json_at_the_limit_is_read_and_brackets_in_strings_are_no_nesting():
    text = '"[{' * 200
    cells = read(nested(100) + json.dumps({"a": text}))["a"].to_pylist()
    assert cells == ["1", "[" * 99 + "]" * 99, text]


PACKERS = {
    "gzip": gzip.compress,
    "zstd": lambda content: pa.compress(content, "zstd", asbytes=True),
    "bz2": bz2.compress,
    "xz": lambda content: lzma.compress(content, preset=0),
    "zip": zipped,
    "gzip in zip": lambda content: zipped(gzip.compress(content)),
}


@pytest.mark.parametrize("kind", PACKERS)
def test_an_archive_is_refused_only_if_both_its_size_and_its_ratio_are_too_high(kind, monkeypatch):
    small_limit = replace(limits.ARCHIVE_EXPANSION, size=1 << 20, ratio=100)
    monkeypatch.setattr(archives, "ARCHIVE_EXPANSION", small_limit)
    pack, row = PACKERS[kind], b"0," + b"x" * 61 + b"\n"
    with pytest.raises(InputError, match="more than 1 MB and to more than 100 times its size"):
        read(pack(b"a,b\n" + row * 20_000))
    assert read(pack(b"a,b\n" + row * 10_000)).num_rows == 10_000
    numbers = np.random.default_rng(0).integers(10**6, size=20_000)
    assert read(pack(b"a,b\n" + b"".join(b"%d" % n + row for n in numbers))).num_rows == 20_000


def workbook(far_cell):
    with xlsxwriter.Workbook(content := io.BytesIO()) as book:
        sheet = book.add_worksheet()
        sheet.write_column(0, 0, ["a", 1, 2])
        sheet.write_column(0, 1, ["b", 3, 4])
        sheet.write("XFD1048576", far_cell, book.add_format({"bold": True}))
    return content.getvalue()


def test_a_far_cell_counts_only_if_it_is_filled():
    assert read(workbook(None)).to_pydict() == {"a": [1, 2], "b": [3, 4]}
    with pytest.raises(InputError, match=r"1,048,576 rows and 16,384 columns.*100,000,000 cells"):
        read(workbook("stray"))


def test_a_workbook_that_unpacks_too_far_is_refused(monkeypatch):
    small_limit = replace(limits.WORKBOOK_EXPANSION, size=1 << 20)
    monkeypatch.setattr(workbook_size, "WORKBOOK_EXPANSION", small_limit)
    with zipfile.ZipFile(content := io.BytesIO(workbook(None)), "a", zipfile.ZIP_DEFLATED) as book:
        book.writestr("xl/padding.xml", " " * (2 << 20))
    with pytest.raises(InputError, match="more than 100 times its size, which is the limit"):
        read(content.getvalue())
