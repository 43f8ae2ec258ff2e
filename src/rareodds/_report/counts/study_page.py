"""The parts of the page of a study of counts."""

from typing import Any

from rareodds._report import tables, wording
from rareodds._report.charts import Galleries
from rareodds._report.counts import parts
from rareodds._report.formatting import count, interval_text, metric_text, number, share
from rareodds._report.tables import PageTable
from rareodds._report.wording import Paragraph
from rareodds._workflows.evaluation.comparison import Difference
from rareodds._workflows.study.count_result import CountStudy
from rareodds._workflows.study.sweep_result import OF_COUNTS


def opening(study: CountStudy) -> list[Paragraph]:
    """Tell the time saved, the bias that was avoided, the quality lost, and what to use."""
    if leak := wording.about_leak(study):
        return leak
    return [wording.time_saved(study), _bias(study), _cost(study), _recommendation(study)]


def _bias(study: CountStudy) -> Paragraph:
    at_face_value, allowed_for = (
        number(study.variants[name].predicted_over_observed) for name in ("downsampled", "uniform")
    )
    return (
        "Bias from sampling.",
        "A sample keeps every event, but only some of the zeros (the rows whose count is 0), and "
        "so only some of the exposure (the time or amount at risk). A model that takes it at face "
        f"value expects {at_face_value} times as many events as happened. One that allows for the "
        f"dropped zeros expects {allowed_for} times as many.",
    )


def _cost(study: CountStudy) -> Paragraph:
    name = study.recommended
    variant = study.variants[name]
    text = (
        "The deviance measures the error of the expected counts, and for rare events most of it is "
        f"chance. The {name} model explains {variant.deviance_explained:z.1%} of the deviance that "
        "one rate for all rows has"
    )
    if "full" not in study.variants:
        return "Quality.", f"{text}. No fit on all rows was made to compare it with."
    full = study.variants["full"]
    difference = _against_all_rows(study)
    change, low, high = (
        OF_COUNTS.change_text(value / full.deviance)
        for value in (difference.difference, *difference.interval)
    )
    return (
        "Quality.",
        f"{text}, and the model of all rows {full.deviance_explained:z.1%}. Sampling changes the "
        f"deviance by {change} (95% interval {low} to {high}).",
    )


def _against_all_rows(study: CountStudy) -> Difference:
    """Return the recommended variant's deviance, less that of the fit on all rows."""
    return next(
        difference
        for difference in study.differences
        if (difference.first, difference.metric) == ("full", "deviance")
    )


def _recommendation(study: CountStudy) -> Paragraph:
    name = study.recommended
    variant = study.variants[name]
    text = (
        f"Use the {name} model. On the test rows it expected {count(variant.expected)} events, and "
        f"{count(variant.actual)} happened, so actual over expected is "
        f"{number(variant.actual_over_expected)} "
        f"({interval_text(variant.intervals['actual_over_expected'])}). Its deviance is "
        f"{metric_text('deviance', variant.deviance)}{_compared_with_all_rows(study)}"
    )
    return "What to use.", text + wording.warnings_sentence(study)


def _compared_with_all_rows(study: CountStudy) -> str:
    """End a sentence that has given the recommended variant's deviance."""
    if "full" not in study.variants:
        return "."
    difference, deviance = _against_all_rows(study), study.variants["full"].deviance
    that_of_full = f"that of full ({metric_text('deviance', deviance)})"
    if difference.winner is None:
        return f", which is not clearly different from {that_of_full}."
    size = share(abs(difference.difference) / deviance)
    if difference.winner != "full":
        return f", which is {size} lower than {that_of_full}."
    return f", which is {size} higher than {that_of_full}. If that matters, keep more of the zeros."


def main_table(study: CountStudy) -> PageTable:
    """Tabulate each variant's sample, time and metrics."""
    quality = parts.quality(study.variants)
    costs = tables.cost_rows(list(study.variants.values()), "Zeros")
    return PageTable("", quality.header, [*costs, *quality.rows])


def sections(study: CountStudy) -> dict[str, Any]:
    """Make the template's other variables. Only the variant to use has its bands tabulated."""
    return {
        "count_tables": parts.CountTables.of(study, [study.recommended]),
        "pairs_table": tables.pairs(study.differences),
    }


def galleries(study: CountStudy) -> Galleries:
    """Draw the page's charts."""
    return parts.galleries(study, [study.recommended])
