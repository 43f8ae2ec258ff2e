"""The tables of the pages, as cells of text."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from rareodds._core.metrics.intervals import Interval
from rareodds._core.thresholds.decision import Decision, known_alerts, threshold_text_of
from rareodds._core.thresholds.text import threshold_text
from rareodds._report.formatting import count, metric_text, number, share
from rareodds._workflows.evaluation.comparison import Difference
from rareodds._workflows.evaluation.measuring import AnyEvaluation
from rareodds._workflows.evaluation.result import METRICS, Evaluation
from rareodds._workflows.evaluation.top import TopK, TopPeriod, describe_top
from rareodds._workflows.study.count_result import CountVariant
from rareodds._workflows.study.study_result import Study, Variant, events_of_test_rows

_METRIC_TITLES = {
    "log_loss": "Log loss",
    "normalized_entropy": "Normalised entropy",
    "brier": "Brier score",
    "roc_auc": "ROC AUC",
    "average_precision": "Average precision",
    "predicted_over_observed": "Predicted over observed",
    "calibration_intercept": "Calibration intercept",
    "calibration_slope": "Calibration slope",
    "accuracy": "Accuracy",
    "precision": "Precision",
    "recall": "Recall",
    "specificity": "Specificity",
    "f1": "F1",
    "top_precision": "Precision in the top",
    "cost": "Cost of mistakes",
    "top_recall": "Recall in the top",
    "deviance": "Deviance",
    "deviance_explained": "Deviance explained",
    "gini": "Gini index",
    "dispersion": "Dispersion",
    "actual_over_expected": "Actual over expected",
}
_COUNT_TITLES = {
    "tp": "Events caught (true positives)",
    "fn": "Events missed (false negatives)",
    "fp": "False alerts (false positives)",
    "tn": "Negatives not flagged (true negatives)",
}
# A decision's "worst" period is the one with the most alerts, and a page says so.
_ALERT_TITLES = {"worst": "busiest"}
# Two models that give the same scores may differ in later decimal places, through rounding alone.
_DIGITS_ABOVE_ROUNDING_ERROR = 11
_DECISION_RATES = ("accuracy", "precision", "recall", "specificity", "f1")
#: The metrics that the table of paired differences shows.
PAIRED_METRICS = (
    "log_loss",
    "brier",
    "average_precision",
    "f1",
    "top_precision",
    "cost",
    "deviance",
    "gini",
)
# The table of a study's predictions shows so many test rows.
_FIRST_ROWS = 6
# It shows so many events too, since the first rows seldom hold any.
_FIRST_EVENTS = 3

#: Says how bad a metric's value is, so that values can be ordered from best to worst.
Badness = Callable[[float], float]


def _lower_is_better(value: float) -> float:
    return value


def _higher_is_better(value: float) -> float:
    return -value


def _zero_is_best(value: float) -> float:
    return abs(value)


def _one_is_best(value: float) -> float:
    return abs(math.log(value)) if value > 0 else math.inf


def _none_is_better(_value: float) -> float:
    return 0.0


_BADNESS_BY_METRIC: dict[str, Badness] = {
    "log_loss": _lower_is_better,
    "normalized_entropy": _lower_is_better,
    "brier": _lower_is_better,
    "roc_auc": _higher_is_better,
    "average_precision": _higher_is_better,
    "predicted_over_observed": _one_is_best,
    "calibration_intercept": _zero_is_best,
    "calibration_slope": _one_is_best,
    "deviance": _lower_is_better,
    "deviance_explained": _higher_is_better,
    "gini": _higher_is_better,
    "dispersion": _none_is_better,
    "actual_over_expected": _one_is_best,
}


@dataclass(frozen=True)
class Cell:
    """One cell of a table."""

    text: str
    #: A second line, in small type.
    note: str = ""
    #: "best", "worst", or empty.
    mark: str = ""
    #: In the title of a row that compares models, the key of the row's metric.
    metric: str = ""


@dataclass(frozen=True)
class PageTable:
    """A table of a page. The first cell of each row is that row's title."""

    caption: str
    header: Sequence[str]
    rows: Sequence[Sequence[Cell]]


def from_text(header: Sequence[str], lines: Sequence[Sequence[str]]) -> PageTable:
    """Make a table of cells that are written out already."""
    return PageTable("", header, [_plain_row(title, texts) for title, *texts in lines])


def _plain_row(title: str, texts: Sequence[str]) -> list[Cell]:
    return [Cell(title), *map(Cell, texts)]


