"""The opening sentences of a report, and the way its numbers are written."""

import math
from typing import Any

from rareodds._core.decision import Decision
from rareodds._workflows.comparison import Comparison, Difference
from rareodds._workflows.evaluation import Evaluation
from rareodds._workflows.study_result import Study

#: A sentence's few opening words in bold, and the rest.
Sentence = tuple[str, str]

# The findings which say that the features hold the label.
_LEAKS = ("label_leak", "separable_scores")


def number(value: Any, digits: int = 3) -> str:
    """A few significant digits, without an exponent where that is readable."""
    if value is None or not math.isfinite(value):
        return "n/a"
    if value == 0:
        return "0"
    places = digits - 1 - math.floor(math.log10(abs(value)))
    return f"{value:.{digits - 1}e}" if places > 8 else f"{value:,.{max(places, 0)}f}"


def share(value: float) -> str:
    """A share in percent."""
    text = number(100 * value, 3 if value >= 0.1 else 2)
    return (text.rstrip("0").rstrip(".") if "." in text and "e" not in text else text) + "%"


def count(value: float) -> str:
    """A count, which weights may have made fractional."""
    return f"{value:,.0f}" if value >= 10 or value == round(value) else number(value, 2)


def between(interval: tuple[float, float]) -> str:
    """An interval in words."""
    return f"95% interval {number(interval[0])} to {number(interval[1])}"


def what_it_does(decision: Decision) -> str:
    """The rest of a sentence whose subject is the model."""
    if not decision.alert_rate:
        return "flags nothing"
    text = (
        f"flags {share(decision.alert_rate)} of the rows and catches {share(decision.recall)} of "
        f"the events; {share(decision.precision)} of its alerts are right"
    )
    if (each := decision.alerts_per_period) is not None and decision.period:
        text += (
            f". That is {count(each['median'])} alerts in the median {decision.period} and "
            f"{count(each['worst'])} in the worst"
        )
    return text if decision.cost is None else f"{text}. Its mistakes cost {count(decision.cost)}"


def _threshold(model: Evaluation) -> str:
    if model.decision.threshold is None:
        return "each row's own cut"
    sampled = model.sampled_threshold
    both = "" if sampled is None else f" ({number(sampled)} on the sampled scale)"
    return f"a threshold of {number(model.decision.threshold)}{both}"


def _log_loss(result: Study | Comparison, first: str, second: str) -> Difference:
    return next(
        d
        for d in result.differences
        if (d.first, d.second, d.metric) == (first, second, "log_loss")
    )


def _against(result: Study, name: str, rival: str) -> str:
    gap, theirs = _log_loss(result, rival, name), result.variants[rival].log_loss
    if gap.winner is None:
        return f"within noise of {rival} ({number(theirs)})"
    way = "lower" if gap.difference < 0 else "higher"
    return f"{share(abs(gap.difference) / theirs)} {way} than that of {rival} ({number(theirs)})"


def about_study(result: Study) -> list[Sentence]:
    """Time saved, bias caused, whether the formula was enough, and what to use."""
    sentences = [_time_saved(result)]
    if (raw := result.variants.get("downsampled")) is not None:
        sentences.append(
            (
                "Bias from sampling.",
                f"Left uncorrected, the model from the uniform sample predicts "
                f"{number(raw.predicted_over_observed, 2)} times as many events as happened.",
            )
        )
        sentences.append(_formula(result))
    name, best = result.recommended, result.variants[result.recommended]
    text = (
        f"The {name} model, at {_threshold(best)}, chosen without the test rows "
        f"(rule: {best.decision.rule}). "
        f"On the test rows it {what_it_does(best.decision)}. Its log loss is "
        f"{number(best.log_loss)}"
    )
    rivals = [
        r for r in ("full_recalibrated", "recalibrated") if r in result.variants and r != name
    ]
    text += "".join(f", {_against(result, name, rival)}" for rival in rivals[:1]) + "."
    for rival in rivals:
        if _log_loss(result, rival, name).winner == rival:
            text += f" If that last bit of quality matters, {rival} did better."
            break
    if warned := dict.fromkeys(f.code for f in result.findings if f.severity == "warning"):
        text += f" Before you rely on it, see the warnings: {', '.join(warned)}."
    if leaks := [f for f in result.findings if f.code in _LEAKS and f.severity == "warning"]:
        # Every other sentence would praise a model that has been shown the answer.
        advice = f"No model yet, since a feature seems to hold the label. {leaks[0].remedy}"
        return [
            ("These figures are too good to trust.", leaks[0].message),
            ("What to use.", advice),
        ]
    return [*sentences, ("What to use.", text)]


