"""Whether a fit that reads a file in batches is as good as one that holds the whole table."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import log_loss

import rareodds as ro

from helpers import run, simulate


@pytest.mark.parametrize(
    "flags",
    ["", "--sampling uniform", "--model forest --param n_estimators=50", "--time t --gap 100"],
)
def test_a_fit_from_a_sorted_file_is_as_good_as_one_in_memory(flags, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    X, y, _ = simulate(250_000, 0, -4)
    features = pd.DataFrame(X, columns=list("abcde"))
    table = features.assign(y=y)
    time = None
    if "--time" in flags:
        time = np.arange(len(y))
        table["t"] = time
    events_first = np.argsort(-y, kind="stable")
    table.iloc[events_first].to_parquet("t.parquet", index=False, row_group_size=5000)
    run("fit", "t.parquet", "--target", "y", "--keep", 0.1, *flags.split(), "--out", "m")

    from_file = ro.load("m")
    in_memory = ro.DownsampledClassifier(**from_file.get_params(deep=False))
    in_memory.fit(features, y, time=time)
    X_new, y_new, truth = simulate(100_000, 1, -4)
    p_from_file = from_file.predict_proba(X_new)[:, 1]
    loss_in_memory = log_loss(y_new, in_memory.predict_proba(X_new)[:, 1])
    assert log_loss(y_new, p_from_file) == pytest.approx(loss_in_memory, rel=0.01)
    assert p_from_file.mean() == pytest.approx(truth.mean(), rel=0.06)
