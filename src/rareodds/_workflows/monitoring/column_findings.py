"""The findings that say what became of the columns that have drifted."""

from dataclasses import dataclass
from itertools import takewhile

import numpy as np

from rareodds._core.time.moments import format_moment
from rareodds._features.bins import MISSING, NEW
from rareodds._models.recalibrating.exposure_unit import factor_text
from rareodds._support.disclosure import rounded
from rareodds._support.errors import counted, quoted_list
from rareodds._support.findings import monitoring as entries
from rareodds._support.findings.finding import Entry, Finding
from rareodds._workflows.explanation.titles import Titles
from rareodds._workflows.monitoring.column_drift import bin_names
from rareodds._workflows.monitoring.columns import DriftTest, MonitoredColumn
from rareodds._workflows.monitoring.counts.result import CountColumnDrift
from rareodds._workflows.monitoring.faults.diagnosis import Fault, is_usual_filler
from rareodds._workflows.monitoring.faults.takeover import CommonValue
from rareodds._workflows.monitoring.period_analysis import PeriodAnalysis, RunAnalysis
from rareodds._workflows.monitoring.result import ColumnDrift, effect_factor_text, title_beside
from rareodds._workflows.monitoring.steps import BROKEN_DATA
from rareodds._workflows.monitoring.triage.changes import dated
from rareodds._workflows.monitoring.triage.dating import stretch_where
from rareodds._workflows.monitoring.triage.problems import DRIFT, Problem, Stretch

#: So many columns get a finding of their own. One more finding lists the rest.
MOST_COLUMN_FINDINGS = 8
#: A finding that lists columns names so many of them.
MOST_NAMES_LISTED = 10
#: Each fault in the words that follow the column's name.
FAULTS = {
    "emptied": "has lost many of its values",
    "recoded": "has new categories in place of the known ones",
    "filler": "holds one value that looks like a filler",
    "unit": "looks to have changed its unit",
}
# A finding quotes so many of a column's new categories.
_NEW_CATEGORIES_QUOTED = 3
# More columns than this that drift with no sign of a fault share one finding, as in a new season.
_MOST_FINDINGS_WITHOUT_FAULT = 2
# This is added to each bin's share, so that an empty bin has a logarithm.
_ADDED_SHARE = 1e-3
# Where the rows went tells more than where they left, so a bin that grew counts so many times more.
_PREFERENCE_FOR_GROWTH = 3
# An effect below this, in log odds, changes the odds by less than half a percent.
_NEGLIGIBLE_EFFECT = 0.005
# The share of the numbers that have a new unit is known to about so many percent.
_PERCENT_STEP = 5


@dataclass(frozen=True)
class _Change:
    """What became of one column, in all the rows or in the latest period."""

    column: MonitoredColumn
    drift: ColumnDrift
    test: DriftTest
    #: The words that place it in a period, if any.
    where: str
    last_sentence: str
    stretch: Stretch | None

    @property
    def may_be_real(self) -> bool:
        """Whether it shows no sign of a fault. Hours that have moved suggest another time zone."""
        return self.test.fault is None and self.column.feature.kind != "datetime"


def column_problems(
    columns: list[MonitoredColumn],
    analysis: RunAnalysis,
    drifts: dict[str, ColumnDrift],
    titles: Titles,
) -> list[Problem]:
    """Give the problems of the columns that have drifted, with the broken ones first."""
    column_by_name = {column.name: column for column in columns}
    changes = [
        _change_of(column_by_name[name], drift, analysis)
        for name, drift in drifts.items()
        if drift.drifted
    ]
    singled_out = [change for change in changes if not change.may_be_real]
    singled_out.sort(key=lambda change: change.test.fault is None)
    together = [change for change in changes if change.may_be_real]
    if len(together) <= _MOST_FINDINGS_WITHOUT_FAULT:
        singled_out, together = singled_out + together, []

    problems = [_problem_of(change, titles) for change in singled_out[:MOST_COLUMN_FINDINGS]]
    for entry, listed in (
        (entries.MORE_COLUMNS_DRIFTED, singled_out[MOST_COLUMN_FINDINGS:]),
        (entries.COLUMNS_DRIFTED_TOGETHER, together),
    ):
        if listed:
            problems.append(_shared_problem(entry, listed))
    return problems