def _time_saved(result: Study) -> Sentence:
    best, full = result.variants[result.recommended], result.full_fit_seconds
    text = (
        f"The {result.recommended} model learnt from {best.train_rows:,} of "
        f"{result.rows['train']:,} rows ({share(best.train_rows / result.rows['train'])}) in "
        f"{number(best.fit_seconds, 2)} s"
    )
    if full is None:
        return "Time.", f"{text}. No fit on all rows was timed."
    speed = full / best.fit_seconds
    gain = f"{number(speed, 2)} times as fast" if speed > 1.1 else "so sampling saved no time here"
    text += f", against {number(full, 2)} s for one fit on all rows: {gain}."
    return "Time.", f"{text} Each time in the table covers all of a variant's folds."


def _formula(result: Study) -> Sentence:
    model, curve = result.variants["corrected"], result.variants["recalibrated"]
    slope, (low, high) = model.calibration_slope, model.intervals["calibration_slope"]
    ratio = number(model.predicted_over_observed, 2)
    text = f"Scaling the odds by the keep rate brings that to {ratio} times"
    losses = f"from {number(model.log_loss)} to {number(curve.log_loss)}"
    helped = _log_loss(result, "corrected", "recalibrated").winner == "recalibrated"
    if not math.isfinite(slope):
        return "The formula.", f"{text}. These scores leave the calibration slope undefined."
    measured = f"the calibration slope is {number(slope)} ({between((low, high))})"
    if not low <= 1 <= high and abs(slope - 1) > 0.1:
        return (
            "The formula was not enough.",
            f"{text}, but {measured} where it should be 1: the scores are too "
            f"{'timid' if slope > 1 else 'bold'}, and the formula can only shift them. "
            f"Recalibration takes the log loss {losses}.",
        )
    level = model.intervals["predicted_over_observed"]
    if helped or not level[0] - 0.1 <= 1 <= level[1] + 0.1:
        return (
            "The formula was not quite enough.",
            f"{text}, and {measured}. Recalibration takes the log loss {losses}.",
        )
    return "The formula was enough.", f"{text}, and {measured}, which is close to the ideal 1."


def _population(model: Evaluation) -> Sentence:
    counts = model.counts
    text = f"{counts.rows:,} rows with {counts.positives:,} events"
    if counts.population != counts.rows:
        text += (
            f" stand for a population of {count(counts.population)}, and every figure here is the "
            "population's"
        )
    return "The rows.", f"{text}. The base rate is {share(model.prevalence)}."


def about_evaluation(model: Evaluation) -> list[Sentence]:
    """The rows, the ranking, the calibration and the decision."""
    level = model.intervals.get("predicted_over_observed")
    return [
        _population(model),
        (
            "Ranking.",
            f"The average precision is {number(model.average_precision)}, where chance gives "
            f"{number(model.prevalence)}, and the ROC AUC is {number(model.roc_auc)}.",
        ),
        (
            "Calibration.",
            f"The probabilities add up to {number(model.predicted_over_observed)} times the events "
            f"that happened{'' if level is None else f' ({between(level)})'}, and the calibration "
            f"slope is {number(model.calibration_slope)}. Both should be 1.",
        ),
        ("Decision.", f"At {_threshold(model)}, the model {what_it_does(model.decision)}."),
    ]


def about_comparison(result: Comparison) -> list[Sentence]:
    """The rows, and the verdict on each pair."""
    sentences = [_population(next(iter(result.models.values())))]
    names = {"log_loss": "log loss", "average_precision": "average precision"}
    for pair in dict.fromkeys((d.first, d.second) for d in result.differences):
        parts = []
        for d in result.differences:
            if (d.first, d.second) == pair and d.metric in names:
                values = " against ".join(number(getattr(result.models[n], d.metric)) for n in pair)
                verdict = (
                    "the difference is within noise"
                    if d.winner is None
                    else f"{d.winner} is better"
                )
                parts.append(f"In {names[d.metric]} ({values}), {verdict}.")
        sentences.append((f"{pair[0]} against {pair[1]}.", " ".join(parts)))
    for name, model in result.models.items():
        sentences.append(
            (f"{name}.", f"At {_threshold(model)}, it {what_it_does(model.decision)}.")
        )
    return sentences
