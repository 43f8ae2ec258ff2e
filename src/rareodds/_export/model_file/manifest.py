"""The top level of a model file's manifest.

The manifest is one flat JSON object. Its keys come in sections, and the kind of model decides which
sections it has:

- a bare learner: `Header` and `BareLearnerSection`
- a calibrator: `Header`, `ThresholdSection` and `CalibratorSection`
- a classifier: `Header`, `ThresholdSection`, `TrainingSection` and `ClassifierSection`
- a regressor: `Header`, `TrainingSection` and `RegressorSection`

A Struct ignores the keys that it doesn't name, so each section is decoded from the whole manifest,
and a later release may add keys.
"""

from dataclasses import replace
from typing import Annotated, Any, Literal, Self, cast

import numpy as np
from msgspec import Meta, Struct, convert, field

from rareodds._core.labels import COUNT_LABELS, Labels
from rareodds._core.thresholds.decision import Decision
from rareodds._core.thresholds.reading import rule_from_dict, rule_to_dict
from rareodds._core.thresholds.rules import budget_period, has_threshold_per_row, rule_or_none
from rareodds._export.model_file.archive import Members
from rareodds._export.model_file.json_values import (
    LARGEST,
    ROUNDING,
    Count,
    NonNegative,
    Probability,
    Share,
)
from rareodds._export.model_file.stored_curve import StoredCurve, StoredRateCurve
from rareodds._export.model_file.stored_learner import (
    StoredEstimator,
    StoredLearner,
    StoredPilot,
    StoredPortable,
    n_jobs_in,
)
from rareodds._export.model_file.stored_population import add_population, read_population
from rareodds._export.model_file.stored_rows import (
    add_event_margins,
    add_held_out,
    add_sample_indices,
    read_event_margins,
    read_held_out,
    read_sample_indices,
)
from rareodds._learners.loaded import LoadedLearner
from rareodds._learners.protocol import Portable
from rareodds._models.decision_policy import DecisionPolicy
from rareodds._models.fit_checks import FitChecks
from rareodds._models.fitted import FittedModel
from rareodds._models.given_scores import GivenScores
from rareodds._models.record import FitFacts, Recalibration, TrainingRecord, library_versions
from rareodds._models.roles import ModelRoles
from rareodds._models.scoring import Scoring
from rareodds._models.time_span import TimeSpan
from rareodds._support.errors import InputError, python_value
from rareodds._support.findings.finding import Finding
from rareodds._support.pickling import Deferred
from rareodds._support.types import Array

#: The estimators that a model file may hold.
ModelKind = Literal[
    "Blend",
    "BoostedTrees",
    "Forest",
    "Logistic",
    "Poisson",
    "Calibrator",
    "DownsampledClassifier",
    "DownsampledRegressor",
]
_KINDS_OF_COUNTS = ("Poisson", "DownsampledRegressor")

# NumPy's name for a type of booleans, integers, floats, text of bounded length, or Python objects.
_LABEL_TYPE = r"^[<>|=]([biuf][1248]|U[0-9]{1,5}|O)$"
_Label = str | bool | int | float


class StoredClasses(Struct):
    """The two labels, and the type of their array."""

    dtype: Annotated[str, Meta(pattern=_LABEL_TYPE)]
    values: tuple[_Label, _Label]

    @classmethod
    def of(cls, classes: Array) -> Self:
        if not all(isinstance(python_value(label), _Label) for label in classes):
            raise InputError(
                "Only labels that are text, numbers or booleans can be saved.",
                "Convert the labels to one of those, and fit again.",
            )
        return cls(dtype=classes.dtype.str, values=tuple(classes.tolist()))

    def to_classes(self) -> Array:
        classes = np.array(self.values, self.dtype)
        if tuple(classes.tolist()) != self.values or classes[0] == classes[1]:
            raise ValueError("the classes are alike, or don't suit their type")
        return classes


class Header(Struct, kw_only=True):
    """The keys that every manifest has."""

    versions: dict[str, str]
    kind: ModelKind
    parameters: dict[str, Any]
    #: A count model has none.
    classes: StoredClasses | None = None
    roles: ModelRoles
    origin: dict[str, str] = field(name="source")

    @classmethod
    def of(cls, model: FittedModel, estimator: StoredEstimator) -> Self:
        has_classes = estimator.kind not in _KINDS_OF_COUNTS
        return cls(
            versions=library_versions(),
            kind=cast(ModelKind, estimator.kind),
            parameters=estimator.parameters,
            classes=StoredClasses.of(model.scoring.labels.classes) if has_classes else None,
            roles=model.roles,
            origin=dict(model.training.origin),
        )

    def to_labels(self, event: int = 1) -> Labels:
        """`event` is a position among the classes. A bare learner's event is its second class."""
        if (self.classes is None) != (self.kind in _KINDS_OF_COUNTS):
            raise ValueError(f"the classes don't suit a {self.kind}")
        return COUNT_LABELS if self.classes is None else Labels(self.classes.to_classes(), event)


