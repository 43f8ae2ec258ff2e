"""``rareodds export``."""

from typing import Any

import rareodds
from rareodds._core.errors import InputError
from rareodds._files.atomic import file_aside, refuse_overwriting
from rareodds.cli import _flags as f
from rareodds.cli._console import say, say_sql


def export(
    model: f.ModelFile,
    dialect: f.MaybeDialect = None,
    table: f.MaybeTableName = None,
    score: f.MaybeScore = None,
    trained_keep_rate: f.MaybeTrainedRate = None,
    onnx: f.Onnx = None,
) -> None:
    """Print one SQL query that adds probability and flagged to a table, or write an ONNX graph."""
    if onnx is None:
        if dialect is None or table is None:
            raise InputError(
                "export needs --dialect and --table for SQL, or --onnx FILE.",
                "Add what is missing.",
            )
        options: dict[str, Any] = {"score": score, "trained_keep_rate": trained_keep_rate}
        say_sql(rareodds.to_sql(rareodds.load(model), dialect=dialect, table=table, **options))
        return
    if dialect or table or score or trained_keep_rate or str(onnx) == "-":
        raise InputError(
            "--onnx takes a file's name, and no other flag.", "The others are for SQL."
        )
    refuse_overwriting([onnx], [model])
    graph = rareodds.to_onnx(rareodds.load(model))
    with file_aside(onnx) as aside:
        aside.write_bytes(graph)
    say(f"Written: {onnx}")
