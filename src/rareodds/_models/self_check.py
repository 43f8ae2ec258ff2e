"""Measuring the model that ships against the held-out scores that it was calibrated on."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from rareodds._core.curve import Curve, HeldOut
from rareodds._core.intervals import Spread
from rareodds._core.results import Finding
from rareodds._core.rows import Rows
from rareodds._core.sampling import spread_of_each
from rareodds._core.threads import dot
from rareodds._core.types import Floats, Ints
from rareodds._features import frames
from rareodds._models.training import Trained
from rareodds._sampling.settings import Settings

#: The codes of the findings that a model predicts too many or too few events.
CLASS_WEIGHTS, LEVEL_OFF = "class_weights", "level_off"

# A refit ships only if its level is shown to be this near to the members'.
_SAME_LEVEL = 0.04
# A gap is reported if it is beyond this factor, and beyond so many standard errors.
_TOLERATED, _ERRORS = 1.15, 2.6
# With fewer rows, a standard error is itself a guess.
_LEAST_ROWS = 50
# The rows of each class on which a refit is compared with a member that also learnt them.
_SEEN_ROWS = 750
# Where members gave more of the events a score of 0, simulated forests had slopes of 1.15 and more.
_MOST_EVENTS_AT_ZERO = 0.2


@dataclass(frozen=True)
class Gap:
    """The log of a ratio of two sums over the same rows, and its variance."""

    log_ratio: float = 0.0
    variance: float = 0.0

    @classmethod
    def of(cls, first: Floats, second: Floats, rows: Rows) -> "Gap":
        """Weigh the rows to the population. Too few rows show no gap."""
        weight = rows.population_weight()
        top, bottom = float(dot(weight, first)) + 1e-300, float(dot(weight, second)) + 1e-300
        if len(rows) < _LEAST_ROWS:
            return cls()
        return cls(
            float(np.log(top / bottom)), Spread(rows).variance(first / top - second / bottom)
        )

    def __add__(self, other: "Gap") -> "Gap":
        return Gap(self.log_ratio + other.log_ratio, self.variance + other.variance)

    def of_whole(self, share: float) -> "Gap":
        """The gap in a sum of which this one's rows make up a `share`."""
        whole = 1 + share * (self.ratio - 1) + 1e-300
        return Gap(float(np.log(whole)), self.variance * (share * self.ratio / whole) ** 2)

    @property
    def ratio(self) -> float:
        """The ratio itself."""
        return float(np.exp(self.log_ratio))

    @property
    def at_most(self) -> float:
        """The size of the gap, plus one standard error."""
        return abs(self.log_ratio) + float(np.sqrt(self.variance))

    @property
    def clear(self) -> bool:
        """Whether it matters, and is beyond sampling error."""
        return bool(abs(self.log_ratio) > max(np.log(_TOLERATED), _ERRORS * np.sqrt(self.variance)))


def refit_differs(trained: Trained, curve: Curve) -> Finding | None:
    """Say if the fit on the whole sample can't be shown to score as the members do.

    It is compared with them on rows that are new to both, and on rows that both have learnt.
    """
    sample, refit = trained.sample, trained.fit.refit
    if refit is None:
        return None

    def gap(index: Ints, rows: Rows, members: Floats) -> Gap:
        margin = refit.logits(frames.take(sample.X, index))
        log_rate = trained.held_out(index).log_trained
        return Gap.of(curve(margin, log_rate), curve(members, log_rate), rows)

    seen, members = _seen_rows(trained)
    gaps = [gap(seen, sample.rows.thinned(sample.rate).take(seen), members)]
    if len(new := trained.unseen[0]):
        gaps.append(gap(*trained.unseen, trained.margin[new]))
    worst = max(gaps, key=lambda each: each.at_most)
    if worst.at_most <= _SAME_LEVEL:
        return None
    count = len(trained.fit.members)
    ships = "the one that was calibrated" if count == 1 else f"the average of those {count}"
    return Finding(
        "refit_not_used",
        "info",
        f"Fitted on the whole sample, {trained.learner.name} did not score as it did on the folds: "
        f"it predicted {worst.ratio:.2f} times as many events, give or take "
        f"{np.sqrt(worst.variance):.0%}. So the model is {ships}.",
        "None is needed. The fitted learners are in estimators_.",
    )


