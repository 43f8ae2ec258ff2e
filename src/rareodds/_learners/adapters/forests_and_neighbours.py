"""scikit-learn's forests and nearest neighbours, which weights would serve badly or not at all."""

from typing import Any

from rareodds._learners.adapters.scikit import ScikitLearner
from rareodds._learners.protocol import KeepRateHandling

# Exact names, since a subclass may read fewer columns.
_CLASS_NAMES = {
    "sklearn.RandomForestClassifier",
    "sklearn.ExtraTreesClassifier",
    "sklearn.KNeighborsClassifier",
    "imblearn.BalancedRandomForestClassifier",
}


class ForestOrNeighboursLearner(ScikitLearner):
    """Learns an informed sample as it is, with the pilot as a term of the score.

    A forest takes weights as the chances of its bootstrap, which would undo an informed sample.
    Nearest neighbours take no weights at all.
    """

    @classmethod
    def accepts(cls, estimator: Any) -> bool:
        estimator_class = type(estimator)
        package = estimator_class.__module__.partition(".")[0]
        return f"{package}.{estimator_class.__name__}" in _CLASS_NAMES

    @property
    def keep_rate_handling(self) -> KeepRateHandling:
        params = self.estimator.get_params()
        is_constrained = params.get("monotonic_cst") is not None
        # A metric of the user's own may ignore a column that the pilot reads.
        may_ignore_columns = callable(params.get("metric")) or params.get("metric_params")
        if is_constrained or may_ignore_columns:
            return KeepRateHandling.UNIFORM
        return KeepRateHandling.PILOT_TERM
