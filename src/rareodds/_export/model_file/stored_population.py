"""The summary of a model's population, which takes two members of the archive."""

import json
from itertools import pairwise
from typing import Annotated, Self

import numpy as np
from msgspec import Meta, Struct, convert, field

from rareodds._export.model_file.archive import Members
from rareodds._export.model_file.json_values import NonNegative, Number, Probability, to_member
from rareodds._features.bins import ColumnBins
from rareodds._features.columns import FeatureKind
from rareodds._features.profile import ColumnProfile
from rareodds._features.schema import Schema
from rareodds._learners.linear.model import FURTHEST
from rareodds._learners.protocol import Portable
from rareodds._learners.trees.ensemble import PortableTrees, TreeEnsemble
from rareodds._migrations.model_files import upgrade_population
from rareodds._models.attribution import explainers_of
from rareodds._models.record import PopulationSummary
from rareodds._models.scoring import Scoring
from rareodds._support.types import Floats

_COLUMNS_MEMBER = "population/columns.json"
_LEAVES_MEMBER = "leaves.bin"
# The leaves' weights are little-endian 32-bit floats, all in one array.
_LEAF_TYPE = "<f4"
# Monitoring holds the number of a row's bin in a byte.
_MAX_BINS = 250
# The shares of a column's bins may miss 1 by this much through rounding.
_SHARES_TOLERANCE = 1e-6
# Shares rest on one independent row at least. This leaves room for rounding.
_MIN_INDEPENDENT_ROWS = 0.5


class StoredProfile(Struct):
    """How one column is distributed."""

    name: str
    kind: FeatureKind
    missing: Probability
    points: tuple[float, ...]
    categories: tuple[str, ...] = field(name="levels")
    shares: tuple[Probability, ...]
    screened: bool

    @classmethod
    def of(cls, profile: ColumnProfile) -> Self:
        return cls(
            name=profile.name,
            kind=profile.kind,
            missing=profile.missing,
            points=profile.points,
            categories=profile.categories,
            shares=profile.shares,
            screened=profile.screened,
        )

    def to_profile(self) -> ColumnProfile:
        if self.kind == "category":
            suits_kind = len(self.categories) == len(self.shares) and not self.points
        else:
            suits_kind = len(self.points) == len(self.shares) and not self.categories
        if not suits_kind:
            raise ValueError(f"the profile of {self.name!r} doesn't suit its kind")
        if not np.isfinite(self.points).all():
            raise ValueError(f"the profile of {self.name!r} has a point that is not finite")
        if self.kind == "datetime" and any(abs(seconds) > FURTHEST for seconds in self.points):
            raise ValueError(f"the profile of {self.name!r} has a date that is out of range")
        return ColumnProfile(
            name=self.name,
            kind=self.kind,
            missing=self.missing,
            points=self.points,
            categories=self.categories,
            shares=self.shares,
            screened=self.screened,
        )


class StoredBins(Struct):
    """The bins in which monitoring compares one column with the population."""

    edges: Annotated[tuple[float, ...], Meta(max_length=_MAX_BINS)]
    categories: Annotated[tuple[str, ...], Meta(max_length=_MAX_BINS)] = field(name="levels")
    shares: tuple[Probability, ...]
    size: NonNegative
    tail_size: NonNegative
    tie_share: Probability | None
    screened: bool

    @classmethod
    def of(cls, bins: ColumnBins) -> Self:
        return cls(
            edges=bins.edges,
            categories=bins.categories,
            shares=bins.shares,
            size=bins.size,
            tail_size=bins.tail_size,
            tie_share=bins.tie_share,
            screened=bins.screened,
        )

    def to_bins(self) -> ColumnBins:
        if not all(lower < upper for lower, upper in pairwise(self.edges)):
            raise ValueError("the edges of a column's bins don't rise")
        if self.shares:
            add_up = abs(sum(self.shares) - 1) < _SHARES_TOLERANCE
            rest_on_rows = min(self.size, self.tail_size) > _MIN_INDEPENDENT_ROWS
            if not (add_up and rest_on_rows):
                raise ValueError("the shares of a column's bins don't add up, or rest on no rows")
        return ColumnBins(
            edges=self.edges,
            categories=self.categories,
            shares=self.shares,
            size=self.size,
            tail_size=self.tail_size,
            tie_share=self.tie_share,
            screened=self.screened,
        )


