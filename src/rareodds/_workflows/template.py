"""Whether a workflow that fits was given labels or counts, and the estimator that suits them.

`study`, `sweep` and `backtest` all go by one rule. The outcome is a count if an exposure is given,
or if the estimator is a `DownsampledRegressor` or a learner of counts only.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from rareodds._core.families.counts import read_mature_counts
from rareodds._core.pending import MatureRows, read_mature_rows
from rareodds._features import frames
from rareodds._features.exposure import separate_exposure
from rareodds._learners.registry import as_learner
from rareodds._models.estimators.classifier import DownsampledClassifier
from rareodds._models.estimators.regressor import DownsampledRegressor
from rareodds._models.roles import ModelRoles
from rareodds._support.errors import InputError
from rareodds._support.findings.finding import Finding

#: An unfitted estimator with the user's parameters, of which a workflow fits many copies.
Template = DownsampledClassifier | DownsampledRegressor

# Why each of the classifier's parameters means nothing for counts.
_ONLY_FOR_LABELS = {
    "threshold": "a count model gives rates, and flags no rows",
    "pos_label": "every count above 0 is events, so there is no label to choose",
    "calibration": "a rate is always calibrated by a straight line on the log scale",
}


@dataclass(frozen=True)
class TemplateInputs:
    """A template, and a table as the template's own ``fit`` would read it."""

    template: Template
    #: The features, without any column that holds the exposure.
    X: Any
    #: Checks y. It takes `gap`, `as_of`, `time`, `sample_weight`, `keep_rate` and `groups`.
    read_rows: Callable[..., MatureRows]
    #: None, one number, or a value for each row.
    exposure: Any = None
    #: The name of the exposure's column, if it is known.
    exposure_column: str | None = None
    findings: tuple[Finding, ...] = ()

    def with_exposure(self, roles: ModelRoles) -> ModelRoles:
        """Add the exposure to the roles that the fitted models will remember."""
        return replace(roles, exposure=self.exposure_column)


def make_template(estimator: Any, exposure: Any, **parameters: Any) -> Template:
    """Make the template for a learner or an estimator. It needs no rows.

    `parameters` are the template's. Any that is None is left as `estimator` has it.
    """
    given = {name: value for name, value in parameters.items() if value is not None}
    inherited = {"estimator": estimator}
    if isinstance(estimator, Template):
        inherited = estimator.get_params(deep=False)
    # Either of these two sets the size of the sample, so a new one replaces both.
    if "keep" in given or "ratio" in given:
        inherited |= {"keep": None, "ratio": None}
    if not _learns_counts(estimator, exposure):
        return DownsampledClassifier(**inherited | given)
    refuse_for_counts(_ONLY_FOR_LABELS, **given)
    return DownsampledRegressor(**inherited | given)


def read_template(X: Any, estimator: Any, exposure: Any, **parameters: Any) -> TemplateInputs:
    """Call `make_template`, and take the exposure out of X."""
    template = make_template(estimator, exposure, **parameters)
    X = frames.indexable(X)
    if isinstance(template, DownsampledClassifier):
        return TemplateInputs(template, X, partial(read_mature_rows, pos_label=template.pos_label))
    separated = separate_exposure(X, exposure)
    return TemplateInputs(
        template=template,
        X=separated.X,
        read_rows=partial(read_mature_counts, exposure=separated.exposure),
        exposure=separated.exposure,
        exposure_column=separated.column,
        findings=separated.findings,
    )


def refuse_for_counts(reasons: dict[str, str], **arguments: Any) -> None:
    """Refuse any argument that is not None, and for which there is a reason to."""
    for name, reason in reasons.items():
        if arguments.get(name) is not None:
            raise InputError(f"{name} means nothing for counts: {reason}.", f"Drop {name}.")


def _learns_counts(estimator: Any, exposure: Any) -> bool:
    if isinstance(estimator, DownsampledClassifier):
        if exposure is not None:
            raise InputError(
                "An exposure is given, but a DownsampledClassifier learns labels and not counts.",
                "Pass a DownsampledRegressor, or drop exposure.",
            )
        return False
    if exposure is not None or isinstance(estimator, DownsampledRegressor):
        return True
    return as_learner(estimator).families == ("poisson",)
