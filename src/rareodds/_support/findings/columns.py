"""Findings about a table's columns, in training and in the rows to predict."""

from rareodds._support.findings.finding import Entry

LABEL_LEAK = Entry(
    code="label_leak",
    severity="warning",
    raised_when=(
        "One column marks many events and no negative: 30% of the events by being filled in or "
        "empty, 50% by its categories, or 90% by its range."
    ),
    message="Column {column!r} gives the outcome away: {evidence}.",
    remedy="If it is only known afterwards, drop it (--drop).",
)

ID_COLUMN = Entry(
    code="id_column",
    severity="warning",
    raised_when=(
        "Text is different in nearly every row. Or whole numbers are, and they either count the "
        "rows or are named like an id. The learner reads the column all the same, because it is "
        "your own, or was told to, or the columns have no names."
    ),
    message=(
        "Column {column!r} has a different value in nearly every row, like an id. What a model "
        "learns from it won't hold for new rows."
    ),
    remedy="Drop it (--id or --drop).",
)

ID_LEFT_OUT = Entry(
    code="id_column",
    severity="warning",
    raised_when="A built-in learner finds such a column, and leaves it out.",
    message=(
        "Column {column!r} has a different value in nearly every row, like an id, so it was left "
        "out. Rows to predict don't need it."
    ),
    remedy=(
        "If it is an id, say so (--id or --drop, or take it out of X). To learn from it, name it "
        "in numeric_features or categorical_features (--numeric or --categorical)."
    ),
)

NUMBERS_LIKE_CODES = Entry(
    code="numbers_like_codes",
    severity="info",
    raised_when=(
        "A built-in learner gets a column of over 12 different whole numbers, which predicts "
        "held-out rows clearly better as categories than by its order. See "
        "[codes](method.md#whole-numbers-that-are-codes)."
    ),
    message=(
        "Column {column!r} is read as a number, but its values behave like codes: neighbouring "
        "ones have very different event rates. By itself, it predicts better as categories."
    ),
    remedy=(
        "If they are codes, try the column in categorical_features (--categorical COL), and "
        "compare the models. If they are not, name it in numeric_features (--numeric COL)."
    ),
)

_TO_READ_EXACTLY = (
    "If the time since that date matters, add it as a number, such as an account's age in days. "
    "To read the date exactly, name it in numeric_features (--numeric)."
)

OWN_DATE_IN_STEPS = Entry(
    code="coarse_date",
    severity="info",
    raised_when=(
        "A built-in learner gets dates that span under 400 days, and no other such column is "
        "usually over 30 days later. See [dates](explaining.md#how-dates-are-read)."
    ),
    message=(
        "Column {column!r} is read in steps of {days} {days:day|days}, and by {parts}. A date "
        "after training's gets the average of all steps, and not the luck of the last day."
    ),
    remedy=_TO_READ_EXACTLY,
)

DATE_IS_TIME = Entry(
    code="coarse_date",
    severity="info",
    raised_when="Such dates pass with the fit's time.",
    message=(
        "Column {column!r} passes with the fit's time, so it is read only by {parts}. Otherwise "
        "all later rows would get the luck of training's last day."
    ),
    remedy=_TO_READ_EXACTLY,
)

DATE_IN_QUARTERS = Entry(
    code="coarse_date",
    severity="info",
    raised_when="It gets any other dates, such as those of birth.",
    message=(
        "Column {column!r} is read in steps of 13 weeks, and by {parts}, so that later dates get "
        "no single day's luck."
    ),
    remedy=_TO_READ_EXACTLY,
)

_TO_KEEP_NUMBERS = "If they are no dates, name the column in numeric_features (--numeric)."

DIGITS_READ_AS_DATES = Entry(
    code="read_as_dates",
    severity="info",
    raised_when="A built-in learner gets numbers such as 20200929, which are all dates.",
    message="Column {column!r} is read as dates, because its numbers are all dates as {layout}.",
    remedy=_TO_KEEP_NUMBERS,
)

SERIALS_READ_AS_DATES = Entry(
    code="read_as_dates",
    severity="info",
    raised_when="It gets a spreadsheet's serial dates, under a name such as `created_at`.",
    message=(
        "Column {column!r} is read as dates, because it has a date's name and its numbers look "
        "like a spreadsheet's serial dates."
    ),
    remedy=_TO_KEEP_NUMBERS,
)

VARIANTS_JOINED = Entry(
    code="joined_categories",
    severity="info",
    raised_when=(
        "A built-in learner gets a column of few categories, with spellings that differ only in "
        "letter case, a last full stop or their Unicode form."
    ),
    message=(
        "Column {column!r} has {count} {count:spelling that counts|spellings that count} as a "
        "commoner one, which differs only in letter case, a last full stop or Unicode form."
    ),
    quotation="For example, {variant!r} counts as {category!r}.",
    remedy="If they mean different things, give them names that differ in more than that.",
)

