"""The loop of a backtest: for each period, bring the models up to date and score its rows."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from itertools import chain

from rareodds._core import checks
from rareodds._features.missing_values import without_new_value_warnings
from rareodds._models.scoring import Scoring
from rareodds._support.progress import Progress
from rareodds._support.types import Floats
from rareodds._workflows.backtest.models import PolicyModels
from rareodds._workflows.backtest.scores import ScoreCollector, Scores
from rareodds._workflows.backtest.timeline import Selection, TimelineBatch
from rareodds._workflows.backtest.top import Cap, Contenders

#: Is given each batch that was scored, its period's name, and each policy's predictions.
PredictionSink = Callable[[TimelineBatch, str, dict[str, Floats]], None]


@dataclass(kw_only=True)
class ScoredPeriod:
    """What the loop leaves of one period."""

    index: int
    #: The number of rows, and of those among them whose labels are pending.
    rows: int = 0
    pending_rows: int = 0
    #: The period whose fit scored these rows under the refit policy. None if nothing was scored.
    model_period: int | None = None
    train_rows: int = 0
    train_events: int = 0
    #: Each policy's threshold, which is None for counts, and where costs give each row its own.
    thresholds: dict[str, float | None] = field(default_factory=dict)
    #: The rows that can be judged, which may be thinned. None if there are none.
    scores: Scores | None = None
    #: The entities among those rows, if a cap counts entities.
    entities: list[Contenders] = field(default_factory=list)


@dataclass(frozen=True, kw_only=True)
class BacktestRun:
    """Goes through the periods in order. It judges nothing."""

    models: PolicyModels
    cap: Cap | None
    sink: PredictionSink
    #: The most negatives that are kept of one period, to judge it on.
    most_negatives: int
    progress: Progress

    def periods(self) -> Iterator[ScoredPeriod]:
        """Score each period, and yield what is kept of it."""
        for index in range(len(self.models.schedule)):
            # Later rows always bring new categories. They are what a backtest is to measure.
            with without_new_value_warnings():
                period = self._score_period(index)
            yield period

    def _score_period(self, index: int) -> ScoredPeriod:
        models = self.models
        timeline, schedule = models.timeline, models.schedule
        stretch = schedule.period(index)
        batches = chain(timeline.batches(Selection(stretch)), timeline.pending_batches(stretch))
        period = ScoredPeriod(index=index)
        first_batch = next(batches, None)
        if first_batch is None:
            return period

        title = f"{schedule.names[index]} ({index + 1:,} of {len(schedule):,})"
        self.progress(f"{title}: fitting")
        models.advance(index)
        trained = models.latest
        collector = None
        if trained is not None:
            self.progress(f"{title}: scoring")
            period.model_period = trained.period
            period.train_rows, period.train_events = trained.rows, trained.events
            by_policy = models.by_policy().items()
            period.thresholds = {name: model.policy.threshold for name, model in by_policy}
            collector = ScoreCollector(self.most_negatives, trained.events_per_row)
        for batch in chain([first_batch], batches):
            period.rows += len(batch.positions)
            if batch.rows is None:
                period.pending_rows += len(batch.positions)
            if collector is not None:
                with checks.rows_at(batch.positions):
                    self._score_batch(batch, period, collector)
        period.scores = None if collector is None else collector.kept()
        return period

    def _score_batch(
        self, batch: TimelineBatch, period: ScoredPeriod, collector: ScoreCollector
    ) -> None:
        by_policy = self.models.by_policy()
        # One model may serve several policies and ages, and then scores the rows only once.
        p_by_scoring: dict[Scoring, Floats] = {}

        def score(scoring: Scoring) -> Floats:
            if scoring not in p_by_scoring:
                p_by_scoring[scoring] = scoring.predictions(batch.X)
            return p_by_scoring[scoring]

        p = {name: score(model.scoring) for name, model in by_policy.items()}
        self.sink(batch, self.models.schedule.names[period.index], p)
        if batch.rows is None:
            return

        flagged = {
            name: model.policy.flags(p[name], batch.X)
            for name, model in by_policy.items()
            if model.policy.flags_rows
        }
        by_age = {age: score(old) for age, old in self.models.by_age(period.index).items()}
        collector.add(Scores(batch.rows, p, flagged, by_age), batch.positions)
        if self.cap is not None and batch.entities is not None:
            in_batch = Contenders(Scores(batch.rows, p), batch.entities)
            period.entities = [self.cap.merged(Contenders.joined([*period.entities, in_batch]))]
