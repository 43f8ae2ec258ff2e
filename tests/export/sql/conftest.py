"""Each engine as a function from a query and a table to the query's rows."""

import os
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path

import duckdb
import psycopg
import pyarrow as pa
import pytest

from helpers import ZONE, need

_POSTGRES_TYPES = {
    "bool": "boolean",
    "double": "float8",
    "float": "real",
    "string": "text",
    "large_string": "text",
    "date32[day]": "date",
    "timestamp[us]": "timestamp",
    "timestamp[us, tz=UTC]": "timestamptz",
}


@pytest.fixture(scope="session")
def postgres():
    """A throwaway cluster on loopback."""
    found = [shutil.which("initdb"), *sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))]
    need(any(found), "PostgreSQL's initdb was not found")
    binaries = Path(next(filter(None, found))).resolve().parent
    with tempfile.TemporaryDirectory() as folder, socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
        probe.close()
        # PostgreSQL refuses to run as root.
        user = "nobody" if hasattr(os, "geteuid") and os.geteuid() == 0 else None
        if user:
            shutil.chown(folder, user)

        def call(program, *arguments):
            command = [binaries / program, "-D", folder, *arguments]
            subprocess.run(command, check=True, user=user, cwd="/", stdout=subprocess.DEVNULL)

        call("initdb", "-U", "test", "-A", "trust", "-E", "UTF8", "--no-locale", "--no-sync")
        call(
            "pg_ctl",
            "-w",
            "-l",
            f"{folder}/log",
            "-o",
            f"-h 127.0.0.1 -p {port} -k {folder} -c jit=off",
            "start",
        )
        try:
            with psycopg.connect(
                host="127.0.0.1", port=port, user="test", dbname="postgres", autocommit=True
            ) as connection:
                connection.execute(f"SET TIME ZONE '{ZONE}'")
                yield connection
        finally:
            call("pg_ctl", "-m", "immediate", "stop")


@pytest.fixture(scope="session", params=["WIN1252", "LATIN1", "SQL_ASCII"])
def postgres_in_other_encoding(request, postgres):
    """A connection to a database that is not in UTF-8, in the same cluster."""
    name = request.param.lower()
    postgres.execute(f"CREATE DATABASE {name} ENCODING '{request.param}' TEMPLATE template0")
    address = {"host": postgres.info.host, "port": postgres.info.port}
    with psycopg.connect(
        **address, user="test", dbname=name, client_encoding="UTF8", autocommit=True
    ) as connection:
        yield connection


def _postgres_type(kind):
    if pa.types.is_decimal(kind):
        return f"numeric({kind.precision}, {kind.scale})"
    kind = kind.value_type if pa.types.is_dictionary(kind) else kind
    return _POSTGRES_TYPES.get(str(kind), "bigint")


def _quoted(name):
    return '"' + name.replace('"', '""') + '"'


@pytest.fixture(params=["duckdb", "postgresql", "spark"])
def engine(request):
    dialect = request.param
    server = (
        None
        if dialect == "duckdb"
        else request.getfixturevalue({"postgresql": "postgres"}.get(dialect, dialect))
    )

    def execute(query, table):
        if dialect == "duckdb":
            with duckdb.connect() as connection:
                connection.execute(f"SET TimeZone = '{ZONE}'")
                connection.register("arrow_rows", table)
                connection.execute("CREATE TABLE payments AS FROM arrow_rows")
                return connection.sql(query).to_arrow_table()
        if dialect == "spark":
            import pyarrow.parquet as pq

            path = Path(tempfile.mkdtemp(dir=".")).resolve() / "rows.parquet"
            pq.write_table(table, path)
            server.read.parquet(str(path)).createOrReplaceTempView("payments")
            return server.sql(query).toArrow()
        columns = ", ".join(f"{_quoted(f.name)} {_postgres_type(f.type)}" for f in table.schema)
        server.execute(f"DROP TABLE IF EXISTS payments; CREATE TABLE payments ({columns})")
        with server.cursor().copy("COPY payments FROM STDIN") as copy:
            for row in table.to_pylist():
                copy.write_row(list(row.values()))
        cursor = server.execute(query)
        return pa.table(
            list(map(list, zip(*cursor.fetchall(), strict=True))),
            [c.name for c in cursor.description],
        )

    execute.dialect = dialect
    return execute
