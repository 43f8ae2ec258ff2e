"""The figure of a column's effect."""

from dataclasses import replace

import numpy as np
import pytest

import rareodds as ro
from rareodds._workflows.explanation.drivers import Driver, Effect, with_titles

from helpers import two_groups


@pytest.fixture(scope="module")
def report():
    X, y = two_groups()
    return ro.model_report(ro.Logistic().fit(X, y), X, y)


def driver(name, *contributions):
    effects = (Effect(str(code), 0.1, each) for code, each in enumerate(contributions))
    return Driver(name, 0.5, tuple(effects))


def test_a_wild_factor_gets_an_arrow_and_leaves_the_scale_to_the_others(report):
    wild = driver("late", np.log(0.5), np.log(350), 900, -25)
    report = replace(report, drivers=(wild, driver("age", np.log(2))))
    late, age = (ro.plots.effect(report, name=name).axes[0] for name in ("late", "age"))
    assert late.get_xlim() == age.get_xlim() == pytest.approx((0.5 / 1.2, 2 * 1.2))
    assert [text.get_text() for text in late.texts] == ["350", "over 10,000", "under 0.0001"]
    np.testing.assert_allclose(late.collections[-1].get_offsets(), [[0.5, 0]])
    assert not age.texts


def test_the_figure_is_named_by_the_columns_title(report):
    report = replace(report, drivers=with_titles(report.drivers, {"x0": "$ paid in $"}))
    assert ro.plots.effect(report, name="x0").axes[0].get_title("right") == "$ paid in $"


def test_a_range_of_whole_numbers_is_named_by_the_numbers_that_it_holds():
    rng = np.random.default_rng(0)
    lines = rng.geometric(0.25, 2000) - 1
    X, y = lines[:, None], rng.random(2000) < 0.05 + 0.01 * lines
    effects = ro.model_report(ro.Logistic().fit(X, y), X, y).drivers[0].effects
    assert [effect.values for effect in effects[:3]] == ["0", "1", "2"]
    assert any(" to " in effect.values for effect in effects)
    for effect in effects[:-1]:
        first, _, last = effect.values.partition(" to ")
        is_inside = (lines >= int(first)) & (lines <= int(last or first))
        assert effect.share == pytest.approx(is_inside.mean())
