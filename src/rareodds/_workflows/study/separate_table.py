"""Reading test rows that come as a table of their own, and the checks that all test rows share."""

from dataclasses import replace
from typing import Any

import numpy as np

from rareodds._core.families.counts import read_counts, read_mature_counts
from rareodds._core.labels import Labels
from rareodds._core.pending import MatureRows
from rareodds._core.rows import Rows, describe_rows
from rareodds._core.thresholds.rules import Rule
from rareodds._features import frames
from rareodds._features.rule_inputs import with_rule_columns
from rareodds._support.errors import InputError, TooFewRows, quoted_list
from rareodds._workflows.template import TemplateInputs


def read_test_table(
    test: tuple[Any, Any],
    test_keep_rate: Any,
    inputs: TemplateInputs,
    labels: Labels,
    rule: Rule | float | None,
    row_arguments: dict[str, Any],
) -> tuple[Any, MatureRows]:
    """Return the features and the rows of a separate test table, without any of no exposure."""
    inherited = dict(row_arguments)
    if test_keep_rate is not None:
        inherited["keep_rate"] = None
    given_by_row = [name for name, value in inherited.items() if np.ndim(value) > 0]
    if given_by_row:
        raise InputError(
            f"{quoted_list(given_by_row)} has no values for the rows of a separate test table.",
            "Join the two tables, and pass test= as a boolean mask of the test rows.",
        )

    X, y = frames.indexable(test[0]), test[1]
    if labels.family == "poisson":
        # They are checked here first, so that a message says which table is at fault.
        count = read_counts(y, "The y of the test table")
        require_both_classes(Rows(count > 0, count=count))
        read = read_mature_counts(count, exposure=_exposure_in(X, inputs))
    else:
        every_row = Rows(labels.events_in(y))
        read = MatureRows(every_row, labels, len(every_row), np.arange(len(every_row)))
    frames.check_lengths(X, read.given_rows)
    require_both_classes(read.rows, labels.positive)
    X = frames.take(X, read.positions)
    rows = with_keep_rate(read.rows, inherited.get("keep_rate"))
    rows = with_rule_columns(rows, rule, X)
    rows = with_keep_rate(rows, read.take(test_keep_rate, "test_keep_rate"))
    return X, replace(read, rows=rows)


def _exposure_in(X_test: Any, inputs: TemplateInputs) -> Any:
    """Return the test rows' exposure: training's one number, or the column of the same name."""
    if np.isscalar(inputs.exposure) or inputs.exposure is None:
        return inputs.exposure
    column = inputs.exposure_column
    if column is not None and column in (frames.column_names(X_test) or ()):
        return frames.column_or_values(X_test, column)
    raise InputError(
        "The exposure has no values for the rows of a separate test table.",
        "Give both tables a column of it, and pass that column's name as exposure.",
    )


def with_keep_rate(rows: Rows, keep_rate: Any) -> Rows:
    """Check the keep rate and give it to the rows. With None, they stay as they are."""
    if keep_rate is None:
        return rows
    checked = describe_rows(rows.y, sample_weight=None, keep_rate=keep_rate, groups=None, time=None)
    return replace(rows, keep_rate=checked.keep_rate)


def require_both_classes(rows: Rows, event_name: Any = "the event") -> None:
    """Refuse test rows that have no events, or labels that are all events."""
    y = rows.y
    if not rows.needs_negatives:
        if not y.any():
            raise TooFewRows(
                f"None of the {len(y):,} test rows has a count above 0.",
                "Use test rows among which events were counted.",
            )
    elif y.all() or not y.any():
        raise TooFewRows(
            f"The test rows have one class only: {int(y.sum()):,} of {len(y):,} are {event_name}.",
            "Use test rows that hold both outcomes, labelled like the training rows.",
        )
