"""Findings about new rows and their labels, for a model in use."""

from rareodds._support.findings.finding import Entry

#: While data is broken, this replaces the remedy of every warning that the fault may have caused.
MEND_THE_DATA_FIRST = (
    "Broken data distorts this figure. Leave the model as it is until the data is mended, and "
    "then run `rareodds monitor` on the mended rows."
)
_FIT_AGAIN = "Check any column that has drifted. If the columns are right, fit a new model."

COLUMN_WENT_MISSING = Entry(
    code="inputs_moved",
    severity="warning",
    raised_when=(
        "A column [has drifted](monitoring.md#how-it-decides), above all in its share of missing "
        "values."
    ),
    message="Column {column!r} is missing in {shares}.{consequence}",
    remedy="Check the query or the join that fills it, and how it treats missing values.",
)

COLUMN_HAS_NEW_CATEGORIES = Entry(
    code="inputs_moved",
    severity="warning",
    raised_when="It has drifted toward categories that the model doesn't know.",
    message=(
        "Column {column!r} has values that the model doesn't know{categories} in "
        "{shares}.{consequence}"
    ),
    quotation="{withheld}",
    remedy="If they were renamed, map them back. If they are new, fit again.",
)

CATEGORIES_DRIFTED = Entry(
    code="inputs_moved",
    severity="warning",
    raised_when="The shares of a column's known categories have changed.",
    message=(
        "Column {column!r} has drifted (PSI {psi:.2f}): the bin {bin!r} holds "
        "{shares}.{consequence}"
    ),
    remedy=(
        "Check whether its codes have changed. If the change is real, check the scores against "
        "labels, and fit again if they fail."
    ),
)

COLUMN_HAS_FILLER = Entry(
    code="inputs_moved",
    severity="warning",
    raised_when="A column holds one value that [looks like a filler](monitoring.md#faults).",
    message="Column {column!r} has {value} in {shares}. It looks like a filler.{consequence}",
    quotation="{withheld}",
    remedy="Check the query or the join that fills it, and what that writes if it finds no value.",
)

VALUE_TOOK_OVER = Entry(
    code="inputs_moved",
    severity="warning",
    raised_when="One value has grown threefold, to a tenth of the rows or more.",
    message="Column {column!r} has {value} in {shares}.{consequence}",
    quotation="{withheld}",
    remedy="If the change is real, check the model against outcomes, and fit again if they fail.",
)

NUMBERS_CHANGED_UNIT = Entry(
    code="inputs_moved",
    severity="warning",
    raised_when="Some or all of a column's numbers have [another unit](monitoring.md#faults).",
    message=(
        "{numbers} of column {column!r} are {size} those of training: the bin "
        "{bin!r} holds {shares}.{consequence}"
    ),
    remedy=(
        "That looks like a change of unit: check it. If the change is real, check the scores "
        "against labels, and fit again if they fail."
    ),
)

NUMBERS_DRIFTED = Entry(
    code="inputs_moved",
    severity="warning",
    raised_when="A column of numbers has drifted in another way.",
    message=(
        "Column {column!r} has drifted (PSI {psi:.2f}): the bin {bin!r} holds "
        "{shares}.{consequence}"
    ),
    remedy="Check the model against outcomes, and fit again if they fail.",
)

COLUMNS_DRIFTED_TOGETHER = Entry(
    code="inputs_moved",
    severity="warning",
    raised_when="Three or more columns have drifted with no sign of a fault. They share a finding.",
    message=(
        "{count} have drifted with no sign of a fault, as in another season or among "
        "other customers: {columns}."
    ),
    remedy="Check the model against outcomes, and fit again if they fail.",
)

HOURS_DRIFTED = Entry(
    code="inputs_moved",
    severity="warning",
    raised_when="A column of dates has drifted in its hours of the day.",
    message=(
        "Column {column!r} has drifted (PSI {psi:.2f}): the bin {bin!r} holds "
        "{shares}.{consequence}"
    ),
    remedy=(
        "Check its time zone. If the change is real, check the model against outcomes, and fit "
        "again if they fail."
    ),
)

MORE_COLUMNS_DRIFTED = Entry(
    code="inputs_moved",
    severity="warning",
    raised_when="Over eight columns have a finding of their own. This one names the rest.",
    message="Drift also shows in {count}: {columns}.",
    remedy="Check that this is the right table.",
)

SCORE_MOVED = Entry(
    code="score_moved",
    severity="warning",
    raised_when="The scores have moved, and neither a column nor the labels say why.",
    message=(
        "The scores have moved{where}, and no column shows why: they average {mean:.3g}, against "
        "{held_out_mean:.3g} on the held-out rows, and {percent_flagged:.3g}% of the rows are "
        "flagged."
    ),
    remedy=(
        "If these rows are a sample, give their labels and their keep rate. If the change is "
        "real, check the model against outcomes, and fit again if they fail."
    ),
)

