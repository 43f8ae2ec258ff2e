"""``rareodds predict``."""

from rareodds.cli import _flags as f
from rareodds.cli._console import progress, say_written
from rareodds.cli._flag_groups import ReadingFlags


def predict(
    model: f.ModelFile,
    data: f.Data,
    out: f.OutTable,
    reading: ReadingFlags,
    threshold: f.NewThreshold = None,
    columns: f.Columns = None,
    score: f.MaybeScore = None,
    trained_keep_rate: f.MaybeTrainedRate = None,
    reasons: f.Reasons = None,
    contributions: f.Contributions = False,
    only_flagged: f.OnlyFlagged = False,
    excel: f.Excel = False,
    json: f.Json = False,
) -> None:
    """Add probability and flagged to every row, and if asked the reasons for them."""
    from rareodds._files.writing import Output
    from rareodds._workflows.on_files.explained import Explaining
    from rareodds._workflows.on_files.predict import predict_file

    explaining = Explaining(reasons, contributions, only_flagged)
    with progress() as observer:
        file = reading.file(data, observer)
        output = Output(out, excel)
        done = predict_file(
            model, file, output, columns, score, trained_keep_rate, explaining, threshold
        )
    line = f"Flagged {done.flagged:,} of {done.rows:,} rows as the event {done.pos_label!r}."
    say_written(out, line, done, json)