class BareLearnerSection(Struct):
    """The rest of a bare learner's manifest."""

    learner: StoredPortable

    @classmethod
    def of(cls, portable: Portable, members: Members) -> Self:
        """Store the learner, and add its tables and trees to `members`."""
        return cls(learner=StoredPortable.of(portable, members))

    def to_model(self, header: Header, members: Members) -> FittedModel:
        labels = header.to_labels()
        portable = self.learner.to_portable(header.kind, members)
        learner = LoadedLearner(portable, labels, header.kind, n_jobs_in(header.parameters))
        model = FittedModel.of_bare_learner(learner, labels, portable.schema)
        # Of its roles, a bare learner remembers only the exposure.
        return model.with_training(roles=ModelRoles(exposure=header.roles.exposure))


class _DecisionRanges(Struct):
    """What the numbers of a `Decision` can be."""

    threshold: Probability | None
    tp: NonNegative
    fp: NonNegative
    fn: NonNegative
    tn: NonNegative
    accuracy: Probability
    precision: Probability
    recall: Probability
    specificity: Probability
    f1: Probability
    alert_rate: Probability


class ThresholdSection(Struct):
    """The event, and the threshold with its reasons. A calibrator and a classifier have these.

    A public result, such as a `Decision`, is stored under the keys of its ``to_dict``.
    """

    #: The event's position among the classes.
    event: Literal[0, 1]
    rule: dict[str, Any]
    threshold: Probability | None
    decision: Decision
    findings: list[Finding]

    @classmethod
    def of(cls, model: FittedModel) -> Self:
        return cls(
            event=cast(Literal[0, 1], model.scoring.labels.index),
            rule=rule_to_dict(model.rule),
            threshold=model.policy.threshold,
            decision=model.latest_decision,
            findings=model.findings,
        )

    def to_policy(self) -> DecisionPolicy:
        rule = rule_from_dict(self.rule)
        if self.threshold is None and not has_threshold_per_row(rule):
            raise ValueError("there is no threshold")
        return DecisionPolicy.of(self.threshold, rule)

    def to_record(self, header: Header) -> TrainingRecord:
        """Return what both a calibrator and a classifier remember of their training."""
        convert(self.decision, _DecisionRanges, from_attributes=True)
        rule = rule_from_dict(self.rule)
        return TrainingRecord(
            rule=rule_or_none(rule),
            decision=replace(self.decision, period=budget_period(rule)),
            findings=self.findings,
            origin=header.origin,
            roles=header.roles,
        )


class _ScaleParameters(Struct):
    """The one parameter of a calibrator that scoring reads."""

    scale: Literal["probability", "logit"]


class CalibratorSection(Struct):
    """The rest of a calibrator's manifest."""

    curve: StoredCurve
    trained_keep_rate: Share | None
    has_whole_segment: bool

    @classmethod
    def of(cls, scoring: Scoring) -> Self:
        assert scoring.curve is not None and scoring.given_scores is not None
        return cls(
            curve=StoredCurve.of(scoring.curve),
            trained_keep_rate=scoring.given_scores.trained_keep_rate,
            has_whole_segment=scoring.given_scores.has_whole_segment,
        )

    def to_scoring(self, header: Header, labels: Labels) -> Scoring:
        scale = convert(header.parameters, _ScaleParameters).scale
        given_scores = GivenScores(scale, labels, self.trained_keep_rate, self.has_whole_segment)
        return Scoring(learner=given_scores, labels=labels, curve=self.curve.to_curve())


