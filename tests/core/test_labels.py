"""Arrays and files read labels in one way."""

import numpy as np
import pandas as pd
import pytest

import rareodds as ro
from rareodds._core.labels import read_labels

from helpers import run

SCORES = [0.9, 0.8, 0.3, 0.2, 0.1]


def from_file(labels, code=0):
    pd.DataFrame({"y": labels, "p": SCORES}).to_csv("t.csv", index=False)
    return run("evaluate", "t.csv", "--target", "y", "--score", "p", "--json", code=code)


@pytest.mark.usefixtures("blank_figures")
@pytest.mark.parametrize(
    ("labels", "events"),
    [
        (["Fraud", " fraud", "ok", "OK", "'ok'"], 2),
        (["1", "1.0", "1", "0", "0.00"], 3),
        (["+1", "+1", "+1", "-1", "-1"], 3),
        (["true", "True", "TRUE", "false", "false"], 3),
    ],
)
def test_the_spellings_of_a_label_are_one_class(labels, events):
    for y in (labels, np.array(labels, object), pd.Series(labels, dtype="category")):
        assert read_labels(y)[0].tolist() == [row < events for row in range(5)]
    assert from_file(labels).json["counts"]["positives"] == events


@pytest.mark.parametrize("mark", ["NA", "n/a", "?", "null", " "])
def test_a_mark_for_a_missing_value_is_no_class(mark):
    labels = ["yes", "yes", mark, mark, mark]
    with pytest.raises(ValueError, match=r"3 labels empty.* row 3"):
        ro.evaluate(labels, SCORES)
    assert "3 labels empty" in from_file(labels, code=2).err


def test_the_classes_keep_their_type_and_their_commonest_spelling():
    _, labels = read_labels(np.array(["ok", "OK", "ok", "fraud"]), pos_label="FRAUD")
    assert (labels.classes.tolist(), labels.positive) == (["fraud", "ok"], "fraud")
    assert labels.events_in(["Fraud", "ok", "fraud "]).tolist() == [True, False, True]
    assert read_labels(np.array([0.0, 1.0], np.float32))[1].classes.dtype == np.float32


def test_labels_that_differ_only_in_letter_case_are_refused_with_that_reason():
    with pytest.raises(ValueError, match=r"one class only .'a', 'A'., since letter case"):
        read_labels(["a", "a", "A"])