def _problem_of(change: _Change, titles: Titles) -> Problem:
    name, fault, finding = change.column.name, change.test.fault, _finding_about(change)
    # A message that names a period has said already when the change began.
    if not change.where:
        finding = dated(finding, change.stretch)
    called = f"{name!r}{title_beside(name, titles)}"
    if fault is None:
        kind, summary = DRIFT, "It is no longer distributed as in training"
        action = f"Check whether the drift of column {called} is real."
    else:
        kind, summary, action = BROKEN_DATA, f"It {FAULTS[fault.kind]}", f"Mend column {called}."
        if change.stretch is not None and change.stretch.until is not None:
            action = f"Mend column {called} in the periods that it spoilt, and score those again."
    return Problem(kind, finding, summary, action, change.stretch, (name,))


def _shared_problem(entry: Entry, changes: list[_Change]) -> Problem:
    """Make one problem of several columns, with the date of the first that changed."""
    names = tuple(change.column.name for change in changes)
    stretches = [change.stretch for change in changes if change.stretch is not None]
    stretch = min(stretches, key=lambda each: (each.until is not None, each.first), default=None)
    count = counted(len(names), "column")
    finding = entry.finding(count=count, columns=quoted_list(names, MOST_NAMES_LISTED))
    if any(change.test.fault is not None for change in changes):
        kind, action = BROKEN_DATA, "Check that this is the right table."
    else:
        kind, action = DRIFT, "Check whether the drift is real."
    summary = f"{count} {'has' if len(names) == 1 else 'have'} drifted ({quoted_list(names)})"
    return Problem(kind, dated(finding, stretch), summary, action, stretch, names)


def _change_of(column: MonitoredColumn, drift: ColumnDrift, analysis: RunAnalysis) -> _Change:
    """Take the latest period if the drift began during the run, and else all the rows."""
    name, periods = column.name, analysis.periods_to_judge(column.name)
    overall_test = analysis.overall.drift_tests[name]
    stretch = _stretch_of(name, overall_test, periods)
    overall = _Change(column, drift, overall_test, "", _effect_sentence(drift), stretch)
    # The unbroken series of periods with drift, from the latest one backwards.
    lasting = list(takewhile(lambda period: period.drift_tests[name].drifted, reversed(periods)))
    if not lasting:
        return overall
    # A column may have drifted with the season long before it broke.
    if sign := _sign_of_fault(lasting[0].drift_tests[name]):
        lasting = list(
            takewhile(lambda period: _sign_of_fault(period.drift_tests[name]) == sign, lasting)
        )
    beginning = f" It began{lasting[-1].where}." if len(lasting) > 1 else ""
    names = [period.figures.name for period in periods]
    stretch = Stretch(names, first=len(periods) - len(lasting), last=len(periods) - 1)
    test = lasting[0].drift_tests[name]
    latest = _Change(column, drift, test, lasting[0].where, beginning, stretch)
    if (overall_test.fault is None) != (latest.test.fault is None):
        return latest if overall_test.fault is None else overall
    drifted_throughout = len(lasting) == len(periods) and overall_test.drifted
    return overall if drifted_throughout else latest


def _stretch_of(name: str, overall: DriftTest, periods: list[PeriodAnalysis]) -> Stretch | None:
    """Date what all the rows show of a column: by its fault if periods have it, or by its drift."""

    def has_drifted(period: PeriodAnalysis) -> bool:
        return period.drift_tests[name].drifted

    def is_broken(period: PeriodAnalysis) -> bool:
        return period.drift_tests[name].fault is not None

    broken = None if overall.fault is None else stretch_where(periods, is_broken)
    return broken or stretch_where(periods, has_drifted)


def _sign_of_fault(test: DriftTest) -> str | None:
    """Name what a finding would tell of besides the drift, if anything."""
    if test.fault is not None:
        return test.fault.kind
    return None if test.takeover is None else "takeover"


def _finding_about(change: _Change) -> Finding:
    """Say what became of a column: by its fault, a value that took over, or a bin that changed."""
    column, test = change.column, change.test
    fault = test.fault
    # `MISSING` and `NEW` count from the end of the bins.
    missing_bin, new_bin = len(test.shares) + MISSING, len(test.shares) + NEW
    if fault is None and test.takeover is not None:
        return _about_value(entries.VALUE_TOOK_OVER, change, test.takeover)
    if fault is not None and fault.filler is not None:
        return _about_value(entries.COLUMN_HAS_FILLER, change, fault.filler)
    changed_bin = _most_changed_bin(column, test)
    if fault is not None:
        changed_bin = {"emptied": missing_bin, "recoded": new_bin}.get(fault.kind, changed_bin)

    shares = f"{100 * test.shares[changed_bin]:.3g}% of the rows{change.where}"
    if test.training_shares is not None:
        shares += f", against {100 * test.training_shares[changed_bin]:.2g}% in training"
    facts = {"column": column.name, "shares": shares, "consequence": change.last_sentence}
    bin_name = bin_names(column)[changed_bin]
    if fault is not None and fault.kind == "unit":
        return entries.NUMBERS_CHANGED_UNIT.finding(**facts, **_new_unit(fault), bin=bin_name)
    if changed_bin == missing_bin:
        return entries.COLUMN_WENT_MISSING.finding(**facts)
    if column.feature.kind == "category" and changed_bin == new_bin:
        return entries.COLUMN_HAS_NEW_CATEGORIES.finding(**facts, **_new_categories(change))
    return _entry_for_drift(column).finding(**facts, psi=test.psi, bin=bin_name)


