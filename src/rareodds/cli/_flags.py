"""The flags, each defined once so that it means the same in every command."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Argument, Option


def _option(name: str, metavar: str | None, panel: str | None, text: str) -> Any:
    return Option(name, metavar=metavar, rich_help_panel=panel, help=text, show_default=False)


_DATA = "CSV, TSV, JSON Lines, xlsx, Parquet (a file, folder or glob), or - for standard input."
Data = Annotated[str, Argument(metavar="DATA", help=_DATA)]
MaybeData = Annotated[str | None, Argument(metavar="[DATA]", help=_DATA, show_default=False)]
_DIALECT = _option("--dialect", "NAME", "SQL", "duckdb, postgresql or spark.")
_TABLE = _option("--table", "NAME", "SQL", "The table or view that the query reads.")
Dialect = Annotated[str, _DIALECT]
MaybeDialect = Annotated[str | None, _DIALECT]
TableName = Annotated[str, _TABLE]
MaybeTableName = Annotated[str | None, _TABLE]
ModelFile = Annotated[Path, Argument(metavar="MODEL", help="A file from fit, calibrate or save.")]
Json = Annotated[bool, _option("--json", None, None, "Print the result as JSON, and nothing else.")]
Seed = Annotated[int, _option("--seed", "N", None, "Fixes every random choice. Default 0.")]
Folder = Annotated[
    Path, _option("--out", "DIR", None, "The report's folder. Default rareodds-COMMAND.")
]
OutModel = Annotated[Path, _option("--out", "MODEL", None, "The model file to write.")]
_FORMATS = "The table to write: .csv, .tsv, .jsonl (each also .gz or .zst), .parquet, or -."
OutTable = Annotated[str, _option("--out", "FILE", None, _FORMATS)]
MaybeOutTable = Annotated[str | None, _option("--out", "FILE", None, _FORMATS)]
Excel = Annotated[
    bool, _option("--excel", None, None, "Write a CSV that is safe to open in a spreadsheet.")
]
Columns = Annotated[
    list[str] | None,
    _option("--columns", "A,NEW=OLD,...", None, "Pick, order and rename the columns written."),
]
Id = Annotated[str | None, _option("--id", "COL", "Columns", "Identifies a row. Never a feature.")]
By = Annotated[
    str | None, _option("--by", "COL", "Columns", "Show calibration for each segment or period.")
]
_SCORE = "A model's scores."
Score = Annotated[str, _option("--score", "COL", "Columns", _SCORE)]
MaybeScore = Annotated[str | None, _option("--score", "COL", "Columns", _SCORE)]
Scores = Annotated[list[str], _option("--score", "COL", "Columns", f"{_SCORE} Repeat to compare.")]
Scale = Annotated[
    Literal["probability", "logit"],
    _option("--scale", None, "Columns", "What the scores are. Default probability."),
]
_TRAINED = "How the negatives behind the model's scores were sampled."
TrainedRate = Annotated[str, _option("--trained-keep-rate", "RATE", "Sampling", _TRAINED)]
MaybeTrainedRate = Annotated[
    str | None, _option("--trained-keep-rate", "RATE", "Sampling", _TRAINED)
]
TrainedRates = Annotated[
    list[str] | None,
    _option("--trained-keep-rate", "RATE", "Sampling", f"{_TRAINED} Once, or once per --score."),
]
KeepRate = Annotated[
    str | None,
    _option(
        "--keep-rate",
        "RATE",
        "Sampling",
        "How these rows' negatives were sampled before they came here. RATE is a number, a "
        "column, or by segment: channel:web=0.01,store=0.1.",
    ),
]
_KEEP = "The share of the negatives to keep."
Keep = Annotated[float | None, _option("--keep", "F", "Sampling", _KEEP)]
Keeps = Annotated[list[float] | None, _option("--keep", "F", "Sampling", f"{_KEEP} Repeat it.")]
KeepSpec = Annotated[
    str,
    _option(
        "--keep", "RATE", "Sampling", f"{_KEEP} A number, a column, or channel:web=0.01,store=0.1."
    ),
]
Ratio = Annotated[
    float | None, _option("--ratio", "R", "Sampling", "Negatives to keep per positive.")
]
Sampling = Annotated[
    Literal["auto", "informed", "uniform"],
    _option("--sampling", None, "Sampling", "Default auto, which is informed."),
]
Calibration = Annotated[
    Literal["auto", "formula", "platt", "beta", "isotonic", "none"],
    _option("--calibration", None, "Model", "How scores become probabilities. Default auto."),
]
Target = Annotated[str, _option("--target", "COL", "Columns", "The label.")]
Positive = Annotated[
    str | None,
    _option("--positive", "VALUE", "Columns", "The event's label. Default 1, true, or the rarer."),
]
SkipUnlabelled = Annotated[
    bool, _option("--skip-unlabelled", None, "Columns", "Leave out, and count, rows with no label.")
]
Tolerance = Annotated[
    float, _option("--tolerance", "F", None, "The log loss that may be lost. Default 0.02, or 2%.")
]
Repeats = Annotated[int, _option("--repeats", "N", None, "Fits at each rate. Default 3.")]


@dataclass(frozen=True)
class Outcome:
    """The label, and what else is known about each row."""

    target: Target
    positive: Positive = None
    skip_unlabelled: SkipUnlabelled = False
    keep_rate: KeepRate = None
    prevalence: Annotated[
        float | None,
        _option("--prevalence", "P", "Sampling", "The true base rate, in place of --keep-rate."),
    ] = None
    weight: Annotated[
        str | None, _option("--weight", "COL", "Columns", "Any weight but 1 / keep rate.")
    ] = None
    group: Annotated[
        str | None,
        _option("--group", "COL", "Columns", "Rows that belong together, such as a customer's."),
    ] = None
    time: Annotated[
        str | None, _option("--time", "COL", "Columns", "When each row happened. Splits follow it.")
    ] = None
    until: Annotated[
        str | None,
        _option(
            "--until",
            "WHEN",
            "Columns",
            "Leave out rows from this time on: their labels are not in.",
        ),
    ] = None
    drop: Annotated[
        list[str] | None, _option("--drop", "COL", "Columns", "A column to ignore. Repeat it.")
    ] = None


@dataclass(frozen=True)
class Learning:
    """The learner and its features."""

    model: Annotated[
        Literal["boost", "forest"], _option("--model", None, "Model", "The learner. Default boost.")
    ] = "boost"
    param: Annotated[
        list[str] | None,
        _option("--param", "K=V", "Model", "A parameter of the learner. Repeat it."),
    ] = None
    categorical: Annotated[
        list[str] | None,
        _option("--categorical", "COL", "Columns", "Numbers that are really codes. Repeat it."),
    ] = None
    id: Id = None
    gap: Annotated[
        str | None,
        _option(
            "--gap", "LENGTH", "Splits", "How long labels take, such as 30d. Splits leave it out."
        ),
    ] = None
    seed: Seed = 0
    memory: Annotated[
        str | None,
        _option(
            "--memory", "SIZE", None, "The memory to plan for, such as 4GB. Default what is free."
        ),
    ] = None


@dataclass(frozen=True)
class Testing:
    """The test rows."""

    test_size: Annotated[
        float | None, _option("--test-size", "F", "Splits", "The share of test rows. Default 0.25.")
    ] = None
    test: Annotated[
        str | None, _option("--test", "FILE", "Splits", "A separate file of test rows.")
    ] = None
    test_from: Annotated[
        str | None,
        _option("--test-from", "WHEN", "Splits", "With --time, where the test period starts."),
    ] = None
    skip_full: Annotated[
        bool, _option("--skip-full", None, "Model", "Leave out the slow fits on all rows.")
    ] = False


def _deciding(name: str, metavar: str, text: str) -> Any:
    return _option(name, metavar, "Threshold", text)


@dataclass(frozen=True)
class Deciding:
    """The threshold, or the rule that chooses it."""

    threshold: Annotated[
        list[float] | None,
        _deciding("--threshold", "P", "A fixed threshold. A study takes several."),
    ] = None
    max_f: Annotated[float | None, _deciding("--max-f", "BETA", "The best F-beta; 1 is F1.")] = None
    min_precision: Annotated[
        float | None, _deciding("--min-precision", "P", "A precision floor.")
    ] = None
    confidence: Annotated[
        float | None,
        _deciding("--confidence", "P", "Make the precision floor hold this surely, such as 0.9."),
    ] = None
    min_recall: Annotated[float | None, _deciding("--min-recall", "P", "A recall floor.")] = None
    alert_rate: Annotated[
        float | None, _deciding("--alert-rate", "F", "The share of rows that may be flagged.")
    ] = None
    alerts: Annotated[
        float | None, _deciding("--alerts", "N", "The alerts that can be reviewed.")
    ] = None
    per: Annotated[
        str | None,
        _deciding(
            "--per", "PERIOD", "For --alerts: hour, day, week or month of --time, or a column."
        ),
    ] = None
    cost_fp: Annotated[
        str | None,
        _deciding("--cost-fp", "COST", "The cost of a false alert: a number or a column."),
    ] = None
    cost_fn: Annotated[
        str | None,
        _deciding("--cost-fn", "COST", "The cost of a missed event: a number or a column."),
    ] = None


def _reading(name: str, metavar: str | None, text: str) -> Any:
    return _option(name, metavar, "Reading (detected unless given)", text)


@dataclass(frozen=True)
class Reading:
    """What detection can't always tell about a file."""

    delimiter: Annotated[
        str | None, _reading("--delimiter", "CHAR", "What parts the cells, or tab.")
    ] = None
    decimal: Annotated[
        Literal[".", ","] | None, _reading("--decimal", None, "The decimal mark.")
    ] = None
    encoding: Annotated[str | None, _reading("--encoding", "NAME", "Such as cp1252 or cp932.")] = (
        None
    )
    header: Annotated[
        bool | None, _reading("--header/--no-header", None, "Whether the table has column names.")
    ] = None
    date_order: Annotated[
        Literal["dmy", "mdy", "ymd"] | None,
        _reading("--date-order", None, "How to read 01/02/2025."),
    ] = None
    sheet: Annotated[str | None, _reading("--sheet", "NAME", "The sheet of a workbook.")] = None
    batch_rows: Annotated[
        int | None, _reading("--batch-rows", "N", "Read smaller batches. No result depends on it.")
    ] = None
