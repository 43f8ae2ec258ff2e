"""What a model's held-out rows promised of its scores, and how surely."""

from dataclasses import dataclass, replace

import numpy as np

from rareodds._core.decision import Decision, Scored
from rareodds._core.drift import Shares, score_weights
from rareodds._core.intervals import Spread, slope_of
from rareodds._core.metrics import logits
from rareodds._core.types import Array
from rareodds._models.fitted import FittedModel

# The events that a model counts as having been calibrated on, if it doesn't say.
_USUAL_EVENTS = 100.0
# From here on, fresh rows of simulated forests had the held-out rows' spread of scores.
_ENOUGH_EVENTS = 200


@dataclass(frozen=True)
class Baseline:
    """None is what the model doesn't know. An error is a standard error in log odds."""

    base_rate: float | None = None
    events: float = _USUAL_EVENTS
    alert_rate: float | None = None
    mean_probability: float | None = None
    score: Shares | None = None
    #: The probabilities' mean square over their squared mean. At a guess, a good model's.
    score_spread: float = 30.0
    #: Of the probabilities of all rows, of those that are flagged, and of the rest.
    level_error: float = _USUAL_EVENTS**-0.5
    flagged_error: float = (_USUAL_EVENTS / 4) ** -0.5
    passed_error: float = (_USUAL_EVENTS / 2) ** -0.5
    #: Observed over predicted events, and the calibration slope. A curve would make both 1.
    level: float = 1.0
    slope: float = 1.0
    slope_error: float = _USUAL_EVENTS**-0.5

    @property
    def is_like_the_model(self) -> bool:
        """On few events the folds' scores spread otherwise than those of the model that ships."""
        return self.events >= _ENOUGH_EVENTS

    @classmethod
    def of(cls, model: FittedModel) -> "Baseline":
        """As much as the model keeps."""
        if model.decision is None:
            return cls()
        baseline = _from_counts(model.decision)
        if (current := model.current_decision) is not None:
            baseline = replace(baseline, alert_rate=current.alert_rate)
        if model.held_out is not None:
            return _from_scores(baseline, Scored.of(model.held_out.rows, model.held_out.p), model)
        fitted = model.curve is not None and model.curve.method != "formula"
        return replace(baseline, mean_probability=baseline.base_rate if fitted else None)


def _error(*counts: float) -> float:
    """Of log odds that rest on these counts. None is taken to be below 1."""
    return float(np.sqrt(sum(1 / max(count, 1) for count in counts)))


def _from_counts(decision: Decision) -> Baseline:
    events = decision.tp + decision.fn
    if not 0 < (base_rate := events / ((events + decision.fp + decision.tn) or 1)) < 1:
        return Baseline()
    return Baseline(
        base_rate=base_rate,
        events=events,
        level_error=_error(events),
        # The false positives were a sample's, and about as many rows as the true ones.
        flagged_error=_error(decision.tp, decision.tp),
        passed_error=_error(decision.fn),
        slope_error=_error(events),
    )


def _from_scores(baseline: Baseline, scored: Scored, model: FittedModel) -> Baseline:
    spread, y, base_rate = Spread(scored.rows), scored.rows.y, scored.ranking.prevalence

    def size(marked: Array) -> float:
        """The independent rows that the marked ones are worth."""
        return float((marked @ spread.weight) ** 2 / (spread.variance(marked) or np.inf))

    def misfit(marked: Array) -> float:
        """How far in log odds the marked rows' probabilities miss their events, up to 1."""
        if not (weight := marked * spread.weight).any():
            return 0.0
        seen, due = logits(np.average([y, scored.p], axis=1, weights=weight))
        return float(min(abs(seen - due), 1))

    mean, square = (float(np.average(p, weights=spread.weight)) for p in (scored.p, scored.p**2))
    # In an extract a few heavy negatives hold much of the predicted events, and add their luck.
    level_change = (y / base_rate - scored.p / (mean or 1)) / scored.ranking.total
    at_knots = score_weights(scored.p, spread.weight, base_rate)[0]
    baseline = replace(
        baseline,
        base_rate=base_rate,
        events=size(1.0 * y),
        mean_probability=mean,
        level=base_rate / (mean or base_rate),
        score_spread=square / (mean**2 or 1),
        score=Shares(at_knots / at_knots.sum(), size(np.ones(len(y)))),
        level_error=max(_error(size(1.0 * y)), float(np.sqrt(spread.variance(level_change)))),
    )
    if model.threshold is not None:
        flagged = 1.0 * scored.flags(model.threshold)
        tp, fp, fn = size(flagged * y), size(flagged * ~y), size((1 - flagged) * y)
        baseline = replace(
            baseline,
            flagged_error=float(np.hypot(_error(tp, fp), misfit(flagged))),
            passed_error=float(np.hypot(_error(fn), misfit(1 - flagged))),
        )
    slope, error = slope_of(scored)
    # A slope that a new level has left as it was may be the very fault to watch for.
    if model.recalibrations and model.recalibrations[-1].method == "level":
        slope = 1.0 if np.isfinite(slope) else slope
    return baseline if np.isnan(slope) else replace(baseline, slope=slope, slope_error=error)
