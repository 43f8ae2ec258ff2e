"""Finding a model's roles in a later table. The commands and the Python functions share this."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from rareodds._core.labels import Labels, refuse_other_class
from rareodds._core.periods import UNITS
from rareodds._core.rate_spec import KEEP_RATE, RateSpec
from rareodds._core.thresholds.rules import Rule, budget_period
from rareodds._models.fitted import FittedModel
from rareodds._support.errors import InputError
from rareodds._support.findings import roles as entries
from rareodds._support.findings.finding import Finding
from rareodds._support.types import Array, Floats

#: In place of a column's name, this word says that the rows have no such role.
NONE = "none"
#: The roles that later rows can have.
RECALLED = ("target", "group", "time", "weight", "keep_rate", "exposure")

# The finding for each role whose column the rows lack. Whether a target or an exposure is needed is
# up to the caller, and a keep rate has a finding whether or not it was a column.
_WHEN_ABSENT = {
    "group": entries.GROUP_ABSENT,
    "time": entries.TIME_ABSENT,
    "weight": entries.WEIGHT_ABSENT,
}
_WHEN_INCOMPLETE = {
    "group": entries.GROUP_HAS_EMPTY_CELLS,
    "time": entries.TIME_HAS_EMPTY_CELLS,
    "weight": entries.WEIGHT_HAS_EMPTY_CELLS,
}
# A guess at up to this share of a class's weights moves no figure by much.
_MOST_SHARE_OF_FILLED_WEIGHTS = 0.05
# A base rate often moves by less than this factor, so a smaller one is no sign of sampling.
_LEAST_FACTOR_OF_EXTRACT = 1.8
# An extract's odds are 1 / keep rate times too high. The base rate may have fallen by this factor.
_FALL_IN_BASE_RATE = 2.0
# The factor must lie so many standard errors above 1.
_STANDARD_ERRORS = 3


@dataclass(frozen=True)
class RecalledRoles:
    """The columns of a later table that take their roles from the model."""

    #: The column of each of `RECALLED` that was asked for and found.
    columns: dict[str, str]
    findings: list[Finding]
    #: Whether the model was fitted on an extract, and nothing says if these rows are one too.
    sampling_is_unstated: bool
    #: The model's column of times, if it is left out of `columns` for having empty cells.
    incomplete_time: str | None


def recall_roles(
    model: FittedModel,
    wanted: Collection[str],
    look_up: Callable[[str], str | None],
    has_empty_cells: Callable[[str, str], bool],
) -> RecalledRoles:
    """Find the `wanted` roles. `look_up` gives the table's column of a name, or else None.

    `has_empty_cells` is given a role and its column. The user didn't ask for these roles, so an
    empty cell must not stop the work: the caller fills in groups and weights, and times go unused.
    """
    roles = model.roles
    columns = {}
    findings = []
    for role in ("target", "exposure", "group", "time", "weight"):
        name = getattr(roles, role)
        if role not in wanted or name is None:
            continue
        column = look_up(name)
        if column is not None:
            columns[role] = column
        elif role in _WHEN_ABSENT:
            findings.append(_WHEN_ABSENT[role].finding(column=name))

    is_bare_count_model = model.kind == "bare learner" and model.scoring.labels.family == "poisson"
    if "exposure" in wanted and is_bare_count_model and roles.exposure is None:
        findings.append(entries.EXPOSURE_TAKEN_FOR_ONE.finding())

    incomplete_time = None
    for role, entry in _WHEN_INCOMPLETE.items():
        if role in columns and has_empty_cells(role, columns[role]):
            findings.append(entry.finding(column=columns[role]))
            if role == "time":
                incomplete_time = columns.pop(role)

    sampling_is_unstated = False
    if "keep_rate" in wanted and roles.keep_rate is not None:
        # Only a column says how these rows were sampled. A number described the training table.
        column = look_up(roles.keep_rate) or look_up(KEEP_RATE)
        if column is not None:
            columns["keep_rate"] = column
        elif _trained_on_rate(model) < 1:
            sampling_is_unstated = True
            findings.append(entries.TAKEN_FOR_POPULATION.finding(keep_rate=roles.keep_rate))

    if columns:
        used = [f"{column!r} is the {role.replace('_', ' ')}" for role, column in columns.items()]
        findings.insert(0, entries.ROLES_FROM_MODEL.finding(roles=", ".join(used)))
    return RecalledRoles(columns, findings, sampling_is_unstated, incomplete_time)


def recall_gap(
    model: FittedModel, gap: Any, recalled: RecalledRoles, dated: bool | None, time_name: str | None
) -> tuple[Any, RecalledRoles]:
    """Return the gap for later labelled rows: the user's, or else the model's. Add any finding.

    `dated` says whether the rows' times are dates, and is None if they have no time.
    """
    if gap is not None:
        return None if isinstance(gap, str) and gap == NONE else gap, recalled
    roles = model.roles
    if roles.gap is None:
        return None, recalled
    # Another column of numbers may count in another unit than the gap does.
    is_other_column = None not in (time_name, roles.time) and time_name != roles.time
    if dated == roles.has_calendar and (dated or not is_other_column):
        return roles.gap, recalled
    finding = entries.GAP_WITHOUT_TIME.finding(gap=roles.gap)
    return None, replace(recalled, findings=[*recalled.findings, finding])


def filled_weights(weight: Floats, labels: Array, column: str) -> Floats:
    """Give a row that has no weight the mean of those with its label. Refuse if many have none."""
    is_missing = np.isnan(weight)
    filled = weight.copy()
    # Weights often differ by class, as when they undo a sampling.
    for label in np.unique(labels[is_missing]):
        in_class = labels == label
        known = weight[in_class & ~is_missing]
        most_missing = max(1, _MOST_SHARE_OF_FILLED_WEIGHTS * np.count_nonzero(in_class))
        if not len(known) or np.count_nonzero(in_class & is_missing) > most_missing:
            raise InputError(
                f"Column {column!r} holds the model's weights, and too many cells are empty.",
                f'Fill them in, or pass sample_weight="{NONE}" to count each row once.',
                cli=f"Fill them in, or add --weight {NONE} to count each row once.",
            )
        filled[in_class & is_missing] = known.mean()
    return filled


def require_complete_time(recalled: RecalledRoles, needed_by: str) -> None:
    """Refuse to do what needs every row's time, if the model's column of times has empty cells."""
    if recalled.incomplete_time is not None:
        raise InputError(
            f"Column {recalled.incomplete_time!r} holds the model's times and has empty cells, but "
            f"{needed_by} needs a time in every row.",
            f'Fill them in, or pass time="{NONE}" and do without {needed_by}.',
            cli=f"Fill them in, or add --time {NONE} and do without {needed_by}.",
        )


def has_exposure(model: FittedModel) -> bool:
    """Whether the model's counts came with an exposure, so that later counts need one too."""
    held_out = model.training.held_out
    if held_out is not None and held_out.rows.exposure is not None:
        return model.roles.exposure is not None or bool((held_out.rows.exposure != 1).any())
    return model.roles.exposure is not None


