"""What a model can't do, and what its report can't show, in sentences for the one who signs."""

from rareodds._models.fitted import FittedModel
from rareodds._support.errors import quoted_list
from rareodds._workflows.approval.count_result import CountModelReport
from rareodds._workflows.approval.given_table import GivenTable
from rareodds._workflows.approval.outcomes import AnyReport
from rareodds._workflows.approval.result import TABLE

# A smaller share of rows from the time of training is only the edge of two periods that meet.
_LEAST_OVERLAP = 0.01


def list_limits(model: FittedModel, report: AnyReport, table: GivenTable | None) -> tuple[str, ...]:
    """Return the limits that hold for this model, and for the rows that it was judged on."""
    limits = [
        _about_population(model),
        _about_later_rows(model, report, table),
        _about_exposure(report) if isinstance(report, CountModelReport) else _about_errors(report),
        _about_subgroups(report),
        _about_new_values(report),
        _about_late_labels(model),
        "It has learnt what goes with the outcome, and not what causes it. Any bias in how the "
        "outcomes were recorded is in its predictions too, and no check here can see that.",
    ]
    return tuple(limit for limit in limits if limit)


def _about_population(model: FittedModel) -> str:
    period = model.training.period
    when = "" if period is None else f", from {period}"
    return (
        f"It holds for rows like those of its training table{when}. Where events have become more "
        "or less common, its predictions are off until it is recalibrated."
    )


def _about_later_rows(
    model: FittedModel, report: AnyReport, table: GivenTable | None
) -> str | None:
    rows = None if table is None else table.labelled_rows
    if report.judged_on != TABLE or rows is None:
        return "This report has not tested it on new rows with known outcomes."
    period = model.training.period
    if period is None or rows.time is None or rows.dated != period.dated:
        return (
            "Whether the table's rows are later than those of training is not known, since that "
            "takes a time in both. Only later rows show how a model ages."
        )
    overlap = float(period.holds(rows).mean())
    if overlap < _LEAST_OVERLAP:
        return None
    return (
        f"{overlap:.0%} of the table's rows lie in the training period. Only later rows show how "
        "a model ages."
    )


def _about_errors(report: AnyReport) -> str | None:
    assert not isinstance(report, CountModelReport)
    decision = report.held_out_decision if report.evaluation is None else report.evaluation.decision
    if decision is None:
        return None
    if decision.tp + decision.fp == 0:
        return "At its threshold it flags no row, so it misses every event."
    return (
        f"At its threshold it misses {1 - decision.recall:.1%} of the events, and "
        f"{1 - decision.precision:.1%} of its alerts are false."
    )


def _about_exposure(report: CountModelReport) -> str:
    if report.has_exposure:
        return (
            "It takes the events to be in proportion to the exposure, in the unit of its fit. It "
            "gives their expected number, and not their size or cost."
        )
    return "It knows no exposure, so it takes every row to have been at risk for equally long."


def _about_subgroups(report: AnyReport) -> str:
    by_column = {} if report.evaluation is None else report.evaluation.subgroups
    if not by_column:
        return "No subgroups were judged, so it may serve some far worse than these figures say."
    text = f"Subgroups were judged only by {quoted_list(list(by_column), len(by_column))}."
    verdicts = [group.verdict for groups in by_column.values() for group in groups.values()]
    if too_small := verdicts.count("too_small"):
        text += f" Of the {len(verdicts):,}, {too_small:,} had too few events to judge."
    return text


def _about_new_values(report: AnyReport) -> str | None:
    """Only a built-in learner's ways are known, and only such a one has constraints on record."""
    built_in = [column for column in report.columns if column.constraint is not None]
    sentences = []
    if any(column.kind == "category" for column in built_in):
        sentences.append("It knows nothing of a category that training never saw.")
    if any(column.kind == "number" for column in built_in):
        if report.learner in ("Logistic", "Poisson"):
            sentences.append(
                "It extends each number's slope beyond the range of training, untested."
            )
        else:
            sentences.append("It scores a number beyond the range of training as one at its edge.")
    return " ".join(sentences) or None


def _about_late_labels(model: FittedModel) -> str | None:
    if model.roles.gap is None:
        return None
    return (
        f"Its outcomes take {model.roles.gap} to arrive, so for that long a change in them can't "
        "be seen."
    )
