"""Setting test rows aside, for a study or a sweep."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from rareodds._core import checks
from rareodds._core.labels import Labels
from rareodds._core.metrics.ranked_rows import RankedRows
from rareodds._core.pending import MatureRows, PendingCounts, is_known_at
from rareodds._core.periods import PeriodSpan
from rareodds._core.random_numbers import generator
from rareodds._core.rows import Rows
from rareodds._core.splits import Split, random_splits, time_cut, time_split, too_few_rows
from rareodds._core.time.moments import SECONDS, TimeScale, format_moment, read_moment
from rareodds._core.time.zones import from_clock, on_clock
from rareodds._features import frames
from rareodds._features.rule_inputs import with_rule_columns
from rareodds._learners.protocol import Learner
from rareodds._models.fitting.fit import UncalibratedFit, sample_and_train
from rareodds._sampling.memory_rows import MemoryRows, without_keep_rate
from rareodds._sampling.settings import FitSettings
from rareodds._support.disclosure import shown_moment
from rareodds._support.errors import InputError
from rareodds._support.findings.finding import Finding
from rareodds._support.types import Bools, Floats, Ints
from rareodds._workflows.study.separate_table import (
    read_test_table,
    require_both_classes,
    with_keep_rate,
)
from rareodds._workflows.study.split_findings import split_findings
from rareodds._workflows.template import TemplateInputs

# This is scikit-learn's default too.
_DEFAULT_TEST_SHARE = 0.25
# With the default share, this leaves two rows of each class to test on and six to train on.
_LEAST_ROWS_PER_CLASS = 8
_DAY = SECONDS["d"]
# The test period starts at midnight only where a part of a day hardly changes either side: the rows
# span at least so many days, and more than so many days lie before the start.
_LEAST_DAYS_SPANNED = 20
_LEAST_DAYS_OF_TRAINING = 2


@dataclass(frozen=True)
class TrainTestPlan:
    """How the user asks for the test rows to be set aside. `study` describes the fields."""

    test_size: float | None = None
    test: Any = None
    test_from: Any = None
    until: Any = None
    as_of: Any = None
    test_keep_rate: Any = None

    @property
    def has_separate_table(self) -> bool:
        """Whether `test` is a pair of features and labels."""
        return isinstance(self.test, tuple) and len(self.test) == 2

    def check(self) -> None:
        """Refuse arguments that contradict each other."""
        choices = {"test_size": self.test_size, "test": self.test, "test_from": self.test_from}
        given = [name for name, value in choices.items() if value is not None]
        if len(given) > 1:
            flags = ["--" + name.replace("_", "-") for name in given]
            raise InputError(
                "The test rows are chosen in two ways.",
                f"Pass only one of {' and '.join(given)}.",
                cli=f"Use only one of {' and '.join(flags)}.",
            )
        if self.test_keep_rate is not None and self.test is None:
            raise InputError(
                "A keep rate is given for test rows, but they are split from the training rows.",
                "Pass test=, or drop test_keep_rate.",
            )


@dataclass(frozen=True, kw_only=True)
class TrainTestSplit:
    """The training rows and the test rows."""

    X_train: Any
    train_rows: Rows
    X_test: Any
    test_rows: Rows
    #: The test rows' positions, in X or in the separate test table.
    test_index: Ints
    #: The length of the table that those positions refer to.
    table_length: int
    labels: Labels
    #: The periods that the test rows span, if the rule is an alert budget.
    test_periods: PeriodSpan | None
    #: Which rows are the test rows, in words.
    description: str
    #: The keep rate as the user gave it, which may name its column.
    given_keep_rate: Any
    #: The number of rows in the gap or past the end, which are on neither side.
    unused_count: int = 0
    #: The rows that were split, which are the mature ones among those that were given.
    mature: MatureRows
    #: What was found in reading a separate test table.
    separate_findings: tuple[Finding, ...] = ()

    @property
    def pending(self) -> PendingCounts | None:
        """The rows that were set aside before the split. None if there is no gap."""
        return self.mature.pending

    def train(self, learner: Learner, settings: FitSettings) -> UncalibratedFit:
        """Sample the training rows, and train the learner on the sample."""
        learner = without_keep_rate(learner, self.X_train, self.train_rows.y, self.given_keep_rate)
        source = MemoryRows(self.X_train, self.train_rows, self.labels.as_pair(), settings)
        with self.mature.explaining_too_few():
            return sample_and_train(source, learner, settings)

    def taken_for_population(self, positions: Ints) -> "TrainTestSplit":
        """Keep only these training rows, and forget that they or the table are a sample."""
        rows = replace(self.train_rows.take(positions), keep_rate=1.0)
        return replace(self, X_train=frames.take(self.X_train, positions), train_rows=rows)

    def ranked_test_rows(self, p: Floats) -> RankedRows:
        """Rank the test rows by these predictions."""
        return RankedRows.of(self.test_rows, p, self.test_periods)

    def training_class_counts(self) -> tuple[int, int]:
        """Return the numbers of events and of negatives among the training rows."""
        events = self.train_rows.positives
        return events, len(self.train_rows) - events

    def sizes(self) -> dict[str, int]:
        """Return the numbers of rows, as a result lists them."""
        return {
            "train": len(self.train_rows),
            "test": len(self.test_rows),
            "train_positives": self.train_rows.positives,
            "test_positives": self.test_rows.positives,
            "unused": self.unused_count,
        }

    def findings(self) -> list[Finding]:
        """Return what the split itself reveals."""
        about_sides = split_findings(self.train_rows, self.test_rows)
        return [*about_sides, *self.mature.findings, *self.separate_findings]


def split_train_test(
    inputs: TemplateInputs, y: Any, plan: TrainTestPlan, settings: FitSettings, **row_arguments: Any
) -> TrainTestSplit:
    """Check the user's arguments and split the rows. `row_arguments` are those of `read_rows`."""
    plan.check()
    mature = inputs.read_rows(y, gap=settings.gap, as_of=plan.as_of, **row_arguments)
    frames.check_lengths(inputs.X, mature.given_rows)
    require_zeros(len(mature.rows) - mature.rows.positives, mature.labels)
    X = frames.take(inputs.X, mature.positions)
    labels = mature.labels
    with mature.in_messages():
        rows = with_rule_columns(mature.rows, settings.rule, X)
    if rows.time is None and (plan.test_from is not None or plan.until is not None):
        raise InputError("A date is given, but no time.", "Pass time=.", cli="Add --time COL.")

    if plan.has_separate_table:
        X_test, test = read_test_table(
            plan.test, plan.test_keep_rate, inputs, labels, settings.rule, row_arguments
        )
        return TrainTestSplit(
            X_train=X,
            train_rows=rows,
            X_test=X_test,
            test_rows=test.rows,
            test_index=test.positions,
            table_length=test.given_rows,
            labels=labels,
            test_periods=PeriodSpan.of(test.rows),
            description="a separate table",
            given_keep_rate=row_arguments.get("keep_rate"),
            mature=mature,
            separate_findings=test.findings,
        )

    plan = _for_mature_rows(plan, mature)
    with mature.explaining_too_few():
        split, description = _split_one_table(rows, plan, settings)
    train_rows = rows.take(split.train)
    if mature.maturity is not None and rows.time is not None and len(train_rows):
        # The training rows are cut off too, by the gap before the test rows.
        train_rows = replace(train_rows, cut_at=float(rows.time[split.train].max()))
    train_index, test_index = np.flatnonzero(split.train), np.flatnonzero(split.held)
    coverage = _training_coverage(rows, split, plan)
    return TrainTestSplit(
        X_train=frames.take(X, train_index),
        train_rows=replace(train_rows, coverage=coverage),
        X_test=frames.take(X, test_index),
        test_rows=with_keep_rate(rows.take(test_index), plan.test_keep_rate),
        test_index=mature.positions[test_index],
        table_length=mature.given_rows,
        labels=labels,
        test_periods=PeriodSpan.of(rows, split.held),
        description=description,
        given_keep_rate=row_arguments.get("keep_rate"),
        unused_count=len(rows) - len(train_index) - len(test_index),
        mature=mature,
    )


