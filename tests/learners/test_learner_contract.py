"""What every learner must do. To cover a new one, add it to LEARNERS."""

import pickle
from dataclasses import dataclass, replace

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
from rareodds._learners.protocol import Learner, LearnerFit, Margin, Route, TrainingSet
from rareodds._learners.registry import as_learner

from helpers import simulate, two_groups


@dataclass(frozen=True)
class LinearMargin(Margin):
    coefficients: np.ndarray

    def logits(self, X):
        return self.coefficients[0] + np.asarray(X) @ self.coefficients[1:]


class OwnLearner(Learner):
    """A logistic regression that knows the protocol and nothing else of rareodds."""

    route = Route.OFFSETS
    takes_weights = True

    def fit(self, training):
        X, sign = np.asarray(training.X), np.where(training.y, 1, -1)
        offset = np.zeros(len(X)) if training.offset is None else training.offset
        weight = np.ones(len(X)) if training.weight is None else training.weight

        def learn(rows):
            def loss(coefficients):
                z = offset[rows] + LinearMargin(coefficients).logits(X[rows])
                return -weight[rows] @ log_expit(sign[rows] * z)

            return LinearMargin(minimize(loss, np.zeros(X.shape[1] + 1)).x)

        def member(margin):
            return lambda index: margin.logits(X[index])

        margins = [learn(training.usable(split.train)) for split in training.splits]
        return LearnerFit([member(margin) for margin in margins], average_of(margins))


STOPPING = {"early_stopping_rounds": 5, "n_jobs": 1}
LEARNERS = {
    "own": OwnLearner(),
    "boosted": ro.BoostedTrees(),
    "forest": ro.Forest(20, min_samples_leaf=5),
    "own-logistic": ro.Logistic(),
    "lightgbm": lgb.LGBMClassifier(n_estimators=60, n_jobs=1),
    "lightgbm-stopping": lgb.LGBMClassifier(**STOPPING),
    "lightgbm-forest": lgb.LGBMClassifier(
        boosting_type="rf", n_estimators=30, subsample=0.6, subsample_freq=1, n_jobs=1
    ),
    "xgboost": xgb.XGBClassifier(n_estimators=30, n_jobs=1),
    "xgboost-stopping": xgb.XGBClassifier(**STOPPING),
    "xgboost-dart": xgb.XGBClassifier(n_estimators=20, booster="dart", n_jobs=1),
    "xgboost-raw": xgb.XGBClassifier(n_estimators=30, objective="binary:logitraw", n_jobs=1),
    "catboost": CatBoostClassifier(30, 0.3, 3),
    "catboost-stopping": CatBoostClassifier(100, 0.3, 3, early_stopping_rounds=5),
    "histogram-boosting": HistGradientBoostingClassifier(max_iter=30),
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
    chosen = [name for name, each in LEARNERS.items() if test(as_learner(each))]
    return pytest.mark.parametrize("learner", chosen, indirect=True)


@pytest.fixture(params=LEARNERS)
def learner(request):
    return as_learner(LEARNERS[request.param]).prepared(seed=0, n_jobs=1)


def training_set(learner, X, y, event=1, **changes):
    y, fold = np.asarray(y, bool), np.arange(len(y)) % 4
    training = TrainingSet(
        X=X,
        y=y,
        labels=Labels(np.array(["a", "b"]), event),
        schema=learner.schema(X, y),
        trains=np.ones(len(y), bool),
        splits=[Split(fold != each, fold == each) for each in range(4)],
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


@pytest.mark.parametrize("event", [0, 1])
def test_scores_rise_with_the_event_whichever_label_it_has(learner, event):
    X, y, _ = simulate(3000, 0, -2)
    training = training_set(learner, X, y, event)
    fit = learner.fit(training)
    X_new, y_new, _ = simulate(3000, 1, -2)
    assert roc_auc_score(y_new, expit(fit.margin.logits(X_new))) > 0.7
    assert roc_auc_score(y, held_out_scores(fit, training)) > 0.7


def test_a_member_has_not_learnt_the_rows_that_it_scores(learner):
    rng = np.random.default_rng(0)
    # Even a linear model can learn some of these labels by heart, to an AUC of about 0.65.
    X, y = rng.standard_normal((800, 50)), rng.random(800) < 0.4
    training = training_set(learner, X, y)
    assert roc_auc_score(y, held_out_scores(learner.fit(training), training)) < 0.57


def test_rows_that_may_not_train_teach_nothing(learner):
    X, y, _ = simulate(1500, 0, -2)
    trains = np.arange(1500) % 5 > 0
    first, second = (
        learner.fit(training_set(learner, X, labels, trains=trains))
        for labels in (y, np.where(trains, y, 1 - y))
    )
    np.testing.assert_array_equal(first.margin.logits(X), second.margin.logits(X))
    rows = np.arange(100)
    np.testing.assert_array_equal(first.members[0](rows), second.members[0](rows))


@those_that(lambda learner: learner.route is Route.OFFSETS)
@pytest.mark.parametrize("event", [0, 1])
def test_offsets_are_learnt_on_top_of_and_then_left_out(learner, event):
    # The second group's odds are 11 times the first's, and the offsets explain all of that.
    X, y = two_groups()
    training = training_set(learner, X, y, event, offset=np.log(11) * X[:, 0])
    p = expit(learner.fit(training).margin.logits(np.array([[0.0], [1.0]])))
    assert p == pytest.approx([0.01, 0.01], rel=0.1)


@those_that(lambda learner: learner.takes_weights and learner.gives_probabilities)
def test_weights_set_the_rate_that_is_learnt(learner):
    X, y = two_groups()
    weight = np.where(y, 5.0, 1.0)
    p = expit(learner.fit(training_set(learner, X, y, weight=weight)).margin.logits(X))
    assert np.average(p, weights=weight) == pytest.approx(550 / 2440, rel=0.2)


@pytest.mark.parametrize("refit", [False, True])
def test_every_form_of_the_margin_gives_the_same_logits(learner, refit):
    X, y, _ = simulate(1500, 0, -2)
    training = training_set(learner, X, y)
    fit = learner.fit(training)
    margin = fit.refit if refit and fit.refit else fit.margin
    expected = expit(margin.logits(X))
    for other in (pickle.loads(pickle.dumps(margin)), margin.on_one_thread()):
        np.testing.assert_array_equal(expit(other.logits(X)), expected)
    if (own := margin.own_probabilities(X)) is not None:
        np.testing.assert_allclose(own[:, 1], expected, atol=1e-6)
    if (trees := margin.portable(training.schema)) is not None:
        p = trees.probability(X, threads=1, owner="it")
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
