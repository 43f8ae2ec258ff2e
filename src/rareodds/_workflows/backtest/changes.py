"""Whether the rows changed with time, as opposed to the models getting better.

A refit on an expanding window gains from its extra rows, and a recalibration mends the first
model's own sampling error. Both gains are real where nothing moves, and neither is a reason to go
on refitting or recalibrating. So each test here is made to give zero where nothing moves, however
good or bad its models are.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import chdtrc

from rareodds._core.metrics.intervals import TINY_DIVISOR, VarianceEstimator
from rareodds._core.rows import Rows
from rareodds._models.fitting.fit import fit
from rareodds._models.scoring import Scoring
from rareodds._support.errors import TooFewRows
from rareodds._support.types import Floats, Ints
from rareodds._workflows.backtest.models import PolicyModels
from rareodds._workflows.backtest.outcomes import Outcome
from rareodds._workflows.backtest.result import FROZEN, LEAST_EVENTS
from rareodds._workflows.backtest.schedule import Stretch
from rareodds._workflows.backtest.scores import ScoreCollector, Scores, population_events
from rareodds._workflows.backtest.timeline import Selection, with_groups_from_zero

# Each of the two tests of the base rate raises a false alarm so often.
_FALSE_ALARM_RATE = 0.01
# A cross-over must show a change by so many standard errors. Two are tried, and the standard error
# of a few dozen events' losses is itself rough.
_STANDARD_ERRORS = 3
# The time is cut into at most so many blocks, each with about so many events or more.
_MOST_BLOCKS = 12
_EVENTS_PER_BLOCK = 25
# The two models of a cross-over are only scored, so any threshold will do that reads no column.
_ANY_THRESHOLD = 0.5
# The half of the rows that trains those models, and the half on which they are compared.
_TRAINING_HALF = 0
_COMPARED_HALF = 1


@dataclass(frozen=True)
class ChangeTests:
    """Looks for changes between the first model's training rows and the last known label."""

    models: PolicyModels
    #: The most negatives to keep of any stretch of time.
    most_negatives: int

    def base_rate_moved(self, pooled: Scores) -> bool:
        """Whether the events' rate moved, or their number against what the first model expects."""
        rows = pooled.rows
        block = _blocks_of_time(rows)
        if _rates_differ(rows, pooled.p[FROZEN], block):
            return True
        # The first model's level on its own training rows proves nothing. Their base rate does
        # show a step that came just at the start.
        first = self.models.first
        assert first is not None
        training = self._scores(Selection(self._first_training), {FROZEN: first.model.scoring})
        assert training is not None
        both = Rows.joined([_outcomes(training.rows), _outcomes(rows)])
        block = np.concatenate([np.zeros(len(training.rows), np.intp), block + 1])
        return _rates_differ(both, np.ones(len(both)), block)

    def relation_changed(self, least_share: float) -> bool | None:
        """Whether a model loses this share of its loss by being of another time, level aside.

        None if the events are too few to tell. The change may have come at the start or much
        later, so the time is cut in two at the start, and also at the middle event.
        """
        first_training = self._first_training
        event_times = self.models.schedule.facts.event_times
        event_times = event_times[event_times >= first_training.begin]
        cuts = [max(float(np.median(event_times)), first_training.end), first_training.end]
        changed = None
        for cut in dict.fromkeys(cuts):
            cross_over = self._cross_over(Stretch(first_training.begin, cut), Stretch(cut, np.inf))
            if cross_over is None:
                continue
            share, standard_error = cross_over
            if share >= max(least_share, _STANDARD_ERRORS * standard_error):
                return True
            changed = False
        return changed

    @property
    def _first_training(self) -> Stretch:
        assert self.models.first is not None
        return self.models.schedule.training(self.models.first.period)

    def _cross_over(self, early: Stretch, late: Stretch) -> tuple[float, float] | None:
        """Return the share of the loss that a model of the other time adds, and its standard error.

        One model learns from half of the early rows, and one from half of the late rows. Both score
        the other halves. If nothing has changed, the better model leads by as much in both times.
        """
        facts = self.models.schedule.facts
        if min(facts.events_in(early), facts.events_in(late)) < 2 * LEAST_EVENTS:
            return None
        try:
            scorings = {"early": self._fit_half(early), "late": self._fit_half(late)}
        except TooFewRows:
            return None
        leads = []
        for stretch in (early, late):
            scores = self._scores(Selection(stretch, _COMPARED_HALF), scorings)
            if scores is None or not scores.can_be_judged:
                return None
            leads.append(_lead_of_late_model(scores.renumbered(), facts.outcome))
        in_early, in_late = leads
        # Each model is once out of its time, so the two leads differ by twice the loss.
        loss_per_event = max(2 * in_late.loss_per_event, TINY_DIVISOR)
        standard_error = np.sqrt(in_early.variance + in_late.variance)
        return (in_late.lead - in_early.lead) / loss_per_event, standard_error / loss_per_event

    def _fit_half(self, stretch: Stretch) -> Scoring:
        models = self.models
        # These models never stand for a forecast, so they need no gap.
        rule = None if models.settings.rule is None else _ANY_THRESHOLD
        settings = replace(models.settings, rule=rule, gap=None)
        source = models.timeline.row_source(Selection(stretch, _TRAINING_HALF), settings)
        return fit(source, models.learner, settings).model.scoring

    def _scores(self, selection: Selection, scorings: dict[str, Scoring]) -> Scores | None:
        first = self.models.first
        assert first is not None
        collector = ScoreCollector(self.most_negatives, first.events_per_row)
        for batch in self.models.timeline.batches(selection):
            assert batch.rows is not None
            p = {name: scoring.predictions(batch.X) for name, scoring in scorings.items()}
            collector.add(Scores(batch.rows, p), batch.positions)
        return collector.kept()


