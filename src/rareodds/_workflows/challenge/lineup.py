"""The models of a comparison: whether they can be compared, and by which roles rows are read."""

from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace

from rareodds._core.label_counts import label_key
from rareodds._models.fitted import FittedModel
from rareodds._models.recalled_roles import has_exposure
from rareodds._support.errors import InputError
from rareodds._support.findings.finding import Finding
from rareodds._support.findings.roles import ROLES_DIFFER

# Where the champion has none of these roles, a challenger's serves. A weight is not among them,
# since a challenger may have had one only to learn by.
_BORROWED_ROLES = ("target", "exposure", "group", "keep_rate", "time", "time_zone", "gap")
# These roles say how the time is read, so they are borrowed only from a model of the same time.
_ROLES_OF_TIME = ("time_zone", "gap")
# Models may differ in these roles and still be compared.
_FREE_ROLES = ("group", "time", "gap", "weight")


@dataclass(frozen=True)
class Lineup:
    """Models of one outcome, by their names. The first is the champion."""

    models: Mapping[str, FittedModel]
    #: The champion, with the roles by which the rows are read for all the models.
    reader: FittedModel
    findings: tuple[Finding, ...]

    @classmethod
    def of(cls, models: Mapping[str, FittedModel], named_roles: Collection[str]) -> "Lineup":
        """Refuse models that can't be compared. `named_roles` are those that the user has given."""
        for name, model in models.items():
            if model.kind == "calibrator":
                raise not_comparable(name, "a calibrator, which reads scores and no features")
        _refuse_other_outcomes(models, named_roles)

        champion, *challengers = models.values()
        roles = champion.training.roles
        for challenger in challengers:
            for role in _BORROWED_ROLES:
                is_of_other_time = role in _ROLES_OF_TIME and challenger.roles.time != roles.time
                if getattr(roles, role) is None and not is_of_other_time:
                    roles = replace(roles, **{role: getattr(challenger.roles, role)})

        findings = []
        for role in _FREE_ROLES:
            values = _role_of_each(models, role)
            if role not in named_roles and len(set(values.values())) > 1:
                used = _quoted(getattr(roles, role))
                findings.append(ROLES_DIFFER.finding(role=role, values=_listed(values), used=used))
        return cls(models, champion.with_training(roles=roles), tuple(findings))


def not_comparable(name: str, what_it_is: str) -> InputError:
    """Describe something that is given as a model, and can only be compared by its scores."""
    return InputError(
        f"{name} is {what_it_is}.",
        "Compare its probabilities, with rareodds.compare(y, {...}).",
        cli="Run predict with each model, and then evaluate with a --score for each.",
    )


@contextmanager
def naming_model(name: str) -> Iterator[None]:
    """Say which model a complaint is about, such as one about a missing column."""
    try:
        yield
    except InputError as error:
        raise InputError(
            f"For the model {name}:", str(error), cli=error.for_command_line
        ) from error


def _refuse_other_outcomes(models: Mapping[str, FittedModel], named_roles: Collection[str]) -> None:
    name_by_family = {model.scoring.labels.family: name for name, model in models.items()}
    if len(name_by_family) > 1:
        raise InputError(
            f"{name_by_family['binomial']} gives probabilities and {name_by_family['poisson']} "
            "gives rates of counts, which no one measure can judge.",
            "Compare models of one kind.",
        )
    events = _role_of_each(models, "event")
    if len({label_key(event) for event in events.values()}) > 1:
        raise InputError(
            f"The models predict different events: {_listed(events)}.",
            "Compare models of the same event. If only its spelling differs, fit one again.",
        )
    targets = _role_of_each(models, "target")
    if "target" not in named_roles and len(set(targets.values()) - {None}) > 1:
        cause = f"The models were fitted on different targets: {_listed(targets)}."
        fix = "If those are names for the same outcome, "
        raise InputError(cause, f"{fix}pass y.", cli=f"{fix}add --target COL.")

    name_by_exposure = {has_exposure(model): name for name, model in models.items()}
    if len(name_by_exposure) > 1:
        raise InputError(
            f"{name_by_exposure[True]} gives a rate for a unit of exposure, and "
            f"{name_by_exposure[False]} a count for a row.",
            "Fit both with the same exposure.",
        )
    exposures = _role_of_each(models, "exposure")
    if "exposure" not in named_roles and len(set(exposures.values()) - {None}) > 1:
        cause = f"The models were fitted with different exposures: {_listed(exposures)}."
        fix = "If those are in the same unit, "
        raise InputError(cause, f"{fix}pass exposure.", cli=f"{fix}add --exposure COL.")


def _role_of_each(models: Mapping[str, FittedModel], role: str) -> dict[str, object]:
    return {name: getattr(model.roles, role) for name, model in models.items()}


def _listed(value_by_name: Mapping[str, object]) -> str:
    return ", ".join(f"{_quoted(value)} for {name}" for name, value in value_by_name.items())


def _quoted(value: object) -> str:
    return "none" if value is None else repr(value)
