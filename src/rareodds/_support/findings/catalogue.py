"""All the entries together, and the sets of codes that follow from them."""

from types import ModuleType

from rareodds._support.findings import (
    backtest,
    calibration,
    columns,
    counts,
    evaluation,
    explanation,
    files,
    history,
    monitoring,
    recalibration,
    roles,
    threshold,
    training,
)
from rareodds._support.findings.finding import Entry

_SUBJECTS = {
    "Reading a file": files,
    "A table's columns": columns,
    "A history's columns": history,
    "Sampling and training": training,
    "A fit's calibration": calibration,
    "Counts and exposure": counts,
    "A threshold": threshold,
    "Evaluations and studies": evaluation,
    "Backtests": backtest,
    "Explanations": explanation,
    "A model's roles": roles,
    "Monitoring": monitoring,
    "Recalibration": recalibration,
}


def _entries_in(module: ModuleType) -> dict[str, Entry]:
    return {name: value for name, value in vars(module).items() if isinstance(value, Entry)}


#: Under each of the manual's headings, the entries by their names.
CATALOGUE = {heading: _entries_in(module) for heading, module in _SUBJECTS.items()}
ENTRIES = [entry for entries in CATALOGUE.values() for entry in entries.values()]

ABOUT_THRESHOLD = {entry.code for entry in ENTRIES if entry.outdated_by == "threshold"}
OUTDATED_BY_RECALIBRATION = {entry.code for entry in ENTRIES if entry.outdated_by is not None}

_FOR_COUNTS = {entry.rewords: entry for entry in ENTRIES if entry.rewords is not None}


def worded_for(family: str, entry: Entry) -> Entry:
    """Return an entry in the words of a kind of outcome."""
    return _FOR_COUNTS.get(entry, entry) if family == "poisson" else entry
