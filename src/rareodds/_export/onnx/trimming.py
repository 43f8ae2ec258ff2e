"""Trimming text as ``str.strip`` does, for which ONNX has no operator."""

from onnx import TensorProto

from rareodds._core.spelling import SPACES
from rareodds._export.onnx.graph import Graph, Tensor

# Unicode keeps this code out of all text, so it can mark where a cell begins or ends.
_MARK = "\uffff"
_SPACE = "[" + "".join(rf"\x{{{ord(space):x}}}" for space in SPACES) + "]"
_PADDED = f"(?s){_SPACE}.*|.*{_SPACE}"


def trimmed(text: Tensor) -> Tensor:
    """Trim a matrix of text. Its loop runs only for padding other than plain spaces."""
    graph, text = text.graph, _without_plain_spaces(text)
    body = Graph(graph.numbers)
    body.input(body.new_name(), TensorProto.INT64, ())
    body.input(body.new_name(), TensorProto.BOOL, ())
    rest = body.input(body.new_name(), TensorProto.STRING, (None, None))
    for space in SPACES:
        rest = _without(body.node("StringConcat", [_MARK, rest])[0], _MARK + space, -1, rest)
        rest = _without(rest.op("StringConcat", _MARK), space + _MARK, 0, rest)
    rest = _without_plain_spaces(rest)
    outputs = {
        body.new_name(): (_any_padded(rest), TensorProto.BOOL, ()),
        body.new_name(): (rest, TensorProto.STRING, (None, None)),
    }
    loop = body.finished("trim", outputs)
    return graph.node("Loop", [None, _any_padded(text), text], body=loop)[0]


def _without_plain_spaces(text: Tensor) -> Tensor:
    pieces = text.graph.node("StringSplit", [text], 2, maxsplit=0)[0]
    # Where every cell is blank, there is no piece to take.
    return pieces.op("Concat", text.op("Unsqueeze", [2]), axis=2).op("Gather", 0, axis=2)


def _without(marked: Tensor, end: str, piece: int, otherwise: Tensor) -> Tensor:
    """The other piece of the cells that have this end."""
    pieces, counts = marked.graph.node("StringSplit", [marked], 2, delimiter=end, maxsplit=1)
    return counts.op("Equal", 2).op("Where", pieces.op("Gather", piece, axis=2), otherwise)


def _any_padded(text: Tensor) -> Tensor:
    padded = text.op("RegexFullMatch", pattern=_PADDED).integers()
    return padded.op("ReduceSum", keepdims=0).op("Greater", 0)
