"""Findings about a model's contributions."""

from rareodds._support.findings.finding import Entry

CERTAIN_SCORES = Entry(
    code="certain_scores",
    severity="warning",
    raised_when=(
        "Rows that are explained have a probability of 0 or 1, as from a forest with no curve."
    ),
    message=(
        "{rows:,} {rows:row has|rows have} a probability of 0 or 1, which has no log odds. Such "
        "rows are explained as if their log odds were ±{log_odds:.0f}, so the sizes of their "
        "contributions mean nothing."
    ),
    remedy=("Fit the learner inside a DownsampledClassifier, with its default calibration."),
)

SAMPLE_AS_BASELINE = Entry(
    code="sample_as_baseline",
    severity="warning",
    raised_when=(
        "The model was trained on a sample and keeps no summary of its population, as [some older "
        "models](../CHANGELOG.md) don't."
    ),
    message=(
        "This model does not know the population's share of each branch. The contributions add "
        "up, but are set against its training sample, in which events are far commoner."
    ),
    remedy="Fit the model again.",
)

TERMS_WITHHELD = Entry(
    code="terms_withheld",
    severity="info",
    raised_when=(
        "`Logistic` or `Poisson` has ratios for ids, or for categories that ten rows are not known "
        "to share. [No page or JSON shows those](deployment.md#what-a-page-shows)."
    ),
    message=(
        "{count:,} {ratio}{count:|s} of {columns} {count:is|are} not listed, "
        "because {count:it belongs|they belong} to ids or to categories that few rows may share."
    ),
    remedy="In Python, `odds_ratios(model).terms` or `rate_ratios(model).terms` has them all.",
)
