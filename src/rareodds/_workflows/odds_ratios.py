"""The odds ratios of a logistic regression."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from rareodds._core.errors import InputError
from rareodds._core.intervals import Interval
from rareodds._core.results import Finding, Result, text_table
from rareodds._learners.linear import PortableLinear
from rareodds._learners.terms import name_terms, term_findings
from rareodds._models.fitted import FittedModel


@dataclass(frozen=True)
class OddsRatio(Result):
    """The factor on the event's odds, with the other columns held fixed, and its 95% interval.

    It is for one unit more of a number, or for a `level` against the `reference`. Under
    separation the interval is open on one side.
    """

    name: str
    odds_ratio: float
    interval: Interval
    #: The ratio's logarithm, which a number in tiny units can't take beyond what a float holds.
    coefficient: float
    column: str
    level: str | None
    reference: str | None


@dataclass(frozen=True, repr=False)
class OddsRatios(Result):
    """Each term's odds ratio in the population, in the order of the columns."""

    terms: tuple[OddsRatio, ...]
    pos_label: Any
    findings: tuple[Finding, ...]

    def __repr__(self) -> str:
        title = f"Odds ratios for the event {self.pos_label!r}"
        return "\n".join([title, text_table(*overview(self)), *map(str, self.findings)])


def overview(ratios: OddsRatios) -> tuple[list[str], list[list[str]]]:
    """The table as text."""
    lines = []
    for term in ratios.terms:
        low, high = term.interval
        # A ratio per euro lies very near to 1, so it takes the digits that show its interval.
        width = np.log(high / low) if 0 < low < high < np.inf else 1.0
        digits = int(np.clip(2 - np.floor(np.log10(width)), 3, 15))
        ratio, *bounds = (
            f"{each:#.{digits}g}".rstrip(".") for each in (term.odds_ratio, low, high)
        )
        ratio = ratio if 0 < term.odds_ratio < np.inf else f"exp({term.coefficient:.4g})"
        lines.append([term.name, ratio, " to ".join(bounds), term.reference or ""])
    return ["term", "odds ratio", "95% interval", "against"], lines


def odds_ratios(model: Any) -> OddsRatios:
    """The population's odds ratios, in the columns' own units, with 95% intervals.

    The intervals allow for the sampling, the weights and the groups, and hold where the linear
    model is not the truth.

    Parameters
    ----------
    model : Logistic, or a DownsampledClassifier of it
        Fitted, or loaded. Its calibration must leave the log odds linear, as the default does.

    Examples
    --------
    >>> from rareodds import Logistic
    >>> X, y = [[0]] * 1100 + [[1]] * 1200, [1] * 100 + [0] * 1000 + [1] * 200 + [0] * 1000
    >>> round(odds_ratios(Logistic().fit(X, y)).terms[0].odds_ratio, 2)
    2.0
    """
    # Every report uses this module, and that of `monitor` does without scikit-learn.
    from rareodds._models.views import Estimator, model_of

    if not isinstance(model, Estimator):
        raise _not_logistic(type(model).__name__)
    return ratios_of(model_of(model))


def ratios_of(model: FittedModel) -> OddsRatios:
    """What `odds_ratios` describes."""
    if not model.margin.encodes or not isinstance(linear := model.portable(), PortableLinear):
        raise _not_logistic("Calibrator" if model.given_scores else model.margin.name)
    curve = model.curve
    if curve is not None and (curve.knots or curve.a != curve.b):
        raise InputError(
            f"The {curve.method} calibration bends this model's log odds, so no one odds ratio "
            "describes a column.",
            'Fit it with calibration="auto" or "platt", or use rareodds.explain.',
        )
    slope, terms = model.labels.sign * (1.0 if curve is None else curve.a), []
    for term, named in zip(linear.terms, name_terms(linear), strict=True):
        centre = slope * named.unit * term.coefficient
        half = abs(slope) * named.unit * term.half_width
        low, high = centre - half, centre + half
        if term.trouble == "separated":
            low, high = (low, np.inf) if centre > 0 else (-np.inf, high)
        with np.errstate(over="ignore"):
            ratio, low, high = np.exp([centre, low, high]).tolist()
        terms.append(
            OddsRatio(
                named.name,
                ratio,
                (low, high),
                float(centre),
                named.column,
                named.level,
                named.reference,
            )
        )
    return OddsRatios(tuple(terms), model.labels.positive, tuple(term_findings(linear)))


def _not_logistic(name: str) -> InputError:
    return InputError(
        f"This {name} has no odds ratios.",
        "Fit DownsampledClassifier(rareodds.Logistic()), or use rareodds.explain for trees.",
    )
