"""Saving and loading the estimators that users hold."""

import os
from dataclasses import replace
from pathlib import Path
from typing import Any

from rareodds._core.errors import InputError
from rareodds._export.archive import Document, damaged
from rareodds._export.model_reading import read_model
from rareodds._export.model_writing import write_model
from rareodds._export.parameters import LIGHTGBM, describe, rebuild, unsaveable
from rareodds._learners.boosted import BoostedTrees
from rareodds._learners.builtin import BuiltinMargin, hold
from rareodds._models.views import Estimator, adopt, model_of


def save(model: Estimator, path: str | os.PathLike[str]) -> None:
    """Write a fitted model to one file, which every later release opens.

    It takes a `Calibrator`, `BoostedTrees`, `Forest`, `Logistic`, and a `DownsampledClassifier` of
    those three or of a LightGBM classifier. It refuses a model that would score otherwise once
    loaded. An earlier file at `path` stays whole if writing fails.
    """
    if isinstance(model, str | os.PathLike):
        raise InputError("save got a path first.", "Call save(model, path).")
    if not isinstance(model, Estimator):
        raise unsaveable(model)
    write_model(Path(path), model_of(model).settled(), describe(model))


def load(path: str | os.PathLike[str]) -> Any:
    """Open a file that `save` wrote. No code from the file is run."""
    model, manifest = read_model(Path(path))
    try:
        estimator = rebuild(manifest)
        learner = estimator if model.decision is None else _learner(manifest)
    except (LookupError, TypeError, ValueError, AttributeError) as error:
        raise damaged(Path(path), f"its parameters ({type(error).__name__}: {error})") from error
    if (learnt := model.portable()) is not None:
        hold(learner, learnt, model.labels.classes)
        model = replace(model, margin=BuiltinMargin(learner, model.labels))
    if model.decision is not None:
        adopt(estimator, model)
    return estimator


def _learner(manifest: Document) -> Any:
    if (stored := manifest.get("learner")) is None:
        return None
    # LightGBM's own class can't be rebuilt from its text, so ours holds the same trees.
    return BoostedTrees() if stored["kind"] == LIGHTGBM else rebuild(stored)
