"""Reading a model file and validating all of it, without scikit-learn."""

from pathlib import Path

from msgspec import ValidationError, convert

from rareodds._export.model_file.archive import Document, Members, damaged, read_archive
from rareodds._export.model_file.manifest import (
    BareLearnerSection,
    CalibratorSection,
    ClassifierSection,
    Header,
    RegressorSection,
    ThresholdSection,
    TrainingSection,
)
from rareodds._migrations.model_files import upgrade_manifest
from rareodds._models.fitted import FittedModel

#: What unsound contents raise. Besides our own checks, a missing member or key raises a
#: LookupError, and a value of the wrong type or size one of the others.
CONTENT_ERRORS = (
    ValidationError,
    ValueError,
    LookupError,
    TypeError,
    AttributeError,
    OverflowError,
)


def read_model(path: Path) -> tuple[FittedModel, Document]:
    """Return the model in this file, and the manifest that it was built from."""
    manifest, members = read_archive(path)
    try:
        upgrade_manifest(manifest)
        return model_from(manifest, members), manifest
    except CONTENT_ERRORS as error:
        raise damaged(path, f"its contents ({type(error).__name__}: {error})") from error


def model_from(manifest: Document, members: Members) -> FittedModel:
    """Build the model, or raise one of `CONTENT_ERRORS` that says why it can't be trusted."""
    header = convert(manifest, Header)
    match header.kind:
        case "Calibrator":
            return _calibrator_from(header, manifest)
        case "DownsampledClassifier":
            return _classifier_from(header, manifest, members)
        case "DownsampledRegressor":
            return _regressor_from(header, manifest, members)
        case _:
            return convert(manifest, BareLearnerSection).to_model(header, members)


def _calibrator_from(header: Header, manifest: Document) -> FittedModel:
    threshold = convert(manifest, ThresholdSection)
    labels = header.to_labels(threshold.event)
    scoring = convert(manifest, CalibratorSection).to_scoring(header, labels)
    return FittedModel(scoring, threshold.to_policy(), threshold.to_record(header))


def _classifier_from(header: Header, manifest: Document, members: Members) -> FittedModel:
    threshold, training = convert(manifest, ThresholdSection), convert(manifest, TrainingSection)
    of_learner = training.to_scoring(header, header.to_labels(threshold.event), members)
    scoring = convert(manifest, ClassifierSection).to_scoring(of_learner, members)
    record = training.to_record(threshold.to_record(header), scoring, members)
    return FittedModel(scoring, threshold.to_policy(), record)


def _regressor_from(header: Header, manifest: Document, members: Members) -> FittedModel:
    regressor, training = convert(manifest, RegressorSection), convert(manifest, TrainingSection)
    scoring = regressor.to_scoring(training.to_scoring(header, header.to_labels(), members))
    record = training.to_record(regressor.to_record(header), scoring, members)
    return FittedModel.of_fit(scoring, record)