def _new_unit(fault: Fault) -> dict[str, str]:
    """Say which numbers have changed, and by what factor, as far as that is known."""
    rescaling = fault.rescaling
    if rescaling is None:
        size = "far larger than" if fault.factor > 1 else "far smaller than"
        return {"numbers": "Many numbers", "size": size}
    percent = _PERCENT_STEP * max(round(100 * rescaling.share / _PERCENT_STEP), 1)
    numbers = "The numbers" if percent == 100 else f"About {percent}% of the numbers"
    return {"numbers": numbers, "size": f"about {factor_text(rescaling.factor)} times"}


def _new_categories(change: _Change) -> dict[str, str]:
    """Name the new categories in the message if they may be shown, and else in the quotation."""
    if change.drift.new_categories:
        names = quoted_list(change.drift.new_categories, _NEW_CATEGORIES_QUOTED)
        return {"categories": f" ({names})", "withheld": ""}
    names = quoted_list(change.column.commonest_new_categories, _NEW_CATEGORIES_QUOTED)
    return {"categories": "", "withheld": f"Among them: {names}."}


def _about_value(entry: Entry, change: _Change, common: CommonValue) -> Finding:
    """Tell of one value that many rows hold. One that may be an id goes into the quotation."""
    value = common.value
    if isinstance(value, str):
        text, may_show = quoted_list([value]), not change.column.holds_ids
    elif change.column.feature.kind == "datetime":
        text, may_show = format_moment(value, dated=True), True
    else:
        text = f"{value:.15g}"
        is_round = rounded(np.array([value]))[0] == value
        may_show = is_usual_filler(value) or (is_round and not change.column.is_id)
    in_training = "against next to none in training"
    if common.training_share > 0:
        in_training = f"against at most {100 * common.training_share:.2g}% in training"
    return entry.finding(
        column=change.column.name,
        value=f"the value {text}" if may_show else "one value",
        shares=f"{100 * common.share:.3g}% of the rows{change.where}, {in_training}",
        consequence=change.last_sentence,
        withheld="" if may_show else f"That value is {text}.",
    )


def _most_changed_bin(column: MonitoredColumn, test: DriftTest) -> int:
    shares, training_shares = test.shares, test.training_shares
    if training_shares is None:
        # Without a profile, only new categories and missing values are known to be a change.
        first_candidate = NEW if column.feature.values else MISSING
        change = np.zeros(len(shares))
        change[first_candidate:] = shares[first_candidate:]
    else:
        log_ratio = np.log((shares + _ADDED_SHARE) / (training_shares + _ADDED_SHARE))
        psi_terms = (shares - training_shares) * log_ratio
        change = np.where(shares > training_shares, psi_terms, psi_terms / _PREFERENCE_FOR_GROWTH)
    return int(change.argmax())


def _entry_for_drift(column: MonitoredColumn) -> Entry:
    if column.feature.kind == "datetime":
        return entries.HOURS_DRIFTED
    if column.feature.kind == "category":
        return entries.CATEGORIES_DRIFTED
    return entries.NUMBERS_DRIFTED


def _effect_sentence(drift: ColumnDrift) -> str:
    """Say what the drift does to the score, if that was measured."""
    if drift.score_effect is None:
        return ""
    if drift.score_effect < _NEGLIGIBLE_EFFECT:
        return " That hardly changes the scores."
    factor = effect_factor_text(np.exp(drift.score_effect))
    if isinstance(drift, CountColumnDrift) and drift.mean_rate_factor is not None:
        return (
            f" On average, that changes a row's rate by a factor of {factor}, and it "
            f"multiplies the mean rate by {effect_factor_text(drift.mean_rate_factor)}."
        )
    return f" On average, that changes a row's odds by a factor of {factor}."
