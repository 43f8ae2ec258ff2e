"""scikit-learn's forests and nearest neighbours, which weights would serve badly or not at all."""

from typing import Any

from rareodds._learners.protocol import Route
from rareodds._learners.scikit import ScikitLearner

# Exact names, since a subclass may read fewer columns.
_KINDS = {
    "sklearn.RandomForestClassifier",
    "sklearn.ExtraTreesClassifier",
    "sklearn.KNeighborsClassifier",
    "imblearn.BalancedRandomForestClassifier",
}


class LocalLearner(ScikitLearner):
    """A forest takes weights as bootstrap odds, which would undo an informed sample."""

    @classmethod
    def accepts(cls, estimator: Any) -> bool:
        kind = type(estimator)
        return f"{kind.__module__.partition('.')[0]}.{kind.__name__}" in _KINDS

    @property
    def route(self) -> Route:
        params = self.estimator.get_params()
        constrained = params.get("monotonic_cst") is not None
        # A metric of the user's own may ignore a column.
        selective = callable(params.get("metric")) or params.get("metric_params")
        return Route.UNIFORM if constrained or selective else Route.PILOT_TERM
