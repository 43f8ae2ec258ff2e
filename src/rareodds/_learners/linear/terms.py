"""A linear model's terms in the words and the units of the user's columns."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace

import numpy as np

from rareodds._core.time.moments import format_moment
from rareodds._features.feature import DATE_PARTS, Feature
from rareodds._features.history.names import HistoryColumn
from rareodds._features.profile import is_id_feature
from rareodds._learners.linear.model import MISSING, PortableLinear, Term
from rareodds._support.disclosure import LEAST_ROWS, WITHHELD, rounded
from rareodds._support.errors import quoted_list
from rareodds._support.findings.finding import Finding
from rareodds._support.findings.training import COLLINEAR, SEPARATION, WILD_VALUES

_WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
_SECONDS_PER_YEAR = 365.25 * 86400
_FINDING_BY_TROUBLE = {"separated": SEPARATION, "collinear": COLLINEAR, "wild": WILD_VALUES}


@dataclass(frozen=True)
class TermName:
    """What a term is called, and what it is compared with."""

    name: str
    column: str
    #: The category that a step is for, under its public name. None for a slope.
    level: str | None
    #: The value that a step is compared with. None for a slope.
    reference: str | None
    #: The change in the matrix column that the term's ratio is for.
    unit: float = 1.0


def name_terms(model: PortableLinear) -> list[TermName]:
    """Return the name of each term. The slope of a number is called as its column is."""
    matrix_columns = model.schema.matrix_columns
    names = []
    for term in model.terms:
        feature, part = matrix_columns[term.matrix_column]
        names.append(_name_term(term, feature, part, model.references[term.matrix_column]))
    return names


def shown_term_names(
    model: PortableLinear,
    shown: Mapping[str, Collection[str]] | None = None,
    id_columns: Collection[str] = (),
) -> list[TermName]:
    """Return the names for pages and JSON, with `WITHHELD` for a category that may not be shown.

    An older model's terms don't know their rows. `shown` then has each column's categories that
    may be shown.
    """
    matrix_columns = model.schema.matrix_columns
    names = []
    for term, name in zip(model.terms, name_terms(model), strict=True):
        feature, part = matrix_columns[term.matrix_column]
        if feature.kind == "category":
            its_shown = (shown or {}).get(feature.name, ())
            if is_id_feature(feature, id_columns) or not _may_show(term, name, its_shown):
                name = _withheld(term, name)
        elif term.category == MISSING:
            median = _rounded_median(feature, part, model.references[term.matrix_column])
            name = replace(name, reference=median)
        names.append(name)
    return names


def _may_show(term: Term, name: TermName, shown: Collection[str]) -> bool:
    if term.rows is not None:
        return term.rows >= LEAST_ROWS
    return name.reference in shown and (term.category == MISSING or name.level in shown)


def _withheld(term: Term, name: TermName) -> TermName:
    if term.category == MISSING:
        return replace(name, reference=WITHHELD)
    return replace(name, name=f"{name.column} = {WITHHELD}", level=WITHHELD, reference=WITHHELD)


def _rounded_median(feature: Feature, part: int, median: float) -> str:
    """Write the median, which is one row's value: a date by its month, and a number rounded."""
    if feature.kind == "datetime":
        return str(np.datetime64(int(median), "s").astype("M8[M]"))
    return value_text(feature, part, rounded(np.array([median]))[0])


def term_findings(
    model: PortableLinear,
    shown: Mapping[str, Collection[str]] | None = None,
    id_columns: Collection[str] = (),
) -> list[Finding]:
    """Return warnings of the terms that the data don't pin down."""
    names, shown_names = name_terms(model), shown_term_names(model, shown, id_columns)
    findings = []
    for trouble, entry in _FINDING_BY_TROUBLE.items():
        troubled = [index for index, term in enumerate(model.terms) if term.trouble == trouble]
        if trouble == "wild":
            # A history's ratios and waiting times have long tails by nature. A filler among its
            # amounts is reported for the amount's own column.
            troubled = [index for index in troubled if not HistoryColumn.parse(names[index].column)]
        if troubled:
            terms = quoted_list(dict.fromkeys(shown_names[index].name for index in troubled))
            withheld = [
                names[index].name for index in troubled if shown_names[index].level == WITHHELD
            ]
            quotation = f"Those withheld are {quoted_list(withheld)}." if withheld else ""
            findings.append(entry.finding(terms=terms, withheld=quotation))
    return findings


def _name_term(term: Term, feature: Feature, part: int, reference: float) -> TermName:
    column = feature.name
    if term.category is None:
        if feature.kind == "datetime":
            return TermName(f"{column}, per year", column, None, None, unit=_SECONDS_PER_YEAR)
        return TermName(column, column, None, None)
    reference_text = value_text(feature, part, reference)
    if term.category == MISSING:
        return TermName(f"{column} is missing", column, "missing", reference_text)
    category = value_text(feature, part, term.category)
    return TermName(f"{part_name(feature, part)} = {category}", column, category, reference_text)


def part_name(feature: Feature, part: int) -> str:
    """Return what one of a feature's matrix columns is called, such as "hour of paid_at"."""
    return feature.name if part == 0 else f"{DATE_PARTS[part]} of {feature.name}"


def value_text(feature: Feature, part: int, value: float) -> str:
    """Return a matrix column's value as the user would write it."""
    if feature.kind == "category":
        return feature.categories[int(value)]
    if feature.kind == "number":
        return f"{value:.6g}"
    if DATE_PARTS[part] == "seconds":
        return format_moment(value, True)
    if DATE_PARTS[part] == "weekday":
        return _WEEKDAYS[int(value)]
    return f"{value:02.0f}:00"
