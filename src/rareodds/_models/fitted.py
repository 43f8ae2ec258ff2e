"""The one value that is a fitted model. Predicting, saving and exporting all read it."""

import math
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy.special import expit

from rareodds._core.curve import Curve
from rareodds._core.decision import THRESHOLD_CODES, Decision, Scored, decide
from rareodds._core.errors import InputError, unknown_column
from rareodds._core.labels import Labels
from rareodds._core.odds import both_columns
from rareodds._core.pickling import Deferred, fields_alone
from rareodds._core.results import Finding
from rareodds._core.rules import Costs, Rule, rule_columns
from rareodds._core.threads import by_blocks, count_threads
from rareodds._core.types import Bools, Floats, Ints, Rate
from rareodds._features.frames import Header, column_names, select
from rareodds._features.records import Record, as_records, table_of
from rareodds._features.rule_inputs import flag_by_costs
from rareodds._features.schema import Schema
from rareodds._learners.ensemble import PortableTrees
from rareodds._learners.protocol import Margin, Portable
from rareodds._learners.scorer import start_up
from rareodds._models.given_scores import GivenScores, read_trained_rates
from rareodds._models.record import FitFacts, HeldScores, Population, Recalibration
from rareodds._sampling.pilot import Pilot

# Up to this many records, arrays take longer than they save.
_FEW = 8
# What a short table counts toward the start of Numba. Twenty of them look like a service too.
_SHORT_TABLE_SECONDS = 0.02
# The rows that the curve takes at a time, so that its terms stay in the processor's cache.
_BLOCK = 1 << 14


