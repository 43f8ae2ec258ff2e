"""``rareodds history``."""

import shlex
from typing import TYPE_CHECKING, Annotated

from rareodds._support.errors import InputError
from rareodds.cli import _flags as flags
from rareodds.cli._console import (
    STANDARD_OUTPUT,
    print_result,
    print_sql,
    print_table_summary,
    showing_progress,
)
from rareodds.cli._flag_groups import ReadingFlags
from rareodds.cli._flags import COLUMNS, flag

if TYPE_CHECKING:
    from rareodds._commands.history.command import HistoryOptions, HistorySummary

_By = Annotated[
    list[str],
    flag(
        "--by COL",
        "The column of an entity's ids, such as a card's. Repeat the flag for several. "
        "A combination is written as card+terminal.",
        COLUMNS,
    ),
]
_Time = Annotated[str, flag("--time COL", "The column that says when each row happened.", COLUMNS)]
_Target = Annotated[
    str | None,
    flag("--target COL", "The column of labels, for the known events. It needs --gap.", COLUMNS),
]
_Gap = Annotated[
    str | None,
    flag(
        "--gap LENGTH",
        "The time that labels take to arrive, such as 7d. A row sees no younger label.",
        COLUMNS,
    ),
]
_Amount = Annotated[
    list[str] | None,
    flag(
        "--amount COL",
        "Compare this number with the entity's earlier ones. Repeat the flag for several.",
        COLUMNS,
    ),
]
_Windows = Annotated[
    str | None,
    flag("--windows LENGTHS", "How far back the columns look. The default is 1d,7d,30d."),
]
_Past = Annotated[
    str | None,
    flag(
        "--past FILE",
        "Count these earlier rows too, without writing them. DATA then needs no labels.",
    ),
]
_Memory = Annotated[
    str | None,
    flag(
        "--memory SIZE",
        "The memory to plan for. A table that needs more is sorted on disk. The default is the "
        "memory that is free, up to 2GB.",
    ),
]


def history(
    by: _By,
    time: _Time,
    reading_flags: ReadingFlags,
    data: flags.OptionalData = None,
    out: flags.OptionalOutTable = None,
    target: _Target = None,
    gap: _Gap = None,
    positive: flags.Positive = None,
    amount: _Amount = None,
    windows: _Windows = None,
    past: _Past = None,
    memory: _Memory = None,
    dialect: flags.Dialect = None,
    table: flags.TableName = None,
    excel: flags.Excel = False,
    as_json: flags.Json = False,
) -> None:
    """Add what was known of each row's card, device or patient, or print the SQL that adds it."""
    from rareodds._commands.history.command import HistoryOptions, history_file, query_for
    from rareodds._features.history.definition import DEFAULT_WINDOWS
    from rareodds._files.writing.output import Output

    windows = ",".join(DEFAULT_WINDOWS) if windows is None else windows
    options = HistoryOptions(by, time, windows, amount or (), target, gap, positive, memory)
    if dialect and table and not (data or out or past):
        print_sql(query_for(options, dialect, table))
        return
    if dialect or table or not data or not out:
        raise InputError(
            "history either writes a file or prints a query.",
            "Give DATA and --out, or else --dialect and --table. A query takes no --past, since "
            "its table holds the earlier rows too.",
        )

    with showing_progress() as observer:
        data_file = reading_flags.data_file(data, observer)
        summary = history_file(data_file, options, Output(out, excel), past)
    print_table_summary(out, _what_was_added(summary), summary, as_json)
    if out != STANDARD_OUTPUT and not as_json:
        print_result(f"Next: {_next_command(options, out, has_past=past is not None)}")


def _what_was_added(summary: "HistorySummary") -> str:
    definition = summary.definition
    entities = ", and by ".join(" with ".join(entity) for entity in definition.entities)
    lines = [f"Added {len(summary.columns)} columns to {summary.rows:,} rows, by {entities}."]
    for name, rows in summary.missing_ids.items():
        if rows:
            lines.append(f"{name} is empty in {rows:,} of the rows, and so is its history there.")
    if summary.past_rows:
        lines.append(f"They also count the {summary.past_rows:,} rows of the past.")
    if definition.gap is None:
        lines.append("They use no labels. For each entity's known events, add --target and --gap.")
    else:
        age = f"at least {definition.gap.in_words} old" if definition.gap.ticks else "earlier"
        lines.append(
            f"A row sees the labels that are {age}. The event's label is {summary.pos_label!r}, "
            f"which {summary.events:,} rows have."
        )
    return "\n".join(lines)


def _next_command(options: "HistoryOptions", out: str, has_past: bool) -> str:
    """Rows that were given a past are new ones, which a model is to score."""
    if has_past:
        return shlex.join(["rareodds", "predict", "MODEL", out, "--out", "scored.csv"])
    words = ["rareodds", "fit", out, "--target", options.target or "COL", "--time", options.time]
    if options.gap is not None:
        words += ["--gap", options.gap]
    if options.positive is not None:
        words += ["--positive", options.positive]
    return shlex.join([*words, "--out", "model.rareodds"])
