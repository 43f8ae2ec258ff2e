"""What `monitor` returns for a count model."""

from dataclasses import dataclass

from rareodds._core.metrics.intervals import Interval
from rareodds._core.pending import PendingCounts
from rareodds._support.errors import counted
from rareodds._support.findings.finding import Finding
from rareodds._support.results import Result, text_table
from rareodds._workflows.evaluation.counts.result import CountEvaluation
from rareodds._workflows.evaluation.subgroups.result import Subgroups
from rareodds._workflows.explanation.titles import Titles
from rareodds._workflows.monitoring.outcomes import BASE_RATE, EXPOSURE, INPUTS, RELATION
from rareodds._workflows.monitoring.result import (
    LINES_PER_TABLE,
    ColumnDrift,
    columns_text,
    effect_factor_text,
    figure_text,
    note_on_cut,
    remarks_on,
    subgroup_tables,
)
from rareodds._workflows.monitoring.steps import Step, closing_text
from rareodds._workflows.monitoring.tallies.subgroups import ScoresBySubgroup
from rareodds._workflows.page import HasPage

#: What every expected count rests on.
ASSUMPTION = "Expected counts assume that the rates still hold, which only actual counts can show."
#: Each kind of change in words.
CHANGES = {
    INPUTS: "the inputs have drifted",
    BASE_RATE: "the level of the rate has moved",
    RELATION: "the relation between the rates and the counts has changed",
    EXPOSURE: "the exposure looks to be in another unit",
}
#: The same in fewer words, for a cell of a table.
SHORT_CHANGES = {
    INPUTS: "inputs drifted",
    BASE_RATE: "level moved",
    RELATION: "relation changed",
    EXPOSURE: "exposure's unit",
}


@dataclass(frozen=True)
class ExpectedCount(Result):
    """What the rates promise of some rows.

    Attributes
    ----------
    events : float
        The expected count: the sum of each row's rate times its exposure.
    intervals : dict
        Under "events", a 95% interval for the actual count. It allows for chance and overdispersion
        in these rows, and in the rows on which the curve was fitted.
    """

    events: float
    intervals: dict[str, Interval]


@dataclass(frozen=True, kw_only=True)
class CountOutcomes(Result):
    """What happened in the rows that have counts.

    Attributes
    ----------
    rows : int
        The number of those rows.
    population, exposure : float
        The number of rows that they stand for, and the exposure of those.
    events : float
        The actual count.
    actual_over_expected : float
        The actual count over the expected one. It is above 1 if the rates are too low.
    calibration_slope : float
        NaN if fewer than 20 rows have events.
    dispersion : float
        How many times more than a Poisson count the tests take `events` to vary, with any groups.
    expected : ExpectedCount
        What the rates promised of the same rows.
    intervals : dict
        A 95% interval for "actual_over_expected".
    """

    rows: int
    population: float
    exposure: float
    events: float
    actual_over_expected: float
    calibration_slope: float
    dispersion: float
    expected: ExpectedCount
    intervals: dict[str, Interval]


@dataclass(frozen=True, kw_only=True)
class CountColumnDrift(ColumnDrift):
    """A `ColumnDrift` whose scores are the logs of rates, averaged by exposure.

    Attributes
    ----------
    mean_rate_factor : float or None
        The factor by which the column's drift multiplies the mean rate.
    """

    mean_rate_factor: float | None = None


@dataclass(frozen=True, kw_only=True)
class CountPeriod(Result):
    """One period's figures.

    Attributes
    ----------
    name, psi, drifted, pending_rows
        As in a classifier's `Period`.
    rows, population, exposure, mean_rate, score_psi, expected, outcomes, change
        As in `CountMonitoring`, for the rows of this period alone.
    """

    name: str
    rows: int
    population: float
    exposure: float | None = None
    mean_rate: float
    score_psi: float | None
    expected: ExpectedCount | None = None
    outcomes: CountOutcomes | None
    change: str | None
    psi: dict[str, float | None]
    drifted: tuple[str, ...]
    pending_rows: int


