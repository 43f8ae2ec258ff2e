"""Drawing the sample, from any source."""

from dataclasses import replace

from rareodds._learners.protocol import KeepRateHandling, Learner
from rareodds._sampling.pilot import MIN_EVENTS_FOR_PILOT, fit_pilot
from rareodds._sampling.plan import Sample, SamplingPlan
from rareodds._sampling.row_source import RowSource
from rareodds._sampling.settings import FitSettings
from rareodds._support.findings.training import KEPT_EVERYTHING, UNIFORM_FALLBACK

_TOO_FEW_EVENTS = "there are too few positives to train a pilot"
# The scoring of a whole fit, as a multiple of the pilot's. The members' scoring, which follows,
# uses the same compiled kernels.
_FIT_WORK_OVER_PILOT_WORK = 2


def draw_sample(source: RowSource, learner: Learner, settings: FitSettings) -> Sample:
    """Keep every event, and exactly as many negatives as the sample budget allows."""
    source.class_counts.refuse_too_few(needs_negatives=source.labels.needs_negatives)
    budget = replace(settings.budget, multiple=learner.sample_multiple)
    settings = replace(settings, budget=budget, needs_many_spare_rows=learner.balances)
    source.refuse_impossible(learner, settings)
    plan = plan_sample(source, learner, settings)
    settings.progress("drawing the sample")
    if plan.pilot is not None:
        # A file comes in batches, none of which shows how much there is to score.
        rows_to_score = plan.cap * source.class_counts.rows
        plan.pilot.expect_rows(_FIT_WORK_OVER_PILOT_WORK * rows_to_score)
    return source.draw_sample(plan, settings)


def plan_sample(source: RowSource, learner: Learner, settings: FitSettings) -> SamplingPlan:
    """Set the sample budget, and train a pilot if one is wanted and can help."""
    counts = source.class_counts
    kept = settings.budget.negatives(counts.positives, counts.negatives)
    if kept == counts.negatives:
        return _keep_everything(kept, settings)
    uniform = SamplingPlan.uniform(kept, counts.negatives, settings)
    if settings.sampling == "uniform":
        return uniform
    if learner.keep_rate_handling is KeepRateHandling.UNIFORM:
        return _fall_back(uniform, unsuited(learner))
    if counts.positives < MIN_EVENTS_FOR_PILOT:
        return _fall_back(uniform, _TOO_FEW_EVENTS)

    settings.progress("training the pilot")
    pilot_rows = source.pilot_rows(settings)
    schema = source.schema(learner, pilot_rows)
    if schema is None:
        return _fall_back(uniform, "X is not a table or a matrix that the pilot can read")
    ships = learner.keep_rate_handling is KeepRateHandling.PILOT_TERM
    pilot_fit = fit_pilot(pilot_rows, schema, counts.positives / counts.rows, settings, ships)
    if pilot_fit is None:
        return _fall_back(uniform, _TOO_FEW_EVENTS)
    if not pilot_fit.beats_chance:
        return _fall_back(uniform, "the pilot ranked the rows no better than chance")
    return SamplingPlan.informed(kept, counts.negatives, settings, pilot_fit)


def unsuited(learner: Learner) -> str:
    """Return the reason why a learner can't be given an informed sample."""
    return (
        f"weights don't suit this {learner.name}, and a pilot inside the score might break its "
        "constraints or read a column that it doesn't"
    )


def _fall_back(uniform: SamplingPlan, reason: str) -> SamplingPlan:
    """Return the uniform plan, with a finding that says why it is not informed."""
    return replace(uniform, findings=(UNIFORM_FALLBACK.finding(reason=reason),))


def _keep_everything(negatives: int, settings: FitSettings) -> SamplingPlan:
    """Return the plan that drops no row. That is news only to a user who set no budget."""
    if not settings.budget.automatic or negatives == 0:
        return SamplingPlan(negatives, negatives)
    finding = KEPT_EVERYTHING.finding()
    return SamplingPlan(negatives, negatives, findings=(finding,))
