"""Findings about how a file was read.

A model keeps those of its training file apart from its own, for its report. A message names
columns, rows and counts. The text of a cell goes into the quotation, which only the terminal
shows.
"""

from rareodds._support.findings.finding import Entry

ENCODING_GUESSED = Entry(
    code="encoding_guessed",
    severity="info",
    raised_when="A text file is not UTF-8, and no `--encoding` is given.",
    message="{file} is not UTF-8, and is taken to be {encoding}.",
    quotation="One cell then reads {cell!r}.",
    remedy=(
        "If that is wrong, name its encoding with --encoding, such as cp1250, cp1252, cp932 or gbk."
    ),
)

SHEET_CHOSEN = Entry(
    code="sheet_chosen",
    severity="info",
    raised_when="A workbook has several tables, and one has the columns that the command needs.",
    message="Of the sheets in {file}, {sheet!r} is read, because it has the needed columns.",
    remedy="To read another, name it with --sheet.",
)

DIGITS_READ_AS_CATEGORIES = Entry(
    code="read_as_categories",
    severity="warning",
    raised_when=(
        "A feature holds whole numbers that look like codes: they have zeros in front, or a file "
        "with types stores them as text."
    ),
    message=(
        "Column {column!r} is read as categories, because it holds digits as text. With "
        "--numeric {column_argument} it is read as numbers."
    ),
    quotation="One cell is {cell!r}.",
    remedy="If the digits are amounts, add --numeric. If they are codes, add --categorical.",
)

UNITS_READ_AS_CATEGORIES = Entry(
    code="read_as_categories",
    severity="warning",
    raised_when="A feature's numbers come with units, such as `12 kg`.",
    message="Column {column!r} is read as categories, because its numbers come with units.",
    quotation="One cell is {cell!r}.",
    remedy="If they are amounts, take the units out.",
)

UNKNOWN_SPELLING_READ_AS_CATEGORIES = Entry(
    code="read_as_categories",
    severity="warning",
    raised_when="A feature looks like dates or numbers in a spelling that is not read.",
    message=(
        "Column {column!r} is read as categories. It looks like dates or numbers, but in a "
        "spelling that is not read."
    ),
    quotation="One cell is {cell!r}.",
    remedy="If they are dates or numbers, write them as 2025-01-31 or 1.5e3.",
)

TIMES_READ_AS_CATEGORIES = Entry(
    code="read_as_categories",
    severity="warning",
    raised_when="A feature holds times of day without a date.",
    message="Column {column!r} is read as categories, because it holds times without a date.",
    quotation="One cell is {cell!r}.",
    remedy="Join the times to their dates, as in 2025-01-31 09:30, or give hours as numbers.",
)

ODD_CELLS_READ_AS_CATEGORIES = Entry(
    code="read_as_categories",
    severity="warning",
    raised_when=(
        "A feature is mostly numbers or dates, and its other cells look like codes: they are "
        "many and varied, or the numbers are a few whole ones."
    ),
    message=(
        "Column {column!r} is read as categories. It holds mostly {usual_cells}, but {count:,} "
        "{count:cell is|cells are} not, the first in row {row:,}. If it holds codes, "
        "--categorical {column_argument} says so."
    ),
    quotation="In the file, {place} has {cell!r}. {other_cells}",
    remedy="If the odd cells are no codes, mend them, or name them in --missing.",
)

PADDED_CELLS_READ_AS_CATEGORIES = Entry(
    code="read_as_categories",
    severity="warning",
    raised_when="A feature is mostly numbers, and some of its cells look like codes such as `007`.",
    message=(
        "Column {column!r} is read as categories. It holds mostly {usual_cells}, but {count:,} "
        "{count:cell is|cells are} not, the first in row {row:,}, and some of those are digits "
        "that look like codes. With --numeric {column_argument} it is read as numbers."
    ),
    quotation="In the file, {place} has {cell!r}. {other_cells}",
    remedy="If the digits are amounts, add --numeric. If they are codes, add --categorical.",
)

