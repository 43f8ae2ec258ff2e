"""The parts of a report that describe a model and judge nothing: its training and its columns."""

from dataclasses import replace
from typing import Any

import numpy as np

from rareodds._features.columns import category_text
from rareodds._features.profile import ColumnProfile
from rareodds._learners.builtin.base import BuiltinEstimator
from rareodds._learners.builtin.monotone import read_directions
from rareodds._models.estimators.base import Estimator, model_of
from rareodds._models.fitted import FittedModel
from rareodds._models.held_values import columns_held
from rareodds._support.disclosure import rounded, rounded_dates
from rareodds._support.errors import InputError
from rareodds._support.findings.counts import NO_EXPOSURE
from rareodds._support.findings.roles import PENDING_ROWS
from rareodds._workflows.approval.result import ColumnRead
from rareodds._workflows.explanation.shown_values import shown_values

#: The codes of the findings that count the rows which a fit has set aside.
SET_ASIDE_CODES = {PENDING_ROWS.code, NO_EXPOSURE.code}

# The fields of `FitFacts` that a report lists.
_REPORTED_FACTS = ("rows", "positives", "table_keep_rate", "sampling", "held_out_by", "period")
_TOTALS_OF_COUNTS = ("events", "exposure")
# A number is described by its median and its usual range, which outliers don't move.
_QUANTILES = (0.05, 0.5, 0.95)
# So many categories fit into a table's cell.
_COMMONEST_COUNT = 3


def learner_of(estimator: Estimator) -> Any:
    """Return the learner as it was fitted, whatever parameters have been set since."""
    fitted = model_of(estimator).scoring.learner.estimators()[0]
    given = getattr(estimator, "estimator", None)
    # When a model of the user's LightGBM is loaded, a built-in learner holds its trees. The report
    # should still name the LightGBM.
    given_is_lightgbm = hasattr(given, "boosting_type")
    if given_is_lightgbm and isinstance(fitted, BuiltinEstimator):
        return given
    return fitted


def describe_training(model: FittedModel, learner: Any) -> dict[str, Any]:
    """Return the same keys for every model of its outcome, with None for what it doesn't know."""
    training, curve = model.training, model.scoring.curve
    facts = {name: getattr(training.facts, name, None) for name in _REPORTED_FACTS}
    if model.scoring.labels.family == "poisson":
        facts |= {name: getattr(training.facts, name, None) for name in _TOTALS_OF_COUNTS}
    return {
        "data": training.origin.get("data"),
        "target": training.roles.target,
        "roles": model.roles.to_dict(),
        **facts,
        "set_aside": [each.message for each in model.findings if each.code in SET_ASIDE_CODES],
        "train_rows": len(training.sample_indices) or None,
        "keep_rate": training.keep_rate,
        # scikit-learn spreads a long repr over several lines.
        "estimator": " ".join(repr(learner).split()),
        "calibration": "none" if curve is None else curve.method,
    }


def describe_columns(
    model: FittedModel, learner: Any, profiles: tuple[ColumnProfile, ...]
) -> tuple[ColumnRead, ...]:
    """Describe each feature that gives the learner a matrix column."""
    schema = model.scoring.schema
    if schema is None:
        return ()
    directions = _monotone_directions(model, learner)
    profile_of = {profile.name: profile for profile in profiles}
    shown = shown_values(model, profiles)
    held = columns_held(model)
    columns = []
    for feature in schema.features:
        if feature.width == 0:
            continue
        column = ColumnRead(
            name=feature.name,
            kind=feature.kind,
            values=len(feature.values),
            target_encoded=bool(feature.rates),
            constraint=None if directions is None else directions.get(feature.name, 0),
            holds=held.get(feature.name),
        )
        if feature.name in profile_of:
            profile = profile_of[feature.name]
            commonest = shown[feature.name] if feature.kind == "category" else []
            is_declared_id = feature.name in model.roles.id_columns
            column = replace(
                column,
                missing=profile.missing,
                quantiles=() if is_declared_id else _shown_quantiles(profile, shown[feature.name]),
                commonest=tuple(commonest[:_COMMONEST_COUNT]),
            )
        columns.append(column)
    return tuple(columns)


def _shown_quantiles(profile: ColumnProfile, shown: list[str]) -> tuple[float, ...]:
    """Return a column's quantiles, rounded unless they are among the values that may be shown."""
    quantiles = np.array(profile.quantiles(_QUANTILES))
    if profile.kind == "datetime":
        return tuple(rounded_dates(quantiles).tolist())
    return tuple(
        exact if category_text(exact) in shown else rough
        for exact, rough in zip(quantiles.tolist(), rounded(quantiles).tolist(), strict=True)
    )


def _monotone_directions(model: FittedModel, learner: Any) -> dict[str, int] | None:
    """Return each constrained feature's direction, or None if the learner is not built in."""
    scoring = model.scoring
    if scoring.schema is None or not isinstance(learner, BuiltinEstimator):
        return None
    constraints = getattr(learner, "monotonic_cst", None)
    try:
        return read_directions(constraints, scoring.input_columns.columns, scoring.schema)
    except InputError:
        # Constraints that don't match the columns are no reason to refuse the whole report.
        return {}
