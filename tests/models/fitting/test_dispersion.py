"""The dispersion by which a fit says that counts are overdispersed."""

import numpy as np
import pytest

from rareodds._core.rows import Rows
from rareodds._models.fitting.dispersion import _dispersion


def test_its_standard_error_is_its_spread_over_tables_whose_level_was_fitted():
    counts = np.random.default_rng(0).poisson(0.05, (100, 20_000)).astype(float)
    ones = np.ones(20_000)
    results = [
        _dispersion(Rows(count > 0, count=count, exposure=ones), count.mean() * ones)
        for count in counts
    ]
    spread = np.std([result.log_ratio for result in results])
    assert np.mean([result.standard_error for result in results]) == pytest.approx(spread, rel=0.2)
