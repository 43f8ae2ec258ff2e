"""Random numbers that follow from a row's id, by a hash that SQL engines compute too."""

from functools import cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rareodds._core import checks
from rareodds._core.random_numbers import HASH_RANGE, HEX_DIGITS, rate_key, salt
from rareodds._files.cells.conversion import as_strings, is_text
from rareodds._files.formats.duckdb_connection import connect
from rareodds._support.errors import InputError
from rareodds._support.types import Floats, Ints, Rate

# Above this, a float may stand for several whole numbers.
_LARGEST_EXACT_FLOAT = 2**53 - 1

_shared_connection = cache(connect)


def hash_texts(texts: pa.Array) -> Ints:
    """Return the first hex digits of each text's MD5, as a whole number."""
    query = f"SELECT CAST('0x' || substr(md5(text), 1, {HEX_DIGITS}) AS BIGINT) AS hash FROM texts"
    with _shared_connection().cursor() as cursor:
        cursor.register("texts", pa.table({"text": texts}))
        return np.asarray(cursor.execute(query).fetchnumpy()["hash"], np.intp)


def refuse_missing_values(values: pa.Array, column: str, role: str) -> None:
    """Refuse a column in which some row lacks its `role`, such as "an id"."""
    if values.null_count:
        row = checks.row_number(pc.index(pc.is_null(values), True).as_py())
        raise InputError(f"Column {column!r} is empty in row {row}.", f"Give every row {role}.")


def as_whole_numbers_if_exact(ids: pa.Array, cells: pa.Array) -> pa.Array:
    """Turn ids that a text file spells like 12.0 or 1,200 into whole numbers. Others stay."""
    if not (pa.types.is_floating(ids.type) and is_text(cells.type)):
        return ids
    # A spreadsheet's 1.23457E+11 has lost digits.
    has_exponent = pc.match_substring_regex(cells, "[eE]")
    too_large = pc.greater(pc.abs(ids), _LARGEST_EXACT_FLOAT)
    has_fraction = pc.not_equal(pc.floor(ids), ids)
    inexact = pc.or_(pc.or_(has_exponent, too_large), has_fraction)
    return ids if inexact.true_count else ids.cast(pa.int64())


def random_by_id(
    ids: pa.Array, column: str, purpose: str, seed: int, incoming_rate: Rate
) -> Floats:
    """Return a number in [0, 1) for each id.

    Whole numbers are hashed in their decimal spelling, and text as it is. The keep rate of an
    earlier draw is hashed along, so that a second draw is independent of the first.
    """
    _refuse_unhashable(ids, column)
    if np.ndim(incoming_rate):
        rate_text = pc.cast(pa.array(rate_key(incoming_rate)), pa.string())
    else:
        rate_text = str(rate_key(incoming_rate))
    prefix = salt(purpose, seed)
    refuse_missing_values(ids, column, "an id")
    separator = ""
    texts = pc.binary_join_element_wise(prefix, rate_text, ":", as_strings(ids), separator)
    return np.asarray(hash_texts(texts) / HASH_RANGE)


def _refuse_unhashable(ids: pa.Array, column: str) -> None:
    id_type = ids.type.value_type if pa.types.is_dictionary(ids.type) else ids.type
    is_whole = pa.types.is_integer(id_type) or (pa.types.is_decimal(id_type) and id_type.scale == 0)
    # A column that is all empty has no real type, and is refused for being empty.
    if is_whole or is_text(id_type) or ids.null_count == len(ids):
        return
    contents = "floats" if pa.types.is_floating(id_type) else id_type
    raise InputError(
        f"The id column {column!r} holds {contents}, which SQL engines write in different ways, "
        "so their hashes would differ.",
        "Use a column of whole numbers or text.",
    )
