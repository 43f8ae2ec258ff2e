"""Each column's contribution to the logit of a model's probability, or to the log of its rate.

A learner's explainers take its margin apart. This module carries those parts along the rest of
the score's path: through the members' average, the curve and any pilot's term.
"""

from typing import Any, NamedTuple

import numpy as np
from scipy.special import expit

from rareodds._core.calibration.steps import (
    NUMPY,
    CurveStep,
    Exponential,
    Interpolate,
    ScaleLogit,
    Sigmoid,
)
from rareodds._core.contributions import CERTAIN, Contributions, finite_logit, mean_of
from rareodds._core.labels import FamilyName
from rareodds._core.sampling import hardness
from rareodds._features import frames
from rareodds._learners.explainers.trees import TreeExplainer
from rareodds._learners.protocol import Explainer
from rareodds._learners.trees.ensemble import PortableTrees
from rareodds._models.record import PopulationSummary
from rareodds._models.scoring import Scoring
from rareodds._sampling.pilot import Pilot
from rareodds._support.errors import InputError
from rareodds._support.threads import count_threads
from rareodds._support.types import Floats

# Contributions may miss the margin by this much, since XGBoost adds up in 32-bit floats.
_MARGIN_TOLERANCE = 0.01
# Logits beyond this are not compared, since XGBoost's probabilities near 0 and 1 are too rough.
_MAX_COMPARED_LOGIT = 9.0


class ScoreScale(NamedTuple):
    """The scale on which the contributions to one kind of prediction add up."""

    #: What a contribution's exponential multiplies, and what their sum is called.
    multiplied: str
    name: str
    #: A score beyond this is explained as if it were this.
    largest: float
    largest_compared: float


#: A probability of 0 or 1 has no logit. A rate has no such limits, since its unit is the user's.
SCALES = {
    "binomial": ScoreScale("odds", "log odds", CERTAIN, _MAX_COMPARED_LOGIT),
    "poisson": ScoreScale("rate", "log rate", np.inf, np.inf),
}


def explainers_of(scoring: Scoring) -> list[Explainer]:
    """Return the explainers of the model's learner. The list is empty if it can't be explained."""
    if scoring.schema is None:
        return []
    try:
        return scoring.learner.explainers(scoring.schema, scoring.input_columns)
    except InputError:
        return []


def pilot_explainers(scoring: Scoring) -> list[Explainer]:
    """Return an explainer for each pilot that is a term of the score."""
    pilot = scoring.pilot
    if pilot is None:
        return []
    return [TreeExplainer(PortableTrees(trees, pilot.schema)) for trees in pilot.members]


def contributions(scoring: Scoring, X: Any, population: PopulationSummary | None) -> Contributions:
    """Return each column's part in the logit of each row's probability, or in its log rate.

    The baseline is the `population`. Without one it is the rows that the learner was trained on.
    """
    learner_explainers = explainers_of(scoring)
    threads = count_threads(scoring.n_jobs)
    leaves_are_unknown = population is not None and not population.leaves
    if not learner_explainers or scoring.schema is None or leaves_are_unknown:
        raise unexplainable(scoring.learner.name, scoring.labels.family)
    if frames.count_rows(X) == 0:
        raise InputError("X has no rows.", "Pass the rows to explain.")

    X = scoring.prepared(X)
    margin = scoring.learner.logits(X)
    if scoring.learner.from_probabilities:
        # It may be infinite. This is the limit that `finite_logit` keeps to. Any other margin stays
        # whole, since cutting a huge one down would lose its contributions in rounding.
        margin = margin.clip(-2 * CERTAIN, 2 * CERTAIN)

    explainers = [*learner_explainers, *pilot_explainers(scoring)]
    leaf_weights = [None] * len(explainers) if population is None else population.leaves
    explained = [
        explainer.contributions(X, weights, threads).among(explainer.names, scoring.schema.names)
        for explainer, weights in zip(explainers, leaf_weights, strict=True)
    ]
    to_members = explained[: len(learner_explainers)]
    to_pilots = explained[len(learner_explainers) :]

    result = _to_margin(scoring, to_members, margin)
    if scoring.curve is not None:
        for step in scoring.curve.steps:
            result = _through_step(result, step, scoring, to_pilots)
    largest = SCALES[scoring.labels.family].largest
    result = result.through(lambda score: score.clip(-largest, largest))

    if population is None or not population.centres:
        return result
    centres = np.array(population.centres)
    return Contributions(result.base + float(centres.sum()), result.values - centres)


