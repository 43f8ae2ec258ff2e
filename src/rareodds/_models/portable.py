"""A fitted learner as plain trees and a schema, which can be saved or turned into SQL."""

from dataclasses import replace
from typing import Any

from rareodds._core.errors import InputError
from rareodds._models.adapters import is_lightgbm, takes_offsets
from rareodds._models.classifier import DownsampledClassifier
from rareodds._models.columns import level_text
from rareodds._models.encoding import Encoder
from rareodds._models.learner import TreeLearner
from rareodds._models.trees import Trees


def trees_of(model: DownsampledClassifier) -> tuple[Trees, Encoder] | None:
    """The learner's trees and how they read X. None for a learner that is not LightGBM's."""
    scorer = model._predictor.scorer
    learner: Any = scorer.estimator
    if isinstance(learner, TreeLearner):
        return learner._trees, learner._encoder
    if not is_lightgbm(learner) or callable(learner.objective) or model._schema is None:
        return None
    booster = learner.booster_
    # LightGBM numbers a pandas column's categories in that column's own order.
    orders = list(booster.pandas_categorical or ())
    if len(orders) != len(model._schema.categorical):
        raise InputError(
            "The LightGBM classifier's categories can't be matched to the columns of X.",
            "Train it on pandas category columns, or keep the model with joblib.dump.",
        )
    features = [
        replace(feature, levels=tuple(map(level_text, orders.pop(0))), complete=True)
        if feature.kind == "category"
        else feature
        for feature in model._schema.features
    ]
    trees = Trees(
        [booster],
        [0],
        "boosted" if takes_offsets(learner) else "probability",
        scorer.intercept or 0.0,
    )
    return trees, replace(model._schema, features=tuple(features))
