"""The estimator that a command's flags describe: a classifier, or for counts a regressor."""

from typing import Any

from rareodds._commands.outcomes.count_flags import refuse_alert_flags
from rareodds._core.thresholds.rules import Rule
from rareodds._files.options import Roles
from rareodds._models.estimators.classifier import DownsampledClassifier
from rareodds._models.estimators.regressor import DownsampledRegressor
from rareodds._support.errors import InputError


def estimator_for(
    roles: Roles,
    learner: Any,
    *,
    rule: Rule | float | None,
    seed: int,
    calibration: str = "auto",
    **parameters: Any,
) -> DownsampledClassifier | DownsampledRegressor:
    """Return the unfitted estimator. `parameters` are those that both kinds take, such as `keep`.

    It is never fitted, since its `fit` needs all rows in memory. It holds the parameters, from
    which the settings are read, and which the model file records.
    """
    parameters |= {"gap": roles.gap, "random_state": seed}
    if not roles.has_counts:
        if rule is not None:
            parameters["threshold"] = rule
        return DownsampledClassifier(learner, calibration=calibration, **parameters)

    refuse_alert_flags({"--threshold": rule})
    if calibration != "auto":
        raise InputError(
            f"--calibration {calibration} is a curve for probabilities, but the target is a count. "
            "The level of its rates is always checked and set on held-out rows.",
            "Drop --calibration.",
        )
    return DownsampledRegressor(learner, **parameters)
