"""Each column's share of what a model has learnt, from the model alone."""

import numpy as np

from rareodds._core.types import Floats
from rareodds._models.fitted import FittedModel


def importances_of(model: FittedModel) -> Floats:
    """One for each column of the model's header. An AttributeError if its learner has none."""
    # A forest's gains favour noise, and leave out what its pilots know.
    if model.margin.bounded and model.population and (sizes := model.population.get().sizes):
        assert model.schema is not None
        own = _by_header(model, model.schema.names, np.array(sizes))
    elif (learnt := model.portable()) is not None:
        own = _by_header(model, learnt.schema.names, learnt.importances())
    else:
        own = np.mean([each.feature_importances_ for each in model.margin.shown()], axis=0)
    return np.asarray(own / (own.sum() or 1), float)


def _by_header(model: FittedModel, names: list[str], values: Floats) -> Floats:
    by_name = dict(zip(names, values, strict=True))
    return np.array([by_name.get(name, 0.0) for name in model.header.columns])
