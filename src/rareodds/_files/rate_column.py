"""Reading keep rates from a file's columns."""

from dataclasses import replace
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rareodds._core import checks
from rareodds._core.errors import InputError, listed
from rareodds._core.rate_spec import RateSpec
from rareodds._core.types import Bools, Rate
from rareodds._files.cells import spelled
from rareodds._files.table import Batch, Table


def series(columns: pa.Table, name: str) -> Any:
    """A column that knows its name, so that messages can give it."""
    return nw.from_native(columns.select([name]), eager_only=True)[name]


class RateColumn:
    """A RATE flag, bound to a table."""

    def __init__(self, text: str | float, flag: str, table: Table) -> None:
        spec = RateSpec.parse(text, flag, table.names)
        self.flag, self.spec = flag, replace(spec, column=spec.column and table.find(spec.column))
        #: The columns that it needs typed, and those that it needs as they are.
        columns = [self.spec.column] if self.spec.column else []
        self.typed, self.raw = ([], columns) if spec.segments else (columns, [])
        table.types.force(dict.fromkeys(self.typed, "float"))

    def of(self, batch: Batch, ignore: Bools | None = None) -> Rate:
        """The rates of a batch. Rows marked `ignore` need none, and get 1."""
        spec = self.spec
        if spec.column is None:
            assert spec.number is not None
            return spec.number
        if not spec.segments:
            return checks.keep_rates(series(batch.typed, spec.column), self.flag, ignore)
        cells = pc.fill_null(spelled(batch.raw[spec.column].combine_chunks()), "")
        coded = pc.dictionary_encode(cells)
        known = np.array([spec.of_segment(value) for value in coded.dictionary.to_pylist()], float)
        rates = known[coded.indices.to_numpy()]
        rates = rates if ignore is None else np.where(ignore, 1.0, rates)
        if np.isnan(rates).any():
            at = int(np.isnan(rates).argmax())
            raise InputError(
                f"Column {spec.column!r} has {cells[at].as_py()!r} in row {checks.row_number(at)}, "
                f"and {self.flag} gives rates only for {listed(spec.segments, 10)}.",
                "Add a rate for it, or *=RATE for all others.",
            )
        return rates
