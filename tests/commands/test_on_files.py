"""What the commands do to files, called from Python."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import rareodds as ro
from rareodds._commands.features import LearningOptions
from rareodds._commands.fit import fit_file
from rareodds._commands.predict import predict_file
from rareodds._commands.sample import SampleOptions, sample_file
from rareodds._files.data_file import DataFile
from rareodds._files.options import Roles
from rareodds._files.writing.output import Output

from helpers import two_groups


def test_a_file_is_sampled_fitted_and_scored_and_nothing_is_printed(capsys):
    X, y = two_groups()
    table = pd.DataFrame({"x": np.tile(X[:, 0], 10), "y": np.tile(y, 10)})
    table.to_csv("all.csv", index=False)

    drawn = sample_file(DataFile("all.csv"), SampleOptions(Roles("y"), "0.5"), Output("half.csv"))
    roles = Roles("y", keep_rate="keep_rate")
    fitted = fit_file(DataFile("half.csv"), roles, LearningOptions(), Path("m"), 0.05, keep=0.5)
    scored = predict_file(Path("m"), DataFile("all.csv"), Output("p.csv"))

    assert (drawn.positives, fitted.rows) == (1100, drawn.rows_written)
    assert ro.load("m").keep_rate_ == pytest.approx(0.25, rel=1e-3)
    assert (scored.rows, scored.flagged) == (20_000, 10_000)
    rates = pd.read_csv("p.csv").groupby("x")["probability"].mean()
    assert rates.tolist() == pytest.approx([0.01, 0.10], rel=0.2)
    assert capsys.readouterr() == ("", "")
