"""The flags, each defined once so that it means the same in every command."""

from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Argument, Option


def option(name: str, metavar: str | None, panel: str | None, text: str) -> Any:
    """A flag, in a panel of the help."""
    return Option(name, metavar=metavar, rich_help_panel=panel, help=text, show_default=False)


_DATA = (
    "CSV or the like, JSON, Parquet, Feather, xlsx, ARFF or KEEL: a file, which may be compressed, "
    "a folder, a glob, or - for standard input."
)
Data = Annotated[str, Argument(metavar="DATA", help=_DATA)]
MaybeData = Annotated[str | None, Argument(metavar="[DATA]", help=_DATA, show_default=False)]
MaybeDialect = Annotated[
    str | None, option("--dialect", "NAME", "SQL", "duckdb, postgresql or spark.")
]
MaybeTableName = Annotated[
    str | None, option("--table", "NAME", "SQL", "The table or view that the query reads.")
]
ModelFile = Annotated[Path, Argument(metavar="MODEL", help="A file from fit, calibrate or save.")]
Json = Annotated[bool, option("--json", None, None, "Print the result as JSON, and nothing else.")]
Seed = Annotated[int, option("--seed", "N", None, "Fixes every random choice. Default 0.")]
Folder = Annotated[
    Path, option("--out", "DIR", None, "The report's folder. Default rareodds-COMMAND.")
]
OutModel = Annotated[Path, option("--out", "MODEL", None, "The model file to write.")]
_FORMATS = "The table to write: .csv, .tsv, .jsonl (each also .gz or .zst), .parquet, or -."
OutTable = Annotated[str, option("--out", "FILE", None, _FORMATS)]
MaybeOutTable = Annotated[str | None, option("--out", "FILE", None, _FORMATS)]
Excel = Annotated[
    bool, option("--excel", None, None, "Write a CSV that is safe to open in a spreadsheet.")
]
Columns = Annotated[
    list[str] | None,
    option("--columns", "A,NEW=OLD,...", None, "Pick, order and rename the columns written."),
]
Id = Annotated[str | None, option("--id", "COL", "Columns", "Identifies a row. Never a feature.")]
By = Annotated[
    str | None, option("--by", "COL", "Columns", "Show calibration for each segment or period.")
]
_SCORE = "A model's scores."
Score = Annotated[str, option("--score", "COL", "Columns", _SCORE)]
MaybeScore = Annotated[str | None, option("--score", "COL", "Columns", _SCORE)]
Scores = Annotated[list[str], option("--score", "COL", "Columns", f"{_SCORE} Repeat to compare.")]
Scale = Annotated[
    Literal["probability", "logit"],
    option("--scale", None, "Columns", "What the scores are. Default probability."),
]
_TRAINED = "How the negatives behind the model's scores were sampled."
TrainedRate = Annotated[str, option("--trained-keep-rate", "RATE", "Sampling", _TRAINED)]
MaybeTrainedRate = Annotated[
    str | None, option("--trained-keep-rate", "RATE", "Sampling", _TRAINED)
]
TrainedRates = Annotated[
    list[str] | None,
    option("--trained-keep-rate", "RATE", "Sampling", f"{_TRAINED} Once, or once per --score."),
]
KeepRate = Annotated[
    str | None,
    option(
        "--keep-rate",
        "RATE",
        "Sampling",
        "How these rows' negatives were sampled before they came here. RATE is a number, a "
        "column, or by segment: channel:web=0.01,store=0.1.",
    ),
]
_KEEP = "The share of the negatives to keep."
Keep = Annotated[float | None, option("--keep", "F", "Sampling", _KEEP)]
Keeps = Annotated[list[float] | None, option("--keep", "F", "Sampling", f"{_KEEP} Repeat it.")]
KeepSpec = Annotated[
    str,
    option(
        "--keep", "RATE", "Sampling", f"{_KEEP} A number, a column, or channel:web=0.01,store=0.1."
    ),
]
Ratio = Annotated[
    float | None, option("--ratio", "R", "Sampling", "Negatives to keep per positive.")
]
Sampling = Annotated[
    Literal["auto", "informed", "uniform"],
    option("--sampling", None, "Sampling", "Default auto, which is informed."),
]
Calibration = Annotated[
    Literal["auto", "formula", "platt", "beta", "isotonic", "none"],
    option("--calibration", None, "Model", "How scores become probabilities. Default auto."),
]
Target = Annotated[str, option("--target", "COL", "Columns", "The label.")]
Positive = Annotated[
    str | None,
    option("--positive", "VALUE", "Columns", "The event's label. Default 1, true, or the rarer."),
]
SkipUnlabelled = Annotated[
    bool, option("--skip-unlabelled", None, "Columns", "Leave out, and count, rows with no label.")
]
Weight = Annotated[
    str | None, option("--weight", "COL", "Columns", "Any weight but 1 / keep rate.")
]
Group = Annotated[
    str | None,
    option("--group", "COL", "Columns", "Rows that belong together, such as a customer's."),
]
Drop = Annotated[
    list[str] | None, option("--drop", "COL", "Columns", "A column to ignore. Repeat it.")
]
Tolerance = Annotated[
    float, option("--tolerance", "F", None, "The log loss that may be lost. Default 0.02, or 2%.")
]
Repeats = Annotated[int, option("--repeats", "N", None, "Fits at each rate. Default 3.")]
Reasons = Annotated[
    int | None,
    option("--reasons", "K", "Explaining", "Add the K columns that raised each row's odds most."),
]
Contributions = Annotated[
    bool, option("--contributions", None, "Explaining", "Add each column's part in the log odds.")
]
OnlyFlagged = Annotated[
    bool,
    option(
        "--only-flagged", None, "Explaining", "Explain the flagged rows alone. All are written."
    ),
]
Save = Annotated[Path | None, option("--save", "MODEL", None, "Save the recommended model.")]
Purpose = Annotated[
    str | None, option("--purpose", "TEXT", None, "What the model is for, to open the page with.")
]
MaybeTarget = Annotated[
    str | None, option("--target", "COL", "Columns", "The label. Default the model's own.")
]
NewThreshold = Annotated[
    float | None, option("--threshold", "P", None, "Flag from here on. Default the model's own.")
]
Onnx = Annotated[Path | None, option("--onnx", "FILE", None, "Write an ONNX graph, and no SQL.")]
