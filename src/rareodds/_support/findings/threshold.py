"""Findings about a threshold and the rule that chose it."""

from rareodds._support.findings.finding import Entry

RULE_NOT_MET = Entry(
    code="rule_not_met",
    severity="warning",
    raised_when=(
        "No threshold meets the precision floor. A fit uses the best one, and `evaluate` and "
        "`choose_threshold` refuse."
    ),
    message=(
        "No threshold gives a {rule} that can be expected to hold on fresh rows. The best is "
        "about {precision:.3g}, at a recall of {recall:.3g}."
    ),
    remedy="Lower the floor, give more rows, or improve the model.",
    outdated_by="threshold",
)

NO_ALERTS = Entry(
    code="no_alerts",
    severity="warning",
    raised_when=(
        "The rule flags nothing, because the highest scores are tied or because no alert pays."
    ),
    message=(
        "The rule ({rule}) flags nothing. The fewest alerts that a threshold can give on these "
        "rows is {alerts:,.0f}, which is {percent:.3g}% of them."
    ),
    remedy="Allow more alerts, or check the costs.",
    outdated_by="threshold",
)

THIN_EVIDENCE = Entry(
    code="thin_evidence",
    severity="warning",
    raised_when=(
        "A threshold rests on fewer than 30 heavily weighted false positives, and its precision "
        "could be 10% lower."
    ),
    message=(
        "The threshold rests on {false_positives:.0f} sampled false "
        "{false_positives:positive,|positives, each} standing "
        "for about {weight:,.0f} rows. Its precision reads {precision:.2f}, but could be as low "
        "as {lowest:.2f}."
    ),
    remedy=(
        "Keep more negatives, or ask for a floor that is seldom missed: "
        "MinPrecision(..., confidence=0.9), or --min-precision with --confidence 0.9."
    ),
    outdated_by="threshold",
)

THRESHOLD_CHOSEN_HERE = Entry(
    code="threshold_chosen_here",
    severity="info",
    raised_when="An evaluation chose its threshold on the rows that it judges.",
    message=(
        "The threshold ({rule}) was chosen on these rows, so its figures are a little optimistic."
    ),
    remedy="Confirm it on later rows, as a fixed threshold.",
)

JUDGED_AS_FLAGGED = Entry(
    code="threshold_judged",
    severity="info",
    raised_when=(
        "`evaluate` was given the output of `predict`, and judges the rows as they were flagged."
    ),
    message=("The rows are judged as the column 'flagged' has them, at {threshold} and above."),
    remedy="For another threshold, give --threshold or a rule.",
)

NOT_JUDGED_AS_FLAGGED = Entry(
    code="threshold_judged",
    severity="info",
    raised_when="It was given such an output, but no one threshold gives its flags.",
    message=(
        "No one threshold gives the column 'flagged', so the rows are judged with as many alerts "
        "as events."
    ),
    remedy="For another threshold, give --threshold or a rule. To judge a hard cap, give --top.",
)

RANKED_BY_SAVING = Entry(
    code="ranked_by_saving",
    severity="info",
    raised_when="`predict --top` is used with a model whose rule has costs per row.",
    message=(
        "The rows are ranked by what an alert is expected to save: the probability times the cost "
        "of a missed event, less the chance of a false alert times its cost. {not_worth_it:,} "
        "{not_worth_it:alert is|alerts are} expected to cost more than "
        "{not_worth_it:it saves|they save}. Such alerts are the last of their periods."
    ),
    remedy="To rank by the probability alone, add --threshold 0.",
)
