"""The columns that hold the rows' targets, exposures, weights, keep rates, groups and times."""

from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np
import pyarrow.compute as pc

from rareodds._core import checks
from rareodds._core.pending import Maturity, check_gap_arguments
from rareodds._core.random_numbers import HASH_RANGE
from rareodds._core.rate_spec import KEEP_RATE
from rareodds._core.rows import Rows, describe_rows
from rareodds._core.time.moments import UTC, TimeScale, ends_with_zone, read_time
from rareodds._core.time.zones import zone_named
from rareodds._files.cells.conversion import as_strings
from rareodds._files.options import Roles
from rareodds._files.roles.count_column import (
    ExposureColumn,
    read_as_numbers,
    refuse_flags_of_labels,
)
from rareodds._files.roles.ids import hash_texts, refuse_missing_values
from rareodds._files.roles.rate_column import RateColumn
from rareodds._files.roles.time_column import has_dates, keep_numbers_of_training, times_in
from rareodds._files.table import Batch, Table, named_series
from rareodds._models.recalled_roles import filled_weights
from rareodds._models.roles import ModelRoles
from rareodds._support.errors import InputError
from rareodds._support.types import Bools, Floats, Ints


class RoleColumns:
    """A table whose columns have been given their roles. An empty target means that it has none.

    `also_named` lists the columns that other flags have given a purpose. `remembered` are the
    roles of a model that is used on the table, whose time zone the periods follow. `recalled`
    lists the roles that come from that model and not from a flag, whose cells may be empty.
    """

    def __init__(
        self,
        table: Table,
        roles: Roles,
        also_named: Sequence[str] = (),
        remembered: ModelRoles | None = None,
        recalled: Collection[str] = (),
    ) -> None:
        self._recalled = recalled
        self._remembered = remembered or ModelRoles()
        if roles.time_zone is not None:
            zone_named(roles.time_zone)
        self._scale: TimeScale | None = None
        self.table = table
        self.roles = roles
        self.target = table.find_if_named(roles.target) or ""
        self.weight = table.find_if_named(roles.weight)
        self.group = table.find_if_named(roles.group)
        self.time = table.find_if_named(roles.time)
        self.exposure = None if roles.exposure is None else ExposureColumn(roles.exposure, table)
        self._refuse_contradictions()

        target = [self.target] if self.target else []
        #: The target is in one of these two, since counts are typed and labels are raw.
        self.typed_target = target if roles.has_counts else []
        self.raw_target = [] if roles.has_counts else target
        #: The typed and the raw columns that a batch must have for `rows_of`.
        self.typed = [name for name in (self.weight, self.time) if name]
        self.raw = [*self.raw_target, *([self.group] if self.group else [])]
        if self.exposure is not None:
            self.typed += [*self.typed_target, *self.exposure.typed]
        #: The columns that are no features. One whose segments set the keep rate stays a feature.
        self.reserved = {*self.typed, *self.raw}
        self.keep_rate: RateColumn | None = None
        if roles.keep_rate is not None:
            self.keep_rate = RateColumn(roles.keep_rate, "--keep-rate", table)
            self.typed += self.keep_rate.typed
            self.raw += self.keep_rate.raw
            self.reserved.update(self.keep_rate.typed)

        self._force_types()
        self.reserved.update(table.find_all(roles.drop))
        self._refuse_overlooked_keep_rates(also_named)

    @property
    def about(self) -> dict[str, str]:
        """What a model or a report says of the table: its file's name and its target."""
        about = {"data": self.table.file_name}
        if self.target:
            about["target"] = self.target
        return about

    @property
    def origin(self) -> dict[str, str]:
        """The origin of a model that is trained on the table. Ask once its rows have been read."""
        return self.about | self.table.types.detected_conventions.to_origin()

    def rows_of(self, batch: Batch, y: Bools, default_keep_rate: float | None = None) -> Rows:
        """Describe a batch's rows. `default_keep_rate` holds unless --keep-rate is given."""
        weight = named_series(batch.typed, self.weight) if self.weight else None
        if self.weight and "weight" in self._recalled:
            numbers = checks.numbers(weight, f"Column {self.weight!r}")
            if np.isnan(numbers).any():
                weight = filled_weights(numbers, y, self.weight)
        rate = self.keep_rate.rates_of(batch, ignore=y) if self.keep_rate else default_keep_rate
        rows = describe_rows(y, weight, rate, None, None)
        if self.time:
            cells = named_series(times_in(self.table, batch, self.time), self.time)
            rows = rows.at_times(read_time(cells, len(y), numbers_stay=True)[0], self.scale)
        if self.group is None:
            return rows
        return replace(rows, groups=_group_numbers(batch, self.group, "group" in self._recalled))

    @property
    def scale(self) -> TimeScale:
        """What the rows' times are. Ask once a batch of them has been read."""
        assert self.time is not None
        time_type = self.table.schema([self.time]).types[0]
        dated = has_dates(self.table, self.time)
        if not dated and self.roles.time_zone is not None:
            raise InputError(
                f"Column {self.time!r} holds numbers, which have no time zone.",
                "Name a column of dates in --time, or drop --time-zone.",
            )
        if not dated:
            return TimeScale(dated=False)
        if self._scale is None:
            zone = self._zone_of_periods(getattr(time_type, "tz", None))
            style = self.table.types.style_of_flags(self.time)
            self._scale = TimeScale(True, zone, style.order, style.latest_year)
        return self._scale

    def times_of(self, batch: Batch) -> Floats:
        """Return a batch's times, with NaN for an empty cell."""
        assert self.time is not None
        column = times_in(self.table, batch, self.time)
        is_filled = ~np.asarray(pc.is_null(column[0], nan_is_null=True))
        times = np.full(batch.rows, np.nan)
        with checks.rows_at(batch.positions[is_filled]):
            cells = named_series(column.filter(is_filled), self.time)
            times[is_filled], _ = read_time(cells, len(cells), numbers_stay=True)
        return times

    def latest_time(self, batch: Batch, earlier: float) -> float:
        """Return the latest of a batch's times and of an earlier result."""
        return float(np.fmax.reduce(self.times_of(batch), initial=earlier))

    def maturity_at(self, latest: float) -> Maturity:
        """Return which rows are mature, given the latest time in the table. It must have a gap."""
        return Maturity.of(self.roles.gap, self.roles.as_of, self.scale, latest)

    def read_maturity(self) -> Maturity | None:
        """The same, or None without a gap. It goes through the times."""
        if self.roles.gap is None or self.time is None:
            return None
        latest = -np.inf
        for batch in self.table.batches([self.time]):
            latest = self.latest_time(batch, latest)
            if self.roles.as_of is not None:
                # Then one batch is enough, which shows what kind of times these are.
                break
        return self.maturity_at(latest)

    def _zone_of_periods(self, own_zone: str | None) -> str | None:
        assert self.time is not None
        # Text that names its zone has been converted to UTC, and has lost that name.
        if own_zone is None and ends_with_zone(self.table.first_text(self.time)):
            own_zone = UTC
        # Times without a zone are on the local clock already.
        if own_zone is not None and self.roles.time_zone is not None:
            return self.roles.time_zone
        return self._remembered.zone_for(own_zone)

    def _refuse_contradictions(self) -> None:
        if self.roles.keep_rate is not None and self.roles.prevalence is not None:
            raise InputError(
                "--keep-rate and --prevalence both say how the rows were sampled.",
                "Give only one of them.",
            )
        if self.target in (self.weight, self.group, self.time):
            raise InputError(
                f"{self.target!r} is the target, and has a second role.",
                "Name another column for --weight, --group or --time.",
            )
        if self.roles.until is not None and self.time is None:
            raise InputError("--until goes with --time.", "Add --time COL.")
        if self.roles.time_zone is not None and self.time is None:
            raise InputError("--time-zone goes with --time.", "Add --time COL.")
        check_gap_arguments(self.roles.gap, self.roles.as_of, has_time=self.time is not None)
        refuse_flags_of_labels(self.roles)
        if self.exposure is not None and self.exposure.name is not None:
            self._refuse_second_role_of_exposure(self.exposure.name)

    def _refuse_second_role_of_exposure(self, exposure: str) -> None:
        if exposure == self.weight:
            raise InputError(
                f"{exposure!r} is both the exposure and the weight, so it would count twice.",
                "Drop --weight. A row with more exposure already counts for more.",
            )
        keep_rate = self.table.look_up(self.roles.keep_rate or "")
        if exposure in (self.target, self.group, self.time, keep_rate):
            raise InputError(
                f"{exposure!r} is the exposure, and also the target, group, time or keep rate.",
                "Name another column for one of them.",
            )

    def _force_types(self) -> None:
        """Have the counts and weights read as numbers, and the times as numbers or dates."""
        types = self.table.types
        for name in self.typed_target:
            read_as_numbers(self.table, name)
        if self.weight:
            types.force({self.weight: "float"})
        if self.time:
            keep_numbers_of_training(self.table, self._remembered)
            types.read_as_cells([self.time])
            if types.kind(self.time) == "text":
                types.force({self.time: "datetime"})

    def _refuse_overlooked_keep_rates(self, also_named: Sequence[str]) -> None:
        """Refuse an extract that would be taken for the population."""
        column = self.table.look_up(KEEP_RATE)
        if column and column not in self.reserved and column not in also_named:
            raise InputError(
                f"{self.table.display_name} has a column {column!r}, so its rows look sampled, "
                "but no flag names it.",
                f"Add --keep-rate {column} to get the population's figures, or --drop {column} to "
                "ignore it.",
            )


def _group_numbers(batch: Batch, column: str, may_be_empty: bool) -> Ints:
    """Number the groups by a hash of their names, so that all batches agree."""
    raw_cells = batch.raw[column].combine_chunks()
    cells = pc.utf8_trim_whitespace(as_strings(raw_cells))
    names = pc.if_else(pc.equal(cells, ""), None, cells)
    if not may_be_empty:
        refuse_missing_values(names, column, "a group")
    encoded = pc.dictionary_encode(pc.fill_null(names, ""))
    numbers: Ints = hash_texts(encoded.dictionary)[encoded.indices.to_numpy()]
    # A row with no group is a group of its own, under a number that no hash has.
    is_alone = np.asarray(pc.or_(pc.is_null(names), pc.is_null(raw_cells, nan_is_null=True)))
    return np.where(is_alone & may_be_empty, HASH_RANGE + batch.positions, numbers)
