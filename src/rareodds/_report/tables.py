"""The report's tables, as text with marks."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from rareodds._core.decision import Decision
from rareodds._report.wording import count, number, share
from rareodds._workflows.comparison import Difference
from rareodds._workflows.evaluation import Evaluation
from rareodds._workflows.study_result import Study, events_of_test_rows

LABELS = {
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
}

#: How far from ideal a value is, which orders a row from best to worst.
Badness = Callable[[float], float]


def _low(value: float) -> float:
    return value


def _high(value: float) -> float:
    return -value


def _near_one(value: float) -> float:
    return abs(math.log(value)) if value > 0 else math.inf


_QUALITY: dict[str, Badness] = {
    "log_loss": _low,
    "normalized_entropy": _low,
    "brier": _low,
    "roc_auc": _high,
    "average_precision": _high,
    "predicted_over_observed": _near_one,
    "calibration_intercept": abs,
    "calibration_slope": _near_one,
}


@dataclass(frozen=True)
class Cell:
    """A value, a smaller line below it, and "best", "worst" or no mark."""

    text: str
    note: str = ""
    mark: str = ""


@dataclass(frozen=True)
class PageTable:
    """A caption, a header, and rows whose first cell names them."""

    caption: str
    header: Sequence[str]
    rows: Sequence[Sequence[Cell]]


def _line(label: str, texts: Sequence[str]) -> list[Cell]:
    return [Cell(label), *map(Cell, texts)]


def _marked(
    label: str, values: Sequence[float], badness: Badness, intervals: Sequence[Any] = ()
) -> list[Cell]:
    texts = [number(value) if badness is not abs else f"{value:+.2f}" for value in values]
    marks = _marks(values, badness, intervals)
    notes = [
        f"{number(each[0])} to {number(each[1])}" if each and math.isfinite(each[0]) else ""
        for each in intervals or [None] * len(values)
    ]
    return [Cell(label), *(Cell(*each) for each in zip(texts, notes, marks, strict=True))]


def _marks(values: Sequence[float], badness: Badness, intervals: Sequence[Any]) -> list[str]:
    """Mark the values that are clearly behind the best, and then all the others as level with it.

    A value is behind if it is worse than all of the best one's interval, and all of its own
    interval is worse than the best.
    """
    known = [at for at, own in enumerate(intervals) if own and math.isfinite(sum(own) + values[at])]
    best = min(known, key=lambda at: badness(values[at]), default=0)

    def span(at: int) -> list[float]:
        # The ideal of a metric that can miss on both sides is 0 or 1.
        low, high = intervals[at]
        return [badness(each) for each in (low, high, 0, 1) if low <= each <= high]

    behind = [
        at
        for at in known
        if badness(values[at]) > max(span(best)) and min(span(at)) > badness(values[best])
    ]
    marks = dict.fromkeys(known, "best") | dict.fromkeys(behind, "worst") if behind else {}
    return [marks.get(at, "") for at in range(len(values))]


def quality(models: Mapping[str, Any]) -> PageTable:
    """The metrics that need no threshold, and for a study what each fit cost."""
    each, rows = list(models.values()), []
    if hasattr(each[0], "fit_seconds"):
        rows = [
            _line("Training rows", [f"{model.train_rows:,}" for model in each]),
            _line("Negatives kept", [share(model.keep_rate) for model in each]),
            _line("Seconds to fit", [number(model.fit_seconds, 2) for model in each]),
        ]
    for name, badness in _QUALITY.items():
        values = [getattr(model, name) for model in each]
        rows.append(_marked(LABELS[name], values, badness, [m.intervals.get(name) for m in each]))
    return PageTable("", ["", *models], rows)


def brier_parts(models: Mapping[str, Evaluation]) -> PageTable:
    """The Brier score's decomposition."""
    rows = [
        _line(part.capitalize(), [number(model.brier_parts[part]) for model in models.values()])
        for part in ("miscalibration", "discrimination", "uncertainty")
    ]
    return PageTable(
        "Brier score = miscalibration − discrimination + uncertainty", ["", *models], rows
    )


