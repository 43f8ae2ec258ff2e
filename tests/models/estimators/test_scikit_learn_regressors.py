"""scikit-learn's checks for the estimators of counts."""

import numpy as np
import pytest
from sklearn.utils import estimator_checks
from sklearn.utils.estimator_checks import parametrize_with_checks

import rareodds as ro

# These checks fit fractions, which are no counts. They are run on rounded targets below.
FEED_FRACTIONS = [
    "check_fit_check_is_fitted",
    "check_fit_idempotent",
    "check_n_features_in",
    "check_n_features_in_after_fitting",
    "check_regressor_data_not_an_array",
    "check_regressors_no_decision_function",
    "check_regressors_train",
]
SAMPLING = "Rows are drawn at random for samples and folds, and a weighted row is drawn as one."
FEW_TREES = ro.BoostedTrees(n_estimators=20)


def excused(estimator):
    checks = dict.fromkeys(FEED_FRACTIONS, "A count that is no whole number is refused.")
    if isinstance(estimator, ro.DownsampledRegressor):
        for kind in ("dense", "sparse"):
            checks[f"check_sample_weight_equivalence_on_{kind}_data"] = SAMPLING
        checks["check_fit2d_1sample"] = "One row is refused, but not in scikit-learn's words."
    return checks


@parametrize_with_checks(
    [ro.Poisson(), ro.DownsampledRegressor(FEW_TREES, n_jobs=1)], expected_failed_checks=excused
)
def test_estimator_checks(estimator, check):
    check(estimator)


class Rounding:
    def fit(self, X, y):
        return super().fit(X, np.rint(np.asarray(y)))

    def score(self, X, y):
        return super().score(X, np.rint(np.asarray(y)))


class RoundingPoisson(Rounding, ro.Poisson):
    pass


class RoundingRegressor(Rounding, ro.DownsampledRegressor):
    pass


@pytest.mark.parametrize("check", FEED_FRACTIONS)
@pytest.mark.parametrize("estimator", [RoundingPoisson(), RoundingRegressor(FEW_TREES, n_jobs=1)])
def test_the_checks_that_feed_fractions_pass_on_whole_numbers(estimator, check):
    getattr(estimator_checks, check)(type(estimator).__name__, estimator)
