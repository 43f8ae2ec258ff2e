"""Telling the columns that would spoil a recalibration from those that have merely drifted."""

from dataclasses import dataclass

import numpy as np

from rareodds._core.rows import Rows
from rareodds._features.missing_values import without_new_value_warnings
from rareodds._models.recalibrating.agreement import Agreement
from rareodds._support.findings.catalogue import worded_for
from rareodds._support.findings.finding import Finding
from rareodds._support.findings.recalibration import (
    BROKEN_COLUMN_IS_HARMLESS,
    RECALIBRATED_ON_BROKEN_COLUMN,
)
from rareodds._support.types import Floats
from rareodds._workflows.explanation.drivers import WeightedRows
from rareodds._workflows.monitoring.conclusions import (
    broken_columns,
    drift_findings,
    drift_tests_of,
)
from rareodds._workflows.monitoring.effects import EffectMeter
from rareodds._workflows.monitoring.run import MonitoringRun

# Numbers may well grow by less than this factor. Most units differ by 10 or more.
_FACTOR_OF_SURE_UNIT = 8.0
# Below this factor even a season will do, as from winter's degrees Fahrenheit to summer's.
_FACTOR_OF_SUSPECTED_UNIT = 2.5
# The mean prediction has moved if it is off the base rate of training by this factor.
_FACTOR_OF_MOVED_SCORES = 1.2
# It has moved a lot from this factor on. A season's weather mostly moves it less.
_FACTOR_OF_FAR_MOVED_SCORES = 1.6
# A column is to blame for that only if its drift alone moves the mean by this factor.
_FACTOR_OF_LARGE_EFFECT = 1.4
# Trees give even a column of noise some effect, which seldom reaches this share of the scores.
_LARGEST_HARMLESS_SHARE = 0.2
# The events must be off the scores by so many standard errors.
_STANDARD_ERRORS = 3


@dataclass(frozen=True)
class _Effect:
    """What a column's drift does to the predictions."""

    #: The logarithm of the factor by which it multiplies their mean.
    move: float
    #: The mean size of the change in a prediction, as a share of the mean prediction.
    share: float


def findings_about_columns(
    run: MonitoringRun, rows: Rows, p: Floats, effect_rows: WeightedRows | None
) -> list[Finding]:
    """Name the columns that are broken or have drifted, since a new curve would hide that.

    Their effects are measured on `effect_rows`. A broken column of unknown effect counts as grave.
    """
    # A modest factor may be a new unit or real growth. Only after the latter do events follow.
    base_rate = run.baseline.base_rate
    is_suspect = _scores_moved_without_events(base_rate, rows, p, _FACTOR_OF_MOVED_SCORES)
    broken = broken_columns(run, _FACTOR_OF_SUSPECTED_UNIT if is_suspect else _FACTOR_OF_SURE_UNIT)
    # These rows have been scored before, and any new values in them were reported then.
    with without_new_value_warnings():
        effects = _effects_of_drift(run, effect_rows)
    harmless = _harmless({name: effects[name].share for name in broken if name in effects})

    family = run.model.scoring.labels.family
    spoils_curve = worded_for(family, RECALIBRATED_ON_BROKEN_COLUMN)
    predictions = "rates" if family == "poisson" else "probabilities"
    findings = []
    for name, fault in broken.items():
        entry = BROKEN_COLUMN_IS_HARMLESS if name in harmless else spoils_curve
        findings.append(entry.finding(column=name, fault=fault))

    # A column that is shifted or stretched has no look of a fault. Only the events can tell.
    has_moved_far = _scores_moved_without_events(base_rate, rows, p, _FACTOR_OF_FAR_MOVED_SCORES)
    for name, effect in effects.items():
        if has_moved_far and name not in broken and _explains_the_miss(effect, rows, p):
            fault = (
                f"has multiplied the {predictions} by {np.exp(effect.move):.2g}, "
                "and the events did not follow"
            )
            findings.append(spoils_curve.finding(column=name, fault=fault))
    return findings + drift_findings(run)


def _effects_of_drift(run: MonitoringRun, rows: WeightedRows | None) -> dict[str, _Effect]:
    """Measure the effect of each drifted column whose distribution in training is known."""
    tests = drift_tests_of(run)
    drifted = [each for each in run.columns if each.has_profile and tests[each.name].drifted]
    if rows is None or not drifted:
        return {}
    meter = EffectMeter(run.model, rows)
    p = run.model.scoring.predictions(rows.X)
    effects = {}
    for column in drifted:
        restored = meter.restored_predictions(column, tests[column.name])
        events, restored_events = p @ rows.weight, restored @ rows.weight
        if events and restored_events:
            effects[column.name] = _Effect(
                move=float(np.log(events / restored_events)),
                share=float(np.abs(p - restored) @ rows.weight / restored_events),
            )
    return effects


def _harmless(shares: dict[str, float]) -> list[str]:
    """Name the columns of least effect, as many as are harmless even together."""
    names = sorted(shares, key=shares.__getitem__)
    # Independent changes add up as their squares do.
    together = np.sqrt(np.cumsum([shares[name] ** 2 for name in names]))
    return names[: np.count_nonzero(together < _LARGEST_HARMLESS_SHARE)]


def _explains_the_miss(effect: _Effect, rows: Rows, p: Floats) -> bool:
    """Tell whether a column moved the scores a lot, and away from the events."""
    weight = rows.population_weight()
    miss = np.log((rows.times_exposure(p) @ weight) / (rows.outcome @ weight))
    # The logarithm of a count of n events has a standard error of 1 / sqrt(n).
    is_beyond_chance = abs(miss) > _STANDARD_ERRORS / np.sqrt(Agreement.of(rows, p).events)
    is_large = abs(effect.move) > np.log(_FACTOR_OF_LARGE_EFFECT)
    return bool(is_large and is_beyond_chance and abs(miss - effect.move) < abs(miss))


def _scores_moved_without_events(
    old_base_rate: float | None, rows: Rows, p: Floats, least_factor: float
) -> bool:
    """Tell whether the mean prediction has moved, and the base rate went less than half way."""
    predicted = np.average(p, weights=rows.times_exposure(rows.population_weight()))
    if not old_base_rate or not predicted:
        return False
    move_of_scores = np.log(predicted / old_base_rate)
    if abs(move_of_scores) < np.log(least_factor):
        return False
    move_of_events = np.log(rows.base_rate() / old_base_rate)
    return bool(move_of_events / move_of_scores < 1 / 2)
