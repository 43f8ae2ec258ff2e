"""Findings about probabilities that are judged against labels, and about a study's test rows."""

from rareodds._support.findings.finding import Entry

SCORES_REVERSED = Entry(
    code="scores_reversed",
    severity="warning",
    raised_when="The ROC AUC is clearly below 0.5.",
    message="The scores run backwards: their ROC AUC for {event!r} is {auc:.2f}.",
    remedy="Use the other class's scores, or name the other label as the event.",
)

SLOPE_OFF = Entry(
    code="formula_not_enough",
    severity="warning",
    raised_when="The calibration slope's interval lies wholly outside 0.9 to 1.1.",
    message=(
        "The calibration slope is {slope:.2f} (95% interval {low:.2f} to {high:.2f}), so the "
        "scores are too {fault}. The formula moves the intercept alone and can't mend that."
    ),
    remedy="Recalibrate on held-out rows, with Calibrator or `rareodds calibrate`.",
)

SLOPE_OFF_IN_STUDY = Entry(
    code="formula_not_enough",
    severity="info",
    raised_when="The same happens to a study's corrected variant.",
    message=(
        "The calibration slope is {slope:.2f} (95% interval {low:.2f} to {high:.2f}), so the "
        "scores are too {fault}. The formula moves the intercept alone and can't mend that."
    ),
    remedy="Use the recommended variant, not the corrected one.",
)

LOOKS_UNCORRECTED = Entry(
    code="looks_uncorrected",
    severity="warning",
    raised_when="The probabilities add up to over 1.5 times the events, beyond noise.",
    message=(
        "The probabilities add up to {ratio:.3g} times the events that happened, as if they came "
        "from a model trained on {percent_kept:.2g}% of the negatives or with class weights, "
        "unless the rows have drifted from those that it learnt."
    ),
    remedy=(
        "If the scores were never corrected, give the rate at which their model's training rows "
        "were sampled (trained_keep_rate, or --trained-keep-rate). Never do that for a model of "
        "rareodds, whose probabilities are corrected already. Recalibrate on held-out rows, with "
        "Calibrator or `rareodds calibrate`."
    ),
)

TOO_HIGH_AFTER_CORRECTION = Entry(
    code="looks_uncorrected",
    severity="warning",
    raised_when="They do so although a trained keep rate was given.",
    message=(
        "The probabilities add up to {ratio:.3g} times the events that happened, as if they came "
        "from a model trained on {percent_kept:.2g}% of the negatives or with class weights, "
        "unless the rows have drifted from those that it learnt."
    ),
    remedy=(
        "Check the trained keep rate, and look for class weights. Recalibrate on held-out rows, "
        "with Calibrator or `rareodds calibrate`."
    ),
)

TOO_HIGH_FOR_ANY_KEEP_RATE = Entry(
    code="miscalibrated",
    severity="warning",
    raised_when="They are that high, and so near to 1 that no keep rate explains it.",
    message=(
        "The probabilities add up to {ratio:.3g} times the events that happened. They claim "
        "certainty for rows that had no event, as decisions of 0 and 1 would."
    ),
    remedy=(
        "Give the model's probabilities, and not its decisions. If these are they, recalibrate on "
        "held-out rows, with Calibrator or `rareodds calibrate`."
    ),
)

LOOKS_CORRECTED_TWICE = Entry(
    code="looks_corrected_twice",
    severity="warning",
    raised_when="They add up to under two thirds of the events, by about a known keep rate.",
    message=(
        "The probabilities add up to {ratio:.3g} times the events that happened, as if the "
        "formula had been applied twice, or the rows have drifted."
    ),
    remedy=(
        "Apply the formula once only: leave out the trained keep rate if the scores are already "
        "corrected. If these rows are themselves a sample, give their keep rate."
    ),
)

MISCALIBRATED = Entry(
    code="miscalibrated",
    severity="warning",
    raised_when="They are that low, and no known keep rate explains it.",
    message="The probabilities add up to {ratio:.3g} times the events that happened.",
    remedy=(
        "If these rows are a sample, give their keep rate (keep_rate, or --keep-rate). Else "
        "recalibrate on held-out rows, with Calibrator or `rareodds calibrate`."
    ),
)