def _outcomes(rows: Rows) -> Rows:
    """Keep only what `_rates_differ` reads of the rows."""
    groups = with_groups_from_zero(rows).groups
    return Rows(
        rows.y, rows.weight, rows.keep_rate, groups, count=rows.count, exposure=rows.exposure
    )


def _blocks_of_time(rows: Rows) -> Ints:
    """Number blocks of time from 0, of equal length, and fewer where events are scarce."""
    assert rows.time is not None
    count = int(np.clip(rows.positives // _EVENTS_PER_BLOCK, 1, _MOST_BLOCKS))
    cuts = np.linspace(rows.time.min(), rows.time.max(), count + 1)[1:-1]
    return np.unique(np.searchsorted(cuts, rows.time), return_inverse=True)[1]


def _rates_differ(rows: Rows, prediction: Floats, block: Ints) -> bool:
    """Test whether the events over those that are predicted differ between the blocks.

    This is Pearson's test, with the variance raised for weights, groups and overdispersion.
    """
    blocks = int(block.max()) + 1
    if blocks < 2:
        return False
    weight = rows.population_weight()
    events = population_events(rows)
    expected = rows.times_exposure(prediction)
    residual = rows.outcome - expected * events / float((weight * expected).sum())
    if rows.groups is not None:
        rows = with_groups_from_zero(replace(rows, groups=rows.groups * blocks + block))
    variance_per_event = VarianceEstimator(rows).variance(residual) / events
    variances = variance_per_event * np.bincount(block, weight * (rows.outcome - residual))
    if not variances.all():
        return False
    statistic = float((np.bincount(block, weight * residual) ** 2 / variances).sum())
    return bool(chdtrc(blocks - 1, statistic) < _FALSE_ALARM_RATE)


@dataclass(frozen=True)
class _Lead:
    """By how much the late model's loss is lower than the early one's, for each event."""

    lead: float
    variance: float
    #: The late model's own loss, likewise for each event.
    loss_per_event: float


def _lead_of_late_model(scores: Scores, outcome: Outcome) -> _Lead:
    """Compare the two models for each event, which a change in the base rate hardly moves."""
    rows = scores.rows
    weight = rows.population_weight()
    events = population_events(rows)
    block = _blocks_of_time(rows)
    early_loss, late_loss = (
        outcome.family.losses(rows, _levelled(rows, scores.p[name], block, outcome))
        for name in ("early", "late")
    )
    lead = float((weight * (early_loss - late_loss)).sum()) / events
    derivative = (early_loss - late_loss - lead * rows.outcome) / events
    variance = VarianceEstimator(rows).variance(derivative)
    return _Lead(lead, variance, float((weight * late_loss).sum()) / events)


def _levelled(rows: Rows, p: Floats, block: Ints, outcome: Outcome) -> Floats:
    """Scale each block's predictions, so that they expect just its events."""
    levelled = p.copy()
    for number in range(int(block.max()) + 1):
        in_block = block == number
        levelled[in_block] = outcome.levelled(rows.take(in_block), p[in_block])
    return levelled
