"""A logistic regression's terms in the words and the units of the user's columns."""

from dataclasses import dataclass

from rareodds._core.errors import listed
from rareodds._core.results import Finding
from rareodds._core.rows import format_moment
from rareodds._features.feature import DATE_PARTS, Feature
from rareodds._learners.linear import MISSING, PortableLinear, Term

_WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
_YEAR = 365.25 * 86400
# For each trouble of a term: the finding's code, its message and its remedy.
_TROUBLES = {
    "separated": (
        "separation",
        "Separation in {}: some rows are told apart with no error, as where a level has no event, "
        "or no negative in the sample. Only the penalty keeps such an odds ratio finite.",
        "Pool rare levels, keep more negatives, or drop a column that gives the label away.",
    ),
    "collinear": (
        "collinear",
        "The terms {} are collinear: other terms explain over 90% of each. The scores are sound, "
        "but how the effect is shared among them is not.",
        "Keep one column of each such set, or combine them.",
    ),
    "wild": (
        "wild_values",
        "A few values of {} lie very far from the rest, and may flatten the slope for all rows.",
        "Cap such a column or take its logarithm, and make any filler such as 99999 missing.",
    ),
}


@dataclass(frozen=True)
class TermName:
    """What a term is called, and what it is set against."""

    name: str
    column: str
    #: None for a slope.
    level: str | None
    reference: str | None
    #: The change in the matrix column that the odds ratio is for.
    unit: float = 1.0


def name_terms(model: PortableLinear) -> list[TermName]:
    """Name each term. A number's is its column's name."""
    slots = model.schema.slots
    return [_name(term, *slots[term.slot], model.references[term.slot]) for term in model.terms]


def _name(term: Term, feature: Feature, part: int, reference: float) -> TermName:
    column = feature.name
    if term.level is None:
        dated = feature.kind == "datetime"
        return TermName(column + ", per year" * dated, column, None, None, _YEAR if dated else 1.0)
    against = _value_text(feature, part, reference)
    if term.level == MISSING:
        return TermName(f"{column} is missing", column, "missing", against)
    level = _value_text(feature, part, term.level)
    subject = f"{DATE_PARTS[part]} of {column}" if part else column
    return TermName(f"{subject} = {level}", column, level, against)


def _value_text(feature: Feature, part: int, value: float) -> str:
    if feature.kind == "category":
        return feature.levels[int(value)]
    if feature.kind == "number":
        return f"{value:.6g}"
    if DATE_PARTS[part] == "seconds":
        return format_moment(value, True)
    return _WEEKDAYS[int(value)] if DATE_PARTS[part] == "weekday" else f"{value:02.0f}:00"


def term_findings(model: PortableLinear) -> list[Finding]:
    """Warn of the odds ratios that the data don't pin down."""
    pairs = list(zip(model.terms, name_terms(model), strict=True))
    return [
        Finding(code, "warning", message.format(listed(names)), remedy)
        for trouble, (code, message, remedy) in _TROUBLES.items()
        if (names := [own.name for term, own in pairs if term.trouble == trouble])
    ]
