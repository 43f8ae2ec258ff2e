"""Findings about the sample, and about how the learner was trained on it."""

from rareodds._support.findings.finding import Entry

FEW_POSITIVES = Entry(
    code="few_positives",
    severity="warning",
    raised_when=("The rows of a fit, a calibration or an evaluation hold fewer than 100 events."),
    message=(
        "{rows} hold only {events} {events:event|events}, so the figures that rest on them are "
        "uncertain by about ±{uncertainty:.0%} or more."
    ),
    remedy="Read the intervals, not the point values, and add events if you can.",
)

KEPT_EVERYTHING = Entry(
    code="kept_everything",
    severity="info",
    raised_when=("Neither `keep` nor `ratio` is given, and sampling this table would save little."),
    message="Every row was kept, because sampling a table like this saves little.",
    remedy="Set keep or ratio to sample anyway.",
)

NEGATIVES_SET_ASIDE = Entry(
    code="negatives_set_aside",
    severity="info",
    raised_when=(
        "The default budget would keep every row, but the learner's scores are [too "
        "coarse](method.md#coarse-members) to be calibrated without unseen negatives."
    ),
    message=(
        "The learner gives many events a score of exactly 0. So {share:.0%} of the negatives were "
        "left out of training, to calibrate it on."
    ),
    remedy="Nothing need be done. More trees or larger leaves would give finer scores.",
)

UNIFORM_FALLBACK = Entry(
    code="uniform_fallback",
    severity="info",
    raised_when=(
        "No pilot could be used: there are too few events, it ranks no better than chance, it "
        "can't read X, or the learner [can't be given an informed sample](method.md#training)."
    ),
    message="The rows with no event were sampled uniformly, because {reason}.",
    remedy="The predictions are still calibrated. Keep more rows if they lose accuracy.",
)

WEIGHTED_SAMPLE = Entry(
    code="weighted_sample",
    severity="info",
    raised_when="The learner got an informed sample [with weights](method.md#training).",
    message=(
        "{learner} learnt the informed sample with weights of 1 / keep rate. The pilot is no part "
        "of its score, so its constraints and its choice of columns hold."
    ),
    remedy="Nothing need be done.",
)

BLEND_WEIGHTS = Entry(
    code="blend_weights",
    severity="info",
    raised_when="The learner is a [`Blend`](blend.md).",
    message="The blend keeps {kept} of its {kinds} kinds of trees, with these weights: {shares}.",
    remedy="Nothing need be done.",
)

BLEND_OUT_OF_TIME = Entry(
    code="blend_out_of_time",
    severity="info",
    raised_when="A blend's [budget of seconds](blend.md#the-budget) ran out.",
    message=(
        "The blend's budget of {seconds:g} s ran out, so some kinds of trees were cut short or "
        "never tried."
    ),
    remedy="Raise max_seconds for a better model. Without it, the same seed gives the same model.",
)

DISTORTED_IMPORTANCES = Entry(
    code="distorted_importances",
    severity="info",
    raised_when=("The pilot is a term of the score, so the learner holds only part of the model."),
    message=(
        "The informed sample hides what the pilot knew, so the pilot is part of the score, and "
        "{learner}'s own importances don't describe the population."
    ),
    remedy='Use rareodds.explain, which covers the pilot too, or sampling="uniform".',
)

REFIT_NOT_USED = Entry(
    code="refit_not_used",
    severity="info",
    raised_when=(
        "A fit on the whole sample could not be shown to score as the members do, so the model "
        "keeps the members."
    ),
    message=(
        "Fitted on the whole sample, {learner} did not score as it did on the folds: it predicted "
        "{ratio:.2f} times as many events, with a standard error of {error:.0%}. So the model is "
        "{kept}."
    ),
    remedy="Nothing need be done. The fitted learners are in estimators_.",
)

LATEST_ROWS_HELD_OUT = Entry(
    code="latest_rows_held_out",
    severity="info",
    raised_when=(
        "In [a fit with a time](method.md#fits-in-time), the learner recognises rows from their "
        "neighbours in time, and gains little from newer rows."
    ),
    message=(
        "{learner} recognises rows from their neighbours in time, as when a customer's outcome "
        "repeats from month to month. So the model has not learnt from the latest rows, which "
        "were needed to calibrate it."
    ),
    remedy="Nothing need be done. With one row for each event, it could learn from all the rows.",
)

SEPARATION = Entry(
    code="separation",
    severity="warning",
    raised_when=(
        "Only the penalty keeps a term of `Logistic` or `Poisson` finite, as where a category has "
        "no event. Columns of over 50 categories are not checked."
    ),
    message=(
        "Separation in {terms}: some rows are told apart with no error, as where all of a "
        "category's rows in the sample have the same outcome. Only the penalty keeps such a term "
        "finite."
    ),
    quotation="{withheld}",
    remedy=("Pool rare categories, keep more rows, or drop a column that gives the outcome away."),
)

COLLINEAR = Entry(
    code="collinear",
    severity="warning",
    raised_when="Other terms of `Logistic` or `Poisson` explain over 90% of a term's variance.",
    message=(
        "The terms {terms} are collinear: other terms explain over 90% of each. The scores are "
        "sound, but how the effect is shared among these terms is not."
    ),
    quotation="{withheld}",
    remedy="Keep one column of each such set, or combine them.",
)

WILD_VALUES = Entry(
    code="wild_values",
    severity="warning",
    raised_when=(
        "A number's standard deviation is over 25 times its usual distance from the median, so a "
        "few rows set its slope in `Logistic` or `Poisson`."
    ),
    message=(
        "A few values of {terms} lie very far from the rest, and may flatten the slope for all "
        "rows."
    ),
    remedy=("Cap such a column or take its logarithm, and make any filler such as 99999 missing."),
)
