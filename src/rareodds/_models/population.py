"""Summarising the population that a model was fitted for, so that the table isn't needed again.

Explanations take their baseline from this summary, and monitoring its columns' distributions.
"""

from contextlib import suppress
from copy import deepcopy
from dataclasses import replace

import numpy as np

from rareodds._core.sampling import draw_in_proportion
from rareodds._features import frames
from rareodds._features.bins import PopulationRows, bins_of
from rareodds._features.missing_values import without_new_value_warnings
from rareodds._features.profile import profiles_of
from rareodds._models.attribution import contributions, explainers_of, pilot_explainers
from rareodds._models.record import PopulationSummary
from rareodds._models.scoring import Scoring
from rareodds._sampling.plan import Sample
from rareodds._support.errors import InputError
from rareodds._support.pickling import Deferred
from rareodds._support.threads import count_threads
from rareodds._support.types import Floats

# So many rows stand for the population. They tell a branch's share to a percent or so.
_MAX_ROWS = 8000
# A wide table gets fewer rows, so that they hold about so many cells.
_MAX_CELLS = 4_000_000
# Even the widest table gets this many, since fewer would tell too little.
_MIN_ROWS = 500
# Wider tables are counts of words and the like, whose columns no one reviews one by one.
_MAX_PROFILED_COLUMNS = 5000
# The rows on which a forest's contributions are averaged, which gives each mean to about 0.03.
_CENTRING_ROWS = 1000


def deferred_summary(scoring: Scoring, sample: Sample) -> Deferred[PopulationSummary] | None:
    """Set some rows aside, and summarise them on first use, so that the fit takes no longer.

    Returns None if X had no columns to summarise, as with raw text.
    """
    if scoring.schema is None:
        return None
    rows = _rows_for_population(sample, len(scoring.schema.features))
    return Deferred(lambda: _summarise(scoring, rows))


def _rows_for_population(sample: Sample, feature_count: int) -> PopulationRows:
    """Draw some of the rows that trained, and weight them up to the population."""
    trained = np.flatnonzero(sample.trains)
    weight = sample.rows.thinned(sample.rate).population_weight()[trained]
    row_count = int(np.clip(_MAX_CELLS // feature_count, _MIN_ROWS, _MAX_ROWS))
    # Drawing by the root of the weight serves both the common branches of a tree, and the rare
    # ones in which the events lie.
    drawn, chance = draw_in_proportion(np.sqrt(weight), row_count)
    X = frames.take(sample.X, trained[drawn])
    if X is sample.X:
        # This may be the user's own table, which could change before it is summarised.
        X = deepcopy(X)
    return PopulationRows(X, weight[drawn] / chance, sample.rows.take(trained[drawn]))


def _summarise(scoring: Scoring, rows: PopulationRows) -> PopulationSummary:
    schema = scoring.schema
    assert schema is not None
    leaves = _leaf_weights(scoring, rows)
    if len(schema.features) > _MAX_PROFILED_COLUMNS:
        return PopulationSummary(columns=(), leaves=leaves)

    summary = PopulationSummary(
        columns=profiles_of(schema, rows.X, rows.weight),
        leaves=leaves,
        bins=bins_of(scoring.saved_schema or schema, rows),
    )
    if leaves and scoring.learner.from_probabilities:
        # A learner whose trees don't add up to its scores is refused when it is to be explained.
        with suppress(InputError), without_new_value_warnings():
            return _with_centres(summary, scoring, rows)
    return summary


def _leaf_weights(scoring: Scoring, rows: PopulationRows) -> tuple[Floats, ...]:
    """Return each explainer's leaf weights, or nothing if the model can't be explained."""
    threads = count_threads(scoring.n_jobs)
    try:
        learner_explainers = explainers_of(scoring)
        if not learner_explainers:
            return ()
        explainers = [*learner_explainers, *pilot_explainers(scoring)]
        return tuple(explainer.weigh(rows.X, rows.weight, threads) for explainer in explainers)
    except Exception:
        # Pickling runs this code, and must work even if another library won't name its leaves.
        # Their errors share no base class. Such a model is refused when it is to be explained.
        return ()


def _with_centres(
    summary: PopulationSummary, scoring: Scoring, rows: PopulationRows
) -> PopulationSummary:
    """Add the mean and the standard deviation of each column's contributions.

    A forest's contributions start from its mean probability, whose logit lies well above its mean
    logit. Taking their means off moves the baseline to the latter, as it is for other learners.
    """
    drawn, chance = draw_in_proportion(rows.weight, _CENTRING_ROWS)
    weight = rows.weight[drawn] / chance
    values = contributions(scoring, frames.take(rows.X, drawn), summary).values
    means = np.average(values, axis=0, weights=weight)
    deviations = np.sqrt(np.average((values - means) ** 2, axis=0, weights=weight))
    return replace(summary, centres=tuple(means.tolist()), sizes=tuple(deviations.tolist()))
