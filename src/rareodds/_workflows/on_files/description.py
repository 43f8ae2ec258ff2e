"""What a model file says of itself."""

from pathlib import Path
from typing import Any

from rareodds._export.model_reading import read_model
from rareodds._learners.ensemble import PortableTrees
from rareodds._models.calibrator import recipe_of
from rareodds._models.fitted import FittedModel


def describe_file(path: Path) -> tuple[FittedModel, dict[str, Any]]:
    """The model, and the facts about it in plain values."""
    model, manifest = read_model(path)
    stored = ("kind", "format_version", "versions", "source", "parameters")
    facts = {key: manifest[key] for key in stored}
    facts |= {"classes": model.labels.classes.tolist(), "pos_label": model.labels.positive}
    facts["threshold"] = model.threshold
    if model.decision is not None:
        facts |= {key: manifest[key] for key in ("rule", "curve", "decision", "findings")}
    if (trees := model.portable()) is None:
        return model, facts | {"calibrator": recipe_of(model)}
    facts |= {"learner": manifest["learner"].get("kind", manifest["kind"]), **_trees(trees)}
    if model.decision is not None:
        facts |= {"keep_rate": model.keep_rate, "train_rows": len(model.sample_indices)}
    return model, facts


def _trees(trees: PortableTrees) -> dict[str, Any]:
    pairs = zip(trees.schema.features, trees.importances(), strict=True)
    return {
        "trees": trees.count,
        "features": [
            {
                "name": f.name,
                "kind": f.kind,
                "importance": share,
                "values": len(f.values),
                "target_encoded": f.rates is not None,
            }
            for f, share in pairs
        ],
    }