@dataclass(frozen=True, repr=False, kw_only=True)
class CountMonitoring(HasPage):
    """How a count model fares on new rows. `monitor` returns it.

    Figures are weighted to the population, except for `rows`. A figure about training is None if
    the model keeps no record of it.

    Attributes
    ----------
    rows : int
        The number of rows that were monitored.
    population : float
        The number of rows that they stand for.
    exposure : float or None
        Their total exposure. It is None if they came with neither exposure nor counts.
    training_mean_exposure : float or None
        The mean exposure of a held-out row in training.
    mean_rate : float
        The expected count for one unit of exposure. With no exposure, the mean of the rows' rates.
    training_mean_rate : float or None
        The same for the held-out rows of training.
    score_psi : float or None
        The population stability index of the rates, against the held-out ones.
    expected : ExpectedCount or None
        The ``events`` that the rates promise, with their ``intervals``. It needs the exposure.
    assumption : str
        A sentence that says what the expected count rests on.
    outcomes : CountOutcomes or None
        The actual ``events`` and ``actual_over_expected``, if any rows have counts.
    observed : CountEvaluation or None
        A full evaluation of the rows that have counts, if any count is above 0.
    change : {"inputs", "base_rate", "relation", "exposure"} or None
        The gravest change that was found, from the mildest. "base_rate" is the level of the rate,
        and "exposure" an exposure that looks to be in another unit.
    features : dict of CountColumnDrift
        Each column's drift, with those that have drifted first.
    per : str or None
        The unit of the periods, if the time held dates.
    periods : tuple of CountPeriod
        Each period's own figures, if a time was given.
    steps : tuple of Step
        What to do, in order. Each has a ``problem``, an ``action``, and ``since`` when it shows.
    findings : tuple of Finding
        A warning for each of the steps, in their order, followed by any notes.
    pending : PendingCounts or None
        With a gap, the ``rows`` that are too young for their counts to be used.
    subgroups : dict
        With `by`, by column and then by value: how the model does on a subgroup's labelled rows.
    subgroup_scores : dict
        Likewise, what the model makes of all its rows. That needs no labels.
    titles : dict or None
        What the page and the text call columns, beside their names.

    Examples
    --------
    >>> import rareodds as ro
    >>> X, claims = [[0.0]] * 1000, [1] * 50 + [0] * 950
    >>> model = ro.DownsampledRegressor(random_state=0).fit(X, claims, exposure=0.5)
    >>> result = ro.monitor(model, X, [1] * 150 + [0] * 850, exposure=0.5)
    >>> round(result.expected.events), result.outcomes.events, result.change
    (50, 150.0, 'base_rate')
    """

    rows: int
    population: float
    exposure: float | None
    training_mean_exposure: float | None
    mean_rate: float
    training_mean_rate: float | None
    score_psi: float | None
    expected: ExpectedCount | None
    assumption: str = ASSUMPTION
    outcomes: CountOutcomes | None
    observed: CountEvaluation | None
    change: str | None
    features: dict[str, CountColumnDrift]
    per: str | None
    periods: tuple[CountPeriod, ...]
    findings: tuple[Finding, ...]
    pending: PendingCounts | None
    steps: tuple[Step, ...] = ()
    subgroups: Subgroups | None = None
    subgroup_scores: ScoresBySubgroup | None = None
    titles: Titles = None

    def _text(self) -> str:
        rows = counted(self.rows, "row")
        rate = f"The mean rate is {rate_text(self.mean_rate)} for one unit of exposure"
        if self.training_mean_rate is not None:
            rate += f", against {rate_text(self.training_mean_rate)} on the held-out rows"
        opening = [f"Monitoring of {rows}.", f"{rate}."]
        if self.expected is not None:
            opening += [text_table(*overview(self)), ASSUMPTION]
        paragraphs = ["\n".join(opening)]
        if self.features:
            effects = {name: effect_text(drift) for name, drift in self.features.items()}
            paragraphs.append(
                columns_text(self.features, "effect on mean rate", effects, self.titles)
            )
        if self.periods:
            paragraphs.append(_periods_text(self))
        paragraphs += subgroup_tables(self.subgroups, self.subgroup_scores)
        closing = closing_text(self.steps, CHANGES.get(self.change or ""))
        return "\n\n".join([*paragraphs, closing])


