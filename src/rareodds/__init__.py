"""Rare-event classification: train on a fraction of the negatives, keep the true odds."""

import importlib as _importlib
import typing as _typing

from rareodds._pickles import register_old_modules as _register_old_modules

if _typing.TYPE_CHECKING:
    from rareodds import plots as plots
    from rareodds._core.decision import Decision as Decision
    from rareodds._core.odds import correct as correct
    from rareodds._core.odds import keep_rate_from_prevalence as keep_rate_from_prevalence
    from rareodds._core.odds import uncorrect as uncorrect
    from rareodds._core.prevalence import estimate_prevalence as estimate_prevalence
    from rareodds._core.prevalence import shift_prevalence as shift_prevalence
    from rareodds._core.results import Finding as Finding
    from rareodds._core.rules import Costs as Costs
    from rareodds._core.rules import MaxAlertRate as MaxAlertRate
    from rareodds._core.rules import MaxAlerts as MaxAlerts
    from rareodds._core.rules import MaxF as MaxF
    from rareodds._core.rules import MinPrecision as MinPrecision
    from rareodds._core.rules import MinRecall as MinRecall
    from rareodds._export.onnx.exporting import to_onnx as to_onnx
    from rareodds._export.saving import load as load
    from rareodds._export.saving import save as save
    from rareodds._export.sql.scoring import to_sql as to_sql
    from rareodds._learners.boosted import BoostedTrees as BoostedTrees
    from rareodds._learners.forest import Forest as Forest
    from rareodds._learners.logistic import Logistic as Logistic
    from rareodds._models.calibrator import Calibrator as Calibrator
    from rareodds._models.classifier import DownsampledClassifier as DownsampledClassifier
    from rareodds._models.record import Recalibration as Recalibration
    from rareodds._workflows.comparison import Comparison as Comparison
    from rareodds._workflows.comparison import compare as compare
    from rareodds._workflows.evaluation import Evaluation as Evaluation
    from rareodds._workflows.explanation import Explanation as Explanation
    from rareodds._workflows.explanation import explain as explain
    from rareodds._workflows.judging import choose_threshold as choose_threshold
    from rareodds._workflows.judging import evaluate as evaluate
    from rareodds._workflows.model_report import model_report as model_report
    from rareodds._workflows.monitoring.monitor import monitor as monitor
    from rareodds._workflows.monitoring.results import Monitoring as Monitoring
    from rareodds._workflows.odds_ratios import OddsRatios as OddsRatios
    from rareodds._workflows.odds_ratios import odds_ratios as odds_ratios
    from rareodds._workflows.recalibration import recalibrate as recalibrate
    from rareodds._workflows.report_result import ModelReport as ModelReport
    from rareodds._workflows.scoring import scorer as scorer
    from rareodds._workflows.study import study as study
    from rareodds._workflows.study_result import Study as Study
    from rareodds._workflows.sweep import sweep as sweep
    from rareodds._workflows.sweep_result import Sweep as Sweep

# Names load on first use, so that a command which needs no scikit-learn doesn't wait for it.
_MODULES = {
    "_core.decision": ["Decision"],
    "_core.odds": ["correct", "keep_rate_from_prevalence", "uncorrect"],
    "_core.prevalence": ["estimate_prevalence", "shift_prevalence"],
    "_core.results": ["Finding"],
    "_core.rules": ["Costs", "MaxAlertRate", "MaxAlerts", "MaxF", "MinPrecision", "MinRecall"],
    "_export.onnx.exporting": ["to_onnx"],
    "_export.saving": ["load", "save"],
    "_learners.boosted": ["BoostedTrees"],
    "_models.calibrator": ["Calibrator"],
    "_models.classifier": ["DownsampledClassifier"],
    "_models.record": ["Recalibration"],
    "_learners.forest": ["Forest"],
    "_learners.logistic": ["Logistic"],
    "_export.sql.scoring": ["to_sql"],
    "_workflows.comparison": ["Comparison", "compare"],
    "_workflows.evaluation": ["Evaluation"],
    "_workflows.explanation": ["Explanation", "explain"],
    "_workflows.judging": ["choose_threshold", "evaluate"],
    "_workflows.model_report": ["model_report"],
    "_workflows.report_result": ["ModelReport"],
    "_workflows.monitoring.monitor": ["monitor"],
    "_workflows.monitoring.results": ["Monitoring"],
    "_workflows.odds_ratios": ["OddsRatios", "odds_ratios"],
    "_workflows.recalibration": ["recalibrate"],
    "_workflows.scoring": ["scorer"],
    "_workflows.study": ["study"],
    "_workflows.study_result": ["Study"],
    "_workflows.sweep": ["sweep"],
    "_workflows.sweep_result": ["Sweep"],
}
_HOMES = {name: module for module, names in _MODULES.items() for name in names}

__version__ = "0.1.0"

if not _typing.TYPE_CHECKING:
    __all__ = sorted(_HOMES)

    def __getattr__(name: str) -> object:
        if name in ("plots", "spark"):
            return _importlib.import_module(f"rareodds.{name}")
        if name not in _HOMES:
            raise AttributeError(f"module 'rareodds' has no attribute {name!r}")
        globals()[name] = getattr(_importlib.import_module(f"rareodds.{_HOMES[name]}"), name)
        return globals()[name]

    def __dir__() -> list[str]:
        return sorted([*_HOMES, "plots", "__version__"])


_register_old_modules()
