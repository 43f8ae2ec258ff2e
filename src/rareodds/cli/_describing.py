"""``rareodds info``."""

import textwrap
from pathlib import Path
from typing import Any

from rareodds._files.model_file import open_model
from rareodds._models.calibrator import Calibrator
from rareodds._models.learner import TreeLearner
from rareodds.cli._console import note_findings, say, say_json


def run_info(path: Path, as_json: bool) -> None:
    """Describe a model file."""
    model, document = open_model(path)
    facts: dict[str, Any] = {
        key: document[key] for key in ("kind", "format_version", "versions", "source")
    }
    facts |= {"parameters": document["parameters"], "classes": model.classes_.tolist()}
    if isinstance(model, TreeLearner):
        facts |= {"pos_label": facts["classes"][1], "threshold": 0.5, **_learner(model)}
    else:
        facts |= {
            key: document[key] for key in ("threshold", "rule", "curve", "decision", "findings")
        }
        facts["pos_label"] = model.pos_label_
    if isinstance(model, Calibrator):
        facts["calibrator"] = model.to_dict()
    elif not isinstance(model, TreeLearner):
        facts |= _learner(model.estimator_) | {"learner": document["learner"]["kind"]}
        facts |= {"keep_rate": model.keep_rate_, "train_rows": len(model.sample_indices_)}
    if as_json:
        say_json(facts)
        return
    for label, text in _lines(facts):
        say(textwrap.fill(text, 96, initial_indent=f"{label:<13}", subsequent_indent=" " * 13))
    if not isinstance(model, TreeLearner):
        say(f"\n{model.decision_._text()}")
        note_findings(model.findings_)


def _learner(learner: TreeLearner) -> dict[str, Any]:
    pairs = zip(learner._encoder.features, learner.feature_importances_, strict=True)
    return {
        "learner": type(learner).__name__,
        "trees": sum(booster.num_trees() for booster in learner._trees.boosters),
        "features": [{"name": f.name, "kind": f.kind, "importance": share} for f, share in pairs],
    }


def _lines(facts: dict[str, Any]) -> list[tuple[str, str]]:
    lines = [
        ("model", f"{facts['kind']}, format {facts['format_version']}"),
        ("written by", ", ".join(f"{name} {number}" for name, number in facts["versions"].items())),
        *(
            (key.replace("trained_keep_rate", "trained rate"), str(v))
            for key, v in facts["source"].items()
        ),
        ("event", f"{facts['pos_label']!r}, of the classes {facts['classes']}"),
    ]
    if "features" in facts:
        ranked = sorted(facts["features"], key=lambda feature: -feature["importance"])
        named = [
            f"{f['name']} ({f['kind']}, {f['importance']:.0%} of the gain)" for f in ranked[:12]
        ]
        more = f", and {len(ranked) - 12:,} more" if len(ranked) > 12 else ""
        lines += [
            ("learner", f"{facts['learner']}, {facts['trees']:,} trees"),
            ("features", ", ".join(named) + more),
        ]
    if "keep_rate" in facts:
        lines.append(
            ("sample", f"{facts['train_rows']:,} rows, keep rate {facts['keep_rate']:.4g}")
        )
    if curve := facts.get("curve"):
        numbers = ", ".join(f"{key}={curve[key]:.3g}" for key in "abcd")
        lines.append(("curve", f"{curve['method']} ({numbers})"))
    return lines
