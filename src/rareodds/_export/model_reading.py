"""Reading a model file and validating all of it, without scikit-learn."""

import json
from dataclasses import replace
from pathlib import Path

import msgspec
import numpy as np
from msgspec.structs import asdict

from rareodds._core.curve import Curve
from rareodds._core.labels import Labels
from rareodds._core.pickling import known
from rareodds._core.rules import budget_period, cuts_by_row, rule_from_dict
from rareodds._export import manifest as m
from rareodds._export.archive import INDICES, Document, Members, damaged, read_archive
from rareodds._export.records import read_held_out, read_population
from rareodds._features.feature import Feature
from rareodds._features.schema import Schema
from rareodds._features.value_rates import ValueRates
from rareodds._learners.ensemble import PortableTrees, TreeEnsemble
from rareodds._learners.linear import PortableLinear, Term
from rareodds._learners.portable import PortableMargin
from rareodds._learners.protocol import Portable
from rareodds._learners.tree_model import TreeModel
from rareodds._models.fitted import FittedModel
from rareodds._models.given_scores import GivenScores
from rareodds._models.record import FitFacts
from rareodds._sampling.pilot import Pilot


def read_model(path: Path) -> tuple[FittedModel, Document]:
    """The model, and the manifest that it was built from."""
    manifest, members = read_archive(path)
    try:
        return model_from(manifest, members), manifest
    except (LookupError, TypeError, ValueError, OverflowError) as error:
        raise damaged(path, f"its contents ({type(error).__name__}: {error})") from error


def model_from(manifest: Document, members: Members) -> FittedModel:
    """Build the model. A ValueError, or the like, says why it can't be trusted."""
    stored = msgspec.convert(manifest, m.AnyManifest)
    classes = np.array(stored.classes.values, stored.classes.dtype)
    if tuple(classes.tolist()) != stored.classes.values or classes[0] == classes[1]:
        raise ValueError("the classes are alike, or don't suit their type")
    if isinstance(stored, m.BoostedManifest):
        return _learner(
            stored.learner, manifest["kind"], stored.parameters, members, Labels(classes, 1)
        )
    labels, rule = Labels(classes, stored.event), rule_from_dict(stored.rule)
    if stored.threshold is None and not cuts_by_row(rule):
        raise ValueError("there is no threshold")
    if isinstance(stored, m.ClassifierManifest):
        model = _classifier(stored, members, labels)
    else:
        scores = GivenScores(stored.parameters.scale, labels, stored.trained_keep_rate)
        model = FittedModel(margin=scores, labels=labels)
    return replace(
        model,
        curve=None if stored.curve is None else Curve(**asdict(stored.curve)),
        rule=rule,
        threshold=stored.threshold,
        decision=replace(stored.decision, period=budget_period(rule)),
        findings=stored.findings,
        source=stored.source,
    )


def _classifier(stored: m.ClassifierManifest, members: Members, labels: Labels) -> FittedModel:
    learner = stored.learner
    model = replace(
        _learner(learner, learner.kind, learner.parameters, members, labels),
        log_rate=stored.log_trained_keep_rate,
        pilot=None if stored.pilot is None else _pilot(stored.pilot, members),
        keep_rate=stored.keep_rate,
        sample_indices=np.cumsum(np.frombuffer(members[INDICES], "<i8")),
        n_jobs=stored.parameters.n_jobs,
        facts=None if stored.facts is None else FitFacts(**asdict(stored.facts)),
        held_out=read_held_out(members),
        recalibrations=stored.recalibrations,
    )
    population = read_population(model, members)
    return replace(model, population=None if population is None else known(population))


def _learner(
    stored: m.BareLearner, kind: str, threads: m.Threads, members: Members, labels: Labels
) -> FittedModel:
    schema = _schema(stored.schema, members)
    learnt: Portable
    if kind == "Logistic" and stored.linear is not None:
        learnt = _linear(stored.linear, schema)
    elif kind != "Logistic" and stored.trees is not None:
        learnt = PortableTrees(_trees(stored.trees, members, schema), schema)
    else:
        raise ValueError(f"the {kind} has learnt nothing")
    margin = PortableMargin(learnt, labels, kind, threads.n_jobs)
    return FittedModel(margin=margin, labels=labels, schema=schema, header=schema.header)


def _pilot(stored: m.StoredPilot, members: Members) -> Pilot:
    schema = _schema(stored.schema, members)
    each = [_trees(trees, members, schema) for trees in stored.members]
    return Pilot(schema, each, stored.mean_negative, stored.level, stored.cap, stored.geometric)


def _schema(stored: m.StoredSchema, members: Members) -> Schema:
    return Schema(tuple(_feature(each, members) for each in stored.features), stored.named)


def _feature(stored: m.StoredFeature, members: Members) -> Feature:
    rates = None
    if stored.rates is not None:
        table = msgspec.convert(json.loads(members[stored.rates]), m.StoredRates)
        rates = ValueRates(table.values, *np.array([table.lift, table.share], np.float32))
    feature = replace(Feature(**asdict(stored)), rates=rates)
    is_category = feature.kind == "category"
    suits = not feature.typical if is_category else not feature.values
    if not suits or len(feature.typical) not in (0, feature.width):
        raise ValueError(f"the feature {feature.name!r} holds what its kind has no use for")
    return feature


def _trees(stored: m.StoredTrees, members: Members, schema: Schema) -> TreeEnsemble:
    models = [TreeModel(members[file].decode()) for file in stored.files]
    for model in models:
        model.validate(len(schema.slots), raw=stored.kind == "boosted")
    return TreeEnsemble(models, stored.member, stored.kind, stored.intercept)


def _linear(stored: m.StoredLinear, schema: Schema) -> PortableLinear:
    terms = tuple(Term(**asdict(term)) for term in stored.terms)
    linear = PortableLinear(schema, stored.intercept, terms, stored.references, stored.spreads)
    linear.validate()
    return linear