MISCALIBRATED_BY_DRIFT = Entry(
    code="miscalibrated",
    severity="warning",
    raised_when="They are that high or that low although a model of rareodds gave them.",
    message=(
        "The probabilities add up to {ratio:.3g} times the events that happened. They are "
        "corrected already, so the likely cause is drift: the features or the base rate have "
        "moved since training."
    ),
    remedy=(
        "Recalibrate the model on recent rows, with `rareodds recalibrate` or "
        "rareodds.recalibrate. If these rows are a sample, give their --keep-rate."
    ),
)

SLOPE_OFF_IN_OWN_MODEL = Entry(
    code="formula_not_enough",
    severity="warning",
    raised_when="The slope is that far off although a model of rareodds gave the probabilities.",
    message=(
        "The calibration slope is {slope:.2f} (95% interval {low:.2f} to {high:.2f}), so the "
        "probabilities are too {fault} for these rows."
    ),
    remedy=(
        "Recalibrate the model on recent rows, with `rareodds recalibrate` or rareodds.recalibrate."
    ),
)

SEGMENT_MISCALIBRATED = Entry(
    code="segment_miscalibrated",
    severity="warning",
    raised_when=(
        "A segment's level is off by over 25%, beyond chance and unlike the whole. The test allows "
        "for the number of segments."
    ),
    message="By {column}, predicted over observed is clearly not 1 in these segments: {segments}.",
    remedy="Give each segment its own trained keep rate, or make the segment a feature.",
)

SUBGROUP_SERVED_WORSE = Entry(
    code="subgroup_served_worse",
    severity="warning",
    raised_when=(
        "A subgroup's ranking, recall or false positive rate is materially worse than that of the "
        "column's others, beyond chance and beyond what its base rate explains."
    ),
    message="By {column}, these subgroups are clearly served worse than the others: {subgroups}.",
    remedy=(
        "Check their features and outcomes for missing or different data, and look for features "
        "that tell their risks apart. Until then, rely less on the model for them."
    ),
)

ERROR_RATES_DIFFER = Entry(
    code="subgroup_error_rates_differ",
    severity="info",
    raised_when=(
        "A subgroup's recall or false positive rate is clearly worse, but that follows from how "
        "high or how sharp its probabilities are."
    ),
    message=(
        "By {column}, these subgroups have worse error rates than the others: {subgroups}. At one "
        "threshold, lower probabilities miss more events, and higher ones raise more false alerts, "
        "even if they are right."
    ),
    remedy="Decide whether such a gap is acceptable for the model's purpose.",
)

SUBGROUP_TOO_SMALL = Entry(
    code="subgroup_too_small",
    severity="info",
    raised_when=(
        "A subgroup has fewer than 20 rows with events, 20 negatives or 10 groups with events."
    ),
    message=(
        "These subgroups are too small to judge, which takes at least {least} rows with events, "
        "from 10 groups if rows are grouped: {subgroups}."
    ),
    remedy="They may still be served badly. To find out, judge more rows, or merge rare values.",
)

JUDGED_ON_TRAINING_ROWS = Entry(
    code="judged_on_training_rows",
    severity="warning",
    raised_when=(
        "The table of a report has the name, or the numbers of rows and events, of the one that "
        "trained the model."
    ),
    message=(
        "This table has {resemblance} the training table. If it is that table, the figures are "
        "too good."
    ),
    remedy=("Judge rows that the model has not seen, or give no table for the held-out figures."),
)

BASE_RATE_DRIFT = Entry(
    code="base_rate_drift",
    severity="warning",
    raised_when=(
        "The test rows' base rate is over 20% from the training rows', and their intervals don't "
        "overlap."
    ),
    message=(
        "The base rate moved from {train_percent:.3g}% in the training rows to "
        "{test_percent:.3g}% in the test rows, so no model fitted on the first is calibrated on "
        "the second."
    ),
    remedy=(
        "Recalibrate on recent rows, or use shift_prevalence. If the latest labels are still "
        "arriving, leave those rows out (until=, or --until)."
    ),
)

