"""Names that can be told apart, legends that hide nothing, and axes that end where they should."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import rareodds as ro
from rareodds.plots._names import on_lines, told_apart, width_of

from helpers import simulate

NAMES_ALIKE = [
    ["NumberOfTime30-59DaysPastDueNotWorse", "NumberOfTime60-89DaysPastDueNotWorse"],
    [f"amount_of_the_payment_in_the_last_{days}_days_by_this_card" for days in (1, 7, 70)],
    [f"過去九十日間における{place}加盟店でのカード利用金額の合計" for place in ("海外", "国内")],
    [f"{'x' * 40}{first}{'y' * 40}{second}{'z' * 40}" for first in "ab" for second in "ab"],
    ["x" * 80, "x" * 81, "x"],
]


@pytest.mark.parametrize("names", NAMES_ALIKE)
@pytest.mark.parametrize("length", [16, 28])
def test_shortened_names_fit_and_still_differ(names, length):
    short = told_apart(names, length)
    assert len(set(short)) == len(names)
    assert max(map(width_of, short)) <= length
    for label in on_lines(names, length, 2):
        assert len(label.splitlines()) <= 2
        assert max(map(width_of, label.splitlines())) <= length


def test_a_long_name_is_broken_between_its_words_and_a_short_one_is_left_alone():
    names = ["NumberOfTime30-59DaysPastDueNotWorse", "age"]
    assert on_lines(names, 26, 2) == ["NumberOfTime30-59Days\nPastDueNotWorse", "age"]


@pytest.fixture(scope="module")
def monitoring():
    X, _, _ = simulate(2000, 0)
    # The rule is so sharp that the precision is near 100%.
    y = X[:, 0] + 0.02 * X[:, 1] > 1
    table = pd.DataFrame(X[:, :2], columns=NAMES_ALIKE[0])
    model = ro.DownsampledClassifier(ro.Logistic(), keep=0.5, random_state=0).fit(table, y)
    return ro.monitor(model, table, y, time=np.arange(2000) // 500)


def test_the_legend_of_the_drift_lies_below_the_drawing(monitoring):
    figure = ro.plots.trend(monitoring, metric="psi")
    figure.draw_without_rendering()
    (ax,) = figure.axes
    legend = ax.get_legend()
    assert legend.get_window_extent().y0 >= 0
    assert legend.get_window_extent().y1 <= ax.xaxis.label.get_window_extent().y0
    assert set(NAMES_ALIKE[0]) < {text.get_text() for text in legend.get_texts()}


def test_the_figures_of_drift_call_a_column_by_its_title(monitoring):
    column = NAMES_ALIKE[0][0]
    titled = replace(monitoring, titles={column: "A month late"})
    assert ro.plots.drift(titled, name=column).axes[0].get_title("right") == "A month late"
    legend = ro.plots.trend(titled, metric="psi").axes[0].get_legend()
    assert "A month late" in [text.get_text() for text in legend.get_texts()]


def test_the_axis_of_precision_ends_at_100_percent(monitoring):
    _, top = ro.plots.trend(monitoring, metric="precision").axes[0].get_ylim()
    assert 1 <= top <= 1.02


def test_a_decision_curve_ends_soon_after_the_benefit_does():
    rng = np.random.default_rng(0)
    p = rng.uniform(0, 0.05, 20_000)
    _, right = ro.plots.net_benefit(ro.evaluate(rng.random(20_000) < p, p)).axes[0].get_xlim()
    assert 0.04 < right < 0.08


def test_a_sweep_says_if_it_tried_nothing_smaller_and_has_a_tick_for_its_answer():
    X, y, _ = simulate(4000, 0, intercept=-3.5)
    options = {"repeats": 1, "random_state": 0}
    result = ro.sweep(X, y, ro.Logistic(), keep=[0.13], tolerance=1, **options)
    assert "No smaller keep rate was tried" in result.conclusion
    assert "smallest" not in result.conclusion
    ticks = ro.plots.sweep(result).axes[0].get_xticklabels()
    assert [tick.get_text() for tick in ticks] == ["13%", "100%"]
