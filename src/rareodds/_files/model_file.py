"""Saving and loading models as JSON and LightGBM's text, with no pickle and no code."""

import datetime as dt
import os
import re
from importlib.metadata import version
from pathlib import Path
from typing import Any

import lightgbm as lgb
import numpy as np
from sklearn.utils.validation import check_is_fitted

from rareodds._core.curve import Curve
from rareodds._core.decision import Decision
from rareodds._core.errors import InputError, plain
from rareodds._core.labels import Labels
from rareodds._core.results import Finding, to_plain
from rareodds._core.rules import Rule, rule_from_dict, rule_to_dict
from rareodds._files.archive import damaged, read_archive, write_archive
from rareodds._models.adapters import Scorer, last_step
from rareodds._models.boosted import BoostedTrees
from rareodds._models.calibrator import Calibrator
from rareodds._models.classifier import DownsampledClassifier
from rareodds._models.encoding import Encoder, Feature
from rareodds._models.forest import Forest
from rareodds._models.learner import TreeLearner
from rareodds._models.pilot import Pilot
from rareodds._models.portable import trees_of
from rareodds._models.predictor import Predictor
from rareodds._models.trees import Trees

Model = DownsampledClassifier | Calibrator | TreeLearner
Document = dict[str, Any]

_KINDS = (DownsampledClassifier, Calibrator, BoostedTrees, Forest, lgb.LGBMClassifier)
_LIBRARIES = ("rareodds", "lightgbm", "numpy", "scikit-learn")
_INDICES = "sample_indices.bin"


def save(model: Model, path: str | os.PathLike[str]) -> None:
    """Write a fitted model to one file, which every later release opens.

    It takes a `Calibrator`, `BoostedTrees`, `Forest`, and a `DownsampledClassifier` of those two
    or of a LightGBM classifier. An earlier file at `path` stays whole if writing fails.
    """
    members: dict[str, bytes] = {}
    if isinstance(model, str | os.PathLike):
        raise InputError("save got a path first.", "Call save(model, path).")
    if not isinstance(model, Model):
        raise _unsupported(model)
    check_is_fitted(model)
    document = {
        "versions": {name: version(name) for name in _LIBRARIES},
        **_estimator(model),
        "classes": _classes(model.classes_),
        "source": getattr(model, "_source", {}),
    }
    if isinstance(model, TreeLearner):
        document["learner"] = _learner(model._trees, model._encoder, members)
    else:
        document |= {
            "event": model._labels.index,
            "rule": rule_to_dict(model._rule),
            "threshold": model.threshold_,
            "decision": model.decision_,
            "findings": model.findings_,
        }
    if isinstance(model, Calibrator):
        document |= {"curve": vars(model._curve), "trained_keep_rate": model._trained_keep_rate}
    elif isinstance(model, DownsampledClassifier):
        document |= _classifier(model, members)
    write_archive(Path(path), to_plain(document), members)


def load(path: str | os.PathLike[str]) -> Any:
    """Open a file that `save` wrote. No code from the file is run."""
    return open_model(Path(path))[0]


def open_model(path: Path) -> tuple[Model, Document]:
    """The model, and the manifest that it was built from."""
    document, members = read_archive(path)
    try:
        return _restore(document, members), document
    except (LookupError, TypeError, ValueError, AttributeError, lgb.basic.LightGBMError) as error:
        raise damaged(path, f"its contents ({type(error).__name__}: {error})") from error


def _unsupported(estimator: Any) -> InputError:
    name = type(estimator).__name__
    inside = f" of {type(last_step(estimator)).__name__}" if name == "Pipeline" else ""
    return InputError(
        f"A {name}{inside} can't be saved in a model file, which holds no code.",
        "Keep the fitted model with joblib.dump, or use BoostedTrees, Forest or LGBMClassifier "
        "inside a DownsampledClassifier.",
    )


def _classes(classes: Any) -> Document:
    if not all(isinstance(plain(label), str | int | float) for label in classes):
        raise InputError(
            "Only labels that are text, numbers or booleans can be saved.", "Convert them."
        )
    return {"dtype": classes.dtype.str, "values": classes}


def _estimator(estimator: Any) -> Document:
    """An estimator's class, and the parameters that JSON can hold; a splitter is left out."""
    kind = next((kind for kind in _KINDS if isinstance(estimator, kind)), None)
    if kind is None:
        raise _unsupported(estimator)
    params: Document = {}
    for name, value in estimator.get_params(deep=False).items():
        value = plain(value)
        if name == "estimator" and value is not None:
            params[name] = _estimator(value)
        elif isinstance(value, Rule):
            params[name] = rule_to_dict(value)
        elif isinstance(value, dt.timedelta):
            params[name] = f"{value.total_seconds():f}s"
        elif all(
            isinstance(plain(v), str | int | float | None)
            for v in (value if isinstance(value, list | tuple) else [value])
        ):
            params[name] = value
    return {"kind": kind.__name__, "parameters": params}