def decisions(
    caption: str, each: Mapping[str, Decision], models: Mapping[str, Evaluation] | None = None
) -> PageTable:
    """The confusion matrix and the rates. `models` adds intervals and the sampled scale."""
    made, judged = list(each.values()), list((models or {}).values())
    rows = [
        _line(
            "Threshold",
            [number(d.threshold) if d.threshold is not None else "by row" for d in made],
        )
    ]
    if any(model.sampled_threshold is not None for model in judged):
        cuts = [model.sampled_threshold for model in judged]
        rows.append(_line("on the sampled scale", ["" if t is None else number(t) for t in cuts]))
    cells = {
        "tp": "Events caught (TP)",
        "fn": "Events missed (FN)",
        "fp": "False alerts (FP)",
        "tn": "Rightly passed (TN)",
    }
    rows += [_line(label, [count(getattr(d, key)) for d in made]) for key, label in cells.items()]
    for name in ("accuracy", "precision", "recall", "specificity", "f1"):
        values = [getattr(decision, name) for decision in made]
        rows.append(_marked(LABELS[name], values, _high, [m.intervals.get(name) for m in judged]))
    if made[0].cost is not None:
        rows.append(_line("Cost of mistakes", [count(d.cost or 0.0) for d in made]))
    for key in made[0].alerts_per_period or ():
        alerts = [count((d.alerts_per_period or {})[key]) for d in made]
        rows.append(_line(f"Alerts, {key} period", alerts))
    return PageTable(caption, ["", *each], rows)


def pairs(differences: Sequence[Difference]) -> PageTable:
    """Paired differences, with a verdict only where the interval leaves out zero."""
    shown = ("log_loss", "brier", "average_precision", "f1")
    lines: dict[str, dict[str, Cell]] = {}
    for d in differences:
        note = f"{number(d.interval[0], 2)} to {number(d.interval[1], 2)}"
        verdict = "within noise" if d.winner is None else f"{d.winner} is better"
        cell = Cell(f"{'+' * (d.difference > 0)}{number(d.difference, 2)}", f"{note}\n{verdict}")
        lines.setdefault(f"{d.second} − {d.first}", {})[d.metric] = cell
    rows = [[Cell(pair), *(cells[metric] for metric in shown)] for pair, cells in lines.items()]
    return PageTable("", ["", *(LABELS[metric] for metric in shown)], rows)


def segments(name: str, model: Evaluation) -> PageTable:
    """Calibration in each segment."""
    rows = [
        [
            *_line(part.name, [f"{part.rows:,}", f"{part.positives:,}", share(part.predicted)]),
            Cell(share(part.observed), " to ".join(map(share, part.interval))),
            Cell(number(part.predicted_over_observed)),
            Cell(share(part.alert_rate)),
        ]
        for part in model.segments
    ]
    header = ["Rows", "Events", "Predicted", "Observed", "Predicted over observed", "Flagged"]
    return PageTable(name, [model.segmented_by or "", *header], rows)


def first_predictions(result: Study) -> PageTable:
    """The first test rows side by side, and the first few events if those hold none."""
    events = events_of_test_rows(result)
    shown = sorted({*range(min(6, len(events))), *events.nonzero()[0][:3].tolist()})
    rows = [
        _line(
            f"{result.test_indices[at] + 1:,}",
            ["yes" if events[at] else "no", *(number(p[at]) for p in result.predictions.values())],
        )
        for at in shown
    ]
    return PageTable("", ["Row", "Event", *result.predictions], rows)


def from_text(header: Sequence[str], lines: Sequence[Sequence[str]]) -> PageTable:
    """A table that is already written out."""
    return PageTable("", header, [_line(line[0], line[1:]) for line in lines])
