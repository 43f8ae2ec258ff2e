"""The sentences that open the page of a study, an evaluation or a comparison."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

from rareodds._core.pending import PendingCounts
from rareodds._core.thresholds.decision import Decision, known_alerts, threshold_text_of
from rareodds._core.thresholds.text import threshold_text
from rareodds._report.formatting import count, interval_text, metric_text, number, share
from rareodds._workflows.evaluation.comparison import Comparison, Difference
from rareodds._workflows.evaluation.measuring import AnyEvaluation
from rareodds._workflows.evaluation.result import Evaluation
from rareodds._workflows.evaluation.top import TopK, describe_top
from rareodds._workflows.study.study_result import Study, StudyOf

#: A paragraph of a page's opening: a few words in bold, and the rest.
Paragraph = tuple[str, str]

# The codes of the findings which say that the features hold the label.
_LEAK_CODES = ("label_leak", "separable_scores")
# The variants that the recommended one is compared with, the most telling first.
_RIVAL_VARIANTS = ("full_recalibrated", "recalibrated")
# A smaller speed-up than this is within the noise of the timing.
_LEAST_SPEED_UP = 1.1
# A calibration slope, or predicted over observed, may miss 1 by this much and be good enough.
_CALIBRATION_TOLERANCE = 0.1
# The metrics in which the opening of a comparison gives its verdicts.
_COMPARED_METRICS = {"log_loss": "log loss", "average_precision": "average precision"}
_SLOPE_MEANING = "The calibration slope tells whether the probabilities are spread out rightly."
_COMPARED_METRICS_MEANING = (
    "The log loss is the error of the probabilities, so lower is better. The average precision is "
    "the events' share of the flagged rows, averaged over the thresholds, so higher is better."
)


def describe_decision(decision: Decision) -> str:
    """Say what a threshold does, as the rest of a sentence whose subject is the model."""
    if not decision.alert_rate:
        return "flags nothing"
    text = (
        f"flags {share(decision.alert_rate)} of the rows and catches {share(decision.recall)} of "
        f"the events. Of the flagged rows, {share(decision.precision)} are events"
    )
    alerts = known_alerts(decision)
    if decision.period and "median" in alerts:
        text += (
            f". There are {count(alerts['median'])} alerts in the median {decision.period}, and "
            f"{count(alerts['worst'])} in the busiest"
        )
    elif decision.period and alerts:
        text += (
            f". There are {count(alerts['mean'])} alerts in the average {decision.period}. The "
            f"rows are too thin a sample to tell how many the busiest {decision.period} has"
        )
    if decision.cost is not None:
        text += f". The mistakes cost {count(decision.cost)} in all"
    return text


def _describe_threshold(evaluation: Evaluation) -> str:
    if evaluation.decision.threshold is None:
        return "each row's own threshold"
    text = f"a threshold of {threshold_text_of(evaluation.decision)}"
    if evaluation.sampled_threshold is not None:
        sampled = threshold_text(evaluation.sampled_threshold)
        text += f" ({sampled} on the scale of the uncorrected scores)"
    return text


def about_study(study: Study) -> list[Paragraph]:
    """Tell the time saved, the bias caused, whether the formula was enough, and what to use."""
    if leak := about_leak(study):
        return leak
    paragraphs = [time_saved(study)]
    if "downsampled" in study.variants:
        paragraphs += [_bias_from_sampling(study), _whether_formula_was_enough(study)]
    return [*paragraphs, _recommendation(study)]


def about_leak(study: StudyOf[Any, Any]) -> list[Paragraph]:
    """Return the whole opening of a study in which a feature holds the label, and else nothing."""
    for finding in study.findings:
        if finding.code in _LEAK_CODES and finding.severity == "warning":
            # Any other sentence would praise a model that has been shown the answer.
            advice = f"No model yet, since a feature seems to hold the outcome. {finding.remedy}"
            return [
                ("These figures are too good to trust.", finding.message),
                ("What to use.", advice),
            ]
    return []


def time_saved(study: StudyOf[Any, Any]) -> Paragraph:
    """Compare the recommended variant's rows and time with those of a fit on all rows."""
    recommended, all_rows = study.variants[study.recommended], study.rows["train"]
    text = (
        f"The {study.recommended} model was trained on {recommended.train_rows:,} of "
        f"{all_rows:,} rows ({share(recommended.train_rows / all_rows)}), which took "
        f"{number(recommended.fit_seconds, 2)} s."
    )
    # Of labels, "full" is not calibrated, and so was not trained as the recommended variant was.
    full = study.variants.get("full_recalibrated") or study.variants.get("full")
    if full is None:
        return "Time.", f"{text} No fit on all rows was timed."
    speed_up = full.fit_seconds / recommended.fit_seconds
    if speed_up > _LEAST_SPEED_UP:
        gain = f"sampling was {number(speed_up, 2)} times as fast"
    else:
        gain = "sampling saved no time here"
    return (
        "Time.",
        f"{text} The same training on all rows took {number(full.fit_seconds, 2)} s, so {gain}. "
        "Both times include the extra fits that calibration needs.",
    )


