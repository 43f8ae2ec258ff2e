import pytest

import rareodds as ro


@pytest.mark.parametrize("metric", ["neg_log_loss", "brier_score", "neg_brier_score"])
def test_a_metric_has_one_spelling_and_the_error_lists_it(metric):
    with pytest.raises(ValueError, match=r"log_loss.*\bbrier\b"):
        ro.scorer(metric)
