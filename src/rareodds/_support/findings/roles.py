"""Findings about pending labels, and about the roles and the period that a model remembers."""

from rareodds._support.findings.finding import Entry

ROLES_FROM_MODEL = Entry(
    code="roles_from_model",
    severity="info",
    raised_when="Columns of later rows are given the roles that they had in the model's fit.",
    message="As in the model's fit, {roles}.",
    remedy="For another column, name it in that role's flag or argument. For no column, say none.",
    outdated_by="recalibration",
)

GROUP_ABSENT = Entry(
    code="role_absent",
    severity="warning",
    raised_when="Later rows lack the model's column of groups.",
    message=(
        "The model's groups were in the column {column!r}, which these rows lack. They are taken "
        "to be independent, so intervals may be too narrow."
    ),
    remedy="Give their groups (groups, or --group), or say none there.",
    outdated_by="recalibration",
)

WEIGHT_ABSENT = Entry(
    code="role_absent",
    severity="warning",
    raised_when="Later rows lack the model's column of weights.",
    message=(
        "The model's weights were in the column {column!r}, which these rows lack. Each row "
        "counts once."
    ),
    remedy="Give their weights (sample_weight, or --weight), or say none there.",
    outdated_by="recalibration",
)

TIME_ABSENT = Entry(
    code="role_absent",
    severity="info",
    raised_when="Later rows lack the model's column of times.",
    message=(
        "The model's times were in the column {column!r}, which these rows lack. Nothing is "
        "counted by period."
    ),
    remedy="Give their times (time, or --time), or say none there.",
    outdated_by="recalibration",
)

GROUP_HAS_EMPTY_CELLS = Entry(
    code="role_has_empty_cells",
    severity="info",
    raised_when="The model's column of groups is empty in some later rows.",
    message="Column {column!r} has empty cells. Each of those rows is a group of its own.",
    remedy="If they belong to groups, fill them in.",
    outdated_by="recalibration",
)

WEIGHT_HAS_EMPTY_CELLS = Entry(
    code="role_has_empty_cells",
    severity="warning",
    raised_when="The model's column of weights is empty in a few later rows.",
    message=(
        "Column {column!r} has empty cells. Each of those rows gets the mean weight of the rows "
        "with its outcome."
    ),
    remedy="Fill them in. To count each row once, say none (sample_weight, or --weight).",
    outdated_by="recalibration",
)

TIME_HAS_EMPTY_CELLS = Entry(
    code="role_has_empty_cells",
    severity="warning",
    raised_when="The model's column of times is empty in some later rows.",
    message=(
        "Column {column!r} has empty cells, so it is not used as the time. All rows count, but "
        "nothing is counted by period."
    ),
    remedy="Fill them in, or say none (time, or --time).",
    outdated_by="recalibration",
)

TAKEN_FOR_POPULATION = Entry(
    code="taken_for_population",
    severity="info",
    raised_when="The model was fitted on an extract, and later rows come with no keep rate.",
    message=(
        "The model was fitted on an extract with the keep rate {keep_rate}. These rows have no "
        "keep rate, and are taken to be no sample."
    ),
    remedy="If they are a sample, give their keep rate (keep_rate, or --keep-rate).",
    outdated_by="recalibration",
)

PENDING_ROWS = Entry(
    code="pending_rows",
    severity="info",
    raised_when="There is a gap, and some rows are younger than it when the labels are read.",
    message=(
        "The outcomes of rows that were younger than the gap of {gap} at {as_of} are pending, and "
        "are not used. That sets aside {rows}: {events}, {negatives:,} with no event so far, and "
        "{unlabelled:,} with an empty outcome.{later} The events are set aside too, since alone "
        "they would raise the rate of events."
    ),
    quotation="Outcomes are used up to {last_mature}.",
    remedy="If the outcomes were read later than that, say when (as_of, or --as-of).",
    outdated_by="recalibration",
)

GAP_WITHOUT_TIME = Entry(
    code="gap_not_applied",
    severity="warning",
    raised_when="The model has a gap, and later labelled rows have no time to measure it in.",
    message=(
        "The model's outcomes take {gap} to arrive, but these rows have no times like those of its "
        "fit, so the pending ones can't be set aside. If some events are still to come, their "
        "rate is too low."
    ),
    remedy="Give their times (time, or --time). If all events are in, say none (gap, or --gap).",
    outdated_by="recalibration",
)

LABELS_NOT_READ = Entry(
    code="labels_not_read",
    severity="info",
    raised_when="No labels are named, and the model's target holds labels that can't be used.",
    message=(
        "The column {column!r} is the model's target, but it is not read, because not all of its "
        "cells are outcomes that the model knows."
    ),
    remedy="To see which cell that is, name the target (y, or --target).",
)

EXPOSURE_TAKEN_FOR_ONE = Entry(
    code="role_absent",
    severity="warning",
    raised_when="A bare `Poisson` knows of no column of exposures, and later rows come with none.",
    message=(
        "The model doesn't remember whether it was fitted with an exposure, and these rows have "
        "none. Each is taken to have an exposure of 1."
    ),
    remedy="Give their exposure (exposure, or --exposure), which may be the number 1.",
    outdated_by="recalibration",
)

OVERLAPS_TRAINING = Entry(
    code="overlaps_training_period",
    severity="warning",
    raised_when=(
        "Models are compared on rows from the period on which one of them was fitted, or last "
        "recalibrated."
    ),
    message=(
        "{rows:,} of the {total:,} rows lie in the period on which {model} was {step} ({period}). "
        "That flatters it, even if they are other rows."
    ),
    remedy="Compare the models on rows that are later than all that shaped any of them.",
)

COMPARED_ON_TRAINING_ROWS = Entry(
    code="compared_on_training_rows",
    severity="warning",
    raised_when="Models are compared on a table that holds events which trained one of them.",
    message="This table seems to hold rows that trained {model}, so its figures are too good.",
    remedy="Compare the models on rows that none of them has seen.",
)

OVERLAP_UNKNOWN = Entry(
    code="overlap_unknown",
    severity="info",
    raised_when=(
        "A model that is compared keeps no training period, or the rows have no time of that kind."
    ),
    message="The rows can't be checked against the training period of {models}, because {reason}.",
    remedy="Make sure yourself that the rows are later than those of training.",
)

ROLES_DIFFER = Entry(
    code="roles_differ",
    severity="info",
    raised_when="Models that are compared remember different groups, times, gaps or weights.",
    message=(
        "The models remember different values for the {role}: {values}. All are judged with {used}."
    ),
    remedy="To use another, name it yourself.",
)
