"""How often `monitor` warns of a count model when nothing has changed, and when something has.

Each run fits a model of its own. With ``-s``, the tests print what they counted.
"""

from collections import Counter

import numpy as np
import pytest

import rareodds as ro

from helpers import simulate_policies, warnings_of

RUNS = 20
MONTHS = 6
#: How the counts vary: as Poisson's, in clusters of three, by each row's hidden risk, or by that of
#: a customer with ten rows. "sampled" are clusters, in rows that keep a tenth of the zeros.
KINDS = ["poisson", "clustered", "hidden risks", "groups", "sampled"]


def policies(rows, seed, kind, level=1.0):
    """Return a table, and the arguments that describe its rows."""
    clustered = kind in ("clustered", "sampled")
    X, claims, rate = simulate_policies(rows, seed, 2 * level, clustered)
    rng = np.random.default_rng([seed, 1])
    customer = np.arange(rows) // (10 if kind == "groups" else 1)
    if kind in ("hidden risks", "groups"):
        risk = rng.gamma(0.1, 10, rows)[customer]
        claims = rng.poisson(risk * rate * X["years"])
    table = X.assign(claims=claims, customer=customer, month=customer % MONTHS)
    if kind == "sampled":
        return table[(claims > 0) | (rng.random(rows) < 0.1)], {"keep_rate": 0.1}
    return table, {"groups": table["customer"]} if kind == "groups" else {}


@pytest.fixture(scope="module", params=KINDS)
def fits(request):
    models = []
    for seed in range(RUNS):
        table, arguments = policies(60_000, seed, request.param)
        X = table[["age", "power", "zone"]]
        model = ro.DownsampledRegressor(random_state=seed)
        models.append(model.fit(X, table["claims"], table["years"], **arguments))
    return request.param, models


def results_of(fits, rows, level=1.0, change=lambda table: table):
    kind, models = fits
    for seed, model in enumerate(models, start=rows):
        table, arguments = policies(rows, seed, kind, level)
        yield ro.monitor(model, change(table), time="month", **arguments)


def test_false_alarms_are_rare_and_intervals_cover(fits):
    warned, covered = [], []
    for rows in (2000, 20_000, 120_000):
        for result in results_of(fits, rows):
            warned += warnings_of(result)[:1]
            for period in result.periods:
                low, high = period.expected.intervals["events"]
                covered.append(low <= period.outcomes.events <= high)
    print(f"\n{fits[0]}: warned of {warned} in {3 * RUNS} runs; covered {np.mean(covered):.3f}")
    assert len(warned) <= 3
    assert np.mean(covered) >= 0.9


def test_changes_are_found_and_named(fits):
    def in_days(table):
        return table.assign(years=table["years"] * np.where(table["month"] == MONTHS - 1, 365, 1))

    def with_other_ages(table):
        return table.assign(age=98 - table["age"])

    changes = {
        "rates x1.2": ("base_rate", 0, results_of(fits, 60_000, level=1.2)),
        "rates x1.5": ("base_rate", 0.8, results_of(fits, 60_000, level=1.5)),
        "ages reversed": ("relation", 0.8, results_of(fits, 60_000, change=with_other_ages)),
        "last month in days": ("exposure", 1, results_of(fits, 60_000, change=in_days)),
    }
    for name, (truth, least_share, results) in changes.items():
        verdicts = Counter(result.change for result in results)
        print(f"\n{fits[0]}, {name}: {dict(verdicts)}", end="")
        assert verdicts[truth] >= least_share * RUNS, name
