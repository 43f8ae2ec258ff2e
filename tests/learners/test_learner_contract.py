"""What every learner must do. To cover a new one, add it to LEARNERS."""

import pickle
from dataclasses import dataclass, replace
from functools import cache

import lightgbm as lgb
import numpy as np
import pytest
import xgboost as xgb
from catboost import CatBoostClassifier
from scipy.optimize import minimize
from scipy.special import expit, log_expit
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import GridSearchCV
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC

import rareodds as ro
from rareodds._core.labels import Labels
from rareodds._core.splits import Split
from rareodds._learners.average import average_of
from rareodds._learners.protocol import (
    FittedLearner,
    KeepRateHandling,
    Learner,
    LearnerFit,
    TrainingSet,
)
from rareodds._learners.registry import as_learner

from helpers import simulate, two_groups


@dataclass(frozen=True)
class FittedLinear(FittedLearner):
    coefficients: np.ndarray

    def logits(self, X):
        return self.coefficients[0] + np.asarray(X) @ self.coefficients[1:]


class OwnLearner(Learner):
    """A logistic regression that knows the protocol and nothing else of rareodds."""

    keep_rate_handling = KeepRateHandling.OFFSETS
    takes_weights = True

    def fit(self, training):
        X, sign = np.asarray(training.X), np.where(training.y, 1, -1)
        offset = np.zeros(len(X)) if training.offset is None else training.offset
        weight = np.ones(len(X)) if training.weight is None else training.weight

        def learn(rows):
            design = np.c_[np.ones(len(rows)), X[rows]]

            def loss_and_gradient(coefficients):
                z = sign[rows] * (offset[rows] + design @ coefficients)
                slopes = weight[rows] * sign[rows] * expit(-z)
                return -weight[rows] @ log_expit(z), -slopes @ design

            return FittedLinear(minimize(loss_and_gradient, np.zeros(design.shape[1]), jac=True).x)

        def as_member(fitted):
            return lambda index: fitted.logits(X[index])

        members = [learn(training.trainable_rows(split.train)) for split in training.splits]
        return LearnerFit([as_member(member) for member in members], average_of(members))


# Few bins make the boosters quick, and the contract does not depend on their number.
SMALL = {"max_bin": 31, "n_jobs": 1}
STOPPING = {"early_stopping_rounds": 5, **SMALL}
LEARNERS = {
    "own": OwnLearner(),
    "boosted": ro.BoostedTrees(),
    "blend": ro.Blend(max_depth=3),
    "forest": ro.Forest(20, min_samples_leaf=5),
    "own-logistic": ro.Logistic(),
    "lightgbm": lgb.LGBMClassifier(n_estimators=30, learning_rate=0.2, **SMALL),
    "lightgbm-stopping": lgb.LGBMClassifier(**STOPPING),
    "lightgbm-forest": lgb.LGBMClassifier(
        boosting_type="rf", n_estimators=30, subsample=0.6, subsample_freq=1, **SMALL
    ),
    "xgboost": xgb.XGBClassifier(n_estimators=30, **SMALL),
    "xgboost-stopping": xgb.XGBClassifier(**STOPPING),
    "xgboost-dart": xgb.XGBClassifier(n_estimators=20, booster="dart", **SMALL),
    "xgboost-raw": xgb.XGBClassifier(n_estimators=30, objective="binary:logitraw", **SMALL),
    "catboost": CatBoostClassifier(30, 0.3, 3, border_count=31),
    "catboost-stopping": CatBoostClassifier(100, 0.3, 3, border_count=31, early_stopping_rounds=5),
    "histogram-boosting": HistGradientBoostingClassifier(
        max_iter=15, learning_rate=0.2, max_bins=31
    ),
    "random-forest": RandomForestClassifier(10, min_samples_leaf=5),
    "neighbours": KNeighborsClassifier(25),
    "naive-bayes": GaussianNB(),
    "logistic": LogisticRegression(),
    "decision-function": LinearSVC(),
    "pipeline": make_pipeline(StandardScaler(), LogisticRegression()),
    "pipeline-stopping": make_pipeline(StandardScaler(), lgb.LGBMClassifier(**STOPPING)),
    "search": GridSearchCV(LogisticRegression(), {"C": [1, 10]}, scoring="neg_log_loss", cv=2),
}


def those_that(test):
    chosen = [name for name, estimator in LEARNERS.items() if test(as_learner(estimator))]
    return pytest.mark.parametrize("learner", chosen, indirect=True)


def prepared(name):
    return as_learner(LEARNERS[name]).prepared(seed=0, n_jobs=1)


@pytest.fixture(params=LEARNERS)
def learner(request):
    return prepared(request.param)


