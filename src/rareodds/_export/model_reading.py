"""Reading a model file, without scikit-learn or LightGBM."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np

from rareodds._core.curve import Curve
from rareodds._core.decision import Decision
from rareodds._core.labels import Labels
from rareodds._core.results import Finding
from rareodds._core.rules import budget_period, rule_from_dict
from rareodds._export.archive import (
    INDICES,
    Document,
    Members,
    damaged,
    read_archive,
)
from rareodds._features.feature import Feature
from rareodds._features.schema import Schema
from rareodds._features.value_rates import ValueRates
from rareodds._learners.ensemble import PortableTrees, TreeEnsemble
from rareodds._learners.portable import PortableMargin
from rareodds._learners.tree_model import TreeModel
from rareodds._models.fitted import FittedModel
from rareodds._models.given_scores import GivenScores
from rareodds._sampling.pilot import Pilot


def read_model(path: Path) -> tuple[FittedModel, Document]:
    """The model, and the manifest that it was built from."""
    manifest, members = read_archive(path)
    try:
        return _read(manifest, members), manifest
    except (LookupError, TypeError, ValueError, AttributeError) as error:
        raise damaged(path, f"its contents ({type(error).__name__}: {error})") from error


def _read(manifest: Document, members: Members) -> FittedModel:
    parameters = manifest["parameters"]
    classes = np.array(manifest["classes"]["values"], np.dtype(manifest["classes"]["dtype"]))
    if "decision" not in manifest:
        return _read_learner(manifest, manifest["learner"], members, Labels(classes, 1))
    labels, rule = Labels(classes, manifest["event"]), rule_from_dict(manifest["rule"])
    if "learner" in manifest:
        model = replace(_read_classifier(manifest, members, labels), n_jobs=parameters["n_jobs"])
    else:
        scores = GivenScores(parameters["scale"], labels, manifest["trained_keep_rate"])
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
    return replace(
        _read_learner(stored, stored, members, labels),
        log_rate=manifest["log_trained_keep_rate"],
        pilot=manifest["pilot"] and _read_pilot(manifest["pilot"], members),
        keep_rate=manifest["keep_rate"],
        sample_indices=np.cumsum(np.frombuffer(members[INDICES], "<i8")),
    )


def _read_learner(
    learner: Document, stored: Document, members: Members, labels: Labels
) -> FittedModel:
    schema = _read_schema(stored["schema"], members)
    trees = PortableTrees(_read_trees(stored["trees"], members, schema), schema)
    margin = PortableMargin(trees, labels, learner["kind"], learner["parameters"].get("n_jobs"))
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
    models = [TreeModel(members[file].decode()) for file in stored["files"]]
    # Parsing validates the trees, which neither LightGBM nor our kernels would do.
    if {(model.width, len(model.trees) == model.count) for model in models} != {
        (len(schema.slots), True)
    }:
        raise ValueError("the trees don't match the schema")
    return TreeEnsemble(models, stored["member"], stored["kind"], float(stored["intercept"]))


def _read_curve(stored: Document) -> Curve:
    fields: Document = {k: tuple(v) if isinstance(v, list) else v for k, v in stored.items()}
    return Curve(**fields)