def level(trained: Trained, estimate: Floats, shipped: Floats, settings: Settings) -> list[Finding]:
    """Warn if the model predicts clearly more or fewer events than there are.

    The held-out `estimate` is set against the events, and the `shipped` probabilities of the
    `unseen` rows against that estimate.
    """
    sample = trained.sample
    rows, held = sample.population, trained.held
    held_out = Gap.of(estimate[held], rows.y[held].astype(float), rows.take(held))
    new, new_rows = trained.unseen
    # Those rows are negatives, which hold next to none of a sharp model's predicted events.
    on_negatives = Gap.of((estimate * ~rows.y)[held], estimate[held], rows.take(held)).ratio
    as_shipped = Gap.of(shipped, estimate[new], new_rows).of_whole(on_negatives)
    if not (total := held_out + as_shipped).clear:
        return []
    code, remedy = LEVEL_OFF, 'Use calibration="auto".'
    if abs(as_shipped.log_ratio) > abs(held_out.log_ratio):
        cause = "the learner that ships differs from those that were fitted on the folds"
    elif settings.fits_curve:
        cause = "its scores are too extreme or too coarse for a smooth curve"
    elif _own_level(trained).clear:
        code = CLASS_WEIGHTS
        cause = (
            "the learner weights the classes or resamples them itself, or gives scores that are "
            "no probabilities: it is off on its own sample too"
        )
        remedy = 'Use calibration="auto", or remove any class weights: sampling does their job.'
    else:
        cause = "its scores are too bold or too timid, which the formula can't mend"
        cause += ", or the base rate has moved" * trained.training.in_time
    if settings.fits_curve:
        remedy = "Recalibrate it on other rows with Calibrator, or use another learner."
    message = (
        f"On held-out rows the model predicts {total.ratio:.2f} times the events that happened, "
        f"give or take {np.sqrt(total.variance):.0%}. The likely cause is that {cause}."
    )
    return [Finding(code, "warning", message, remedy)]


def coarseness(held: HeldOut) -> list[Finding]:
    """Warn if single members' scores are too coarse to give a curve for their average."""
    at_zero = float(np.mean(np.isneginf(held.margin[held.y])))
    if at_zero <= _MOST_EVENTS_AT_ZERO:
        return []
    message = (
        f"The folds' models gave {at_zero:.0%} of their held-out events a score of exactly 0. "
        "That is too coarse to calibrate their average: its high probabilities may be too low, "
        "and its low ones too high."
    )
    remedy = "Give the learner more trees, more neighbours or larger leaves."
    return [Finding("coarse_scores", "warning", message, remedy)]


def _seen_rows(trained: Trained) -> tuple[Ints, Floats]:
    """Some rows that trained, each with the score of one member that learnt from it."""
    training = trained.training
    learnt = np.array([split.train & training.trains for split in training.splits])
    index = np.flatnonzero(learnt.any(axis=0))
    index = index[spread_of_each(training.y[index], _SEEN_ROWS)]
    # The members take turns.
    turn = (np.arange(len(learnt))[:, None] + np.arange(len(index))) % len(learnt)
    chosen, margin = np.argmax(learnt[:, index] * (turn + 1), axis=0), np.zeros(len(index))
    for number in np.unique(chosen):
        margin[chosen == number] = trained.fit.members[number](index[chosen == number])
    return index, margin


def _own_level(trained: Trained) -> Gap:
    """A learner that leaves the classes alone predicts as many events as its sample holds."""
    training, sample = trained.training, trained.sample
    index = np.flatnonzero(trained.held & sample.trains)
    offset = 0.0 if training.offset is None else training.offset[index]
    weight = None if training.weight is None else training.weight[index]
    rows = Rows(training.y[index], weight)
    return Gap.of(expit(trained.margin[index] + offset), rows.y.astype(float), rows)
