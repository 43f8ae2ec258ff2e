"""Training a learner on a sample, with a held-out score for as many rows as is cheap."""

from dataclasses import dataclass, replace
from functools import cached_property
from numbers import Integral

import numpy as np

from rareodds._core.curve import HeldOut
from rareodds._core.draws import generator
from rareodds._core.errors import InputError
from rareodds._core.labels import Labels
from rareodds._core.splits import Split, held_out_splits
from rareodds._core.types import Bools, Floats, Ints
from rareodds._features import frames
from rareodds._features.schema import Schema
from rareodds._learners.protocol import Folds, Learner, LearnerFit, TrainingSet
from rareodds._sampling.settings import Settings
from rareodds._sampling.sieve import Sample

# Up to this many positives, holding some out for good would cost more than four fits do.
_SCARCE = 3000
# Beyond that, one split holds out this many, which is enough for a curve, or else a tenth.
_HELD_POSITIVES = 600
# Only the latest rows can be held out, so there is one split and it takes more.
_SHARE_IN_TIME = 0.2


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

    @property
    def offsets(self) -> bool:
        """Whether the keep rates went in as offsets, so that the scores don't depend on them."""
        return self.training.offset is not None

    @property
    def is_ensemble(self) -> bool:
        """Whether what ships is the average of several members."""
        return self.fit.averaged and len(self.fit.members) > 1

    @cached_property
    def log_upstream(self) -> float:
        """The log of the overall rate at which the rows were sampled before they came."""
        return float(np.log(self.sample.rows.overall_keep_rate()))

    @property
    def log_overall(self) -> float:
        """The log of the overall keep rate, upstream and here."""
        return float(np.log(self.sample.share)) + self.log_upstream

    @cached_property
    def unseen(self) -> tuple[Ints, Floats]:
        """The held-out negatives that no member trained on, and their scores as they would ship."""
        sample = self.sample
        # Another member may have trained on the group of such a row.
        shared = sample.rows.groups is not None and self.is_ensemble
        index = np.flatnonzero(self.held & ~sample.trains & (not shared))
        if not self.is_ensemble or not len(index):
            return index, self.margin[index]
        return index, self.fit.margin.logits(frames.take(sample.X, index))

    def held_out(self, chosen: Bools | Ints) -> HeldOut:
        """The held-out scores of some rows."""
        log_kept = np.log(self.sample.rate[chosen]) + self.log_upstream
        weight = self.training.weight
        return HeldOut(
            y=self.sample.rows.y[chosen],
            margin=self.margin[chosen],
            weight=None if weight is None else weight[chosen],
            log_trained=self.log_overall if self.offsets else log_kept,
            log_kept=log_kept,
            bounded=self.fit.margin.bounded,
        )


def train(
    learner: Learner, sample: Sample, labels: Labels, schema: Schema | None, settings: Settings
) -> Trained:
    """Fit the learner, and score the held-out rows."""
    rows = sample.rows
    weight = rows.training_weight()
    if weight is not None and not learner.takes_weights:
        raise InputError(
            f"{learner.name} takes no sample weights, which sample_weight and keep rates that "
            "differ by row both need.",
            "Use a learner that does.",
        )
    splits = sample.splits or plan_splits(learner, sample, labels, settings)
    _refuse_one_class(splits, sample)
    offset = None
    if learner.takes_offsets and sample.pilot is not None:
        # Where fewer negatives were kept than on average, events look that much more likely.
        offset = -np.log(sample.rate / sample.share)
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
    )
    settings.progress(f"training on {int(sample.trains.sum()):,} rows")
    fit = learner.fit(training)
    margin, held = np.zeros(len(rows)), np.zeros(len(rows), bool)
    for member, split in zip(fit.members, splits, strict=True):
        margin[split.held] = member(np.flatnonzero(split.held))
        held |= split.held
    if np.isnan(margin).any():
        raise InputError("The estimator gave NaN scores.", "Check its features and parameters.")
    return Trained(
        sample=sample, learner=learner, training=training, fit=fit, held=held, margin=margin
    )


def plan_splits(
    learner: Learner, sample: Sample, labels: Labels, settings: Settings
) -> list[Split]:
    """Choose the splits that give held-out scores."""
    rows = sample.rows
    usual = Folds(4, 0.25, settings.seed)
    if rows.positives > _SCARCE:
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
    return held_out_splits(rows, count, share, rng, settings.gap_for(rows), ~sample.trains)


def _refuse_one_class(splits: list[Split], sample: Sample) -> None:
    y = sample.rows.y[sample.trains]
    if not all(split.take(sample.trains).has_both_classes(y) for split in splits):
        raise InputError(
            f"The sample keeps {int((~y).sum()):,} negative(s), which is too few to split.",
            "Raise keep or ratio.",
            cli="Raise --keep or --ratio.",
        )
