"""The results of comparing fitted models, and their text."""

import math
import textwrap
from dataclasses import dataclass

from rareodds._models.time_span import TimeSpan
from rareodds._support.results import Result, text_table
from rareodds._workflows.challenge.overlap import Overlap
from rareodds._workflows.challenge.swaps import EqualAlerts, Swaps
from rareodds._workflows.evaluation.comparison import Comparison
from rareodds._workflows.evaluation.counts.bands import amount_text
from rareodds._workflows.evaluation.counts.comparison import CountComparison

# A verdict is about as wide as the tables that follow it.
_PARAGRAPH_WIDTH = 88


@dataclass(frozen=True)
class Challenge(Result):
    """How one challenger does against the champion.

    Attributes
    ----------
    verdict : {"better", "worse", "mixed", "unclear", "same", "unfair"}
        What the challenger is. "unfair" means that the rows flatter one of the two.
    headline : str
        The verdict as a sentence.
    reasons : tuple of str
        The figures that it rests on, in sentences.
    swaps : Swaps or None
        The rows that change sides when each model has its own threshold. None for counts.
    equal_alerts : EqualAlerts or None
        The two models with the same number of alerts. None for counts.
    """

    verdict: str
    headline: str
    reasons: tuple[str, ...]
    swaps: Swaps | None = None
    equal_alerts: EqualAlerts | None = None


@dataclass(frozen=True, repr=False, kw_only=True)
class ModelComparison(Comparison):
    """A champion and its challengers on the same rows. `compare_models` returns it.

    It is a `Comparison` in which each model has its own threshold, with four further attributes.

    Attributes
    ----------
    models, differences, pos_label, findings, pending : various
        As in a `Comparison`, but a model that the rows flatter is never a difference's winner.
    champion : str
        The first model's name.
    challengers : dict
        By each other model's name, its ``verdict`` with a ``headline`` and ``reasons``, the
        ``swaps`` at its own threshold, and its figures at ``equal_alerts``.
    period : TimeSpan or None
        When the rows lie, if they have a time.
    overlaps : dict
        By each model's name, what the rows have in common with those that shaped it.

    Examples
    --------
    >>> import rareodds as ro
    >>> X, y = [[0.0], [1.0]] * 200, [0, 1] * 150 + [1, 0] * 50
    >>> model = ro.Logistic().fit(X, y)
    >>> result = ro.compare_models({"old": model, "new": model}, X, y)
    >>> result.challengers["new"].verdict, result.challengers["new"].swaps.swapped_in.rows
    ('same', 0)
    """

    champion: str
    challengers: dict[str, Challenge]
    period: TimeSpan | None
    overlaps: dict[str, Overlap]

    def _text(self) -> str:
        parts = [_verdicts_text(self.challengers), super()._text()]
        for name, challenge in self.challengers.items():
            assert challenge.swaps is not None and challenge.equal_alerts is not None
            title = f"From {self.champion} to {name}"
            parts.append(f"{title}, each at its own threshold:\n{_swaps_text(challenge.swaps)}")
            parts.append(f"{title}, at equal alerts:\n{_swaps_text(challenge.equal_alerts.swaps)}")
        return "\n\n".join(parts)


@dataclass(frozen=True, repr=False, kw_only=True)
class CountModelComparison(CountComparison):
    """A champion and its challengers on the same counts. `compare_models` returns it.

    It is a `CountComparison` with four further attributes.

    Attributes
    ----------
    models, differences, double_lifts, findings, pending : various
        As in a `CountComparison`, but a model that the rows flatter is never a winner.
    champion : str
        The first model's name.
    challengers : dict
        By each other model's name, its ``verdict`` with a ``headline`` and ``reasons``.
    period : TimeSpan or None
        When the rows lie, if they have a time.
    overlaps : dict
        By each model's name, what the rows have in common with those that shaped it.

    Examples
    --------
    >>> import rareodds as ro
    >>> X, y = [[0.0], [0.0], [1.0], [1.0]] * 100, [0, 1, 2, 3] * 100
    >>> model = ro.Poisson().fit(X, y)
    >>> ro.compare_models({"old": model, "new": model}, X, y).challengers["new"].verdict
    'same'
    """

    champion: str
    challengers: dict[str, Challenge]
    period: TimeSpan | None
    overlaps: dict[str, Overlap]

    def _text(self) -> str:
        return f"{_verdicts_text(self.challengers)}\n\n{super()._text()}"


AnyModelComparison = ModelComparison | CountModelComparison


def _verdicts_text(challengers: dict[str, Challenge]) -> str:
    paragraphs = [" ".join([each.headline, *each.reasons]) for each in challengers.values()]
    return "\n\n".join(
        textwrap.fill(text, _PARAGRAPH_WIDTH, break_long_words=False, break_on_hyphens=False)
        for text in paragraphs
    )


def _swaps_text(swaps: Swaps) -> str:
    lines = []
    for title, rows in swaps.titled().items():
        rate, low, high = (f"{100 * share:.3g}%" for share in (rows.event_rate, *rows.interval))
        rates = ["", ""] if math.isnan(rows.event_rate) else [rate, f"{low} to {high}"]
        lines.append(
            [title.lower(), amount_text(rows.population), amount_text(rows.events), *rates]
        )
    return text_table(["", "population", "events", "event rate", "95% interval"], lines)
