"""Bringing the state of an object that release 0.1 or 0.2 pickled up to today's.

Pickle restores an object after everything that it holds, so each function here is handed parts
that are already today's.
"""

from collections.abc import Callable
from dataclasses import MISSING, fields, is_dataclass, replace
from typing import Any

from rareodds._core.thresholds.rules import rule_or_none
from rareodds._learners.trees.ensemble import PortableTrees
from rareodds._learners.trees.tree_model import TreeModel
from rareodds._migrations.categories import has_padded_category
from rareodds._migrations.findings import without_values
from rareodds._migrations.release_0_1 import gather_model
from rareodds._models.decision_policy import DecisionPolicy
from rareodds._models.fitted import FittedModel
from rareodds._models.record import TrainingRecord
from rareodds._models.roles import ModelRoles
from rareodds._models.scoring import Scoring
from rareodds._support.pickling import stable_name

State = dict[str, Any]

#: The fields that have another name today, by the stable name of their class.
_RENAMED = {
    "ColumnBins": {"levels": "categories"},
    "ColumnProfile": {"levels": "categories"},
    "Curve": {"levels": "knot_probabilities"},
    "Feature": {"levels": "categories"},
    "Pilot": {"level": "sampling_scale"},
    "Rows": {"part": "encoding_fold"},
    "Term": {"level": "category", "slot": "matrix_column"},
}


def upgraded_state(kind: type, state: State) -> State:
    """Today's state for an object of this class, which may be a user's subclass of one of ours."""
    name = next(filter(None, map(stable_name, kind.__mro__)), "")
    renamed = _RENAMED.get(name, {})
    state = {renamed.get(key, key): value for key, value in state.items()}
    if name in _UPGRADES:
        state = _UPGRADES[name](state)
    return _default_fields(kind) | state


def _default_fields(kind: type) -> State:
    """The fields that a dataclass has gained take their defaults."""
    defaults = {}
    for field in fields(kind) if is_dataclass(kind) else ():
        if field.default is not MISSING:
            defaults[field.name] = field.default
        elif field.default_factory is not MISSING:
            defaults[field.name] = field.default_factory()
    return defaults


def _feature(state: State) -> State:
    return state | {"verbatim": True} if has_padded_category(state["categories"]) else state


def _finding(state: State) -> State:
    return state | {"message": without_values(state["code"], state["message"])}


def _tree_ensemble(state: State) -> State:
    if "boosters" in state:
        # Release 0.1 pickled LightGBM's own objects.
        state["models"] = [TreeModel(each.model_to_string()) for each in state.pop("boosters")]
    return state


def _given_scores(state: State) -> State:
    # Earlier releases took any rate of 1 for that of a segment which was kept whole.
    return {"has_whole_segment": True} | state


def _builtin_learner(state: State) -> State:
    return {"numeric_features": None} | state


def _forest(state: State) -> State:
    if "_trees" in state:
        # Release 0.1 pickled the trees and the schema singly.
        state["_portable"] = PortableTrees(state.pop("_trees"), state.pop("_encoder"))
    return {"target_encoding": True} | _builtin_learner(state)


def _boosted_trees(state: State) -> State:
    return {"monotonic_cst": None} | _forest(state)


def _fitted_model(state: State) -> State:
    """Release 0.2 held the fields of all three parts side by side."""
    scoring = Scoring(
        learner=state["margin"],
        labels=state["labels"],
        schema=state["schema"],
        input_columns=state["header"],
        curve=state["curve"],
        log_keep_rate=state["log_rate"],
        pilot=state["pilot"],
        n_jobs=state["n_jobs"],
    )
    training = TrainingRecord(
        rule=rule_or_none(state["rule"]),
        decision=state["decision"],
        findings=state["findings"],
        keep_rate=state["keep_rate"],
        sample_indices=state["sample_indices"],
        origin=state["source"],
        roles=ModelRoles(target=state["source"].get("target")),
        population=state["population"],
        facts=state["facts"],
        held_out=state["held_out"],
        recalibrations=state["recalibrations"],
    )
    policy = DecisionPolicy.of(state["threshold"], state["rule"])
    return {"scoring": scoring, "policy": policy, "training": training}


def _model_holder(state: State) -> State:
    """Both releases kept the threshold, the decision and the findings on the estimator."""
    if "_labels" in state:
        state["_fitted_model"] = gather_model(state)
    if "_fitted_model" not in state:
        return state
    model: FittedModel = state["_fitted_model"]
    # What the estimator shows counts, since users may have set it.
    shown = {
        name: state.pop(f"{name}_") for name in ("decision", "findings") if f"{name}_" in state
    }
    shown |= {
        name: state[f"{name}_"] for name in ("keep_rate", "sample_indices") if f"{name}_" in state
    }
    policy = replace(model.policy, threshold=state.pop("threshold_", model.policy.threshold))
    return state | {"_fitted_model": replace(model.with_training(**shown), policy=policy)}


_UPGRADES: dict[str, Callable[[State], State]] = {
    "BoostedTrees": _boosted_trees,
    "Calibrator": _model_holder,
    "DownsampledClassifier": _model_holder,
    "Feature": _feature,
    "Finding": _finding,
    "FittedModel": _fitted_model,
    "Forest": _forest,
    "GivenScores": _given_scores,
    "Logistic": _builtin_learner,
    "TreeEnsemble": _tree_ensemble,
}
