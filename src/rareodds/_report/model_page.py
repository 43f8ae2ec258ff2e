"""The parts of a model report's page."""

from collections.abc import Callable
from typing import Any

from matplotlib.figure import Figure

from rareodds import plots
from rareodds._core.thresholds.decision import Decision
from rareodds._core.thresholds.text import threshold_text
from rareodds._models.record import UNCHANGED
from rareodds._report import model_parts, subgroups, tables
from rareodds._report.charts import Chart, Galleries
from rareodds._report.formatting import count, interval_text, number, share
from rareodds._report.model_parts import Words
from rareodds._report.slider import slider_models
from rareodds._report.tables import Cell, PageTable
from rareodds._report.wording import Paragraph, describe_decision
from rareodds._workflows.approval.result import TABLE, ModelReport
from rareodds._workflows.evaluation.result import Evaluation
from rareodds._workflows.explanation import odds_ratios

_WORDS = Words(
    score="score",
    multiplied="odds",
    event="event",
    events="events",
    negative="negative",
    preferred="that looked like events",
    calibrations={
        "none": "None",
        "formula": (
            "The formula: the odds are multiplied by the share of the negatives that were kept"
        ),
        "platt": "A straight line in log odds, fitted on the held-out rows",
        "beta": "A beta curve, fitted on the held-out rows",
        "isotonic": "An isotonic curve, fitted on the held-out rows",
    },
    recalibrations={
        "level": "its intercept and threshold",
        UNCHANGED: "its threshold alone",
        None: "its curve and threshold",
    },
)
# What a threshold does is told for so many rows, which is easier to picture than shares are.
_EXAMPLE_ROWS = 10_000


def opening(report: ModelReport) -> list[Paragraph]:
    """Say what the model is for, how good it is, and what to worry about."""
    target = report.training["target"] or "the label"
    if report.threshold is None:
        flagged = "each row for which an alert is worth its cost"
    else:
        flagged = f"a row when that probability is at least {threshold_text(report.threshold)}"
    gives = f"the probability that {target} is {report.pos_label}. It flags {flagged}."
    return model_parts.opening(report, _WORDS, gives, _describe_quality(report))


def _describe_quality(report: ModelReport) -> str:
    evaluation = report.evaluation
    if evaluation is None:
        return "The model keeps no held-out scores to measure, so give it a labelled table."
    which_rows = model_parts.judged_rows(report)
    counts, base_rate = evaluation.counts, share(evaluation.prevalence)
    if counts.keep_rate < 1:
        population = f"They are weighted to a population in which {base_rate} are events."
    else:
        population = f"That is a base rate of {base_rate}."
    text = (
        f"It was measured on {counts.rows:,} {which_rows}, of which {counts.positives:,} are "
        f"events. {population} The Gini coefficient is {number(report.gini)}, and the KS statistic "
        f"is {number(report.ks)}; both run from 0 for random scores to 1 for a perfect ranking. "
        f"The model {describe_decision(evaluation.decision)}."
    )
    if report.judged_on == TABLE:
        interval = interval_text(evaluation.intervals["predicted_over_observed"])
        text += (
            f" It predicts {number(evaluation.predicted_over_observed)} times as many events as "
            f"happened ({interval})."
        )
    return text


def main_table(report: ModelReport) -> PageTable | None:
    """Tabulate the metrics, starting with the two that credit scoring goes by."""
    if report.evaluation is None:
        return None
    metrics = tables.quality({"value": report.evaluation})
    gini_bounds = [number(2 * auc - 1) for auc in report.evaluation.intervals["roc_auc"]]
    gini = [Cell("Gini coefficient"), Cell(number(report.gini), " to ".join(gini_bounds))]
    ks = [Cell("KS statistic"), Cell(number(report.ks))]
    return PageTable("", metrics.header, [gini, ks, *metrics.rows])


def sections(report: ModelReport) -> dict[str, Any]:
    """Make the template's other variables. A table that is None is left out."""
    variables: dict[str, Any] = {
        "is_judged_on_table": report.judged_on == TABLE,
        "description": model_parts.Description.of(report, _WORDS),
        "gains_table": _gains_table(report),
        "odds_ratios_table": None,
        "subgroups_part": None,
        "decision_table": None,
    }
    if report.odds_ratios is not None:
        variables["odds_ratios_table"] = tables.from_text(
            *odds_ratios.overview(report.odds_ratios, report.titles)
        )
    decision = report.held_out_decision
    evaluation = report.evaluation
    if evaluation is not None:
        decision = evaluation.decision
        variables["slider_models"] = slider_models(evaluation)
        variables["subgroups_part"] = subgroups.section({"model": evaluation.subgroups})
    if decision is not None:
        variables["decision_table"] = _decision_table(report, decision)
        variables["costs_sentence"] = _describe_costs(decision)
    return variables


def _gains_table(report: ModelReport) -> PageTable:
    header = ["Probability", "Rows", "Events", "Predicted", "Observed", "Lift"]
    cumulative_header = ["Of all rows", "Of events", "Of negatives"]
    lines = [
        [
            f"from {share(band.lowest)}",
            count(band.population),
            count(band.events),
            share(band.predicted),
            share(band.observed),
            number(band.lift, 2),
            share(band.cumulative_share),
            share(band.cumulative_events),
            share(band.cumulative_others),
        ]
        for band in report.gains
    ]
    return tables.from_text([*header, *cumulative_header], lines)


def _decision_table(report: ModelReport, decision: Decision) -> PageTable:
    chosen = report.held_out_decision
    if chosen is not None and chosen.threshold == report.threshold and chosen.rule != "fixed":
        caption = f"Chosen on held-out rows by the rule: {chosen.rule}"
    else:
        caption = "A fixed threshold"
    name = "the table" if report.judged_on == TABLE else "held-out rows"
    evaluations = None if report.evaluation is None else {name: report.evaluation}
    return tables.decisions(caption, {name: decision}, evaluations)


def _describe_costs(decision: Decision) -> str:
    population = decision.tp + decision.fp + decision.fn + decision.tn
    scale = _EXAMPLE_ROWS / (population or 1)
    return (
        f"In {_EXAMPLE_ROWS:,} rows, the model catches {count(scale * decision.tp)} events, misses "
        f"{count(scale * decision.fn)}, and raises {count(scale * decision.fp)} false alerts."
    )


def galleries(report: ModelReport) -> Galleries:
    """Draw the charts of what drives the score and of how good it is, as far as they are known."""
    charts = model_parts.driver_galleries(report)
    if report.evaluation is not None:
        charts |= _evaluation_galleries(report.evaluation)
    return charts


def _evaluation_galleries(evaluation: Evaluation) -> Galleries:
    def chart(plot: Callable[[Evaluation], Figure], description: str) -> Chart:
        return Chart(plot.__name__, description, plot(evaluation))

    return {
        "calibration": [
            chart(plots.calibration, "Observed against predicted rates"),
            chart(plots.reliability, "Isotonic reliability curve"),
            chart(plots.histogram, "Histogram of the probabilities"),
        ],
        "segments": [chart(plots.segments, "Rates by segment")] if evaluation.segments else [],
        "thresholds": [
            chart(plots.thresholds, "Metrics against the threshold"),
            chart(plots.precision_recall, "Precision against recall"),
            chart(plots.lift, "Lift against the share flagged"),
        ],
    }
