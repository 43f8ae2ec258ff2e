"""Saving and loading the estimators that users hold."""

import os
from pathlib import Path
from typing import Any

from msgspec import convert

from rareodds._export.model_file.archive import Document, damaged
from rareodds._export.model_file.manifest import TrainingSection
from rareodds._export.model_file.parameters import LIGHTGBM, describe, rebuild, unsaveable
from rareodds._export.model_file.reading import CONTENT_ERRORS, read_model
from rareodds._export.model_file.stored_learner import StoredEstimator
from rareodds._export.model_file.writing import write_model
from rareodds._learners.builtin.base import FittedBuiltin, set_portable
from rareodds._learners.builtin.boosted import BoostedTrees
from rareodds._learners.builtin.poisson import Poisson
from rareodds._models.estimators.base import Estimator, model_of, set_fitted_model
from rareodds._support.errors import InputError


def save(model: Estimator, path: str | os.PathLike[str]) -> None:
    """Write a fitted model to one file, which holds no code and which every later release opens.

    Parameters
    ----------
    model : fitted estimator
        A `Calibrator`, a built-in learner, or a `DownsampledClassifier` or `DownsampledRegressor`
        of a built-in learner or of LightGBM. Keep any other with ``joblib.dump``.
    path : str or path
        The file to write. An earlier file there stays whole if writing fails.

    Raises
    ------
    ValueError
        If the model can't be saved, or would give other predictions once it is loaded.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> from rareodds import Calibrator, load, save
    >>> calibrator = Calibrator("formula").fit([0.2, 0.8], [0, 1], trained_keep_rate=0.25)
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     save(calibrator, pathlib.Path(folder, "model.rareodds"))
    ...     load(pathlib.Path(folder, "model.rareodds"))
    Calibrator(method='formula')
    """
    if isinstance(model, str | os.PathLike):
        raise InputError(
            "save got a path as its first argument, where the model belongs.",
            "Call save(model, path).",
        )
    if not isinstance(model, Estimator):
        raise unsaveable(model)
    write_model(Path(path), model_of(model), describe(model))


def load(path: str | os.PathLike[str]) -> Any:
    """Open a model file. No code from the file is run.

    Parameters
    ----------
    path : str or path
        A file that `save` or a command wrote, in this release or an earlier one.

    Returns
    -------
    fitted estimator
        An estimator of the class that was saved, with the same parameters and predictions. The
        trees of a LightGBM estimator are held by a `BoostedTrees`.

    Raises
    ------
    ValueError
        If the file is missing, is damaged, or has the format of a later release.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> from rareodds import Calibrator, load, save
    >>> calibrator = Calibrator("formula").fit([0.2, 0.8], [0, 1], trained_keep_rate=0.25)
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     save(calibrator, pathlib.Path(folder, "model.rareodds"))
    ...     loaded = load(pathlib.Path(folder, "model.rareodds"))
    >>> loaded.predict_proba([0.8]).round(6).tolist()
    [[0.5, 0.5]]
    """
    model, manifest = read_model(Path(path))
    try:
        estimator = rebuild(convert(manifest, StoredEstimator))
        holds_a_learner = model.kind in ("classifier", "regressor")
        learner = _held_learner(manifest) if holds_a_learner else estimator
    except CONTENT_ERRORS as error:
        raise damaged(Path(path), f"its parameters ({type(error).__name__}: {error})") from error

    # Unless this is a calibrator, what was learnt goes into a learner that users can inspect.
    labels, portable = model.scoring.labels, model.scoring.portable()
    if portable is not None:
        set_portable(learner, portable, labels)
        model = model.with_scoring(learner=FittedBuiltin(learner, labels))
    if model.kind != "bare learner":
        set_fitted_model(estimator, model)
    elif isinstance(estimator, Poisson):
        estimator.exposure_column_ = model.roles.exposure
    return estimator


def _held_learner(manifest: Document) -> Any:
    """Return the unfitted learner that is to be a loaded model's ``estimator_``."""
    stored = convert(manifest, TrainingSection).learner
    if stored.kind in LIGHTGBM:
        # LightGBM's own class can't be rebuilt from its text, so ours holds the same trees.
        return BoostedTrees()
    return rebuild(StoredEstimator(kind=stored.kind, parameters=stored.parameters))
