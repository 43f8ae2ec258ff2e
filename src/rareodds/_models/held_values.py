"""The columns of which a model holds values that no page may show. It needs them to score."""

from rareodds._features.feature import Feature
from rareodds._features.profile import is_id_feature
from rareodds._models.fitted import FittedModel
from rareodds._support.errors import quoted_list

IDS = "ids"
RARE_CATEGORIES = "rare categories"

_SENTENCES = {
    IDS: "To score, the model holds the ids of {}.",
    RARE_CATEGORIES: "The model holds the categories of {}, and few rows may share some of them.",
}


def columns_held(model: FittedModel) -> dict[str, str]:
    """Give `IDS` or `RARE_CATEGORIES` for each column of which the model holds such values."""
    scoring = model.scoring
    schemas = [scoring.saved_schema, scoring.pilot.schema if scoring.pilot else None]
    features = [feature for schema in schemas if schema for feature in schema.features]
    held = {}
    for feature in features:
        if feature.values and is_id_feature(feature, model.roles.id_columns):
            held[feature.name] = IDS
        elif len(feature.values) > _count_shared_categories(model, feature):
            held.setdefault(feature.name, RARE_CATEGORIES)
    return held


def _count_shared_categories(model: FittedModel, feature: Feature) -> int:
    """Count the categories that enough rows are known to share."""
    population = model.training.population
    if population is None or not feature.values:
        return 0
    summary = population.get()
    for position, profile in enumerate(summary.columns):
        if profile.name == feature.name and profile.screened:
            return len(profile.categories)
        if profile.name == feature.name and summary.bins:
            return sum(map(summary.bins[position].is_shared, profile.shares))
    return 0


def sentences_on(held: dict[str, str]) -> list[str]:
    """Say which columns' values a model holds, and what follows from that."""
    sentences = []
    for kind, sentence in _SENTENCES.items():
        names = [name for name in held if held[name] == kind]
        if names:
            sentences.append(sentence.format(quoted_list(names, len(names))))
    if sentences:
        sentences.append("Guard the model, and any export of it, as you would guard those values.")
    return sentences
