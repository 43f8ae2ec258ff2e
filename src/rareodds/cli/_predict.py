"""``rareodds predict``."""

from rareodds.cli import _flags as f
from rareodds.cli._console import progress, say_written
from rareodds.cli._flag_groups import ReadingFlags


def predict(
    model: f.ModelFile,
    data: f.Data,
    out: f.OutTable,
    reading: ReadingFlags,
    columns: f.Columns = None,
    score: f.MaybeScore = None,
    trained_keep_rate: f.MaybeTrainedRate = None,
    excel: f.Excel = False,
    json: f.Json = False,
) -> None:
    """Add probability and flagged to every row."""
    from rareodds._files.writing import Output
    from rareodds._workflows.on_files.predict import predict_file

    with progress() as observer:
        file = reading.file(data, observer)
        done = predict_file(model, file, Output(out, excel), columns, score, trained_keep_rate)
    line = f"Flagged {done.flagged:,} of {done.rows:,} rows as the event {done.pos_label!r}."
    say_written(out, line, done, json)
