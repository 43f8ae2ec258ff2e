"""Every route reads another spelling of a value as it reads the plain one."""

import datetime as dt
import unicodedata
from functools import cache
from itertools import cycle
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from scipy.special import expit

import rareodds as ro
from rareodds._core.time.date_spellings import SPELLINGS, spellings_of
from rareodds._core.time.date_styles import DateStyle
from rareodds._export.sql import cells as sql_cells
from rareodds._export.sql.dialects import DIALECTS
from rareodds._features.feature import Feature
from rareodds._features.spellings.file_spelling import FileSpelling

from helpers import by_onnx, load_table, run

pytestmark = pytest.mark.filterwarnings("ignore:.*(never saw|are missing in)")

ROWS = 3000
CITIES = ["Zürich", "İzmir", "web", "New York"]
NFD = unicodedata.normalize("NFD", "Zürich")
DAY = dt.datetime(2020, 2, 29)
MOMENT = dt.datetime(1999, 12, 31, 23, 59, 58)
LAYOUTS = ["%d/%m/%y", "%d-%b-%y %H:%M", "%Y-%m"]


def serial(moment):
    return (moment - dt.datetime(1899, 12, 30)) / dt.timedelta(days=1)


@cache
def model():
    """A model of a file, in whose score each value of each column leaves a trace."""
    rng = np.random.default_rng(0)
    k = rng.integers(4, size=ROWS)
    moments = [
        dt.datetime(1995, 1, 1) + dt.timedelta(seconds=int(s)) for s in rng.integers(9e8, size=ROWS)
    ]
    amount = rng.uniform(0, 2000, ROWS).round(1)
    columns = {
        "city": ["wEB." if row == 0 else CITIES[each] for row, each in enumerate(k)],
        "is_new": rng.choice(["true", "false"], ROWS),
        "day": [f"{moment:%Y%m%d}" for moment in moments],
        "moment": [f"{moment:%Y%m%d%H%M%S}" for moment in rng.permutation(moments)],
        "created_at": [int(serial(moment)) for moment in rng.permutation(moments)],
        "born": [
            f"{moment.replace(day=20, year=moment.year - 45):{layout}}"
            for moment, layout in zip(rng.permutation(moments), cycle(LAYOUTS))
        ],
        "amount": ["-999" if each < 200 else str(each).replace(".", ",") for each in amount],
        "y": (rng.random(ROWS) < expit(k / 2 - 3 + (amount < 200))).astype(int),
    }
    lines = [columns, *zip(*columns.values(), strict=True)]
    Path("t.csv").write_text("\n".join(";".join(map(str, line)) for line in lines), "utf-8")
    marks = ["--missing", "-999", "--missing", "unknown", "--missing", "1900-01-01"]
    run("fit", "t.csv", "--target", "y", "--model", "logistic", *marks, "--out", "m")
    return ro.load("m")


PLAIN = {
    "city": "web",
    "is_new": True,
    "day": DAY,
    "moment": MOMENT,
    "created_at": DAY,
    "born": dt.datetime(1952, 4, 7),
    "amount": 12.5,
}
# Each is a table's columns, in which each cell stands beside its plain value.
AS_NUMBERS = {
    "city": [
        ("WEB", "web"),
        ("Web.", "web"),
        ("wEB.", "web"),
        (" ｗｅｂ", "web"),
        (NFD, "Zürich"),
        ("ZÜRICH", "Zürich"),
        ("İzmir", "İzmir"),
        ("new york", "New York"),
        ("webs", None),
    ],
    "day": [
        (20200229, DAY),
        (20210229, None),
        (0, None),
        (99999999, None),
        (20201301, None),
        (-999, None),
        (None, None),
    ],
    "moment": [
        (19991231235958.0, MOMENT),
        (19991231240000.0, None),
        (np.nan, None),
        (np.inf, None),
    ],
    "created_at": [(serial(DAY), DAY), (serial(MOMENT), MOMENT), (0, None), (99999999, None)],
    "born": [(dt.date(1952, 4, 7), PLAIN["born"]), (dt.date(1900, 1, 1), None)],
    "amount": [(-999, None), (999, 999.0), (None, None)],
}
AS_TEXT = {
    "is_new": [
        ("true", True),
        ("False", False),
        (" TRUE ", True),
        ("", None),
        ("unknown", None),
    ],
    "day": [("20200229", DAY), ("2020-02-29", DAY), ("Unknown", None), ("0", None), ("", None)],
    "moment": [("1999-12-31 23:59:58", MOMENT), ("2000-01-01T00:59:58+01:00", MOMENT)],
    "born": [
        *((text, PLAIN["born"]) for text in ("1952-04-07", " 7/4/52", "07-APR-52")),
        ("31/12/99 11:59:58 PM", MOMENT),
        ("1960-06", dt.datetime(1960, 6, 1)),
        *((text, None) for text in ("UNKNOWN", "-999", None)),
    ],
    "amount": [("12.5", 12.5), ("-999.0", None), (" unknown", None), ("", None)],
}
AS_DATES = {
    "day": [(DAY.date(), DAY), (None, None)],
    "moment": [(MOMENT.replace(tzinfo=dt.UTC), MOMENT)],
    "created_at": [(MOMENT, MOMENT)],
    "born": [(MOMENT.replace(tzinfo=dt.UTC), MOMENT)],
}
EVERY_WAY = pytest.mark.parametrize(
    "cells", [AS_NUMBERS, AS_TEXT, AS_DATES], ids=["numbers", "text", "dates"]
)


