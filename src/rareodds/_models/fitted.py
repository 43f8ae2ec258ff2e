"""The one value that is a fitted model. Predicting, saving and exporting all read it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal

from rareodds._core.checks import is_number
from rareodds._core.labels import Labels
from rareodds._core.metrics.ranked_rows import RankedRows
from rareodds._core.thresholds.decision import Decision, decision_at
from rareodds._core.thresholds.rules import Rule
from rareodds._features.schema import Schema
from rareodds._learners.protocol import FittedLearner
from rareodds._models.decision_policy import EVEN_ODDS, DecisionPolicy
from rareodds._models.record import TrainingRecord
from rareodds._models.roles import ModelRoles
from rareodds._models.scoring import Scoring
from rareodds._support.errors import InputError, python_value
from rareodds._support.findings.catalogue import ABOUT_THRESHOLD
from rareodds._support.findings.finding import Finding
from rareodds._support.pickling import Picklable


@dataclass(frozen=True, eq=False)
class FittedModel(Picklable):
    """How a model scores rows, which of them it flags, and what it remembers of its training.

    The threshold in force is that of `policy`, and users may change it. `training` keeps what was
    chosen at the fit. `rule`, `decision` and `findings` follow from the two.
    """

    scoring: Scoring
    policy: DecisionPolicy
    training: TrainingRecord

    @classmethod
    def of_fit(cls, scoring: Scoring, training: TrainingRecord) -> "FittedModel":
        """Return a model that flags at the threshold which its training chose, if it chose one."""
        threshold = None if training.decision is None else training.decision.threshold
        return cls(scoring, DecisionPolicy.of(threshold, training.rule), training)

    @classmethod
    def of_bare_learner(
        cls, learner: FittedLearner, labels: Labels, schema: Schema
    ) -> "FittedModel":
        """Return the model of a bare learner, which has no sample, curve or held-out rows."""
        scoring = Scoring(
            learner=learner, labels=labels, schema=schema, input_columns=schema.input_columns
        )
        threshold = EVEN_ODDS if labels.family == "binomial" else None
        policy = DecisionPolicy(threshold, flags_even_odds=False)
        return cls(scoring, policy, TrainingRecord())

    @property
    def kind(self) -> Literal["classifier", "regressor", "calibrator", "bare learner"]:
        """Which kind of estimator the model belongs to."""
        if self.scoring.given_scores is not None:
            return "calibrator"
        if self.training.decision is not None:
            return "classifier"
        return "bare learner" if self.scoring.curve is None else "regressor"

    def with_threshold(self, threshold: Any) -> "FittedModel":
        """Return a copy that flags at another threshold. None hands the choice back to costs."""
        is_usable_number = is_number(threshold) and not math.isnan(threshold)
        returns_to_costs = threshold is None and self.policy.costs is not None
        if not (is_usable_number or returns_to_costs):
            raise InputError(
                f"threshold_ can't be {threshold!r}, which is not a number.",
                "Set it to a probability in [0, 1].",
            )
        return replace(self, policy=replace(self.policy, threshold=threshold))

    def with_scoring(self, **changes: Any) -> "FittedModel":
        """Return a copy with other values in some fields of `scoring`."""
        return replace(self, scoring=replace(self.scoring, **changes))

    def with_training(self, **changes: Any) -> "FittedModel":
        """Return a copy with other values in some fields of `training`."""
        return replace(self, training=replace(self.training, **changes))

    def with_findings(self, findings: Sequence[Finding]) -> "FittedModel":
        """Return a copy whose training has these findings too."""
        return self.with_training(findings=[*self.training.findings, *findings])

    def for_one_core(self) -> "FittedModel":
        """Return a copy for a process that has one core and only scores, so needs few records."""
        no_margins = TrainingRecord().event_margins
        without_records = self.with_training(
            population=None, held_out=None, event_margins=no_margins
        )
        return without_records.with_scoring(learner=self.scoring.learner.on_one_thread(), n_jobs=1)

    @property
    def roles(self) -> ModelRoles:
        """The roles of the training table's columns, and the event."""
        return replace(self.training.roles, event=python_value(self.scoring.labels.positive))

    @property
    def rule(self) -> Rule | float:
        """The rule that gave the threshold in force, or that threshold if it was simply set."""
        if self.training.rule is not None and self._flags_as_trained:
            return self.training.rule
        assert self.policy.threshold is not None
        return self.policy.threshold

    @cached_property
    def decision(self) -> Decision | None:
        """What the threshold in force does on the held-out rows. None if that can't be known."""
        if self._flags_as_trained:
            return self.training.decision
        held_out = self.training.held_out
        if held_out is None:
            return None
        decision = decision_at(RankedRows.of(held_out.rows, held_out.p), self.policy.threshold)
        return replace(decision, pos_label=self.scoring.labels.positive)

    @property
    def latest_decision(self) -> Decision:
        """The `decision` if it is known, and else that of the threshold which training chose."""
        decision = self.decision or self.training.decision
        assert decision is not None, "a bare learner has held no rows out"
        return decision

    @property
    def findings(self) -> list[Finding]:
        """The findings of training, without any about a threshold that is no longer in force."""
        findings = self.training.findings
        if self._flags_as_trained:
            return findings
        return [finding for finding in findings if finding.code not in ABOUT_THRESHOLD]

    @property
    def _flags_as_trained(self) -> bool:
        """Whether the threshold in force is still the one that training chose."""
        trained_decision = self.training.decision
        # A threshold of None means that the costs of training decide.
        if trained_decision is None or self.policy.threshold is None:
            return True
        return self.policy.threshold == trained_decision.threshold

    def score_column(self, name: str | None) -> str:
        """Return a calibrator's column of scores: this one, or else the one it was fitted on."""
        return name or self.training.origin.get("score", "score")

    def trained_rate(self, override: float | str | None) -> float | str:
        """Return a calibrator's trained keep rate for a table: `override`, or else the fit's.

        It is a number, the name of a column, or rates by segment.
        """
        given_scores = self.scoring.given_scores
        assert given_scores is not None
        requested = self.training.origin.get("trained_keep_rate") if override is None else override
        rate: float | str = given_scores.rate_or_default(requested)
        return rate
