"""Training a learner on a sample, with a held-out score for as many rows as is cheap."""

from dataclasses import dataclass, replace
from functools import cached_property
from numbers import Integral

import numpy as np
from scipy.special import expit

from rareodds._core.averaging import own_levels
from rareodds._core.curve import HeldOut
from rareodds._core.draws import by_key, generator
from rareodds._core.errors import InputError
from rareodds._core.labels import Labels
from rareodds._core.rows import Rows
from rareodds._core.sampling import hardness
from rareodds._core.splits import Split, held_out_splits
from rareodds._core.types import Bools, Floats, Ints, Rate
from rareodds._features.schema import Schema
from rareodds._features.value_counts import SampleCounts
from rareodds._learners.protocol import (
    SCARCE,
    Folds,
    Learner,
    LearnerFit,
    Member,
    Route,
    TrainingSet,
)
from rareodds._sampling.settings import Settings
from rareodds._sampling.sieve import PROBE, Sample

# With plenty of positives, one split holds out this many, enough for a curve, or else a tenth.
_HELD_POSITIVES = 600
# Only the latest rows can be held out, so there is one split and it takes more.
_SHARE_IN_TIME = 0.2
# Fewer discarded rows than this say too little of how the members disagree.
_LEAST_PROBES = 50


@dataclass(frozen=True)
class Probe:
    """Some negatives that every member has scored."""

    index: Ints
    #: Members by rows.
    margins: Floats
    #: What has been taken off each member's held-out scores.
    levels: Floats

    @classmethod
    def of(cls, sample: Sample, members: list[Member]) -> "Probe":
        """Score discarded rows, if there are enough."""
        index = np.flatnonzero(sample.probes)
        if len(index) < _LEAST_PROBES:
            negatives = np.flatnonzero(~sample.rows.y)
            index = negatives[:: len(negatives) // PROBE + 1]
        margins = np.array([member(index) for member in members])
        weight = sample.rows.thinned(sample.rate).take(index).population_weight()
        return cls(index, margins, own_levels(margins, weight))


@dataclass(frozen=True, kw_only=True)
class Trained:
    """A learner's fit on a sample, and the scores of the rows held out from its members."""

    sample: Sample
    learner: Learner
    training: TrainingSet
    fit: LearnerFit
    #: For each row of the sample: whether it has a held-out score, and that score.
    held: Bools
    margin: Floats
    #: With several members, how they differ.
    probe: Probe | None = None

    @property
    def has_pilot_term(self) -> bool:
        """Whether the scores depend on the keep rates, so that the pilot must ship with them."""
        return self.sample.pilot is not None and self.learner.route is Route.PILOT_TERM

    @cached_property
    def log_upstream(self) -> float:
        """The log of the overall rate at which the rows were sampled before they came."""
        return float(np.log(self.sample.rows.overall_keep_rate()))

    @property
    def log_overall(self) -> float:
        """The log of the overall keep rate, upstream and here."""
        return float(np.log(self.sample.share)) + self.log_upstream

    @cached_property
    def unseen(self) -> tuple[Ints, Rows]:
        """Some held-out negatives that no fit has trained on, nor on any row of their group.

        Returns their positions, and the rows with the keep rates at which they were chosen.
        """
        sample = self.sample
        unseen = self.held & ~sample.trains & (sample.probes | (sample.pilot is None))
        if (groups := sample.rows.groups) is not None:
            unseen &= ~np.isin(groups, groups[sample.trains])
        index = np.flatnonzero(unseen)
        rate = (sample.inclusion_probability if sample.pilot is None else sample.rate)[index]
        if len(index) > PROBE:
            # Most of a uniform sample's rows are too easy to show a gap, so prefer the hard ones.
            p = expit(self.margin[index] + self.log_overall) + 1e-300
            chance = np.minimum(1, hardness(p, p.mean()) * PROBE / len(index))
            chosen = by_key(sample.index[index], "check", 0) < chance
            index, rate = index[chosen], (rate * chance)[chosen]
        return index, sample.rows.take(index).thinned(rate)

    def held_out(self, chosen: Bools | Ints) -> HeldOut:
        """The held-out scores of some rows, with what makes them stand for the population.

        Keep rates may be an offset of the likelihood only if the curve has a term for them.
        Otherwise the pilot may know what the score doesn't, and they must be weights.
        """
        sample = self.sample
        rows, weight = sample.rows.take(chosen), self._weight[chosen]
        log_kept: Rate
        if self.has_pilot_term:
            log_kept = np.log(sample.rate[chosen]) + self.log_upstream
        else:
            rate = sample.inclusion_probability if sample.pilot is None else sample.close_rate
            overall = 1 / np.mean(1 / rate[self._calibrates & ~sample.rows.y])
            weight = np.where(rows.y, 1.0, overall / rate[chosen]) * weight
            log_kept = float(np.log(overall)) + self.log_upstream
        return HeldOut(
            y=rows.y,
            margin=self.margin[chosen],
            weight=weight,
            log_trained=log_kept if self.has_pilot_term else self.log_overall,
            log_kept=log_kept,
            bounded=self.fit.margin.bounded,
        )

    def for_curve(self) -> HeldOut:
        """The held-out scores that the curve is fitted on."""
        return self.held_out(self.held & self._calibrates)

    @cached_property
    def _calibrates(self) -> Bools:
        """An informed sample has spare rows under some rules only, and none may move the curve."""
        sample = self.sample
        if sample.pilot is None:
            return np.ones(len(self.held), bool)
        return sample.trains if self.has_pilot_term else sample.trains | sample.probes

    @cached_property
    def _weight(self) -> Floats:
        weight = self.sample.rows.training_weight()
        return np.ones(len(self.held)) if weight is None else weight


def train(
    learner: Learner,
    sample: Sample,
    labels: Labels,
    schema: Schema | None,
    counts: SampleCounts | None,
    settings: Settings,
) -> Trained:
    """Fit the learner, and score the held-out rows."""
    rows = sample.rows
    weight, offset = rows.training_weight(), None
    if weight is not None and not learner.takes_weights:
        raise InputError(
            f"{learner.name} takes no sample weights, which sample_weight and keep rates that "
            "differ by row both need.",
            "Use a learner that does.",
        )
    # Where fewer negatives were kept than on average, events look that much more likely.
    thinner = sample.share / sample.rate
    if sample.pilot is not None and learner.route is Route.OFFSETS:
        offset = np.log(thinner)
    elif sample.pilot is not None and learner.route is Route.WEIGHTS:
        weight = np.where(rows.y, 1.0, thinner) * (1.0 if weight is None else weight)
    splits = sample.splits or plan_splits(learner, sample, labels, counts, settings)
    _refuse_one_class(splits, sample)
    training = TrainingSet(
        X=sample.X,
        y=rows.y,
        labels=labels,
        schema=schema,
        trains=sample.trains,
        splits=splits,
        weight=weight,
        offset=offset,
        in_time=rows.time is not None,
        population_weight=rows.thinned(sample.rate).population_weight(),
        counts=counts,
        drawn_from=rows.positives + round((sample.trains & ~rows.y).sum() / sample.share),
        log_keep_rate=float(np.log(sample.share * rows.overall_keep_rate())),
        groups=rows.groups,
    )
    settings.progress(f"training on {int(sample.trains.sum()):,} rows")
    fit = learner.fit(training)
    margin, held = np.zeros(len(rows)), np.zeros(len(rows), bool)
    probe = Probe.of(sample, fit.members) if len(splits) > 1 else None
    levels = [0.0] if probe is None else probe.levels
    for member, level, split in zip(fit.members, levels, splits, strict=True):
        margin[split.held] = member(np.flatnonzero(split.held)) - level
        held |= split.held
    if np.isnan(margin).any():
        raise InputError("The estimator gave NaN scores.", "Check its features and parameters.")
    return Trained(
        sample=sample,
        learner=learner,
        training=training,
        fit=fit,
        held=held,
        margin=margin,
        probe=probe,
    )


def plan_splits(
    learner: Learner,
    sample: Sample,
    labels: Labels,
    counts: SampleCounts | None,
    settings: Settings,
) -> list[Split]:
    """Choose the splits that give held-out scores."""
    # A part is hidden from a member as a whole, so it is held out as a group would be.
    rows = sample.rows if counts is None else replace(sample.rows, groups=counts.part)
    usual = Folds(4, 0.25, settings.seed)
    if rows.positives > SCARCE:
        usual = Folds(1, max(0.1, _HELD_POSITIVES / rows.positives), settings.seed)
    folds = learner.folds(usual)
    # With nothing to sample or calibrate, the model is the one that the learner fits by itself.
    plain = sample.share == 1 and settings.calibration == "none"
    independent = rows.groups is None and rows.time is None
    if plain and independent and (own := learner.own_splits(rows, labels, folds.seed)):
        return own
    if isinstance(settings.cv, Integral):
        folds = replace(folds, count=int(settings.cv), share=1 / int(settings.cv))
    count = min(folds.count, folds.most or folds.count)
    share = folds.share if rows.time is None else _SHARE_IN_TIME
    rng = generator(folds.seed, "folds")
    spare = np.where(sample.probes, 1, 2) * ~sample.trains
    return held_out_splits(rows, count, share, rng, settings.gap_for(rows), spare)


def _refuse_one_class(splits: list[Split], sample: Sample) -> None:
    y = sample.rows.y[sample.trains]
    if not all(split.take(sample.trains).has_both_classes(y) for split in splits):
        raise InputError(
            f"The sample keeps {int((~y).sum()):,} negative(s), which is too few to split.",
            "Raise keep or ratio.",
            cli="Raise --keep or --ratio.",
        )