TEST_LOOKS_UNSAMPLED = Entry(
    code="test_looks_unsampled",
    severity="warning",
    raised_when="The test rows' base rate is off with their keep rate, and right without it.",
    message=(
        "The base rate moved from {train_percent:.3g}% in the training rows to "
        "{test_percent:.3g}% in the test rows, which were weighted by a keep rate. Without it "
        "their base rate is {unweighted_percent:.3g}%, so they look as if they were never "
        "sampled."
    ),
    remedy="Give them their own rate: test_keep_rate=1, or --test-keep-rate 1.",
)

RATE_DRIFT = Entry(
    code="base_rate_drift",
    severity="warning",
    raised_when="The same happens to the rate of counts.",
    message=(
        "The events for 100 units of exposure moved from {train_percent:.4g} in the training rows "
        "to {test_percent:.4g} in the test rows, so no model fitted on the first has the right "
        "level on the second."
    ),
    remedy=(
        "Check that both have their exposure in one unit, and recalibrate on recent rows. If the "
        "latest events are still being reported, leave those rows out (until=, or --until)."
    ),
)

TEST_COUNTS_LOOK_UNSAMPLED = Entry(
    code="test_looks_unsampled",
    severity="warning",
    raised_when="The rate of the test rows' counts is off with their keep rate, and right without.",
    message=(
        "The events for 100 units of exposure moved from {train_percent:.4g} in the training rows "
        "to {test_percent:.4g} in the test rows, which were weighted by a keep rate. Without it "
        "they are {unweighted_percent:.4g}, so those rows look as if they were never sampled."
    ),
    remedy=TEST_LOOKS_UNSAMPLED.remedy,
)

TEST_OVERLAPS_TRAINING = Entry(
    code="test_overlaps_training",
    severity="warning",
    raised_when=(
        "Test rows that you chose are earlier than some training row. Or there is no time, and "
        "they share a group with one."
    ),
    message="{percent:.3g}% of the test rows {overlap}, so the figures may be too good.",
    remedy="Let the study split the rows, or choose test rows that are new.",
)

SMALL_TABLE = Entry(
    code="small_table",
    severity="info",
    raised_when=(
        "A fit would keep every row of the table, and a study sampled it anyway to show the effect."
    ),
    message=(
        "Sampling a table like this saves little, so a fit would keep every row. The study kept "
        "{keep:.0%} of the rows with no event to show the effect."
    ),
    remedy="Set keep or ratio.",
)

THINNED_ON_READING = Entry(
    code="thinned_on_reading",
    severity="info",
    raised_when="A study or a sweep read only some of the negatives, for lack of memory.",
    message=(
        "The table is larger than memory, so only {percent:g}% of its rows with no event were "
        "read. The figures are weighted back to the whole table."
    ),
    remedy="More memory would narrow the intervals.",
)

SHORT_PERIODS = Entry(
    code="short_periods",
    severity="info",
    raised_when="The top K are judged, and a period has fewer than K rows or entities.",
    message=(
        "{short:,} of {periods:,} {periods:period|periods} {short:has|have} fewer than {k:,} "
        "{candidates}. All of them are flagged there, so the precision of such a period is its "
        "event rate."
    ),
    remedy="If many periods are so short, use a smaller K or a longer period.",
)

TOP_FROM_THIN_SAMPLE = Entry(
    code="top_from_thin_sample",
    severity="warning",
    raised_when="The top K are judged in a sample where fewer than 10 negatives fill K places.",
    message=(
        "A sampled negative with a high score stands for about {weight:,.0f} rows, so the sample "
        "can hardly tell where the top {k:,} end. Their precision and recall may be biased."
    ),
    remedy="Judge the top on all the rows, or keep more negatives.",
)

PARTIAL_PERIOD = Entry(
    code="partial_period",
    severity="info",
    raised_when="The top K are judged, and the rows cover only a part of the first or last period.",
    message=(
        "The {end} {unit} is only {percent:.0f}% as large as the median one, so the rows seem to "
        "cover only a part of it. It still gets up to {k:,} alerts, which lowers its precision and "
        "the mean."
    ),
    remedy=(
        "Give whole periods. With a gap, set as_of (--as-of) to the last second of a period, plus "
        "the gap."
    ),
)
