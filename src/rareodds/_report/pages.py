"""Laying a result out as one page."""

import base64
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cache
from importlib.metadata import version
from typing import Any

import jinja2
from markupsafe import Markup
from matplotlib.figure import Figure

from rareodds import plots
from rareodds._core.results import to_plain
from rareodds._report import model_page, monitoring_page, tables, wording
from rareodds._workflows import sweep_result
from rareodds._workflows.comparison import Comparison
from rareodds._workflows.evaluation import Evaluation, figure_tables, sampled_thresholds
from rareodds._workflows.monitoring.results import Monitoring
from rareodds._workflows.report_result import ModelReport
from rareodds._workflows.study_result import Study
from rareodds._workflows.sweep_result import Sweep
from rareodds.plots._canvas import Judged, as_svg, models_of, one
from rareodds.plots._monitoring import TRENDS
from rareodds.plots._sweep import TITLES

Shown = Judged | Sweep | ModelReport | Monitoring

# The columns whose distributions are drawn: those that drifted, but at least and at most so many.
_LEAST_DRIFTS, _MOST_DRIFTS = 3, 9


@dataclass
class Page:
    """The page, and each of its figures as SVG by file name."""

    html: str = ""
    figures: dict[str, str] = field(default_factory=dict)

    def add(self, file: str, description: str, figure: Figure) -> dict[str, str]:
        """Keep a figure, and give what the page needs to show it."""
        self.figures[f"{file}.svg"] = svg = as_svg(figure)
        return {"alt": description, "data": base64.b64encode(svg.encode()).decode()}