SERIAL_DATES = Entry(
    code="serial_dates",
    severity="warning",
    raised_when=(
        "A feature's numbers look like the days since 1900 by which a spreadsheet stores dates."
    ),
    message=(
        "Column {column!r} is read as numbers, but they look like a spreadsheet's serial dates. "
        "If they are no dates, --numeric {column_argument} says so."
    ),
    quotation="One cell is {cell!r}.",
    remedy="If they are dates, format them as dates and save the file again.",
)

UNNAMED_COLUMNS = Entry(
    code="unnamed_columns",
    severity="info",
    raised_when="A column has no name in the header, like the row numbers that pandas and R write.",
    message="A column with no name is not a feature: {columns}.",
    remedy="To learn from such a column, give it a name in the header.",
)

OTHER_LABELS_ARE_NEGATIVES = Entry(
    code="other_labels_are_negatives",
    severity="info",
    raised_when="The target has more than two labels.",
    message="Every label but the event's counts as a negative.",
    quotation="They are {labels}.",
    remedy="If some of those labels are events too, give all events one label.",
)

UNLABELLED_ROWS_LEFT_OUT = Entry(
    code="unlabelled_rows",
    severity="info",
    raised_when="`--skip-unlabelled` leaves rows out.",
    message=(
        "--skip-unlabelled left out {count:,} {count:row|rows} of {file} with an empty outcome."
    ),
    remedy="If an empty cell means that nothing happened, fill those cells in.",
)

LATE_ROWS_LEFT_OUT = Entry(
    code="late_rows",
    severity="info",
    raised_when="`--until` leaves rows out.",
    message="--until left out {count:,} {count:row|rows} of {file} from {until} on.",
    remedy="Once their outcomes have arrived, give a later --until.",
)

KEEP_RATE_FROM_PREVALENCE = Entry(
    code="keep_rate_from_prevalence",
    severity="info",
    raised_when="`--prevalence` stands in for the keep rate.",
    message="For {file}, that prevalence means a keep rate of {keep_rate:.4g}.",
    remedy="If you know the keep rate itself, give --keep-rate instead.",
)

COUNTS_READ_AS_LABELS = Entry(
    code="counts_read_as_labels",
    severity="warning",
    raised_when=(
        "`--positive` picks one of the labels 0, 1, 2 and so on, of which each is at least 3 times "
        "as rare as the last."
    ),
    message=(
        "Column {column!r} looks like counts of events, but only one of its values is taken for "
        "the event. Rows with any other count are negatives."
    ),
    remedy=(
        "If these are counts, drop --positive and give each row's exposure with --exposure COL, or "
        "--exposure 1 if all rows have the same."
    ),
)

EMPTY_EXPOSURES = Entry(
    code="empty_exposure",
    severity="warning",
    raised_when="Rows that `predict` gives a rate have an empty cell for their exposure.",
    message=(
        "Column {column!r} has no exposure in {count:,} {count:row|rows}, the first of which is "
        "row {row:,}. Such rows have a rate, but their expected count is empty."
    ),
    remedy="Fill those cells in, or give all rows one exposure, such as --exposure 1.",
)

OWN_RATES_LEFT_OUT = Entry(
    code="earlier_predictions",
    severity="warning",
    raised_when="A table of counts has the columns that `predict` adds, in their order.",
    message=(
        "These columns look like the output of predict, so they are no features: {columns}. An "
        "earlier model's rates may have been fitted to these very counts."
    ),
    remedy="If they are, say so with --drop. To learn from one, name it in --numeric.",
)

PERHAPS_OWN_RATES = Entry(
    code="earlier_predictions",
    severity="warning",
    raised_when="Its last column is called `rate`, as where `predict` had no exposure.",
    message="The last column is called 'rate', like the output of predict, and it is a feature.",
    remedy="If an earlier model wrote it, add --drop rate. If not, --numeric rate says so.",
)
