"""Collecting a sample in one pass, in little more memory than it takes in the end."""

from dataclasses import dataclass

import pyarrow as pa

from rareodds._features import frames
from rareodds._sampling.plan import PROBE_ROWS, Candidates, Sample, SamplingPlan
from rareodds._sampling.priority_reservoir import PriorityReservoir
from rareodds._support.types import Bools, Floats, Ints

# Dropping rows copies the others, so it waits until the sample has grown by this share.
_SLACK_SHARE = 0.4
# A small sample waits for this many new rows, which take little memory in any case.
_LEAST_NEW_ROWS = 20_000


@dataclass(frozen=True)
class _CandidateBatch:
    """Some candidates with their features, prioritized as the plan says."""

    plan: SamplingPlan
    candidates: Candidates
    X: pa.Table

    def priority(self) -> Floats:
        return self.plan.priority(self.candidates)

    def always_kept(self) -> Bools:
        return self.plan.is_event_or_spare(self.candidates)

    def take(self, index: Ints) -> "_CandidateBatch":
        if len(index) == len(self.X):
            return self
        return _CandidateBatch(self.plan, self.candidates.take(index), self.X.take(index))


class Reservoir:
    """Collects a plan's sample from a stream of candidates, and drops the others on the way."""

    def __init__(self, plan: SamplingPlan) -> None:
        self._plan = plan
        self._reservoir: PriorityReservoir[_CandidateBatch] = PriorityReservoir(
            capacity=plan.kept + PROBE_ROWS,
            slack=max(_SLACK_SHARE * plan.size, _LEAST_NEW_ROWS),
        )

    @property
    def priority_cutoff(self) -> float:
        """The priority cutoff so far. No negative above it can still train or be a probe row."""
        return self._reservoir.cutoff

    def add(self, candidates: Candidates, X: pa.Table) -> None:
        """Take in those of the candidates that can still be kept."""
        self._reservoir.add(_CandidateBatch(self._plan, candidates, X))

    def sample(self) -> Sample:
        """Make the final choice, which empties the reservoir."""
        batches = self._reservoir.kept()
        self._reservoir.clear()
        candidates = Candidates.joined([batch.candidates for batch in batches])
        X = pa.concat_tables(batch.X for batch in batches)
        return self._plan.sample(
            candidates, lambda chosen: frames.take(X, chosen), self._reservoir.cutoff
        )