SCORE_MOVED_IN_SAMPLE = Entry(
    code="score_moved",
    severity="warning",
    raised_when="The same happens in rows that have a keep rate.",
    message=(
        "The scores have moved{where}, and no column shows why: they average {mean:.3g}, against "
        "{held_out_mean:.3g} on the held-out rows, and {percent_flagged:.3g}% of the rows are "
        "flagged."
    ),
    remedy=(
        "Check the keep rate. If the change is real, check the model against outcomes, and fit "
        "again if they fail."
    ),
)

BASE_RATE_ROSE = Entry(
    code="base_rate_moved",
    severity="warning",
    raised_when="More events happened than were expected, at every score alike.",
    message=(
        "The base rate has risen{where}: {events:,.0f} events happened where {expected:,.0f} were "
        "expected."
    ),
    remedy=(
        "Run `rareodds recalibrate` on recent labelled rows. If these rows are a sample, give "
        "their keep rate. If events get their labels sooner than other rows, leave out the latest "
        "labels."
    ),
)

BASE_RATE_FELL = Entry(
    code="base_rate_moved",
    severity="warning",
    raised_when="Fewer events happened than were expected, at every score alike.",
    message=(
        "The base rate has fallen{where}: {events:,.0f} events happened where {expected:,.0f} "
        "were expected."
    ),
    remedy=(
        "Run `rareodds recalibrate` on recent labelled rows. If events are still to be reported, "
        "leave those rows' labels empty, or give --until."
    ),
)

SLOPE_FELL = Entry(
    code="relation_broke",
    severity="warning",
    raised_when="The calibration slope is clearly lower than it was on the held-out rows.",
    message=(
        "The relation between the score and the event has changed{where}: the calibration slope "
        "is {slope:.2f}, and was {held_out_slope:.2f}. The event rate now differs less between "
        "high and low scores than the scores say. {events:,.0f} events happened where "
        "{expected:,.0f} were expected."
    ),
    remedy=_FIT_AGAIN,
)

SLOPE_ROSE = Entry(
    code="relation_broke",
    severity="warning",
    raised_when="The calibration slope is clearly higher than it was.",
    message=(
        "The relation between the score and the event has changed{where}: the calibration slope "
        "is {slope:.2f}, and was {held_out_slope:.2f}. The event rate now differs more between "
        "high and low scores than the scores say. {events:,.0f} events happened where "
        "{expected:,.0f} were expected."
    ),
    remedy=_FIT_AGAIN,
)

EVENTS_DID_NOT_FOLLOW = Entry(
    code="relation_broke",
    severity="warning",
    raised_when="Columns have drifted, and the events did not follow the scores.",
    message=(
        "The inputs moved{where}, and the events did not follow the score: {events:,.0f} events "
        "happened where {expected:,.0f} were expected."
    ),
    remedy=_FIT_AGAIN,
)

ALERTS_STOPPED = Entry(
    code="alerts_stopped",
    severity="warning",
    raised_when="The latest rows have at most a tenth of the usual alerts, beyond chance.",
    message="Alerts have stopped{when}: {alerts:,.0f} came where about {due:,.0f} were due.",
    remedy="Check the columns that drive the score. Until then, no alert does not mean no event.",
)

OVER_BUDGET = Entry(
    code="over_budget",
    severity="warning",
    raised_when="The alerts are over 1.3 times the model's budget, beyond chance.",
    message="The alert budget is exceeded: the model flags {used}, on a budget of {budget}.",
    remedy=(
        "Run `rareodds recalibrate` on recent labelled rows, which chooses the threshold again. "
        "For a hard cap, give `rareodds predict` --top."
    ),
)

BUDGET_NOT_CHECKED = Entry(
    code="budget_not_checked",
    severity="info",
    raised_when="The model has a budget per period, and the rows' dates don't give those periods.",
    message="The model's alert budget ({rule}) was not checked.",
    remedy="That takes a budget per hour, day, week or month, and a time column of dates.",
)

EARLIER_CHANGE = Entry(
    code="earlier_change",
    severity="info",
    raised_when=(
        "A period shows a change, and neither the latest period nor all the rows together do."
    ),
    message="{change} in {count}, but not the latest: {periods}.",
    remedy="If that was a fault, score those rows again.",
)

FEW_GROUPS = Entry(
    code="few_groups",
    severity="warning",
    raised_when="The groups leave the rows worth fewer than 12 independent ones.",
    message=(
        "The groups are so few or so uneven that the rows count as about {size:.0f} independent "
        "ones. Even a gross change may not be found."
    ),
    remedy="Give finer groups or none. A row with no group needs a value of its own.",
)

