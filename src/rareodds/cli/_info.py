"""``rareodds info``."""

from dataclasses import replace
from typing import Any

from rareodds.cli import _flags as f
from rareodds.cli._console import columns_read, note_findings, say, say_json, say_labelled


def info(model: f.ModelFile, json: f.Json = False) -> None:
    """Describe a model file."""
    from rareodds._core.decision import decision_text
    from rareodds._workflows.on_files.description import describe_file

    fitted, facts = describe_file(model)
    if json:
        say_json(facts)
        return
    say_labelled(_lines(facts))
    if "odds_ratios" in facts:
        say(f"\n{replace(facts['odds_ratios'], findings=())}")
    for recalibration in fitted.recalibrations:
        say(f"\n{recalibration}")
    if (decision := fitted.current_decision) is not None:
        say(f"\n{decision_text(decision)}")
    elif fitted.decision is not None:
        say(f"\nThreshold {fitted.threshold:.4g}, set after the fit, with no figures.")
    note_findings(fitted.findings)


def _lines(facts: dict[str, Any]) -> list[tuple[str, str]]:
    lines = [
        ("model", f"{facts['kind']}, format {facts['format_version']}"),
        ("written by", ", ".join(f"{name} {number}" for name, number in facts["versions"].items())),
        *(
            (key.replace("_keep_", " ").replace("_", " "), text.replace("\n", ", "))
            for key, text in facts["source"].items()
        ),
        ("event", f"{facts['pos_label']!r}, of the classes {facts['classes']}"),
    ]
    if "features" in facts:
        ranked = sorted(facts["features"], key=lambda feature: -feature["importance"])
        named = [f"{f['name']} {f['importance']:.0%}" for f in ranked[:12]]
        more = f", and {len(ranked) - 12:,} more" if len(ranked) > 12 else ""
        lines += [
            ("learner", facts["learner"] + f", {facts['trees']:,} trees" * bool(facts["trees"])),
            *columns_read({f["name"]: f["kind"] for f in facts["features"]}),
            ("gain" if facts["trees"] else "importance", ", ".join(named) + more),
        ]
        if encoded := [f"{f['values']:,} of {f['name']}" for f in ranked if f["target_encoded"]]:
            held = f"This file holds values with their event rates: {', '.join(encoded)}."
            lines.append(
                ("holds", f"{held} To leave them out, fit with --param target_encoding=false.")
            )
    if constraints := facts.get("monotonic_cst"):
        lines.append(("monotone", str(constraints)))
    if "keep_rate" in facts:
        lines.append(
            ("sample", f"{facts['train_rows']:,} rows, keep rate {facts['keep_rate']:.4g}")
        )
    if curve := facts.get("curve"):
        numbers = ", ".join(f"{key}={curve[key]:.3g}" for key in "abcd")
        lines.append(("curve", f"{curve['method']} ({numbers})"))
    return lines
