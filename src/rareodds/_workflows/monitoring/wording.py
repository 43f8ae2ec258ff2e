"""The names of bins, and the findings about the inputs."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from rareodds._core.errors import listed
from rareodds._core.results import Finding
from rareodds._core.types import Floats
from rareodds._features.bins import HOURS, MISSING, NEW
from rareodds._workflows.monitoring.baseline import Baseline
from rareodds._workflows.monitoring.columns import Verdict, WatchedColumn
from rareodds._workflows.monitoring.results import ColumnDrift
from rareodds._workflows.segments import edge_texts

# A tail that holds this much of the rows suggests another unit, and not another population.
_OFF_THE_SCALE = 0.3
# The share that is added to a bin, so that an empty one has a logarithm.
_LEAST = 1e-3
_IF_REAL = "If the change is real, check the scores against labels, and fit again if they fail."


def bin_names(column: WatchedColumn) -> list[str]:
    """What each bin holds."""
    if column.feature.kind == "category":
        return [*column.bins.levels, "(other known)", "(new)", "(missing)"]
    if column.feature.kind == "datetime":
        return [*(f"{hour:02}:00 UTC" for hour in range(HOURS)), "(missing)"]
    if not column.bins.edges:
        return ["(any number)", "(missing)"]
    # Each edge lies a hair beside a value, and the first two may lie around the same one.
    values = np.array(
        [float(f"{edge:.6g}") if abs(edge) > 1e-300 else 0 for edge in column.bins.edges]
    )
    distinct, at = np.unique(values, return_inverse=True)
    texts = np.array(edge_texts(distinct))[at].tolist()
    inner = [low if low == high else f"({low}, {high}]" for low, high in pairwise(texts)]
    # The lowest edge lies below its value, and every other above.
    inner[0] = inner[0].replace("(", "[")
    return [f"under {texts[0]}", *inner, f"over {texts[-1]}", "(missing)"]


def about_column(
    column: WatchedColumn, verdict: Verdict, drift: ColumnDrift, where: str, more: str
) -> Finding:
    """Say what became of a column, by the bin that has changed most."""
    now, before = verdict.now, verdict.before
    if before is None:
        # With no profile, only new values and gaps count.
        gained = now * (np.arange(-len(now), 0) >= (NEW if column.feature.values else MISSING))
    else:
        terms = (now - before) * np.log((now + _LEAST) / (before + _LEAST))
        # Where the rows went tells more than where they left, unless that hardly shows.
        gained = np.where(now > before, terms, terms / 3)
    at, names = int(gained.argmax()), bin_names(column)
    shares = f"{100 * now[at]:.3g}% of the rows{where}"
    shares += "" if before is None else f", against {100 * before[at]:.2g}% in training"
    if at == len(now) + MISSING:
        what = f"is missing in {shares}"
        remedy = "Check the query or the join that fills it, and how it treats gaps."
    elif column.feature.kind == "category" and at == len(now) + NEW:
        values = listed(drift.new_categories, 3)
        what = f"has values that the model doesn't know ({values}) in {shares}"
        remedy = "If they were renamed, map them back. If they are new, fit again."
    else:
        what = f"has drifted (PSI {verdict.psi:.2f}): the bin {names[at]!r} holds {shares}"
        remedy = f"{_likely_fault(column, now)} {_IF_REAL}"
    message = f"Column {column.feature.name!r} {what}.{more}"
    return Finding("inputs_moved", "warning", message, remedy)


def _likely_fault(column: WatchedColumn, now: Floats) -> str:
    if column.feature.kind != "number":
        dated = column.feature.kind == "datetime"
        return "Check its time zone." if dated else "Check whether its codes have changed."
    if now[0] + now[MISSING - 1] > _OFF_THE_SCALE:
        return "Much of it lies beyond training's range, as after a change of unit: check that."
    return "Check its unit, and look for a filler such as 0 or -999."


def effect(drift: ColumnDrift) -> str:
    """A sentence on what it does to the score, if that is known."""
    if drift.score_effect is None:
        return ""
    if drift.score_effect < 0.005:
        return " The score hardly moves with it."
    return f" That moves a row's odds by a mean factor of {np.exp(drift.score_effect):,.2f}."


def more_columns(names: Sequence[str]) -> Finding:
    """Sum up the columns that get no finding of their own."""
    message = f"{len(names):,} more column(s) have drifted: {listed(names, 10)}."
    return Finding("inputs_moved", "warning", message, "Check that this is the right table.")


def earlier(what: str, periods: Sequence[str]) -> Finding:
    """Tell of a change that neither the whole nor the latest period shows."""
    message = f"{what} in {len(periods):,} period(s), but not the latest: {listed(periods)}."
    return Finding(
        "earlier_change", "info", message, "If that was a fault, score those rows again."
    )


def score_moved(
    mean: float, alert_rate: float, baseline: Baseline, where: str, sampled: bool
) -> Finding:
    """Tell of scores that have moved although no one column has."""
    message = (
        f"The scores have moved{where}, and no column shows why: they average {mean:.3g}, against "
        f"{baseline.mean_probability:.3g} on the held-out rows, and {100 * alert_rate:.3g}% of the "
        "rows are flagged."
    )
    sample = "If these rows are a sample, give their labels and their keep rate."
    remedy = f"{'Check the keep rate.' if sampled else sample} {_IF_REAL}"
    return Finding("score_moved", "warning", message, remedy)


def no_profile(has_features: bool) -> Finding:
    """Say what a model can't be watched for."""
    lacks = (
        "This model keeps no profile of its population, as those of release 0.1 and bare learners "
        "don't. There is no PSI, and only columns that are empty or recoded are found."
        if has_features
        else "This model keeps no profile of any column, so only its scores and labels are watched."
    )
    remedy = "To watch the columns, fit a DownsampledClassifier on a table of up to 5,000 of them."
    return Finding("no_profile", "info", lacks, remedy)


def pending(count: int, rows: int, only_events: bool, sampled: bool) -> Finding:
    """Say which rows the observed figures leave out."""
    message = (
        f"{count:,} of {rows:,} rows have no label yet, and count in the expected figures alone."
    )
    message += " They are taken to have been sampled as the negatives were." * (
        sampled and count > 0
    )
    message += " Only events are labelled, so nothing can be compared." * only_events
    remedy = "Label the other rows of a period too, once no event can be reported for them."
    return Finding("labels_pending", "info", message, remedy)


def few_groups(size: float) -> Finding:
    """Warn that the tests are all but blind."""
    message = (
        f"The groups are so few or so uneven that the rows count as about {size:.0f} independent "
        "ones. Even a gross change may not be found."
    )
    remedy = "Give finer groups or none. A row with no group needs a value of its own."
    return Finding("few_groups", "warning", message, remedy)


def built_in(names: Sequence[str]) -> list[Finding]:
    """Warn of a recalibration on columns that have drifted."""
    message = (
        f"In the recalibration's rows these columns have drifted: {listed(names, 10)}. If that is "
        "a fault, the new curve builds it in, and will be wrong once it is mended."
    )
    remedy = "Run `rareodds monitor` on those rows to see how."
    return [Finding("inputs_moved", "warning", message, remedy)] if names else []