def check_exposure(
    model: FittedModel, *, is_given: bool, has_counts: bool, table_name: str
) -> None:
    """Refuse an exposure for a classifier, and counts that lack the exposure of their model."""
    if is_given and model.scoring.labels.family != "poisson":
        raise InputError(
            "An exposure is given, but this model gives probabilities, which don't grow with one.",
            "Drop exposure, or fit a DownsampledRegressor.",
            cli="Drop --exposure, or fit a model with it.",
        )
    if is_given or not has_counts or not has_exposure(model):
        return
    column = model.roles.exposure
    origin = "was fitted with one" if column is None else f"took it from the column {column!r}"
    raise InputError(
        f"The counts in {table_name} have no exposure, and the model {origin}. Without it, the "
        "expected counts can't be known.",
        "Pass exposure=, in the unit of the fit: a column's name, values, or one number for all "
        "rows.",
        cli="Give --exposure, in the unit of the fit: a column, or one number for all rows.",
    )


def refuse_other_event(labels: Labels, event: Any) -> None:
    """Refuse a label for the event that is the model's other class, or any at all for counts."""
    if labels.family == "poisson" and event is not None:
        cause = "This model was fitted on counts, so no label is its event."
        raise InputError(cause, "Drop pos_label.", cli="Drop --positive.")
    refuse_other_class(labels, event)


