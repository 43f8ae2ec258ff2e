"""The hash of an id, as SQL engines compute it too."""

from functools import cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rareodds._core import checks
from rareodds._core.draws import HASH_RANGE, HEX_DIGITS, rate_key, salt
from rareodds._core.errors import InputError
from rareodds._core.types import Floats, Ints, Rate
from rareodds._files.cells import is_text, spelled
from rareodds._files.engine import connect

_engine = cache(connect)


def hashed(texts: pa.Array) -> Ints:
    """The first hex digits of each text's MD5, as a whole number."""
    query = f"SELECT CAST('0x' || substr(md5(text), 1, {HEX_DIGITS}) AS BIGINT) AS hash FROM texts"
    with _engine().cursor() as cursor:
        cursor.register("texts", pa.table({"text": texts}))
        return np.asarray(cursor.execute(query).fetchnumpy()["hash"], np.intp)


def as_text(values: pa.Array, name: str, what: str) -> pa.Array:
    """A column that may have no gaps, as strings."""
    if values.null_count:
        row = checks.row_number(pc.index(pc.is_null(values), True).as_py())
        raise InputError(f"Column {name!r} is empty in row {row}.", f"Give every row {what}.")
    return spelled(values)


def whole_ids(values: pa.Array, cells: pa.Array) -> pa.Array:
    """Ids that a text file spells like 12.0 or 1,200 as whole numbers, and others as they are."""
    if not (pa.types.is_floating(values.type) and is_text(cells.type)):
        return values
    # A spreadsheet's 1.23457E+11 has lost digits, and so has a float from 2**53 on.
    rounded = pc.or_(pc.match_substring_regex(cells, "[eE]"), pc.greater(pc.abs(values), 2**53 - 1))
    unfit = pc.or_(rounded, pc.not_equal(pc.floor(values), values))
    return values if unfit.true_count else values.cast(pa.int64())


def by_id(ids: pa.Array, name: str, purpose: str, seed: int, incoming: Rate) -> Floats:
    """A number in [0, 1) for each id. Whole numbers are written in decimal, and text as it is."""
    kind = ids.type.value_type if pa.types.is_dictionary(ids.type) else ids.type
    whole = pa.types.is_integer(kind) or (pa.types.is_decimal(kind) and kind.scale == 0)
    if not (whole or is_text(kind)) and ids.null_count < len(ids):
        raise InputError(
            f"The id column {name!r} holds {'floats' if pa.types.is_floating(kind) else kind}, "
            "which engines write in different ways, so their hashes would differ.",
            "Use a column of whole numbers or text.",
        )
    key = (
        pc.cast(pa.array(rate_key(incoming)), pa.string())
        if np.ndim(incoming)
        else str(rate_key(incoming))
    )
    texts = pc.binary_join_element_wise(
        salt(purpose, seed), key, ":", as_text(ids, name, "an id"), ""
    )
    return np.asarray(hashed(texts) / HASH_RANGE)
