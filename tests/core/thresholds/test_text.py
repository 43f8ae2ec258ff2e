"""A threshold that is copied from a page or a terminal flags the same rows."""

import numpy as np
import pytest

import rareodds as ro
from rareodds._core.thresholds.decision import decision_text
from rareodds._core.thresholds.text import threshold_text


@pytest.mark.parametrize(
    ("threshold", "text"),
    [
        (0.15, "0.15"),
        (0.1 + 0.2, "0.3"),
        (0.99933, "0.99933"),
        (0.19731449, "0.197314"),
        (0.9999993312345678, "0.999999331235"),
        (1.2345678e-9, "1.23457e-09"),
        (0.0, "0"),
        (1.0, "1"),
        (np.nextafter(1, 2), "1.0000000000000002"),
    ],
)
def test_a_threshold_has_six_digits_after_its_leading_nines(threshold, text):
    assert threshold_text(threshold) == text


@pytest.mark.parametrize("centre", [1e-7, 0.2, 0.99933, 1 - 1e-9])
@pytest.mark.parametrize("spread", [1e-3, 1e-8, 1e-15])
def test_the_printed_threshold_flags_the_same_rows_however_close_the_scores_are(centre, spread):
    rng = np.random.default_rng(0)
    noise = rng.random(500)
    p = centre + noise * spread * min(centre, 1 - centre)
    y = noise > rng.random(500)
    # A threshold that equals a score is the hardest to round.
    for rule in ("f1", p[0]):
        decision = ro.choose_threshold(y, p, rule)
        printed = float(decision_text(decision).split()[1])
        assert ((p >= printed) == (p >= decision.threshold)).all()
