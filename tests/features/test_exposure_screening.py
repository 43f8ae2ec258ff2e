"""The findings about a feature that is an exposure, or follows from one."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from rareodds._core.rows import Rows
from rareodds._features.screening import screen
from rareodds._learners.registry import as_learner

RNG = np.random.default_rng(0)
# As in real tables, most policies run for the whole year.
YEARS = np.minimum(RNG.uniform(0.02, 3, 600), 1).round(3)
LABELS = Rows(np.arange(600) % 10 == 0)


def warned_of(columns, exposure=None):
    """Return the names of the columns that get a finding about an exposure."""
    X, rows = pd.DataFrame(columns), LABELS
    if exposure is not None:
        rows = replace(rows, count=rows.outcome, exposure=exposure)
    findings = screen(X, rows, as_learner(None).schema(X, rows.y))
    about_exposure = [finding for finding in findings if finding.code == "exposure_as_feature"]
    return [finding.message.split("'")[1] for finding in about_exposure]


@pytest.mark.parametrize("exposure", [None, np.ones(600)], ids=["classifier", "no exposure"])
def test_a_feature_that_is_named_like_an_exposure_is_pointed_out(exposure):
    exposures = ["Exposure", "expo", "person_years", "Policy Years", "timeAtRisk", "exposure_days"]
    others = ["duration", "years", "years_at_address", "credit_exposure", "export", "exposure_usd"]
    assert warned_of(dict.fromkeys(exposures + others, YEARS), exposure) == exposures


def test_money_and_a_yes_or_no_are_no_lengths_of_time():
    assert warned_of({"exposure": YEARS * 25_000, "expo": (YEARS < 1) * 1}) == []


def test_a_model_of_counts_is_warned_of_transforms_of_its_exposure():
    transforms = {"log": np.log(YEARS), "days": (YEARS * 365).round(), "unearned": 1 - YEARS}
    others = {"age": 40 * YEARS + RNG.normal(0, 5, 600), "exposure": RNG.random(600)}
    assert warned_of(transforms | others, YEARS) == list(transforms)
