"""Saving and loading the estimators that users hold."""

import os
from pathlib import Path
from typing import Any

from rareodds._core.errors import InputError
from rareodds._export.model_file import read_model, write_model
from rareodds._export.parameters import describe, rebuild, unsaveable
from rareodds._models.views import Estimator, adopt, model_of


def save(model: Estimator, path: str | os.PathLike[str]) -> None:
    """Write a fitted model to one file, which every later release opens.

    It takes a `Calibrator`, `BoostedTrees`, `Forest`, and a `DownsampledClassifier` of those two
    or of a LightGBM classifier. An earlier file at `path` stays whole if writing fails.
    """
    if isinstance(model, str | os.PathLike):
        raise InputError("save got a path first.", "Call save(model, path).")
    if not isinstance(model, Estimator):
        raise unsaveable(model)
    write_model(Path(path), model_of(model), describe(model))


def load(path: str | os.PathLike[str]) -> Any:
    """Open a file that `save` wrote. No code from the file is run."""
    model, manifest = read_model(Path(path))
    if model.decision is None:
        return model.margin.shown()[0]
    estimator = rebuild(manifest)
    adopt(estimator, model)
    return estimator
