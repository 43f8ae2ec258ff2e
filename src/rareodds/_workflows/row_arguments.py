"""What a Python function is told of later rows, completed by the roles that the model remembers."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from rareodds._core import checks
from rareodds._core.families.counts import read_mature_counts
from rareodds._core.pending import MatureRows, read_mature_rows
from rareodds._core.rate_spec import KEEP_RATE
from rareodds._core.time.date_styles import DateStyle, style_in_training
from rareodds._core.time.moments import as_moments, holds_dates, read_time_and_scale, time_zone_of
from rareodds._features import frames
from rareodds._models.fitted import FittedModel
from rareodds._models.recalled_roles import (
    NONE,
    RecalledRoles,
    check_exposure,
    filled_weights,
    recall_gap,
    recall_roles,
    refuse_other_event,
    require_complete_time,
)
from rareodds._support.findings.roles import LABELS_NOT_READ
from rareodds._support.types import Bools


@dataclass(frozen=True)
class RowArguments:
    """Each argument is values, a column's name, the word "none", or None for the model's own."""

    y: Any
    groups: Any
    time: Any
    sample_weight: Any
    keep_rate: Any
    #: These two are never a column's name.
    gap: Any = None
    as_of: Any = None
    #: This may also be one number for all rows.
    exposure: Any = None

    def completed(self, model: FittedModel, X: Any) -> tuple["RowArguments", RecalledRoles]:
        """Return the arguments as values or None, and what was taken from the model."""
        arguments, recalled = self._looked_up(model, X)
        return _checked_and_filled_in(model, arguments, recalled), recalled

    def _looked_up(self, model: FittedModel, X: Any) -> tuple["RowArguments", RecalledRoles]:
        given = {
            "target": self.y,
            "group": self.groups,
            "time": self.time,
            "weight": self.sample_weight,
            "keep_rate": self.keep_rate,
            "exposure": self.exposure,
        }
        names = frames.column_names(X) or []
        if self.keep_rate is None and model.roles.keep_rate is None and KEEP_RATE in names:
            # An extract must not be taken for the population, whatever the model was fitted on.
            model = model.with_training(roles=replace(model.roles, keep_rate=KEEP_RATE))
        wanted = [role for role, value in given.items() if value is None]
        recalled = recall_roles(
            model,
            wanted,
            lambda name: name if name in names else None,
            lambda _, name: bool(_is_empty(frames.column_or_values(X, name)).any()),
        )

        values = {}
        for role, value in (given | recalled.columns).items():
            says_none = isinstance(value, str) and value == NONE and NONE not in names
            values[role] = None if says_none else frames.column_or_values(X, value)
        arguments = RowArguments(
            y=values["target"],
            groups=values["group"],
            time=_read_as_in_training(model, values["time"]),
            sample_weight=values["weight"],
            keep_rate=values["keep_rate"],
            as_of=self.as_of,
            exposure=values["exposure"],
        )
        return self._with_gap(model, arguments, recalled)

    def _with_gap(
        self, model: FittedModel, arguments: "RowArguments", recalled: RecalledRoles
    ) -> tuple["RowArguments", RecalledRoles]:
        """Give the completed arguments the gap that applies to their labels."""
        gap = None if isinstance(self.gap, str) and self.gap == NONE else self.gap
        time = arguments.time
        # A user who says that the rows have no time needs no warning that the gap is not applied.
        if arguments.y is not None and (time is not None or self.time is None):
            if gap is not None or self.as_of is not None:
                require_complete_time(recalled, "as_of" if gap is None else "gap")
            dated = None if time is None else holds_dates(time)
            name = getattr(time, "name", None) or None
            gap, recalled = recall_gap(model, self.gap, recalled, dated, name)
        return replace(arguments, gap=gap), recalled

    def completed_with_optional_labels(
        self, model: FittedModel, X: Any, are_labels: Callable[[Any], bool]
    ) -> tuple["RowArguments", RecalledRoles]:
        """The same for work that can do without labels, if the model's target is of no use.

        A fit on ``table["status"] == "fraud"`` remembers "status", whose cells are no labels.
        """
        arguments, recalled = self._looked_up(model, X)
        column = recalled.columns.get("target")
        if column is None or are_labels(arguments.y):
            return _checked_and_filled_in(model, arguments, recalled), recalled
        without_target = model.with_training(roles=replace(model.roles, target=None))
        arguments, recalled = self.completed(without_target, X)
        findings = [*recalled.findings, LABELS_NOT_READ.finding(column=column)]
        return arguments, replace(recalled, findings=findings)

    def besides_labels(self) -> dict[str, Any]:
        """Return the keyword arguments of `read_mature_rows`, with the exposure if there is one."""
        left_out = ("y", "exposure") if self.exposure is None else ("y",)
        return {name: value for name, value in vars(self).items() if name not in left_out}

    def read_mature(self, model: FittedModel, pos_label: Any) -> MatureRows:
        """Read completed arguments that have a `y`, which holds the model's labels or counts."""
        labels = model.scoring.labels
        refuse_other_event(labels, pos_label)
        if labels.family == "poisson":
            return read_mature_counts(self.y, **self.besides_labels())
        pos_label = labels.positive if pos_label is None else pos_label
        return read_mature_rows(self.y, pos_label=pos_label, **self.besides_labels())

    def per_row(self) -> dict[str, Any]:
        """Return those of them that describe single rows, which `read_rows` takes."""
        names = ("groups", "time", "sample_weight", "keep_rate")
        return {name: getattr(self, name) for name in names}


def _checked_and_filled_in(
    model: FittedModel, arguments: RowArguments, recalled: RecalledRoles
) -> RowArguments:
    """Check the exposure, and fill the empty cells of the model's own groups and weights."""
    check_exposure(
        model,
        is_given=arguments.exposure is not None,
        has_counts=arguments.y is not None,
        table_name="X",
    )
    groups, weight = arguments.groups, arguments.sample_weight
    if "group" in recalled.columns and _is_empty(groups).any():
        _, numbers = np.unique(checks.as_array(groups).astype(str), return_inverse=True)
        groups = np.where(_is_empty(groups), len(numbers) + np.arange(len(numbers)), numbers)
    if "weight" in recalled.columns and _is_empty(weight).any():
        column = recalled.columns["weight"]
        weight = checks.numbers(weight, f"Column {column!r}")
        labels = np.zeros(len(weight))
        if arguments.y is not None:
            labels = checks.as_array(arguments.y).astype(str).ravel()
            checks.one_per_row(labels, len(weight), "y")
        weight = filled_weights(weight, labels, column)
    return replace(arguments, groups=groups, sample_weight=weight)


def _is_empty(values: Any) -> Bools:
    return checks.is_missing(checks.as_array(values))


def _read_as_in_training(model: FittedModel, time: Any) -> Any:
    """Return the same moments in the model's zone. Text gets training's order and century."""
    is_models_column = model.roles.time and getattr(time, "name", None) == model.roles.time
    if is_models_column and not model.roles.has_calendar and holds_dates(time):
        # Later numbers may all look like 20250131 by chance. As bare floats they stay numbers.
        array = checks.as_array(time)
        return array.astype(float) if array.dtype.kind in "iuf" else time
    own_zone = time_zone_of(time)
    zone = model.roles.zone_for(own_zone)
    style = style_in_training(model.training.origin, model.roles.time or "")
    if time is None or (zone == own_zone and style == DateStyle()):
        return time
    seconds, scale = read_time_and_scale(time, len(time), usual_style=style)
    return as_moments(seconds, zone) if scale.dated else time
