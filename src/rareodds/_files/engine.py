"""DuckDB, which reads JSON and hashes ids."""

from typing import Any


def connect() -> Any:
    """A connection that downloads nothing and prints nothing."""
    import duckdb

    connection = duckdb.connect(config={"autoinstall_known_extensions": False})
    connection.execute("SET enable_progress_bar = false")
    return connection


def quoted(text: str) -> str:
    """Text as a constant. A query with parameters would not be streamed."""
    return "'" + text.replace("'", "''") + "'"
