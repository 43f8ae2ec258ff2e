"""The group of flags that gives a fixed threshold, or the rule that chooses one."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, TypeVar

from rareodds._commands.outcomes.count_flags import refuse_alert_flags
from rareodds._files.options import Roles
from rareodds._support.errors import InputError
from rareodds.cli._flags import THRESHOLD, flag

if TYPE_CHECKING:
    from rareodds._core.thresholds.rules import Rule

#: The rule of a fit whose flags give neither a rule nor a threshold, as in Python.
DEFAULT_RULE = "f1"

_Default = TypeVar("_Default")


@dataclass(frozen=True)
class RuleFlags:
    """The flags for fixed thresholds and for every rule."""

    threshold: Annotated[
        list[float] | None,
        flag(
            "--threshold P",
            "Flag the rows from this probability on. A study takes several thresholds.",
            THRESHOLD,
        ),
    ] = None
    max_f: Annotated[
        float | None,
        flag(
            "--max-f BETA",
            "Choose the threshold with the best F-score for this beta. A beta of 1 gives F1.",
            THRESHOLD,
        ),
    ] = None
    min_precision: Annotated[
        float | None,
        flag("--min-precision P", "Choose a threshold with at least this precision.", THRESHOLD),
    ] = None
    confidence: Annotated[
        float | None,
        flag(
            "--confidence P",
            "How sure it must be that --min-precision holds, such as 0.9.",
            THRESHOLD,
        ),
    ] = None
    min_recall: Annotated[
        float | None,
        flag("--min-recall P", "Choose a threshold with at least this recall.", THRESHOLD),
    ] = None
    alert_rate: Annotated[
        float | None, flag("--alert-rate F", "Flag at most this share of the rows.", THRESHOLD)
    ] = None
    alerts: Annotated[
        float | None, flag("--alerts N", "Allow at most so many alerts.", THRESHOLD)
    ] = None
    per: Annotated[
        str | None,
        flag(
            "--per PERIOD",
            "The period in which --alerts are counted. Give hour, day, week or month with --time, "
            "or else a column.",
            THRESHOLD,
        ),
    ] = None
    cost_fp: Annotated[
        str | None,
        flag("--cost-fp COST", "The cost of a false alert, as a number or a column.", THRESHOLD),
    ] = None
    cost_fn: Annotated[
        str | None,
        flag("--cost-fn COST", "The cost of a missed event, as a number or a column.", THRESHOLD),
    ] = None

    def rule(self) -> "Rule | None":
        """Return the one rule that the flags give, or None if they give none."""
        _require_partner("--confidence", self.confidence, "--min-precision", self.min_precision)
        _require_partner("--per", self.per, "--alerts", self.alerts)
        _require_partner("--cost-fp", self.cost_fp, "--cost-fn", self.cost_fn)
        _require_partner("--cost-fn", self.cost_fn, "--cost-fp", self.cost_fp)
        given_rules = self._given_rules()
        if len(given_rules) > 1:
            listed = "; ".join(str(rule) for rule in given_rules)
            raise InputError(
                f"Several rules are given ({listed}), but only one can choose the threshold.",
                "Keep one.",
            )
        return given_rules[0] if given_rules else None

    def rule_or_threshold(self, default: _Default) -> "Rule | float | _Default":
        """Return the rule or the fixed threshold, for a command that takes just one of them."""
        choices: list[Rule | float] = list(self.threshold or [])
        rule = self.rule()
        if rule is not None:
            choices.append(rule)
        if len(choices) > 1:
            raise InputError(
                f"This command takes one threshold or one rule, but {len(choices)} are given.",
                "Keep one.",
            )
        return choices[0] if choices else default

    def rule_for(self, roles: Roles) -> "Rule | float | str | None":
        """Return what chooses the threshold of a new model. One of counts has none."""
        if roles.has_counts:
            self.refuse_for_counts()
            return None
        return self.rule_or_threshold(default=DEFAULT_RULE)

    def refuse_for_counts(self) -> None:
        """Refuse whichever of these flags is given, including those that a subclass adds."""
        refuse_alert_flags(
            {f"--{name.replace('_', '-')}": value for name, value in vars(self).items()}
        )

    def _given_rules(self) -> "list[Rule]":
        from rareodds._core.thresholds import rules

        given_rules: list[Rule] = []
        if self.max_f is not None:
            given_rules.append(rules.MaxF(self.max_f))
        if self.min_precision is not None:
            given_rules.append(rules.MinPrecision(self.min_precision, self.confidence))
        if self.min_recall is not None:
            given_rules.append(rules.MinRecall(self.min_recall))
        if self.alert_rate is not None:
            given_rules.append(rules.MaxAlertRate(self.alert_rate))
        if self.alerts is not None:
            given_rules.append(rules.MaxAlerts(self.alerts, self.per))
        if self.cost_fp is not None and self.cost_fn is not None:
            given_rules.append(rules.Costs(_parse_cost(self.cost_fp), _parse_cost(self.cost_fn)))
        return given_rules


def _require_partner(name: str, value: object, partner_name: str, partner_value: object) -> None:
    """Refuse a flag that is given without the other flag that it needs."""
    if value is not None and partner_value is None:
        raise InputError(
            f"{name} means nothing without {partner_name}.", f"Add {partner_name}, or drop {name}."
        )


def _parse_cost(text: str) -> float | str:
    """Return the number that the text spells, or else the text as the name of a column."""
    try:
        return float(text)
    except ValueError:
        return text
