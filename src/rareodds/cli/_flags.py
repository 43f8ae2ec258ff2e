"""The single flags that commands share, each defined once so that it means the same in all.

A flag is an annotated type, which a command uses as the type of a parameter. Its default stands
in that command's signature. The flags that come in groups are in `_flag_groups` and `_rule_flags`,
and a flag that only one command takes is in that command's file.
"""

from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Argument, Option

# These are the titles of the help's panels. A flag with no panel is listed under "Options".
COLUMNS = "Columns"
EXPLAINING = "Explaining"
MODEL = "Model"
READING = "Reading (detected unless given)"
SAMPLING = "Sampling"
SPLITS = "Splits"
SQL = "SQL"
THRESHOLD = "Threshold"


def flag(usage: str, help_text: str, panel: str | None = None) -> Any:
    """Return Typer's description of a flag, from its usage such as "--seed N" or "--json"."""
    name, _, placeholder = usage.partition(" ")
    # The help text states the default in words, which "None" would not.
    return Option(
        name, metavar=placeholder or None, help=help_text, rich_help_panel=panel, show_default=False
    )


# What a command reads.

_DATA_HELP = (
    "The table to read. Give a file, which may be compressed, a folder, a glob, or - for "
    "standard input. It may be CSV or the like, JSON, Parquet, Feather, xlsx, ARFF or KEEL."
)
Data = Annotated[str, Argument(metavar="DATA", help=_DATA_HELP)]
OptionalData = Annotated[
    str | None, Argument(metavar="[DATA]", help=_DATA_HELP, show_default=False)
]
ModelFile = Annotated[
    Path,
    Argument(
        metavar="MODEL", help="The model file to read, such as one that fit or calibrate wrote."
    ),
]

# What a command writes.

Json = Annotated[bool, flag("--json", "Print the result as JSON, and nothing else.")]
OutFolder = Annotated[
    Path, flag("--out DIR", "The folder to write the report to. The default is rareodds-COMMAND.")
]
OutModel = Annotated[Path, flag("--out MODEL", "The model file to write.")]
_OUT_TABLE_HELP = (
    "The table to write, or - for standard output. Its name ends in .parquet, or else in "
    ".csv, .tsv or .jsonl, which .gz or .zst may follow."
)
OutTable = Annotated[str, flag("--out FILE", _OUT_TABLE_HELP)]
OptionalOutTable = Annotated[str | None, flag("--out FILE", _OUT_TABLE_HELP)]
Excel = Annotated[bool, flag("--excel", "Write a CSV file that is safe to open in a spreadsheet.")]
Columns = Annotated[
    list[str] | None,
    flag("--columns A,NEW=OLD,...", "Pick, order and rename the columns that are written."),
]
Dialect = Annotated[
    str | None,
    flag("--dialect NAME", "The dialect of SQL to write: duckdb, postgresql or spark.", SQL),
]
TableName = Annotated[
    str | None, flag("--table NAME", "The table or view that the query reads.", SQL)
]

# The roles of columns.

Target = Annotated[str, flag("--target COL", "The column of labels, or of counts.", COLUMNS)]
Exposure = Annotated[
    str | None,
    flag(
        "--exposure COL",
        "The column of each row's exposure, such as policy years, or one number for all rows. "
        "The target is then a count.",
        COLUMNS,
    ),
]
RememberedExposure = Annotated[
    str | None,
    flag(
        "--exposure COL",
        "For a model of counts: the column of each row's exposure, or one number for all rows. "
        "The default is the model's column.",
        COLUMNS,
    ),
]
Positive = Annotated[
    str | None,
    flag(
        "--positive VALUE",
        "The event's label. The default is 1 or true, and otherwise the rarer of two labels.",
        COLUMNS,
    ),
]
SkipUnlabelled = Annotated[
    bool,
    flag(
        "--skip-unlabelled",
        "Leave out the rows that have no label or count, and count them.",
        COLUMNS,
    ),
]
Id = Annotated[
    str | None,
    flag("--id COL", "The column that identifies a row. It is never a feature.", COLUMNS),
]
Weight = Annotated[
    str | None,
    flag(
        "--weight COL",
        "The column of each row's weight. For weights of 1 / keep rate, use --keep-rate instead.",
        COLUMNS,
    ),
]
Group = Annotated[
    str | None,
    flag(
        "--group COL",
        "The column that says which rows belong together, such as those of one customer.",
        COLUMNS,
    ),
]
SeveralBy = Annotated[
    list[str] | None,
    flag(
        "--by COL",
        "Also give the figures in each subgroup of this column, and warn of any that is served "
        "worse. Repeat the flag for several columns.",
        COLUMNS,
    ),
]

