"""Findings about the rows on which a model is recalibrated.

Those that say "is forced" are refusals, and become findings only if the user insists.
"""

from rareodds._support.findings.finding import Entry

RECALIBRATED_ON_DRIFT = Entry(
    code="inputs_moved",
    severity="warning",
    raised_when="Columns have drifted in the rows of a recalibration.",
    message=(
        "In the recalibration's rows these columns have drifted: {columns}. If that is a fault, "
        "the new curve builds it in, and will be wrong once the fault is mended."
    ),
    remedy="Run `rareodds monitor` on those rows to see how.",
    outdated_by="recalibration",
)

RECALIBRATED_ON_TRAINING_ROWS = Entry(
    code="judged_on_training_rows",
    severity="warning",
    raised_when="A recalibration is forced on rows that include those which trained the model.",
    message=(
        "These rows seem to include ones that trained the model. Its scores are too good on those, "
        "so a curve and a threshold from them won't hold on new rows."
    ),
    remedy="Recalibrate on rows that the model has not seen.",
    outdated_by="recalibration",
)

OLD_SCORES_REVERSED = Entry(
    code="scores_reversed",
    severity="warning",
    raised_when="A recalibration is forced, and the old scores' ROC AUC is clearly below 0.5.",
    message="The scores run backwards: their ROC AUC for {event!r} is {auc:.2f}.",
    remedy="Check that the labels are not swapped.",
    outdated_by="recalibration",
)

OLD_SCORES_WEAK = Entry(
    code="relation_broke",
    severity="warning",
    raised_when=(
        "The old scores' calibration slope on those rows is clearly below 1, and below 0.7."
    ),
    message=(
        "The old scores' calibration slope is {slope:.2f} on these rows, where their ROC AUC is "
        "{auc:.2f}. No curve mends how they rank the rows."
    ),
    remedy="Fit a new model.",
    outdated_by="recalibration",
)

OLD_SCORES_UNRELATED = Entry(
    code="labels_unrelated",
    severity="warning",
    raised_when="A recalibration is forced, and the old scores are hardly better than chance.",
    message=(
        "The scores have lost nearly all that they knew: their ROC AUC on these rows is {auc:.2f}. "
        "A new curve and threshold would flag rows at random."
    ),
    remedy="Check that the labels were joined to the right rows. If they were, fit a new model.",
    outdated_by="recalibration",
)

MAY_BE_SAMPLED = Entry(
    code="may_be_sampled",
    severity="warning",
    raised_when=(
        "A recalibration's rows have no keep rate, and the model's odds for them are over 1.5 "
        "times too low."
    ),
    message=(
        "The odds of the event are {factor:,.1f} times what the model expected. That is taken for "
        "a rise in the base rate, but rows whose negatives were sampled would look the same."
    ),
    remedy="Give their keep rate (keep_rate, or --keep-rate), which is 1 if they are no sample.",
    outdated_by="recalibration",
)

LOOKS_SAMPLED = Entry(
    code="looks_sampled",
    severity="warning",
    raised_when=(
        "A recalibration is forced on rows that have no keep rate, and for which the model's odds "
        "are over three times too low, or 1.5 times with a whole number of negatives per event."
    ),
    message=(
        "The odds of the event are {factor:,.1f} times what the model expected, as if these rows "
        "were a sample. The new probabilities would then be that much too high."
    ),
    remedy="Give their keep rate (keep_rate, or --keep-rate), which is 1 if they are no sample.",
    outdated_by="recalibration",
)

RECALIBRATED_ON_BROKEN_COLUMN = Entry(
    code="broken_column",
    severity="warning",
    raised_when=(
        "A recalibration is forced on rows in which a column is emptied, recoded, filled with one "
        "value or in another unit, or has moved the scores while the events did not follow."
    ),
    message=(
        "In the recalibration's rows, column {column!r} {fault}. A new curve and threshold build "
        "that in, and will be wrong once it is mended."
    ),
    remedy="Mend the column, which `rareodds monitor` describes. If it will stay so, fit again.",
    outdated_by="recalibration",
)

