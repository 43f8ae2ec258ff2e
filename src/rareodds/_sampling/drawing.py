"""Drawing the sample, from any source."""

from dataclasses import replace

from rareodds._core.results import Finding
from rareodds._learners.protocol import Learner, Route
from rareodds._learners.scorer import start_up
from rareodds._sampling.pilot import LEAST_POSITIVES, fit_pilot
from rareodds._sampling.settings import Settings
from rareodds._sampling.sieve import Sample, Sieve
from rareodds._sampling.source import RowSource

_TOO_FEW = "there are too few positives to train a pilot"


def draw(source: RowSource, learner: Learner, settings: Settings) -> Sample:
    """Keep every positive and exactly the budget of negatives."""
    source.census.refuse_too_few()
    source.refuse_impossible(learner, settings)
    sieve = plan_sieve(source, learner, settings)
    settings.progress("drawing the sample")
    if sieve.pilot is not None:
        # A file comes in batches, none of which shows how much there is to score.
        scored = sieve.cap * source.census.rows * sieve.pilot.members[0].models[0].count
        start_up.repaid_by(start_up.LIGHTGBM_SECONDS * scored)
    return source.sift(sieve, settings)


def plan_sieve(source: RowSource, learner: Learner, settings: Settings) -> Sieve:
    """Set the budget, and train a pilot if one is wanted and can help."""
    census = source.census
    kept = settings.budget.negatives(census.positives, census.negatives)
    if kept == census.negatives:
        return Sieve(kept, census.negatives, findings=_kept_everything(settings, kept))
    uniform = Sieve.uniform(kept, census.negatives, settings)
    if settings.sampling == "uniform":
        return uniform
    if learner.route is Route.UNIFORM:
        return _fall_back(uniform, unsuited(learner))
    if census.positives < LEAST_POSITIVES:
        return _fall_back(uniform, _TOO_FEW)
    settings.progress("training the pilot")
    rows = source.pilot_rows(settings)
    if (schema := source.schema(learner, rows)) is None:
        return _fall_back(uniform, "X is not a table or a matrix that the pilot can read")
    if (fit := fit_pilot(rows, schema, census.positives / census.rows, settings)) is None:
        return _fall_back(uniform, _TOO_FEW)
    if not fit.useful:
        return _fall_back(uniform, "the pilot ranked the rows no better than chance")
    return Sieve.informed(kept, census.negatives, settings, fit)


def unsuited(learner: Learner) -> str:
    """Why a learner on the uniform route gets no informed sample."""
    return (
        f"weights don't suit this {learner.name}, and a pilot inside the score might break its "
        "constraints or read a column that it doesn't"
    )


def _fall_back(uniform: Sieve, reason: str) -> Sieve:
    return replace(uniform, findings=(uniform_fallback(reason),))


def uniform_fallback(reason: str) -> Finding:
    """Say why no pilot was used."""
    message = f"The negatives were sampled uniformly, because {reason}."
    remedy = "The probabilities are still right. Keep more negatives if the log loss suffers."
    return Finding("uniform_fallback", "info", message, remedy)


def _kept_everything(settings: Settings, negatives: int) -> tuple[Finding, ...]:
    if not settings.budget.automatic:
        return ()
    message = f"All {negatives:,} negatives were kept: sampling a table like this saves little."
    return (Finding("kept_everything", "info", message, "Set keep or ratio to sample anyway."),)
