"""``rareodds info``."""

from dataclasses import replace
from typing import Any

from rareodds.cli import _flags as flags
from rareodds.cli._console import (
    how_features_are_read,
    print_findings,
    print_json,
    print_result,
    print_sentences,
    short_list,
)

# So many features fill two or three lines. The JSON has them all.
_MAX_IMPORTANCES_SHOWN = 12
_CURVE_COEFFICIENTS = ("a", "b", "c", "d")
_SENTENCES_ON_ORIGIN = {
    "data": "It was fitted on {}.",
    "target": "Its target is the column {!r}.",
    "score": "It reads the scores in the column {!r}.",
    "trained_keep_rate": "The trained keep rate of those scores is {}.",
    "decimal": "Its table's decimal mark was {!r}.",
    "date_order": "Its table's dates were in the order {}.",
    "dotted_order": "Its table's dates with dots were in the order {}.",
    "centuries": "It reads two-digit years as {} does, from 1969 to 2068.",
    "missing": "It takes these texts as missing values: {}.",
}


def info(model: flags.ModelFile, as_json: flags.Json = False) -> None:
    """Describe a model file."""
    from rareodds._commands.info import describe_file
    from rareodds._core.thresholds.decision import decision_text
    from rareodds._core.thresholds.text import threshold_text

    fitted_model, facts = describe_file(model)
    if as_json:
        print_json(facts)
        return

    print_sentences(_about_file(facts))
    # A calibrator has no learner, and so no features.
    if "features" in facts:
        print_sentences(_about_learner(facts))
    print_sentences(_about_fit(facts))
    ratios = facts.get("odds_ratios", facts.get("rate_ratios"))
    if ratios is not None:
        # Its other findings are the model's own, which come last.
        notes = tuple(finding for finding in ratios.findings if finding.severity == "info")
        print_result(f"\n{replace(ratios, findings=notes)}")
    for recalibration in fitted_model.training.recalibrations:
        print_result(f"\n{recalibration}")

    decision = fitted_model.decision
    if decision is not None:
        print_result(f"\n{decision_text(decision)}")
    elif "decision" in facts and fitted_model.policy.threshold is not None:
        print_result(
            f"\nThe threshold is {threshold_text(fitted_model.policy.threshold)}. "
            "It was set after the fit, so there are no figures for it."
        )
    print_findings(fitted_model.findings)


def _about_file(facts: dict[str, Any]) -> list[str]:
    """Return the sentences on what the file is, on the model's origin and on its outcome."""
    from rareodds._models.roles import describe_roles

    versions = ", ".join(f"{library} {version}" for library, version in facts["versions"].items())
    sentences = [
        f"This file holds a {facts['kind']} in format {facts['format_version']}.",
        f"It was written with {versions}.",
    ]
    for key, value in facts["source"].items():
        # The texts for missing values are stored one on each line.
        text = value.replace("\n", ", ")
        if key == "date_styles":
            sentences += _about_date_styles(facts["source"])
        elif key in _SENTENCES_ON_ORIGIN:
            sentences.append(_SENTENCES_ON_ORIGIN[key].format(text))
        else:
            sentences.append(f"Its origin gives {key} as {text}.")
    sentences += _about_outcome(facts)
    if roles := describe_roles(facts["roles"]):
        sentences.append(f"It remembers these roles, and uses them on later rows ({roles}).")
    return sentences


def _about_date_styles(origin: dict[str, str]) -> list[str]:
    """Return the sentences on how the model reads each column of dates."""
    from rareodds._core.time.date_styles import styles_in_origin

    sentences = []
    for name, style in styles_in_origin(origin).items():
        column = repr(name) if name else "its times"
        if style.order not in (None, origin.get("date_order")):
            sentences.append(f"The dates of {column} were in the order {style.order}.")
        if last := style.latest_year:
            sentences.append(f"It reads two-digit years in {column} as {last - 99} to {last}.")
    return sentences


def _about_outcome(facts: dict[str, Any]) -> list[str]:
    if "classes" in facts:
        return [f"Its labels are {facts['classes']}, and the event is {facts['pos_label']!r}."]
    exposure = facts["roles"]["exposure"]
    unit = "exposure" if exposure is None else f"the exposure {exposure!r}"
    sentences = [f"It gives a rate: the expected count for one unit of {unit}."]
    if "held_out_rate" in facts:
        sentences.append(f"The rate of its held-out rows was {facts['held_out_rate']:.4g}.")
    return sentences


def _about_learner(facts: dict[str, Any]) -> list[str]:
    """Return the sentences on the learner, how it reads its features, and which ones matter."""
    from rareodds._models.held_values import sentences_on

    if facts["trees"]:
        sentences = [f"Its learner is {facts['learner']}, with {facts['trees']:,} trees."]
        measure = "gain"
    else:
        sentences = [f"Its learner is {facts['learner']}."]
        measure = "importance"

    kind_by_name = {feature["name"]: feature["kind"] for feature in facts["features"]}
    sentences += how_features_are_read(kind_by_name)
    for history in facts["history"]:
        sentences.append(
            f"Rows to score need the columns of {history['call']}. This command adds them: "
            f"rareodds history DATA {history['flags']} --past FILE --out FILE"
        )

    features = sorted(facts["features"], key=lambda feature: -feature["importance"])
    shares = [f"{feature['name']} {feature['importance']:.0%}" for feature in features]
    listed_shares = short_list(shares, _MAX_IMPORTANCES_SHOWN)
    sentences.append(f"The features' shares of the {measure} are: {listed_shares}.")

    category_counts = [
        f"{feature['values']:,} of {feature['name']}"
        for feature in features
        if feature["target_encoded"]
    ]
    if category_counts:
        sentences.append(
            f"This file holds categories with their event rates: {', '.join(category_counts)}. "
            "To leave the rates out, fit with --param target_encoding=false."
        )
    held = {feature["name"]: feature["holds"] for feature in features if feature["holds"]}
    return sentences + sentences_on(held)


def _about_fit(facts: dict[str, Any]) -> list[str]:
    """Return a sentence on each of the constraints, the sample and the curve that the model has."""
    sentences = []
    if facts.get("monotonic_cst"):
        sentences.append(f"Its monotone constraints are {facts['monotonic_cst']}.")
    if "keep_rate" in facts:
        sentences.append(
            f"Its sample had {facts['train_rows']:,} rows, "
            f"at a keep rate of {facts['keep_rate']:.4g}."
        )
    curve = facts.get("curve")
    if curve:
        # A count model's curve has only a slope and an intercept.
        names = [name for name in _CURVE_COEFFICIENTS if name in curve]
        coefficients = ", ".join(f"{name}={curve[name]:.3g}" for name in names)
        sentences.append(f"Its curve is of the kind {curve['method']!r}, with {coefficients}.")
    return sentences
