"""``rareodds export``."""

from pathlib import Path
from typing import Annotated, Any

import rareodds
from rareodds._core.spelling import number_in
from rareodds._files.writing.atomic import file_aside, refuse_overwriting
from rareodds._support.errors import InputError
from rareodds.cli import _flags as flags
from rareodds.cli._console import STANDARD_OUTPUT, print_result, print_sql
from rareodds.cli._flags import flag

_Onnx = Annotated[
    Path | None, flag("--onnx FILE", "Write an ONNX graph to this file, in place of printing SQL.")
]
_Exposure = Annotated[
    str | None,
    flag(
        "--exposure COL",
        "For a model of counts: the column of each row's exposure, or one number for all rows. "
        "The default is the model's column. With none, only the rate is given.",
    ),
]


def export(
    model: flags.ModelFile,
    dialect: flags.Dialect = None,
    table: flags.TableName = None,
    score: flags.OptionalScore = None,
    trained_keep_rate: flags.OptionalTrainedKeepRate = None,
    onnx: _Onnx = None,
    exposure: _Exposure = None,
) -> None:
    """Print a model as one SQL query that scores a table, or write it as an ONNX graph."""
    sql_options = {
        "dialect": dialect,
        "table": table,
        "score": score,
        "trained_keep_rate": trained_keep_rate,
    }
    number = None if exposure is None else number_in(exposure.strip())
    column_or_number = exposure if number is None else number
    if onnx is None:
        _print_query(model, sql_options | {"exposure": column_or_number})
        return
    if any(sql_options.values()) or str(onnx) == STANDARD_OUTPUT:
        raise InputError(
            "--onnx takes a file's name, and none of the flags for SQL.",
            "Name a file, and drop the flags that are for SQL.",
        )
    _write_graph(model, onnx, column_or_number)


def _print_query(model_path: Path, sql_options: dict[str, Any]) -> None:
    if sql_options["dialect"] is None or sql_options["table"] is None:
        raise InputError(
            "export needs --dialect and --table for SQL, or --onnx FILE.", "Add what is missing."
        )
    model = rareodds.load(model_path)
    print_sql(rareodds.to_sql(model, **sql_options))


def _write_graph(model_path: Path, graph_path: Path, exposure: str | float | None) -> None:
    refuse_overwriting([graph_path], [model_path])
    graph = rareodds.to_onnx(rareodds.load(model_path), exposure=exposure)
    with file_aside(graph_path) as temporary_path:
        temporary_path.write_bytes(graph)
    print_result(f"Wrote the ONNX graph to {graph_path}")
