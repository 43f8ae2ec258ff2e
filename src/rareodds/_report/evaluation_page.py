"""The parts of the page of a study, an evaluation or a comparison.

All three judge one or more models on the same rows, so they share a page.
"""

from collections.abc import Callable
from typing import Any

from matplotlib.figure import Figure

from rareodds import plots
from rareodds._core.thresholds.decision import threshold_text_of
from rareodds._report import subgroups, tables, wording
from rareodds._report.charts import Chart, Galleries
from rareodds._report.slider import slider_models
from rareodds._report.tables import PageTable
from rareodds._report.wording import Paragraph
from rareodds._workflows.evaluation.comparison import Comparison
from rareodds._workflows.evaluation.result import Evaluation
from rareodds._workflows.study.study_result import Study
from rareodds.plots._selection import EvaluatedModels, evaluations_by_name, main_model

# Each of these variants shares its fit with a calibrated one, and so ranks the rows as that does.
_VARIANTS_WITH_SHARED_RANKING = ("full", "downsampled", "corrected")

#: A function of `rareodds.plots`.
_Plot = Callable[..., Figure]


def opening(result: EvaluatedModels) -> list[Paragraph]:
    """Say what the result comes to."""
    if isinstance(result, Study):
        return wording.about_study(result)
    if isinstance(result, Comparison):
        return wording.about_comparison(result)
    return wording.about_evaluation(result) + subgroups.paragraphs(result.subgroups)


def main_table(result: EvaluatedModels) -> PageTable:
    """Tabulate each model's metrics."""
    return tables.quality(evaluations_by_name(result))


def sections(result: EvaluatedModels) -> dict[str, Any]:
    """Make the template's other variables. A table that is None or empty is left out."""
    evaluations = evaluations_by_name(result)
    variables: dict[str, Any] = {
        "model_names": list(evaluations),
        "main_evaluation": main_model(result).evaluation,
        "brier_table": tables.brier_parts(evaluations),
        "subgroup_section": subgroups.section(
            {name: evaluations[name].subgroups for name in _names_shown_by_segment(result)}
        ),
        "decision_table": _decision_table(result),
        "slider_models": slider_models(result),
        "pairs_table": None,
        "fixed_threshold_tables": [],
        "predictions_table": None,
    }
    tops = {name: evaluation.top for name, evaluation in evaluations.items() if evaluation.top}
    if tops:
        variables["top_table"] = tables.top_summary(tops)
        variables["top_periods_table"] = tables.top_periods(tops)
    if not isinstance(result, Evaluation):
        variables["pairs_table"] = tables.pairs(result.differences)
    if isinstance(result, Study):
        variables["fixed_threshold_tables"] = _fixed_threshold_tables(result)
        variables["predictions_table"] = tables.first_predictions(result)
    return variables


def _names_shown_by_segment(result: EvaluatedModels) -> list[str]:
    """Return the models whose segments are shown. Of a study's, only the one to use matters."""
    if not main_model(result).evaluation.segments:
        return []
    if isinstance(result, Study):
        return [result.recommended]
    return list(evaluations_by_name(result))


def _decision_table(result: EvaluatedModels) -> PageTable:
    """Tabulate what each model does at its own threshold."""
    evaluations = evaluations_by_name(result)
    decisions = {name: evaluation.decision for name, evaluation in evaluations.items()}
    rule = main_model(result).evaluation.decision.rule
    caption = "At the given threshold" if rule == "fixed" else f"Rule: {rule}"
    return tables.decisions(caption, decisions, evaluations)


def _fixed_threshold_tables(study: Study) -> list[PageTable]:
    """Tabulate what the variants do at 0.5, and at each threshold that was asked for."""
    decisions_of_variants = [
        (variant.at_half, *variant.at_thresholds) for variant in study.variants.values()
    ]
    threshold_tables = []
    for decisions_at_threshold in zip(*decisions_of_variants, strict=True):
        caption = f"At {threshold_text_of(decisions_at_threshold[0])}"
        by_name = dict(zip(study.variants, decisions_at_threshold, strict=True))
        threshold_tables.append(tables.decisions(caption, by_name))
    return threshold_tables


def galleries(result: EvaluatedModels) -> Galleries:
    """Draw the page's charts."""
    names = list(evaluations_by_name(result))
    names_by_segment = _names_shown_by_segment(result)
    names_in_ranking = names
    if isinstance(result, Study):
        names_in_ranking = [name for name in names if name not in _VARIANTS_WITH_SHARED_RANKING]

    def chart_for_each(plot: _Plot, description: str, shown: list[str]) -> list[Chart]:
        charts = []
        for name in shown:
            # A variant's name is ours. A user's name for a model may not be safe in a path.
            suffix = name if isinstance(result, Study) else names.index(name) + 1
            figure = plot(result, name=name)
            charts.append(Chart(f"{plot.__name__}-{suffix}", f"{description}: {name}", figure))
        return charts

    def shared_chart(plot: _Plot, description: str, shown: list[str]) -> Chart:
        return Chart(plot.__name__, description, plot(result, names=shown))

    return {
        "calibration": chart_for_each(plots.calibration, "Observed against predicted rates", names),
        "shared_calibration": [
            shared_chart(plots.reliability, "Isotonic reliability curves", names),
            shared_chart(plots.even_calibration, "Calibration in bins of 0.1", names),
        ],
        "histograms": chart_for_each(plots.histogram, "Histogram of the probabilities", names),
        "thresholds": chart_for_each(plots.thresholds, "Metrics against the threshold", names),
        "confusion": chart_for_each(plots.confusion, "Confusion matrix", names),
        "ranking": [
            shared_chart(plots.precision_recall, "Precision against recall", names_in_ranking),
            shared_chart(plots.lift, "Lift against the share flagged", names_in_ranking),
            shared_chart(plots.net_benefit, "Net benefit against the threshold", names_in_ranking),
        ],
        "segments": chart_for_each(plots.segments, "Rates by segment", names_by_segment),
    }