def _bias_from_sampling(study: Study) -> Paragraph:
    ratio = number(study.variants["downsampled"].predicted_over_observed, 2)
    return (
        "Bias from sampling.",
        "A uniform sample keeps every event, and a random share of the negatives (the other rows). "
        f"Without a correction, its model predicts {ratio} times as many events as happened.",
    )


def _whether_formula_was_enough(study: Study) -> Paragraph:
    corrected, recalibrated = study.variants["corrected"], study.variants["recalibrated"]
    formula = (
        "The formula multiplies the odds by the share of the negatives that were kept. The model "
        f"then predicts {number(corrected.predicted_over_observed, 2)} times as many events as "
        "happened."
    )
    formula += f" {_SLOPE_MEANING}"
    slope = corrected.calibration_slope
    if not math.isfinite(slope):
        return "The formula.", f"{formula} The calibration slope is not defined for these scores."

    slope_low, slope_high = corrected.intervals["calibration_slope"]
    slope_text = f"calibration slope is {number(slope)} ({interval_text((slope_low, slope_high))})"
    curve_text = (
        "A fitted calibration curve takes the log loss (the error of the probabilities) from "
        f"{number(corrected.log_loss)} to {number(recalibrated.log_loss)}."
    )
    if not slope_low <= 1 <= slope_high and abs(slope - 1) > _CALIBRATION_TOLERANCE:
        fault = "timid" if slope > 1 else "extreme"
        return (
            "The formula was not enough.",
            f"{formula} But the {slope_text}, and it should be 1. The scores are too {fault}, "
            f"which the formula can't mend. {curve_text}",
        )

    ratio_low, ratio_high = corrected.intervals["predicted_over_observed"]
    ratio_is_near_1 = ratio_low - _CALIBRATION_TOLERANCE <= 1 <= ratio_high + _CALIBRATION_TOLERANCE
    curve_helped = _log_loss_difference(study, "corrected", "recalibrated").winner == "recalibrated"
    if curve_helped or not ratio_is_near_1:
        return "The formula was not quite enough.", f"{formula} The {slope_text}. {curve_text}"
    return (
        "The formula was enough.",
        f"{formula} The {slope_text}, which is close to the ideal of 1.",
    )


def _recommendation(study: Study) -> Paragraph:
    name = study.recommended
    recommended = study.variants[name]
    rivals = [rival for rival in _RIVAL_VARIANTS if rival in study.variants and rival != name]

    log_loss = f"Its log loss (the error of its probabilities) is {number(recommended.log_loss)}"
    if rivals:
        log_loss += f", which is {_compare_log_loss(study, name, rivals[0])}"
    sentences = [
        f"Use the {name} model, at {_describe_threshold(recommended)}.",
        f"The threshold was chosen without the test rows (rule: {recommended.decision.rule}).",
        f"On the test rows, the model {describe_decision(recommended.decision)}.",
        f"{log_loss}.",
    ]
    for rival in rivals:
        if _log_loss_difference(study, rival, name).winner == rival:
            sentences.append(f"If the last bit of quality matters, {rival} did better.")
            break
    return "What to use.", " ".join(sentences) + warnings_sentence(study)


def warnings_sentence(study: StudyOf[Any, Any]) -> str:
    """Point to a study's warnings, in a sentence that follows another. It may be empty."""
    codes = dict.fromkeys(each.code for each in study.findings if each.severity == "warning")
    return f" Before you rely on it, read the warnings: {', '.join(codes)}." if codes else ""


def _compare_log_loss(study: Study, name: str, rival: str) -> str:
    """Say how a variant's log loss stands to a rival variant's."""
    difference = _log_loss_difference(study, rival, name)
    rival_log_loss = study.variants[rival].log_loss
    that_of_rival = f"that of {rival} ({number(rival_log_loss)})"
    if difference.winner is None:
        return f"not clearly different from {that_of_rival}"
    direction = "lower" if difference.difference < 0 else "higher"
    return f"{share(abs(difference.difference) / rival_log_loss)} {direction} than {that_of_rival}"


