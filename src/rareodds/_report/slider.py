"""The numbers behind a page's threshold slider. `templates/slider.js` reads them."""

from typing import Any

from rareodds._core.thresholds.decision import threshold_text_of
from rareodds._core.thresholds.text import threshold_text
from rareodds._support.results import to_json_values
from rareodds._support.types import Floats
from rareodds._workflows.evaluation.result import sampled_thresholds
from rareodds.plots._selection import DrawnModel, EvaluatedModels, main_model, select_models

# If each row has its own threshold, the slider starts at this one.
_DEFAULT_THRESHOLD = 0.5


def slider_models(result: EvaluatedModels) -> list[dict[str, Any]]:
    """Return each model's exact counts at the slider's stops, with the main model first."""
    first = main_model(result)
    others = [model for model in select_models(result) if model.name != first.name]
    return [_stops_of(model) for model in [first, *others]]


def _stops_of(model: DrawnModel) -> dict[str, Any]:
    tables = model.tables
    decision = model.evaluation.decision
    threshold = _DEFAULT_THRESHOLD if decision.threshold is None else decision.threshold
    start = int(tables.threshold.searchsorted(threshold))
    texts = _texts_of(tables.threshold)
    sampled = sampled_thresholds(model.evaluation)
    sampled_texts = None if sampled is None else _texts_of(sampled)
    # The model's own threshold reads as it does on the rest of the page.
    texts[start] = threshold_text_of(decision, per_row=texts[start])
    if sampled_texts and model.evaluation.sampled_threshold is not None:
        sampled_texts[start] = threshold_text(model.evaluation.sampled_threshold)
    stops: dict[str, Any] = to_json_values(
        {
            "name": model.name,
            # The position of the stop at which the slider starts.
            "start": start,
            # These four have a value for each stop.
            "threshold": texts,
            "sampled": sampled_texts,
            "tp": tables.tp,
            "fp": tables.fp,
            # The weights of all the events and of all the negatives.
            "events": tables.events,
            "others": tables.others,
        }
    )
    return stops


def _texts_of(stops: Floats) -> list[str]:
    """Write the stops. Most are scores, so each is written as no more than it is."""
    earlier_stops = [0.0, *stops[:-1]]
    return [
        threshold_text(stop, between=(earlier, stop))
        for earlier, stop in zip(earlier_stops, stops, strict=True)
    ]