LABELS_PENDING = Entry(
    code="labels_pending",
    severity="info",
    raised_when="Some rows have no label yet, or only events have one.",
    message=(
        "{pending:,} of {rows:,} rows have no label yet, and count in the expected figures "
        "alone.{details}"
    ),
    remedy=("Label the other rows of a period too, once no event can be reported for them."),
)

NO_PROFILE = Entry(
    code="no_profile",
    severity="info",
    raised_when="The model keeps no distributions of its columns, as a bare learner doesn't.",
    message=(
        "This model keeps no profile of its population. There is no PSI, and only columns that "
        "are empty or recoded are found."
    ),
    remedy=(
        "To monitor the columns, fit a DownsampledClassifier or a DownsampledRegressor on a table "
        "of up to 5,000 of them."
    ),
)

NO_COLUMNS_TO_MONITOR = Entry(
    code="no_profile",
    severity="info",
    raised_when="The model knows of no columns, as a calibrator doesn't.",
    message=(
        "This model keeps no profile of any column, so only its scores and labels are monitored."
    ),
    remedy=(
        "To monitor the columns, fit a DownsampledClassifier or a DownsampledRegressor on a table "
        "of up to 5,000 of them."
    ),
)

# The rest is about count models.

RATES_MOVED = Entry(
    code="score_moved",
    severity="warning",
    raised_when="A count model's rates have moved, and neither a column nor the counts say why.",
    message=(
        "The rates have moved{where}, and no column shows why: they average {mean:.3g}, against "
        "{held_out_mean:.3g} on the held-out rows."
    ),
    remedy=(
        "If these rows are a sample, check that they have their counts and their keep rate. If the "
        "change is real, check the rates against counts, and fit again if they fail."
    ),
)

RATE_ROSE = Entry(
    code="base_rate_moved",
    severity="warning",
    raised_when="The actual count is above the expected one, at every rate alike.",
    message=(
        "The level of the rate has risen{where}: {events:,.0f} events happened where "
        "{expected:,.0f} were expected."
    ),
    remedy=(
        "Run `rareodds recalibrate` on recent rows with counts. If their zeros were sampled, give "
        "the keep rate. If rows with events get their counts sooner, leave out the latest counts."
    ),
)

RATE_FELL = Entry(
    code="base_rate_moved",
    severity="warning",
    raised_when="The actual count is below the expected one, at every rate alike.",
    message=(
        "The level of the rate has fallen{where}: {events:,.0f} events happened where "
        "{expected:,.0f} were expected."
    ),
    remedy=(
        "Run `rareodds recalibrate` on recent rows with counts. If events are still to be "
        "reported, leave those rows' counts empty, or give --gap or --until."
    ),
)

EXPOSURE_CHANGED_UNIT = Entry(
    code="exposure_unit",
    severity="warning",
    raised_when=(
        "The rows' [mean exposure](monitoring.md#the-exposure) is off that of training by a factor "
        "of 1.8, and the counts did not follow."
    ),
    message=(
        "The exposure looks to have changed its unit{where}, as from years to days or back. It is "
        "about {factor} times that of training, and the counts did not follow: {events:,.0f} "
        "events happened where {expected:,.0f} were expected."
    ),
    remedy="Give every row's exposure in the unit of the fit, and look again.",
)

EXPOSURE_MAY_HAVE_CHANGED_UNIT = Entry(
    code="exposure_unit",
    severity="warning",
    raised_when="It is off by a factor of 8, and there are too few counts to tell why.",
    message=(
        "The exposure may have changed its unit{where}, as from years to days or back. It is about "
        "{factor} times that of training, and the expected counts move with it."
    ),
    remedy=(
        "Give every row's exposure in the unit of the fit. If the rows do cover that much more or "
        "less time, nothing is wrong, which their counts will show."
    ),
)

EXPOSURE_ABSENT = Entry(
    code="role_absent",
    severity="info",
    raised_when="A count model's new rows have neither counts nor an exposure.",
    message=(
        "These rows have no exposure, so there is no expected count, and each row counts alike in "
        "the mean rate."
    ),
    remedy="For an expected count, give their exposure (exposure, or --exposure).",
)

COUNTS_PENDING = Entry(
    code="labels_pending",
    severity="info",
    raised_when="Some rows have no count yet, or only the rows with events have one.",
    message=(
        "{pending:,} of {rows:,} rows have no count yet, and are in the expected figures "
        "alone.{details}"
    ),
    remedy="Write 0 in the other rows of a period, once no event can be reported for them.",
)
