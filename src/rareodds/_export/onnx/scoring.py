"""The steps of `FittedModel`, from columns to its outputs, in ONNX."""

from importlib.metadata import version

import numpy as np
from onnx import ModelProto, TensorProto, helper

from rareodds._core.sampling import UNIFORM_SHARE
from rareodds._export.onnx.features import Inputs
from rareodds._export.onnx.functions import ONNX
from rareodds._export.onnx.graph import COLUMN_SHAPE, OPSETS, PREFIX, Graph, Output, Tensor
from rareodds._export.onnx.learners import ensemble_margin, linear_margin
from rareodds._export.outputs import (
    EXPECTED,
    RATE,
    ExposureArgument,
    curve_of,
    exposure_to_read,
    gives_rates,
)
from rareodds._export.proof import prove_portable
from rareodds._learners.trees.ensemble import PortableTrees
from rareodds._models.decision_policy import DecisionPolicy
from rareodds._models.fitted import FittedModel
from rareodds._models.scoring import Scoring
from rareodds._sampling.pilot import Pilot
from rareodds._support.errors import InputError


def onnx_model(model: FittedModel, exposure: ExposureArgument = None) -> ModelProto:
    """Build the graph that `to_onnx` describes."""
    graph, scoring = Graph(), model.scoring
    exposure = exposure_to_read(model, exposure)
    log_keep_rate: Tensor | float
    if scoring.given_scores is not None:
        margin, log_keep_rate = _calibrator_margin(graph, model)
    else:
        margin, log_keep_rate = _learner_margin(graph, scoring)
    prediction = curve_of(scoring).apply(margin, log_keep_rate, ONNX)
    if gives_rates(model):
        outputs = _outputs_of_rates(graph, prediction, exposure)
        metadata = {} if exposure is None else {"exposure": str(exposure)}
    else:
        outputs = _outputs_of_probabilities(graph, prediction, model.policy)
        metadata = {"event": str(scoring.labels.positive), "threshold": str(model.policy.threshold)}

    for name in graph.inputs:
        if not name or name in outputs or name.startswith(PREFIX):
            raise InputError(
                f"A column called {name!r} can't be an input of the ONNX graph, which gives "
                f"{' and '.join(map(repr, outputs))}.",
                "Rename that column, and fit again.",
            )
    exported = helper.make_model_gen_version(
        graph.finished("rareodds", outputs),
        opset_imports=[helper.make_opsetid(domain, number) for domain, number in OPSETS.items()],
        producer_name="rareodds",
        producer_version=version("rareodds"),
    )
    helper.set_model_props(exported, metadata)
    return exported


def _outputs_of_probabilities(graph: Graph, p: Tensor, policy: DecisionPolicy) -> dict[str, Output]:
    flagged = _is_flagged(graph, policy, p).integers()
    return {
        "probability": Output(p, TensorProto.DOUBLE, COLUMN_SHAPE),
        "flagged": Output(flagged, TensorProto.INT64, COLUMN_SHAPE),
    }


def _outputs_of_rates(
    graph: Graph, rate: Tensor, exposure: str | float | None
) -> dict[str, Output]:
    outputs = {RATE: Output(rate, TensorProto.DOUBLE, COLUMN_SHAPE)}
    if exposure is None:
        return outputs
    exposures = _number_or_input(graph, exposure, "exposure")
    if isinstance(exposures, Tensor):
        # A graph can't raise an error, so an impossible exposure gives NaN.
        is_valid = exposures.op("GreaterOrEqual", 0.0).op("And", exposures.op("Less", np.inf))
        exposures = is_valid.where(exposures, np.nan)
    return outputs | {EXPECTED: Output(rate * exposures, TensorProto.DOUBLE, COLUMN_SHAPE)}


def _learner_margin(graph: Graph, scoring: Scoring) -> tuple[Tensor, Tensor | float]:
    """The event's margin from the table's columns, and the log keep rate that the curve needs."""
    portable = scoring.portable()
    if portable is None:
        raise InputError(
            f"This {scoring.learner.name} can't be written as ONNX, "
            "as only its own code scores it.",
            "Use a built-in learner or LightGBM's boosting. For labels, you can also export a "
            "Calibrator of its scores.",
        )
    prove_portable(scoring, "in ONNX")
    inputs = Inputs(graph, portable.schema.features)
    columns = inputs.encoded(portable.schema)
    if isinstance(portable, PortableTrees):
        second_class_margin = ensemble_margin(portable.ensemble, columns)
    else:
        second_class_margin = linear_margin(portable, columns)
    margin = second_class_margin if scoring.labels.index == 1 else -second_class_margin
    if scoring.pilot is None:
        return margin, scoring.log_keep_rate
    pilot_columns = inputs.encoded(scoring.pilot.schema)
    return margin, _pilot_log_keep_rate(scoring.pilot, pilot_columns) + scoring.log_keep_rate


def _pilot_log_keep_rate(pilot: Pilot, columns: list[Tensor]) -> Tensor:
    """The log of each row's keep rate, averaged over the pilot's members as `Pilot` does."""
    by_member = []
    for member in pilot.members:
        p = ONNX.sigmoid(ensemble_margin(member, columns))
        hardness = p * (1 - UNIFORM_SHARE) / pilot.mean_negative + UNIFORM_SHARE
        rate = (hardness * float(pilot.sampling_scale)).op("Min", float(pilot.cap))
        by_member.append(rate.op("Log") if pilot.geometric else rate)
    mean = sum(by_member[1:], by_member[0]) / float(len(by_member))
    return mean if pilot.geometric else mean.op("Log")


def _calibrator_margin(graph: Graph, model: FittedModel) -> tuple[Tensor, float]:
    """The margin from a column of scores, and the log of the trained keep rate."""
    assert model.scoring.given_scores is not None
    keep_rate = model.scoring.given_scores.trained_keep_rate
    if keep_rate is None:
        raise InputError(
            "This calibrator's trained keep rates differ by row, which its graph has no input for.",
            "Export it as SQL, or follow the recipe in its to_dict().",
        )
    score = graph.input(model.score_column(None), TensorProto.DOUBLE)
    margin = score.logit() if model.scoring.learner.from_probabilities else score
    return margin, float(np.log(keep_rate))


def _is_flagged(graph: Graph, policy: DecisionPolicy, p: Tensor) -> Tensor:
    """Whether each row reaches the threshold, or else is `worth_flagging` at its own costs."""
    if policy.lowest_flagged is not None:
        return p.op("GreaterOrEqual", float(policy.lowest_flagged))
    assert policy.costs is not None
    false_alert = _number_or_input(graph, policy.costs.false_positive, "cost")
    missed_event = _number_or_input(graph, policy.costs.false_negative, "cost")
    flagged = (p * missed_event).op("GreaterOrEqual", (-p + 1.0) * false_alert)
    if isinstance(missed_event, Tensor):
        return flagged.op("And", missed_event.op("Greater", 0.0))
    return flagged


def _number_or_input(graph: Graph, value: float | str, role: str) -> Tensor | float:
    """A cost or an exposure as a number, or as the input for the column that it names."""
    if not isinstance(value, str):
        return float(value)
    column = graph.input(value, TensorProto.DOUBLE)
    if graph.inputs[value].type.tensor_type.elem_type != TensorProto.DOUBLE:
        raise InputError(
            f"Column {value!r} is both a category and the {role}, and an input has one type.",
            f"Read the {role} from a copy of that column.",
        )
    return column
