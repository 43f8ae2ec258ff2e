"""Reading keep rates from a file's columns."""

from dataclasses import replace

import numpy as np
import pyarrow.compute as pc

from rareodds._core import checks
from rareodds._core.rate_spec import RateSpec
from rareodds._files.cells.conversion import as_strings
from rareodds._files.table import Batch, Table, named_series
from rareodds._support.errors import InputError, quoted_list
from rareodds._support.types import Bools, Floats, Rate


class RateColumn:
    """The rates that a flag gives a table's rows: one number, a column, or rates by segment."""

    def __init__(self, flag_value: str | float, flag: str, table: Table) -> None:
        self.flag = flag
        self.spec = RateSpec.parse(flag_value, flag, table.names)
        #: The typed and the raw columns that a batch must have for `rates_of`.
        self.typed: list[str] = []
        self.raw: list[str] = []
        if not self.spec.column:
            return
        column = table.find(self.spec.column)
        self.spec = replace(self.spec, column=column)
        if self.spec.segments:
            self.raw = [column]
        else:
            self.typed = [column]
            table.types.force({column: "float"})

    def rates_of(self, batch: Batch, ignore: Bools | None = None) -> Rate:
        """Return the rates of a batch's rows. Rows marked in `ignore` need none, and get 1."""
        if self.spec.column is None:
            assert self.spec.number is not None
            return self.spec.number
        if self.spec.segments:
            return self._rates_by_segment(batch, ignore)
        return checks.keep_rates(named_series(batch.typed, self.spec.column), self.flag, ignore)

    def _rates_by_segment(self, batch: Batch, ignore: Bools | None) -> Floats:
        spec = self.spec
        cells = pc.fill_null(as_strings(batch.raw[spec.column].combine_chunks()), "")
        encoded = pc.dictionary_encode(cells)
        segment_rates = [spec.of_segment(segment) for segment in encoded.dictionary.to_pylist()]
        rates: Floats = np.array(segment_rates, float)[encoded.indices.to_numpy()]
        if ignore is not None:
            rates = np.where(ignore, 1.0, rates)
        lacks_rate = np.isnan(rates)
        if lacks_rate.any():
            index = int(lacks_rate.argmax())
            raise InputError(
                f"Column {spec.column!r} has {cells[index].as_py()!r} in row "
                f"{checks.row_number(index)}, and {self.flag} gives rates only for "
                f"{quoted_list(spec.segments, 10)}.",
                "Add a rate for it, or *=RATE for all others.",
            )
        return rates