# Late labels, and the calendar.

_GAP_HELP = (
    "The time that labels take to arrive, such as 30d. Younger rows are pending, and are set "
    "aside. It needs --time."
)
Gap = Annotated[str | None, flag("--gap LENGTH", _GAP_HELP, COLUMNS)]
RememberedGap = Annotated[
    str | None,
    flag("--gap LENGTH", f"{_GAP_HELP} The default is the model's, and none uses all.", COLUMNS),
]
AsOf = Annotated[
    str | None,
    flag(
        "--as-of WHEN",
        "When the labels were read, which the gap is counted back from. The default is the "
        "latest row's time.",
        COLUMNS,
    ),
]
TimeZone = Annotated[
    str | None,
    flag(
        "--time-zone NAME",
        "The zone whose days, weeks and months count, such as America/New_York. The default is "
        "the model's if there is one, and else the time column's.",
        COLUMNS,
    ),
]

# The scores of another model.

_SCORE_HELP = "The column that holds a model's scores."
Score = Annotated[str, flag("--score COL", _SCORE_HELP, COLUMNS)]
OptionalScore = Annotated[str | None, flag("--score COL", _SCORE_HELP, COLUMNS)]
Scale = Annotated[
    Literal["probability", "logit"],
    flag("--scale", "What the scores are. The default is probability.", COLUMNS),
]
_TRAINED_KEEP_RATE_HELP = "The keep rate of the rows on which the scores' model was trained."
TrainedKeepRate = Annotated[
    str, flag("--trained-keep-rate RATE", _TRAINED_KEEP_RATE_HELP, SAMPLING)
]
OptionalTrainedKeepRate = Annotated[
    str | None, flag("--trained-keep-rate RATE", _TRAINED_KEEP_RATE_HELP, SAMPLING)
]
SeveralTrainedKeepRates = Annotated[
    list[str] | None,
    flag(
        "--trained-keep-rate RATE",
        f"{_TRAINED_KEEP_RATE_HELP} Give it once for all scores, or once for each --score.",
        SAMPLING,
    ),
]

# Sampling and calibrating.

_RATE_HELP = (
    "RATE is a number, a column, or a rate for each segment, as in channel:web=0.01,store=0.1."
)
KeepRate = Annotated[
    str | None,
    flag(
        "--keep-rate RATE",
        f"The keep rate at which these rows were sampled before they came here. {_RATE_HELP}",
        SAMPLING,
    ),
]
_KEEP_HELP = "The share of the negatives to keep."
Keep = Annotated[float | None, flag("--keep F", _KEEP_HELP, SAMPLING)]
SeveralKeeps = Annotated[
    list[float] | None,
    flag("--keep F", f"{_KEEP_HELP} Repeat the flag for each share to try.", SAMPLING),
]
KeepAsRate = Annotated[str, flag("--keep RATE", f"{_KEEP_HELP} {_RATE_HELP}", SAMPLING)]
Ratio = Annotated[
    float | None,
    flag(
        "--ratio R", "The number of negatives to keep for each event, in place of --keep.", SAMPLING
    ),
]
Sampling = Annotated[
    Literal["auto", "informed", "uniform"],
    flag(
        "--sampling",
        "The kind of sample to draw. The default is auto, which is informed.",
        SAMPLING,
    ),
]
Calibration = Annotated[
    Literal["auto", "formula", "platt", "beta", "isotonic", "none"],
    flag(
        "--calibration",
        "The curve that turns scores into probabilities. The default is auto.",
        MODEL,
    ),
]
Seed = Annotated[int, flag("--seed N", "The seed of every random choice. The default is 0.")]
TopBy = Annotated[
    str | None,
    flag(
        "--top-by COL",
        "Let --top count this column's entities, such as cards, in place of rows.",
        THRESHOLD,
    ),
]
