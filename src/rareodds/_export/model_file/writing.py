"""Writing a fitted model as JSON and LightGBM's text, with no pickle and no code."""

from pathlib import Path

from msgspec import Struct

from rareodds._export.model_file.archive import Document, Members, write_archive
from rareodds._export.model_file.json_values import to_document
from rareodds._export.model_file.manifest import (
    BareLearnerSection,
    CalibratorSection,
    ClassifierSection,
    Header,
    RegressorSection,
    ThresholdSection,
    TrainingSection,
)
from rareodds._export.model_file.parameters import describe, unsaveable
from rareodds._export.model_file.reading import CONTENT_ERRORS, model_from
from rareodds._export.model_file.stored_learner import StoredEstimator
from rareodds._export.proof import prove_same
from rareodds._models.fitted import FittedModel
from rareodds._support.errors import InputError


def write_model(path: Path, model: FittedModel, estimator: StoredEstimator) -> None:
    """Write the model, with what `describe` gave for the estimator that holds it.

    Nothing is written unless the model is found to load again, and then to score the same.
    """
    members: Members = {}
    manifest: Document = {}
    for section in _sections(model, estimator, members):
        manifest |= to_document(section)

    try:
        loaded = model_from(manifest, members)
    except CONTENT_ERRORS as error:
        raise InputError(
            f"This model would not load again ({error}).",
            "Undo what was set on it since the fit, or keep it with joblib.dump.",
        ) from None
    prove_same(model.scoring, loaded.scoring, "in a model file")
    write_archive(path, manifest, members)


def _sections(model: FittedModel, estimator: StoredEstimator, members: Members) -> list[Struct]:
    """Return the sections of the model's manifest, and add all else to `members`."""
    scoring = model.scoring
    header = Header.of(model, estimator)
    if model.kind == "calibrator":
        return [header, ThresholdSection.of(model), CalibratorSection.of(scoring)]

    learner = scoring.learner.estimators()[0]
    portable = scoring.portable()
    if portable is None:
        raise unsaveable(learner)
    if model.kind == "bare learner":
        return [header, BareLearnerSection.of(portable, members)]
    training = TrainingSection.of(model, describe(learner), portable, members)
    if model.kind == "regressor":
        return [header, training, RegressorSection.of(model)]
    return [header, ThresholdSection.of(model), training, ClassifierSection.of(scoring, members)]
