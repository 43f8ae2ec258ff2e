"""`monitor`, on rows in memory."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy import sparse

from rareodds._core import checks
from rareodds._core.errors import InputError, called
from rareodds._core.labels import Labels
from rareodds._core.rows import describe_rows
from rareodds._core.rules import Costs
from rareodds._core.types import Ints
from rareodds._features import frames
from rareodds._features.gaps import quietly
from rareodds._features.records import as_records
from rareodds._features.rule_inputs import with_rule_columns
from rareodds._models.views import Estimator, model_of
from rareodds._workflows.monitoring.labels import EVENT, PENDING, LateLabels, needs_labels
from rareodds._workflows.monitoring.results import Monitoring
from rareodds._workflows.monitoring.tally import WatchedRows
from rareodds._workflows.monitoring.verdicts import conclude
from rareodds._workflows.monitoring.watch import Watch

# The cells that are counted at a time, since a sparse X is made dense for it.
_CELLS = 1 << 23


def monitor(
    model: Any,
    X: Any,
    y: Any = None,
    *,
    time: Any = None,
    per: str | None = None,
    keep_rate: Any = None,
    sample_weight: Any = None,
    groups: Any = None,
    pos_label: Any = None,
) -> Monitoring:
    """Say what to expect of new rows, which columns have drifted, and with labels what changed.

    Expected figures assume that the calibration still holds.

    Parameters
    ----------
    model : fitted classifier or Calibrator
    X : table or array
        The new rows, or a calibrator's scores.
    y : array-like, optional
        Their labels, with None or NaN for one that has not arrived.
    time : array-like or column name, optional
        Dates, or numbers that name the periods.
    per : {"hour", "day", "week", "month"}, optional
        The periods of dates, in UTC. By default weeks.
    keep_rate : float or array-like, optional
        With y, how the rows that are not marked as events were sampled.
    sample_weight, groups : array-like, optional
        As in `evaluate`. The groups may be a column's name.
    pos_label : label, optional
        The event's label in y, if it is spelled otherwise than in training.
    """
    if not isinstance(model, Estimator):
        raise InputError(
            f"This {type(model).__name__} can't be monitored, since it is not one of our models.",
            "Pass a fitted DownsampledClassifier, or a Calibrator and its scores.",
        )
    if as_records(X) is not None:
        raise InputError("X is records.", "Pass a table, such as pandas.DataFrame(records).")
    fitted, X = model_of(model).settled(), frames.indexable(X)
    count = frames.count_rows(X)
    if y is None:
        needs_labels(keep_rate=keep_rate, pos_label=pos_label)
    states = np.full(count, PENDING) if y is None else _states(fitted.labels, y, pos_label, X)
    groups, time = (frames.column_or_values(X, each) for each in (groups, time))
    rows = describe_rows(states == EVENT, sample_weight, keep_rate, groups, time)
    if isinstance(fitted.rule, Costs):
        rows = with_rule_columns(rows, fitted.rule, X)
    watch = Watch(fitted, per, y is not None)
    for index, part in blocks_of(X):
        with checks.rows_at(index), quietly():
            p = fitted.event_probability(part)
            batch = WatchedRows(index, rows.take(index), states[index], p, fitted.flags(p, part))
            watch.add(batch, part, index)
    if not count or sparse.issparse(X):
        return conclude(watch, None)
    return conclude(watch, watch.some_rows(lambda each: frames.take(X, np.concatenate(each))))


def blocks_of(X: Any) -> Iterator[tuple[Ints, Any]]:
    """The positions of some rows at a time, and those rows."""
    count, step = frames.count_rows(X), max(_CELLS // (frames.Header.of(X).width or 1), 1)
    for start in range(0, count, step):
        index = np.arange(start, min(start + step, count))
        yield index, frames.take(X, index)


def _states(labels: Labels, y: Any, pos_label: Any, X: Any) -> Ints:
    # As objects, a NaN among words stays a NaN.
    values = np.array(y, object) if isinstance(y, list | tuple) else checks.as_array(y)
    values = values[:, 0] if values.shape[1:] == (1,) else values
    checks.one_per_row(values, frames.count_rows(X), called(y, "y"))
    return LateLabels(labels, pos_label, called(y, "y")).read(values)
