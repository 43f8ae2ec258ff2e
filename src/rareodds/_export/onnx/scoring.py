"""The steps of `FittedModel`, from columns to ``probability`` and ``flagged``, in ONNX."""

from importlib.metadata import version

import numpy as np
from onnx import ModelProto, TensorProto, helper

from rareodds._core.curve import Curve
from rareodds._core.errors import InputError
from rareodds._core.rules import Costs
from rareodds._core.sampling import UNIFORM_SHARE
from rareodds._export.onnx.features import Inputs
from rareodds._export.onnx.graph import OPSETS, PREFIX, Graph, Tensor
from rareodds._export.onnx.learners import ensemble_margin, linear_margin, sigmoid
from rareodds._export.proof import prove_portable
from rareodds._learners.ensemble import PortableTrees
from rareodds._models.fitted import FittedModel
from rareodds._sampling.pilot import Pilot

_OUTPUTS = ("probability", "flagged")


def onnx_model(model: FittedModel) -> ModelProto:
    """The graph that `to_onnx` describes."""
    graph = Graph()
    margin, log_rate = _calibrator(graph, model) if model.given_scores else _learner(graph, model)
    p = sigmoid(margin) if model.curve is None else _curve(model.curve, margin, log_rate)
    flagged = _flags(graph, model, p).integers()
    for name in graph.inputs:
        if not name or name in _OUTPUTS or name.startswith(PREFIX):
            raise InputError(
                f"A column called {name!r} can't be an input of the ONNX graph, whose outputs are "
                "'probability' and 'flagged'.",
                "Rename that column, and fit again.",
            )
    ends = (p, TensorProto.DOUBLE, ("N", 1)), (flagged, TensorProto.INT64, ("N", 1))
    opsets = [helper.make_opsetid(*each) for each in OPSETS.items()]
    built = helper.make_model_gen_version(
        graph.finished("rareodds", dict(zip(_OUTPUTS, ends, strict=True))),
        opset_imports=opsets,
        producer_name="rareodds",
        producer_version=version("rareodds"),
    )
    facts = {"event": model.labels.positive, "threshold": model.threshold}
    helper.set_model_props(built, {key: str(value) for key, value in facts.items()})
    return built


def _learner(graph: Graph, model: FittedModel) -> tuple[Tensor, Tensor | float]:
    if (learnt := model.portable()) is None:
        raise InputError(
            f"This {model.margin.name} can't be written as ONNX, as only its own code scores it.",
            "Use BoostedTrees, Forest, Logistic or LightGBM, or export a Calibrator of its scores.",
        )
    prove_portable(model, "in ONNX")
    inputs = Inputs(graph, learnt.schema.features)
    columns = inputs.encoded(learnt.schema)
    if isinstance(learnt, PortableTrees):
        second_class = ensemble_margin(learnt.ensemble, columns)
    else:
        second_class = linear_margin(learnt, columns)
    margin = second_class if model.labels.index else -second_class
    if model.pilot is None:
        return margin, model.log_rate
    return margin, _log_rate(model.pilot, inputs.encoded(model.pilot.schema)) + model.log_rate


def _log_rate(pilot: Pilot, columns: list[Tensor]) -> Tensor:
    rates = []
    for member in pilot.members:
        p = sigmoid(ensemble_margin(member, columns))
        hardness = p * (1 - UNIFORM_SHARE) / pilot.mean_negative + UNIFORM_SHARE
        rate = (hardness * float(pilot.level)).op("Min", float(pilot.cap))
        rates.append(rate.op("Log") if pilot.geometric else rate)
    mean = sum(rates[1:], rates[0]) / float(len(rates))
    return mean if pilot.geometric else mean.op("Log")


def _calibrator(graph: Graph, model: FittedModel) -> tuple[Tensor, float]:
    assert model.given_scores is not None
    if (rate := model.given_scores.trained_keep_rate) is None:
        raise InputError(
            "This calibrator's trained keep rates differ by row, which its graph has no input for.",
            "Export it as SQL, or follow the recipe in its to_dict().",
        )
    score = graph.input(model.score_column(None), TensorProto.DOUBLE)
    return (score / (-score + 1.0)).op("Log") if model.margin.bounded else score, float(
        np.log(rate)
    )


def _curve(curve: Curve, margin: Tensor, log_rate: Tensor | float) -> Tensor:
    a, b, c, d = map(float, (curve.a, curve.b, curve.c, curve.d))
    if curve.resolution:
        up, down = ((sigmoid(each) + curve.resolution).op("Log") for each in (margin, -margin))
        z = up * a - down * b
    elif a == b:
        z = margin * a
    else:
        shared = ((-margin.op("Abs")).op("Exp") + 1.0).op("Log")
        z = (margin.op("Min", 0.0) - shared) * a + (margin.op("Max", 0.0) + shared) * b
    z += log_rate * d + c
    if not curve.knots:
        return sigmoid(z)
    knots, levels = np.array(curve.knots), np.array(curve.levels)
    inside = z.op("Max", knots[0]).op("Min", knots[-1])
    at = inside.op("GreaterOrEqual", knots[None]).integers().op("ReduceSum", [1]) - 1
    slopes = np.append(np.diff(levels) / np.diff(knots), 0.0)
    return at.look_up(slopes) * (inside - at.look_up(knots)) + at.look_up(levels)


def _flags(graph: Graph, model: FittedModel, p: Tensor) -> Tensor:
    if model.lowest_flagged is not None:
        return p.op("GreaterOrEqual", float(model.lowest_flagged))
    assert isinstance(model.rule, Costs)
    alert, miss = (
        _cost(graph, cost) if isinstance(cost, str) else float(cost)
        for cost in (model.rule.false_positive, model.rule.false_negative)
    )
    worth = (p * miss).op("GreaterOrEqual", (-p + 1.0) * alert)
    return worth.op("And", miss.op("Greater", 0.0)) if isinstance(miss, Tensor) else worth


def _cost(graph: Graph, name: str) -> Tensor:
    column = graph.input(name, TensorProto.DOUBLE)
    if graph.inputs[name].type.tensor_type.elem_type != TensorProto.DOUBLE:
        raise InputError(
            f"Column {name!r} is both a category and a cost, and an input has one type.",
            "Read the cost from a copy of that column.",
        )
    return column
