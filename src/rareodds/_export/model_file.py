"""A fitted model as JSON and LightGBM's text, with no pickle and no code."""

import json
import re
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path
from typing import Any

import lightgbm as lgb
import numpy as np

from rareodds._core.curve import Curve
from rareodds._core.decision import Decision
from rareodds._core.errors import InputError, plain
from rareodds._core.labels import Labels
from rareodds._core.results import Finding, to_plain
from rareodds._core.rules import budget_period, rule_from_dict, rule_to_dict
from rareodds._core.types import Array
from rareodds._export.archive import damaged, read_archive, write_archive
from rareodds._export.parameters import Document, describe, rebuild, unsaveable
from rareodds._features.schema import Feature, Schema
from rareodds._features.value_rates import ValueRates
from rareodds._learners.boosted import BoostedTrees
from rareodds._learners.builtin import TreeMargin, hold_trees
from rareodds._learners.ensemble import PortableTrees, TreeEnsemble
from rareodds._learners.plain_trees import parse_trees
from rareodds._models.fitted import FittedModel
from rareodds._models.given_scores import GivenScores
from rareodds._sampling.pilot import Pilot

#: The archive's members besides the manifest, by name.
Members = dict[str, bytes]

_LIBRARIES = ("rareodds", "lightgbm", "numpy", "scikit-learn")
_INDICES = "sample_indices.bin"


def write_model(path: Path, model: FittedModel, estimator: Document) -> None:
    """Write the model, and the description of the estimator that `load` makes of it."""
    members: Members = {}
    manifest = {
        "versions": {name: version(name) for name in _LIBRARIES},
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
    write_archive(path, to_plain(manifest), members)


def read_model(path: Path) -> tuple[FittedModel, Document]:
    """The model, and the manifest that it was built from."""
    manifest, members = read_archive(path)
    try:
        return _read(manifest, members), manifest
    except (LookupError, TypeError, ValueError, AttributeError, lgb.basic.LightGBMError) as error:
        raise damaged(path, f"its contents ({type(error).__name__}: {error})") from error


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
    }
    members[_INDICES] = np.diff(model.sample_indices, prepend=0).astype("<i8").tobytes()
    return document


def _learner(model: FittedModel, members: Members) -> Document:
    if (portable := model.portable()) is None:
        raise unsaveable(model.margin.shown()[0])
    return {
        "schema": _schema(portable.schema, members),
        "trees": _trees(portable.ensemble, members),
    }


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
    features = [vars(f) | {"rates": f.rates and _rates(f.rates, members)} for f in schema.features]
    return {"named": schema.named, "features": features}


def _rates(rates: ValueRates, members: Members) -> str:
    """Add the table as a member, and give its name."""
    name = f"values/{sum(name.startswith('values/') for name in members)}.json"
    table = {"values": rates.values, "lift": rates.lift.tolist(), "share": rates.share.tolist()}
    members[name] = json.dumps(table, allow_nan=False).encode()
    return name


def _trees(trees: TreeEnsemble, members: Members) -> Document:
    first = sum(name.startswith("trees/") for name in members)
    files = [f"trees/{first + at}.txt" for at in range(len(trees.boosters))]
    members |= {f: b.model_to_string().encode() for f, b in zip(files, trees.boosters, strict=True)}
    return {
        "kind": trees.kind,
        "intercept": trees.intercept,
        "files": files,
        "member": trees.member,
    }


def _read(manifest: Document, members: Members) -> FittedModel:
    estimator = rebuild(manifest)
    classes = np.array(manifest["classes"]["values"], np.dtype(manifest["classes"]["dtype"]))
    if "decision" not in manifest:
        return _read_learner(estimator, manifest["learner"], members, Labels(classes, 1))
    labels, rule = Labels(classes, manifest["event"]), rule_from_dict(manifest["rule"])
    if "learner" in manifest:
        model = replace(_read_classifier(manifest, members, labels), n_jobs=estimator.n_jobs)
    else:
        scores = GivenScores(estimator.scale, labels, manifest["trained_keep_rate"])
        model = FittedModel(margin=scores, labels=labels)
    decision = manifest["decision"] | {"period": budget_period(rule)}
    decision["findings"] = tuple(Finding(**each) for each in decision["findings"])
    return replace(
        model,
        curve=manifest["curve"] and _read_curve(manifest["curve"]),
        rule=rule,
        threshold=manifest["threshold"],
        decision=Decision(**decision),
        findings=[Finding(**each) for each in manifest["findings"]],
        source=dict(manifest["source"]),
    )


def _read_classifier(manifest: Document, members: Members, labels: Labels) -> FittedModel:
    stored = manifest["learner"]
    # LightGBM's own class can't be rebuilt from its text, so ours holds the same trees.
    learner = BoostedTrees() if stored["kind"] == "LGBMClassifier" else rebuild(stored)
    return replace(
        _read_learner(learner, stored, members, labels),
        log_rate=manifest["log_trained_keep_rate"],
        pilot=manifest["pilot"] and _read_pilot(manifest["pilot"], members),
        keep_rate=manifest["keep_rate"],
        sample_indices=np.cumsum(np.frombuffer(members[_INDICES], "<i8")),
    )


def _read_learner(learner: Any, stored: Document, members: Members, labels: Labels) -> FittedModel:
    schema = _read_schema(stored["schema"], members)
    trees = PortableTrees(_read_trees(stored["trees"], members, schema), schema)
    hold_trees(learner, trees, labels.classes)
    margin = TreeMargin(learner, labels)
    return FittedModel(margin=margin, labels=labels, schema=schema, header=schema.header)


def _read_pilot(stored: Document, members: Members) -> Pilot:
    schema = _read_schema(stored["schema"], members)
    each = [_read_trees(trees, members, schema) for trees in stored["members"]]
    rates = stored["mean_negative"], stored["level"], stored["cap"]
    # Format 1 lacks the key.
    return Pilot(schema, each, *rates, geometric=stored.get("geometric", True))


def _read_schema(stored: Document, members: Members) -> Schema:
    features = []
    for each in stored["features"]:
        # Format 1 has neither typical values nor rates.
        own: Document = {name: tuple(each.get(name, ())) for name in ("levels", "typical")}
        own["rates"] = each.get("rates") and _read_rates(json.loads(members[each["rates"]]))
        features.append(Feature(**each | own))
    return Schema(tuple(features), stored["named"])


def _read_rates(table: Document) -> ValueRates:
    lift, share = (np.array(table[name], np.float32) for name in ("lift", "share"))
    if not lift.shape == share.shape == (len(table["values"]),):
        raise ValueError("a table of values has columns of different lengths")
    return ValueRates(tuple(table["values"]), lift, share)


def _read_trees(stored: Document, members: Members, schema: Schema) -> TreeEnsemble:
    boosters = [_read_booster(members[file].decode()) for file in stored["files"]]
    if {booster.num_feature() for booster in boosters} != {len(schema.slots)}:
        raise ValueError("the trees don't match the schema")
    return TreeEnsemble(boosters, stored["member"], stored["kind"], float(stored["intercept"]))


def _read_booster(text: str) -> lgb.Booster:
    # LightGBM trusts its text, so the trees are validated before it sees them.
    parse_trees(text)
    # Without the trees' sizes it parses in one thread, where a fault raises and can't abort.
    return lgb.Booster(model_str=re.sub(r"(?m)^tree_sizes=.*\n", "", text, count=1))


def _read_curve(stored: Document) -> Curve:
    fields: Document = {k: tuple(v) if isinstance(v, list) else v for k, v in stored.items()}
    return Curve(**fields)
