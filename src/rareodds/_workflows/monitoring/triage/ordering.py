"""The one order of a run's warnings, and what each of them advises while data is broken."""

from collections.abc import Sequence
from dataclasses import replace

from rareodds._support.findings.finding import Finding
from rareodds._support.findings.monitoring import MEND_THE_DATA_FIRST
from rareodds._workflows.monitoring.outcomes import BASE_RATE, RELATION
from rareodds._workflows.monitoring.steps import BROKEN_DATA, Step
from rareodds._workflows.monitoring.triage.problems import (
    ALERTS_STOPPED,
    DRIFT,
    OTHER,
    OVER_BUDGET,
    SUBGROUP,
    Problem,
)

# Causes come before their effects. A new model or curve brings a new threshold, so it comes before
# the budget. Drift that the labels don't fault is the least urgent.
_ORDER = (BROKEN_DATA, ALERTS_STOPPED, RELATION, BASE_RATE, OVER_BUDGET, SUBGROUP, DRIFT, OTHER)
# Broken data may cause any of these, and their usual remedies would build its fault into the model.
_ACTIONS_AFTER_MENDING = {
    ALERTS_STOPPED: "Once the data is mended, score the rows again for the missed alerts.",
    RELATION: "Then monitor again, and fit a new model only if this remains.",
    BASE_RATE: "Then monitor again, and recalibrate only if this remains.",
    OVER_BUDGET: "Then monitor again, and change the threshold only if this remains.",
    SUBGROUP: "Then monitor again, and see whether this remains.",
}


def in_order(problems: Sequence[Problem]) -> list[Problem]:
    """Sort the problems. If data is broken, those that it may have caused wait for its mending."""
    ordered = sorted(problems, key=_place)
    if not any(problem.kind == BROKEN_DATA for problem in ordered):
        return ordered
    return [_after_mending(problem) for problem in ordered]


def _place(problem: Problem) -> tuple[int, int]:
    """Of several broken columns, the one that broke first has spoilt the most rows."""
    start = problem.stretch.first if problem.kind == BROKEN_DATA and problem.stretch else 0
    return _ORDER.index(problem.kind), start


def _after_mending(problem: Problem) -> Problem:
    if problem.kind == OTHER:
        remedy = f"Mend the data first. {problem.finding.remedy}"
        return replace(problem, finding=replace(problem.finding, remedy=remedy))
    if problem.kind not in _ACTIONS_AFTER_MENDING:
        return problem
    finding = replace(problem.finding, remedy=MEND_THE_DATA_FIRST)
    return replace(problem, finding=finding, action=_ACTIONS_AFTER_MENDING[problem.kind])


def as_problem(finding: Finding) -> Problem:
    """Make a problem of a warning that has no shorter words than its own."""
    return Problem(OTHER, finding, finding.message.removesuffix("."), finding.remedy)


def subgroup_problem(finding: Finding) -> Problem:
    """Make a problem of a warning about subgroups. It rests on all the periods, so has no date."""
    action = "Check the data of the subgroups that are served worse."
    return replace(as_problem(finding), kind=SUBGROUP, action=action)


def step_for(problem: Problem) -> Step:
    """Put a problem as the result shows it."""
    stretch = problem.stretch
    return Step(
        kind=problem.kind,
        code=problem.finding.code,
        problem=f"{problem.summary}."
        if stretch is None
        else f"{problem.summary}, {stretch.phrase}.",
        action=problem.action,
        since=None if stretch is None else stretch.since,
        until=None if stretch is None else stretch.until,
        columns=problem.columns,
    )
