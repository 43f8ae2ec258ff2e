"""Judging users' expected counts: `evaluate_counts`."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from rareodds._core import checks
from rareodds._core.families.counts import read_mature_counts
from rareodds._core.metrics.ranked_rows import RankedRows
from rareodds._core.pending import MatureRows
from rareodds._support.errors import InputError, display_name
from rareodds._support.findings.python_warnings import warns_of_findings
from rareodds._support.types import Bools, Floats
from rareodds._workflows.evaluation.counts.comparison import CountComparison, compare_counts
from rareodds._workflows.evaluation.counts.diagnosis import count_findings
from rareodds._workflows.evaluation.counts.result import CountEvaluation, measure_counts
from rareodds._workflows.evaluation.segments import Segments, read_segments
from rareodds._workflows.evaluation.workflow import name_of_scores


@dataclass(frozen=True)
class CountSet:
    """Rows with counts, on which any number of models are judged in the same way."""

    mature: MatureRows
    segments: tuple[Segments, ...]
    with_intervals: bool

    @classmethod
    def of(
        cls, y: Any, *, by: Any = None, with_intervals: bool = True, **row_arguments: Any
    ) -> "CountSet":
        """Check the user's arguments. `row_arguments` are those of `read_mature_counts`."""
        mature = read_mature_counts(y, **row_arguments)
        positions = None if mature.are_all else mature.positions
        segments = read_segments(by, mature.rows, mature.given_rows, positions)
        return cls(mature, segments, with_intervals)

    def judge(
        self, name: str, values: Any, argument: str, *, are_rates: bool = False
    ) -> tuple[RankedRows, CountEvaluation]:
        """Evaluate a model's expected counts, or its rates, and look for signs of trouble.

        Each of the user's rows has a value. `argument` is what an error message calls them.
        """
        rows = self.mature.rows
        assert rows.exposure is not None
        checked = self._checked(values, display_name(values, argument))
        rate = checked if are_rates else checked / rows.exposure
        evaluation = measure_counts(
            rows, rate, with_intervals=self.with_intervals, by=self.segments
        )
        findings = count_findings(rows, rate, evaluation, may_be_rates=not are_rates)
        return RankedRows.of(rows, rate), replace(
            evaluation,
            name=name,
            findings=(*self.mature.findings, *findings),
            pending=self.mature.pending,
        )

    def _checked(self, values: Any, name: str) -> Floats:
        """Return the values of the rows that are judged. The others need none."""
        if hasattr(values, "predict"):
            raise InputError(
                f"{name} is a model, and not its expected counts.",
                "Pass model.predict(X, exposure=exposure).",
            )
        numbers = checks.numbers(values, name)
        checks.one_per_row(numbers, self.mature.given_rows, name)
        numbers = numbers[self.mature.positions]
        with self.mature.in_messages():
            check_expected(numbers, self.mature.rows.y, name)
        return numbers


def check_expected(numbers: Floats, has_events: Bools, name: str) -> None:
    """Refuse expected counts, or rates, from which no deviance follows."""
    checks.require(
        ~np.isnan(numbers),
        numbers,
        f"{name} needs a value in every row",
        "Score those rows, or remove them first.",
    )
    checks.require(
        np.isfinite(numbers) & (numbers >= 0),
        numbers,
        f"{name} must hold finite numbers of 0 or more",
        "If these are logarithms, take their exponential. A model that can go below 0 "
        "needs a floor.",
    )
    checks.require(
        (numbers > 0) | ~has_events,
        numbers,
        f"{name} must be above 0 wherever events were counted",
        "A model that rules out what happened has an infinite deviance. Give its rates a "
        "floor, or write them with more digits if they were rounded.",
    )


@warns_of_findings
def evaluate_counts(
    y: Any,
    expected: Any,
    *,
    exposure: Any = None,
    keep_rate: Any = None,
    by: Any = None,
    groups: Any = None,
    sample_weight: Any = None,
    time: Any = None,
    gap: Any = None,
    as_of: Any = None,
    intervals: bool = True,
) -> CountEvaluation | CountComparison:
    """Measure expected counts against actual ones, as they would do in the population.

    Parameters
    ----------
    y : array-like
        Each row's count of events.
    expected : array-like or mapping
        Each row's expected count, which is its rate times its exposure. It must be above 0 where
        there are events. To compare two or more models, give each one's by its name.
    exposure : float or array-like, optional
        The exposure in which each row's events were counted, such as its policy years. By default
        it is 1. Rows with neither exposure nor events are set aside and counted.
    keep_rate : float or array-like, optional
        The rate at which these rows' zeros were sampled. Each counts ``1 / keep_rate`` times.
    by : array-like, mapping or table, optional
        One or more columns, in whose subgroups the level and the ranking are given too.
    groups : array-like, optional
        Rows that are not independent, such as one customer's. The intervals allow for that.
    sample_weight : array-like, optional
        How many times each row counts, apart from the sampling. It is not the exposure.
    time : array-like, optional
        Each row's time, in which `gap` is measured.
    gap : str, timedelta or float, optional
        The time that counts take to be complete, such as "30d". Rows that were younger than that
        at `as_of` are pending. They are set aside and counted, and need no count. It needs `time`.
    as_of : date or float, optional
        When the counts were read. By default that is the latest `time`.
    intervals : bool, default True
        Whether to compute the metrics' 95% intervals. Bands, segments and differences always
        have theirs.

    Returns
    -------
    CountEvaluation or CountComparison
        The latter if `expected` is a mapping.

    Examples
    --------
    One zero in ten was kept, so these 200 rows stand for 1,100, of half a year each.

    >>> import rareodds as ro
    >>> y, expected = [1] * 90 + [2] * 10 + [0] * 100, [0.1] * 200
    >>> evaluation = ro.evaluate_counts(y, expected, exposure=0.5, keep_rate=0.1)
    >>> round(evaluation.actual_over_expected, 3), round(evaluation.rate, 3)
    (1.0, 0.2)
    """
    if isinstance(expected, Mapping) and len(set(map(str, expected))) < 2:
        raise InputError(
            "A comparison needs the expected counts of two or more models.",
            'Pass {"old": a, "new": b}, or one model\'s expected counts by themselves.',
        )
    if isinstance(exposure, str):
        raise InputError(
            f"exposure is the name {exposure!r}, but there is no table to find it in.",
            f"Pass the column itself, as in exposure=X[{exposure!r}].",
        )
    count_set = CountSet.of(
        y,
        by=by,
        with_intervals=intervals,
        exposure=exposure,
        keep_rate=keep_rate,
        sample_weight=sample_weight,
        groups=groups,
        time=time,
        gap=gap,
        as_of=as_of,
    )
    if not isinstance(expected, Mapping):
        # In pandas, rates times a column of exposures take on that column's name.
        is_misnamed = name_of_scores(expected) == name_of_scores(exposure)
        values = (
            checks.as_array(expected) if is_misnamed and hasattr(expected, "name") else expected
        )
        _, evaluation = count_set.judge(name_of_scores(values), values, "expected")
        return evaluation
    return compare_counts(
        {
            str(name): count_set.judge(str(name), values, f"expected[{name!r}]")
            for name, values in expected.items()
        }
    )
