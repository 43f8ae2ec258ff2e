"""Which of a model's own values may be shown, where no table is at hand to count their rows."""

import numpy as np

from rareodds._features.bins import ColumnBins
from rareodds._features.columns import category_text
from rareodds._features.profile import ColumnProfile, is_id_feature
from rareodds._models.fitted import FittedModel
from rareodds._support.disclosure import holds_ids, is_short


def shown_values(model: FittedModel, profiles: tuple[ColumnProfile, ...]) -> dict[str, list[str]]:
    """Give each profiled column's values that may be shown, as text and in their order."""
    schema, population = model.scoring.schema, model.training.population
    if schema is None or not profiles:
        return {}
    all_bins = population.get().bins if population else ()
    shown: dict[str, list[str]] = {}
    for position, (feature, profile) in enumerate(zip(schema.features, profiles, strict=True)):
        bins = all_bins[position] if all_bins else ColumnBins()
        if is_id_feature(feature, model.roles.id_columns):
            shown[feature.name] = []
        elif feature.kind == "category":
            shown[feature.name] = _shown_categories(profile, bins)
        else:
            shown[feature.name] = _shown_numbers(profile, bins)
    return shown


def _shown_categories(profile: ColumnProfile, bins: ColumnBins) -> list[str]:
    return [
        category
        for category, share in zip(profile.categories, profile.shares, strict=True)
        if profile.screened or bins.is_shared(share)
    ]


def _shown_numbers(profile: ColumnProfile, bins: ColumnBins) -> list[str]:
    points, codes = np.unique(np.array(profile.points), return_inverse=True)
    shares = np.bincount(codes, profile.shares).astype(float)
    if profile.has_quantiles:
        # One row's value may be a quantile, so only a point's repeats show that rows share it.
        shares = shares - profile.shares[0]
    elif holds_ids(profile.name, len(points)):
        return []
    return [
        category_text(point)
        for point, share in zip(points.tolist(), shares.tolist(), strict=True)
        if is_short(point) and share > 0 and (profile.screened or bins.is_shared(share))
    ]
