"""The columns that hold the rows' weights, keep rates, groups and times."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import pyarrow.compute as pc

from rareodds._core.errors import InputError
from rareodds._core.rate_spec import KEEP_RATE
from rareodds._core.rows import Rows, describe_rows
from rareodds._core.types import Bools
from rareodds._files.cells import spelled
from rareodds._files.ids import as_text, hashed
from rareodds._files.options import Roles
from rareodds._files.rate_column import RateColumn, series
from rareodds._files.table import Batch, Table


class RoleColumns:
    """A table whose columns have been given their roles. An empty target is none."""

    def __init__(self, table: Table, roles: Roles, also_named: Sequence[str] = ()) -> None:
        self.table, self.roles = table, roles
        self.target = roles.target and table.find(roles.target)
        self.weight, self.group, self.time = (
            name and table.find(name) for name in (roles.weight, roles.group, roles.time)
        )
        if roles.keep_rate is not None and roles.prevalence is not None:
            raise InputError(
                "--keep-rate and --prevalence both say how the rows were sampled.", "Keep one."
            )
        if self.target in (self.weight, self.group, self.time):
            raise InputError(
                f"{self.target!r} is the target, and has a second role.",
                "Name another column for that.",
            )
        if roles.until is not None and self.time is None:
            raise InputError("--until goes with --time.", "Add --time COL.")
        self.rate = (
            None if roles.keep_rate is None else RateColumn(roles.keep_rate, "--keep-rate", table)
        )
        rated = self.rate.typed if self.rate else []
        table.types.force({self.weight: "float"} if self.weight else {})
        table.types.untype([self.time] if self.time else [])
        if self.time and table.types.kind(self.time) == "text":
            table.types.force({self.time: "datetime"})
        named = [self.target, self.weight, self.group, self.time, *rated]
        #: The columns that are no features.
        self.reserved = {name for name in named if name} | set(table.find_all(roles.drop))
        if (stray := table.look_up(KEEP_RATE)) and stray not in {*self.reserved, *also_named}:
            raise InputError(
                f"{table.label} has a column {stray!r}, so its rows look sampled, but no flag "
                "names it.",
                f"Add --keep-rate {stray} to get the population's figures, or --drop {stray} to "
                "ignore it.",
            )

    @property
    def needed(self) -> tuple[list[str], list[str]]:
        """The columns to read typed, and those to read as they are."""
        typed = [name for name in (self.weight, self.time) if name]
        raw = [name for name in (self.target, self.group) if name]
        return (typed + self.rate.typed, raw + self.rate.raw) if self.rate else (typed, raw)

    @property
    def origin(self) -> dict[str, str]:
        """What a model or a report says of the table. The folder that it lay in stays private."""
        data = {"data": Path(self.table.label).name}
        return data | {"target": self.target} if self.target else data

    def rows_of(self, batch: Batch, y: Bools, overall: float | None = None) -> Rows:
        """The batch's rows. `overall` is the keep rate, unless a flag gives one."""
        weight, time = (name and series(batch.typed, name) for name in (self.weight, self.time))
        rate = self.rate.of(batch, ignore=y) if self.rate else overall
        rows = describe_rows(y, weight, rate, None, time)
        if self.group is None:
            return rows
        cells = pc.utf8_trim_whitespace(spelled(batch.raw[self.group].combine_chunks()))
        cells = as_text(pc.if_else(pc.equal(cells, ""), None, cells), self.group, "a group")
        coded = pc.dictionary_encode(cells)
        return replace(rows, groups=hashed(coded.dictionary)[coded.indices.to_numpy()])
