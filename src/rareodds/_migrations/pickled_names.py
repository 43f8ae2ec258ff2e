"""Finding the classes and functions that the pickles of releases 0.1 and 0.2 name.

Those pickles name each class by the module that held it then, and `pickle` imports that module
and asks it for the name. So an import hook supplies the modules that are gone, and lets those that
remain answer for names that they have lost. The tables are complete: later pickles name no module
but the loader's, so moving a module changes nothing here.
"""

import sys
from collections.abc import Sequence
from functools import partial
from importlib.abc import Loader
from importlib.machinery import ModuleSpec, PathFinder
from pkgutil import resolve_name
from types import ModuleType

#: Where each class was, and its stable name in `_support.pickling.CLASSES`.
CLASSES = {
    "_core.curve.Curve": "Curve",
    "_core.curves.Bins": "CalibrationBins",
    "_core.curves.Curves": "FigureTables",
    "_core.decision.Decision": "Decision",
    "_core.figure_tables.Bins": "CalibrationBins",
    "_core.figure_tables.FigureTables": "FigureTables",
    "_core.gains.Band": "Band",
    "_core.labels.Labels": "Labels",
    "_core.metrics.Isotonic": "Isotonic",
    "_core.results.Finding": "Finding",
    "_core.rows.Rows": "Rows",
    "_core.rules.Costs": "Costs",
    "_core.rules.MaxAlertRate": "MaxAlertRate",
    "_core.rules.MaxAlerts": "MaxAlerts",
    "_core.rules.MaxF": "MaxF",
    "_core.rules.MinPrecision": "MinPrecision",
    "_core.rules.MinRecall": "MinRecall",
    "_features.bins.ColumnBins": "ColumnBins",
    "_features.feature.Feature": "Feature",
    "_features.frames.Header": "InputColumns",
    "_features.profile.ColumnProfile": "ColumnProfile",
    "_features.schema.Schema": "Schema",
    "_features.value_rates.ValueRates": "ValueRates",
    "_learners.average.AverageMargin": "AveragedLearners",
    "_learners.boosted.BoostedTrees": "BoostedTrees",
    "_learners.builtin.BuiltinMargin": "FittedBuiltin",
    "_learners.catboost.CatBoostMargin": "FittedCatBoost",
    "_learners.catboost.CatBoostProbabilityMargin": "FittedCatBoostProbabilities",
    "_learners.ensemble.PortableTrees": "PortableTrees",
    "_learners.ensemble.TreeEnsemble": "TreeEnsemble",
    "_learners.forest.Forest": "Forest",
    "_learners.lightgbm.LightGBMMargin": "FittedLightGBM",
    "_learners.lightgbm.LightGBMProbabilityMargin": "FittedLightGBMProbabilities",
    "_learners.linear.PortableLinear": "PortableLinear",
    "_learners.linear.Term": "Term",
    "_learners.logistic.Logistic": "Logistic",
    "_learners.scikit_margins.DecisionMargin": "FittedDecisionFunction",
    "_learners.scikit_margins.EstimatorMargin": "FittedEstimator",
    "_learners.scikit_margins.RawMargin": "FittedLogitEstimator",
    "_learners.tree_model.TreeModel": "TreeModel",
    "_learners.xgboost.XGBoostMargin": "FittedXGBoost",
    "_learners.xgboost.XGBoostProbabilityMargin": "FittedXGBoostProbabilities",
    "_learners.xgboost.XGBoostRawMargin": "FittedXGBoostLogits",
    "_models.boosted.BoostedTrees": "BoostedTrees",
    "_models.calibrator.Calibrator": "Calibrator",
    "_models.classifier.DownsampledClassifier": "DownsampledClassifier",
    "_models.encoding.Encoder": "Schema",
    "_models.encoding.Feature": "Feature",
    "_models.fitted.FittedModel": "FittedModel",
    "_models.forest.Forest": "Forest",
    "_models.given_scores.GivenScores": "GivenScores",
    "_models.record.FitFacts": "FitFacts",
    "_models.record.HeldScores": "HeldOutScores",
    "_models.record.Population": "PopulationSummary",
    "_models.record.Recalibration": "Recalibration",
    "_models.trees.Trees": "TreeEnsemble",
    "_sampling.pilot.Pilot": "Pilot",
    "_workflows.comparison.Comparison": "Comparison",
    "_workflows.comparison.Difference": "Difference",
    "_workflows.drivers.Driver": "Driver",
    "_workflows.drivers.Effect": "Effect",
    "_workflows.evaluation.Counts": "Counts",
    "_workflows.evaluation.Evaluation": "Evaluation",
    "_workflows.explanation.Explanation": "Explanation",
    "_workflows.explanation.Reason": "Reason",
    "_workflows.monitoring.expected.Expected": "Expected",
    "_workflows.monitoring.outcomes.Outcomes": "Outcomes",
    "_workflows.monitoring.results.BinShare": "BinShare",
    "_workflows.monitoring.results.ColumnDrift": "ColumnDrift",
    "_workflows.monitoring.results.Monitoring": "Monitoring",
    "_workflows.monitoring.results.Period": "Period",
    "_workflows.odds_ratios.OddsRatio": "OddsRatio",
    "_workflows.odds_ratios.OddsRatios": "OddsRatios",
    "_workflows.report_result.ColumnRead": "ColumnRead",
    "_workflows.report_result.ModelReport": "ModelReport",
    "_workflows.scoring.PopulationScorer": "PopulationScorer",
    "_workflows.segments.Segment": "Segment",
    "_workflows.study.Study": "Study",
    "_workflows.study.Variant": "Variant",
    "_workflows.study_result.Study": "Study",
    "_workflows.study_result.Variant": "Variant",
    "_workflows.sweep.Sweep": "Sweep",
    "_workflows.sweep.SweepPoint": "SweepPoint",
    "_workflows.sweep_result.Sweep": "Sweep",
    "_workflows.sweep_result.SweepPoint": "SweepPoint",
}
#: Where each public function was.
FUNCTIONS = {
    "_core.odds.correct",
    "_core.odds.keep_rate_from_prevalence",
    "_core.odds.uncorrect",
    "_core.prevalence.estimate_prevalence",
    "_core.prevalence.shift_prevalence",
    "_export.onnx.exporting.to_onnx",
    "_export.saving.load",
    "_export.saving.save",
    "_export.sql.scoring.to_sql",
    "_files.model_file.load",
    "_files.model_file.save",
    "_sql.scoring.to_sql",
    "_workflows.comparison.compare",
    "_workflows.evaluation.choose_threshold",
    "_workflows.evaluation.evaluate",
    "_workflows.explanation.explain",
    "_workflows.judging.choose_threshold",
    "_workflows.judging.evaluate",
    "_workflows.model_report.model_report",
    "_workflows.monitoring.monitor.monitor",
    "_workflows.odds_ratios.odds_ratios",
    "_workflows.recalibration.recalibrate",
    "_workflows.scoring.scorer",
    "_workflows.study.study",
    "_workflows.sweep.sweep",
}
#: What has no counterpart today. `pickled_state.py` takes the parts of release 0.1 as plain values.
STAND_INS = {
    "_core.pickling.known": "rareodds._support.pickling:Deferred.of",
    "_models.adapters.Scorer": "types:SimpleNamespace",
    "_models.pilot.Pilot": "types:SimpleNamespace",
    "_models.predictor.Predictor": "types:SimpleNamespace",
}
# Release 0.1 had this package, which must be imported before a module of it can be.
_MODULES = {"rareodds._sql"} | {
    f"rareodds.{place.rpartition('.')[0]}" for place in (*CLASSES, *FUNCTIONS, *STAND_INS)
}


