"""Each column's entry in the result, and their order."""

from itertools import pairwise

import numpy as np

from rareodds._features.bins import HOURS, MISSING, NEW, ColumnBins
from rareodds._features.missing_values import without_new_value_warnings
from rareodds._support.disclosure import LEAST_ROWS, WITHHELD, id_stand_in, rounded
from rareodds._workflows.evaluation.segments import edge_texts
from rareodds._workflows.explanation.drivers import WeightedRows
from rareodds._workflows.monitoring.columns import MonitoredColumn
from rareodds._workflows.monitoring.effects import EffectMeter
from rareodds._workflows.monitoring.period_analysis import RunAnalysis
from rareodds._workflows.monitoring.reporters.reporter import Reporter
from rareodds._workflows.monitoring.result import BinShare, ColumnDrift

# Measuring a column's effect takes a further round of scoring, so at most so many columns get it.
_MOST_EFFECTS = 40
# The result names so many of a column's new categories.
_NEW_CATEGORIES_NAMED = 10
# A bin's edge that is nearer to 0 than this is one that lies just beside 0.
_PRACTICALLY_ZERO = 1e-300


def drift_by_column(
    reporter: Reporter, analysis: RunAnalysis, effect_rows: WeightedRows | None
) -> dict[str, ColumnDrift]:
    """Describe each column's drift, by the column's name and with the most important first."""
    run = reporter.run
    columns = {column.name: column for column in run.columns}
    drifts = {name: _describe_drift(column, analysis) for name, column in columns.items()}
    effects = {}
    if effect_rows is not None and any(column.has_profile for column in run.columns):
        with without_new_value_warnings():
            meter = EffectMeter(run.model, effect_rows)
            for name in _most_important_first(drifts)[:_MOST_EFFECTS]:
                effects[name] = meter.measure(columns[name], analysis.overall.drift_tests[name])
    drifts = {name: reporter.column(drift, effects.get(name)) for name, drift in drifts.items()}
    return {name: drifts[name] for name in _most_important_first(drifts)}


def _most_important_first(drifts: dict[str, ColumnDrift]) -> list[str]:
    """Sort the columns by whether they drifted, then by their effect, and then by their PSI."""

    def importance(name: str) -> tuple[bool, float, float]:
        drift = drifts[name]
        return drift.drifted, drift.score_effect or 0, drift.psi or 0

    return sorted(drifts, key=importance, reverse=True)


def _describe_drift(column: MonitoredColumn, analysis: RunAnalysis) -> ColumnDrift:
    """Describe one column, but for its effect on the score."""
    name = column.name
    test = analysis.overall.drift_tests[name]
    shares = test.shares.tolist()
    training_shares = [None] * len(shares)
    if test.training_shares is not None:
        training_shares = test.training_shares.tolist()
    bins = map(BinShare, bin_names(column), shares, training_shares)

    shown_categories = [
        category
        for category in ([] if column.holds_ids else column.commonest_new_categories)
        if column.new_categories[category] >= LEAST_ROWS
    ]
    latest_and_overall = [*analysis.periods_to_judge(name)[-1:], analysis.overall]
    faults = [period.drift_tests[name].fault for period in latest_and_overall]
    drifted_in = [period for period in analysis.periods if period.drift_tests[name].drifted]
    return ColumnDrift(
        psi=test.psi,
        drifted=any(period.drift_tests[name].drifted for period in latest_and_overall),
        missing_share=shares[MISSING],
        training_missing_share=training_shares[MISSING],
        new_share=shares[NEW] if column.feature.kind == "category" else 0.0,
        new_categories=tuple(shown_categories[:_NEW_CATEGORIES_NAMED]),
        score_effect=None,
        score_shift=None,
        drifted_in=tuple(period.figures.name for period in drifted_in),
        bins=tuple(each for each in bins if each.share or each.training_share),
        fault=next((fault.kind for fault in faults if fault is not None), None),
    )


def bin_names(column: MonitoredColumn) -> list[str]:
    """Name each of a column's bins by the values that it holds."""
    if column.feature.kind == "category":
        return [*_category_names(column), "(other known)", "(new)", "(missing)"]
    if column.feature.kind == "datetime":
        return [*(f"{hour:02}:00 UTC" for hour in range(HOURS)), "(missing)"]
    if not column.bins.edges:
        return ["(any number)", "(missing)"]
    names = _range_names(column.bins)
    if column.is_id:
        names = [f"(range #{place})" for place in range(1, len(names) + 1)]
    return [*names, "(missing)"]


def _category_names(column: MonitoredColumn) -> list[str]:
    """Name the categories that have a bin of their own, as far as they may be shown."""
    bins = column.bins
    if column.is_id:
        return [id_stand_in(rank) for rank in range(1, len(bins.categories) + 1)]
    return [
        category if bins.screened or bins.is_shared(share) else WITHHELD
        for category, share in zip(bins.categories, bins.shares, strict=False)
    ]


def _range_names(bins: ColumnBins) -> list[str]:
    """Name the ranges of numbers below, between and above the edges."""
    # Each edge lies just beside a rounded quantile, and rounding gives that quantile back. The
    # first two edges may lie on either side of the same one.
    values = np.array(
        [float(f"{edge:.6g}") if abs(edge) > _PRACTICALLY_ZERO else 0.0 for edge in bins.edges]
    )
    if not bins.screened:
        values = rounded(values)
    distinct, position = np.unique(values, return_inverse=True)
    texts = np.array(edge_texts(distinct))[position].tolist()
    if not bins.screened:
        texts = _without_extremes(texts, bins)
    between = [low if low == high else f"({low}, {high}]" for low, high in pairwise(texts)]
    # The lowest edge lies below its value, and every other edge above its own.
    between[0] = between[0].replace("(", "[")
    return [f"under {texts[0]}", *between, f"over {texts[-1]}"]


def _without_extremes(texts: list[str], bins: ColumnBins) -> list[str]:
    """Leave out those of an older model's edges that only a few rows may reach."""
    shares = np.array(bins.shares[:MISSING])
    shown = []
    for position, text in enumerate(texts):
        # The lowest edge lies below its value, and every other edge above its own.
        own_bin = max(position, 1)
        is_one_value = texts[own_bin - 1] == texts[own_bin]
        first_bin_above = own_bin if is_one_value or position == 0 else own_bin + 1
        below, above = shares[: own_bin + 1].sum(), shares[first_bin_above:].sum()
        if position == 0 and not is_one_value:
            below = shares[0]
        shown.append(text if bins.is_shared(min(below, above)) else "…")
    return shown
