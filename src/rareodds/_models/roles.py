"""The roles that a model remembers: which columns of its table were no features, and what for."""

from dataclasses import dataclass
from typing import Any

from rareodds._core.rows import Rows
from rareodds._core.time.date_styles import styles_as_origin
from rareodds._core.time.moments import UTC, gap_text
from rareodds._features import frames
from rareodds._support.results import Result

# What a text for people calls each role. The event has a sentence of its own everywhere.
_ROLE_NAMES = {
    "target": "target",
    "exposure": "exposure",
    "id": "id",
    "group": "group",
    "time": "time",
    "time_zone": "time zone",
    "gap": "gap",
    "weight": "weight",
    "keep_rate": "keep rate",
}


@dataclass(frozen=True, kw_only=True)
class ModelRoles(Result):
    """What a fit was told of its rows. A role is None if it had none, or if its name is unknown."""

    target: str | None = None
    #: The event's label. `FittedModel.roles` fills it in from the labels, which users may rename.
    event: str | bool | int | float | None = None
    id: str | None = None
    group: str | None = None
    time: str | None = None
    #: The zone of the calendar. It is None unless the rows had dates, and UTC if those had no zone.
    time_zone: str | None = None
    gap: str | None = None
    weight: str | None = None
    #: How the table was sampled, as `RateSpec` reads it: a number, a column, or rates by segment.
    keep_rate: str | None = None
    #: The column of the exposure in which a count model's events were counted.
    exposure: str | None = None

    @property
    def has_calendar(self) -> bool:
        """Whether the model was fitted on dates, so that a word such as "day" means their days."""
        return self.time_zone is not None

    @property
    def id_columns(self) -> tuple[str, ...]:
        """The columns that are declared to hold ids, however few their values are."""
        return tuple(name for name in (self.id, self.group) if name is not None)

    def zone_for(self, rows_zone: str | None) -> str | None:
        """Return the zone of later rows' periods, given the zone that their times come in.

        Times without a zone are on the local clock already, and stay as they are.
        """
        if rows_zone is None or self.time_zone in (None, UTC):
            return rows_zone
        return self.time_zone


def describe_roles(roles: dict[str, Any]) -> str:
    """List the roles in a `ModelRoles.to_dict`, as in "target: fraud; time: paid_at"."""
    known = [f"{name}: {roles[role]}" for role, name in _ROLE_NAMES.items() if roles.get(role)]
    return "; ".join(known)


def roles_of_arguments(
    X: Any,
    y: Any,
    rows: Rows,
    *,
    sample_weight: Any,
    keep_rate: Any,
    groups: Any = None,
    time: Any = None,
    gap: Any = None,
) -> ModelRoles:
    """Read the roles from the names of the series that a fit in Python was given."""
    target = frames.source_column(y, X)

    def name_unless_target(name: str | None) -> str | None:
        # A series such as `y.map(class_weights)` still has the target's name.
        return None if name == getattr(y, "name", None) else name

    keep_rate_text = name_unless_target(frames.source_column(keep_rate, X))
    if keep_rate_text is None and rows.sampled:
        keep_rate_text = f"{rows.overall_keep_rate():.6g}"
    return ModelRoles(
        target=target,
        group=name_unless_target(frames.source_column(groups, X)),
        # Dates are often parsed from a column of text, so they need not equal it.
        time=name_unless_target(frames.source_column(time, None)),
        time_zone=(rows.time_zone or UTC) if rows.dated else None,
        gap=gap_text(gap),
        weight=name_unless_target(frames.source_column(sample_weight, X)),
        keep_rate=keep_rate_text,
    )


def origin_of_times(rows: Rows, column: str | None) -> dict[str, str]:
    """Remember the order and the century of times that were text, as a fit on a file does."""
    order = {} if rows.date_order is None else {"date_order": rows.date_order}
    return order | styles_as_origin({column or "": rows.scale.date_style})
