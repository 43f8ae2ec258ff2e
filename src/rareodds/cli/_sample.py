"""``rareodds sample``."""

from rareodds._files.options import Roles
from rareodds._support.errors import InputError
from rareodds.cli import _flags as flags
from rareodds.cli._console import print_sql, print_table_summary, showing_progress
from rareodds.cli._flag_groups import ReadingFlags


def sample(
    target: flags.Target,
    keep: flags.KeepAsRate,
    reading_flags: ReadingFlags,
    data: flags.OptionalData = None,
    out: flags.OptionalOutTable = None,
    positive: flags.Positive = None,
    skip_unlabelled: flags.SkipUnlabelled = False,
    keep_rate: flags.KeepRate = None,
    exposure: flags.Exposure = None,
    id_column: flags.Id = None,
    seed: flags.Seed = 0,
    dialect: flags.Dialect = None,
    table: flags.TableName = None,
    excel: flags.Excel = False,
    as_json: flags.Json = False,
) -> None:
    """Write every event and a share of the negatives, or print the SQL that draws them."""
    from rareodds._commands.sample import SampleOptions, sample_file, sample_query
    from rareodds._files.writing.output import Output

    roles = Roles(target, positive, skip_unlabelled, keep_rate, exposure=exposure)
    options = SampleOptions(roles, keep, id_column, seed)
    if dialect and table and not data and not out:
        print_sql(sample_query(options, dialect, table))
        return
    if dialect or table or not data or not out:
        raise InputError(
            "sample either writes a file or prints a query.",
            "Give DATA and --out, or else --dialect and --table.",
        )

    with showing_progress() as observer:
        data_file = reading_flags.data_file(data, observer)
        summary = sample_file(data_file, options, Output(out, excel))

    kept = f"{summary.negatives_kept:,} of {summary.negatives:,}"
    if roles.has_counts:
        sentence = f"Kept all {summary.positives:,} rows with events, and {kept} zeros."
    else:
        sentence = (
            f"Kept all {summary.positives:,} events, and {kept} negatives. The event's label is "
            f"{summary.pos_label!r}."
        )
    print_table_summary(out, sentence, summary, as_json)
