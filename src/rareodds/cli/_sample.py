"""``rareodds sample``."""

from rareodds._core.errors import InputError
from rareodds._files.options import Roles
from rareodds.cli import _flags as f
from rareodds.cli._console import progress, say_sql, say_written
from rareodds.cli._flag_groups import ReadingFlags


def sample(
    target: f.Target,
    keep: f.KeepSpec,
    reading: ReadingFlags,
    data: f.MaybeData = None,
    out: f.MaybeOutTable = None,
    positive: f.Positive = None,
    skip_unlabelled: f.SkipUnlabelled = False,
    keep_rate: f.KeepRate = None,
    id: f.Id = None,
    seed: f.Seed = 0,
    dialect: f.MaybeDialect = None,
    table: f.MaybeTableName = None,
    excel: f.Excel = False,
    json: f.Json = False,
) -> None:
    """Write every positive and a share of the negatives, or print the SQL that draws them."""
    from rareodds._files.writing import Output
    from rareodds._workflows.on_files.sample import SampleOptions, sample_file, sample_query

    options = SampleOptions(Roles(target, positive, skip_unlabelled, keep_rate), keep, id, seed)
    if dialect and table and not (data or out):
        say_sql(sample_query(options, dialect, table))
        return
    if dialect or table or not (data and out):
        raise InputError(
            "sample either writes a file or prints a query.",
            "Give DATA and --out, or else --dialect and --table.",
        )
    with progress() as observer:
        done = sample_file(reading.file(data, observer), options, Output(out, excel))
    line = (
        f"Kept all {done.positives:,} rows of the event {done.pos_label!r} and "
        f"{done.negatives_kept:,} of {done.negatives:,} others."
    )
    say_written(out, line, done, json)
