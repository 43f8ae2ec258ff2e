"""What differs between a backtest of labels and one of counts, besides its judge."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from rareodds._core.families.family import BINOMIAL, POISSON, Family
from rareodds._core.labels import Labels
from rareodds._core.metrics import estimates
from rareodds._core.metrics.ranking import Ranking
from rareodds._core.odds import scale_odds
from rareodds._core.rows import Rows
from rareodds._support.findings.catalogue import worded_for
from rareodds._support.findings.finding import Entry
from rareodds._support.types import Floats
from rareodds._workflows.backtest.result import Ageing, AnyAgeing, CountAgeing


@dataclass(frozen=True, kw_only=True)
class Outcome:
    """One kind of outcome, and the words for it."""

    family: Family
    ageing: type[AnyAgeing]
    #: Scales some rows' predictions, so that they expect just the events that happened.
    levelled: Callable[[Rows, Floats], Floats]
    #: Turns predicted over observed into what users read, which for counts is its reciprocal.
    level_as_shown: Callable[[float], float]

    #: What a message calls the loss, the predictions, and what is known of a row's outcome.
    loss_in_words: str
    predictions: str
    labels: str
    #: What it calls the rows that are events, of which a model or a figure needs enough.
    #: It is a template for `fill_in`, which agrees with `count`.
    events: str
    #: What it says is missing, where rows can't be judged.
    needed_to_judge: str

    def worded(self, entry: Entry) -> Entry:
        """Return the entry of a finding in this outcome's words."""
        return worded_for(self.family.name, entry)


def _levelled_probabilities(rows: Rows, p: Floats) -> Floats:
    if rows.y.all() or not rows.y.any():
        return rows.outcome
    line = estimates.calibration_line(Ranking.of(rows, p))
    return np.asarray(scale_odds(p, np.exp(line.intercept)))


def _levelled_rates(rows: Rows, rate: Floats) -> Floats:
    weight = rows.population_weight()
    actual = float((weight * rows.outcome).sum())
    return rate * actual / float((weight * rows.times_exposure(rate)).sum())


LABELS = Outcome(
    family=BINOMIAL,
    ageing=Ageing,
    levelled=_levelled_probabilities,
    level_as_shown=lambda ratio: ratio,
    loss_in_words="log loss",
    predictions="probabilities",
    labels="labels",
    events="{count:event|events}",
    needed_to_judge="events or negatives",
)
COUNTS = Outcome(
    family=POISSON,
    ageing=CountAgeing,
    levelled=_levelled_rates,
    level_as_shown=lambda ratio: 1 / ratio,
    loss_in_words="deviance",
    predictions="rates",
    labels="counts",
    events="{count:row|rows} with events",
    needed_to_judge="events",
)


def outcome_of(labels: Labels) -> Outcome:
    """Return the kind of the outcome that has these labels."""
    return COUNTS if labels.family == POISSON.name else LABELS