def training_set(learner, X, y, event=1, folds=4, **changes):
    y, fold = np.asarray(y, bool), np.arange(len(y)) % folds
    training = TrainingSet(
        X=X,
        y=y,
        labels=Labels(np.array(["a", "b"]), event),
        schema=learner.schema(X, y),
        trains=np.ones(len(y), bool),
        splits=[Split(fold != held, fold == held) for held in range(folds)],
        weight=None,
        offset=None,
        in_time=False,
    )
    return replace(training, **changes)


def held_out_scores(fit, training):
    scores = np.full(len(training.y), np.nan)
    for member, split in zip(fit.members, training.splits, strict=True):
        scores[split.held] = member(np.flatnonzero(split.held))
    return scores.clip(-50, 50)


@cache
def shared_fit(name, event):
    """A training set, and one learner's fit on it."""
    learner = prepared(name)
    X, y, _ = simulate(2000, 0, -2)
    training = training_set(learner, X, y, event, folds=2)
    return training, learner.fit(training)


@pytest.mark.parametrize("name", LEARNERS)
@pytest.mark.parametrize("event", [0, 1])
def test_scores_rise_with_the_event_whichever_label_it_has(name, event):
    training, fit = shared_fit(name, event)
    X_new, y_new, _ = simulate(3000, 1, -2)
    assert roc_auc_score(y_new, expit(fit.fitted.logits(X_new))) > 0.7
    assert roc_auc_score(training.y, held_out_scores(fit, training)) > 0.7


def test_a_member_has_not_learnt_the_rows_that_it_scores(learner):
    rng = np.random.default_rng(0)
    # Even a linear model can learn some of these labels by heart, to an AUC of about 0.65.
    X, y = rng.standard_normal((800, 50)), rng.random(800) < 0.4
    training = training_set(learner, X, y, folds=2)
    assert roc_auc_score(y, held_out_scores(learner.fit(training), training)) < 0.57


def test_rows_that_may_not_train_teach_nothing(learner):
    X, y, _ = simulate(800, 0, -2)
    trains = np.arange(800) % 5 > 0
    first, second = (
        learner.fit(training_set(learner, X, labels, folds=2, trains=trains))
        for labels in (y, np.where(trains, y, 1 - y))
    )
    np.testing.assert_array_equal(first.fitted.logits(X), second.fitted.logits(X))
    rows = np.arange(100)
    np.testing.assert_array_equal(first.members[0](rows), second.members[0](rows))


@those_that(lambda learner: learner.keep_rate_handling is KeepRateHandling.OFFSETS)
@pytest.mark.parametrize("event", [0, 1])
def test_offsets_are_learnt_on_top_of_and_then_left_out(learner, event):
    # The second group's odds are 11 times the first's, and the offsets explain all of that.
    X, y = two_groups()
    training = training_set(learner, X, y, event, offset=np.log(11) * X[:, 0])
    p = expit(learner.fit(training).fitted.logits(np.array([[0.0], [1.0]])))
    assert p == pytest.approx([0.01, 0.01], rel=0.1)


@those_that(lambda learner: learner.takes_weights and learner.gives_probabilities)
def test_weights_set_the_rate_that_is_learnt(learner):
    X, y = two_groups()
    weight = np.where(y, 5.0, 1.0)
    p = expit(learner.fit(training_set(learner, X, y, weight=weight)).fitted.logits(X))
    assert np.average(p, weights=weight) == pytest.approx(550 / 2440, rel=0.2)


@pytest.mark.parametrize("name", LEARNERS)
def test_every_form_of_a_fitted_learner_gives_the_same_logits(name):
    training, fit = shared_fit(name, 1)
    X = training.X
    for fitted in [fit.fitted] if fit.refit is None else [fit.fitted, fit.refit]:
        expected = expit(fitted.logits(X))
        for other in (pickle.loads(pickle.dumps(fitted)), fitted.on_one_thread()):
            np.testing.assert_array_equal(expit(other.logits(X)), expected)
        if (native := fitted.native_probabilities(X)) is not None:
            np.testing.assert_allclose(native[:, 1], expected, atol=1e-6)
        if (portable := fitted.portable(training.schema)) is not None:
            p = portable.probability(X, threads=1, owner="it")
            np.testing.assert_allclose(p, expected, rtol=1e-12)


@pytest.mark.parametrize("name", LEARNERS)
@pytest.mark.parametrize("sampling", ["informed", "uniform"])
def test_the_classifier_gives_the_true_odds_and_leaves_the_learner_as_it_was(name, sampling):
    X, y, _ = simulate(40_000, 0, -4)
    X_new, _, truth = simulate(20_000, 1, -4)
    before = pickle.dumps(LEARNERS[name])
    model = ro.DownsampledClassifier(LEARNERS[name], keep=0.1, sampling=sampling, random_state=0)
    p = model.fit(X, y).predict_proba(X_new)[:, 1]
    assert p.mean() == pytest.approx(truth.mean(), rel=0.08)
    assert pickle.dumps(LEARNERS[name]) == before
