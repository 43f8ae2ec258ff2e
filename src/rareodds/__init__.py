"""Rare-event classification: train on a fraction of the negatives, keep the true odds."""

import importlib as _importlib
import typing as _typing

from rareodds._migrations.pickled_names import find_released_names as _find_released_names

# Editors and type checkers find the public names here. At run time, `__getattr__` imports them.
if _typing.TYPE_CHECKING:
    from rareodds import plots as plots
    from rareodds._core.calibration.prevalence import estimate_prevalence as estimate_prevalence
    from rareodds._core.calibration.prevalence import shift_prevalence as shift_prevalence
    from rareodds._core.odds import correct as correct
    from rareodds._core.odds import keep_rate_from_prevalence as keep_rate_from_prevalence
    from rareodds._core.odds import uncorrect as uncorrect
    from rareodds._core.thresholds.decision import Decision as Decision
    from rareodds._core.thresholds.rules import Costs as Costs
    from rareodds._core.thresholds.rules import MaxAlertRate as MaxAlertRate
    from rareodds._core.thresholds.rules import MaxAlerts as MaxAlerts
    from rareodds._core.thresholds.rules import MaxF as MaxF
    from rareodds._core.thresholds.rules import MinPrecision as MinPrecision
    from rareodds._core.thresholds.rules import MinRecall as MinRecall
    from rareodds._export.model_file.saving import load as load
    from rareodds._export.model_file.saving import save as save
    from rareodds._export.onnx.exporting import to_onnx as to_onnx
    from rareodds._export.sql.scoring import to_sql as to_sql
    from rareodds._learners.builtin.blend.estimator import Blend as Blend
    from rareodds._learners.builtin.boosted import BoostedTrees as BoostedTrees
    from rareodds._learners.builtin.forest import Forest as Forest
    from rareodds._learners.builtin.logistic import Logistic as Logistic
    from rareodds._learners.builtin.poisson import Poisson as Poisson
    from rareodds._models.estimators.calibrator import Calibrator as Calibrator
    from rareodds._models.estimators.classifier import (
        DownsampledClassifier as DownsampledClassifier,
    )
    from rareodds._models.estimators.regressor import DownsampledRegressor as DownsampledRegressor
    from rareodds._models.record import Recalibration as Recalibration
    from rareodds._support.findings.finding import Finding as Finding
    from rareodds._workflows.approval.count_result import CountModelReport as CountModelReport
    from rareodds._workflows.approval.result import ModelReport as ModelReport
    from rareodds._workflows.approval.workflow import model_report as model_report
    from rareodds._workflows.backtest.result import Backtest as Backtest
    from rareodds._workflows.backtest.workflow import backtest as backtest
    from rareodds._workflows.challenge.result import CountModelComparison as CountModelComparison
    from rareodds._workflows.challenge.result import ModelComparison as ModelComparison
    from rareodds._workflows.challenge.workflow import compare_models as compare_models
    from rareodds._workflows.evaluation.comparison import Comparison as Comparison
    from rareodds._workflows.evaluation.comparison import compare as compare
    from rareodds._workflows.evaluation.counts.comparison import CountComparison as CountComparison
    from rareodds._workflows.evaluation.counts.result import CountEvaluation as CountEvaluation
    from rareodds._workflows.evaluation.counts.workflow import evaluate_counts as evaluate_counts
    from rareodds._workflows.evaluation.result import Evaluation as Evaluation
    from rareodds._workflows.evaluation.scorer import scorer as scorer
    from rareodds._workflows.evaluation.workflow import choose_threshold as choose_threshold
    from rareodds._workflows.evaluation.workflow import evaluate as evaluate
    from rareodds._workflows.explanation.odds_ratios import OddsRatios as OddsRatios
    from rareodds._workflows.explanation.odds_ratios import odds_ratios as odds_ratios
    from rareodds._workflows.explanation.rate_ratios import RateRatios as RateRatios
    from rareodds._workflows.explanation.rate_ratios import rate_ratios as rate_ratios
    from rareodds._workflows.explanation.workflow import Explanation as Explanation
    from rareodds._workflows.explanation.workflow import explain as explain
    from rareodds._workflows.history import History as History
    from rareodds._workflows.monitoring.counts.result import CountMonitoring as CountMonitoring
    from rareodds._workflows.monitoring.result import Monitoring as Monitoring
    from rareodds._workflows.monitoring.workflow import monitor as monitor
    from rareodds._workflows.recalibration import recalibrate as recalibrate
    from rareodds._workflows.study.count_result import CountStudy as CountStudy
    from rareodds._workflows.study.study_result import Study as Study
    from rareodds._workflows.study.study_workflow import study as study
    from rareodds._workflows.study.sweep_result import Sweep as Sweep
    from rareodds._workflows.study.sweep_workflow import sweep as sweep