def _log_loss_difference(study: Study, first: str, second: str) -> Difference:
    return next(
        difference
        for difference in study.differences
        if (difference.first, difference.second, difference.metric) == (first, second, "log_loss")
    )


def about_evaluation(evaluation: Evaluation) -> list[Paragraph]:
    """Describe the rows, the ranking, the calibration and the decision."""
    ranking = (
        f"The average precision is {number(evaluation.average_precision)}, where random scores "
        f"would get {number(evaluation.prevalence)}. It is the events' share of the flagged rows, "
        f"averaged over the thresholds. The ROC AUC is {number(evaluation.roc_auc)}. It is the "
        "chance that an event scores higher than a row that is none."
    )
    calibration = (
        f"The model predicts {number(evaluation.predicted_over_observed)} times as many events as "
        "happened"
    )
    if "predicted_over_observed" in evaluation.intervals:
        calibration += f" ({interval_text(evaluation.intervals['predicted_over_observed'])})"
    if math.isfinite(slope := evaluation.calibration_slope):
        calibration += (
            f", and the calibration slope is {number(slope)}. Both should be 1. A lower slope "
            "means that the probabilities are too extreme, and a higher one too timid."
        )
    else:
        calibration += ". That should be 1. The calibration slope is not defined for these scores."
    paragraphs = [
        _describe_rows(evaluation),
        ("Ranking.", ranking),
        ("Calibration.", calibration),
        ("Decision.", _decision_sentence(evaluation)),
    ]
    if evaluation.top is not None:
        paragraphs.append(("Under a cap.", _top_sentence(evaluation.top)))
    return paragraphs


def _top_sentence(top: TopK) -> str:
    in_period = f" in the average {top.per}" if top.per else ""
    return (
        f"Flagging the {describe_top(top)}{',' if top.by else ''} catches {share(top.recall)} of "
        f"the events. Of the alerts{in_period}, {share(top.precision)} are events."
    )


def _describe_rows(evaluation: Evaluation) -> Paragraph:
    counts = evaluation.counts
    text = f"There are {counts.rows:,} rows, of which {counts.positives:,} are events."
    if counts.population != counts.rows:
        text += (
            f" They stand for a population of {count(counts.population)} rows, and the figures on "
            "this page are weighted to that population."
        )
    base_rate = f"The base rate, which is the events' share, is {share(evaluation.prevalence)}."
    text += f" {base_rate}"
    return "The rows.", text + pending_sentence(evaluation.pending)


def pending_sentence(pending: PendingCounts | None) -> str:
    """Count the rows that were set aside, in a sentence that follows another. It may be empty."""
    if pending is None or not pending.rows:
        return ""
    return (
        f" Another {pending.rows:,} rows were set aside, because they are so recent that their "
        "labels may still change."
    )


def _decision_sentence(evaluation: Evaluation) -> str:
    threshold = _describe_threshold(evaluation)
    return f"At {threshold}, the model {describe_decision(evaluation.decision)}."


def about_comparison(comparison: Comparison) -> list[Paragraph]:
    """Describe the rows, give the verdict on each pair of models, and say what each one flags."""
    first_evaluation = next(iter(comparison.models.values()))
    paragraphs = [_describe_rows(first_evaluation), ("The measures.", _COMPARED_METRICS_MEANING)]
    paragraphs += verdicts(comparison.models, comparison.differences, _COMPARED_METRICS)
    for name, evaluation in comparison.models.items():
        text = _decision_sentence(evaluation)
        if evaluation.top is not None:
            text += f" {_top_sentence(evaluation.top)}"
        paragraphs.append((f"{name}.", text))
    return paragraphs


def verdicts(
    models: Mapping[str, AnyEvaluation],
    differences: Sequence[Difference],
    titles: Mapping[str, str],
) -> list[Paragraph]:
    """Say of each pair of models which is better, in the metrics that `titles` names."""
    sentences_by_pair: dict[tuple[str, str], list[str]] = {}
    for difference in differences:
        if difference.metric in titles:
            sentences = sentences_by_pair.setdefault((difference.first, difference.second), [])
            sentences.append(_verdict(models, difference, titles[difference.metric]))
    return [
        (f"{first} against {second}.", " ".join(sentences))
        for (first, second), sentences in sentences_by_pair.items()
    ]


def _verdict(models: Mapping[str, AnyEvaluation], difference: Difference, title: str) -> str:
    """Say which of two models is better in one metric."""
    first, second = (
        metric_text(difference.metric, getattr(models[name], difference.metric))
        for name in (difference.first, difference.second)
    )
    winner = "neither is clearly" if difference.winner is None else f"{difference.winner} is"
    return f"In {title} ({first} against {second}), {winner} better."
