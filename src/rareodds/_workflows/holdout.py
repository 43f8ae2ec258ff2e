"""Setting test rows aside, for a study or a sweep."""

import time as clock
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from rareodds._core import checks
from rareodds._core.decision import Scored
from rareodds._core.draws import generator
from rareodds._core.errors import InputError, listed
from rareodds._core.labels import Labels, label_array
from rareodds._core.periods import Periods
from rareodds._core.results import Finding
from rareodds._core.rows import Rows, describe_rows, format_moment, read_moment, read_rows
from rareodds._core.splits import Split, random_splits, time_cut, time_split, too_few_rows
from rareodds._core.types import Floats, Ints
from rareodds._features import frames
from rareodds._features.rule_inputs import with_rule_columns
from rareodds._learners.protocol import Learner
from rareodds._models.diagnosis import few_positives
from rareodds._models.fitting import Uncalibrated, sample_and_train
from rareodds._sampling.memory import MemoryRows, without_keep_rate
from rareodds._sampling.settings import Settings
from rareodds._workflows.findings import drift, overlap

_LEAST_ROWS_PER_CLASS = 8


@dataclass(frozen=True)
class HoldoutPlan:
    """How to set the test rows aside, as users give it."""

    test_size: float | None = None
    test: Any = None
    test_from: Any = None
    until: Any = None
    #: How the test rows were sampled, if not as the others were.
    test_keep_rate: Any = None


@dataclass(frozen=True, kw_only=True)
class Holdout:
    """The training rows and the test rows."""

    X: Any
    rows: Rows
    X_test: Any
    test: Rows
    #: The test rows' positions, in X or in the separate test table.
    test_index: Ints
    #: The length of the table that those positions refer to.
    source_rows: int
    labels: Labels
    periods: Periods | None
    how: str
    #: The keep rate as it was given, which may name its column.
    keep_rate: Any
    #: Rows in the gap or past the end, which are on neither side.
    unused: int = 0

    def train(self, learner: Learner, settings: Settings) -> tuple[Uncalibrated, float]:
        """Sample and train, and say how many seconds it took."""
        start = clock.perf_counter()
        learner = without_keep_rate(learner, self.X, self.rows.y, self.keep_rate)
        source = MemoryRows(self.X, self.rows, self.labels.as_pair(), settings)
        uncalibrated = sample_and_train(source, learner, settings)
        return uncalibrated, clock.perf_counter() - start

    def scored(self, p: Floats) -> Scored:
        """The test rows with these probabilities."""
        return Scored.of(self.test, p, self.periods)

    def sizes(self) -> dict[str, int]:
        """The numbers of rows."""
        return {
            "train": len(self.rows),
            "test": len(self.test),
            "train_positives": self.rows.positives,
            "test_positives": self.test.positives,
            "unused": self.unused,
        }

    def findings(self) -> list[Finding]:
        """What the split itself reveals."""
        few = few_positives(self.test.positives, "The test rows")
        return few + drift(self.rows, self.test) + overlap(self.rows, self.test)


def hold_out(X: Any, y: Any, plan: HoldoutPlan, settings: Settings, **given: Any) -> Holdout:
    """Check users' arguments and split the rows; `given` are the arguments of `read_rows`."""
    ways = [name for name in ("test_size", "test", "test_from") if getattr(plan, name) is not None]
    if len(ways) > 1:
        flags = " and ".join("--" + way.replace("_", "-") for way in ways)
        raise InputError(
            "The test rows are chosen in two ways.",
            f"Pass only one of {' and '.join(ways)}.",
            cli=f"Use only one of {flags}.",
        )
    if plan.test_keep_rate is not None and plan.test is None:
        raise InputError(
            "A keep rate is given for test rows, but they are split from the training rows.",
            "Pass test=, or drop test_keep_rate.",
        )
    X = frames.indexable(X)
    rows, labels = read_rows(y, **given)
    frames.check_lengths(X, len(rows))
    rows = with_rule_columns(rows, settings.rule, X)
    if rows.time is None and (plan.test_from is not None or plan.until is not None):
        raise InputError("A date is given, but no time.", "Pass time=.", cli="Add --time COL.")
    rate = given.get("keep_rate")
    if isinstance(plan.test, tuple) and len(plan.test) == 2:
        if plan.test_keep_rate is not None:
            given |= {"keep_rate": None}
        X_test, test = _separate(*plan.test, labels, settings, given)
        test = _with_rate(test, plan.test_keep_rate)
        return Holdout(
            X=X,
            rows=rows,
            X_test=X_test,
            test=test,
            test_index=np.arange(len(test)),
            source_rows=len(test),
            labels=labels,
            periods=Periods.of(test),
            how="a separate table",
            keep_rate=rate,
        )
    split, how = _split(rows, plan, settings)
    train, held = np.flatnonzero(split.train), np.flatnonzero(split.held)
    # An alert budget is for whole periods, of which a random split leaves training only a part.
    in_time = (
        rows.time is not None
        and plan.test is None
        and rows.period is not None
        and np.ptp(rows.period) > 0
    )
    periods = None if in_time else Periods.of(rows, split.train)
    coverage = 1.0 if periods is None else periods.coverage
    return Holdout(
        X=frames.take(X, train),
        rows=replace(rows.take(train), coverage=coverage),
        X_test=frames.take(X, held),
        test=_with_rate(rows.take(held), plan.test_keep_rate),
        test_index=held,
        source_rows=len(rows),
        labels=labels,
        periods=Periods.of(rows, split.held),
        how=how,
        keep_rate=rate,
        unused=len(rows) - len(train) - len(held),
    )


