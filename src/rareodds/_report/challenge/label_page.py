"""The parts of the page of a comparison of models that flag rows."""

import math
from collections.abc import Callable, Sequence
from typing import Any

from rareodds import plots
from rareodds._core.thresholds.decision import threshold_text_of
from rareodds._core.thresholds.text import threshold_text
from rareodds._report import evaluation_page, wording
from rareodds._report.challenge import parts
from rareodds._report.charts import Chart, Galleries
from rareodds._report.formatting import count, number, share
from rareodds._report.tables import Cell, PageTable, why_no_winner
from rareodds._report.wording import Paragraph
from rareodds._workflows.challenge.result import ModelComparison
from rareodds._workflows.challenge.swaps import EqualAlerts, Swaps
from rareodds._workflows.evaluation.comparison import Difference

# The metrics that need no threshold, and whose paired differences the page shows.
_QUALITY_TITLES = {
    "log_loss": "Log loss",
    "brier": "Brier score",
    "roc_auc": "ROC AUC",
    "average_precision": "Average precision",
}
_RATE_TITLES = {"precision": "Precision", "recall": "Recall"}


def opening(result: ModelComparison) -> list[Paragraph]:
    """Give the verdicts, and describe the rows."""
    about_rows, *_ = wording.about_comparison(result)
    return [*parts.verdicts(result), about_rows]


def main_table(result: ModelComparison) -> PageTable:
    """Tabulate each model's metrics."""
    return parts.unmarked_if_unfair(evaluation_page.main_table(result), result)


def sections(result: ModelComparison) -> dict[str, Any]:
    """Make the template's other variables. Each list has tables for every challenger."""
    equal_tables, own_tables, quality_tables = [], [], []
    for name, challenge in result.challengers.items():
        equal, swaps = challenge.equal_alerts, challenge.swaps
        assert equal is not None and swaps is not None
        pair = result.champion, name
        caption = f"From {result.champion} to {name}"
        found = [each for each in result.differences if (each.first, each.second) == pair]
        equal_tables += [
            _equal_alerts_table(equal),
            _differences_table(caption, equal.differences, _RATE_TITLES, _points),
            _swaps_table(caption, equal.swaps),
        ]
        own_tables += [
            _differences_table(caption, found, _RATE_TITLES, _points),
            _swaps_table(caption, swaps),
        ]
        quality_tables.append(_differences_table(caption, found, _QUALITY_TITLES, _signed))
    return {
        "champion": result.models[result.champion],
        "models_table": parts.models_table(result),
        "equal_tables": equal_tables,
        "own_tables": [_own_thresholds_table(result), *own_tables],
        "quality_tables": quality_tables,
    }


def _row(title: str, values: Sequence[Any], write: Callable[[Any], str]) -> list[Cell]:
    return [Cell(title), *(Cell(write(value)) for value in values)]


def _equal_alerts_table(equal: EqualAlerts) -> PageTable:
    rows = [
        _row("Threshold", list(equal.thresholds.values()), threshold_text),
        _row("Events caught", list(equal.caught.values()), count),
        _row("Precision", list(equal.precision.values()), share),
        _row("Recall", list(equal.recall.values()), share),
    ]
    return PageTable(f"With {count(equal.alerts)} alerts each", ["", *equal.caught], rows)


def _own_thresholds_table(result: ModelComparison) -> PageTable:
    """Tabulate what each model flags. Their rules may differ, so no rule's own figure is here."""
    decisions = [evaluation.decision for evaluation in result.models.values()]
    rows = [
        _row("Threshold", decisions, threshold_text_of),
        _row("Alerts", [each.tp + each.fp for each in decisions], count),
        _row("Events caught", [each.tp for each in decisions], count),
    ]
    for rate, title in _RATE_TITLES.items():
        row = [Cell(title)]
        for evaluation in result.models.values():
            decision, interval = evaluation.decision, evaluation.intervals[rate]
            is_undefined = rate == "precision" and not decision.alert_rate
            row.append(_share_cell(math.nan if is_undefined else getattr(decision, rate), interval))
        rows.append(row)
    return PageTable("", ["", *result.models], rows)


def _share_cell(value: float, interval: tuple[float, float]) -> Cell:
    if math.isnan(value):
        return Cell(number(value))
    return Cell(share(value), " to ".join(map(share, interval)))


def _swaps_table(caption: str, swaps: Swaps) -> PageTable:
    rows = [
        [
            *_row(title, [each.population, each.events], count),
            _share_cell(each.event_rate, each.interval),
        ]
        for title, each in swaps.titled().items()
    ]
    return PageTable(f"{caption}: the rows that swap", ["", "Rows", "Events", "Event rate"], rows)


def _differences_table(
    caption: str, found: Sequence[Difference], titles: dict[str, str], write: Callable[[float], str]
) -> PageTable:
    by_metric = {difference.metric: difference for difference in found}
    rows = []
    for metric, title in titles.items():
        difference = by_metric[metric]
        outcome = {
            None: why_no_winner(difference),
            difference.first: "worse",
            difference.second: "better",
        }
        change = Cell(write(difference.difference), " to ".join(map(write, difference.interval)))
        rows.append([Cell(title), change, Cell(outcome[difference.winner])])
    change_title = "Change in points" if write is _points else "Change"
    return PageTable(f"{caption}: paired differences", ["", change_title, "Outcome"], rows)


def _points(difference: float) -> str:
    return _signed(100 * difference)


def _signed(difference: float) -> str:
    return f"{'+' if difference > 0 else ''}{number(difference, 2)}"


def galleries(result: ModelComparison) -> Galleries:
    """Draw the page's charts."""
    # A user's name for a model may not be safe in a path, so each has a number.
    calibration = [
        Chart(
            f"calibration-{position}",
            f"Observed against predicted rates: {name}",
            plots.calibration(result, name=name),
        )
        for position, name in enumerate(result.models, start=1)
    ]
    ranking = [
        Chart("precision_recall", "Precision against recall", plots.precision_recall(result)),
        Chart("lift", "Lift against the share flagged", plots.lift(result)),
    ]
    return {"calibration": calibration, "ranking": ranking}
