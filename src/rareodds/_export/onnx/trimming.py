"""Trimming text as ``str.strip`` does, for which ONNX has no operator."""

from onnx import GraphProto, TensorProto

from rareodds._core.spelling import SPACES
from rareodds._export.onnx.graph import Graph, Output, Tensor

# Unicode keeps this code out of all text, so it can mark where a cell begins or ends.
_MARK = "\uffff"
# Regular expressions for one space of any kind, and for text that starts or ends with one.
_SPACE = "[" + "".join(rf"\x{{{ord(space):x}}}" for space in SPACES) + "]"
_PADDED = f"(?s){_SPACE}.*|.*{_SPACE}"


def trimmed(text: Tensor) -> Tensor:
    """Trim a matrix of text. Its loop runs only for padding other than plain spaces."""
    graph = text.graph
    text = _without_plain_spaces(text)
    body = _trimming_loop_body(graph)
    return graph.node("Loop", [None, _any_padded(text), text], body=body)[0]


def _trimming_loop_body(outer: Graph) -> GraphProto:
    """A round that takes one space of each kind off both ends, and says whether any are left."""
    body = Graph(outer.numbers)
    # A loop's body is given the round's number and the condition, whether it uses them or not.
    body.input(body.new_name(), TensorProto.INT64, ())
    body.input(body.new_name(), TensorProto.BOOL, ())
    text = body.input(body.new_name(), TensorProto.STRING, (None, None))
    for space in SPACES:
        start_marked = body.node("StringConcat", [_MARK, text])[0]
        text = _split_off(start_marked, _MARK + space, kept_piece=-1, otherwise=text)
        end_marked = text.op("StringConcat", _MARK)
        text = _split_off(end_marked, space + _MARK, kept_piece=0, otherwise=text)
    text = _without_plain_spaces(text)
    outputs = {
        body.new_name(): Output(_any_padded(text), TensorProto.BOOL, ()),
        body.new_name(): Output(text, TensorProto.STRING, (None, None)),
    }
    return body.finished("trim", outputs)


def _without_plain_spaces(text: Tensor) -> Tensor:
    """Trim ordinary spaces, which StringSplit drops from both ends even if it splits nothing."""
    pieces, _ = text.graph.node("StringSplit", [text], outputs=2, maxsplit=0)
    # Where every cell is blank there is no piece to take, so the text itself is put behind them.
    pieces = pieces.op("Concat", text.op("Unsqueeze", [2]), axis=2)
    return pieces.op("Gather", 0, axis=2)


def _split_off(marked: Tensor, delimiter: str, kept_piece: int, otherwise: Tensor) -> Tensor:
    """Split cells at the delimiter and keep one piece. Cells without it become `otherwise`."""
    pieces, piece_counts = marked.graph.node(
        "StringSplit", [marked], outputs=2, delimiter=delimiter, maxsplit=1
    )
    was_split = piece_counts.op("Equal", 2)
    return was_split.where(pieces.op("Gather", kept_piece, axis=2), otherwise)


def _any_padded(text: Tensor) -> Tensor:
    """Whether any cell starts or ends with a space."""
    padded = text.op("RegexFullMatch", pattern=_PADDED).integers()
    return padded.op("ReduceSum", keepdims=0).op("Greater", 0)
