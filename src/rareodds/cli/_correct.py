"""``rareodds correct``."""

from rareodds.cli import _flags as f
from rareodds.cli._console import note_findings, progress, say_written
from rareodds.cli._flag_groups import ReadingFlags


def correct(
    data: f.Data,
    score: f.Score,
    trained_keep_rate: f.TrainedRate,
    out: f.OutTable,
    reading: ReadingFlags,
    scale: f.Scale = "probability",
    columns: f.Columns = None,
    excel: f.Excel = False,
    json: f.Json = False,
) -> None:
    """Add probability: the score moved to the population's scale by the formula."""
    from rareodds._files.writing import Output
    from rareodds._workflows.on_files.predict import correct_file

    with progress() as observer:
        file = reading.file(data, observer)
        done = correct_file(file, Output(out, excel), score, trained_keep_rate, scale, columns)
    note_findings(done.findings)
    line = f"Corrected {done.rows:,} scores."
    if done.mean_probability is not None:
        line += f" Their mean is now {done.mean_probability:.4g}."
    say_written(out, line, done, json)
