"""The rate ratios of a Poisson regression, which with its base rate make a tariff."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from rareodds._core.metrics.intervals import Interval
from rareodds._learners.linear.references import (
    reference_row,
    shown_reference_row,
    with_round_references,
)
from rareodds._models.fitted import FittedModel
from rareodds._support.findings.finding import Finding
from rareodds._support.findings.python_warnings import warns_of_findings
from rareodds._support.results import Result, hidden_field, text_table, to_json_values
from rareodds._workflows.explanation.term_ratios import (
    linear_part,
    model_to_read,
    ratio_cells,
    term_ratios,
    values_to_show,
)
from rareodds._workflows.explanation.titles import Titles, term_title


@dataclass(frozen=True)
class RateRatio(Result):
    """The factor by which one term multiplies the rate, with the other columns held fixed.

    Attributes
    ----------
    name : str
        The term's name.
    rate_ratio : float
        The factor for one unit more of a number, or for a category against the reference.
    interval : tuple of float
        Its 95% interval. For a category with no events, it starts at 0.
    coefficient : float
        The ratio's logarithm. It stays finite where a column's units make the ratio overflow.
    column : str
        The column that the term comes from.
    level, reference : str or None
        The term's category and the one that it is compared with, if it has any.
    """

    name: str
    rate_ratio: float
    interval: Interval
    coefficient: float
    column: str
    level: str | None
    reference: str | None


@dataclass(frozen=True, repr=False)
class RateRatios(Result):
    """A Poisson regression's rate ratios in the population. `rate_ratios` returns it.

    A row's rate is `base_rate` times the ratio of each step that applies to it, and times
    ``rate_ratio ** (value - reference)`` for each slope.

    Attributes
    ----------
    terms : tuple of RateRatio
        Each term's rate ratio and its interval, in the order of the columns. Pages, text and
        ``to_dict`` leave out those of ids, and of categories that fewer than ten rows share.
    base_rate : float
        The rate of the reference row, for one unit of exposure.
    references : dict
        The reference row: each column's commonest category, or a round number near its median.
    findings : tuple of Finding
        What you should know about the terms.

    Examples
    --------
    >>> import pandas as pd, rareodds as ro
    >>> X = pd.DataFrame({"zone": ["country"] * 2000 + ["city"] * 1000})
    >>> claims = [1] * 100 + [0] * 1900 + [1] * 150 + [0] * 850
    >>> ro.rate_ratios(ro.Poisson().fit(X, claims))
    Rate ratios. The base rate is 0.05005, where zone is country.
    term         rate ratio  95% interval  compared with
    zone = city        2.99  2.35 to 3.81        country
    """

    terms: tuple[RateRatio, ...]
    base_rate: float
    references: dict[str, float | str]
    findings: tuple[Finding, ...]
    #: The terms and the references as pages and JSON show them.
    _shown_terms: tuple[RateRatio, ...] = hidden_field()
    _shown_references: dict[str, float | str] = hidden_field()

    def to_dict(self) -> dict[str, Any]:
        """Return the result as plain values, without the categories that may not be shown."""
        shown = {"terms": self._shown_terms, "references": self._shown_references}
        return super().to_dict() | {key: to_json_values(value) for key, value in shown.items()}

    def __repr__(self) -> str:
        title = f"Rate ratios. {base_rate_in_words(self)}"
        return "\n".join([title, text_table(*overview(self)), *map(str, self.findings)])


def base_rate_in_words(ratios: RateRatios, titles: Titles = None) -> str:
    """Return a sentence that gives the base rate, and the reference row as it may be shown."""
    references = ratios._shown_references  # noqa: SLF001
    values = ", ".join(
        f"{term_title(name, name, titles)} is {_written(value)}"
        for name, value in references.items()
    )
    where = f", where {values}" if values else ""
    return f"The base rate is {ratios.base_rate:.4g}{where}."


def _written(reference: float | str) -> str:
    return reference if isinstance(reference, str) else f"{reference:.15g}"


def overview(ratios: RateRatios, titles: Titles = None) -> tuple[list[str], list[list[str]]]:
    """Return the header and the lines of a table of the rate ratios."""
    header = ["term", "rate ratio", "95% interval", "compared with"]
    return header, [
        [
            term_title(term.name, term.column, titles),
            *ratio_cells(term.rate_ratio, term.interval, term.coefficient),
            term.reference or "",
        ]
        for term in ratios._shown_terms  # noqa: SLF001
    ]


@warns_of_findings
def rate_ratios(model: Any) -> RateRatios:
    """Return the population's rate ratios, in the columns' own units, with 95% intervals.

    Actuaries call them relativities. The intervals allow for the sampling, the weights, the groups
    and overdispersion. They hold even where the linear model is not the truth.

    Parameters
    ----------
    model : Poisson, or a DownsampledRegressor of it
        Fitted, or loaded.

    Returns
    -------
    RateRatios

    Examples
    --------
    >>> import rareodds as ro
    >>> X = [[0]] * 2000 + [[1]] * 1000
    >>> claims = [1] * 100 + [0] * 1900 + [1] * 150 + [0] * 850
    >>> ratios = ro.rate_ratios(ro.Poisson().fit(X, claims, exposure=0.5))
    >>> round(ratios.base_rate, 2), round(ratios.terms[0].rate_ratio, 1)
    (0.1, 3.0)
    """
    return rate_ratios_of(model_to_read(model, "poisson"))


def rate_ratios_of(model: FittedModel) -> RateRatios:
    """Return a model's rate ratios, or refuse a model whose log rate is not linear."""
    linear = with_round_references(linear_part(model, "poisson"))
    ratios = term_ratios(model, linear, RateRatio)
    references = reference_row(linear)
    shown_references = shown_reference_row(linear, values_to_show(model), model.roles.id_columns)

    def compared_with(row: dict[str, float | str], term: RateRatio) -> RateRatio:
        """A missing number is compared with the reference, which is rounded enough already."""
        reference = row.get(term.column)
        is_missing_number = term.reference is not None and isinstance(reference, float)
        return replace(term, reference=_written(row[term.column])) if is_missing_number else term

    return RateRatios(
        terms=tuple(compared_with(references, term) for term in ratios.terms),
        base_rate=float(model.scoring.from_margin(np.array([linear.intercept]), None)[0]),
        references=references,
        findings=ratios.findings,
        _shown_terms=tuple(compared_with(shown_references, term) for term in ratios.shown_terms),
        _shown_references=shown_references,
    )