def find_released_names() -> None:
    """Install the import hook. It answers for the modules of these tables alone."""
    sys.meta_path.insert(0, _ReleasedModules())


class _ReleasedModules:
    """The finder of every module that a released pickle may name."""

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name not in _MODULES:
            return None
        spec = PathFinder.find_spec(name, path) or ModuleSpec(name, None, is_package=True)
        spec.loader = _WithReleasedNames(spec.loader)
        return spec


class _WithReleasedNames(Loader):
    """Loads today's module, if there is one, and has it look up the names that it lacks."""

    def __init__(self, todays_loader: Loader | None) -> None:
        self._todays_loader = todays_loader

    def exec_module(self, module: ModuleType) -> None:
        vars(module)["__getattr__"] = partial(_released, module.__name__)
        if self._todays_loader is not None and module.__spec__ is not None:
            module.__loader__ = module.__spec__.loader = self._todays_loader
            self._todays_loader.exec_module(module)


def _released(module: str, name: str) -> object:
    place = f"{module.removeprefix('rareodds.')}.{name}"
    if place in CLASSES:
        return resolve_name("rareodds._support.pickling:class_named")(CLASSES[place])
    if place in FUNCTIONS:
        return resolve_name(f"rareodds:{name}")
    if place in STAND_INS:
        return resolve_name(STAND_INS[place])
    raise AttributeError(f"module {module!r} has no attribute {name!r}")
