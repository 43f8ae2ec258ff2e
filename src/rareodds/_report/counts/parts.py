"""The sentences, tables and charts by which any page judges expected counts.

The macros of ``templates/counts/parts.html`` lay them out.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from matplotlib.figure import Figure

from rareodds import plots
from rareodds._core.metrics.intervals import Interval
from rareodds._report import subgroups, tables
from rareodds._report.charts import Chart, Galleries
from rareodds._report.formatting import count, interval_text, number, share
from rareodds._report.tables import Cell, PageTable
from rareodds._report.wording import Paragraph, pending_sentence
from rareodds._workflows.evaluation.counts.bands import CountSegment
from rareodds._workflows.evaluation.counts.result import COUNT_METRICS, CountEvaluation
from rareodds.plots._selection import EvaluatedCounts, count_evaluations_by_name


def describe_rows(evaluation: CountEvaluation) -> Paragraph:
    """Say how many rows, events and units of exposure there are."""
    counts = evaluation.counts
    text = f"There are {counts.rows:,} rows, of which {counts.positives:,} have a count above 0."
    if counts.population != counts.rows:
        text += (
            f" They stand for a population of {count(counts.population)} rows, and the figures on "
            "this page are weighted to that population."
        )
    text += (
        f" In all, {count(evaluation.actual)} events were counted in an exposure (the time or "
        f"amount at risk) of {count(evaluation.exposure)}. That is a rate of "
        f"{number(evaluation.rate)} events for one unit of exposure."
    )
    return "The rows.", text + pending_sentence(evaluation.pending)


def describe_level(evaluation: CountEvaluation) -> Paragraph:
    """Compare the actual events with the expected ones."""
    text = (
        f"The model expected {count(evaluation.expected)} events, and {count(evaluation.actual)} "
        f"happened. Actual over expected is {_with_interval(evaluation, 'actual_over_expected')}"
    )
    if not math.isfinite(evaluation.calibration_slope):
        return "Calibration.", f"{text}, and should be 1."
    slope = _with_interval(evaluation, "calibration_slope")
    return "Calibration.", f"{text}, and the calibration slope is {slope}. Both should be 1."


def describe_ranking(evaluation: CountEvaluation) -> Paragraph:
    """Say how well the rates tell low risks from high ones."""
    lowest, highest = evaluation.bands[0], evaluation.bands[-1]
    text = f"The Gini index is {_with_interval(evaluation, 'gini')}, where one rate for all gets 0."
    if lowest is not highest:
        text = (
            f"The actual rate is {number(lowest.observed)} in the "
            f"{share(lowest.exposure / evaluation.exposure)} of the exposure with the lowest "
            f"predicted rates, and {number(highest.observed)} in the "
            f"{share(highest.exposure / evaluation.exposure)} with the highest. {text}"
        )
    explained = evaluation.deviance_explained
    if math.isfinite(explained):
        text += (
            f" The deviance, which measures the error of the expected counts, is "
            f"{share(abs(explained))} {'below' if explained >= 0 else 'above'} that of one rate."
        )
    return "Ranking.", text


def _with_interval(evaluation: CountEvaluation, metric: str) -> str:
    text = number(getattr(evaluation, metric))
    interval = evaluation.intervals.get(metric)
    if interval is None or not math.isfinite(sum(interval)):
        return text
    return f"{text} ({interval_text(interval)})"


def quality(
    models: Mapping[str, CountEvaluation], metrics: Sequence[str] = COUNT_METRICS
) -> PageTable:
    """Tabulate each model's metrics."""
    return PageTable("", ["", *models], tables.metric_rows(list(models.values()), metrics))


def rows_title(evaluation: CountEvaluation | None) -> str:
    """Title a column that counts the table's rows, beside others that are the population's."""
    is_weighted = evaluation is not None and evaluation.counts.population != evaluation.counts.rows
    return "Rows seen" if is_weighted else "Rows"


def parts_table(
    caption: str, heading: str, parts: Sequence[CountSegment], whole: CountEvaluation | None
) -> PageTable:
    """Tabulate actual against expected events in some bands or segments of `whole`."""
    rows = [
        [
            Cell(part.name),
            Cell(f"{part.rows:,}"),
            Cell(count(part.exposure)),
            Cell(count(part.actual)),
            Cell(count(part.expected)),
            cell_with_interval(part.observed, part.interval),
            Cell(number(part.predicted)),
            cell_with_interval(part.actual_over_expected, part.ratio_interval),
        ]
        for part in parts
    ]
    header = [rows_title(whole), "Exposure", "Actual", "Expected", "Actual rate", "Expected rate"]
    return PageTable(caption, [heading, *header, "Actual over expected"], rows)


def cell_with_interval(value: float, interval: Interval) -> Cell:
    """Write a number with its interval below it."""
    return Cell(number(value), " to ".join(map(number, interval)) if math.isfinite(value) else "")


@dataclass(frozen=True)
class CountTables:
    """What the macros need of a result, besides its `galleries`."""

    #: One of the evaluations, for what they all share.
    evaluation: CountEvaluation
    bands: list[PageTable]
    subgroup_section: subgroups.SubgroupSection | None

    @classmethod
    def of(cls, result: EvaluatedCounts, names: Sequence[str] | None = None) -> "CountTables":
        """Tabulate the bands and segments of the named models, or of all."""
        evaluations = count_evaluations_by_name(result)
        shown = {name: evaluations[name] for name in names or evaluations}
        bands = [
            parts_table(name if len(evaluations) > 1 else "", "Band", evaluation.bands, evaluation)
            for name, evaluation in shown.items()
        ]
        by_model = {name: evaluation.subgroups for name, evaluation in shown.items()}
        return cls(next(iter(shown.values())), bands, subgroups.section(by_model))


def galleries(result: EvaluatedCounts, names: Sequence[str] | None = None) -> Galleries:
    """Draw every model's bands and Lorenz curve, and the segments of the named ones, or of all."""
    evaluations = count_evaluations_by_name(result)
    # A user's name for a model may not be safe in a path, so each has a number.
    numbers = {name: position for position, name in enumerate(evaluations, start=1)}

    def chart(plot: Callable[..., Figure], description: str, name: str) -> Chart:
        file_stem = f"{plot.__name__}-{numbers[name]}"
        return Chart(file_stem, f"{description}: {name}", plot(result, name=name))

    segmented = [name for name in names or evaluations if evaluations[name].segments]
    return {
        "bands": [chart(plots.actual_expected, "Rates by band", name) for name in evaluations],
        "lorenz": [Chart("lorenz", "Lorenz curve", plots.lorenz(result))],
        "segments": [chart(plots.segments, "Rates by segment", name) for name in segmented],
    }