def _metric_row(
    metric: str, values: Sequence[float], badness: Badness, intervals: Sequence[Interval | None]
) -> list[Cell]:
    """Make the row of one metric, with each model's value, interval and mark."""
    row = [Cell(_METRIC_TITLES[metric], metric=metric)]
    marks = _marks(values, badness, intervals)
    for value, interval, mark in zip(values, intervals, marks, strict=True):
        text = f"{value:+.2f}" if badness is _zero_is_best else metric_text(metric, value)
        note = ""
        if interval and math.isfinite(interval[0]) and not math.isnan(value):
            note = " to ".join(metric_text(metric, end) for end in interval)
        row.append(Cell(text, note, mark))
    return row


def _marks(
    values: Sequence[float], badness: Badness, intervals: Sequence[Interval | None]
) -> list[str]:
    """Mark as "worst" the values that are clearly worse than the best, and the others as "best".

    A value is clearly worse if it is worse than all of the best one's interval, and all of its own
    interval is worse than the best value. If no value is, nothing is marked.
    """
    marks = [""] * len(values)
    comparable = {
        column: interval
        for column, interval in enumerate(intervals)
        if interval and math.isfinite(sum(interval) + values[column])
    }
    if not comparable:
        return marks
    best = min(comparable, key=lambda column: badness(values[column]))
    clearly_worse = [
        column
        for column, interval in comparable.items()
        if badness(values[column]) > max(_badness_within(comparable[best], badness))
        and min(_badness_within(interval, badness)) > badness(values[best])
    ]
    if clearly_worse:
        for column in comparable:
            marks[column] = "worst" if column in clearly_worse else "best"
    return marks


def _badness_within(interval: Interval, badness: Badness) -> list[float]:
    """Give the badness at each point of an interval where it may be least or greatest."""
    low, high = interval
    # A metric that can miss on both sides is best at 0 or at 1.
    return [badness(point) for point in (low, high, 0, 1) if low <= point <= high]


def quality(models: Mapping[str, Evaluation]) -> PageTable:
    """Tabulate the metrics that need no threshold, and for a study what each fit cost."""
    evaluations = list(models.values())
    variants = [evaluation for evaluation in evaluations if isinstance(evaluation, Variant)]
    rows = cost_rows(variants, "Negatives") if variants else []
    return PageTable("", ["", *models], rows + metric_rows(evaluations, METRICS))


def cost_rows(variants: Sequence[Variant | CountVariant], negatives: str) -> list[list[Cell]]:
    """Make the rows of each variant's sample and time. `negatives` is the word for those."""
    return [
        _plain_row("Training rows", [f"{variant.train_rows:,}" for variant in variants]),
        _plain_row(f"{negatives} kept", [share(variant.keep_rate) for variant in variants]),
        _plain_row("Seconds to fit", [number(variant.fit_seconds, 2) for variant in variants]),
    ]


def metric_rows(evaluations: Sequence[AnyEvaluation], metrics: Sequence[str]) -> list[list[Cell]]:
    """Make a row for each of these metrics, with a column for each evaluation."""
    rows = []
    for metric in metrics:
        values = [getattr(evaluation, metric) for evaluation in evaluations]
        intervals = [evaluation.intervals.get(metric) for evaluation in evaluations]
        rows.append(_metric_row(metric, values, _BADNESS_BY_METRIC[metric], intervals))
    return rows


def brier_parts(models: Mapping[str, Evaluation]) -> PageTable:
    """Tabulate the three parts of the Brier score."""
    rows = []
    for part in ("miscalibration", "discrimination", "uncertainty"):
        texts = [number(evaluation.brier_parts[part]) for evaluation in models.values()]
        rows.append(_plain_row(part.capitalize(), texts))
    caption = "Brier score = miscalibration − discrimination + uncertainty"
    return PageTable(caption, ["", *models], rows)


def decisions(
    caption: str,
    by_name: Mapping[str, Decision],
    evaluations_by_name: Mapping[str, Evaluation] | None = None,
) -> PageTable:
    """Tabulate the counts and the rates of some decisions, one in each column.

    Given the evaluations that they belong to, the table adds intervals and sampled thresholds.
    """
    columns = list(by_name.values())
    evaluations = list(evaluations_by_name.values()) if evaluations_by_name else []
    rows = _threshold_rows(columns, evaluations)
    for field, title in _COUNT_TITLES.items():
        rows.append(_plain_row(title, [count(getattr(decision, field)) for decision in columns]))
    for rate in _DECISION_RATES:
        values = [_rate_of(decision, rate) for decision in columns]
        intervals: list[Interval | None] = [None] * len(columns)
        if evaluations:
            intervals = [evaluation.intervals.get(rate) for evaluation in evaluations]
        rows.append(_metric_row(rate, values, _higher_is_better, intervals))
    if columns[0].cost is not None:
        costs = [count(decision.cost or 0.0) for decision in columns]
        rows.append(_plain_row("Cost of mistakes", costs))
    known = [known_alerts(decision) for decision in columns]
    for statistic in max(known, key=len):
        alerts = [count(each[statistic]) if statistic in each else "n/a" for each in known]
        title = f"Alerts in the {_ALERT_TITLES.get(statistic, statistic)} period"
        rows.append(_plain_row(title, alerts))
    return PageTable(caption, ["", *by_name], rows)


