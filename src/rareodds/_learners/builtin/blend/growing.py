"""Growing a blend: trying each kind on half of the splits, and finishing the useful ones."""

import math
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from rareodds._learners.builtin.blend.kinds import KINDS, QUICK, Kind
from rareodds._learners.builtin.blend.weights import fit_weights
from rareodds._learners.builtin.boosting import BoostingRows, Growth
from rareodds._learners.builtin.encoded import EncodedSet
from rareodds._learners.trees.ensemble import TreeEnsemble
from rareodds._learners.trees.tree_model import TreeModel
from rareodds._support.threads import in_parallel
from rareodds._support.types import Floats, Ints

# A kind with under this share of the weights changes the loss too little to repay its trees.
_LEAST_SHARE_OF_WEIGHT = 0.05


@dataclass(frozen=True)
class Part:
    """A kind of trees that a blend has kept."""

    kind: Kind
    weight: float
    #: The most trees that any of its models has.
    trees: int


@dataclass(frozen=True)
class GrownBlend:
    """A blend as plain trees, and what it is made of."""

    ensemble: TreeEnsemble
    parts: tuple[Part, ...]
    #: Whether the budget of seconds cut a model short, or left one out.
    ran_out_of_time: bool


class BlendGrower:
    """Grows the models of one fit, each of which is of one kind and belongs to one member."""

    def __init__(
        self,
        encoded: EncodedSet,
        rows: BoostingRows,
        growth_of: Callable[[Kind], Growth],
        threads: int,
    ) -> None:
        self._encoded = encoded
        self._rows = rows
        self._growth_of = growth_of
        self._threads = threads
        self._members = range(len(rows.splits))
        self._models: dict[tuple[Kind, int], TreeModel] = {}
        self._margins: dict[tuple[Kind, int], Floats] = {}
        self._ran_out_of_time = False

    def search(self, seconds: float | None) -> GrownBlend:
        """Find the kinds and their weights on the held-out rows, within so many seconds."""
        members = self._members
        if any(split.held_out is None for split in self._rows.splits):
            self._grow({QUICK: self._growth_of(QUICK)}, members)
            return self._blend([QUICK], np.ones(1), self._rows.intercept)

        start = time.monotonic()
        first_half = math.ceil(len(members) / 2)
        kinds = list(KINDS)
        for grown in sorted({first_half, len(members)}):
            deadline = None if seconds is None else start + seconds * grown / len(members)
            growths = {kind: self._growth_of(kind) for kind in kinds}
            for kind in growths.keys() - {QUICK}:
                growths[kind] = replace(growths[kind], deadline=deadline)
            finished = self._grow(growths, members[:grown])
            if not finished:
                # The quick kind was dropped, and the time ran out before any other was finished.
                finished = self._grow({QUICK: self._growth_of(QUICK)}, members[:grown])
            kinds = self._useful(finished, members[:grown])
        weights, intercept = self._weights(kinds, members)
        if not weights.any():
            # No kind tells the held-out rows apart, so their weights say nothing.
            weights, intercept = np.full(len(kinds), 1 / len(kinds)), self._rows.intercept
        return self._blend(kinds, weights, intercept)

    def repeat(self, parts: Sequence[Part]) -> GrownBlend:
        """Grow the kinds and the numbers of trees that an earlier fit has found."""
        growths = {
            part.kind: replace(self._growth_of(part.kind), max_trees=part.trees, patience=None)
            for part in parts
        }
        kinds = self._grow(growths, self._members)
        weights = np.array([part.weight for part in parts])
        # The weights' sum held for that fit's rows alone. With a sum of 1, the start still holds.
        return self._blend(kinds, weights / weights.sum(), self._rows.intercept)

    def _grow(self, growths: dict[Kind, Growth], members: range) -> list[Kind]:
        """Grow the models that these members lack, and return the kinds that they then all have."""
        wanted = [(kind, member) for kind in growths for member in members]
        lacking = [key for key in wanted if key not in self._models]
        threads_per_model = max(1, self._threads // len(lacking))

        def grow_one(key: tuple[Kind, int]) -> None:
            kind, member = key
            growth = growths[kind]
            if growth.is_late():
                self._ran_out_of_time = True
                return
            seed = growth.params["seed"] + member * len(KINDS) + KINDS.index(kind)
            params = growth.params | {"seed": seed, "num_threads": threads_per_model}
            self._models[key] = self._rows.boost(member, replace(growth, params=params))
            if growth.is_late():
                self._ran_out_of_time = True

        in_parallel(grow_one, lacking, self._threads)
        return [
            kind for kind in growths if all((kind, member) in self._models for member in members)
        ]

    def _useful(self, kinds: list[Kind], members: range) -> list[Kind]:
        """Return the kinds that get a fair share of the weights."""
        weights, _ = self._weights(kinds, members)
        if not weights.any():
            return kinds[:1]
        least = _LEAST_SHARE_OF_WEIGHT * weights.sum()
        return [kind for kind, weight in zip(kinds, weights, strict=True) if weight >= least]

    def _weights(self, kinds: list[Kind], members: range) -> tuple[Floats, float]:
        """Fit the kinds' weights and an intercept on the rows that these members hold out."""
        for member in members:
            unscored = [kind for kind in kinds if (kind, member) not in self._margins]
            if not unscored:
                continue
            index = self._encoded.training_rows[self._held_out(member)]
            matrix = self._encoded.rows_for(member, index)
            for kind in unscored:
                alone = TreeEnsemble([self._models[kind, member]], [member])
                self._margins[kind, member] = alone.margin(matrix, self._threads)
        margins = np.array(
            [np.concatenate([self._margins[kind, member] for member in members]) for kind in kinds]
        )
        held_out = np.concatenate([self._held_out(member) for member in members])
        return fit_weights(margins, self._rows.objective.take(held_out), self._rows.intercept)

    def _held_out(self, member: int) -> Ints:
        return np.flatnonzero(self._rows.splits[member].sides.held)

    def _blend(self, kinds: list[Kind], weights: Floats, intercept: float) -> GrownBlend:
        """Fold the weights into the leaves, so that the blend is an ordinary average of models."""
        parts = []
        for kind, weight in zip(kinds, weights.tolist(), strict=True):
            trees = max(self._models[kind, member].count for member in self._members)
            parts.append(Part(kind, weight, trees))
        models = [
            self._models[part.kind, member].scaled(part.weight * len(parts))
            for member in self._members
            for part in parts
        ]
        member_of_model = [member for member in self._members for _ in parts]
        ensemble = TreeEnsemble(models, member_of_model, intercept=intercept)
        return GrownBlend(ensemble, tuple(parts), self._ran_out_of_time)