class StoredPopulation(Struct):
    """All of the summary but its leaves. Each list is empty, or has an entry for each feature."""

    columns: list[StoredProfile]
    centres: tuple[Number, ...]
    sizes: tuple[NonNegative, ...]
    bins: list[StoredBins]

    @classmethod
    def of(cls, summary: PopulationSummary) -> Self:
        return cls(
            columns=[StoredProfile.of(profile) for profile in summary.columns],
            centres=summary.centres,
            sizes=summary.sizes,
            bins=[StoredBins.of(bins) for bins in summary.bins],
        )

    def to_summary(self, leaves: tuple[Floats, ...]) -> PopulationSummary:
        return PopulationSummary(
            columns=tuple(profile.to_profile() for profile in self.columns),
            leaves=leaves,
            centres=self.centres,
            sizes=self.sizes,
            bins=tuple(bins.to_bins() for bins in self.bins),
        )


def add_population(summary: PopulationSummary, members: Members) -> None:
    """Add the summary to the archive's members."""
    members[_COLUMNS_MEMBER] = to_member(StoredPopulation.of(summary))
    leaves = np.concatenate(summary.leaves) if summary.leaves else np.empty(0)
    members[_LEAVES_MEMBER] = leaves.astype(_LEAF_TYPE).tobytes()


def read_population(scoring: Scoring, members: Members) -> PopulationSummary | None:
    """Return the summary, if the file has one. Raises a ValueError unless it suits the model."""
    portable = scoring.portable()
    if _COLUMNS_MEMBER not in members or portable is None:
        return None
    document = json.loads(members[_COLUMNS_MEMBER])
    upgrade_population(document)
    leaves = _read_leaves(members[_LEAVES_MEMBER], _leaf_counts(scoring, portable))
    summary = convert(document, StoredPopulation).to_summary(leaves)
    _check_columns(summary, portable.schema)
    return summary


def _check_columns(summary: PopulationSummary, schema: Schema) -> None:
    """Raise a ValueError unless the summary describes this schema's features."""
    features = [(feature.name, feature.kind) for feature in schema.features]
    profiled = [(profile.name, profile.kind) for profile in summary.columns]
    lengths = (len(summary.centres), len(summary.sizes), len(summary.bins))
    lengths_suit = all(length in (0, len(features)) for length in lengths)
    if profiled not in ([], features) or not lengths_suit:
        raise ValueError("the population has other columns than the model")
    for feature, bins in zip(schema.features, summary.bins, strict=False):
        if not summary.columns or not bins.suit(feature):
            raise ValueError(f"the bins of {feature.name!r} don't suit it")


def _leaf_counts(scoring: Scoring, portable: Portable) -> list[int]:
    """Return the number of leaves of each explainer: the learner's, and then the pilots'."""
    if not explainers_of(scoring):
        return []
    counts = [_count_leaves(portable.ensemble) if isinstance(portable, PortableTrees) else 0]
    if scoring.pilot is not None:
        counts += [_count_leaves(ensemble) for ensemble in scoring.pilot.members]
    return counts


def _count_leaves(ensemble: TreeEnsemble) -> int:
    return sum(len(model.trees.value) for model in ensemble.models)


def _read_leaves(data: bytes, leaf_counts: list[int]) -> tuple[Floats, ...]:
    """Divide the stored weights among explainers that have so many leaves."""
    weights = np.frombuffer(data, _LEAF_TYPE).astype(float)
    are_shares = ((weights >= 0) & (weights <= 1)).all()
    if len(weights) != sum(leaf_counts) or not are_shares:
        raise ValueError("the leaves' weights are out of range, or don't suit the trees")
    starts = np.cumsum([0, *leaf_counts])
    return tuple(weights[start:end] for start, end in pairwise(starts))
