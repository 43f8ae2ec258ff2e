"""What odds ratios and rate ratios share: each term's factor, and the table that lists them."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np

from rareodds._core.labels import FamilyName
from rareodds._core.metrics.intervals import Interval
from rareodds._learners.linear.model import PortableLinear, Term
from rareodds._learners.linear.terms import TermName, name_terms, shown_term_names, term_findings
from rareodds._models.fitted import FittedModel
from rareodds._support.disclosure import WITHHELD
from rareodds._support.errors import InputError, quoted_list
from rareodds._support.findings.explanation import TERMS_WITHHELD
from rareodds._support.findings.finding import Finding
from rareodds._workflows.explanation.shown_values import shown_values

# A ratio is written with at least 3 significant digits, and at most the 15 that a float holds.
_LEAST_DIGITS = 3
_MOST_DIGITS = 15
# Within those limits, so many digits of its interval's width are shown.
_DIGITS_OF_WIDTH = 2


class _Words(NamedTuple):
    ratios: str
    function: str
    outcome: str
    linear_model: str


_WORDS = {
    "binomial": _Words(
        "odds ratios", "odds_ratios", "probabilities", "DownsampledClassifier(rareodds.Logistic())"
    ),
    "poisson": _Words(
        "rate ratios", "rate_ratios", "rates", "DownsampledRegressor(rareodds.Poisson())"
    ),
}

Ratio = TypeVar("Ratio")
#: Takes a term's name, ratio, interval, coefficient, column, category and reference.
MakeRatio = Callable[[str, float, Interval, float, str, str | None, str | None], Ratio]


def model_to_read(estimator: Any, family: FamilyName) -> FittedModel:
    """Return the model of an estimator, or refuse another library's as one that has no ratios."""
    # This import loads scikit-learn. Every page uses this module, and not all of them need that.
    from rareodds._models.estimators.base import Estimator, model_of

    if not isinstance(estimator, Estimator):
        raise _not_linear(type(estimator).__name__, family)
    return model_of(estimator)


def linear_part(model: FittedModel, family: FamilyName) -> PortableLinear:
    """Return a model's terms, or refuse it unless it is a linear model of this family."""
    scoring = model.scoring
    linear = scoring.portable() if scoring.learner.reads_through_schema else None
    is_linear = isinstance(linear, PortableLinear)
    name = "Calibrator" if scoring.given_scores else scoring.learner.name
    if scoring.labels.family != family:
        its_words = _WORDS[scoring.labels.family]
        remedy = f"Use rareodds.{its_words.function}"
        if not is_linear:
            remedy += f" on a {its_words.linear_model}, or rareodds.explain for trees"
        raise InputError(
            f"This {name} gives {its_words.outcome}, so it has no {_WORDS[family].ratios}.",
            f"{remedy}.",
        )
    if not isinstance(linear, PortableLinear):
        raise _not_linear(name, family)
    return linear.with_terms_by_column()


def _not_linear(name: str, family: FamilyName) -> InputError:
    words = _WORDS[family]
    return InputError(
        f"This {name} has no {words.ratios}.",
        f"Fit {words.linear_model}, or use rareodds.explain for trees.",
    )


@dataclass(frozen=True)
class TermRatios(Generic[Ratio]):
    """The ratios of a linear model's terms, after its curve."""

    terms: tuple[Ratio, ...]
    #: Those that pages and JSON may show, under the names that they may have there.
    shown_terms: tuple[Ratio, ...]
    findings: tuple[Finding, ...]


def values_to_show(model: FittedModel) -> Mapping[str, Collection[str]] | None:
    """Return each column's categories that pages and JSON may show."""
    population = model.training.population
    return shown_values(model, population.get().columns if population else ())


def term_ratios(
    model: FittedModel, linear: PortableLinear, make: MakeRatio[Ratio]
) -> TermRatios[Ratio]:
    """Work out the ratios of these terms, for a model whose curve is straight."""
    curve = model.scoring.curve
    # A straight curve multiplies every coefficient by its slope. The sign turns the coefficients
    # round if they are those of the other class.
    slope = model.scoring.labels.sign * (1.0 if curve is None else curve.a)
    shown, id_columns = values_to_show(model), model.roles.id_columns
    shown_names = shown_term_names(linear, shown, id_columns)

    findings = term_findings(linear, shown, id_columns)
    withheld = [name.column for name in shown_names if name.level == WITHHELD]
    if withheld:
        ratio = _WORDS[model.scoring.labels.family].ratios.removesuffix("s")
        columns = quoted_list(dict.fromkeys(withheld))
        findings.append(TERMS_WITHHELD.finding(count=len(withheld), ratio=ratio, columns=columns))
    return TermRatios(
        terms=tuple(
            _ratio(term, name, slope, make)
            for term, name in zip(linear.terms, name_terms(linear), strict=True)
        ),
        shown_terms=tuple(
            _ratio(term, name, slope, make)
            for term, name in zip(linear.terms, shown_names, strict=True)
            if name.level != WITHHELD
        ),
        findings=tuple(findings),
    )


def _ratio(term: Term, name: TermName, slope: float, make: MakeRatio[Ratio]) -> Ratio:
    """Turn a term's coefficient into the factor for one unit of its column."""
    coefficient = float(slope * name.unit * term.coefficient)
    half_width = abs(slope) * name.unit * term.half_width
    log_low, log_high = coefficient - half_width, coefficient + half_width
    if term.trouble == "separated":
        # The rows set no limit to how strong the effect is.
        if coefficient > 0:
            log_high = np.inf
        else:
            log_low = -np.inf
    with np.errstate(over="ignore"):
        ratio, low, high = np.exp([coefficient, log_low, log_high]).tolist()
    return make(name.name, ratio, (low, high), coefficient, name.column, name.level, name.reference)


def ratio_cells(ratio: float, interval: Interval, coefficient: float) -> list[str]:
    """Write a ratio and its interval as two cells of a table."""
    low, high = interval
    # A ratio per euro lies very near to 1, so it takes as many digits as show its interval.
    log_width = np.log(high / low) if 0 < low < high < np.inf else 1.0
    digits_needed = _DIGITS_OF_WIDTH - np.floor(np.log10(log_width))
    digits = int(np.clip(digits_needed, _LEAST_DIGITS, _MOST_DIGITS))

    def written(number: float) -> str:
        # The "#" keeps the trailing zeros, but also leaves a point after a whole number.
        return f"{number:#.{digits}g}".rstrip(".")

    ratio_text = written(ratio) if 0 < ratio < np.inf else f"exp({coefficient:.4g})"
    return [ratio_text, f"{written(low)} to {written(high)}"]