SIMILAR_CATEGORIES = Entry(
    code="similar_categories",
    severity="warning",
    raised_when=(
        "Two categories of a column differ only in letter case, a last full stop or their Unicode "
        "form, and stay apart: the column may hold ids or codes, or the learner is your own."
    ),
    message="Column {column!r} has two categories that are spelled nearly alike.",
    quotation="They are {first!r} and {second!r}, which count as different categories.",
    remedy="If they mean the same, spell them in one way.",
)

TOO_FEW_EVENTS_TO_ENCODE = Entry(
    code="not_target_encoded",
    severity="info",
    raised_when=(
        "A column of many categories gets no [target "
        "encoding](method.md#columns-with-many-values), because there are fewer than 40 events."
    ),
    message=(
        "The categories of {columns} are not target-encoded, because there are fewer than "
        "{least_events} events. At most {max_categories} categories of a column are told apart."
    ),
    remedy="Add data.",
)

TOO_FEW_FOLDS_TO_ENCODE = Entry(
    code="not_target_encoded",
    severity="info",
    raised_when=("It gets none because the events lie in fewer than six of the 20 encoding folds."),
    message=(
        "The categories of {columns} are not target-encoded, because the events lie in too few "
        "groups or moments to be encoded from each other. At most {max_categories} categories of "
        "a column are told apart."
    ),
    remedy="Give finer groups or a finer time.",
)

AGGREGATED_ROWS_NOT_ENCODED = Entry(
    code="not_target_encoded",
    severity="info",
    raised_when="It gets none because the rows are aggregated, with counts as weights.",
    message=(
        "The categories of {columns} are not target-encoded, because the rows look aggregated, "
        "with counts as weights. Encoding such rows would give their labels away. At most "
        "{max_categories} categories of a column are told apart."
    ),
    remedy="Fit on the single rows, or put rows of the same features into one group.",
)

KEEP_RATE_IS_LABEL = Entry(
    code="keep_rate_is_label",
    severity="warning",
    raised_when=(
        "`correct` reads a column that mixes 1 with smaller rates, and the scores don't show that "
        "the 1 marks the events. Where they do, it is refused."
    ),
    message=(
        "The trained keep rates mix 1 with smaller rates. That is right for a segment that was "
        "kept whole. But if 1 stands for an event, the corrected scores give the label away."
    ),
    remedy=(
        "Give every row the rate of its segment's negatives, such as --trained-keep-rate "
        "channel:web=0.01,store=0.1."
    ),
)

NEW_CATEGORIES = Entry(
    code="new_categories",
    severity="warning",
    raised_when=("Rows to predict hold categories that training never saw."),
    message=(
        "Column {column!r} has categories that training never saw. They count as missing values."
    ),
    quotation="Among them: {categories}. {look_alike}",
    remedy=("If they are known categories in another spelling, spell them as training did."),
)

NEW_MISSING_VALUES = Entry(
    code="new_missing_values",
    severity="warning",
    raised_when=("Rows to predict lack a number or a date that every training row had."),
    message=(
        "Values are missing in {columns}, where the rows that trained the model had none missing. "
        "They count as the column's median, unless the learner has a marker for missing values."
    ),
    remedy="Check the query or the join that fills the column.",
)

EXPOSURE_IN_CLASSIFIER = Entry(
    code="exposure_as_feature",
    severity="warning",
    raised_when=(
        "A classifier has a feature that is named like an exposure, such as `exposure`, "
        "`policy_years` or `time_at_risk`, and whose values could be lengths of time."
    ),
    message=(
        "Column {column!r} is named like an exposure, and is a feature. The probabilities are not "
        "in proportion to it, so setting it to 1 does not give the rate for a full unit."
    ),
    remedy=(
        "If it is the time for which a row was at risk, a model of counts gives that rate, also "
        "for a target of 0 and 1. Name the column in --exposure, or in the exposure of "
        "DownsampledRegressor.fit."
    ),
)

EXPOSURE_NOT_NAMED = Entry(
    code="exposure_as_feature",
    severity="warning",
    raised_when="A model of counts has such a feature, and all its rows have the same exposure.",
    message=(
        "Column {column!r} is named like an exposure, but it is a feature, and all rows have the "
        "same exposure. The rates are then for a whole row, and not for one unit of that column."
    ),
    remedy="If it is the time for which a row was at risk, give it as the exposure (--exposure).",
)

FOLLOWS_EXPOSURE = Entry(
    code="exposure_as_feature",
    severity="warning",
    raised_when=(
        "A feature of a model of counts ranks the rows as the exposure does, or in reverse, with a "
        "rank correlation of at least 0.99."
    ),
    message=(
        "Column {column!r} rises and falls with the exposure, like its logarithm or the same time "
        "in another unit. The rate then depends on the exposure, and the expected count is not in "
        "proportion to it."
    ),
    remedy="Drop it (--drop), unless you mean the rate to depend on the exposure.",
)
