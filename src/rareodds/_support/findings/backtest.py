"""Findings about a backtest's periods."""

from rareodds._support.findings.finding import Entry

PERIODS_NOT_FITTED = Entry(
    code="period_not_fitted",
    severity="warning",
    raised_when="The rows that were known when a period began have too few events to fit on.",
    message=(
        "Too few events were known to fit a model for {periods}. Such a period is scored by the "
        "latest model that there was, and not at all if there was none."
    ),
    quotation="For the first of them: {reason}",
    remedy="Start later. If you gave a window, make it longer.",
)

PERIODS_WITH_FEW_EVENTS = Entry(
    code="period_has_few_events",
    severity="warning",
    raised_when="A period's rows with known labels hold fewer than 10 events, or no negative.",
    message=(
        "There are fewer than {least} events, or no negatives, to judge {periods}. Such a period's "
        "own figures are rough or missing, but its rows count in those of all periods together."
    ),
    remedy="For figures of each period that mean more, make the periods longer.",
)

EMPTY_PERIODS = Entry(
    code="period_is_empty",
    severity="info",
    raised_when="A period has no rows.",
    message="There are no rows in {periods}, so no model was fitted there.",
    remedy="If there should be rows, check how the table was put together.",
)

RECALIBRATIONS_REFUSED = Entry(
    code="recalibration_refused",
    severity="info",
    raised_when="A period's recalibration is refused, as `recalibrate` would refuse it.",
    message=(
        "The first model could not be recalibrated for {periods}, so its earlier curve and "
        "threshold stayed."
    ),
    quotation="For the first of them: {reason}",
    remedy="That happens where events are scarce, or where the old scores no longer rank the rows.",
)

CURVES_KEPT = Entry(
    code="recalibration_kept_curve",
    severity="info",
    raised_when="A period's new curve does worse than the earlier one, on rows held out from it.",
    message=(
        "For {periods}, recalibrating chose only a new threshold, because a new curve did worse "
        "than the earlier one on the very latest rows."
    ),
    remedy="That is usual where the rate of events is steady, or where it swings within a period.",
)

FEW_PERIODS = Entry(
    code="few_periods",
    severity="warning",
    raised_when="Fewer than four periods have scored rows with known labels.",
    message=(
        "Only {count} {count:period|periods} had scored rows with known labels, which says "
        "little about how fast a model ages."
    ),
    remedy=(
        "Make the periods shorter, or use rows that span more time. "
        "If you gave a start, try an earlier one."
    ),
)

LEVEL_SWINGS = Entry(
    code="level_swings",
    severity="warning",
    raised_when=(
        "Under the recommended policy, some periods' predicted over observed is clearly off by a "
        "factor of over 1.5."
    ),
    message=(
        "Even under the recommended policy, the probabilities were clearly off in {periods}. "
        "Predicted over observed ran from {lowest:.2f} to {highest:.2f}."
    ),
    remedy=(
        "Allow for such swings in any plan that rests on the expected events. Shorter periods, or "
        "features that foretell the swings, may narrow them."
    ),
)

EXPECTED_EVENTS_ABSENT = Entry(
    code="level_swings",
    severity="warning",
    raised_when="A period has no event, though the recommended policy expected many.",
    message=(
        "The probabilities were far off in {periods}: they added up to {expected:,.0f} events, and "
        "none happened."
    ),
    remedy=(
        "Check whether those labels are missing or have not arrived yet. Later models learn from "
        "them as if they were true."
    ),
)

JUDGED_ON_THINNED_ROWS = Entry(
    code="judged_on_thinned_rows",
    severity="info",
    raised_when="A file's periods have too many rows to be judged on all of them.",
    message=(
        "Every row was scored. To save memory, the figures rest on every event and a weighted "
        "sample of up to {negatives:,} negatives in each period."
    ),
    remedy="Nothing needs doing, since the intervals allow for that.",
)

PERIODS_WITH_FEW_COUNTS = PERIODS_WITH_FEW_EVENTS.for_counts(
    raised_when="Fewer than 10 of a period's rows have a known count above 0.",
    message=(
        "There are fewer than {least} rows with events to judge {periods}. Such a period's own "
        "figures are rough or missing, but its rows count in those of all periods together."
    ),
)

RATE_RECALIBRATIONS_REFUSED = RECALIBRATIONS_REFUSED.for_counts(
    raised_when="The recalibration of a count model is refused for a period.",
    message="The first model could not be recalibrated for {periods}, so its earlier curve stayed.",
    remedy="That happens where events are scarce, or where the old rates no longer rank the rows.",
)

RATE_CURVES_KEPT = CURVES_KEPT.for_counts(
    raised_when="A period's new curve of rates has a higher deviance than the earlier one.",
    message=(
        "For {periods}, recalibrating changed nothing, because a new curve did worse than the "
        "earlier one on the very latest rows."
    ),
)

FEW_PERIODS_OF_COUNTS = FEW_PERIODS.for_counts(
    raised_when="Fewer than four periods have scored rows with known counts.",
    message=(
        "Only {count} {count:period|periods} had scored rows with known counts, which says "
        "little about how fast a model ages."
    ),
)

LEVEL_OF_RATES_SWINGS = LEVEL_SWINGS.for_counts(
    raised_when=(
        "Under the recommended policy, some periods' actual over expected is clearly off by a "
        "factor of over 1.5."
    ),
    message=(
        "Even under the recommended policy, the rates were clearly off in {periods}. Actual over "
        "expected ran from {lowest:.2f} to {highest:.2f}."
    ),
)

EXPECTED_COUNTS_ABSENT = EXPECTED_EVENTS_ABSENT.for_counts(
    raised_when="A period's counts are all 0, though the recommended policy expected many events.",
    message=(
        "The rates were far off in {periods}: they expected {expected:,.0f} events, and none "
        "happened."
    ),
    remedy=(
        "Check whether those counts are missing or have not arrived yet. Later models learn from "
        "them as if they were true."
    ),
)

JUDGED_ON_THINNED_ZEROS = JUDGED_ON_THINNED_ROWS.for_counts(
    raised_when="A file's periods have too many zeros to be judged on all of them.",
    message=(
        "Every row was scored. To save memory, the figures rest on every row with events and a "
        "weighted sample of up to {negatives:,} zeros in each period."
    ),
)