def absent_target_error(model: FittedModel, table_name: str) -> InputError:
    """Describe rows that need labels, where none were named and the model's target isn't there."""
    target = model.roles.target
    if target is None:
        cause = "The model doesn't know its label's column."
    else:
        cause = f"There is no column {target!r} in {table_name}, which is the model's target."
    return InputError(cause, "Pass y.", cli="Add --target COL.")


def refuse_keep_rates_without_labels(recalled: RecalledRoles) -> None:
    """Refuse rows without labels that have the model's column of keep rates."""
    column = recalled.columns.get("keep_rate")
    if column is not None:
        raise InputError(
            f"The rows have keep rates in the column {column!r}. Those apply to the negatives, "
            "which can't be told from the events without labels.",
            f'Pass y, or keep_rate="{NONE}" if the rows are no sample.',
            cli=f"Add --target COL, or --keep-rate {NONE} if the rows are no sample.",
        )


def lacks_calendar(model: FittedModel, rule: Rule | float, rows_have_time: bool) -> bool:
    """Whether the rule counts alerts by the model's calendar, and the rows have no time.

    A column that happens to be called "day" is no way out, since it may be the day of the month.
    """
    return budget_period(rule) in UNITS and model.roles.has_calendar and not rows_have_time


def require_calendar(
    model: FittedModel, rule: Rule | float, recalled: RecalledRoles, rows_have_time: bool
) -> None:
    """Refuse to choose a threshold for an alert budget whose periods can't be known."""
    if not lacks_calendar(model, rule, rows_have_time):
        return
    require_complete_time(recalled, f"the rule ({rule})")
    cause = f"The rule ({rule}) needs the rows' times."
    if model.roles.time is not None:
        cause += f" The model took them from the column {model.roles.time!r}."
    raise InputError(
        cause,
        "Pass time=, or give another rule or a threshold.",
        cli="Add --time COL, or give another rule or a --threshold.",
    )


def is_factor_of_extract(model: FittedModel, factor: float, events: float) -> bool:
    """Whether so many times too few negatives are what the model's own keep rate would leave."""
    keep_rate = _trained_on_rate(model)
    least_factor = max(_LEAST_FACTOR_OF_EXTRACT, 1 / keep_rate / _FALL_IN_BASE_RATE)
    # The logarithm of a count of n events has a standard error of 1 / sqrt(n).
    is_beyond_luck = factor > np.exp(_STANDARD_ERRORS / np.sqrt(events))
    return bool(keep_rate < 1 and factor > least_factor and is_beyond_luck)


def extract_error(model: FittedModel, evidence: str) -> InputError:
    """Describe rows that have no keep rate, and look like the model's own extract."""
    return InputError(
        f"The model was fitted on an extract with the keep rate {model.roles.keep_rate}, and "
        f"these rows look like one too: {evidence}.",
        "Pass their keep_rate, which is 1 if they are no sample.",
        cli="Give their --keep-rate, which is 1 if they are no sample.",
    )


def _trained_on_rate(model: FittedModel) -> float:
    """Return the share of the negatives that the model's table held, or 1 if that is not known."""
    if model.training.facts is not None:
        return model.training.facts.table_keep_rate
    # A calibrator keeps no facts.
    return RateSpec.parse(model.roles.keep_rate or 1.0, "The model's keep rate").number or 1.0
