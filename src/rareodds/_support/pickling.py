"""How the objects of rareodds are pickled, so that their modules can move between releases.

A pickle names only `new_instance`, the loader. It gives each class by a stable name, and each
object's state with the number of its format. So **this module and that function must keep their
names**. Any other class may move or be renamed, if its line in `CLASSES` follows it.
"""

from collections.abc import Callable
from dataclasses import MISSING, fields, is_dataclass
from functools import cache
from pkgutil import resolve_name
from typing import Any, Generic, SupportsIndex, TypeVar

from rareodds._support.errors import InputError

#: The format of the states that are written. `_migrations/` brings earlier ones up to it.
PICKLE_FORMAT = 3
_FORMAT_KEY = "pickle_format"

#: Each class that a pickle may hold, by its stable name. The names on the left never change.
CLASSES = {
    "Curve": "_core.calibration.curve:Curve",
    "RateCurve": "_core.calibration.curve:RateCurve",
    "CountLabels": "_core.labels:CountLabels",
    "Labels": "_core.labels:Labels",
    "Isotonic": "_core.metrics.estimates:Isotonic",
    "CalibrationBins": "_core.metrics.figure_tables:CalibrationBins",
    "FigureTables": "_core.metrics.figure_tables:FigureTables",
    "Band": "_core.metrics.gains:Band",
    "PendingCounts": "_core.pending:PendingCounts",
    "Rows": "_core.rows:Rows",
    "Decision": "_core.thresholds.decision:Decision",
    "Costs": "_core.thresholds.rules:Costs",
    "MaxAlertRate": "_core.thresholds.rules:MaxAlertRate",
    "MaxAlerts": "_core.thresholds.rules:MaxAlerts",
    "MaxF": "_core.thresholds.rules:MaxF",
    "MinPrecision": "_core.thresholds.rules:MinPrecision",
    "MinRecall": "_core.thresholds.rules:MinRecall",
    "DateSteps": "_core.time.date_steps:DateSteps",
    "TimeSpan": "_models.time_span:TimeSpan",
    "ColumnBins": "_features.bins:ColumnBins",
    "Feature": "_features.feature:Feature",
    "FileSpelling": "_features.spellings.file_spelling:FileSpelling",
    "InputColumns": "_features.frames:InputColumns",
    "ColumnProfile": "_features.profile:ColumnProfile",
    "Schema": "_features.schema:Schema",
    "ValueRates": "_features.value_rates:ValueRates",
    "FittedCatBoost": "_learners.adapters.catboost:FittedCatBoost",
    "FittedCatBoostProbabilities": "_learners.adapters.catboost:FittedCatBoostProbabilities",
    "FittedDecisionFunction": "_learners.adapters.fitted_estimators:FittedDecisionFunction",
    "FittedEstimator": "_learners.adapters.fitted_estimators:FittedEstimator",
    "FittedLogitEstimator": "_learners.adapters.fitted_estimators:FittedLogitEstimator",
    "FittedLightGBM": "_learners.adapters.lightgbm:FittedLightGBM",
    "FittedLightGBMProbabilities": "_learners.adapters.lightgbm:FittedLightGBMProbabilities",
    "FittedRegressor": "_learners.adapters.regressors:FittedRegressor",
    "FittedXGBoost": "_learners.adapters.xgboost:FittedXGBoost",
    "FittedXGBoostLogits": "_learners.adapters.xgboost:FittedXGBoostLogits",
    "FittedXGBoostProbabilities": "_learners.adapters.xgboost:FittedXGBoostProbabilities",
    "AveragedLearners": "_learners.average:AveragedLearners",
    "FittedBuiltin": "_learners.builtin.base:FittedBuiltin",
    "Blend": "_learners.builtin.blend.estimator:Blend",
    "BoostedTrees": "_learners.builtin.boosted:BoostedTrees",
    "Forest": "_learners.builtin.forest:Forest",
    "Logistic": "_learners.builtin.logistic:Logistic",
    "Poisson": "_learners.builtin.poisson:Poisson",
    "PortableLinear": "_learners.linear.model:PortableLinear",
    "Term": "_learners.linear.model:Term",
    "LoadedLearner": "_learners.loaded:LoadedLearner",
    "PortableTrees": "_learners.trees.ensemble:PortableTrees",
    "TreeEnsemble": "_learners.trees.ensemble:TreeEnsemble",
    "TreeModel": "_learners.trees.tree_model:TreeModel",
    "DecisionPolicy": "_models.decision_policy:DecisionPolicy",
    "Calibrator": "_models.estimators.calibrator:Calibrator",
    "DownsampledClassifier": "_models.estimators.classifier:DownsampledClassifier",
    "DownsampledRegressor": "_models.estimators.regressor:DownsampledRegressor",
    "FittedModel": "_models.fitted:FittedModel",
    "FitChecks": "_models.fit_checks:FitChecks",
    "GivenScores": "_models.given_scores:GivenScores",
    "FitFacts": "_models.record:FitFacts",
    "HeldOutScores": "_models.record:HeldOutScores",
    "PopulationSummary": "_models.record:PopulationSummary",
    "Recalibration": "_models.record:Recalibration",
    "TrainingRecord": "_models.record:TrainingRecord",
    "ModelRoles": "_models.roles:ModelRoles",
    "Scoring": "_models.scoring:Scoring",
    "Pilot": "_sampling.pilot:Pilot",
    "Finding": "_support.findings.finding:Finding",
    "Deferred": "_support.pickling:Deferred",
    "CountModelReport": "_workflows.approval.count_result:CountModelReport",
    "Drift": "_workflows.approval.drift:Drift",
    "Check": "_workflows.approval.result:Check",
    "ColumnRead": "_workflows.approval.result:ColumnRead",
    "ModelReport": "_workflows.approval.result:ModelReport",
    "Ageing": "_workflows.backtest.result:Ageing",
    "CountAgeing": "_workflows.backtest.result:CountAgeing",
    "Backtest": "_workflows.backtest.result:Backtest",
    "BacktestPeriod": "_workflows.backtest.result:BacktestPeriod",
    "Overlap": "_workflows.challenge.overlap:Overlap",
    "Challenge": "_workflows.challenge.result:Challenge",
    "CountModelComparison": "_workflows.challenge.result:CountModelComparison",
    "ModelComparison": "_workflows.challenge.result:ModelComparison",
    "EqualAlerts": "_workflows.challenge.swaps:EqualAlerts",
    "SwapSet": "_workflows.challenge.swaps:SwapSet",
    "Swaps": "_workflows.challenge.swaps:Swaps",
    "Comparison": "_workflows.evaluation.comparison:Comparison",
    "Difference": "_workflows.evaluation.comparison:Difference",
    "CountSegment": "_workflows.evaluation.counts.bands:CountSegment",
    "CountComparison": "_workflows.evaluation.counts.comparison:CountComparison",
    "DoubleLift": "_workflows.evaluation.counts.comparison:DoubleLift",
    "DoubleLiftBand": "_workflows.evaluation.counts.comparison:DoubleLiftBand",
    "CountEvaluation": "_workflows.evaluation.counts.result:CountEvaluation",
    "Counts": "_workflows.evaluation.result:Counts",
    "Evaluation": "_workflows.evaluation.result:Evaluation",
    "CountScorer": "_workflows.evaluation.scorer:CountScorer",
    "PopulationScorer": "_workflows.evaluation.scorer:PopulationScorer",
    "Segment": "_workflows.evaluation.segments:Segment",
    "CountSubgroup": "_workflows.evaluation.subgroups.result:CountSubgroup",
    "Subgroup": "_workflows.evaluation.subgroups.result:Subgroup",
    "TopK": "_workflows.evaluation.top:TopK",
    "TopPeriod": "_workflows.evaluation.top:TopPeriod",
    "Driver": "_workflows.explanation.drivers:Driver",
    "Effect": "_workflows.explanation.drivers:Effect",
    "RateRatio": "_workflows.explanation.rate_ratios:RateRatio",
    "RateRatios": "_workflows.explanation.rate_ratios:RateRatios",
    "Explanation": "_workflows.explanation.workflow:Explanation",
    "Reason": "_workflows.explanation.reason:Reason",
    "OddsRatio": "_workflows.explanation.odds_ratios:OddsRatio",
    "OddsRatios": "_workflows.explanation.odds_ratios:OddsRatios",
    "History": "_workflows.history:History",
    "CountColumnDrift": "_workflows.monitoring.counts.result:CountColumnDrift",
    "CountMonitoring": "_workflows.monitoring.counts.result:CountMonitoring",
    "CountOutcomes": "_workflows.monitoring.counts.result:CountOutcomes",
    "CountPeriod": "_workflows.monitoring.counts.result:CountPeriod",
    "ExpectedCount": "_workflows.monitoring.counts.result:ExpectedCount",
    "Expected": "_workflows.monitoring.expected:Expected",
    "Outcomes": "_workflows.monitoring.outcomes:Outcomes",
    "BinShare": "_workflows.monitoring.result:BinShare",
    "ColumnDrift": "_workflows.monitoring.result:ColumnDrift",
    "Monitoring": "_workflows.monitoring.result:Monitoring",
    "Period": "_workflows.monitoring.result:Period",
    "Alerts": "_workflows.monitoring.steps:Alerts",
    "Step": "_workflows.monitoring.steps:Step",
    "SubgroupScores": "_workflows.monitoring.tallies.subgroups:SubgroupScores",
    "CountStudy": "_workflows.study.count_result:CountStudy",
    "CountVariant": "_workflows.study.count_result:CountVariant",
    "Study": "_workflows.study.study_result:Study",
    "Variant": "_workflows.study.study_result:Variant",
    "CountSweepPoint": "_workflows.study.sweep_result:CountSweepPoint",
    "Sweep": "_workflows.study.sweep_result:Sweep",
    "SweepPoint": "_workflows.study.sweep_result:SweepPoint",
}
_NAMES = {f"rareodds.{place}": name for name, place in CLASSES.items()}


