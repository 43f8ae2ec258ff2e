"""Whether a challenger beats the champion, in a word and in sentences."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from rareodds._workflows.challenge.overlap import Overlap
from rareodds._workflows.challenge.swaps import EqualAlerts, Swaps
from rareodds._workflows.evaluation.comparison import Difference
from rareodds._workflows.evaluation.counts.bands import amount_text
from rareodds._workflows.evaluation.counts.comparison import DoubleLift
from rareodds._workflows.evaluation.measuring import AnyEvaluation

_HEADLINES = {
    "better": "{challenger} is better than {champion}.",
    "worse": "{challenger} is worse than {champion}.",
    "mixed": "{challenger} is better than {champion} in one way, and worse in another.",
    "unclear": "Neither {challenger} nor {champion} is clearly better on these rows.",
    "same": "{challenger} and {champion} give these rows the same predictions.",
    "unfair": (
        "These rows can't decide between {challenger} and {champion}, because they overlap those "
        "that shaped {flattered}."
    ),
}


@dataclass(frozen=True)
class Evidence:
    """One of the two differences on which a verdict rests, with its figures in words."""

    difference: Difference
    #: A sentence without its end, so that a judgement may follow.
    figures: str


def verdict_on(
    evidence: Sequence[Evidence], overlaps: Mapping[str, Overlap], *, predict_alike: bool
) -> tuple[str, str]:
    """Return the verdict, and the sentence that says it."""
    champion, challenger = evidence[0].difference.first, evidence[0].difference.second
    winners = {each.difference.winner for each in evidence} - {None}
    flattered = [name for name in (champion, challenger) if overlaps[name].flatters]
    # A model that loses although the rows flatter it, and it alone, has lost all the more.
    loses_anyway = len(winners) == 1 and winners.isdisjoint(flattered)
    if predict_alike:
        verdict = "same"
    elif flattered and not loses_anyway:
        verdict = "unfair"
    elif len(winners) == 1:
        verdict = "better" if challenger in winners else "worse"
    else:
        verdict = "mixed" if winners else "unclear"
    headline = _HEADLINES[verdict].format(
        champion=champion, challenger=challenger, flattered=" and ".join(flattered)
    )
    return verdict, headline


def reasons_for(verdict: str, evidence: Sequence[Evidence]) -> tuple[str, ...]:
    """Give the figures that a verdict rests on, and judge them only where the rows can."""
    if verdict == "same":
        return ()
    if verdict == "unfair":
        advice = "These figures don't show which model is better. Compare the two on later rows."
        return (*(f"{each.figures}." for each in evidence), advice)
    return tuple(f"{each.figures}, which is {_how_clear(each.difference)}." for each in evidence)


def without_flattered_winners(
    found: Sequence[Difference], overlaps: Mapping[str, Overlap]
) -> tuple[Difference, ...]:
    """Take each win away from a model that the rows flatter, so that no table calls it better."""
    return tuple(
        replace(each, winner=None) if each.winner and overlaps[each.winner].flatters else each
        for each in found
    )


def of_equal_alerts(equal: EqualAlerts) -> Evidence:
    """Say how many events each model catches with the same number of alerts."""
    difference = next(each for each in equal.differences if each.metric == "recall")
    champion, challenger = difference.first, difference.second
    low, high = (f"{100 * end:+.1f}" for end in difference.interval)
    figures = (
        f"With {amount_text(equal.alerts)} alerts each, {challenger} catches "
        f"{amount_text(equal.caught[challenger])} events and {champion} "
        f"{amount_text(equal.caught[champion])}. That changes the share of the events that are "
        f"caught by {100 * difference.difference:+.1f} points (95% interval {low} to {high})"
    )
    return Evidence(difference, figures)


def of_metric(
    models: Mapping[str, AnyEvaluation], difference: Difference, title: str, meaning: str
) -> Evidence:
    """Give both models' values of a metric. `meaning` explains it to someone who is new to it."""
    of_champion, of_challenger = (
        getattr(models[name], difference.metric) for name in (difference.first, difference.second)
    )
    figures = f"The {title}, {meaning}, goes from {of_champion:#.4g} to {of_challenger:#.4g}"
    return Evidence(difference, figures)


def about_own_thresholds(swaps: Swaps, challenger: str) -> str:
    """Say which alerts would come and go if the challenger were used as it is."""
    added, dropped = (
        f"{amount_text(rows.population)} alerts with {amount_text(rows.events)} events"
        for rows in (swaps.swapped_in, swaps.swapped_out)
    )
    return f"At its own threshold, {challenger} adds {added}, and drops {dropped}."


def about_double_lift(lift: DoubleLift) -> list[str]:
    """Say what happened in the two bands of rows where the models disagree most."""
    if len(lift.bands) < 2:
        return []
    return [
        f"Where {lift.second} is {end} against {lift.first}, it expects "
        f"{amount_text(band.second_expected)} events and {lift.first} "
        f"{amount_text(band.first_expected)}, and {amount_text(band.actual)} happened."
        for end, band in (("highest", lift.bands[-1]), ("lowest", lift.bands[0]))
    ]


def _how_clear(difference: Difference) -> str:
    if difference.winner is None:
        return "within noise"
    return "a clear gain" if difference.winner == difference.second else "a clear loss"
