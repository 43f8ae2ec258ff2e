import lightgbm as lgb
import pytest
import xgboost as xgb

import rareodds as ro

from helpers import simulate


def trees_in(estimator):
    if isinstance(estimator, lgb.LGBMClassifier):
        return estimator.booster_.num_trees()
    return estimator.get_booster().num_boosted_rounds()


@pytest.mark.parametrize(
    "learner",
    [
        lgb.LGBMClassifier(n_estimators=300, early_stopping_rounds=5, n_jobs=1),
        lgb.LGBMClassifier(num_iterations=300, early_stopping_rounds=5, n_jobs=1),
        lgb.LGBMClassifier(num_round=300, n_iter_no_change=5, n_jobs=1),
        xgb.XGBClassifier(n_estimators=300, early_stopping_rounds=5, n_jobs=1),
        xgb.XGBClassifier(
            n_estimators=300, callbacks=[xgb.callback.EarlyStopping(rounds=5)], n_jobs=1
        ),
    ],
)
@pytest.mark.filterwarnings("ignore:Found `num_")
def test_early_stopping_holds_however_it_is_spelled(learner):
    X, y, _ = simulate(20_000, 0)
    model = ro.DownsampledClassifier(learner, keep=0.1, sampling="uniform", random_state=0)
    assert 2 < trees_in(model.fit(X, y).estimator_) < 100
