"""Findings about working out a history, and about what a fit does with its columns."""

from rareodds._support.findings.finding import Entry

PAST_ABSENT = Entry(
    code="past_missing",
    severity="warning",
    raised_when=(
        "A history gets no past, and 50 or more rows that span less than its shortest window or "
        "its gap."
    ),
    message=(
        "The rows span less than {length} and have no past, so most of their history is empty. A "
        "model would take every entity for a new one."
    ),
    remedy="Give the earlier rows as past=(X, y) (--past FILE).",
)

PAST_IS_OLD = Entry(
    code="past_missing",
    severity="warning",
    raised_when="Its past ends long before the new rows begin: by more than the middle window.",
    message=(
        "The past ends over {length} before the new rows begin. Their history counts nothing for "
        "the time between."
    ),
    remedy="If there were rows in that time, add them to the past.",
)

PAST_OVERLAPS = Entry(
    code="past_overlaps",
    severity="warning",
    raised_when="Its past reaches as far as the last of the new rows.",
    message="The past reaches as far as the new rows do. Any row that is in both is counted twice.",
    remedy="Leave the new rows out of the past.",
)

ID_VARIANTS = Entry(
    code="id_variants",
    severity="warning",
    raised_when=(
        "Two of a history's ids differ only in letter case, a last full stop or their Unicode form."
    ),
    message=(
        "Column {column!r} has ids that differ only in letter case, a last full stop or their "
        "Unicode form. Each spelling gets a history of its own."
    ),
    quotation="Two of them are {first!r} and {second!r}.",
    remedy="If they are one entity, spell them alike. If they are not, nothing is wrong.",
)

STALE_LEFT_OUT = Entry(
    code="stale_columns",
    severity="info",
    raised_when=(
        "A built-in learner gets a history's columns together with the time or the entities' ids "
        "that they were made from, and leaves those out."
    ),
    message=(
        "The history stands in for {columns}, which would go stale and so were left out. Rows to "
        "predict need only the history's columns in their place."
    ),
    remedy=(
        "If the time of day matters, add the hour as a column. To learn from such a column itself, "
        "name it in categorical_features or numeric_features (--categorical or --numeric)."
    ),
)

STALE_COLUMNS_READ = Entry(
    code="stale_columns",
    severity="warning",
    raised_when="The learner reads them all the same, because it is your own or was told to.",
    message=(
        "The learner reads {columns}, beside the history that was made from them. What it learns "
        "from a raw time or from an entity's id won't hold for later rows."
    ),
    remedy="Take them out of X (--drop). A time can still be given as time= (--time).",
)

TIME_FROM_HISTORY = Entry(
    code="time_from_history",
    severity="info",
    raised_when=(
        "A fit is given no time or splitter, and its table has the column that its history was "
        "ordered by. Groups prevent this only if the history has no gap."
    ),
    message=(
        "The history was ordered by {column!r}, so that column is the fit's time. The held-out "
        "rows are the latest ones."
    ),
    remedy="To order the rows by another column, give it as time (--time).",
)

GAP_FROM_HISTORY = Entry(
    code="gap_from_history",
    severity="info",
    raised_when="A fit has a time but no gap, and its table has a history of labels with a gap.",
    message="The history says that labels take {gap} to arrive, so that is the fit's gap.",
    remedy=(
        "If the labels were read after the last row, say when in as_of (--as-of). If they are all "
        "complete, give gap=0 (--gap 0)."
    ),
)

GAP_NOT_TAKEN = Entry(
    code="gap_from_history",
    severity="warning",
    raised_when=(
        "That gap is over half of the rows' span of time (a quarter in a study), or the fit has no "
        "time, or you chose the splits yourself. No `as_of` is given."
    ),
    message=(
        "The history says that labels take {gap} to arrive, but no row was set aside for that. All "
        "the labels are taken as complete. If the latest are not, the probabilities are too low."
    ),
    remedy=(
        "Give the rows' time, and say when the labels were read in as_of (--as-of). If they are "
        "all complete, nothing is wrong."
    ),
)
