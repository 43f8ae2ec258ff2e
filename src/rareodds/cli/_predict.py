"""``rareodds predict``."""

from typing import TYPE_CHECKING, Annotated

from rareodds.cli import _flags as flags
from rareodds.cli._console import print_table_summary, showing_progress
from rareodds.cli._flag_groups import ReadingFlags
from rareodds.cli._flags import EXPLAINING, flag
from rareodds.cli._titles_flag import TitlesFile

if TYPE_CHECKING:
    from rareodds._commands.predict import PredictSummary
    from rareodds._commands.predicting.rates import RateSummary

_CAP = "Hard cap"

_Threshold = Annotated[
    float | None,
    flag(
        "--threshold P",
        "Flag the rows from this probability on. The default is the model's threshold.",
    ),
]
_Top = Annotated[
    int | None,
    flag(
        "--top K",
        "Flag the K highest rows of each period in place of the model's threshold, and add their "
        "rank. Of tied rows, the first in the file wins. With --threshold, flag none below it.",
        _CAP,
    ),
]
_Per = Annotated[
    str | None,
    flag(
        "--per PERIOD",
        "The period of --top: hour, day, week, month or a column. The default is the whole file.",
        _CAP,
    ),
]
_TopBy = Annotated[
    str | None,
    flag(
        "--top-by COL",
        "Let --top count this column's entities, such as cards. Each has at most one alert in a "
        "period, on its highest row.",
        _CAP,
    ),
]
_Time = Annotated[
    str | None,
    flag("--time COL", "The column of times that --per follows. The default is the model's.", _CAP),
]
_Reasons = Annotated[
    int | None,
    flag("--reasons K", "Add the K columns that raised each row's odds or rate most.", EXPLAINING),
]
_Contributions = Annotated[
    bool,
    flag(
        "--contributions",
        "Add every column's contribution to each row's logit or log rate.",
        EXPLAINING,
    ),
]
_OnlyFlagged = Annotated[
    bool,
    flag(
        "--only-flagged", "Explain only the flagged rows. All rows are still written.", EXPLAINING
    ),
]


def predict(
    model: flags.ModelFile,
    data: flags.Data,
    out: flags.OutTable,
    reading_flags: ReadingFlags,
    threshold: _Threshold = None,
    top: _Top = None,
    per: _Per = None,
    top_by: _TopBy = None,
    time: _Time = None,
    time_zone: flags.TimeZone = None,
    columns: flags.Columns = None,
    exposure: flags.RememberedExposure = None,
    score: flags.OptionalScore = None,
    trained_keep_rate: flags.OptionalTrainedKeepRate = None,
    reasons: _Reasons = None,
    titles: TitlesFile = None,
    contributions: _Contributions = False,
    only_flagged: _OnlyFlagged = False,
    excel: flags.Excel = False,
    as_json: flags.Json = False,
) -> None:
    """Add the columns probability and flagged to a table, or rate and expected for counts."""
    from rareodds._commands.predict import predict_file
    from rareodds._commands.predicting.explained import Explaining
    from rareodds._commands.predicting.hard_cap import HardCap
    from rareodds._commands.predicting.rates import RateSummary
    from rareodds._files.writing.output import Output

    explaining = Explaining(reasons, contributions, only_flagged)
    cap = HardCap.of(top, per, top_by, time, time_zone)
    with showing_progress() as observer:
        data_file = reading_flags.data_file(data, observer)
        output = Output(out, excel)
        summary = predict_file(
            model,
            data_file,
            output,
            columns,
            score,
            trained_keep_rate,
            explaining,
            threshold,
            cap,
            exposure,
            titles,
        )

    sentence = _of_rates(summary) if isinstance(summary, RateSummary) else _of_alerts(summary)
    print_table_summary(out, sentence, summary, as_json)


def _of_rates(summary: "RateSummary") -> str:
    sentence = f"Gave {summary.rows:,} rows their rate for one unit of exposure."
    if summary.expected is None:
        return f"{sentence} For expected counts too, give the rows' --exposure."
    return (
        f"{sentence} In their exposure of {summary.exposure:,.1f}, {summary.expected:,.1f} events "
        "are expected."
    )


def _of_alerts(summary: "PredictSummary") -> str:
    return (
        f"Flagged {summary.flagged:,} of {summary.rows:,} rows{_under_cap(summary)}. "
        f"The event's label is {summary.pos_label!r}."
    )


def _under_cap(summary: "PredictSummary") -> str:
    """Say how a cap has chosen the alerts, as the end of a sentence. Without one, say nothing."""
    from rareodds._core.thresholds.text import threshold_text

    top = summary.top
    if top is None:
        return ""
    text = f": the top {top.k:,} by {top.ranked_by.replace('_', ' ')}"
    if top.per:
        text += f" of each {top.per}"
    if top.by:
        text += f", with at most one row of each {top.by}"
    if summary.threshold:
        text += f", and none below {threshold_text(summary.threshold)}"
    return text