def new_instance(name: str | type) -> Any:
    """An empty object for a pickle to fill in. A user's own subclass is given as itself."""
    return object.__new__(class_named(name) if isinstance(name, str) else name)


@cache
def class_named(name: str) -> type:
    """The class that has this stable name."""
    if name not in CLASSES:
        raise _from_later_release(f"a {name}")
    found: type = resolve_name(f"rareodds.{CLASSES[name]}")
    return found


def stable_name(kind: type) -> str | None:
    """The name under which a class is pickled. None if it is not among `CLASSES`."""
    return _NAMES.get(f"{kind.__module__}:{kind.__qualname__}")


class Picklable:
    """An object that users may keep in a pickle. Its class needs a line in `CLASSES`."""

    def __reduce_ex__(self, protocol: SupportsIndex) -> tuple[Any, ...]:
        return new_instance, (stable_name(type(self)) or type(self),), self.__getstate__()

    def __getstate__(self) -> dict[str, Any]:
        if is_dataclass(self):
            # Its cached properties are left out.
            state = {field.name: getattr(self, field.name) for field in fields(self)}
        else:
            state = vars(self)
        return state | {_FORMAT_KEY: PICKLE_FORMAT}

    def __setstate__(self, pickled: dict[str, Any]) -> None:
        state = dict(pickled)
        # States of formats 1 and 2 have no number.
        number = state.pop(_FORMAT_KEY, 2)
        if number > PICKLE_FORMAT:
            raise _from_later_release(f"format {number}")
        if number < PICKLE_FORMAT:
            from rareodds._migrations.pickled_state import upgraded_state

            state = upgraded_state(type(self), state)
        # A field that is newer than the pickle can't find a factory's default on its class.
        if is_dataclass(self):
            for field in fields(self):
                if field.name not in state and field.default_factory is not MISSING:
                    state[field.name] = field.default_factory()
        vars(self).update(state)


def _from_later_release(what: str) -> InputError:
    return InputError(
        f"This pickle holds {what}, which only a later release of rareodds knows.",
        "Upgrade rareodds to open it.",
    )


Value = TypeVar("Value")


class Deferred(Picklable, Generic[Value]):
    """A value that is worked out on first use. A pickle holds it, and not what it is made from."""

    def __init__(self, make: Callable[[], Value]) -> None:
        self._make = make

    @classmethod
    def of(cls, value: Value) -> "Deferred[Value]":
        """A value that needs no working out."""
        return cls(lambda: value)

    def get(self) -> Value:
        """The value."""
        value = self._make()
        self._make = lambda: value
        return value

    def __getstate__(self) -> dict[str, Any]:
        return {"value": self.get(), _FORMAT_KEY: PICKLE_FORMAT}

    def __setstate__(self, pickled: dict[str, Any]) -> None:
        self._make = lambda: pickled["value"]
