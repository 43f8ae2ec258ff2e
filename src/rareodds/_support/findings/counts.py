"""Findings about counts and their exposures."""

from rareodds._support.findings.finding import Entry

NO_EXPOSURE = Entry(
    code="no_exposure",
    severity="info",
    raised_when="Some rows have an exposure of 0 and a count of 0.",
    message=(
        "Rows with neither exposure nor events say nothing about the rate. That sets aside "
        "{rows:,} of the table's rows."
    ),
    remedy="Nothing need be done, unless 0 stands for an exposure that is unknown.",
)

EXPOSURE_IS_NO_FEATURE = Entry(
    code="exposure_left_out",
    severity="info",
    raised_when="A column of X holds the exposure.",
    message=(
        "Column {column!r} holds the exposure, so it is no feature. The expected count is in "
        "proportion to it."
    ),
    remedy="Nothing need be done.",
)

WEIGHT_WITHOUT_EXPOSURE = Entry(
    code="weight_without_exposure",
    severity="warning",
    raised_when="Counts come with a column of weights, and with no exposure.",
    message=(
        "Column {column!r} is the weight, and no exposure is given. A weight repeats a row with "
        "its count, so the rates are for a whole row, and not for one unit of that column."
    ),
    remedy=(
        "If it is the time for which a row was at risk, give it as the exposure (--exposure), and "
        "not as the weight. If it is a weight, give the exposure too, which may be the number 1."
    ),
)

OVERDISPERSED = Entry(
    code="overdispersed",
    severity="info",
    raised_when=(
        "The counts of held-out rows vary over 1.15 times as much as Poisson counts would, and "
        "chance does not explain it."
    ),
    message=(
        "The counts are overdispersed: around the expected counts, they vary {dispersion:.2f} "
        "times as much as Poisson counts would. Events come in clusters, or risks differ in ways "
        "that the model doesn't know."
    ),
    remedy=(
        "That does not bias the rates, and the intervals allow for it. Don't use the Poisson "
        "distribution for the chance of many events in one row."
    ),
)

FEW_EVENTS_COUNTED = Entry(
    code="few_positives",
    severity="warning",
    raised_when="Counts are judged, and they tell the rate less well than 100 single events would.",
    message=(
        "Only {rows} {rows:row has|rows have} events, so actual over expected is uncertain by "
        "about ±{uncertainty:.0%}, and more so in a band or a segment."
    ),
    remedy="Read the intervals, not the point values, and add events if you can.",
)

RATES_REVERSED = Entry(
    code="scores_reversed",
    severity="warning",
    raised_when="The Gini index of expected counts is clearly below 0.",
    message="The rates run backwards: their Gini index is {gini:.2f}.",
    remedy="Check that each row has its own expected count, and its own exposure.",
)

LEVEL_OFF = Entry(
    code="miscalibrated",
    severity="warning",
    raised_when="Actual over expected is over 10% from 1, and its 99% interval leaves 1 out.",
    message=(
        "The actual events are {ratio:.3g} times the expected ones (95% interval {low:.3g} to "
        "{high:.3g})."
    ),
    remedy=(
        "Check that the exposure is in the model's unit, and that the latest counts are complete. "
        "If these rows are a sample, give their keep rate (keep_rate, or --keep-rate). Else "
        "recalibrate the model on recent rows."
    ),
)

LOOKS_LIKE_RATES = Entry(
    code="looks_like_rates",
    severity="warning",
    raised_when=(
        "The expected counts hardly rise with the exposure, and have a lower deviance once they "
        "are multiplied by it."
    ),
    message=(
        "The expected counts look like rates that were not multiplied by the exposure. Actual over "
        "expected is {ratio:.3g} as they are, and {as_rates:.3g} once they are multiplied."
    ),
    remedy=(
        "Multiply them by the exposure, as model.predict(X, exposure=...) does. On the command "
        "line, name a column of rates in --rate."
    ),
)

LOOKS_LIKE_AN_EXTRACT = Entry(
    code="looks_sampled",
    severity="warning",
    raised_when=(
        "There are over 1.5 times the expected events and no keep rate, but the rows with events "
        "have no more of them than expected."
    ),
    message=(
        "The actual events are {ratio:.3g} times the expected ones, as if these rows were an "
        "extract that kept {percent_kept:.2g}% of the zeros."
    ),
    remedy=(
        "If they are, give their keep rate (keep_rate, or --keep-rate), or judge all the rows. "
        "Else check the exposure's unit, or recalibrate the model on recent rows."
    ),
)

RATE_SLOPE_OFF = Entry(
    code="slope_off",
    severity="warning",
    raised_when=(
        "The rates' calibration slope is over three standard errors from 1, and its interval lies "
        "wholly outside 0.9 to 1.1."
    ),
    message=(
        "The calibration slope is {slope:.2f} (95% interval {low:.2f} to {high:.2f}), so the "
        "differences between the predicted rates are too {fault}."
    ),
    remedy="See actual over expected by band. Recalibrate the model on held-out rows, or refit it.",
)

SEGMENT_LEVEL_OFF = Entry(
    code="segment_miscalibrated",
    severity="warning",
    raised_when=(
        "A segment's actual over expected is over 10% from both 1 and that of all rows, by more "
        "than chance explains among so many segments."
    ),
    message="By {column}, actual over expected is clearly not 1 in these segments: {segments}.",
    remedy="Make the segment a feature, or check how its exposure and its events are recorded.",
)

READ_AS_RATES = Entry(
    code="read_as_rates",
    severity="info",
    raised_when="`rareodds evaluate` judges counts by a column called rate, not named in --rate.",
    message=(
        "Column {column!r} was taken for rates, as predict writes them, and multiplied by the "
        "exposure."
    ),
    remedy="If it holds expected counts, give it another name.",
)

OTHER_EXPOSURE = Entry(
    code="other_exposure",
    severity="warning",
    raised_when="In the output of `predict`, expected is not rate times the given exposure.",
    message=(
        "In {rows:,} {rows:row|rows}, column 'expected' is not column 'rate' times this "
        "exposure. The rows seem to have been predicted with another exposure."
    ),
    remedy=(
        "Give the exposure in which the events were counted in --exposure. If predict had another, "
        "judge the rates, with --rate rate."
    ),
)

RATES_AS_PROBABILITIES = Entry(
    code="rates_as_probabilities",
    severity="warning",
    raised_when="The rate or the expected count that `predict` wrote is judged with no exposure.",
    message=(
        "Column {column!r} seems to come from a model of counts, but it was judged as "
        "probabilities."
    ),
    remedy="Add --exposure, to judge it against counts.",
)
NOT_IN_PROPORTION = Entry(
    code="not_in_proportion",
    severity="warning",
    raised_when=(
        "In a report on a count model, actual over expected in a range of the exposure is over 10% "
        "from both 1 and that of all rows, by more than chance explains."
    ),
    message=(
        "The events are not in proportion to the exposure. Actual over expected is "
        "{least_ratio:.2f} where the exposure is {least}, and {most_ratio:.2f} where it is {most}."
    ),
    remedy=(
        "The rates suit these rows' mix of exposures, and are off for one length by itself, such "
        "as a full year. See whether an event ends the exposure, as when a claim ends a policy, or "
        "whether short rows are other risks, which a new feature could tell."
    ),
)