class StoredFacts(Struct):
    """How a fit came about."""

    rows: Count
    positives: Count
    table_keep_rate: Share
    sampling: Literal["informed", "uniform", "none"]
    held_out_by: Literal["rows", "groups", "time"]
    seed: int
    versions: dict[str, str]
    period: TimeSpan | None = None
    events: NonNegative | None = None
    exposure: NonNegative | None = None

    @classmethod
    def of(cls, facts: FitFacts) -> Self:
        return cls(
            rows=facts.rows,
            positives=facts.positives,
            table_keep_rate=facts.table_keep_rate,
            sampling=facts.sampling,
            held_out_by=facts.held_out_by,
            seed=facts.seed,
            versions=facts.versions,
            period=facts.period,
            events=facts.events,
            exposure=facts.exposure,
        )

    def to_facts(self) -> FitFacts:
        return FitFacts(
            rows=self.rows,
            positives=self.positives,
            table_keep_rate=self.table_keep_rate,
            sampling=self.sampling,
            held_out_by=self.held_out_by,
            seed=self.seed,
            versions=self.versions,
            period=self.period,
            events=self.events,
            exposure=self.exposure,
        )


class TrainingSection(Struct):
    """The learner, and the record of its sample. A classifier and a regressor have these."""

    learner: StoredLearner
    keep_rate: Share
    log_trained_keep_rate: Annotated[float, Meta(ge=-LARGEST, le=ROUNDING)]
    facts: StoredFacts | None
    recalibrations: tuple[Recalibration, ...]
    checks: FitChecks | None = None

    @classmethod
    def of(
        cls, model: FittedModel, learner: StoredEstimator, portable: Portable, members: Members
    ) -> Self:
        """Store these, and add all that is too large for the manifest to `members`."""
        training = model.training
        section = cls(
            learner=StoredLearner.of_learner(learner, portable, members),
            keep_rate=training.keep_rate,
            log_trained_keep_rate=model.scoring.log_keep_rate,
            facts=None if training.facts is None else StoredFacts.of(training.facts),
            recalibrations=training.recalibrations,
            checks=training.checks,
        )
        if training.population is not None:
            add_population(training.population.get(), members)
        if training.held_out is not None:
            add_held_out(training.held_out, members)
        add_sample_indices(training.sample_indices, members)
        add_event_margins(training.event_margins.get(), members)
        return section

    def to_scoring(self, header: Header, labels: Labels, members: Members) -> Scoring:
        """Return the scoring of the learner alone, with no curve yet."""
        learner = self.learner.to_learner(labels, members)
        schema = learner.learnt.schema
        return Scoring(
            learner=learner,
            labels=labels,
            schema=schema,
            input_columns=schema.input_columns,
            log_keep_rate=self.log_trained_keep_rate,
            n_jobs=n_jobs_in(header.parameters),
        )

    def to_record(
        self, common: TrainingRecord, scoring: Scoring, members: Members
    ) -> TrainingRecord:
        """Add what the model remembers of its sample to the record from another section."""
        population = read_population(scoring, members)
        return replace(
            common,
            keep_rate=self.keep_rate,
            sample_indices=read_sample_indices(members),
            event_margins=Deferred.of(read_event_margins(members)),
            population=None if population is None else Deferred.of(population),
            facts=None if self.facts is None else self.facts.to_facts(),
            held_out=read_held_out(members, scoring.labels),
            recalibrations=self.recalibrations,
            checks=self.checks,
        )


class ClassifierSection(Struct):
    """The way from a classifier's margins to its probabilities."""

    curve: StoredCurve | None
    pilot: StoredPilot | None

    @classmethod
    def of(cls, scoring: Scoring, members: Members) -> Self:
        """Store these, and add the pilots' tables and trees to `members`."""
        return cls(
            curve=None if scoring.curve is None else StoredCurve.of(scoring.curve),
            pilot=None if scoring.pilot is None else StoredPilot.of(scoring.pilot, members),
        )

    def to_scoring(self, of_learner: Scoring, members: Members) -> Scoring:
        return replace(
            of_learner,
            curve=None if self.curve is None else self.curve.to_curve(),
            pilot=None if self.pilot is None else self.pilot.to_pilot(members),
        )


class RegressorSection(Struct):
    """The way from a regressor's margins to its rates, and its findings."""

    curve: StoredRateCurve
    findings: list[Finding]

    @classmethod
    def of(cls, model: FittedModel) -> Self:
        assert model.scoring.curve is not None
        return cls(curve=StoredRateCurve.of(model.scoring.curve), findings=model.findings)

    def to_scoring(self, of_learner: Scoring) -> Scoring:
        return replace(of_learner, curve=self.curve.to_curve())

    def to_record(self, header: Header) -> TrainingRecord:
        return TrainingRecord(findings=self.findings, origin=header.origin, roles=header.roles)
