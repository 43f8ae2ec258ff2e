"""A fitted model as JSON and LightGBM's text, with no pickle and no code."""

import json
from pathlib import Path

import numpy as np

from rareodds._core.errors import InputError, plain
from rareodds._core.pickling import fields_alone
from rareodds._core.results import to_plain
from rareodds._core.rules import rule_to_dict
from rareodds._core.types import Array
from rareodds._export.archive import (
    INDICES,
    Document,
    Members,
    write_archive,
)
from rareodds._export.model_reading import model_from
from rareodds._export.parameters import describe, unsaveable
from rareodds._export.proof import prove_same
from rareodds._export.records import record_members
from rareodds._features.schema import Schema
from rareodds._features.value_rates import ValueRates
from rareodds._learners.ensemble import PortableTrees, TreeEnsemble
from rareodds._models.fitted import FittedModel
from rareodds._models.record import library_versions
from rareodds._sampling.pilot import Pilot


def write_model(path: Path, model: FittedModel, estimator: Document) -> None:
    """Write the model, once it is found to load and score the same, and its estimator."""
    members: Members = {}
    manifest = {
        "versions": library_versions(),
        **estimator,
        "classes": _classes(model.labels.classes),
        "source": model.source,
    }
    if model.decision is None:
        manifest["learner"] = _learner(model, members)
    elif (scores := model.given_scores) is not None:
        manifest |= _decision(model)
        manifest |= {"curve": vars(model.curve), "trained_keep_rate": scores.trained_keep_rate}
    else:
        manifest |= _decision(model) | _classifier(model, members)
    manifest = to_plain(manifest)
    try:
        loaded = model_from(manifest, members)
    except (LookupError, TypeError, ValueError, OverflowError) as error:
        raise InputError(
            f"This model would not load again ({error}).",
            "Undo what was set on it since the fit, or keep it with joblib.dump.",
        ) from None
    prove_same(model, loaded, "in a model file")
    write_archive(path, manifest, members)


def _classes(classes: Array) -> Document:
    if not all(isinstance(plain(label), str | int | float) for label in classes):
        raise InputError(
            "Only labels that are text, numbers or booleans can be saved.", "Convert them."
        )
    return {"dtype": classes.dtype.str, "values": classes}


def _decision(model: FittedModel) -> Document:
    return {
        "event": model.labels.index,
        "rule": rule_to_dict(model.rule),
        "threshold": model.threshold,
        "decision": model.decision,
        "findings": model.findings,
    }


def _classifier(model: FittedModel, members: Members) -> Document:
    learner = _learner(model, members)
    document = {
        "learner": describe(model.margin.shown()[0]) | learner,
        "curve": model.curve and vars(model.curve),
        "keep_rate": model.keep_rate,
        "log_trained_keep_rate": model.log_rate,
        "pilot": model.pilot and _pilot(model.pilot, members),
        "facts": model.facts and vars(model.facts),
        "recalibrations": model.recalibrations,
    }
    members |= record_members(model)
    members[INDICES] = np.diff(model.sample_indices, prepend=0).astype("<i8").tobytes()
    return document


def _learner(model: FittedModel, members: Members) -> Document:
    if (portable := model.portable()) is None:
        raise unsaveable(model.margin.shown()[0])
    document = {"schema": _schema(portable.schema, members)}
    if isinstance(portable, PortableTrees):
        return document | {"trees": _trees(portable.ensemble, members)}
    linear = fields_alone(portable) | {"terms": [vars(term) for term in portable.terms]}
    del linear["schema"]
    return document | {"linear": linear}


def _pilot(pilot: Pilot, members: Members) -> Document:
    return {
        "schema": _schema(pilot.schema, members),
        "members": [_trees(trees, members) for trees in pilot.members],
        "mean_negative": pilot.mean_negative,
        "level": pilot.level,
        "cap": pilot.cap,
        "geometric": pilot.geometric,
    }


def _schema(schema: Schema, members: Members) -> Document:
    features = [
        fields_alone(f) | {"rates": f.rates and _rates(f.rates, members)} for f in schema.features
    ]
    return {"named": schema.named, "features": features}


def _rates(rates: ValueRates, members: Members) -> str:
    """Add the table as a member, and give its name."""
    name = f"values/{sum(name.startswith('values/') for name in members)}.json"
    table = {"values": rates.values, "lift": rates.lift.tolist(), "share": rates.share.tolist()}
    members[name] = json.dumps(table, allow_nan=False).encode()
    return name


def _trees(trees: TreeEnsemble, members: Members) -> Document:
    first = sum(name.startswith("trees/") for name in members)
    files = [f"trees/{first + at}.txt" for at in range(len(trees.models))]
    members |= {file: each.text.encode() for file, each in zip(files, trees.models, strict=True)}
    return {
        "kind": trees.kind,
        "intercept": trees.intercept,
        "files": files,
        "member": trees.member,
    }
