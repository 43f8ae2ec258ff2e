"""The words and the tables of a model's report."""

from typing import Any

from rareodds._core.decision import Decision
from rareodds._core.rows import format_moment
from rareodds._models.record import Recalibration
from rareodds._report import tables, wording
from rareodds._report.tables import Cell, PageTable
from rareodds._report.wording import Sentence, count, number, share
from rareodds._workflows import odds_ratios
from rareodds._workflows.explanation import value_text
from rareodds._workflows.report_result import TABLE, ColumnRead, ModelReport

_SAMPLING = {
    "informed": "Informed: negatives that looked like events were kept more often",
    "uniform": "Uniform: each negative had the same chance",
    "none": "None: every row was used",
}
_HELD_OUT = {"rows": "Random rows", "groups": "Whole groups", "time": "The latest rows"}
_CALIBRATION = {
    "none": "None",
    "formula": "The formula: the odds are scaled by the keep rate",
    "platt": "A line in log odds, fitted on the held-out rows",
    "beta": "A beta curve, fitted on the held-out rows",
    "isotonic": "An isotonic curve, fitted on the held-out rows",
}
_CONSTRAINTS = {1: "; the score only rises with it", -1: "; the score only falls with it"}
# The rows in which the cost of a threshold is told.
_PER = 10_000


def opening(report: ModelReport) -> list[Sentence]:
    """What the model is for, how good it is, and what to worry about."""
    return [
        ("What it is for.", _purpose(report)),
        ("How good it is.", _quality(report)),
        ("What to worry about.", _worries(report)),
    ]


def _purpose(report: ModelReport) -> str:
    purpose = (report.purpose or "").strip()
    purpose += "." * (purpose[-1:] not in ".!?。")
    subject = report.training["target"] or "the label"
    columns = f", from {len(report.columns):,} columns" * (len(report.columns) > 1)
    flags = (
        "each row for which an alert is worth its cost"
        if report.threshold is None
        else f"a row when that is at least {share(report.threshold)}"
    )
    return (
        f"{purpose} This {report.learner} model gives the probability that {subject} is "
        f"{report.pos_label}{columns}, and flags {flags}."
    ).strip()


def _quality(report: ModelReport) -> str:
    if (result := report.evaluation) is None:
        return "The model keeps no held-out scores to measure, so give it a labelled table."
    own = "rows that recalibrated it" if report.recalibrations else "held-out rows of its own fit"
    where = "rows of the table" if report.judged_on == TABLE else own
    weighted = ", weighted back to" if result.counts.keep_rate < 1 else " and"
    text = (
        f"On {result.counts.rows:,} {where}, with {result.counts.positives:,} events{weighted} a "
        f"base rate of {share(result.prevalence)}, the Gini coefficient is {number(report.gini)} "
        f"and KS is {number(report.ks)}. It {wording.what_it_does(result.decision)}."
    )
    if report.judged_on != TABLE:
        return text
    return (
        f"{text} Its probabilities add up to {number(result.predicted_over_observed)} times the "
        f"events that happened ({wording.between(result.intervals['predicted_over_observed'])})."
    )


def _worries(report: ModelReport) -> str:
    warnings = sum(finding.severity == "warning" for finding in report.findings)
    text = (
        f"Read the warning{'s' * (warnings > 1)} below."
        if warnings
        else "No check raised a warning."
    )
    if report.judged_on != TABLE:
        text += " It has not been judged here on a table of its own, such as a later period's."
    if report.drivers and (top := report.drivers[0]).importance > 0.5 and report.drivers[1:]:
        text += f" One column, {top.name}, makes up {top.importance:.0%} of what drives the score."
    return text


def quality(report: ModelReport) -> PageTable | None:
    """The metrics, after those that credit scoring goes by."""
    if (result := report.evaluation) is None:
        return None
    table = tables.quality({"value": result})
    gini = " to ".join(number(2 * auc - 1) for auc in result.intervals["roc_auc"])
    own = [[Cell("Gini"), Cell(number(report.gini), gini)], [Cell("KS"), Cell(number(report.ks))]]
    return PageTable("", table.header, [*own, *table.rows])