def require_zeros(zeros: int, labels: Labels) -> None:
    """Refuse counts with hardly a zero. A fit can learn from those, but has nothing to drop."""
    if labels.needs_negatives or zeros >= _LEAST_ROWS_PER_CLASS:
        return
    cause = "Every count is above 0, so there are no zeros that a sample could drop."
    if zeros:
        cause = f"Only {zeros} row(s) have a count of 0, so a sample could drop next to nothing."
    raise InputError(
        cause,
        "Fit a DownsampledRegressor, which then trains on all rows.",
        cli="Run fit, which then trains on all rows.",
    )


def _for_mature_rows(plan: TrainTestPlan, mature: MatureRows) -> TrainTestPlan:
    """Check the user's mask of test rows, and take the pending rows out of it."""
    if plan.test is None:
        return plan
    is_marked = checks.as_array(plan.test)
    if is_marked.dtype != bool or is_marked.shape != (mature.given_rows,):
        raise InputError("test is neither (X, y) nor a boolean for each row.", "Pass either.")
    test_keep_rate = plan.test_keep_rate
    if np.shape(test_keep_rate) == (np.count_nonzero(is_marked),):
        is_mature = np.isin(np.flatnonzero(is_marked), mature.positions)
        test_keep_rate = checks.as_array(test_keep_rate)[is_mature]
    return replace(plan, test=is_marked[mature.positions], test_keep_rate=test_keep_rate)


