"""What a model's old scores tell of fresh labelled rows, which a new curve can't mend."""

import numpy as np

from rareodds._models.fitted import FittedModel
from rareodds._models.fitting import diagnosis
from rareodds._models.recalibrating.agreement import Agreement
from rareodds._models.recalibrating.exposure_unit import (
    counts_show_new_unit,
    factor_text,
    held_out_exposure,
    is_factor_of_unit,
)
from rareodds._models.recalled_roles import extract_error, is_factor_of_extract
from rareodds._support.findings.catalogue import worded_for
from rareodds._support.findings.finding import Finding
from rareodds._support.findings.recalibration import (
    LOOKS_SAMPLED,
    MAY_BE_SAMPLED,
    OLD_SCORES_REVERSED,
    OLD_SCORES_UNRELATED,
    OLD_SCORES_WEAK,
    RECALIBRATED_IN_OTHER_UNIT,
)

# Scores whose calibration slope is below this have lost much of what they knew.
_WEAK_SLOPE = 0.7
# Scores that keep less than this share of their lead over chance have lost nearly all.
_LEAST_SHARE_KEPT = 0.2
# A difference of so many standard errors is no luck.
_SURE_STANDARD_ERRORS = 3
# A difference of fewer standard errors than this may well be luck.
_LIKELY_STANDARD_ERRORS = 2
# With fewer events, the slope's standard error is itself a guess.
_MIN_EVENTS_FOR_SLOPE = 20
# The odds of an event seldom grow by this factor, but sampling the negatives often raises them so.
_ODDS_FACTOR_OF_SAMPLE = 3.0
# They do grow by this one, so the rows' factor must be clearly larger.
_ODDS_FACTOR_OF_GROWTH = 2.0
# From this factor on, a forgotten keep rate would do real harm.
_ODDS_FACTOR_WORTH_SAYING = 1.5
# With n events, the negatives are a whole multiple of them by chance once in n times.
_MIN_EVENTS_FOR_BALANCE = 100


def about_ranking(model: FittedModel, old: Agreement) -> list[Finding]:
    """Say if the old predictions rank the fresh rows backwards, not at all, or badly."""
    labels = model.scoring.labels
    reversed_entry = worded_for(labels.family, OLD_SCORES_REVERSED)
    findings = diagnosis.scores_reversed(
        old.auc, max(round(old.events), 1), labels.positive, reversed_entry
    )
    if findings:
        return findings

    slope, standard_error = old.slope()
    is_clearly_below_one = slope + _SURE_STANDARD_ERRORS * standard_error < 1
    has_enough_events = old.rows.positives >= _MIN_EVENTS_FOR_SLOPE
    is_weak = slope < _WEAK_SLOPE and is_clearly_below_one and has_enough_events
    held_out = model.training.held_out
    if held_out is None:
        # Nothing says how well the model once ranked, but its predictions claim a slope of 1.
        is_unrelated = is_weak and slope < _LEAST_SHARE_KEPT
    else:
        is_unrelated = _has_lost_its_lead(old, Agreement.of(held_out.rows, held_out.p))
    if not (is_unrelated or is_weak):
        return []
    entry = worded_for(labels.family, OLD_SCORES_UNRELATED if is_unrelated else OLD_SCORES_WEAK)
    return [entry.finding(slope=slope, auc=old.auc, gini=2 * old.auc - 1)]


def _has_lost_its_lead(now: Agreement, held_out: Agreement) -> bool:
    """Whether an AUC is clearly below that of the held-out rows, and next to chance's."""
    error = now.auc_error
    least_fall = _SURE_STANDARD_ERRORS * np.hypot(error, held_out.auc_error)
    for auc, old_auc in zip(now.aucs, held_out.aucs, strict=True):
        least_lead = max(_LEAST_SHARE_KEPT * (old_auc - 0.5), _LIKELY_STANDARD_ERRORS * error)
        if old_auc - auc > least_fall and auc - 0.5 < least_lead:
            return True
    return False


def about_sampling(model: FittedModel, old: Agreement, negatives: int) -> list[Finding]:
    """Say if rows that have no keep rate look like a sample. They have so many `negatives`."""
    factor, events = old.factor, old.rows.positives
    # The logarithm of a count of n events has a standard error of 1 / sqrt(n).
    least_factor = factor / np.exp(_LIKELY_STANDARD_ERRORS / np.sqrt(old.events))
    if not (factor > _ODDS_FACTOR_WORTH_SAYING and least_factor > 1):
        return []

    is_too_high = factor > _ODDS_FACTOR_OF_SAMPLE and least_factor > _ODDS_FACTOR_OF_GROWTH
    # Samples are often drawn with so many negatives for each event.
    is_balanced = events >= _MIN_EVENTS_FOR_BALANCE and negatives > 0 and negatives % events == 0
    entry = LOOKS_SAMPLED if is_too_high or is_balanced else MAY_BE_SAMPLED
    return [worded_for(model.scoring.labels.family, entry).finding(factor=factor)]


def about_exposure(model: FittedModel, old: Agreement) -> list[Finding]:
    """Say if the rows have an exposure, and it looks to be in another unit than the model's."""
    usual, rows = held_out_exposure(model), old.rows
    if usual is None or rows.exposure is None:
        return []
    factor = float(np.average(rows.exposure, weights=rows.population_weight())) / usual
    has_new_unit = counts_show_new_unit(factor, old.events, expected=old.events / old.factor)
    if has_new_unit is None:
        has_new_unit = is_factor_of_unit(factor)
    return [RECALIBRATED_IN_OTHER_UNIT.finding(factor=factor_text(factor))] if has_new_unit else []


def refuse_if_extract(model: FittedModel, old: Agreement) -> None:
    """Refuse rows that were taken for the population, if they look like the training extract."""
    # An exposure in a larger unit raises the events over the expected ones too.
    is_like_extract = is_factor_of_extract(model, old.sampling_factor, old.events)
    if is_like_extract and not about_exposure(model, old):
        raise extract_error(model, old.in_words())
