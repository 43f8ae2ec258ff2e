"""``rareodds correct``."""

from rareodds.cli import _flags as flags
from rareodds.cli._console import print_findings, print_table_summary, showing_progress
from rareodds.cli._flag_groups import ReadingFlags


def correct(
    data: flags.Data,
    score: flags.Score,
    trained_keep_rate: flags.TrainedKeepRate,
    out: flags.OutTable,
    reading_flags: ReadingFlags,
    scale: flags.Scale = "probability",
    columns: flags.Columns = None,
    excel: flags.Excel = False,
    as_json: flags.Json = False,
) -> None:
    """Correct scores to the population scale by the formula, and add them as probability."""
    from rareodds._commands.predict import correct_file
    from rareodds._files.writing.output import Output

    with showing_progress() as observer:
        data_file = reading_flags.data_file(data, observer)
        output = Output(out, excel)
        summary = correct_file(data_file, output, score, trained_keep_rate, scale, columns)

    print_findings(summary.findings, already_printed=data_file.findings)
    sentence = f"Corrected {summary.rows:,} scores."
    if summary.mean_probability is not None:
        sentence += f" Their mean is now {summary.mean_probability:.4g}."
    print_table_summary(out, sentence, summary, as_json)
