"""``rareodds export``."""

from typing import Any

import rareodds
from rareodds.cli import _flags as f
from rareodds.cli._console import say_sql


def export(
    model: f.ModelFile,
    dialect: f.Dialect,
    table: f.TableName,
    score: f.MaybeScore = None,
    trained_keep_rate: f.MaybeTrainedRate = None,
) -> None:
    """Print one SQL query that adds probability and flagged to a table."""
    options: dict[str, Any] = {"score": score, "trained_keep_rate": trained_keep_rate}
    say_sql(rareodds.to_sql(rareodds.load(model), dialect=dialect, table=table, **options))
