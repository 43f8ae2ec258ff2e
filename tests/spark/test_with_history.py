"""A fit and a score in Spark know the columns of a history."""

import numpy as np
import pandas as pd
import pytest

import rareodds as ro
from rareodds._models.estimators.base import model_of


def test_a_fit_takes_the_time_and_the_gap_and_leaves_out_the_ids(spark):
    import rareodds.spark

    rng = np.random.default_rng(0)
    raw = pd.DataFrame({"day": np.arange(1000) / 10, "card": rng.integers(50, size=1000)})
    y = (rng.random(1000) < 0.1).astype(int)
    rows = ro.History("card", "day", gap=2, windows=[1]).add(raw, y).assign(y=y, id=range(1000))
    frame = spark.createDataFrame(rows)
    model = rareodds.spark.fit(frame, ro.BoostedTrees(2), target="y", id="id", random_state=0)
    fitted = model_of(model)
    assert (fitted.roles.time, fitted.roles.gap, fitted.training.facts.rows) == ("day", "2", 980)
    assert not {"day", "card"} & set(fitted.scoring.schema.names)
    with pytest.raises(ValueError, match="have no history"):
        rareodds.spark.predict(frame.select("day", "card"), model)
