"""The models that each policy has in a period: fitted anew, recalibrated, or left as they were."""

from dataclasses import dataclass, field, replace

import numpy as np

from rareodds._core.periods import UNITS
from rareodds._core.thresholds.rules import budget_period
from rareodds._learners.protocol import Learner
from rareodds._models.fitted import FittedModel
from rareodds._models.fitting.diagnosis import ENOUGH_EVENTS
from rareodds._models.fitting.fit import fit
from rareodds._models.recalibrating.exposure_unit import held_out_exposure
from rareodds._models.recalibration import RecalibrationData, recalibrated, scores_of
from rareodds._models.record import UNCHANGED
from rareodds._models.scoring import Scoring
from rareodds._sampling.settings import FitSettings
from rareodds._sampling.thinning import ScoredRows, ScoreThinner
from rareodds._support.errors import InputError, TooFewRows
from rareodds._support.grammar import fill_in
from rareodds._workflows.backtest.result import FROZEN, LEAST_EVENTS, RECALIBRATE, REFIT
from rareodds._workflows.backtest.schedule import Schedule, Stretch, in_whole_units
from rareodds._workflows.backtest.timeline import Selection, Timeline


@dataclass(frozen=True)
class TrainedModel:
    """A model, with the period for which it was fitted and the size of its training rows."""

    model: FittedModel
    period: int
    rows: int
    #: For counts, this is their sum.
    events: int

    @property
    def events_per_row(self) -> float:
        """The events that a typical row is expected to have."""
        return self.events / self.rows

    @property
    def base_rate(self) -> float:
        """A typical row's prediction, which for counts is for one unit of exposure."""
        return self.events_per_row / (held_out_exposure(self.model) or 1.0)


@dataclass(frozen=True)
class _PastModel:
    """What is kept of an earlier model, which is far less than the model with its sample."""

    scoring: Scoring
    period: int
    events: int


@dataclass(kw_only=True)
class PolicyModels:
    """The three policies' models as time goes by. Call `advance` when a period begins."""

    timeline: Timeline
    schedule: Schedule
    learner: Learner
    settings: FitSettings

    first: TrainedModel | None = None
    latest: TrainedModel | None = None
    #: Why a period got no new model, by the period's index.
    failed_fits: dict[int, InputError] = field(default_factory=dict)
    #: Why a period's recalibration was refused, likewise.
    refused_recalibrations: dict[int, InputError] = field(default_factory=dict)
    #: The periods in which a new curve did worse than the earlier one, which therefore stayed.
    kept_curves: list[int] = field(default_factory=list)
    _recalibrated: FittedModel | None = None
    _past: list[_PastModel] = field(default_factory=list)

    def advance(self, period: int) -> None:
        """Refit and recalibrate on what was known when this period began."""
        if self.first is not None:
            self._recalibrate(period, self.first)
        training = self.schedule.training(period)
        try:
            model = self._fit(training)
        except TooFewRows as error:
            self.failed_fits[period] = error
            return
        facts = model.training.facts
        assert facts is not None
        events = self.schedule.facts.total_count_in(training)
        self.latest = TrainedModel(model, period, facts.rows, events)
        self._past.append(_PastModel(model.scoring, period, events))
        if self.first is None:
            self.first = self.latest
            self._recalibrated = model

    def by_policy(self) -> dict[str, FittedModel]:
        """Return the model that each policy has now. There are none before the first fit."""
        if self.first is None or self.latest is None or self._recalibrated is None:
            return {}
        return {REFIT: self.latest.model, RECALIBRATE: self._recalibrated, FROZEN: self.first.model}

    def by_age(self, period: int) -> dict[int, Scoring]:
        """Return the models that were fitted 1, 2, 4 and so on periods ago.

        One that had under half of the latest model's events is left out, since it would lose for
        its lack of rows and not for its age.
        """
        if self.latest is None or self.latest.period != period:
            return {}
        return {
            age: past.scoring
            for past in self._past
            if (age := period - past.period).bit_count() == 1
            and 2 * past.events >= self.latest.events
        }

    def _recalibrate(self, period: int, first: TrainedModel) -> None:
        """Give the first model a new curve and any threshold. A refusal keeps the earlier ones."""
        model = self._recalibrated
        assert model is not None
        stretch = self._latest_known(period, first)
        if self.schedule.facts.events_in(stretch) < LEAST_EVENTS:
            return
        thinner = ScoreThinner(first.base_rate)
        row_count = 0
        for batch in self.timeline.batches(Selection(stretch)):
            assert batch.rows is not None
            # A row's place in the table may change with later rows, and so may the table's end.
            places = row_count + np.arange(len(batch.rows))
            rows = replace(batch.rows, cut_at=None)
            thinner.add(ScoredRows(rows, scores_of(model, batch.X)), places)
            row_count += len(batch.rows)
        fresh = thinner.kept()
        assert fresh is not None
        # The rows are sampled as the training rows were, so a risen base rate is no sign of more.
        origin = RecalibrationData(row_count, None, [], sampling_is_stated=True)
        try:
            if fresh.rows.needs_negatives and fresh.rows.y.all():
                raise TooFewRows("The latest rows hold no negative.")
            self._recalibrated = recalibrated(model, fresh, self.settings.rule, "auto", origin)
        except InputError as error:
            self.refused_recalibrations[period] = error
            return
        if self._recalibrated.training.recalibrations[-1].method == UNCHANGED:
            self.kept_curves.append(period)

    def _latest_known(self, period: int, first: TrainedModel) -> Stretch:
        """Return the latest known periods that hold enough events, and that `first` never saw."""
        schedule = self.schedule
        unseen_from = schedule.training(first.period).end
        end = schedule.training(period).end
        for earlier in range(period - 1, first.period - 1, -1):
            stretch = Stretch(schedule.training(earlier).end, end)
            if schedule.facts.events_in(stretch) >= ENOUGH_EVENTS:
                break
        # An alert budget would take a part of its period for the whole, and allow too many alerts.
        unit, scale = budget_period(self.settings.rule), schedule.facts.scale
        if unit in UNITS and scale.dated:
            return in_whole_units(stretch, unit, scale.time_zone, earliest=unseen_from)
        return stretch

    def _fit(self, training: Stretch) -> FittedModel:
        facts = self.schedule.facts
        events = facts.events_in(training)
        if events < LEAST_EVENTS:
            noun = fill_in(facts.outcome.events, count=events)
            cause = f"The training rows hold {events} {noun}, and a model needs {LEAST_EVENTS}."
            if self.schedule.window == np.inf:
                raise TooFewRows(cause, "Start later, or use rows that go further back.")
            raise TooFewRows(
                cause,
                "Start later, or give a longer window.",
                cli="Start later, or give a longer --window.",
            )
        source = self.timeline.row_source(Selection(training), self.settings)
        return fit(source, self.learner, self.settings).model
