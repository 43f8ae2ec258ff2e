"""Choosing which of a file's columns a new model learns from, and how it reads them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from sklearn.base import clone

from rareodds._commands.predicting.own_output import columns_of_rates
from rareodds._core.thresholds.rules import Rule
from rareodds._features.spellings.file_spelling import FileSpelling
from rareodds._features.staleness.entities import sources_of_history
from rareodds._files.cells.conversion import DATE_KINDS
from rareodds._files.roles.labelled import LabelledTable
from rareodds._files.roles.rule_columns import columns_read_by
from rareodds._files.table import Table
from rareodds._learners.builtin.base import BuiltinEstimator, set_file_spellings
from rareodds._learners.builtin.boosted import BoostedTrees
from rareodds._support.errors import InputError, quoted_list
from rareodds._support.findings.files import OWN_RATES_LEFT_OUT, PERHAPS_OWN_RATES, UNNAMED_COLUMNS

# These are how scikit-learn's `monotonic_cst` spells the two directions.
_INCREASING = 1
_DECREASING = -1


@dataclass(frozen=True)
class LearningOptions:
    """How to learn from a file."""

    learner: BuiltinEstimator = field(default_factory=BoostedTrees)
    #: Columns of numbers that are really codes.
    categorical: Sequence[str] | None = None
    #: The column that identifies a row, and is no feature.
    id: str | None = None
    seed: int = 0
    #: The memory to plan for, such as "4GB". By default it is what is free.
    memory: str | None = None
    #: Columns of digits that are really amounts, and dates to read exactly.
    numeric: Sequence[str] | None = None
    #: Columns with which the event's probability, or the rate, may only rise.
    increasing: Sequence[str] | None = None
    #: Columns with which it may only fall.
    decreasing: Sequence[str] | None = None


@dataclass(frozen=True)
class Features:
    """The columns of X, and the learner that is set up to read them."""

    #: The features, followed by any columns that only the rule reads.
    columns: list[str]
    learner: BuiltinEstimator
    id_column: str | None


def choose_features(
    labelled: LabelledTable, learning: LearningOptions, rule: Rule | float | None
) -> Features:
    """Take every column that has no role as a feature, and tell the table how to read those."""
    table = labelled.table
    id_column = table.find_if_named(learning.id)
    categorical = table.find_all(learning.categorical)
    numeric = table.find_all(learning.numeric)
    history_sources = sources_of_history(table.names)
    on_request = _may_be_features_too(labelled, id_column, history_sources)
    excluded = _exclude_columns(labelled, id_column) - (on_request & {*categorical, *numeric})
    if labelled.roles.has_counts:
        excluded |= _earlier_predictions(table, {*excluded, *categorical, *numeric})
    features = [name for name in table.names if name not in excluded]
    if not features:
        raise InputError(
            f"{table.display_name} has no column left to learn from.",
            "Drop fewer columns, or check the delimiter.",
        )

    _check_opposite_flags({"--categorical": categorical, "--numeric": numeric}, excluded)
    increasing = table.find_all(learning.increasing)
    decreasing = table.find_all(learning.decreasing)
    _check_opposite_flags({"--increasing": increasing, "--decreasing": decreasing}, excluded)

    # An ARFF file declares its categorical columns itself, but the flags overrule it.
    declared = set(table.reader.declared_categories) - {*numeric, *categorical}
    categorical += [name for name in features if name in declared]
    table.observer.step(f"finding the types of the columns of {table.display_name}")
    # For a date, --numeric only means that the learner reads it exactly.
    amounts = [name for name in numeric if table.types.kind(name) not in DATE_KINDS]
    table.types.force(dict.fromkeys(amounts, "float"))
    # A history's ids are not meant as numbers either, so the file need not warn of their cells.
    not_numbers = {*categorical, *history_sources}
    table.types.mark_as_features([name for name in features if name not in not_numbers])

    # A rule finds its costs or periods in X, so they must be there even if they are no features.
    only_for_rule = [name for name in columns_read_by(rule, labelled) if name in excluded]
    learner = clone(learning.learner).set_params(
        categorical_features=categorical or None,
        numeric_features=numeric or None,
        ignored_features=only_for_rule or None,
    )
    directions = dict.fromkeys(increasing, _INCREASING) | dict.fromkeys(decreasing, _DECREASING)
    if directions:
        learner.set_params(monotonic_cst=directions)
    set_file_spellings(learner, _spellings(table, features))
    return Features(features + only_for_rule, learner, id_column)


def _spellings(table: Table, features: list[str]) -> dict[str, FileSpelling]:
    """Return what a model must know to read each column's cells as this file's are read."""
    readings = table.types.readings(features)
    conventions = table.types.detected_conventions
    spellings = {}
    for name in features:
        reading = readings.get(name)
        decimal_comma = False
        if reading is not None and reading.kind in ("integer", "float"):
            decimal_comma = "," in (reading.style, conventions.decimal)
        style = table.types.date_style(name)
        spellings[name] = FileSpelling(
            conventions.missing,
            decimal_comma,
            style.order,
            style.latest_year,
            table.types.date_spellings(name),
        )
    return spellings


def _may_be_features_too(
    labelled: LabelledTable, id_column: str | None, history_sources: set[str]
) -> set[str]:
    """Return the columns with a role that a flag may also make features.

    Those are the group, and a history's time, which gets its role without being asked.
    """
    time = labelled.time if labelled.time in history_sources else None
    group = labelled.group if labelled.group != labelled.time else None
    never = {id_column, labelled.weight, *labelled.table.find_all(labelled.roles.drop)}
    if labelled.keep_rate is not None:
        never.update(labelled.keep_rate.typed)
    return {name for name in (time, group) if name is not None and name not in never}


def _exclude_columns(labelled: LabelledTable, id_column: str | None) -> set[str]:
    """Return the columns that are no features, and report those that no flag has excluded."""
    table = labelled.table
    excluded = set(labelled.reserved)
    if id_column is not None:
        excluded.add(id_column)
    # A column with no name most likely holds row numbers, which tell nothing about new rows.
    unnamed = [name for name in table.unnamed if name not in excluded]
    if unnamed:
        table.report(UNNAMED_COLUMNS.finding(columns=", ".join(unnamed)))
    return excluded | set(unnamed)


def _earlier_predictions(table: Table, named_by_flags: set[str]) -> set[str]:
    """Return and report the columns that `predict` has added, unless flags say what they are."""
    written = columns_of_rates(table.names)
    unexplained = [name for name in written if name not in named_by_flags]
    if not unexplained:
        return set()
    if len(written) > 1:
        table.report(OWN_RATES_LEFT_OUT.finding(columns=quoted_list(unexplained)))
        return set(unexplained)
    # By itself, a column "rate" may well be the user's own, such as a rate of interest.
    if table.names[-1] == written[0]:
        table.report(PERHAPS_OWN_RATES.finding())
    return set()


def _check_opposite_flags(columns_by_flag: Mapping[str, list[str]], excluded: set[str]) -> None:
    """Refuse a column that is named by both of two flags, or that is no feature."""
    for flag, names in columns_by_flag.items():
        for name in names:
            if name in excluded:
                raise InputError(f"{flag} names {name!r}, which is no feature.", "Drop one flag.")
    first_flag, second_flag = columns_by_flag
    named_by_both = set(columns_by_flag[first_flag]) & set(columns_by_flag[second_flag])
    if named_by_both:
        raise InputError(
            f"{first_flag} and {second_flag} both name {min(named_by_both)!r}.", "Drop one."
        )