def spelled(cells):
    """Return a table of these cells, and the probabilities of their plain values."""
    pairs = {name: [(value, value)] for name, value in PLAIN.items()} | cells
    rows = [{name: each[row % len(each)] for name, each in pairs.items()} for row in range(20)]
    table, plain = (
        pa.Table.from_pylist([{name: pair[side] for name, pair in row.items()} for row in rows])
        for side in (0, 1)
    )
    return table.append_column("n", pa.array(range(20))), model().predict_proba(plain)[:, 1]


def query(engine):
    return ro.to_sql(model(), dialect=engine.dialect, table="payments")


@EVERY_WAY
def test_tables_records_files_and_explanations(cells):
    table, p = spelled(cells)
    for X in (table, table.to_pandas(), table.to_pylist()):
        np.testing.assert_allclose(model().predict_proba(X)[:, 1], p, rtol=1e-9)
        explanation = ro.explain(model(), X)
        np.testing.assert_allclose(expit(explanation.base + explanation.values.sum(axis=1)), p)
    ro.save(model(), "m")
    pq.write_table(table, "t.parquet")
    run("predict", "m", "t.parquet", "--columns", "probability", "--out", "p.parquet")
    np.testing.assert_allclose(load_table("p.parquet")["probability"], p, rtol=1e-9)


@EVERY_WAY
def test_sql(engine, cells):
    table, p = spelled(cells)
    np.testing.assert_allclose(engine(query(engine), table).sort_by("n")["probability"], p, 1e-9)


@EVERY_WAY
def test_the_executors_of_spark(spark, cells):
    table, p = spelled(cells)
    pq.write_table(table, "t.parquet")
    scored = ro.spark.predict(spark.read.parquet(str(Path("t.parquet").resolve())), model())
    np.testing.assert_allclose(scored.toArrow().sort_by("n")["probability"], p, rtol=1e-9)


def test_onnx():
    table, p = spelled(AS_NUMBERS)
    np.testing.assert_allclose(by_onnx(ro.to_onnx(model()), table)["probability"], p, rtol=1e-9)


@pytest.mark.parametrize(("name", "text"), [("born", "04/31/52"), ("amount", "1.234")])
def test_sql_stops_at_text_that_it_might_misread(engine, name, text):
    table, _ = spelled({name: [(text, PLAIN[name])]})
    with pytest.raises(Exception, match=f"cast {name} to a"):
        engine(query(engine), table)


CLOCKS = [
    "",
    " 9:30",
    "T23:59:58.9Z",
    ", 12:05 AM",
    " 12.05.07 pm",
    ":09:30:00 -05:30",
    " 24:00+01",
]
FURTHER_DAYS = [
    *("29/02/2024", "1-2-0001", "31/12/9999", "01.02.30", "01.02.31", "25/01/31", "2025/1/2"),
    *("Fri|31st Sept 25", "Mon, 2nd APRIL 1900", "2020-W53-7", "2021W01", "2027-W01-1", "Dec '99"),
]
NO_DATES = ["29/02/2023", "1/2-2025", "1/2/3", "2025-13", "2021-W53-1", "|9|30||||2025-01", "soon"]


@pytest.mark.parametrize("engine", ["duckdb", "postgresql"], indirect=True)
@pytest.mark.parametrize("order", ["dmy", "mdy", "ymd"])
def test_sql_reads_every_spelling_to_the_second(engine, order):
    sql, style = DIALECTS[engine.dialect], DateStyle(order, 2030)
    texts = [day + clock for day in [*SPELLINGS, *FURTHER_DAYS] for clock in CLOCKS]
    texts += ["20250131T093000", "2025-01-31T09Z", "Fri Jan 31 09:30:00 UTC 2025"]
    assert set(spellings_of(texts)) >= set(SPELLINGS)
    spelling = FileSpelling((), False, order, 2030, spellings_of(texts))
    stages, seconds = sql_cells.seconds(sql, Feature("at", "datetime", spelling=spelling), "key")
    query = sql.query("payments", stages, {"seconds": seconds})
    dates = [text for text in texts if not np.isnan(style.seconds_of(text))]
    assert len(dates) > 150
    rows = engine(query, pa.table({"at": dates})).to_pylist()
    assert {row["at"]: row["seconds"] for row in rows} == {t: style.seconds_of(t) for t in dates}
    for text in NO_DATES if order == "dmy" else ():
        with pytest.raises(Exception, match="cast at to a date"):
            engine(query, pa.table({"at": [text]}))


def test_text_is_read_in_the_order_and_the_century_of_the_training_file():
    moments = {
        "01/02/2025": dt.datetime(2025, 2, 1),
        "07-Apr-52": PLAIN["born"],
        "07/04/52": PLAIN["born"],
    }
    table, p = spelled({"born": list(moments.items())})
    for X in (table, table.to_pandas(), table.to_pylist()):
        np.testing.assert_allclose(model().predict_proba(X)[:, 1], p, rtol=1e-9)
    with pytest.raises(ValueError, match="order dmy in training"):
        model().predict_proba(PLAIN | {"born": "01/31/2025"})


@pytest.mark.parametrize("text", ["1.234", "1.234,5", "12%", "$5"])
def test_a_record_refuses_a_number_that_it_might_misread(text):
    with pytest.raises(ValueError, match="'amount'"):
        model().predict_proba(PLAIN | {"amount": text})
