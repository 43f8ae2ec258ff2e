"""The members of a model file that hold its population and its held-out scores."""

import json

import msgspec
import numpy as np
from msgspec.structs import asdict

from rareodds._core.rows import Rows
from rareodds._export.archive import Members
from rareodds._export.manifest import StoredPopulation
from rareodds._features.bins import ColumnBins
from rareodds._features.profile import ColumnProfile
from rareodds._learners.ensemble import PortableTrees
from rareodds._models.attribution import explainers_of
from rareodds._models.fitted import FittedModel
from rareodds._models.record import HeldScores, Population

_POPULATION, _LEAVES, _HELD_OUT = "population/columns.json", "leaves.bin", "held_out.bin"
_HELD_ROW = np.dtype(
    [("p", "<f8"), ("weight", "<f8"), ("keep_rate", "<f8"), ("group", "<i4"), ("event", "u1")]
)
# No sum of squared weights within this factor of 1 overflows or vanishes.
_EXTREME = 1e60


def record_members(model: FittedModel) -> Members:
    """Those that the model has."""
    members = {}
    if model.population is not None:
        population = model.population.get()
        document = {
            "columns": list(map(vars, population.columns)),
            "centres": population.centres,
            "sizes": population.sizes,
            "bins": list(map(vars, population.bins)),
        }
        members[_POPULATION] = json.dumps(document, allow_nan=False).encode()
        members[_LEAVES] = np.concatenate([[], *population.leaves]).astype("<f4").tobytes()
    if (held := model.held_out) is not None:
        rows, table = held.rows, np.zeros(len(held.p), _HELD_ROW)
        table["p"], table["event"], table["keep_rate"] = held.p, rows.y, rows.keep_rate
        table["weight"] = 1.0 if rows.weight is None else rows.weight
        table["group"] = -1 if rows.groups is None else rows.groups
        members[_HELD_OUT] = table.tobytes()
    return members


def read_population(model: FittedModel, members: Members) -> Population | None:
    """A ValueError if it is not that of this model."""
    if _POPULATION not in members or (learnt := model.portable()) is None:
        return None
    stored = msgspec.convert(json.loads(members[_POPULATION]), StoredPopulation)
    columns = tuple(ColumnProfile(**asdict(column)) for column in stored.columns)
    kinds = [(feature.name, feature.kind) for feature in learnt.schema.features]
    bins = tuple(ColumnBins(**asdict(each)) for each in stored.bins)
    lengths = {len(stored.centres), len(stored.sizes), len(bins)}
    if [(c.name, c.kind) for c in columns] not in ([], kinds) or not lengths <= {0, len(kinds)}:
        raise ValueError("the population has other columns than the model")
    for feature, own_bins in zip(learnt.schema.features, bins, strict=False):
        if not columns or not own_bins.suit(feature):
            raise ValueError(f"the bins of {feature.name!r} don't suit it")
    sizes = []
    if explainers_of(model):
        own = learnt.ensemble.models if isinstance(learnt, PortableTrees) else []
        pilots = [member.models for member in model.pilot.members] if model.pilot else []
        sizes = [sum(len(each.trees.value) for each in models) for models in (own, *pilots)]
    leaves = np.frombuffer(members[_LEAVES], "<f4").astype(float)
    finite = all(np.isfinite(column.points).all() for column in columns)
    if not finite or len(leaves) != sum(sizes) or not ((leaves >= 0) & (leaves <= 1)).all():
        raise ValueError("the population's numbers are out of range, or don't suit the trees")
    return Population(
        columns,
        tuple(np.split(leaves, np.cumsum(sizes, dtype=int))[:-1]),
        stored.centres,
        stored.sizes,
        bins,
    )


def read_held_out(members: Members) -> HeldScores | None:
    """A ValueError if they can't be measured."""
    if _HELD_OUT not in members:
        return None
    table = np.frombuffer(members[_HELD_OUT], _HELD_ROW)
    p, weight, rate, group = (table[name].copy() for name in ("p", "weight", "keep_rate", "group"))
    y = table["event"] > 0
    usable = (p >= 0) & (p <= 1) & (rate > 1 / _EXTREME) & (rate <= 1 + 1e-9) & (group < len(p))
    usable &= (weight >= 0) & (weight < _EXTREME)
    if not usable.all() or not (weight[y].any() and weight[~y].any()):
        raise ValueError("the held-out scores are out of range, or lack a class")
    groups = group.astype(np.intp) if (group >= 0).all() else None
    return HeldScores(Rows(y, None if (weight == 1).all() else weight, rate, groups), p)
