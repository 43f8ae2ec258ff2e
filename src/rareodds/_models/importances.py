"""Each column's share of what a model has learnt, worked out from the model alone."""

import numpy as np

from rareodds._features.frames import InputColumns
from rareodds._models.fitted import FittedModel
from rareodds._support.types import Floats


def importances_of(model: FittedModel) -> Floats:
    """Return a share for each column of the X that the model was fitted on.

    Raises an AttributeError if a user's learner has no ``feature_importances_``.
    """
    importances = _unscaled_importances(model)
    total = importances.sum()
    if total != 0:
        importances = importances / total
    return np.asarray(importances, float)


def _unscaled_importances(model: FittedModel) -> Floats:
    scoring, population = model.scoring, model.training.population

    # A forest's gains favour noise and leave out what its pilots know, so the spread of its
    # contributions is used where that is known.
    if scoring.learner.from_probabilities and population is not None:
        spreads = population.get().sizes
        if spreads:
            assert scoring.schema is not None
            return _by_input_column(scoring.input_columns, scoring.schema.names, np.array(spreads))

    portable = scoring.portable()
    if portable is not None:
        names = portable.schema.names
        return _by_input_column(scoring.input_columns, names, portable.importances())

    by_estimator = [estimator.feature_importances_ for estimator in scoring.learner.estimators()]
    return np.asarray(np.mean(by_estimator, axis=0))


def _by_input_column(input_columns: InputColumns, names: list[str], values: Floats) -> Floats:
    """Put the named features' values in the order of X's columns, with 0 for any other column."""
    by_name = dict(zip(names, values, strict=True))
    return np.array([by_name.get(name, 0.0) for name in input_columns.columns])
