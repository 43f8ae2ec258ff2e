"""Putting a result's sentences, tables and charts together as one page."""

import base64
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from importlib.metadata import version
from itertools import groupby
from operator import attrgetter
from types import ModuleType
from typing import Any

import jinja2
from markupsafe import Markup

from rareodds._report import backtest_page, evaluation_page, model_page, monitoring_page, sweep_page
from rareodds._report.challenge import count_page as count_challenge_page
from rareodds._report.challenge import label_page as challenge_page
from rareodds._report.charts import Galleries
from rareodds._report.counts import backtest_page as count_backtest_page
from rareodds._report.counts import evaluation_page as count_evaluation_page
from rareodds._report.counts import model_page as count_model_page
from rareodds._report.counts import monitoring_page as count_monitoring_page
from rareodds._report.counts import study_page as count_study_page
from rareodds._report.paired_marks import with_paired_marks
from rareodds._report.table_layout import has_long_word, stacking
from rareodds._report.tables import PageTable
from rareodds._report.wording import Paragraph
from rareodds._support.findings.finding import Finding
from rareodds._workflows.approval.count_result import CountModelReport
from rareodds._workflows.approval.result import ModelReport
from rareodds._workflows.backtest.result import Backtest, has_counts
from rareodds._workflows.challenge.result import CountModelComparison, ModelComparison
from rareodds._workflows.evaluation.comparison import Comparison, Difference
from rareodds._workflows.evaluation.counts.comparison import CountComparison
from rareodds._workflows.evaluation.counts.result import CountEvaluation
from rareodds._workflows.monitoring.counts.result import CountMonitoring
from rareodds._workflows.monitoring.result import Monitoring
from rareodds._workflows.study.count_result import CountStudy
from rareodds._workflows.study.study_result import Study
from rareodds._workflows.study.sweep_result import Sweep
from rareodds.plots._canvas import as_svg
from rareodds.plots._selection import EvaluatedModels

ResultWithPage = (
    EvaluatedModels
    | CountEvaluation
    | CountComparison
    | CountStudy
    | Sweep
    | ModelReport
    | CountModelReport
    | Monitoring
    | CountMonitoring
    | Backtest
)

# This is how a finding quotes one of our commands. Users' names may hold backticks too.
_QUOTED_COMMAND = re.compile(r"`(rareodds [a-z]+)`")


@dataclass(frozen=True)
class Page:
    """A finished page."""

    html: str
    #: The SVG of each figure that the page embeds, by the name of its file.
    figures: dict[str, str]


@dataclass(frozen=True)
class _Layout:
    """A template, and the functions that make its parts from a result."""

    template: str
    #: Makes the paragraphs at the top.
    opening: Callable[[Any], list[Paragraph]]
    #: Makes the one table that a notebook shows as well.
    main_table: Callable[[Any], PageTable | None]
    #: Makes the template's other variables, such as its tables.
    sections: Callable[[Any], dict[str, Any]]
    galleries: Callable[[Any], Galleries]

    @classmethod
    def of(cls, template: str, page: ModuleType) -> "_Layout":
        """Take the functions from a page's module, where they have these same names."""
        return cls(template, page.opening, page.main_table, page.sections, page.galleries)


_EVALUATION_LAYOUT = _Layout.of("evaluation.html", evaluation_page)
_BACKTEST_LAYOUT = _Layout.of("backtest.html", backtest_page)
_COUNT_BACKTEST_LAYOUT = _Layout.of("counts/backtest.html", count_backtest_page)
_MODEL_LAYOUT = _Layout.of("model.html", model_page)
_MONITORING_LAYOUT = _Layout.of("monitoring.html", monitoring_page)
_COUNT_MONITORING_LAYOUT = _Layout.of("counts/monitoring.html", count_monitoring_page)
_CHALLENGE_LAYOUT = _Layout.of("challenge/labels.html", challenge_page)
_COUNT_CHALLENGE_LAYOUT = _Layout.of("challenge/counts.html", count_challenge_page)
_SWEEP_LAYOUT = _Layout.of("sweep.html", sweep_page)
_COUNT_EVALUATION_LAYOUT = _Layout.of("counts/evaluation.html", count_evaluation_page)
_COUNT_MODEL_LAYOUT = _Layout.of("counts/model.html", count_model_page)
_COUNT_STUDY_LAYOUT = _Layout.of("counts/study.html", count_study_page)