def _training_coverage(rows: Rows, split: Split, plan: TrainTestPlan) -> float:
    """Return the training rows' share of the population in their periods.

    An alert budget is for whole periods. A split in time leaves those whole, if there are several.
    Any other split leaves the training side only a part of each.
    """
    is_split_in_time = rows.time is not None and plan.test is None
    has_several_periods = rows.period is not None and np.ptp(rows.period) > 0
    if is_split_in_time and has_several_periods:
        return 1.0
    periods = PeriodSpan.of(rows, split.train)
    return 1.0 if periods is None else periods.coverage


def _split_one_table(rows: Rows, plan: TrainTestPlan, settings: FitSettings) -> tuple[Split, str]:
    """Split by the user's mask, in time or at random. Return the split and its description."""
    is_usable = np.ones(len(rows), bool)
    if rows.time is not None and plan.until is not None:
        is_usable = rows.time < read_moment(plan.until, rows.scale, "The end (until)")
    if plan.test is not None:
        split = _split_by_mask(rows, plan.test, is_usable, settings)
        return split, "the rows given as the test set"

    test_share = _DEFAULT_TEST_SHARE
    if plan.test_size is not None:
        test_share = checks.share(plan.test_size, "The test size")
    usable_y = rows.y[is_usable]
    if min(usable_y.sum(), (~usable_y).sum()) < _LEAST_ROWS_PER_CLASS:
        raise too_few_rows(rows.take(is_usable), _LEAST_ROWS_PER_CLASS)
    if rows.time is None:
        units = "rows" if rows.groups is None else "groups"
        split = _split_at_random(rows, test_share, settings)
        return split, f"a random {100 * test_share:g}% of the {units}"

    if plan.test_from is None:
        start = _start_of_latest(rows.time[is_usable], test_share, rows.scale)
        shown = shown_moment(start, rows.time[is_usable], rows.dated)
    else:
        start = shown = read_moment(plan.test_from, rows.scale, "The start of the test period")
    # A time of NaN is neither before the start nor after it, so such a row is on neither side.
    rows_to_split = replace(rows, time=np.where(is_usable, rows.time, np.nan))
    gap = settings.gap_for(rows)
    split = time_split(rows_to_split, start, gap, "test")
    if gap:
        split = replace(split, train=is_usable & is_known_at(rows.time, start, gap))
    about = "" if shown == start else "about "
    return split, f"the rows from {about}{format_moment(shown, rows.dated, rows.time_zone)} on"


def _split_by_mask(rows: Rows, is_marked: Bools, is_usable: Bools, settings: FitSettings) -> Split:
    """Test on the rows that the user marked. With a gap, training ends that long before them."""
    is_test = is_marked & is_usable
    require_both_classes(rows.take(is_test))
    trains = ~is_marked & is_usable
    gap = settings.gap_for(rows)
    if rows.time is not None and gap:
        trains &= is_known_at(rows.time, rows.time[is_test].min(), gap)
    return Split(trains, is_test)


def _split_at_random(rows: Rows, test_share: float, settings: FitSettings) -> Split:
    """Test on a random share of the rows, or of the groups."""
    splits = random_splits(rows, 1, test_share, generator(settings.seed, "test"))
    if not splits:
        smaller_share = min(test_share, 1 - test_share)
        rows_needed_per_class = int(np.ceil(1 / smaller_share))
        raise too_few_rows(rows, rows_needed_per_class)
    return splits[0]


def _start_of_latest(time: Floats, share: float, scale: TimeScale) -> float:
    """Return the moment at which the latest share of the rows begins, at midnight if that suits."""
    start = time_cut(time, share)
    spans_weeks = scale.dated and np.ptp(time) >= _LEAST_DAYS_SPANNED * _DAY
    if spans_weeks and start - time.min() > _LEAST_DAYS_OF_TRAINING * _DAY:
        clock = float(on_clock(np.array([start]), scale.time_zone)[0])
        return from_clock(clock // _DAY * _DAY, scale.time_zone)
    return start