BROKEN_COLUMN_IS_HARMLESS = Entry(
    code="broken_minor_column",
    severity="warning",
    raised_when="A column looks broken in a recalibration's rows, but hardly moves the scores.",
    message=(
        "In the recalibration's rows, column {column!r} {fault}. That moves the scores too little "
        "to spoil the new curve."
    ),
    remedy="If it is a fault, mend the column. If it will stay so, leave it out of the next fit.",
    outdated_by="recalibration",
)

OLD_CURVE_KEPT = Entry(
    code="old_curve_kept",
    severity="info",
    raised_when="A new curve has a higher log loss than the old one, on rows held out from it.",
    message=(
        "The old curve stays, because a new one did worse on the held-out rows: its log loss was "
        "{new:.6g}, against {old:.6g}."
    ),
    remedy="To take the new curve all the same, insist (force=True, or --force).",
    outdated_by="recalibration",
)

RECALIBRATED_IN_OTHER_UNIT = Entry(
    code="exposure_unit",
    severity="warning",
    raised_when=(
        "A recalibration is forced on rows whose exposure "
        "[looks to have another unit](monitoring.md#the-exposure)."
    ),
    message=(
        "The exposure looks to have changed its unit: in the recalibration's rows it is about "
        "{factor} times that of training, and the counts don't bear that out. A new curve would "
        "give rates for another unit than the old one did."
    ),
    remedy="Give the exposure in the unit of the fit.",
    outdated_by="recalibration",
)

# The same situations, in the words of a count model.

RATES_RECALIBRATED_ON_TRAINING_ROWS = RECALIBRATED_ON_TRAINING_ROWS.for_counts(
    raised_when="A count model's recalibration is forced on rows that trained it.",
    message=(
        "These rows seem to include ones that trained the model. Its rates are too good on those, "
        "so a curve from them won't hold on new rows."
    ),
)

OLD_RATES_REVERSED = OLD_SCORES_REVERSED.for_counts(
    raised_when="A recalibration is forced, and the old rates' Gini is clearly below 0.",
    message="The rates run backwards: the rows with the higher rates have the fewer events.",
    remedy="Check that the counts are those of the event that the model was fitted on.",
)

OLD_RATES_WEAK = OLD_SCORES_WEAK.for_counts(
    raised_when="The old rates' calibration slope on those rows is clearly below 1, and below 0.7.",
    message=(
        "The old rates' calibration slope is {slope:.2f} on these rows, where their Gini is "
        "{gini:.2f}. No curve mends how they rank the rows."
    ),
)

OLD_RATES_UNRELATED = OLD_SCORES_UNRELATED.for_counts(
    raised_when="A recalibration is forced, and the old rates are hardly better than one for all.",
    message=(
        "The rates have lost nearly all that they knew: their Gini on these rows is {gini:.2f}. A "
        "new curve would give all rows much the same rate."
    ),
    remedy="Check that the counts were joined to the right rows. If they were, fit a new model.",
)

COUNTS_MAY_BE_SAMPLED = MAY_BE_SAMPLED.for_counts(
    raised_when=(
        "A recalibration's rows have no keep rate, and over 1.5 times the expected count."
    ),
    message=(
        "The counts are {factor:,.1f} times what the model expected. That is taken for a rise in "
        "the rate, but rows whose zeros were sampled would look the same."
    ),
)

COUNTS_LOOK_SAMPLED = LOOKS_SAMPLED.for_counts(
    raised_when=(
        "A recalibration is forced on rows that have no keep rate and over three times the "
        "expected count, or 1.5 times with a whole number of zeros for each row with events."
    ),
    message=(
        "The counts are {factor:,.1f} times what the model expected, as if these rows were a "
        "sample. The new rates would then be that much too high."
    ),
)

RATES_RECALIBRATED_ON_BROKEN_COLUMN = RECALIBRATED_ON_BROKEN_COLUMN.for_counts(
    raised_when="A count model's recalibration is forced on rows with a broken column.",
    message=(
        "In the recalibration's rows, column {column!r} {fault}. A new curve builds that in, and "
        "will be wrong once it is mended."
    ),
)

OLD_RATE_CURVE_KEPT = OLD_CURVE_KEPT.for_counts(
    raised_when="A new curve has a higher deviance than the old one, on rows held out from it.",
    message=(
        "The old curve stays, because a new one did worse on the held-out rows: its deviance was "
        "{new:.6g}, against {old:.6g}."
    ),
)
