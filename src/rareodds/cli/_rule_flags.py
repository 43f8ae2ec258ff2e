"""The flags that set a threshold or a rule."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any, TypeVar

from rareodds._core.errors import InputError
from rareodds.cli._flags import option

if TYPE_CHECKING:
    from rareodds._core.rules import Rule


def _deciding(name: str, metavar: str, text: str) -> Any:
    return option(name, metavar, "Threshold", text)


Default = TypeVar("Default")


@dataclass(frozen=True)
class RuleFlags:
    """The threshold, or the rule that chooses it."""

    threshold: Annotated[
        list[float] | None,
        _deciding("--threshold", "P", "A fixed threshold. A study takes several."),
    ] = None
    max_f: Annotated[float | None, _deciding("--max-f", "BETA", "The best F-beta; 1 is F1.")] = None
    min_precision: Annotated[
        float | None, _deciding("--min-precision", "P", "A precision floor.")
    ] = None
    confidence: Annotated[
        float | None,
        _deciding("--confidence", "P", "Make the precision floor hold this surely, such as 0.9."),
    ] = None
    min_recall: Annotated[float | None, _deciding("--min-recall", "P", "A recall floor.")] = None
    alert_rate: Annotated[
        float | None, _deciding("--alert-rate", "F", "The share of rows that may be flagged.")
    ] = None
    alerts: Annotated[
        float | None, _deciding("--alerts", "N", "The alerts that can be reviewed.")
    ] = None
    per: Annotated[
        str | None,
        _deciding(
            "--per", "PERIOD", "For --alerts: hour, day, week or month of --time, or a column."
        ),
    ] = None
    cost_fp: Annotated[
        str | None,
        _deciding("--cost-fp", "COST", "The cost of a false alert: a number or a column."),
    ] = None
    cost_fn: Annotated[
        str | None,
        _deciding("--cost-fn", "COST", "The cost of a missed event: a number or a column."),
    ] = None

    def rule(self) -> "Rule | None":
        """The one rule that the flags give, if any."""
        from rareodds._core import rules

        needs = [
            ("--confidence", self.confidence, "--min-precision", self.min_precision),
            ("--per", self.per, "--alerts", self.alerts),
            ("--cost-fp", self.cost_fp, "--cost-fn", self.cost_fn),
            ("--cost-fn", self.cost_fn, "--cost-fp", self.cost_fp),
        ]
        for flag, value, partner, other in needs:
            if value is not None and other is None:
                raise InputError(f"{flag} goes with {partner}.", f"Add {partner}, or drop {flag}.")
        found: list[Rule] = []
        if self.max_f is not None:
            found.append(rules.MaxF(self.max_f))
        if self.min_precision is not None:
            found.append(rules.MinPrecision(self.min_precision, self.confidence))
        if self.min_recall is not None:
            found.append(rules.MinRecall(self.min_recall))
        if self.alert_rate is not None:
            found.append(rules.MaxAlertRate(self.alert_rate))
        if self.alerts is not None:
            found.append(rules.MaxAlerts(self.alerts, self.per))
        if self.cost_fp is not None and self.cost_fn is not None:
            found.append(rules.Costs(_cost(self.cost_fp), _cost(self.cost_fn)))
        if len(found) > 1:
            raise InputError(f"Several rules are given: {'; '.join(map(str, found))}.", "Keep one.")
        return found[0] if found else None

    def one(self, default: Default) -> "Rule | float | Default":
        """The rule or the fixed threshold, for a command that takes just one."""
        rule = self.rule()
        given: list[Rule | float] = [*([] if rule is None else [rule]), *(self.threshold or [])]
        if len(given) > 1:
            raise InputError("This command takes one threshold or one rule.", "Keep one.")
        return given[0] if given else default


def _cost(text: str) -> float | str:
    """A number, or else the name of a column."""
    try:
        return float(text)
    except ValueError:
        return text
