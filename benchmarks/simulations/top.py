"""Whether the intervals of the top K hold the truth, over many samples of known populations.

The truth is the mean over all the runs of the figure on all the rows. -s prints the shares.
"""

import numpy as np
import pytest
from scipy.special import expit

from rareodds._core.rows import Rows
from rareodds._workflows.evaluation.comparison import top_differences
from rareodds._workflows.evaluation.top import TopRequest

RUNS = 400
DAYS = 10
ROWS_PER_DAY = 2000
CARDS = 1500
# K, the keep rate, and whether the cards compete, whose risk lasts through all the days.
CASES = {
    "rows": (50, 1, False),
    "few alerts": (5, 1, False),
    "short periods": (2500, 1, False),
    "sample": (100, 0.2, False),
    "cards": (50, 1, True),
}


def one_run(rng, k, keep_rate, by_card):
    """Return the truth's figures, and the estimates with their intervals."""
    rows = DAYS * ROWS_PER_DAY
    time = (np.arange(rows) // ROWS_PER_DAY) * 86_400.0
    card = rng.integers(CARDS, size=rows) if by_card else None
    z = (
        rng.normal(-6, 2.5, CARDS)[card] + rng.normal(0, 1, rows)
        if by_card
        else rng.normal(-6, 2.7, rows)
    )
    y = rng.random(rows) < expit(z)
    p_of = {"noisy": expit(z + rng.normal(0, 1.5, rows)), "true": expit(z)}

    def judge(kept, rate):
        kept_rows = Rows(y[kept], keep_rate=rate, time=time[kept], dated=True)
        request = TopRequest.read(k, "day", card, kept_rows)
        kept_p = {name: p[kept] for name, p in p_of.items()}
        top = request.measure(kept_p["true"])
        difference, _ = top_differences(request, kept_p, [("noisy", "true")])
        return {
            "precision": (top.precision, *top.intervals["precision"]),
            "recall": (top.recall, *top.intervals["recall"]),
            "one day": (top.periods[0].precision, *top.periods[0].intervals["precision"]),
            "difference": (difference.difference, *difference.interval),
        }

    on_all = judge(np.ones(rows, bool), 1.0)
    return on_all, on_all if keep_rate == 1 else judge(
        y | (rng.random(rows) < keep_rate), keep_rate
    )


@pytest.mark.parametrize("case", CASES)
def test_the_intervals_of_the_top_hold_the_truth(case):
    rng = np.random.default_rng(0)
    runs = [one_run(rng, *CASES[case]) for _ in range(RUNS)]
    held = {}
    for name in runs[0][0]:
        truth = np.mean([on_all[name][0] for on_all, _ in runs])
        value, low, high = np.array([estimates[name] for _, estimates in runs]).T
        held[name] = np.mean((low <= truth) & (truth <= high))
        print(f"{case}, {name}: truth {truth:.4f}, mean {value.mean():.4f}, held {held[name]:.1%}")
    # In 400 runs, a share of 95% has a standard error of 1.1%.
    assert min(held.values()) > 0.91