def _to_margin(scoring: Scoring, to_members: list[Contributions], margin: Floats) -> Contributions:
    """Average the members' contributions as their scores are, and check that they add up."""
    learner = scoring.learner
    if learner.from_probabilities and len(to_members) > 1:
        to_probabilities = [member.through(expit) for member in to_members]
        average = mean_of(to_probabilities).through(finite_logit)
    else:
        average = mean_of(to_members)
    # An explainer takes apart the second class's logit, and the event may be the first class.
    average = average.scaled(scoring.labels.sign)

    scale = SCALES[scoring.labels.family]
    total = average.total.clip(-scale.largest_compared, scale.largest_compared)
    expected_total = margin.clip(-scale.largest_compared, scale.largest_compared)
    if not np.allclose(total, expected_total, rtol=0, atol=_MARGIN_TOLERANCE):
        raise unexplainable(
            f"{learner.name} whose trees don't add up to its {scale.name}", scoring.labels.family
        )
    return average.adding_up_to(margin)


def _through_step(
    before: Contributions, step: CurveStep, scoring: Scoring, to_pilots: list[Contributions]
) -> Contributions:
    """Carry contributions through one step of the curve. They stay on the scale of the logit."""

    def apply_step(value: Floats) -> Any:
        return step.apply(value, scoring.log_keep_rate, NUMPY)

    if isinstance(step, Sigmoid | Exponential):
        return before
    if isinstance(step, Interpolate):
        return before.through(lambda value: finite_logit(apply_step(value)))
    if isinstance(step, ScaleLogit):
        return before.through(apply_step)

    # The remaining step adds a constant, which moves the baseline alone.
    shifted = Contributions(apply_step(np.array(before.base)).item(), before.values)
    if scoring.pilot is None:
        return shifted
    # The pilots' keep rate depends on the row's columns, so those contribute a second time.
    return shifted + _to_log_keep_rate(scoring.pilot, to_pilots).scaled(step.keep_rate_slope)


def _to_log_keep_rate(pilot: Pilot, to_pilots: list[Contributions]) -> Contributions:
    """Carry the contributions to the pilots' logits through to `Pilot.log_rate`."""

    def keep_rate(logit: Floats) -> Floats:
        return pilot.rate(hardness(expit(logit), pilot.mean_negative))

    to_keep_rates = [to_pilot.through(keep_rate) for to_pilot in to_pilots]
    if pilot.geometric:
        return mean_of([to_keep_rate.through(np.log) for to_keep_rate in to_keep_rates])
    return mean_of(to_keep_rates).through(np.log)


def unexplainable(learner_name: str, family: FamilyName = "binomial") -> InputError:
    """Return the error for a model whose score can't be taken apart."""
    if family == "poisson":
        learners, holder = "BoostedTrees, Blend and Poisson", "DownsampledRegressor"
        predictions = "log rates"
        call = "shap.Explainer(lambda rows: np.log(model.predict(rows)), background)(X)"
    else:
        learners, holder = "BoostedTrees, Blend, Forest and Logistic", "DownsampledClassifier"
        predictions = "probabilities"
        call = (
            "shap.Explainer(lambda rows: model.predict_proba(rows)[:, event], background, "
            "link=shap.links.logit)(X), where event is the event's position in model.classes_"
        )
    return InputError(
        f"This {learner_name} can't be explained. {learners} can, and so can LightGBM, XGBoost "
        f"and CatBoost inside a {holder}, with no Pipeline around them.",
        f"For any other, hand its {predictions} to SHAP, with rows that were not sampled as the "
        f"background: {call}.",
        cli="Drop --reasons and --contributions.",
    )