def _kind_and_layout(result: ResultWithPage) -> tuple[str, _Layout]:
    """Return what a page calls this kind of result, and how the page is laid out."""
    if isinstance(result, Backtest):
        return "Backtest", _COUNT_BACKTEST_LAYOUT if has_counts(result) else _BACKTEST_LAYOUT
    if isinstance(result, ModelReport):
        return "Model report", _MODEL_LAYOUT
    if isinstance(result, Monitoring):
        return "Monitoring", _MONITORING_LAYOUT
    if isinstance(result, CountMonitoring):
        return "Monitoring", _COUNT_MONITORING_LAYOUT
    if isinstance(result, Sweep):
        return "Sweep", _SWEEP_LAYOUT
    if isinstance(result, Study):
        return "Study", _EVALUATION_LAYOUT
    if isinstance(result, CountStudy):
        return "Study", _COUNT_STUDY_LAYOUT
    if isinstance(result, CountModelReport):
        return "Model report", _COUNT_MODEL_LAYOUT
    if isinstance(result, ModelComparison):
        return "Comparison", _CHALLENGE_LAYOUT
    if isinstance(result, CountModelComparison):
        return "Comparison", _COUNT_CHALLENGE_LAYOUT
    if isinstance(result, CountComparison):
        return "Comparison", _COUNT_EVALUATION_LAYOUT
    if isinstance(result, CountEvaluation):
        return "Evaluation", _COUNT_EVALUATION_LAYOUT
    if isinstance(result, Comparison):
        return "Comparison", _EVALUATION_LAYOUT
    return "Evaluation", _EVALUATION_LAYOUT


def _is_about_counts(result: ResultWithPage) -> bool:
    """Tell whether the target is a count, of which no one label is the event."""
    return getattr(result, "pos_label", None) is None


def opening(result: ResultWithPage) -> list[Paragraph]:
    """Return the paragraphs that a result's page opens with."""
    _, layout = _kind_and_layout(result)
    return layout.opening(result)


def render_summary(result: ResultWithPage) -> str:
    """Return the HTML that a notebook shows: the opening, the main table and the findings."""
    _, layout = _kind_and_layout(result)
    template = _templates().get_template("notebook.html")
    return template.render(
        result=result,
        is_about_counts=_is_about_counts(result),
        paragraphs=layout.opening(result),
        main_table=_marked(layout.main_table(result), result),
    )


def render(result: ResultWithPage, about: Mapping[str, str] | None = None) -> Page:
    """Return a result's whole page.

    `about` says where the result came from, for the top of the page. It may name the "data" file,
    the "model" file and the "target" column, and it may hold a "note".
    """
    kind, layout = _kind_and_layout(result)
    images, svg_files = _draw(layout.galleries(result))
    template = _templates().get_template(layout.template)
    html = template.render(
        result=result,
        kind=kind,
        is_about_counts=_is_about_counts(result),
        about=about or {},
        version=version("rareodds"),
        paragraphs=layout.opening(result),
        main_table=_marked(layout.main_table(result), result),
        galleries=images,
        **{name: _marked(part, result) for name, part in layout.sections(result).items()},
    )
    return Page(html, svg_files)


def _marked(part: Any, result: ResultWithPage) -> Any:
    """Give a table the marks of the result's paired differences. Other parts stay as they are."""
    if not isinstance(part, PageTable):
        return part
    differences = getattr(result, "differences", ())
    return with_paired_marks(part, [each for each in differences if isinstance(each, Difference)])


@dataclass(frozen=True)
class _Image:
    """A chart as a template embeds it."""

    description: str
    base64_svg: str


def _draw(galleries: Galleries) -> tuple[dict[str, list[_Image]], dict[str, str]]:
    """Draw each chart once. Return the images by their gallery, and the SVGs by their file."""
    images: dict[str, list[_Image]] = {}
    svg_files = {}
    for gallery, charts in galleries.items():
        images[gallery] = []
        for chart in charts:
            svg = as_svg(chart.figure)
            svg_files[f"{chart.file_stem}.svg"] = svg
            base64_svg = base64.b64encode(svg.encode()).decode()
            images[gallery].append(_Image(chart.description, base64_svg))
    return images, svg_files


@cache
def _templates() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("rareodds._report"),
        # Labels, column names and categories come from users' files, and may look like HTML.
        autoescape=True,
        # A misspelt variable is then an error, and not a hole in the page.
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["commands_as_code"] = _commands_as_code
    environment.filters["in_runs"] = _in_runs
    environment.filters["with_commas"] = "{:,}".format
    environment.filters["stacking"] = stacking
    environment.filters["has_long_word"] = has_long_word
    return environment


def _in_runs(findings: Sequence[Finding]) -> list[list[Finding]]:
    """Put the warnings first, and join neighbours that differ only in their message."""
    warnings_first = sorted(findings, key=lambda finding: finding.severity != "warning")
    runs = groupby(warnings_first, key=attrgetter("severity", "code", "remedy"))
    return [list(run) for _, run in runs]


def _commands_as_code(text: str) -> Markup:
    """Return the text as HTML, in which the commands that it quotes are set as code."""
    escaped = str(Markup.escape(text))
    return Markup(_QUOTED_COMMAND.sub(r"<code>\1</code>", escaped))