@dataclass(frozen=True, kw_only=True, eq=False)
class FittedModel:
    """Rows go through `margin`, then `curve`, then `threshold`."""

    margin: Margin
    labels: Labels
    #: The columns that the learner reads, if X was a table or a matrix.
    schema: Schema | None = None
    #: All the columns of the X that it was fitted on.
    header: Header = field(default_factory=Header)
    #: With none, the scores stay on the scale that they were trained on.
    curve: Curve | None = None
    #: The log keep rate behind the margin, to which the pilot adds its own if there is one.
    log_rate: float = 0.0
    pilot: Pilot | None = None
    rule: Rule | float = 0.5
    #: None where costs give each row its own cut.
    threshold: float | None = 0.5
    #: What the threshold did on the held-out rows. A bare learner has held none out.
    decision: Decision | None = None
    findings: list[Finding] = field(default_factory=list)
    #: The share of the population's negatives that trained, and the positions of those rows.
    keep_rate: float = 1.0
    sample_indices: Ints = field(default_factory=lambda: np.empty(0, np.intp))
    #: Where the rows came from and how they were read: a file's name, its columns' roles.
    source: Mapping[str, str] = field(default_factory=dict)
    #: The threads of the pilot and the curve.
    n_jobs: int | None = None
    #: A bare learner has none of these, nor has a model of release 0.1.
    population: Deferred[Population] | None = None
    facts: FitFacts | None = None
    held_out: HeldScores | None = None
    #: Each time that it got a new curve, the latest last.
    recalibrations: tuple[Recalibration, ...] = ()

    def probabilities(self, X: Any, trained_keep_rate: Any = None) -> Floats:
        """Both classes' probabilities. `trained_keep_rate` is for `given_scores` alone."""
        if (records := self._few_records(X)) and (trees := self._record_trees):
            few = self._of_records(records, trees)
            return np.array([[1 - p, p] if self.labels.index else [p, 1 - p] for p in few])
        X = self.prepared(X)
        if self.curve is None and (own := self.margin.own_probabilities(X)) is not None:
            return own
        p = self.from_margin(self.margin.logits(X), X, trained_keep_rate)
        return both_columns(p, self.labels.index)

    def _few_records(self, X: Any) -> Sequence[Record] | None:
        """X's rows, if they are best scored one by one."""
        if self.schema is None or self.curve is None:
            return None
        if not self.margin.encodes:
            # A user's learner matches categories in its own way, so a table goes to it as it is.
            return as_records(X) if self.schema.named else None
        if (records := as_records(X)) is not None:
            # Records come from a service, which had better start Numba at once than in mid-flow.
            return records if self.schema.named and len(records) <= _FEW else None
        short = hasattr(X, "iloc") and len(X) <= _FEW
        repaid = short and start_up.repaid_by(_SHORT_TABLE_SECONDS)
        return self.schema.records_in(X) if repaid else None

    def _of_records(self, records: Sequence[Record], trees: PortableTrees) -> list[Any]:
        """The event's probabilities, worked out on numbers and not on arrays."""
        assert self.curve is not None
        rows = trees.schema.record_reader.rows(records, report=True)
        margins = [self.labels.sign * trees.ensemble.margin_of_row(row) for row in rows]
        if self.pilot is not None:
            return list(self.from_margin(np.array(margins), records))
        return [self.curve(margin, self.log_rate) for margin in margins]

    @cached_property
    def _record_trees(self) -> PortableTrees | None:
        with suppress(InputError):
            if isinstance(trees := self.portable(), PortableTrees) and trees.ensemble.is_plain:
                return trees
        return None

    def prepared(self, X: Any) -> Any:
        """X as a user's own learner needs it: in the order of training, and with no new gaps."""
        if self.margin.encodes:
            return X
        if self.header.names is not None and (records := as_records(X)) is not None:
            X = table_of(records, self.header)
        wanted, names = self.header.names, column_names(X)
        if wanted is not None and names is not None and names != wanted:
            position = {name: at for at, name in enumerate(names)}
            for name in () if self.schema is None else self.schema.names:
                if name not in position:
                    raise unknown_column(name, names, "these rows, and the model needs it")
            X = select(X, [position[name] for name in wanted if name in position])
        return self.schema.filled(X) if self.schema and self.margin.needs_typical_values else X

    def event_probability(self, X: Any, trained_keep_rate: Any = None) -> Floats:
        """The event's column of `probabilities`."""
        return np.ascontiguousarray(self.probabilities(X, trained_keep_rate)[:, self.labels.index])

    def from_margin(self, margin: Floats, X: Any, trained_keep_rate: Any = None) -> Floats:
        """The event's probability for rows whose margin is known already."""
        if self.curve is None:
            return np.asarray(expit(margin))
        log_rate = self.log_rates(X)
        if (scores := self.given_scores) is not None:
            rate = scores.rate_or_default(trained_keep_rate)
            log_rate = np.log(read_trained_rates(rate, len(margin)))
        curve, rates = self.curve, np.broadcast_to(log_rate, margin.shape)
        threads = count_threads(self.n_jobs) if len(margin) > 8 * _BLOCK else 1
        return by_blocks(
            lambda part: curve(margin[part], rates[part]), len(margin), _BLOCK, threads
        )

    def log_rates(self, X: Any) -> Rate:
        """The log keep rate behind a learner's margin for each row."""
        if self.pilot is None:
            return self.log_rate
        return self.log_rate + self.pilot.log_rate(X, count_threads(self.n_jobs))

    def flags(self, p: Floats, X: Any) -> Bools:
        """Flag rows, at the one threshold or by the costs in their `cost_columns`."""
        if (lowest := self.lowest_flagged) is not None:
            return p >= lowest
        assert isinstance(self.rule, Costs)
        return flag_by_costs(p, self.rule, X)

    @property
    def lowest_flagged(self) -> float | None:
        """The threshold, except that a bare learner's even odds go to its first class."""
        even = self.decision is None and self.threshold == 0.5
        return math.nextafter(0.5, 1) if even else self.threshold

    def settled(self) -> "FittedModel":
        """The model with its rule, findings and figures for the threshold that it has now.

        One that keeps no held-out scores keeps its old `decision`, so read `current_decision`.
        """
        decision, threshold = self.decision, self.threshold
        if decision is None or threshold is None or threshold == decision.threshold:
            return self
        if (held := self.held_out) is not None:
            decision = decide(Scored.of(held.rows, held.p), threshold)
            decision = replace(decision, pos_label=self.labels.positive)
        findings = [finding for finding in self.findings if finding.code not in THRESHOLD_CODES]
        return replace(self, rule=threshold, decision=decision, findings=findings)

    @property
    def current_decision(self) -> Decision | None:
        """What the present threshold did on the held-out rows, if that is known."""
        decision = self.settled().decision
        return decision if decision and decision.threshold == self.threshold else None

    @property
    def cost_columns(self) -> list[str]:
        """The columns that `flags` reads."""
        return list(rule_columns(self.rule)) if self.threshold is None else []

    @property
    def given_scores(self) -> GivenScores | None:
        """The margin of a calibrator, whose rows are scores and not features."""
        return self.margin if isinstance(self.margin, GivenScores) else None

    def score_column(self, given: str | None) -> str:
        """A calibrator's column of scores in a table."""
        return given or self.source.get("score", "score")

    def trained_rate(self, given: float | str | None) -> float | str:
        """A calibrator's trained keep rate in a table: a number, a column or rates by segment."""
        assert self.given_scores is not None
        named = self.source.get("trained_keep_rate") if given is None else given
        rate: float | str = self.given_scores.rate_or_default(named)
        return rate

    def portable(self) -> Portable | None:
        """The margin in a form that holds no code, if it can be."""
        return self.margin.portable(self.schema)

    @cached_property
    def saved_schema(self) -> Schema | None:
        """The schema that a model file holds. A user's LightGBM has categories of its own there."""
        with suppress(InputError):
            if (learnt := self.portable()) is not None:
                return learnt.schema
        return self.schema

    def on_one_thread(self) -> "FittedModel":
        """The same model, for a process that has one core and only scores."""
        margin = self.margin.on_one_thread()
        return replace(self, margin=margin, n_jobs=1, population=None, held_out=None)

    __getstate__ = fields_alone
