"""A learner gets the labels as 0 and 1, and its settings mean what they do for the user's own."""

import lightgbm as lgb
import numpy as np
import pytest
from catboost import CatBoostClassifier
from imblearn.pipeline import make_pipeline as make_sampling_pipeline
from imblearn.under_sampling import RandomUnderSampler
from sklearn.ensemble import VotingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import make_scorer, recall_score
from sklearn.model_selection import FixedThresholdClassifier, GridSearchCV, KFold
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler

import rareodds as ro

# The event's odds are 1 to 9 where x is 0, and 1 to 1 where it is 1.
X = np.repeat([0.0, 1.0], [1000, 200])[:, None]
EVENT = np.r_[np.arange(1000) % 10 == 0, np.arange(200) % 2 == 0]
ODDS = np.array([1 / 9, 1])


def fit(learner, labels):
    model = ro.DownsampledClassifier(
        learner, keep=1, calibration="none", pos_label=labels[0], random_state=0
    )
    return model.fit(X, np.where(EVENT, *labels))


def odds(learner, labels):
    model = fit(learner, labels)
    p = model.predict_proba(X[[0, -1]])[:, list(model.classes_).index(labels[0])]
    return p / (1 - p)


def catboost(**settings):
    return CatBoostClassifier(
        20, learning_rate=0.5, depth=1, thread_count=1, verbose=False, **settings
    )


def linear(**settings):
    return LogisticRegression(C=1e6, **settings)


RECALL_OF_PLUS = make_scorer(recall_score, pos_label="+1")
HALVES = KFold(2, shuffle=True, random_state=0)
FIVEFOLD = {"+1": 5, "-1": 1}


@pytest.mark.parametrize("labels", [("+1", "-1"), ("10", "9"), (1, 2), (True, False)])
def test_any_labels_arrive_as_0_and_1_and_give_the_same_odds(labels):
    assert fit(linear(), labels).estimator_.classes_.tolist() == [0, 1]
    assert odds(catboost(), labels) == pytest.approx(ODDS, rel=0.15)


@pytest.mark.parametrize(
    "learner",
    [
        linear(class_weight=FIVEFOLD),
        lgb.LGBMClassifier(n_estimators=20, learning_rate=0.5, class_weight={"+1": 5}, n_jobs=1),
        make_pipeline(StandardScaler(), linear(class_weight=FIVEFOLD)),
        GridSearchCV(Pipeline([("last", linear())]), {"last__class_weight": [FIVEFOLD]}, cv=HALVES),
        GridSearchCV(
            Pipeline([("last", linear())]), [{"last": [linear(class_weight=FIVEFOLD)]}], cv=HALVES
        ),
        GridSearchCV(catboost(), {"scale_pos_weight": [0.1, 5]}, scoring=RECALL_OF_PLUS, cv=HALVES),
        GridSearchCV(catboost(), {"scale_pos_weight": [5]}, cv=HALVES),
        FixedThresholdClassifier(linear(class_weight=FIVEFOLD), pos_label="+1"),
        VotingClassifier([("only", linear(class_weight={0: 5, 1: 1}))], voting="soft"),
        catboost(class_weights=FIVEFOLD),
        catboost(class_weights={"-1": 1, "+1": 5}),
        catboost(class_weights=[1, 5]),
        catboost(class_weights=[5, 1], class_names=["+1", "-1"]),
        catboost(class_weights=[1, 5], class_names=["-1", "+1"]),
        catboost(scale_pos_weight=5),
    ],
)
def test_a_weight_of_five_on_the_event_multiplies_its_odds_by_five(learner):
    settings = repr(learner.get_params())
    assert odds(learner, ("+1", "-1")) == pytest.approx(5 * ODDS, rel=0.2)
    assert repr(learner.get_params()) == settings


def test_the_order_of_catboosts_dict_does_not_invert_it():
    assert odds(catboost(class_weights={1: 5, 0: 1}), (1, 0)) == pytest.approx(5 * ODDS, rel=0.2)


@pytest.mark.parametrize("rising", [[1], {0: 1}, "(1)", "0:1"])
def test_catboosts_constraint_is_on_the_class_that_it_sorts_last(rising):
    low, high = odds(catboost(monotone_constraints=rising), ("+1", "-1"))
    assert high > 4 * low


def test_a_sampler_draws_so_many_rows_of_the_label_that_it_names():
    learner = make_sampling_pipeline(RandomUnderSampler(sampling_strategy={"ok": 300}), linear())
    drawn = fit(learner, ("bad", "ok")).estimator_[0]
    assert drawn.sampling_strategy_ == {1: 300}


def test_a_weight_for_a_label_that_is_not_there_is_refused():
    with pytest.raises(ValueError, match="class_weight names 0, 1, but the labels are 'bad', 'ok'"):
        fit(linear(class_weight={0: 1, 1: 5}), ("bad", "ok"))