# A name is imported on its first use, so that a command which needs no scikit-learn doesn't wait
# for it. This table says from which module.
_MODULE_BY_NAME = {
    "correct": "_core.odds",
    "keep_rate_from_prevalence": "_core.odds",
    "uncorrect": "_core.odds",
    "estimate_prevalence": "_core.calibration.prevalence",
    "shift_prevalence": "_core.calibration.prevalence",
    "Decision": "_core.thresholds.decision",
    "Costs": "_core.thresholds.rules",
    "MaxAlertRate": "_core.thresholds.rules",
    "MaxAlerts": "_core.thresholds.rules",
    "MaxF": "_core.thresholds.rules",
    "MinPrecision": "_core.thresholds.rules",
    "MinRecall": "_core.thresholds.rules",
    "load": "_export.model_file.saving",
    "save": "_export.model_file.saving",
    "to_onnx": "_export.onnx.exporting",
    "to_sql": "_export.sql.scoring",
    "Blend": "_learners.builtin.blend.estimator",
    "BoostedTrees": "_learners.builtin.boosted",
    "Forest": "_learners.builtin.forest",
    "Logistic": "_learners.builtin.logistic",
    "Poisson": "_learners.builtin.poisson",
    "Calibrator": "_models.estimators.calibrator",
    "DownsampledClassifier": "_models.estimators.classifier",
    "DownsampledRegressor": "_models.estimators.regressor",
    "Recalibration": "_models.record",
    "Finding": "_support.findings.finding",
    "CountModelReport": "_workflows.approval.count_result",
    "ModelReport": "_workflows.approval.result",
    "model_report": "_workflows.approval.workflow",
    "Backtest": "_workflows.backtest.result",
    "backtest": "_workflows.backtest.workflow",
    "CountModelComparison": "_workflows.challenge.result",
    "ModelComparison": "_workflows.challenge.result",
    "compare_models": "_workflows.challenge.workflow",
    "Comparison": "_workflows.evaluation.comparison",
    "compare": "_workflows.evaluation.comparison",
    "CountComparison": "_workflows.evaluation.counts.comparison",
    "CountEvaluation": "_workflows.evaluation.counts.result",
    "evaluate_counts": "_workflows.evaluation.counts.workflow",
    "Evaluation": "_workflows.evaluation.result",
    "scorer": "_workflows.evaluation.scorer",
    "choose_threshold": "_workflows.evaluation.workflow",
    "evaluate": "_workflows.evaluation.workflow",
    "OddsRatios": "_workflows.explanation.odds_ratios",
    "odds_ratios": "_workflows.explanation.odds_ratios",
    "RateRatios": "_workflows.explanation.rate_ratios",
    "rate_ratios": "_workflows.explanation.rate_ratios",
    "Explanation": "_workflows.explanation.workflow",
    "explain": "_workflows.explanation.workflow",
    "History": "_workflows.history",
    "CountMonitoring": "_workflows.monitoring.counts.result",
    "Monitoring": "_workflows.monitoring.result",
    "monitor": "_workflows.monitoring.workflow",
    "recalibrate": "_workflows.recalibration",
    "CountStudy": "_workflows.study.count_result",
    "Study": "_workflows.study.study_result",
    "study": "_workflows.study.study_workflow",
    "Sweep": "_workflows.study.sweep_result",
    "sweep": "_workflows.study.sweep_workflow",
}
_PUBLIC_SUBMODULES = ("plots", "spark")

__version__ = "0.3.0"

# A type checker that saw `__getattr__` would accept any misspelled name.
if not _typing.TYPE_CHECKING:
    __all__ = sorted(_MODULE_BY_NAME)

    def __getattr__(name: str) -> object:
        """Import a public name. Python calls this only for a name that the module lacks so far."""
        if name in _PUBLIC_SUBMODULES:
            return _importlib.import_module(f"rareodds.{name}")
        if name not in _MODULE_BY_NAME:
            raise AttributeError(f"module 'rareodds' has no attribute {name!r}")
        module = _importlib.import_module(f"rareodds.{_MODULE_BY_NAME[name]}")
        class_or_function = getattr(module, name)
        if not isinstance(class_or_function, type):
            # A pickle names a function by its module, and only this module is sure to stay.
            class_or_function.__module__ = __name__
        globals()[name] = class_or_function
        return class_or_function

    def __dir__() -> list[str]:
        """Return the public names. Tools load all that is listed, and `spark` needs PySpark."""
        return sorted([*_MODULE_BY_NAME, "plots", "__version__"])


# The pickles of earlier releases name modules that no longer exist.
_find_released_names()