def _rate_of(decision: Decision, rate: str) -> float:
    # Where nothing is flagged, a precision of 0 would read as if every alert were false.
    if rate == "precision" and not decision.alert_rate:
        return math.nan
    return float(getattr(decision, rate))


def _threshold_rows(columns: list[Decision], evaluations: list[Evaluation]) -> list[list[Cell]]:
    texts = [threshold_text_of(decision) for decision in columns]
    rows = [_plain_row("Threshold", texts)]
    sampled = [evaluation.sampled_threshold for evaluation in evaluations]
    if any(threshold is not None for threshold in sampled):
        texts = ["" if threshold is None else threshold_text(threshold) for threshold in sampled]
        rows.append(_plain_row("Threshold for uncorrected scores", texts))
    return rows


def pairs(differences: Sequence[Difference]) -> PageTable:
    """Tabulate paired differences. A winner is named only where the interval leaves out zero."""
    cells_by_pair: dict[str, dict[str, Cell]] = {}
    for difference in differences:
        cells = cells_by_pair.setdefault(f"{difference.second} − {difference.first}", {})
        cells[difference.metric] = _difference_cell(difference)
    compared = {difference.metric for difference in differences}
    metrics = [metric for metric in PAIRED_METRICS if metric in compared]
    rows = []
    for pair, cells in cells_by_pair.items():
        metric_cells = [cells[metric] for metric in metrics]
        rows.append([Cell(pair), *metric_cells])
    titles = [_METRIC_TITLES[metric] for metric in metrics]
    return PageTable("", ["", *titles], rows)


def why_no_winner(difference: Difference) -> str:
    """Say why a difference has no winner. One that is beyond noise may come from unfair rows."""
    low, high = (round(end, _DIGITS_ABOVE_ROUNDING_ERROR) for end in difference.interval)
    return "these rows can't tell" if low > 0 or high < 0 else "within noise"


def _difference_cell(difference: Difference) -> Cell:
    sign = "+" if difference.difference > 0 else ""
    low, high = difference.interval
    verdict = (
        why_no_winner(difference) if difference.winner is None else f"{difference.winner} is better"
    )
    note = f"{number(low, 2)} to {number(high, 2)}\n{verdict}"
    return Cell(f"{sign}{number(difference.difference, 2)}", note)


def top_summary(tops: Mapping[str, TopK]) -> PageTable:
    """Tabulate the precision and the recall of each model's top K, in all periods together."""
    rows = []
    for rate in ("precision", "recall"):
        values = [getattr(top, rate) for top in tops.values()]
        intervals = [top.intervals.get(rate) for top in tops.values()]
        rows.append(_metric_row(f"top_{rate}", values, _higher_is_better, intervals))
    any_top = next(iter(tops.values()))
    return PageTable(f"The {describe_top(any_top)}", ["", *tops], rows)


def top_periods(tops: Mapping[str, TopK]) -> PageTable:
    """Tabulate the same in each period. The models share the periods and their counts."""
    any_top = next(iter(tops.values()))
    header = [any_top.per or "", "Entities" if any_top.by else "Rows", "Events", "Alerts"]
    for name in tops:
        titles = ["Caught", "Precision", "Recall"]
        header += titles if len(tops) == 1 else [f"{title}: {name}" for title in titles]
    rows = []
    for periods in zip(*(top.periods for top in tops.values()), strict=True):
        first = periods[0]
        counts = (first.candidates, first.events, first.alerts)
        row = _plain_row(first.name, [count(value) for value in counts])
        for period in periods:
            row.append(Cell(count(period.caught)))
            row += [_rate_cell(period, "precision"), _rate_cell(period, "recall")]
        rows.append(row)
    return PageTable("", header, rows)


def _rate_cell(period: TopPeriod, rate: str) -> Cell:
    value = getattr(period, rate)
    if math.isnan(value):
        return Cell(number(value))
    return Cell(share(value), " to ".join(map(share, period.intervals.get(rate, ()))))


def first_predictions(study: Study) -> PageTable:
    """Tabulate every variant's probability for the first test rows and the first events."""
    is_event = events_of_test_rows(study)
    first_rows = range(min(_FIRST_ROWS, len(is_event)))
    first_events = is_event.nonzero()[0][:_FIRST_EVENTS].tolist()
    rows = []
    for position in sorted({*first_rows, *first_events}):
        row_number = f"{study.test_indices[position] + 1:,}"
        probabilities = [number(p[position]) for p in study.predictions.values()]
        rows.append(_plain_row(row_number, ["yes" if is_event[position] else "no", *probabilities]))
    return PageTable("", ["Row", "Event", *study.predictions], rows)
