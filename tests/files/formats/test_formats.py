"""Archives, folders, JSON, Feather and ARFF."""

import gzip
import json
import sys
import zipfile
from pathlib import Path

import pyarrow as pa
import pyarrow.feather
import pyarrow.parquet as pq
import pytest

from rareodds._files.formats import json_rows
from rareodds._files.table import open_table
from rareodds._support.errors import InputError
from rareodds._support.progress import Observer

from helpers import load_table

EXPECTED = {"n": [1, 2, 3], "x": [0.5, None, 2.0], "shop": ["a, b", "c", None]}
ROWS = pa.table(EXPECTED).to_pylist()
CSV = 'n,x,shop\n1,0.5,"a, b"\n2,,c\n3,2,\n'
ARFF = """% A comment, with commas
@RELATION shops
@ATTRIBUTE n NUMERIC
@ATTRIBUTE 'x' REAL
@ATTRIBUTE shop {'a, b',c}

@DATA
%
1,0.5,'a, b'
2,?,c
% Another, 'with a quote
%4,1.5,c
3,2,?
"""
KEEL = """@relation shops
@attribute n integer [1, 3]
@attribute x real[0.5,2.0]
@attribute shop{b, c}
@inputs n, x
@outputs shop
@data
1, 0.5,"a, b"
2, <null>, c
3, 2.0, ?
"""


def write(files):
    for name, content in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())


def read(name):
    return load_table(name).to_pydict()


