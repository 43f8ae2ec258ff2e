"""From a learner's contributions to those of the shipped log odds, and the population they need."""

from collections.abc import Sequence
from contextlib import suppress
from copy import deepcopy
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.special import expit

from rareodds._core.contributions import CERTAIN, Contributions, finite_logit, mean_of
from rareodds._core.errors import InputError
from rareodds._core.pickling import Deferred
from rareodds._core.sampling import hardness, in_proportion
from rareodds._core.threads import count_threads
from rareodds._core.types import Floats
from rareodds._features import frames
from rareodds._features.bins import PopulationRows, bins_of
from rareodds._features.gaps import quietly
from rareodds._features.profile import profiles_of
from rareodds._learners.ensemble import PortableTrees
from rareodds._learners.explainers.trees import TreeExplainer
from rareodds._learners.protocol import Explainer
from rareodds._models.fitted import FittedModel
from rareodds._models.record import Population
from rareodds._sampling.sieve import Sample

# The rows that stand for the population. They tell a branch's share to a percent or so.
_ROWS, _LEAST_ROWS, _CELLS = 8000, 500, 4_000_000
# Wider tables are counts of words and the like, whose columns no one reviews one by one.
_MOST_COLUMNS = 5000
# The rows on which a forest's contributions are averaged, which gives each mean to about 0.03.
_CENTRING_ROWS = 1000
# XGBoost adds up in 32-bit floats, and its probabilities near 0 and 1 give still rougher logits.
_TOLERANCE, _ROUGH_LOGIT = 0.01, 9.0


def population_of(model: FittedModel, sample: Sample) -> Deferred[Population] | None:
    """Set some rows aside. Summarising them waits until it is needed, so a fit is no slower."""
    if model.schema is None:
        return None
    trains = np.flatnonzero(sample.trains)
    weight = sample.rows.thinned(sample.rate).population_weight()[trains]
    count = int(np.clip(_CELLS // len(model.schema.features), _LEAST_ROWS, _ROWS))
    # The root serves both the common branches and the rare ones, where the events lie.
    index, chance = in_proportion(np.sqrt(weight), count)
    X = frames.take(sample.X, trains[index])
    # These may be the user's own rows, which could change meanwhile.
    X, weight = deepcopy(X) if X is sample.X else X, weight[index] / chance
    some = PopulationRows(X, weight, sample.rows.take(trains[index]))
    return Deferred(lambda: _summarised(model, some))


def _summarised(model: FittedModel, some: PopulationRows) -> Population:
    assert model.schema is not None
    X, weight = some.X, some.weight
    threads, leaves = count_threads(model.n_jobs), []
    # A model must be pickled even if another library won't name its leaves. It is then refused
    # when it is to be explained.
    with suppress(Exception):
        if own := explainers_of(model):
            leaves = [each.weigh(X, weight, threads) for each in (*own, *_pilots(model))]
    if len(model.schema.features) > _MOST_COLUMNS:
        return Population((), tuple(leaves))
    columns = profiles_of(model.schema, X, weight)
    bins = bins_of(model.saved_schema or model.schema, some)
    population = Population(columns, tuple(leaves), bins=bins)
    if leaves and model.margin.bounded:
        with suppress(InputError), quietly():
            return _centred(model, population, X, weight)
    return population


def _centred(model: FittedModel, population: Population, X: Any, weight: Floats) -> Population:
    """A forest starts from its mean probability, which lies well above its mean log odds."""
    index, chance = in_proportion(weight, _CENTRING_ROWS)
    values, weight = contributions(model, frames.take(X, index), population).values, weight[index]
    centres = np.average(values, axis=0, weights=weight / chance)
    sizes = np.sqrt(np.average((values - centres) ** 2, axis=0, weights=weight / chance))
    return replace(population, centres=tuple(centres.tolist()), sizes=tuple(sizes.tolist()))


def explainers_of(model: FittedModel) -> list[Explainer]:
    """Those of the model's learner. None at all if it can't be explained."""
    with suppress(InputError):
        return [] if model.schema is None else model.margin.explainers(model.schema, model.header)
    return []


def _pilots(model: FittedModel) -> Sequence[Explainer]:
    pilot = model.pilot
    return (
        [TreeExplainer(PortableTrees(each, pilot.schema)) for each in pilot.members]
        if pilot
        else []
    )


def contributions(model: FittedModel, X: Any, population: Population | None) -> Contributions:
    """Each column's part in the logit of the probability that the model gives."""
    own, threads = explainers_of(model), count_threads(model.n_jobs)
    if not own or model.schema is None or (population and not population.leaves):
        raise unexplainable(model.margin.name)
    if not frames.count_rows(X):
        raise InputError("X has no rows.", "Pass the rows to explain.")
    X, names = model.prepared(X), model.schema.names
    margin = model.margin.logits(X).clip(-2 * CERTAIN, 2 * CERTAIN)
    explainers = [*own, *_pilots(model)]
    leaves = population.leaves if population else [None] * len(explainers)
    each = [
        explainer.contributions(X, weights, threads).among(explainer.names, names)
        for explainer, weights in zip(explainers, leaves, strict=True)
    ]
    result = _of_margin(model, each[: len(own)], margin)
    if (curve := model.curve) is not None:
        result = result.through(lambda logit: curve.logits(logit, model.log_rate))
        if model.pilot is not None:
            result += _of_log_rate(model, each[len(own) :]).scaled(curve.d)
        if curve.knots:
            result = result.through(lambda z: finite_logit(np.interp(z, curve.knots, curve.levels)))
    result = result.through(lambda logit: logit.clip(-CERTAIN, CERTAIN))
    centres = np.array(population.centres if population and population.centres else 0.0)
    return Contributions(result.base + float(centres.sum()), result.values - centres)


def _of_margin(model: FittedModel, members: list[Contributions], margin: Floats) -> Contributions:
    """Average the members as the margin does, and make sure that they do add up to it."""
    if model.margin.bounded and len(members) > 1:
        result = mean_of([member.through(expit) for member in members]).through(finite_logit)
    else:
        result = mean_of(members)
    result = result.scaled(model.labels.sign)
    found, wanted = (each.clip(-_ROUGH_LOGIT, _ROUGH_LOGIT) for each in (result.total, margin))
    if not np.allclose(found, wanted, rtol=0, atol=_TOLERANCE):
        raise unexplainable(f"{model.margin.name} whose trees don't add up to its log odds")
    return result.adding_up_to(margin)


def _of_log_rate(model: FittedModel, members: list[Contributions]) -> Contributions:
    """The pilots' term, as `Pilot.log_rate` computes it."""
    pilot = model.pilot
    assert pilot is not None
    rates = [
        member.through(lambda logit: pilot.rate(hardness(expit(logit), pilot.mean_negative)))
        for member in members
    ]
    if pilot.geometric:
        return mean_of([rate.through(np.log) for rate in rates])
    return mean_of(rates).through(np.log)


def unexplainable(name: str) -> InputError:
    """Describe a model whose score can't be taken apart."""
    return InputError(
        f"This {name} can't be explained. BoostedTrees, Forest and Logistic can, and LightGBM, "
        "XGBoost and CatBoost inside a DownsampledClassifier, with no Pipeline around them.",
        "For any other, hand its probabilities to SHAP, with rows that were not sampled as the "
        "background: shap.Explainer(lambda rows: model.predict_proba(rows)[:, event], background, "
        "link=shap.links.logit)(X), where event is the event's position in model.classes_.",
        cli="Drop --reasons and --contributions.",
    )
