"""Building an ONNX graph with ordinary arithmetic."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import count
from typing import Any, NamedTuple

import numpy as np
from onnx import GraphProto, NodeProto, TensorProto, ValueInfoProto, helper, numpy_helper

#: The domain of ONNX's operators for machine learning.
ML = "ai.onnx.ml"
#: The version of each domain. The operators on text need 20, and trees that add up doubles need 5.
OPSETS = {"": 21, ML: 5}
#: One value for each of any number of rows.
COLUMN_SHAPE = ("N", 1)
#: The names of intermediate values begin with this, so that they can't clash with a column's.
PREFIX = "rareodds/"


@dataclass(frozen=True)
class Tensor:
    """A value in a graph. Arithmetic on it adds nodes."""

    graph: "Graph"
    name: str

    def op(self, operator: str, *others: Any, **attributes: Any) -> "Tensor":
        """The output of an operator whose first input is this."""
        return self.graph.node(operator, [self, *others], **attributes)[0]

    def __add__(self, other: Any) -> "Tensor":
        return self.op("Add", other)

    def __sub__(self, other: Any) -> "Tensor":
        return self.op("Sub", other)

    def __mul__(self, other: Any) -> "Tensor":
        return self.op("Mul", other)

    def __truediv__(self, other: Any) -> "Tensor":
        return self.op("Div", other)

    def __neg__(self) -> "Tensor":
        return self.op("Neg")

    def look_up(self, table: Any) -> "Tensor":
        """The table's entries at these positions."""
        return self.graph.node("Gather", [np.asarray(table), self])[0]

    def where(self, if_true: Any, if_false: Any) -> "Tensor":
        """Choose between two values by this tensor of booleans."""
        return self.op("Where", if_true, if_false)

    def logit(self) -> "Tensor":
        """The logit of these probabilities."""
        return (self / (-self + 1.0)).op("Log")

    def filled(self, value: float) -> "Tensor":
        """The tensor with this value in place of NaN."""
        return self.op("IsNaN").where(float(value), self)

    def doubles(self) -> "Tensor":
        """The tensor converted to doubles."""
        return self.op("Cast", to=TensorProto.DOUBLE)

    def integers(self) -> "Tensor":
        """The tensor converted to whole numbers of 64 bits."""
        return self.op("Cast", to=TensorProto.INT64)

    def strings(self) -> "Tensor":
        """The tensor converted to text."""
        return self.op("Cast", to=TensorProto.STRING)


class Output(NamedTuple):
    """A tensor that a graph returns, with its declared type and shape."""

    tensor: Tensor
    element_type: int
    shape: Sequence[Any]


def constant(value: Any, name: str | None = None) -> TensorProto:
    """A constant tensor. A float is a double, a whole number has 64 bits, and text is UTF-8."""
    array = np.asarray(value)
    if array.dtype.kind == "U":
        array = array.astype(object)
    return numpy_helper.from_array(array, name)


@dataclass
class Graph:
    """A graph that is being built, with its nodes in the order of their use."""

    #: What names are numbered by. A loop's body shares the outer graph's, so names stay unique.
    numbers: Iterator[int] = field(default_factory=count)
    inputs: dict[str, ValueInfoProto] = field(default_factory=dict)
    nodes: list[NodeProto] = field(default_factory=list)
    constants: list[TensorProto] = field(default_factory=list)

    def new_name(self) -> str:
        """A name that no other value in the graph has."""
        return f"{PREFIX}{next(self.numbers)}"

    def input(self, name: str, element_type: int, shape: Sequence[Any] = COLUMN_SHAPE) -> Tensor:
        """Declare an input, unless that is done already."""
        self.inputs.setdefault(name, helper.make_tensor_value_info(name, element_type, shape))
        return Tensor(self, name)

    def node(
        self, operator: str, inputs: Sequence[Any], outputs: int = 1, **attributes: Any
    ) -> list[Tensor]:
        """Add an operator. An input is a tensor, a constant's value, or None to leave it out."""
        output_names = [self.new_name() for _ in range(outputs)]
        input_names = [self._input_name(value) for value in inputs]
        self.nodes.append(helper.make_node(operator, input_names, output_names, **attributes))
        return [Tensor(self, name) for name in output_names]

    def side_by_side(self, columns: Sequence[Tensor]) -> Tensor:
        """Join columns into a matrix."""
        return self.node("Concat", columns, axis=1)[0]

    def finished(self, name: str, outputs: Mapping[str, Output]) -> GraphProto:
        """The complete graph, which returns these outputs under these names."""
        nodes = list(self.nodes)
        declared_outputs = []
        for output_name, (tensor, element_type, shape) in outputs.items():
            nodes.append(helper.make_node("Identity", [tensor.name], [output_name]))
            declared_outputs.append(helper.make_tensor_value_info(output_name, element_type, shape))
        inputs = list(self.inputs.values())
        return helper.make_graph(nodes, name, inputs, declared_outputs, self.constants)

    def _input_name(self, value: Any) -> str:
        """The name by which a node reads a value. A plain value is first stored as a constant."""
        if value is None:
            return ""
        if isinstance(value, Tensor):
            return value.name
        name = self.new_name()
        self.constants.append(constant(value, name))
        return name
