"""The findings of a backtest: about its periods, and about its models."""

import math
from collections.abc import Sequence
from dataclasses import replace

from rareodds._support.errors import InputError, quoted_list
from rareodds._support.findings import backtest as entries
from rareodds._support.findings.finding import Entry, Finding
from rareodds._workflows.backtest.level import Level
from rareodds._workflows.backtest.models import PolicyModels
from rareodds._workflows.backtest.outcomes import Outcome
from rareodds._workflows.backtest.result import ENOUGH_PERIODS, LEAST_EVENTS, BacktestPeriod

# A finding names at most so many periods, so that it stays a sentence. The result lists them all.
_MOST_PERIODS_NAMED = 12


def about_periods(periods: Sequence[BacktestPeriod], outcome: Outcome) -> list[Finding]:
    """Name the periods that are empty or have few events, and say if the periods are few."""
    findings = []
    if empty := [period.name for period in periods if period.rows == 0]:
        findings.append(entries.EMPTY_PERIODS.finding(periods=_listed(empty)))
    judged = [period for period in periods if period.events is not None]
    with_few_events = [period.name for period in judged if not period.has_enough_events]
    if with_few_events:
        entry = outcome.worded(entries.PERIODS_WITH_FEW_EVENTS)
        findings.append(entry.finding(periods=_listed(with_few_events), least=LEAST_EVENTS))
    if len(judged) < ENOUGH_PERIODS:
        findings.append(outcome.worded(entries.FEW_PERIODS).finding(count=len(judged)))
    return findings


def about_level(level: Level, policy: str, outcome: Outcome) -> list[Finding]:
    """Name the periods in which this policy's level was far off."""
    findings = []
    if with_events := [period.name for period in level.periods_off if period.events]:
        ratios = [ratio for ratio in level.ratios if ratio < math.inf]
        ratios = [outcome.level_as_shown(ratio) for ratio in ratios]
        findings.append(
            outcome.worded(entries.LEVEL_SWINGS).finding(
                periods=_listed(with_events), lowest=min(ratios), highest=max(ratios)
            )
        )
    if without_events := [period for period in level.periods_off if not period.events]:
        names = _listed([period.name for period in without_events])
        expected = sum(period.expected_events[policy] for period in without_events)
        entry = outcome.worded(entries.EXPECTED_EVENTS_ABSENT)
        findings.append(entry.finding(periods=names, expected=expected))
    return findings


def about_models(models: PolicyModels, first_period: int) -> list[Finding]:
    """Name the fits and recalibrations that failed, and pass on what the fits found.

    Every fit finds much the same. So these are the latest model's findings, and any other warnings
    of the first model, on which two of the policies rest.
    """
    names, outcome = models.schedule.names, models.schedule.facts.outcome
    failed_fits = {index: e for index, e in models.failed_fits.items() if index >= first_period}
    findings = _about_failures(entries.PERIODS_NOT_FITTED, failed_fits, names)
    findings += _about_failures(
        outcome.worded(entries.RECALIBRATIONS_REFUSED), models.refused_recalibrations, names
    )
    if models.kept_curves:
        periods = _listed([names[index] for index in models.kept_curves])
        findings.append(outcome.worded(entries.CURVES_KEPT).finding(periods=periods))
    first, latest = models.first, models.latest
    assert first is not None and latest is not None
    latest_codes = {finding.code for finding in latest.model.findings}
    of_first = [
        finding
        for finding in first.model.findings
        if finding.severity == "warning" and finding.code not in latest_codes
    ]
    for which, of_model in (("first", of_first), ("latest", latest.model.findings)):
        for found in of_model:
            findings.append(replace(found, message=f"The {which} model: {found.message}"))
    return findings


def _about_failures(entry: Entry, errors: dict[int, InputError], names: list[str]) -> list[Finding]:
    if not errors:
        return []
    periods = _listed([names[index] for index in errors])
    return [entry.finding(periods=periods, reason=next(iter(errors.values())).cause)]


def _listed(names: Sequence[str]) -> str:
    """List some periods' names after "the period" or "the periods"."""
    text = quoted_list(names, _MOST_PERIODS_NAMED)
    if len(names) > _MOST_PERIODS_NAMED:
        text += f" ({len(names):,} in all)"
    return f"the period {text}" if len(names) == 1 else f"the periods {text}"
