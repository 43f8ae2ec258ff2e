"""Choosing which of a result's models a figure draws, and in what colours."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import cycle
from typing import Protocol, runtime_checkable

from rareodds._core.metrics.figure_tables import FigureTables
from rareodds._support.errors import InputError, require_one_of
from rareodds._workflows.evaluation.comparison import Comparison
from rareodds._workflows.evaluation.counts.comparison import CountComparison
from rareodds._workflows.evaluation.counts.result import CountEvaluation
from rareodds._workflows.evaluation.result import Evaluation, figure_tables
from rareodds._workflows.study.study_result import Study
from rareodds.plots._style import PALETTE, VARIANT_COLOURS

#: A result that holds an evaluation of each of its models, all on the same rows.
EvaluatedModels = Study | Evaluation | Comparison


@runtime_checkable
class _StudyOfCounts(Protocol):
    """What a figure reads of a study of counts."""

    @property
    def variants(self) -> Mapping[str, CountEvaluation]: ...

    @property
    def recommended(self) -> str: ...


#: The same for counts.
EvaluatedCounts = CountEvaluation | CountComparison | _StudyOfCounts


@dataclass(frozen=True)
class DrawnCountModel:
    """One model of a result about counts, as a figure draws it."""

    name: str
    evaluation: CountEvaluation
    colour: str


@dataclass(frozen=True)
class DrawnModel:
    """One model of a result, as a figure draws it."""

    name: str
    evaluation: Evaluation
    colour: str

    @property
    def tables(self) -> FigureTables:
        """The numbers behind the model's figures."""
        return figure_tables(self.evaluation)


def evaluations_by_name(result: EvaluatedModels) -> dict[str, Evaluation]:
    """Return the evaluation of each of the result's models."""
    if isinstance(result, Study):
        return dict(result.variants)
    if isinstance(result, Comparison):
        return result.models
    if isinstance(result, Evaluation):
        return {result.name: result}
    if is_about_counts(result):
        raise InputError(
            f"This figure is about probabilities, but a {type(result).__name__} is about counts.",
            "Use plots.actual_expected, plots.segments, plots.lorenz or plots.double_lift.",
        )
    raise InputError(
        f"This figure can't be drawn from a {type(result).__name__}.",
        "Pass the result of study, evaluate or compare.",
    )


def select_models(result: EvaluatedModels, names: Sequence[str] | None = None) -> list[DrawnModel]:
    """Return the models that have these names, or all of them if no name is given."""
    evaluations = evaluations_by_name(result)
    colours = _colours(list(evaluations), names, are_variants=isinstance(result, Study))
    return [DrawnModel(name, evaluations[name], colour) for name, colour in colours.items()]


def _colours(
    all_names: list[str], names: Sequence[str] | None, are_variants: bool
) -> dict[str, str]:
    """Return the colours of the named models, or of all. Each has its own, whichever are drawn."""
    colours = VARIANT_COLOURS if are_variants else dict(zip(all_names, cycle(PALETTE)))
    for name in names or ():
        require_one_of(name, all_names, "The name")
    return {name: colours[name] for name in names or all_names}


def select_model(result: EvaluatedModels, name: str | None = None) -> DrawnModel:
    """Return the model that has this name, or the main model if no name is given."""
    if not name:
        return main_model(result)
    return select_models(result, [name])[0]


def main_model(result: EvaluatedModels) -> DrawnModel:
    """Return a study's recommended variant, or the first model of another result."""
    names = [result.recommended] if isinstance(result, Study) else None
    return select_models(result, names)[0]


def is_about_counts(result: object) -> bool:
    """Tell whether a result holds evaluations of expected counts."""
    if isinstance(result, _StudyOfCounts):
        return isinstance(result.variants[result.recommended], CountEvaluation)
    return isinstance(result, CountEvaluation | CountComparison)


def count_evaluations_by_name(result: EvaluatedCounts) -> dict[str, CountEvaluation]:
    """Return the evaluation of each of the result's models."""
    if not is_about_counts(result):
        raise InputError(
            f"This figure is about counts, and can't be drawn from a {type(result).__name__}.",
            "Pass the result of evaluate_counts. For probabilities, use plots.calibration or "
            "plots.lift.",
        )
    if isinstance(result, CountEvaluation):
        return {result.name: result}
    return dict(result.models if isinstance(result, CountComparison) else result.variants)


def select_count_models(
    result: EvaluatedCounts, names: Sequence[str] | None = None
) -> list[DrawnCountModel]:
    """Return the models that have these names, or all of them if no name is given."""
    evaluations = count_evaluations_by_name(result)
    colours = _colours(list(evaluations), names, are_variants=isinstance(result, _StudyOfCounts))
    return [DrawnCountModel(name, evaluations[name], colour) for name, colour in colours.items()]


def select_count_model(result: EvaluatedCounts, name: str | None = None) -> DrawnCountModel:
    """Return the model that has this name, or else the recommended variant or the first model."""
    if not name and isinstance(result, _StudyOfCounts):
        name = result.recommended
    return select_count_models(result, [name] if name else None)[0]
