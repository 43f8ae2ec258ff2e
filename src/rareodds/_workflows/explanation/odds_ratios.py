"""The odds ratios of a logistic regression."""

from dataclasses import dataclass
from typing import Any

from rareodds._core.metrics.intervals import Interval
from rareodds._models.fitted import FittedModel
from rareodds._support.errors import InputError
from rareodds._support.findings.finding import Finding
from rareodds._support.findings.python_warnings import warns_of_findings
from rareodds._support.results import Result, hidden_field, text_table, to_json_values
from rareodds._workflows.explanation.term_ratios import (
    linear_part,
    model_to_read,
    ratio_cells,
    term_ratios,
)
from rareodds._workflows.explanation.titles import Titles, term_title


@dataclass(frozen=True)
class OddsRatio(Result):
    """The factor by which one term multiplies the event's odds, with the other columns held fixed.

    Attributes
    ----------
    name : str
        The term's name.
    odds_ratio : float
        The factor for one unit more of a number, or for a category against the reference.
    interval : tuple of float
        Its 95% interval. Where the term separates the classes, it is open on one side.
    coefficient : float
        The ratio's logarithm. It stays finite where a column's units make the ratio overflow.
    column : str
        The column that the term comes from.
    level, reference : str or None
        The term's category and the one that it is compared with, if it has any.
    """

    name: str
    odds_ratio: float
    interval: Interval
    coefficient: float
    column: str
    level: str | None
    reference: str | None


@dataclass(frozen=True, repr=False)
class OddsRatios(Result):
    """A logistic regression's odds ratios in the population. `odds_ratios` returns it.

    Attributes
    ----------
    terms : tuple of OddsRatio
        Each term's odds ratio and its interval, in the order of the columns. Pages, text and
        ``to_dict`` leave out those of ids, and of categories that fewer than ten rows share.
    pos_label : label
        The event's label.
    findings : tuple of Finding
        What you should know about the terms.

    Examples
    --------
    >>> import rareodds as ro
    >>> X = [[0]] * 1100 + [[1]] * 1200
    >>> y = [1] * 100 + [0] * 1000 + [1] * 200 + [0] * 1000
    >>> model = ro.Logistic().fit(X, y)
    >>> term = ro.odds_ratios(model).terms[0]
    >>> low, high = term.interval
    >>> print(f"{term.name}: {low:.1f} to {high:.1f}")
    x0: 1.5 to 2.6
    """

    terms: tuple[OddsRatio, ...]
    pos_label: Any
    findings: tuple[Finding, ...]
    #: The terms as pages and JSON show them. A result that an earlier release pickled has none.
    _shown_terms: tuple[OddsRatio, ...] | None = hidden_field()

    def to_dict(self) -> dict[str, Any]:
        """Return the result as plain values, without the terms that may not be shown."""
        return super().to_dict() | {"terms": to_json_values(_terms_to_show(self))}

    def __repr__(self) -> str:
        title = f"Odds ratios for the event {self.pos_label!r}"
        return "\n".join([title, text_table(*overview(self)), *map(str, self.findings)])


def _terms_to_show(ratios: OddsRatios) -> tuple[OddsRatio, ...]:
    shown_terms = ratios._shown_terms  # noqa: SLF001
    return ratios.terms if shown_terms is None else shown_terms


def overview(ratios: OddsRatios, titles: Titles = None) -> tuple[list[str], list[list[str]]]:
    """Return the header and the lines of a table of the odds ratios."""
    header = ["term", "odds ratio", "95% interval", "compared with"]
    return header, [_table_line(term, titles) for term in _terms_to_show(ratios)]


def _table_line(term: OddsRatio, titles: Titles) -> list[str]:
    """Write a term as the cells of one line."""
    cells = ratio_cells(term.odds_ratio, term.interval, term.coefficient)
    return [term_title(term.name, term.column, titles), *cells, term.reference or ""]


@warns_of_findings
def odds_ratios(model: Any) -> OddsRatios:
    """Return the population's odds ratios, in the columns' own units, with 95% intervals.

    The intervals allow for the sampling, the weights and the groups. They hold even where the
    linear model is not the truth.

    Parameters
    ----------
    model : Logistic, or a DownsampledClassifier of it
        Fitted, or loaded. Its calibration must leave the log odds linear, as the default does.

    Returns
    -------
    OddsRatios

    Examples
    --------
    >>> import rareodds as ro
    >>> X = [[0]] * 1100 + [[1]] * 1200
    >>> y = [1] * 100 + [0] * 1000 + [1] * 200 + [0] * 1000
    >>> model = ro.Logistic().fit(X, y)
    >>> round(ro.odds_ratios(model).terms[0].odds_ratio, 2)
    2.0
    """
    return ratios_of(model_to_read(model, "binomial"))


def ratios_of(model: FittedModel) -> OddsRatios:
    """Return a model's odds ratios, or refuse a model whose log odds are not linear."""
    scoring = model.scoring
    linear = linear_part(model, "binomial")
    curve = scoring.curve
    if curve is not None and (curve.knots or curve.a != curve.b):
        raise InputError(
            f"The {curve.method} calibration bends this model's log odds, so no one odds ratio "
            "describes a column.",
            'Fit it with calibration="auto" or "platt", or use rareodds.explain.',
        )
    ratios = term_ratios(model, linear, OddsRatio)
    return OddsRatios(
        terms=ratios.terms,
        pos_label=scoring.labels.positive,
        findings=ratios.findings,
        _shown_terms=ratios.shown_terms,
    )
