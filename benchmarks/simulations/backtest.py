"""Whether `backtest` recommends the policy that suits what moves, in 9 of 10 runs.

For counts, the odds of a movement are the rate.
"""

from collections import Counter
from dataclasses import dataclass

import numpy as np
import pytest
from scipy.special import expit

import rareodds as ro

pytestmark = pytest.mark.filterwarnings("ignore::rareodds._support.findings.finding.FindingWarning")

RUNS = 10
EFFECTS = np.array([1.2, 0.8, -0.6, 0.0, 0.0, 0.0])
REACH_FOR_COUNTS = 1.5


def step(at):
    return lambda share: share > at


def ramp(share):
    return share


def wave(share):
    return np.sin(2 * np.pi * share)


@dataclass(frozen=True)
class Movement:
    """How the truth moves. `course` says how far, from the share of the time that has passed."""

    policy: str
    course: object = ramp
    odds_factor: float = 1.0
    #: What is added to the effects, where the course is 1.
    effects: tuple = (0, 0, 0, 0, 0, 0)


MOVEMENTS = {
    "nothing": Movement("frozen"),
    "odds double midway": Movement("recalibrate", step(0.5), odds_factor=2),
    "odds fall steadily to a third": Movement("recalibrate", ramp, odds_factor=1 / 3),
    "odds follow a season": Movement("recalibrate", wave, odds_factor=2),
    "an effect flips midway": Movement("refit", step(0.5), effects=(0, -1.6, 0, 0, 0, 0)),
    "a new effect starts early": Movement("refit", step(0.25), effects=(0, 0, 0, 1.2, 0, 0)),
    "one effect gives way to another": Movement("refit", ramp, effects=(-1.2, 0, 0, 1.2, 0, 0)),
}


@dataclass(frozen=True)
class Setting:
    """A table, and the arguments of its backtest."""

    rows: int
    periods: int = 12
    intercept: float = -5.0
    learner: object = None
    window: float | None = None
    gap: float | None = None
    #: With customers, each has a risk of its own that no feature shows.
    customers: int | None = None
    #: Whether the outcome is a count in an exposure. The intercept is then the log of a rate.
    has_counts: bool = False
    #: The variance of a factor on each row's rate that no feature shows.
    hidden_variance: float = 0.0
    #: The mean number of events that come at a time.
    cluster_size: float = 1.0


SETTINGS = {
    # The first model has about 100 events here, and the last ten times as many.
    "small": Setting(rows=50_000),
    "large": Setting(rows=400_000, periods=8),
    "logistic": Setting(rows=100_000, learner=ro.Logistic()),
    "sliding window and gap": Setting(rows=100_000, periods=16, window=4, gap=0.5),
    "groups, common events": Setting(rows=40_000, periods=10, intercept=-3.8, customers=2000),
    "counts": Setting(rows=50_000, periods=8, intercept=-4.2, has_counts=True),
    "counts in clusters": Setting(
        rows=60_000,
        periods=8,
        intercept=-3.2,
        learner=ro.Poisson(),
        has_counts=True,
        cluster_size=3,
    ),
    "counts with hidden risks": Setting(
        rows=48_000, intercept=-3.0, has_counts=True, hidden_variance=2
    ),
    "counts with few zeros": Setting(
        rows=12_000,
        intercept=2.5,
        learner=ro.Poisson(),
        has_counts=True,
        hidden_variance=0.3,
    ),
}


def simulate(setting, movement, seed):
    """Return the arguments of a backtest."""
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((setting.rows, len(EFFECTS)))
    if setting.has_counts:
        # A rate has no ceiling, and with normal tails the counts would have no finite variance.
        X = X.clip(-REACH_FOR_COUNTS, REACH_FOR_COUNTS)
    share = rng.random(setting.rows)
    moved = movement.course(share) * (np.log(movement.odds_factor) + X @ movement.effects)
    z = setting.intercept + X @ EFFECTS + 0.5 * X[:, 0] * X[:, 4] + moved
    groups = None
    if setting.customers:
        groups = rng.integers(setting.customers, size=setting.rows)
        z += rng.normal(0, 0.8, setting.customers)[groups]
    arguments = {"X": X, "time": share * setting.periods, "groups": groups}
    if setting.has_counts:
        # The latest policies have run for half as long, which is no change of their rate.
        exposure = rng.uniform(0.1, 1, setting.rows) * (1 - share / 2)
        counts = draw_counts(setting, np.exp(z) * exposure, rng)
        return arguments | {"y": counts, "exposure": exposure}
    return arguments | {"y": rng.random(setting.rows) < expit(z)}


def draw_counts(setting, expected, rng):
    """Return counts that have these means, and vary as much as the setting says."""
    if variance := setting.hidden_variance:
        expected = expected * rng.gamma(1 / variance, variance, setting.rows)
    clusters = rng.poisson(expected / setting.cluster_size)
    return clusters + rng.poisson((setting.cluster_size - 1) * clusters)


def run(setting, movement, seed):
    return ro.backtest(
        **simulate(setting, movement, seed),
        estimator=setting.learner,
        per=1,
        window=setting.window,
        gap=setting.gap,
        n_jobs=1,
    )


MOVEMENTS_OF_COUNTS = ("nothing", "odds double midway", "an effect flips midway")
CASES = [
    (name, movement)
    for name, setting in SETTINGS.items()
    for movement in (MOVEMENTS_OF_COUNTS if setting.has_counts else MOVEMENTS)
]


@pytest.mark.parametrize(("setting", "movement"), CASES)
def test_the_recommended_policy_suits_what_moves(setting, movement):
    recommended = Counter(
        run(SETTINGS[setting], MOVEMENTS[movement], seed).recommended for seed in range(RUNS)
    )
    print(f"{setting}; {movement}: {dict(recommended)}")
    assert recommended[MOVEMENTS[movement].policy] >= 0.9 * RUNS, recommended