def sections(report: ModelReport) -> dict[str, Any]:
    """The other tables of the page."""
    result, ratios = report.evaluation, report.odds_ratios
    decision = result.decision if result else report.held_out_decision
    return {
        "training": _training(report),
        "columns": tables.from_text(
            ["Column", "Read as", "Missing", "Usual values"], list(map(_column, report.columns))
        ),
        "ratios": ratios and tables.from_text(*odds_ratios.overview(ratios)),
        "gains": _gains(report),
        "segments": tables.segments("", result) if result and result.segments else None,
        "decision": decision and _decisions(report, decision),
        "costs": decision and _costs(decision),
        "versions": _facts(
            {
                "Estimator": report.training["estimator"],
                "Seed": "not recorded" if report.seed is None else str(report.seed),
                "Fitted with": ", ".join(map(" ".join, report.versions.items())) or "not recorded",
            }
        ),
    }


def _facts(facts: dict[str, str | None]) -> PageTable:
    return tables.from_text([], [[label, text] for label, text in facts.items() if text])


def _training(report: ModelReport) -> PageTable:
    own = report.training
    rows = own["rows"] and f"{own['rows']:,}, with {own['positives']:,} events"
    if (upstream := own["table_keep_rate"]) and upstream < 1:
        rows += f". They were a sample already, with {share(upstream)} of the negatives"
    sample = own["train_rows"] and (
        f"{own['train_rows']:,} rows: every event, and {share(own['keep_rate'])} of the "
        "population's negatives"
    )
    return _facts(
        {
            "Training table": own["data"],
            "Its rows": rows or "not recorded",
            "The sample": sample,
            "Sampling": _SAMPLING.get(own["sampling"]),
            "Held out": _HELD_OUT.get(own["held_out_by"]),
            "Calibration": _CALIBRATION[own["calibration"]],
            "Recalibrated": "; then ".join(map(_recalibration, report.recalibrations)),
        }
    )


def _recalibration(done: Recalibration) -> str:
    what = "its level" if done.method == "level" else "its curve"
    where = f" of {done.data}" if done.data else ""
    return f"{what} and threshold, on {done.rows:,} rows{where} with {done.positives:,} events"


def _column(column: ColumnRead) -> list[str]:
    if column.kind == "category":
        read = f"{column.values:,} categories" + ", by their event rates" * column.target_encoded
        usual = ", ".join(column.commonest) + ", …" * (column.values > len(column.commonest) > 0)
    else:
        dated = column.kind == "datetime"
        read = "a date, with its hour and weekday" if dated else "a number"
        points = [
            format_moment(q, True)
            if dated
            else value_text(float(f"{q:.4g}") if abs(q) < 1000 else round(q))
            for q in column.quantiles
        ]
        usual = "90% from {0} to {2}; median {1}".format(*points) if points else ""
    missing = "" if column.missing is None else share(column.missing)
    return [column.name, read + _CONSTRAINTS.get(column.constraint or 0, ""), missing, usual]


def _gains(report: ModelReport) -> PageTable:
    header = ["Probability", "Rows", "Events", "Predicted", "Observed", "Lift"]
    lines = [
        [
            f"from {share(band.lowest)}",
            count(band.population),
            count(band.events),
            share(band.predicted),
            share(band.observed),
            number(band.lift, 2),
            *map(share, (band.cumulative_share, band.cumulative_events, band.cumulative_others)),
        ]
        for band in report.gains
    ]
    return tables.from_text([*header, "Of all rows", "Of events", "Of others"], lines)


def _decisions(report: ModelReport, decision: Decision) -> PageTable:
    name = "the table" if report.judged_on == TABLE else "held-out rows"
    chosen = report.held_out_decision
    own = chosen is not None and chosen.threshold == report.threshold and chosen.rule != "fixed"
    caption = (
        f"Chosen on held-out rows by the rule: {chosen.rule}"
        if chosen and own
        else "A fixed threshold"
    )
    return tables.decisions(
        caption, {name: decision}, {name: report.evaluation} if report.evaluation else None
    )


def _costs(decision: Decision) -> str:
    scale = _PER / ((decision.tp + decision.fp + decision.fn + decision.tn) or 1)
    tp, fp, fn = (count(scale * each) for each in (decision.tp, decision.fp, decision.fn))
    return f"In {_PER:,} rows, that catches {tp} events, misses {fn} and raises {fp} false alerts."
