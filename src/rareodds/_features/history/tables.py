"""Adding a history's columns to a table."""

from collections.abc import Iterable, Sequence
from typing import Any

import narwhals.stable.v2 as nw

from rareodds._features.history.names import HistoryColumn
from rareodds._support.errors import InputError, quoted_list
from rareodds._support.types import Floats


def refuse_existing_columns(
    columns: Iterable[HistoryColumn], existing: Sequence[str], table: str
) -> None:
    """Refuse to write over columns that the table has already."""
    taken = [column.name for column in columns if column.name in existing]
    if taken:
        raise InputError(
            f"{table} has history's columns already: {quoted_list(taken, 3)}.",
            "Start from the table without them.",
        )


def with_columns(X: Any, columns: dict[str, Floats]) -> Any:
    """Return a table of X's type with these columns at its end. NaN becomes its missing value."""
    frame = nw.from_native(X, eager_only=True)
    backend = frame.implementation
    if backend.is_pandas():
        pandas = backend.to_native_namespace()
        # Through Narwhals, every column would be copied.
        return pandas.concat([X, pandas.DataFrame(columns, index=X.index, copy=False)], axis=1)
    if backend.is_pyarrow():
        # Narwhals takes a third of the whole time to turn Arrow's NaN into nulls.
        for name, values in columns.items():
            X = X.append_column(name, as_arrow(values))
        return X
    series = [nw.new_series(name, values, backend=backend) for name, values in columns.items()]
    return frame.with_columns(column.fill_nan(None) for column in series).to_native()


def as_arrow(values: Floats) -> Any:
    """Return an Arrow array of the same memory, in which NaN is null."""
    # Arrow is slow to import, and a pandas table doesn't need it.
    import pyarrow as pa

    return pa.array(values, from_pandas=True)
