"""The ranges that the file's numbers are checked against, and the way from Structs to JSON."""

import json
from functools import cache
from typing import Annotated, Any

from msgspec import Meta, Struct, structs

from rareodds._support.results import to_json_values

#: A keep rate of 1, or a threshold that flags nothing, may lie this far beyond 1 by rounding.
ROUNDING = 1e-9
#: The largest 32-bit float. No sum of numbers below it can overflow a double.
LARGEST = 3.4e38

Count = Annotated[int, Meta(gt=0, le=2**62)]
Number = Annotated[float, Meta(ge=-LARGEST, le=LARGEST)]
NonNegative = Annotated[float, Meta(ge=0, le=LARGEST)]
Positive = Annotated[float, Meta(gt=0, le=LARGEST)]
Probability = Annotated[float, Meta(ge=0, le=1 + ROUNDING)]
Share = Annotated[float, Meta(gt=0, le=1 + ROUNDING)]

# Looking a Struct's fields up resolves their types, which is slow.
_fields_of = cache(structs.fields)


def to_document(value: Any) -> Any:
    """Convert a Struct and all that it holds to plain JSON values.

    msgspec's own encoder won't do: it would write a result's hidden fields, such as the cells that
    a finding quotes.
    """
    if isinstance(value, Struct):
        value = _by_key(value)
    if isinstance(value, dict):
        return {str(key): to_document(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [to_document(item) for item in value]
    return to_json_values(value)


def to_member(struct: Struct) -> bytes:
    """Encode a Struct that is a member of the archive by itself.

    Such a Struct may hold very long lists, so they must hold Python's own numbers and strings.
    """
    return json.dumps(struct, default=_by_key, allow_nan=False).encode()


def _by_key(struct: Struct) -> dict[str, Any]:
    """Return a Struct's values under the file's keys, without optional keys that have no value."""
    values = {}
    for field in _fields_of(type(struct)):
        value = getattr(struct, field.name)
        if field.required or value is not None:
            values[field.encode_name] = value
    return values
