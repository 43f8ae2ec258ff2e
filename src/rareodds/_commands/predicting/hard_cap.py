"""A hard cap on the alerts of each period, as the flags of `predict` and `evaluate` ask for it."""

from dataclasses import dataclass

import pyarrow as pa
import pyarrow.compute as pc

from rareodds._core.metrics.top_k import read_top_count
from rareodds._files.cells.conversion import as_strings
from rareodds._files.table import Batch
from rareodds._support.errors import InputError


@dataclass(frozen=True)
class HardCap:
    """At most `k` alerts in each period."""

    k: int
    #: A unit of time or a column. Without it, the whole file is one period.
    per: str | None = None
    #: The column of the entities that are counted in place of rows.
    by: str | None = None
    #: For `predict`, the column of times and the zone that replace the model's.
    time: str | None = None
    time_zone: str | None = None

    @classmethod
    def of(
        cls,
        top: int | None,
        per: str | None,
        top_by: str | None,
        time: str | None = None,
        time_zone: str | None = None,
    ) -> "HardCap | None":
        """Check the flags. Return None if they ask for no cap."""
        if top is not None:
            return cls(read_top_count(top), per, top_by, time, time_zone)
        flags = {"--per": per, "--top-by": top_by, "--time": time, "--time-zone": time_zone}
        for name, value in flags.items():
            if value is not None:
                raise InputError(
                    f"{name} means nothing without --top.", f"Add --top K, or drop {name}."
                )
        return None


def entity_texts(batch: Batch, column: str) -> pa.Array:
    """Return a raw column's cells as trimmed text, with a null where a row has no entity.

    Text keeps apart the long numbers and the codes such as 007 that a number would merge.
    """
    cells = batch.raw[column].combine_chunks()
    texts = pc.utf8_trim_whitespace(as_strings(cells))
    is_missing = pc.or_kleene(pc.is_null(cells, nan_is_null=True), pc.equal(texts, ""))
    return pc.if_else(is_missing, None, texts)
