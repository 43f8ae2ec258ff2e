"""Findings about a fit's calibration curve, and about the events that the model predicts."""

from dataclasses import replace

from rareodds._support.findings.finding import Entry

EVENTS_OFF_WITH_CURVE = Entry(
    code="level_off",
    severity="warning",
    raised_when=(
        "[The self-check](method.md#the-self-check) finds that the model predicts clearly too "
        "many or too few events, although a curve was fitted."
    ),
    message=(
        "On held-out rows the model predicts {ratio:.2f} times the events that happened, with a "
        "standard error of {error:.0%}. The likely cause is that {cause}."
    ),
    remedy="Recalibrate it on other rows, or use another learner.",
    outdated_by="recalibration",
)

EVENTS_OFF_WITH_FORMULA = Entry(
    code="level_off",
    severity="warning",
    raised_when='It finds the same under `calibration="formula"`.',
    message=(
        "On held-out rows the model predicts {ratio:.2f} times the events that happened, with a "
        "standard error of {error:.0%}. The likely cause is that {cause}."
    ),
    remedy='Use calibration="auto".',
    outdated_by="recalibration",
)

EVENTS_OFF_IN_LOGISTIC = replace(
    EVENTS_OFF_WITH_FORMULA,
    raised_when="It finds the same in `Logistic`, which gets the formula by default too.",
    remedy=(
        'Fit it again with calibration="platt" (--calibration platt), which sets the intercept by '
        "the held-out rows. Or recalibrate it on other rows."
    ),
)

CLASS_WEIGHTS = Entry(
    code="class_weights",
    severity="warning",
    raised_when=("It finds that under the formula, and the learner is off on its own sample too."),
    message=(
        "On held-out rows the model predicts {ratio:.2f} times the events that happened, with a "
        "standard error of {error:.0%}. The likely cause is that the learner weights the classes "
        "or resamples them itself, or gives scores that are no probabilities: it is off on its "
        "own sample too."
    ),
    remedy=('Use calibration="auto", or remove any class weights: sampling does their job.'),
    outdated_by="recalibration",
)

SLOPE_OFF_WITH_FORMULA = Entry(
    code="formula_not_enough",
    severity="warning",
    raised_when=(
        "Under the formula, the held-out calibration slope's interval lies wholly outside 0.9 to "
        "1.1."
    ),
    message=(
        "The calibration slope is {slope:.2f} (95% interval {low:.2f} to {high:.2f}), so the "
        "scores are too {fault}. The formula moves the intercept alone and can't mend that."
    ),
    remedy='Recalibrate, with the method "auto".',
    outdated_by="recalibration",
)

LOGISTIC_RESCALED = Entry(
    code="logistic_rescaled",
    severity="info",
    raised_when=(
        "The same happens to `Logistic` under its default calibration, or to `Poisson`. It then "
        "gets a straight line in place of the formula."
    ),
    message=(
        "On held-out rows the calibration slope was {slope:.2f} (95% interval {low:.2f} to "
        "{high:.2f}), so the scores were too {fault}. All the coefficients have been rescaled by "
        "one factor to mend that."
    ),
    remedy=(
        "For the coefficients as they were fitted, fit the learner by itself, or give a classifier "
        'calibration="formula".'
    ),
    outdated_by="recalibration",
)

COARSE_SCORES = Entry(
    code="coarse_scores",
    severity="warning",
    raised_when=(
        "The members gave over a tenth of their held-out events a score of 0, and [their average "
        "can't be calibrated](method.md#coarse-members): you asked for `keep=1` or an isotonic "
        "curve, or there are very few negatives."
    ),
    message=(
        "The folds' models gave {share:.0%} of their held-out events a score of exactly 0. That "
        "is too coarse to calibrate their average: its high probabilities may be too low, and its "
        "low ones too high."
    ),
    remedy=(
        "Leave keep and calibration at their defaults, or give the learner more trees, more "
        "neighbours or larger leaves."
    ),
    outdated_by="recalibration",
)

SEPARABLE_SCORES = Entry(
    code="separable_scores",
    severity="warning",
    raised_when="Every held-out event scores above every held-out negative.",
    message=(
        "Every held-out event scores above every other row, so the data can't say how steep the "
        "curve is. It stays finite only by being held toward the formula."
    ),
    remedy="Check for a feature that gives the outcome away, or calibrate on more rows.",
    outdated_by="recalibration",
)

NOT_CALIBRATED = Entry(
    code="looks_uncorrected",
    severity="warning",
    raised_when=(
        'A model that was fitted on a sample with `calibration="none"` is reported on or monitored.'
    ),
    message=(
        "The model was fitted with no calibration, so its scores are not the population's "
        "probabilities: their odds are about {factor:.3g} times too high."
    ),
    remedy="Fit it with the default calibration, or recalibrate it.",
)
