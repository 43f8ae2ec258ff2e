"""The figures by themselves. The tests of the pages draw them with hostile and degenerate data."""

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

import rareodds as ro
from rareodds.plots._scales import set_percent_scale

from helpers import simulate

# The other figures are drawn from a study.
RESULT_KINDS = {
    "sweep": "sweep",
    "effect": "model",
    "importances": "model",
    "drift": "monitoring",
    "trend": "monitoring",
    "ageing": "backtest",
    "through_time": "backtest",
    "actual_expected": "counts",
    "double_lift": "counts",
    "lorenz": "counts",
}


@pytest.fixture(scope="module")
def results():
    X, y, _ = simulate(4000, 0, intercept=-3.5)
    by = pd.Series(np.where(X[:, 3] > 0, "$0_$10", "more"), name="band")
    model = ro.DownsampledClassifier(ro.Logistic(), keep=0.3, random_state=0).fit(X, y)
    return {
        "counts": ro.evaluate_counts(
            y, {"flat": np.full(len(y), y.mean()), "model": model.predict_proba(X)[:, 1]}
        ),
        "study": ro.study(X, y, ro.Logistic(), keep=0.3, by=by, random_state=0),
        "sweep": ro.sweep(X, y, ro.Logistic(), keep=[0.3], repeats=1, random_state=0),
        "model": ro.model_report(model, X, y, by=by),
        "monitoring": ro.monitor(model, X, y, time=np.arange(len(y)) // 1000),
        "backtest": ro.backtest(X, y, ro.Logistic(), time=np.arange(len(y)), per=500, start=2000),
    }


@pytest.mark.parametrize("name", ro.plots.__all__)
def test_every_figure_draws_on_the_axes_that_it_is_given(results, name):
    result = results[RESULT_KINDS.get(name, "study")]
    ax = Figure().add_subplot()
    assert getattr(ro.plots, name)(result, ax) is ax.figure
    assert ax.has_data()


def test_segments_are_named_by_their_column_and_dollars_are_no_formula(results):
    ax = Figure().add_subplot()
    ro.plots.segments(results["model"].evaluation, ax).draw_without_rendering()
    assert [label.get_parse_math() for label in ax.get_yticklabels()] == [False, False]
    assert ax.get_ylabel() == "band"


def test_showing_a_figure_in_a_notebook_leaves_it_as_it_was(results):
    figure = ro.plots.lift(results["study"])
    canvas, dpi = figure.canvas, figure.dpi
    assert "<svg" in figure._repr_svg_()
    assert figure.canvas is canvas
    assert figure.dpi == dpi


def test_the_ticks_of_keep_rates_do_not_crowd_at_the_top():
    ax = Figure().subplots()
    set_percent_scale(ax, "x", "log", 0.03 / 1.3, 1.3)
    assert ax.get_xticks().tolist() == pytest.approx([0.05, 0.1, 0.2, 0.5, 1])
