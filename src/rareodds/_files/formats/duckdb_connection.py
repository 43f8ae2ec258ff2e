"""DuckDB, which reads JSON and hashes ids."""

from typing import Any


def connect() -> Any:
    """Return a connection that downloads nothing, prints nothing and writes no file."""
    import duckdb

    # By default it would spill rows into .tmp in the working folder, for others to read.
    config: dict[str, Any] = {"autoinstall_known_extensions": False, "temp_directory": ""}
    connection = duckdb.connect(config=config)
    connection.execute("SET enable_progress_bar = false")
    return connection


def quoted(text: str) -> str:
    """Return text as an SQL constant, since a query with parameters would not be streamed."""
    return "'" + text.replace("'", "''") + "'"
