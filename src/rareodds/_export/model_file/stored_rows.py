"""The binary members with an entry for each row: the sample, its events, and held-out scores."""

from dataclasses import replace

import numpy as np

from rareodds._core.labels import Labels
from rareodds._core.rows import Rows
from rareodds._export.model_file.archive import Members
from rareodds._export.model_file.json_values import LARGEST, ROUNDING
from rareodds._models.record import HeldOutScores
from rareodds._support.types import Array, Ints

_SAMPLE_MEMBER = "sample_indices.bin"
# Little-endian 64-bit integers.
_INDEX_TYPE = "<i8"

_MARGINS_MEMBER = "event_margins.bin"
# Little-endian 32-bit floats.
_MARGIN_TYPE = "<f4"

_HELD_OUT_MEMBER = "held_out.bin"
_HELD_OUT_ROW = np.dtype(
    [("p", "<f8"), ("weight", "<f8"), ("keep_rate", "<f8"), ("group", "<i4"), ("event", "u1")]
)
# A count model has this member too, with an entry for each held-out row.
_COUNTS_MEMBER = "held_out_counts.bin"
_COUNTS_ROW = np.dtype([("count", "<f8"), ("exposure", "<f8")])
# The group of every row where there are no groups.
_NO_GROUP = -1
# No sum of squared weights overflows if the weights and the keep rates' inverses are below this.
_MAX_WEIGHT = 1e60


def add_sample_indices(indices: Ints, members: Members) -> None:
    """Add the positions of the sample's rows, as differences, which compress far better."""
    differences = np.diff(indices, prepend=0)
    members[_SAMPLE_MEMBER] = differences.astype(_INDEX_TYPE).tobytes()


def read_sample_indices(members: Members) -> Ints:
    """Return the positions of the sample's rows."""
    return np.cumsum(np.frombuffer(members[_SAMPLE_MEMBER], _INDEX_TYPE))


def add_event_margins(margins: Array, members: Members) -> None:
    """Add the margins of the events that trained."""
    members[_MARGINS_MEMBER] = margins.astype(_MARGIN_TYPE).tobytes()


def read_event_margins(members: Members) -> Array:
    """Return the margins of the events that trained. A file of an earlier format has none."""
    return np.frombuffer(members.get(_MARGINS_MEMBER, b""), _MARGIN_TYPE).astype(np.float32)


def add_held_out(held_out: HeldOutScores, members: Members) -> None:
    """Add the held-out scores to the archive's members."""
    rows = held_out.rows
    table = np.zeros(len(rows), _HELD_OUT_ROW)
    table["p"] = held_out.p
    table["weight"] = 1.0 if rows.weight is None else rows.weight
    table["keep_rate"] = rows.keep_rate
    table["group"] = _NO_GROUP if rows.groups is None else rows.groups
    table["event"] = rows.y
    members[_HELD_OUT_MEMBER] = table.tobytes()
    if rows.count is not None:
        counts = np.zeros(len(rows), _COUNTS_ROW)
        counts["count"] = rows.count
        counts["exposure"] = rows.exposure
        members[_COUNTS_MEMBER] = counts.tobytes()


def read_held_out(members: Members, labels: Labels) -> HeldOutScores | None:
    """Return the held-out scores, if the file has them. Raises a ValueError if they are unsound."""
    if _HELD_OUT_MEMBER not in members:
        return None
    table = np.frombuffer(members[_HELD_OUT_MEMBER], _HELD_OUT_ROW)
    p = table["p"].copy()
    weight = table["weight"].copy()
    keep_rate = table["keep_rate"].copy()
    group = table["group"]
    y = table["event"] > 0

    has_counts = labels.family == "poisson"
    in_range = (p >= 0) & (p <= (LARGEST if has_counts else 1))
    in_range &= (weight >= 0) & (weight < _MAX_WEIGHT)
    in_range &= (keep_rate > 1 / _MAX_WEIGHT) & (keep_rate <= 1 + ROUNDING)
    in_range &= group < len(table)
    if not in_range.all():
        raise ValueError("a held-out row holds a number that is out of range")
    if not weight[y].any() or (labels.needs_negatives and not weight[~y].any()):
        raise ValueError("the held-out rows lack events or negatives")

    rows = Rows(
        y=y,
        weight=None if (weight == 1).all() else weight,
        keep_rate=keep_rate,
        groups=group.astype(np.intp) if (group >= 0).all() else None,
    )
    return HeldOutScores(_with_counts(rows, members) if has_counts else rows, p)


def _with_counts(rows: Rows, members: Members) -> Rows:
    table = np.frombuffer(members[_COUNTS_MEMBER], _COUNTS_ROW)
    count, exposure = table["count"].copy(), table["exposure"].copy()
    in_range = (count >= 0) & (count <= LARGEST) & (exposure > 0) & (exposure <= LARGEST)
    if not (in_range.all() and np.array_equal(count, np.rint(count))):
        raise ValueError("a held-out row has a count or an exposure that is out of range")
    if not np.array_equal(count > 0, rows.y):
        raise ValueError("the held-out counts don't suit their rows")
    return replace(rows, count=count, exposure=exposure)