def _separate(
    X: Any, y: Any, labels: Labels, settings: Settings, given: dict[str, Any]
) -> tuple[Any, Rows]:
    if per_row := [name for name, value in given.items() if np.ndim(value)]:
        raise InputError(
            f"{listed(per_row)} has no values for the rows of a separate test table.",
            "Join the two tables, and pass test= as a boolean mask of the test rows.",
        )
    X, events = frames.indexable(X), np.asarray(label_array(y) == labels.positive)
    frames.check_lengths(X, len(events))
    _need_both_classes(events, labels.positive)
    rows = describe_rows(events, None, given.get("keep_rate"), None, None)
    return X, with_rule_columns(rows, settings.rule, X)


def _with_rate(test: Rows, keep_rate: Any) -> Rows:
    if keep_rate is None:
        return test
    return replace(test, keep_rate=describe_rows(test.y, None, keep_rate, None, None).keep_rate)


def _need_both_classes(events: Any, event: Any = "the event") -> None:
    if events.all() or not events.any():
        raise InputError(
            f"The test rows have one class only: {int(events.sum()):,} of {len(events):,} are "
            f"{event}.",
            "Use test rows that hold both outcomes, labelled like the training rows.",
        )


def _split(rows: Rows, plan: HoldoutPlan, settings: Settings) -> tuple[Split, str]:
    inside = np.ones(len(rows), bool)
    if rows.time is not None and plan.until is not None:
        inside = rows.time < read_moment(plan.until, rows.dated, "The end (until)")
    if plan.test is not None:
        held = checks.as_array(plan.test)
        if held.dtype != bool or held.shape != (len(rows),):
            raise InputError("test is neither (X, y) nor a boolean for each row.", "Pass either.")
        _need_both_classes(rows.y[held & inside])
        train, gap = ~held & inside, settings.gap_for(rows)
        if rows.time is not None and gap:
            train &= rows.time < rows.time[held & inside].min() - gap
        return Split(train, held & inside), "the rows given as the test set"
    share = 0.25 if plan.test_size is None else checks.share(plan.test_size, "The test size")
    if min(rows.y[inside].sum(), (~rows.y[inside]).sum()) < _LEAST_ROWS_PER_CLASS:
        raise too_few_rows(rows.take(inside), _LEAST_ROWS_PER_CLASS)
    if rows.time is None:
        splits = random_splits(rows, 1, share, generator(settings.seed, "test"))
        if not splits:
            raise too_few_rows(rows, int(np.ceil(1 / min(share, 1 - share))))
        units = "rows" if rows.groups is None else "groups"
        return splits[0], f"a random {100 * share:g}% of the {units}"
    if plan.test_from is None:
        start = _latest(rows.take(inside), share)
    else:
        start = read_moment(plan.test_from, rows.dated, "The start of the test period")
    masked = replace(rows, time=np.where(inside, rows.time, np.nan))
    split = time_split(masked, start, settings.gap_for(rows), "test")
    return split, f"the rows from {format_moment(start, rows.dated)} on"


def _latest(rows: Rows, share: float) -> float:
    """Where the latest share of the rows begins; at midnight if they span weeks."""
    assert rows.time is not None
    start = time_cut(rows.time, share)
    if not rows.dated or np.ptp(rows.time) < 20 * 86400:
        return start
    return start // 86400 * 86400 if start - rows.time.min() > 2 * 86400 else start