def _new(document: Document) -> Any:
    params = dict(document["parameters"])
    if params.get("estimator") is not None:
        params["estimator"] = _new(params["estimator"])
    if isinstance(params.get("threshold"), dict):
        params["threshold"] = rule_from_dict(params["threshold"])
    return {kind.__name__: kind for kind in _KINDS}[document["kind"]](**params)


def _trees(trees: Trees, members: dict[str, bytes]) -> Document:
    files = [f"trees/{len(members) + at}.txt" for at in range(len(trees.boosters))]
    members |= {f: b.model_to_string().encode() for f, b in zip(files, trees.boosters, strict=True)}
    return {
        "kind": trees.kind,
        "intercept": trees.intercept,
        "files": files,
        "member": trees.member,
    }


def _read_trees(document: Document, members: dict[str, bytes], encoder: Encoder) -> Trees:
    # Without the trees' sizes LightGBM parses in one thread, where a fault raises and can't abort.
    texts = (
        re.sub(r"(?m)^tree_sizes=.*\n", "", members[f].decode(), count=1) for f in document["files"]
    )
    boosters = [lgb.Booster(model_str=text) for text in texts]
    if {booster.num_feature() for booster in boosters} != {len(encoder.slots)}:
        raise ValueError("the trees don't match the schema")
    return Trees(boosters, document["member"], document["kind"], float(document["intercept"]))


def _schema(encoder: Encoder) -> Document:
    return {"named": encoder.named, "features": [vars(feature) for feature in encoder.features]}


def _read_schema(document: Document) -> Encoder:
    features = (
        Feature(**each | {"levels": tuple(each["levels"])}) for each in document["features"]
    )
    return Encoder(tuple(features), document["named"])


def _learner(trees: Trees, encoder: Encoder, members: dict[str, bytes]) -> Document:
    return {"schema": _schema(encoder), "trees": _trees(trees, members)}


def _adopt(
    learner: TreeLearner, document: Document, members: dict[str, bytes], classes: Any
) -> Any:
    encoder = _read_schema(document["schema"])
    learner._adopt(_read_trees(document["trees"], members, encoder), encoder, classes)
    return learner


def _classifier(model: DownsampledClassifier, members: dict[str, bytes]) -> Document:
    if (portable := trees_of(model)) is None:
        raise _unsupported(model.estimator_)
    predictor, pilot = model._predictor, model._predictor.pilot
    document = {
        "learner": _estimator(model.estimator_) | _learner(*portable, members),
        "curve": predictor.curve and vars(predictor.curve),
        "keep_rate": model.keep_rate_,
        "log_trained_keep_rate": predictor.log_rate,
        "pilot": pilot
        and {
            "schema": _schema(pilot.encoder),
            "members": [_trees(trees, members) for trees in pilot.members],
            **{name: getattr(pilot, name) for name in ("mean_negative", "level", "cap")},
        },
    }
    members[_INDICES] = np.diff(model.sample_indices_, prepend=0).astype("<i8").tobytes()
    return document


def _read_curve(document: Document) -> Curve:
    return Curve(**{k: tuple(v) if isinstance(v, list) else v for k, v in document.items()})  # type: ignore[arg-type]


def _restore(document: Document, members: dict[str, bytes]) -> Any:
    model = _new(document)
    model._source = dict(document["source"])
    classes = np.array(document["classes"]["values"], np.dtype(document["classes"]["dtype"]))
    if isinstance(model, TreeLearner):
        return _adopt(model, document["learner"], members, classes)
    labels, rule = Labels(classes, document["event"]), rule_from_dict(document["rule"])
    if isinstance(model, Calibrator):
        model._adopt(_read_curve(document["curve"]), labels, rule, document["trained_keep_rate"])
    else:
        model._adopt(_read_predictor(document, members, labels), labels, rule)
        model.keep_rate_, model._schema = document["keep_rate"], model.estimator_._encoder
        model.sample_indices_ = np.cumsum(np.frombuffer(members[_INDICES], "<i8"))
        for name in ("n_features_in_", "feature_names_in_"):
            if hasattr(model.estimator_, name):
                setattr(model, name, getattr(model.estimator_, name))
    decision = document["decision"]
    found = tuple(Finding(**each) for each in decision["findings"])
    model.decision_ = Decision(**decision | {"findings": found})
    model.threshold_ = document["threshold"]
    model.findings_ = [Finding(**each) for each in document["findings"]]
    return model


def _read_predictor(document: Document, members: dict[str, bytes], labels: Labels) -> Predictor:
    learner = _new(document["learner"])
    # LightGBM's own class can't be rebuilt from its text, so ours holds the same trees.
    learner = learner if isinstance(learner, TreeLearner) else BoostedTrees()
    scorer = Scorer(_adopt(learner, document["learner"], members, labels.classes), labels.index)
    pilot = None
    if (stored := document["pilot"]) is not None:
        encoder = _read_schema(stored["schema"])
        each = [_read_trees(trees, members, encoder) for trees in stored["members"]]
        pilot = Pilot(encoder, each, stored["mean_negative"], stored["level"], stored["cap"])
    curve = document["curve"] and _read_curve(document["curve"])
    return Predictor(scorer, curve, document["log_trained_keep_rate"], pilot)
