"""Giving a file's columns the roles that a model remembers, where no flag says otherwise."""

from collections.abc import Collection
from dataclasses import fields, replace
from functools import partial

import pyarrow as pa
import pyarrow.compute as pc

from rareodds._core.rate_spec import KEEP_RATE
from rareodds._files.cells.conversion import as_strings, is_text
from rareodds._files.cells.numbers import MISSING
from rareodds._files.options import UNIT_EXPOSURE, Roles
from rareodds._files.roles.time_column import has_dates, keep_numbers_of_training
from rareodds._files.table import Table
from rareodds._models.fitted import FittedModel
from rareodds._models.recalled_roles import (
    NONE,
    RECALLED,
    RecalledRoles,
    check_exposure,
    recall_gap,
    recall_roles,
    require_complete_time,
)


def with_models_roles(
    model: FittedModel, flags: Roles, table: Table, unwanted: Collection[str] = ()
) -> tuple[Roles, RecalledRoles]:
    """Complete the flags by the model's roles, except for the `unwanted` ones.

    A flag that says "none" leaves its role empty, and so does --drop for the role's column.
    """
    values = {field.name: getattr(flags, field.name) for field in fields(Roles)}
    dropped = table.find_all(flags.drop)
    wanted = []
    for role in RECALLED:
        remembered = getattr(model.roles, role)
        is_dropped = remembered is not None and table.look_up(remembered) in dropped
        if values[role] == NONE and table.look_up(NONE) is None:
            values[role] = None
        elif not values[role] and not is_dropped and role not in unwanted:
            wanted.append(role)

    rate_column = table.look_up(KEEP_RATE)
    if "keep_rate" in wanted and (flags.prevalence is not None or rate_column in dropped):
        wanted.remove("keep_rate")
    if flags.keep_rate == NONE and rate_column is not None:
        values["drop"] = [*dropped, rate_column]

    recalled = recall_roles(model, wanted, table.look_up, partial(_has_empty_cells, table))
    if flags.until is not None:
        require_complete_time(recalled, "--until")
    values.update(recalled.columns)
    roles = _with_exposure_of_model(model, Roles(**values), table)
    gap = None if roles.gap == NONE else roles.gap
    # A user who says that the rows have no time needs no warning that the gap is not applied.
    if roles.target and (roles.time or flags.time != NONE):
        if flags.as_of is not None or gap is not None:
            require_complete_time(recalled, "--as-of" if gap is None else "--gap")
        gap, recalled = _recall_gap(model, roles, recalled, table)
    return replace(roles, target=roles.target or "", gap=gap), recalled


def _with_exposure_of_model(model: FittedModel, roles: Roles, table: Table) -> Roles:
    """Make sure that a target is read as a count if the model is one of counts, and only then."""
    check_exposure(
        model,
        is_given=roles.exposure is not None,
        has_counts=bool(roles.target),
        table_name=table.display_name,
    )
    if roles.target and roles.exposure is None and model.scoring.labels.family == "poisson":
        # The model's own counts had no exposure either.
        return replace(roles, exposure=UNIT_EXPOSURE)
    return roles


def _recall_gap(
    model: FittedModel, roles: Roles, recalled: RecalledRoles, table: Table
) -> tuple[str | None, RecalledRoles]:
    time = table.find_if_named(roles.time)
    if time is None:
        return recall_gap(model, roles.gap, recalled, dated=None, time_name=None)
    table.types.read_as_cells([time])
    time_type = table.schema([time]).types[0]
    keep_numbers_of_training(table, model.roles)
    dated = is_text(time_type) or has_dates(table, time)
    # The file may spell the model's column with other spaces or letter case.
    is_models_column = model.roles.time is not None and table.look_up(model.roles.time) == time
    time_name = model.roles.time if is_models_column else time
    return recall_gap(model, roles.gap, recalled, dated, time_name)


def _has_empty_cells(table: Table, role: str, column: str) -> bool:
    # Text such as "NA" may be the name of a group, but it is no time and no weight.
    marks = pa.array([""] if role == "group" else MISSING)
    for batch in table.batches([], [column]):
        cells = batch.raw[column].combine_chunks()
        if pc.is_null(cells, nan_is_null=True).true_count:
            return True
        if is_text(cells.type) or pa.types.is_dictionary(cells.type):
            texts = pc.utf8_lower(pc.utf8_trim_whitespace(as_strings(cells)))
            if pc.is_in(texts, marks).true_count:
                return True
    return False