def zipped(members):
    with zipfile.ZipFile("t.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return "t.zip"


@pytest.mark.parametrize(
    "content",
    [ARFF, KEEL, KEEL.replace("\n", "\r\n"), json.dumps(ROWS), json.dumps(ROWS, indent=2)],
)
@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_other_formats_of_text(content, pack):
    write({"t": pack(content.encode())})
    assert read("t") == EXPECTED


def test_feather_with_string_views():
    table = pa.table(EXPECTED | {"shop": pa.array(EXPECTED["shop"], pa.string_view())})
    pa.feather.write_feather(table, "t.feather", chunksize=2)
    assert load_table("t.feather").take([0, 1, 2]).to_pydict() == EXPECTED


def test_a_zip_gives_its_one_table():
    beside = {"__MACOSX/._t.csv": "\0", "README.txt": "Hello", "data/": ""}
    assert read(zipped({"data/t.csv": CSV, **beside})) == EXPECTED
    with pytest.raises(InputError, match=r"2 tables: 'all.csv', 'some.csv'.*Unpack"):
        read(zipped({"all.csv": CSV, "some.csv": CSV}))


@pytest.mark.parametrize("name", ["t", "t/*/*", "t/**/*.csv*"])
def test_csv_parts_with_partitions_and_markers(name):
    parts = {
        "t/shop=a%2C b/part-0.csv": "n,x\n1,0.5\n",
        "t/shop=c/part-2.csv.gz": gzip.compress(b"X;N\n;2\n"),
        "t/shop=c/part-3.csv": "n,x\n",
        "t/shop=c/part-4.csv": "",
        "t/shop=c/_SUCCESS": "done",
        "t/shop=c/.part-2.csv.crc": "\0",
    }
    write(parts)
    assert read(name) == {key: values[:2] for key, values in EXPECTED.items()}


def test_partition_values_keep_their_zeros_and_may_be_missing():
    none = "__HIVE_DEFAULT_PARTITION__"
    codes = {"part-10": "120", "part-2": "007", "part-30": none}
    write({f"t[1]/{part}/code={code}/a={none}/b=1.csv": "n\n1\n" for part, code in codes.items()})
    assert read("t[1]") == {"n": [1, 1, 1], "code": ["007", "120", None], "a": [None] * 3}


@pytest.mark.skipif(sys.platform == "win32", reason="needs symbolic links")
@pytest.mark.parametrize("name", ["t", "t/**"])
def test_linked_parts_are_read_once(name):
    write({"t/day=1/part.csv": "n\n1\n", "elsewhere/part.csv": "n\n2\n"})
    Path("t/latest").symlink_to("day=1")
    Path("t/day=2").symlink_to("../elsewhere")
    assert read(name) == {"n": [1, 2], "day": [1, 2]}


JSON_LINES = "".join(json.dumps(row) + "\n" for row in ROWS)
JSON_TEXTS = {
    "array": json.dumps(ROWS, indent=2).replace("\n", "\r\n"),
    "empty first line": "{}\n{ }\n" + JSON_LINES,
    "empty first element": json.dumps([{}, *ROWS]),
    "white space": " \n" * 20_000 + "[" + " " * 20_000 + json.dumps(ROWS)[1:],
}


@pytest.mark.parametrize("kind", JSON_TEXTS)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_json_as_programs_save_it(kind, encoding):
    content = JSON_TEXTS[kind].encode(encoding)
    write({"t": gzip.compress(content) if kind == "array" else content})
    assert read("t") == EXPECTED


def test_json_in_the_encoding_that_is_named():
    write({"t": '{"shop": "café"}'.encode("cp1252")})
    assert load_table("t", encoding="cp1252").to_pydict() == {"shop": ["café"]}


@pytest.mark.parametrize("empty", ["[]", "[\n]\n", "{}\n{}\n"])
def test_json_without_rows_is_refused_alone_and_passed_over_in_a_folder(empty):
    write({"t/1.json": empty, "t/2.json": JSON_LINES})
    assert read("t") == EXPECTED
    for name in ("t/1.json", "t/1.*"):
        with pytest.raises(InputError, match="is empty"):
            read(name)


def test_a_first_cell_of_braces_does_not_make_json():
    write({"t": "{},1\n{},2\n"})
    assert read("t") == {"column0": ["{}", "{}"], "column1": [1, 2]}


def test_json_keys_and_types_are_learnt_from_all_rows(monkeypatch):
    monkeypatch.setattr(json_rows, "_BYTES_PER_LOOK", 1)
    write({"t": '{"x": 1, "n": -1}\n{"x": 0.5, "n": 2}\n{"x": null, "late": true}\n'})
    assert read("t") == {"x": [1, 0.5, None], "n": [-1, 2, None], "late": [None, None, True]}


def test_json_parts_may_leave_out_keys_and_differ_in_type():
    rows = [{key: value for key, value in row.items() if value is not None} for row in ROWS]
    write({f"t/{at}.json": json.dumps(row).replace("2.0", "2") for at, row in enumerate(rows)})
    assert read("t") == EXPECTED


def test_parts_of_different_tables_are_refused():
    write({"t/train.csv": CSV, "t/test.csv": "n,x\n1,2\n"})
    with pytest.raises(InputError, match="same columns: 'shop'"):
        read("t")


def test_parts_may_store_text_plainly_or_in_dictionaries():
    Path("t").mkdir()
    parts = [
        pa.array(["a", None]).cast(pa.dictionary(pa.int8(), pa.string(), ordered=True)),
        pa.array(["b", "a"], pa.large_string()),
        pa.array(["c", "b"]).dictionary_encode(),
    ]
    for number, shops in enumerate(parts):
        pq.write_table(pa.table({"shop": shops}), f"t/{number}.parquet")
    assert read("t") == {"shop": ["a", None, "b", "a", "c", "b"]}


def test_parts_whose_types_cannot_be_joined_are_refused():
    Path("t").mkdir()
    for name, value in (("a", 1.5), ("license", 2**53 + 1)):
        pq.write_table(pa.table({"x": [value]}), f"t/{name}.parquet")
    with pytest.raises(InputError, match="types differ"):
        read("t")


def test_a_fault_in_a_part_is_named_by_that_parts_line():
    write({"t/1.csv": CSV, "t/2.csv": CSV.replace("\n3,", "\n\nthree,")})
    with (
        open_table("t") as table,
        pytest.raises(InputError, match=r"line 5 of t.2\.csv, row 6 has"),
    ):
        table.types.force({"n": "float"})
        list(table.batches(["n"]))


@pytest.mark.parametrize("name", ["t", "t/day=1", "t/*/*.parquet"])
def test_a_delta_table_is_refused_with_the_way_to_export_it(name):
    write({"t/_delta_log/0.json": "{}", "t/day=1/part.parquet": ""})
    pq.write_table(pa.table(EXPECTED), "t/day=1/part.parquet")
    with pytest.raises(InputError, match=r"Delta table.*write\.parquet"):
        read(name)


def test_json_keys_that_differ_in_case_lose_no_value():
    write({"t": '{"id": 1, "ID": 2, "a/b": 5}\n{"id": 3, "ID": 4, "A/B": 6}\n'})
    assert read("t") == {"id": [1, 3], "ID": [2, 4], "a/b": [5, 6]}


@pytest.mark.parametrize("pack", [bytes, lambda data: gzip.compress(data, 1)])
def test_progress_follows_the_rows_and_not_the_reading_ahead(pack):
    lines = (f"{n},{n * 0.37:0997.2f}\n" for n in range(30_000))
    write({"t": pack("".join(["a,b\n", *lines]).encode())})
    seen = []
    with open_table("t") as table:
        table.observer = type("Seeing", (Observer,), {"rows": lambda _, *told: seen.append(told)})()
        list(table.batches(["a"]))
    rows, done = seen[0]
    assert done == pytest.approx(rows / 30_000, rel=0.25) and done < 0.5


def test_arff_that_declares_no_column_is_refused():
    write({"t.arff": "@relation shops\n@attribute\n\n@data\n1,0.5\n"})
    with pytest.raises(InputError, match="declares no column"):
        read("t.arff")
