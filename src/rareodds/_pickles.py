"""Where the classes and functions that released pickles name have moved.

A pickle names each class and function by its module. Each module that is gone gets a stand-in here,
which imports nothing until a pickle asks it for a name.
"""

import sys
from functools import partial
from pkgutil import resolve_name
from types import ModuleType

# Plain attributes, from which `_models.released` builds today's model.
_PARTS = "types:SimpleNamespace"

MOVED = {
    "_core.curves": {
        "Bins": "rareodds._core.figure_tables:Bins",
        "Curves": "rareodds._core.figure_tables:FigureTables",
    },
    "_files.model_file": {"load": "rareodds:load", "save": "rareodds:save"},
    "_models.adapters": {"Scorer": _PARTS},
    "_models.boosted": {"BoostedTrees": "rareodds._learners.boosted:BoostedTrees"},
    "_models.encoding": {
        "Encoder": "rareodds._features.schema:Schema",
        "Feature": "rareodds._features.feature:Feature",
    },
    "_models.forest": {"Forest": "rareodds._learners.forest:Forest"},
    "_models.pilot": {"Pilot": _PARTS},
    "_models.predictor": {"Predictor": _PARTS},
    "_models.trees": {"Trees": "rareodds._learners.ensemble:TreeEnsemble"},
    "_sql": {},
    "_sql.scoring": {"to_sql": "rareodds:to_sql"},
}


def register_old_modules() -> None:
    """Let ``pickle`` and ``joblib`` find the modules that are gone."""
    for module, classes in MOVED.items():
        stand_in = ModuleType(f"rareodds.{module}")
        vars(stand_in)["__getattr__"] = partial(_find, classes)
        sys.modules[stand_in.__name__] = stand_in


def _find(classes: dict[str, str], name: str) -> object:
    if name not in classes:
        raise AttributeError(name)
    return resolve_name(classes[name])


def moved_from_evaluation(name: str) -> object:
    """The ``__getattr__`` of `_workflows.evaluation`, which still exists but has lost two names."""
    return _find({each: f"rareodds:{each}" for each in ("choose_threshold", "evaluate")}, name)
