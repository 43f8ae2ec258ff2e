"""Building an ONNX graph with ordinary arithmetic."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import count
from typing import Any

import numpy as np
from onnx import GraphProto, NodeProto, TensorProto, ValueInfoProto, helper, numpy_helper

#: The operator sets. 20 brought the operators on text, and 5 the trees that add up doubles.
ML = "ai.onnx.ml"
OPSETS = {"": 21, ML: 5}
#: Ours begin with this, so that they don't meet the names of the user's columns.
PREFIX = "rareodds/"


@dataclass(frozen=True)
class Tensor:
    """A value in a graph. Arithmetic on it adds nodes."""

    graph: "Graph"
    name: str

    def op(self, kind: str, *others: Any, **attributes: Any) -> "Tensor":
        """The output of an operator whose first input is this."""
        return self.graph.node(kind, [self, *others], **attributes)[0]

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

    def filled(self, value: float) -> "Tensor":
        """With this value in place of NaN."""
        return self.op("IsNaN").op("Where", float(value), self)

    def doubles(self) -> "Tensor":
        """Converted to doubles."""
        return self.op("Cast", to=TensorProto.DOUBLE)

    def integers(self) -> "Tensor":
        """Converted to whole numbers of 64 bits."""
        return self.op("Cast", to=TensorProto.INT64)


def constant(value: Any, name: str | None = None) -> TensorProto:
    """A float is a double, a whole number has 64 bits, and text is UTF-8."""
    array = np.asarray(value)
    return numpy_helper.from_array(array.astype(object) if array.dtype.kind == "U" else array, name)


@dataclass
class Graph:
    """Nodes in the order of their use. A loop's body shares the outer graph's `numbers`."""

    numbers: Iterator[int] = field(default_factory=count)
    inputs: dict[str, ValueInfoProto] = field(default_factory=dict)
    nodes: list[NodeProto] = field(default_factory=list)
    constants: list[TensorProto] = field(default_factory=list)

    def new_name(self) -> str:
        """One that nothing else has."""
        return f"{PREFIX}{next(self.numbers)}"

    def input(self, name: str, kind: int, shape: Sequence[Any] = ("N", 1)) -> Tensor:
        """Declare an input, unless that is done already."""
        self.inputs.setdefault(name, helper.make_tensor_value_info(name, kind, shape))
        return Tensor(self, name)

    def node(
        self, kind: str, inputs: Sequence[Any], outputs: int = 1, **attributes: Any
    ) -> list[Tensor]:
        """Add an operator. An input is a tensor, a constant's value, or None to leave it out."""
        names = [self.new_name() for _ in range(outputs)]
        self.nodes.append(
            helper.make_node(kind, list(map(self._name, inputs)), names, **attributes)
        )
        return [Tensor(self, name) for name in names]

    def side_by_side(self, columns: Sequence[Tensor]) -> Tensor:
        """Columns as a matrix."""
        return self.node("Concat", columns, axis=1)[0]

    def finished(self, name: str, outputs: Mapping[str, tuple[Tensor, int, Any]]) -> GraphProto:
        """The graph with these outputs, each with its type and its shape."""
        ends = [helper.make_node("Identity", [own[0].name], [key]) for key, own in outputs.items()]
        declared = [helper.make_tensor_value_info(key, *own[1:]) for key, own in outputs.items()]
        inputs = list(self.inputs.values())
        return helper.make_graph([*self.nodes, *ends], name, inputs, declared, self.constants)

    def _name(self, value: Any) -> str:
        if value is None or isinstance(value, Tensor):
            return "" if value is None else value.name
        self.constants.append(constant(value, self.new_name()))
        return self.constants[-1].name
