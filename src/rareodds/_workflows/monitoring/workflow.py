"""`monitor`, on rows in memory."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse

from rareodds._core import checks
from rareodds._core.pending import Maturity, check_gap_arguments
from rareodds._core.rows import Rows, describe_rows
from rareodds._core.thresholds.rules import Costs
from rareodds._features import frames
from rareodds._features.missing_values import without_new_value_warnings
from rareodds._features.records import as_records
from rareodds._features.rule_inputs import with_rule_columns
from rareodds._models.estimators.base import Estimator, model_of
from rareodds._models.fitted import FittedModel
from rareodds._models.recalled_roles import (
    has_exposure,
    refuse_keep_rates_without_labels,
    require_complete_time,
)
from rareodds._support.errors import InputError, display_name
from rareodds._support.findings.python_warnings import warns_of_findings
from rareodds._support.types import Array, Ints
from rareodds._workflows.evaluation.segments import ByColumns, marked_if_ids
from rareodds._workflows.explanation.titles import checked_titles
from rareodds._workflows.monitoring.conclusions import conclude
from rareodds._workflows.monitoring.labels import (
    EVENT,
    PENDING,
    LateCounts,
    LateLabels,
    needs_labels,
    states_of_counts,
    target_reader,
    with_late_counts,
)
from rareodds._workflows.monitoring.reporters.reporter import AnyMonitoring
from rareodds._workflows.monitoring.run import MonitoringRun
from rareodds._workflows.monitoring.totals import MonitoredBatch
from rareodds._workflows.row_arguments import RowArguments

# A batch holds at most so many cells, because a sparse X is made dense to be counted.
_CELLS_PER_BATCH = 1 << 23


@warns_of_findings
def monitor(
    model: Any,
    X: Any,
    y: Any = None,
    *,
    time: Any = None,
    per: str | None = None,
    exposure: Any = None,
    keep_rate: Any = None,
    sample_weight: Any = None,
    groups: Any = None,
    gap: Any = None,
    as_of: Any = None,
    pos_label: Any = None,
    by: Any = None,
    titles: Mapping[str, str | int] | None = None,
) -> AnyMonitoring:
    """Check whether a model still holds on new rows.

    Without labels, this tells which columns have drifted, and how many events to expect. Those
    expected figures assume that the calibration still holds. With labels, it also tells whether
    the base rate has moved, or the relation between the score and the event has changed.

    Where `y`, `exposure`, `groups`, `time`, `sample_weight` or `keep_rate` is not given, it is X's
    column of the name that the model remembers from its fit. Each may also be another column's
    name, or "none".

    Parameters
    ----------
    model : fitted classifier, regressor or Calibrator
        The model to monitor.
    X : table or array
        The new rows, or for a calibrator their scores.
    y : array-like, optional
        The rows' labels or counts, with None or NaN for one that has not arrived.
    time : array-like or column name, optional
        Each row's date, or a number that names its period. The result then has figures for each
        period too.
    per : {"hour", "day", "week", "month"}, optional
        The periods into which dates are grouped, in their time zone. By default they are weeks.
    exposure : array-like, float or column name, optional
        For a count model, each row's exposure in the unit of the fit. Counts need it. Without
        either, only the rates and the columns are monitored.
    keep_rate : float or array-like, optional
        The rate at which the rows that are not labelled as events were sampled. It needs `y`.
    sample_weight : array-like, optional
        How many times each row counts.
    groups : array-like or column name, optional
        Rows that are not independent, such as one customer's. The tests of change allow for them.
    gap : str, timedelta or float, optional
        How long labels take to arrive. The labels of younger rows are pending, but those rows still
        count for drift and alerts. By default it is the model's gap, and "none" uses all labels.
    as_of : date or number, optional
        When the labels were read. By default it is the latest `time`.
    pos_label : label, optional
        The event's label in `y`, if it is spelled otherwise than in training.
    by : column, column name, or a list, mapping or table of them, optional
        Also give the figures of each subgroup, and warn of any that is served worse. Without
        labels, a subgroup still gets its alert rate and its mean prediction.
    titles : mapping, optional
        What to call columns on the page and in the text, beside their names.

    Returns
    -------
    Monitoring or CountMonitoring
        The latter for a count model.

    Examples
    --------
    >>> import numpy as np
    >>> import rareodds as ro
    >>> rng = np.random.default_rng(0)
    >>> X = rng.normal(size=(5000, 2))
    >>> y = X[:, 0] + rng.normal(size=5000) > 2.5
    >>> model = ro.DownsampledClassifier(ro.Logistic(), random_state=0).fit(X, y)

    In the new rows, the first column comes in another unit.

    >>> result = ro.monitor(model, rng.normal(size=(2000, 2)) * [100, 1])
    >>> result.change
    'inputs'
    >>> [name for name, column in result.features.items() if column.drifted]
    ['x0']
    """
    _check_arguments(model, X)
    fitted = model_of(model)
    X = frames.indexable(X)
    column_titles = checked_titles(titles, fitted)
    by_columns = _read_by(by, X, fitted)
    with_useful_roles = fitted
    # Each number would be a period of its own, and a fit's numbers are mostly far finer.
    time_gives_periods = time is not None or fitted.roles.has_calendar
    if not time_gives_periods and gap is None and fitted.roles.gap is None:
        with_useful_roles = fitted.with_training(roles=replace(fitted.roles, time=None))
    label_reader = target_reader(fitted.scoring.labels, pos_label, "y")
    requested = RowArguments(y, groups, time, sample_weight, keep_rate, gap, as_of, exposure)
    given, recalled = requested.completed_with_optional_labels(
        with_useful_roles, X, label_reader.can_read
    )
    if per is not None:
        require_complete_time(recalled, "per")
    y = given.y
    if y is None:
        refuse_keep_rates_without_labels(recalled)
        needs_labels(keep_rate=given.keep_rate, pos_label=pos_label, gap=given.gap, as_of=as_of)
    if isinstance(label_reader, LateCounts):
        states, rows = _read_counts(given, X)
    else:
        states, rows = _read_labels(fitted, given, pos_label, X)

    check_gap_arguments(given.gap, as_of, has_time=rows.time is not None)
    maturity = None
    if given.gap is not None and rows.time is not None:
        maturity = Maturity.of(given.gap, as_of, rows.scale, rows.time.max(initial=-np.inf))
    lacks_exposure = given.exposure is None and has_exposure(fitted)
    run = MonitoringRun(fitted, per, y is not None, maturity, lacks_exposure)
    states = run.mature_states(states, rows)
    if not time_gives_periods:
        rows = replace(rows, time=None)
    policy = fitted.policy
    for positions, X_batch in batches_of(X):
        with checks.rows_at(positions), without_new_value_warnings():
            p = fitted.scoring.predictions(X_batch)
            flagged = policy.flags(p, X_batch) if policy.flags_rows else np.zeros(len(p), bool)
            batch = MonitoredBatch(
                positions,
                rows.take(positions),
                states[positions],
                p,
                flagged,
                by_columns.at(positions),
            )
            run.add(batch, X_batch, stand_in=positions)
    if recalled.sampling_is_unstated:
        run.refuse_unstated_extract()

    # A column's effect is measured by replacing its values, which a sparse matrix doesn't allow.
    effect_rows = None
    if run.period_totals and not sparse.issparse(X):
        effect_rows = run.some_rows(lambda pieces: frames.take(X, np.concatenate(pieces)))
    result = conclude(run, effect_rows, column_titles)
    return replace(result, findings=(*result.findings, *recalled.findings))


def batches_of(X: Any) -> Iterator[tuple[Ints, Any]]:
    """Go through X in batches, and give each one's positions and rows."""
    row_count = frames.count_rows(X)
    column_count = frames.InputColumns.of(X).width or 1
    batch_size = max(_CELLS_PER_BATCH // column_count, 1)
    for start in range(0, row_count, batch_size):
        positions = np.arange(start, min(start + batch_size, row_count))
        yield positions, frames.take(X, positions)


def _check_arguments(model: Any, X: Any) -> None:
    if not isinstance(model, Estimator):
        raise InputError(
            f"This {type(model).__name__} can't be monitored, since it is not a rareodds model.",
            "Pass a fitted DownsampledClassifier or DownsampledRegressor, or a Calibrator and its "
            "scores.",
        )
    if as_records(X) is not None:
        raise InputError(
            "X holds records, and monitoring reads whole columns.",
            "Pass a table, such as pandas.DataFrame(records).",
        )


def _read_by(by: Any, X: Any, model: FittedModel) -> ByColumns:
    """Give the columns of `by` as arrays, and mark those that hold the model's ids."""
    given = ByColumns.of(by, X)
    row_count = frames.count_rows(X)
    given.check_lengths(row_count)
    # A mapping may give a column of ids another name, and an array keeps none of its own.
    ids = model.roles.id_columns
    renamed = [name for name, values in given.columns.items() if getattr(values, "name", "") in ids]
    return marked_if_ids(given.at(np.arange(row_count)), *ids, *renamed)


def _read_labels(
    model: FittedModel, given: RowArguments, pos_label: Any, X: Any
) -> tuple[Ints, Rows]:
    """Give each row's label state, and the rows with any costs that the model's rule reads."""
    states = np.full(frames.count_rows(X), PENDING)
    if given.y is not None:
        values, name = _one_for_each_row(given.y, X)
        states = LateLabels(model.scoring.labels, pos_label, name).read(values)
    rows = describe_rows(states == EVENT, **given.per_row())
    if isinstance(model.rule, Costs):
        rows = with_rule_columns(rows, model.rule, X)
    return states, rows


def _read_counts(given: RowArguments, X: Any) -> tuple[Ints, Rows]:
    """Give the state of each row's count, and the rows with their counts and exposures."""
    counts = np.full(frames.count_rows(X), np.nan)
    if given.y is not None:
        values, name = _one_for_each_row(given.y, X)
        counts = LateCounts(name).counts(values)
    rows = describe_rows(counts > 0, **given.per_row())
    return states_of_counts(counts), with_late_counts(rows, counts, given.exposure)


def _one_for_each_row(y: Any, X: Any) -> tuple[Array, str]:
    """Give y as a flat array, and what messages call it."""
    # In an array of objects, a NaN among words stays a NaN and doesn't become the word "nan".
    values = np.array(y, object) if isinstance(y, list | tuple) else checks.as_array(y)
    if values.shape[1:] == (1,):
        values = values[:, 0]
    name = display_name(y, "y")
    checks.one_per_row(values, frames.count_rows(X), name)
    return values, name
