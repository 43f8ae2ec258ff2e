"""scikit-learn's checks of a `Blend`, whose many small fits take too long for `make test`."""

from sklearn.utils.estimator_checks import parametrize_with_checks

import rareodds as ro

EXCUSED = {
    f"check_sample_weight_equivalence_on_{kind}_data": "A weighted row goes into a fold as one."
    for kind in ("dense", "sparse")
}


@parametrize_with_checks(
    [ro.Blend(max_depth=1, n_jobs=1)], expected_failed_checks=lambda _: EXCUSED
)
def test_estimator_checks(estimator, check):
    check(estimator)
