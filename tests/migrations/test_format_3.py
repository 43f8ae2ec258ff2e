"""The model files and pickles of format 3 keep their predictions."""

import json

import joblib
import numpy as np
import pandas as pd
import pytest

import rareodds as ro

from helpers import RELEASED

RECORDED = json.loads((RELEASED / "format-3.json").read_text())
ROWS = pd.DataFrame(RECORDED["rows"]).astype({"opened": "datetime64[s]"})


@pytest.mark.parametrize("name", RECORDED["models"])
@pytest.mark.filterwarnings(
    "ignore:.*never saw", "ignore::sklearn.exceptions.InconsistentVersionWarning"
)
def test_a_stored_model_predicts_what_it_did(name):
    from_file = ro.load(RELEASED / f"format-3-{name}.rareodds")
    from_pickle = joblib.load(RELEASED / f"pickle-3-{name}.joblib")
    for model in (from_file, from_pickle):
        predict = getattr(model, "predict_proba", model.predict)
        np.testing.assert_allclose(predict(ROWS), RECORDED["models"][name], rtol=1e-12)