@cache
def _templates() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("rareodds._report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["commands"] = _with_commands
    return environment


def _with_commands(text: str) -> Markup:
    """A message quotes our commands in backticks, which a page shows as code."""
    parts = re.split(r"`(rareodds [a-z]+)`", text)
    return Markup().join(
        Markup("<code>{}</code>").format(p) if at % 2 else p for at, p in enumerate(parts)
    )


def opening(result: Shown) -> list[wording.Sentence]:
    """The sentences that a report opens with."""
    if isinstance(result, Sweep):
        return [("", result.conclusion)]
    if isinstance(result, ModelReport):
        return model_page.opening(result)
    if isinstance(result, Monitoring):
        return monitoring_page.opening(result)
    if isinstance(result, Study):
        return wording.about_study(result)
    if isinstance(result, Comparison):
        return wording.about_comparison(result)
    return wording.about_evaluation(result)


def _summary(result: Shown) -> dict[str, Any]:
    if isinstance(result, ModelReport):
        main = model_page.quality(result)
    elif isinstance(result, Monitoring):
        main = monitoring_page.figures_table(result)
    elif isinstance(result, Sweep):
        main = tables.from_text(*sweep_result.overview(result))
    else:
        main = tables.quality(models_of(result))
    return {"result": result, "sentences": opening(result), "main": main}


def render_summary(result: Shown) -> str:
    """The part that a notebook shows."""
    return _templates().get_template("notebook.html").render(_summary(result))


def render(result: Shown, about: Mapping[str, str] | None = None) -> Page:
    """The whole report. `about` names the data, such as its file and its label column."""
    page = Page()
    kind = "Evaluation" if isinstance(result, Evaluation) else type(result).__name__
    context = _summary(result) | {
        "kind": "Model report" if isinstance(result, ModelReport) else kind,
        "about": about or {},
        "version": version("rareodds"),
    }
    template = "models.html"
    if isinstance(result, ModelReport):
        template = "approval.html"
        context |= model_page.sections(result) | _model_figures(result, page)
    elif isinstance(result, Monitoring):
        template = "monitoring.html"
        context |= monitoring_page.sections(result) | _monitoring_figures(result, page)
    elif isinstance(result, Sweep):
        template = "sweep.html"
        context["figures"] = [
            page.add(f"sweep-{metric}", title, plots.sweep(result, metric=metric))
            for metric, (title, _) in TITLES.items()
        ]
    else:
        context |= _tables(result) | _figures(result, page) | {"slider": _slider(result)}
    page.html = _templates().get_template(template).render(context)
    return page


def _tables(result: Judged) -> dict[str, Any]:
    models = models_of(result)
    name, focus, _ = one(result, None)
    chosen = {name: model.decision for name, model in models.items()}
    rule = focus.decision.rule
    caption = "At the given threshold" if rule == "fixed" else f"Rule: {rule}"
    decisions = [tables.decisions(caption, chosen, models)]
    segmented = {name: focus} if isinstance(result, Study) else models
    if isinstance(result, Study):
        fixed = {name: (v.at_half, *v.at_thresholds) for name, v in result.variants.items()}
        for at, decision in enumerate(fixed[name]):
            each = {variant: made[at] for variant, made in fixed.items()}
            decisions.append(tables.decisions(f"At {decision.threshold:g}", each))
    return {
        "focus": focus,
        "models": models,
        "decisions": decisions,
        "brier": tables.brier_parts(models),
        "pairs": None if isinstance(result, Evaluation) else tables.pairs(result.differences),
        "segments": [tables.segments(*item) for item in segmented.items() if focus.segments],
        "predictions": tables.first_predictions(result) if isinstance(result, Study) else None,
    }


def _figures(result: Judged, page: Page) -> dict[str, Any]:
    names = list(models_of(result))

    def each(plot: Callable[..., Figure], description: str, shown: list[str]) -> list[Any]:
        # Users' column names don't make safe file names, so their models are numbered.
        return [
            page.add(
                f"{plot.__name__}-{name if isinstance(result, Study) else names.index(name) + 1}",
                f"{description}: {name}",
                plot(result, name=name),
            )
            for name in shown
        ]

    def together(plot: Callable[..., Figure], description: str, shown: list[str]) -> Any:
        return page.add(plot.__name__, description, plot(result, names=shown))

    # Variants that share a fit rank the rows alike, so one of each is enough.
    copies = ("full", "downsampled", "corrected") if isinstance(result, Study) else ()
    ranked = [name for name in names if name not in copies]
    name, focus, _ = one(result, None)
    segmented = [name] if isinstance(result, Study) else names
    return {
        "calibration": each(plots.calibration, "Observed against predicted rates", names),
        "classic": [
            together(plots.reliability, "Isotonic reliability curves", names),
            together(plots.even_calibration, "Calibration in bins of 0.1", names),
        ],
        "histograms": each(plots.histogram, "Histogram of the probabilities", names),
        "thresholds": each(plots.thresholds, "Metrics against the threshold", names),
        "confusion": each(plots.confusion, "Confusion matrix", names),
        "ranking": [
            together(plots.precision_recall, "Precision against recall", ranked),
            together(plots.lift, "Lift against the share flagged", ranked),
            together(plots.net_benefit, "Net benefit against the threshold", ranked),
        ],
        "by": each(plots.segments, "Rates by segment", segmented if focus.segments else []),
    }


def _model_figures(report: ModelReport, page: Page) -> dict[str, Any]:
    figures: dict[str, Any] = {}
    if report.drivers:
        figures["importances"] = [
            page.add("importances", "Each column's importance", plots.importances(report))
        ]
        figures["effects"] = [
            page.add(
                f"effect-{rank}", f"The effect of {each.name}", plots.effect(report, name=each.name)
            )
            for rank, each in enumerate(report.drivers, 1)
            if each.effects
        ]
    if (result := report.evaluation) is None:
        return figures

    def drawn(*each: tuple[Callable[..., Figure], str]) -> list[Any]:
        return [page.add(plot.__name__, description, plot(result)) for plot, description in each]

    return figures | {
        "focus": result,
        "calibration": drawn(
            (plots.calibration, "Observed against predicted rates"),
            (plots.reliability, "Isotonic reliability curve"),
            (plots.histogram, "Histogram of the probabilities"),
        ),
        "by": drawn((plots.segments, "Rates by segment")) if result.segments else [],
        "thresholds": drawn(
            (plots.thresholds, "Metrics against the threshold"),
            (plots.precision_recall, "Precision against recall"),
            (plots.lift, "Lift against the share flagged"),
        ),
        "slider": _slider(result),
    }


def _monitoring_figures(result: Monitoring, page: Page) -> dict[str, Any]:
    metrics = [name for name in TRENDS if name != "psi" or result.score_psi is not None]
    drifted = sum(own.drifted for own in result.features.values())
    names = list(result.features)[: min(max(drifted, _LEAST_DRIFTS), _MOST_DRIFTS)]
    return {
        "trends": [
            page.add(f"trend-{name}", f"{TRENDS[name]} by period", plots.trend(result, metric=name))
            for name in (metrics if result.periods else ())
        ],
        "drifts": [
            page.add(f"drift-{rank}", f"The values of {name}", plots.drift(result, name=name))
            for rank, name in enumerate(names, 1)
        ],
        "calibration": [
            page.add("calibration", "Observed against predicted rates", plots.calibration(own))
            for own in filter(None, [result.observed])
        ],
    }


def _slider(result: Judged) -> list[dict[str, Any]]:
    """The exact counts at each of the slider's stops, with the main model first."""
    first, models = one(result, None)[0], models_of(result)
    stops = []
    for name in sorted(models, key=lambda name: name != first):
        model = models[name]
        curves, chosen = figure_tables(model), model.decision.threshold
        stop = {
            "name": name,
            "start": int(curves.threshold.searchsorted(0.5 if chosen is None else chosen)),
            "sampled": sampled_thresholds(model),
            **{key: getattr(curves, key) for key in ("threshold", "tp", "fp", "events", "others")},
        }
        stops.append(to_plain(stop))
    return stops
