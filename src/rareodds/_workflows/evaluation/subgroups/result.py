"""The figures of one subgroup, and the verdict on them."""

from dataclasses import dataclass
from typing import Literal, TypeAlias

from rareodds._core.metrics.intervals import Interval
from rareodds._support.results import Result

Verdict = Literal["worse", "not_clearly_worse", "too_small"]

#: What a sentence or a table calls each figure in which a subgroup may be worse.
FAULTS_IN_WORDS = {
    "roc_auc": "ranking",
    "gini": "ranking",
    "predicted_over_observed": "level",
    "actual_over_expected": "level",
    "recall": "recall",
    "false_positive_rate": "false alerts",
}


@dataclass(frozen=True, kw_only=True)
class Subgroup(Result):
    """How probabilities and their alerts do in one subgroup. A figure that is undefined is NaN.

    Attributes
    ----------
    rows, events : int
        The number of its rows, and of the events among them, without any weights.
    population : float
        The sum of their population weights. All further figures are the population's.
    event_rate, mean_probability : float
        The share of events, and the share that was predicted.
    predicted_over_observed : float
        The level, which is the ratio of the two. It should be 1.
    roc_auc : float
        The chance that one of its events scores higher than one of its negatives.
    recall, false_positive_rate, alert_rate : float
        The share that is flagged: of its events, of its negatives, and of all its rows.
    precision : float
        The share of its alerts that are events.
    intervals : dict
        The 95% intervals of those figures, but for the mean probability.
    others : dict
        The `roc_auc`, `recall` and `false_positive_rate` of the column's other subgroups.
    verdict : {"worse", "not_clearly_worse", "too_small"}
    worse_in : tuple of str
        The figures in which it is clearly served worse.
    differs_in : tuple of str
        Error rates that are clearly worse too, but follow from its level or its other figures.
    """

    rows: int
    events: int
    population: float
    event_rate: float
    mean_probability: float
    predicted_over_observed: float
    roc_auc: float
    recall: float
    precision: float
    false_positive_rate: float
    alert_rate: float
    intervals: dict[str, Interval]
    others: dict[str, float]
    verdict: Verdict
    worse_in: tuple[str, ...]
    differs_in: tuple[str, ...]


@dataclass(frozen=True, kw_only=True)
class CountSubgroup(Result):
    """How rates do in one subgroup. A figure that is undefined is NaN.

    Attributes
    ----------
    rows, events : int
        The number of its rows, and the sum of their counts, without any weights.
    population, exposure, actual, expected : float
        The population's rows, and its sums of the exposures, the counts and the expected counts.
    actual_over_expected, predicted_over_observed : float
        The level, and its reciprocal. Both should be 1.
    gini : float
        How well the rates order its risks.
    intervals : dict
        The 95% intervals of those three figures.
    others : dict
        The `gini` of the column's other subgroups.
    verdict : {"worse", "not_clearly_worse", "too_small"}
    worse_in : tuple of str
        The figures in which it is clearly served worse.
    """

    rows: int
    events: int
    population: float
    exposure: float
    actual: float
    expected: float
    actual_over_expected: float
    predicted_over_observed: float
    gini: float
    intervals: dict[str, Interval]
    others: dict[str, float]
    verdict: Verdict
    worse_in: tuple[str, ...]


AnySubgroup: TypeAlias = Subgroup | CountSubgroup
#: By the column's name, and then by the value, range or period that the rows share.
Subgroups: TypeAlias = dict[str, dict[str, AnySubgroup]]