def overview(result: CountMonitoring) -> tuple[list[str], list[list[str]]]:
    """Give the header and the lines of the table of counts. The result must have an exposure."""
    assert result.exposure is not None and result.expected is not None
    titles = ["exposure", "expected count (95% interval)"]
    columns = {"all rows": [count_text(result.exposure), expected_text(result.expected)]}
    outcomes = result.outcomes
    if outcomes is not None:
        titles += ["actual count", "actual over expected (95% interval)"]
        columns["all rows"] += ["", ""]
        columns["all rows" if outcomes.rows == result.rows else "rows with counts"] = [
            count_text(outcomes.exposure),
            expected_text(outcomes.expected),
            count_text(outcomes.events),
            f"{outcomes.actual_over_expected:.3f} ({ratio_interval_text(outcomes)})",
        ]
    return ["", *columns], [list(line) for line in zip(titles, *columns.values(), strict=True)]


def count_text(value: float) -> str:
    """Write a count or an exposure."""
    return figure_text("events", value)


def rate_text(rate: float) -> str:
    """Write a rate."""
    return f"{rate:,.0f}" if rate >= 100 else f"{rate:#.3g}"


def count_interval_text(expected: ExpectedCount) -> str:
    """Write the interval of an expected count."""
    return " to ".join(map(count_text, expected.intervals["events"]))


def ratio_interval_text(outcomes: CountOutcomes) -> str:
    """Write the interval of actual over expected."""
    return " to ".join(f"{end:.3f}" for end in outcomes.intervals["actual_over_expected"])


def expected_text(expected: ExpectedCount) -> str:
    """Write an expected count with its interval."""
    return f"{count_text(expected.events)} ({count_interval_text(expected)})"


def effect_text(drift: CountColumnDrift) -> str:
    """Write what a column's drift does to the mean rate, if that was measured."""
    if drift.mean_rate_factor is None:
        return ""
    # From a tenfold rate on, a percentage is hard to read and has too many digits.
    if drift.mean_rate_factor >= 10:
        return f"{effect_factor_text(drift.mean_rate_factor)} times"
    # Adding 0 turns a rounded -0.0 into 0.0.
    return f"{round(100 * (drift.mean_rate_factor - 1), 1) + 0:+,.1f}%"


def _periods_text(result: CountMonitoring) -> str:
    header = [result.per or "period", "rows", "mean rate"]
    if result.exposure is not None:
        header += ["exposure", "expected (95% interval)"]
    if result.outcomes is not None:
        header += ["actual", "actual over expected"]
    lines = []
    for period in result.periods[-LINES_PER_TABLE:]:
        line = [period.name.removeprefix("week of "), f"{period.rows:,}"]
        line.append(rate_text(period.mean_rate))
        if period.exposure is not None and period.expected is not None:
            line += [count_text(period.exposure), expected_text(period.expected)]
        if period.outcomes is not None:
            ratio = period.outcomes.actual_over_expected
            line += [count_text(period.outcomes.events), f"{ratio:.3f}"]
        empty_cells = [""] * (len(header) - len(line))
        change = SHORT_CHANGES[period.change] if period.change else ""
        lines.append([*line, *empty_cells, remarks_on(change, period.rows, period.pending_rows)])
    note = note_on_cut("latest", len(result.periods), "periods")
    return text_table([*header, ""], lines) + note
