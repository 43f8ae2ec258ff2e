"""The compiled kernels start when the work repays them, and no heavy library starts before."""

import os
import subprocess
import sys
from functools import cache

import lightgbm as lgb
import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import rareodds as ro
from rareodds._core.labels import Labels
from rareodds._learners.adapters.lightgbm import FittedLightGBM
from rareodds._learners.average import average_of
from rareodds._learners.trees.ensemble import TreeEnsemble
from rareodds._learners.trees.scorer import start_up
from rareodds._learners.trees.scorer.sums import Method, TreeSums
from rareodds._learners.trees.tree_model import TreeModel

from helpers import RELEASED, simulate

TREES = 10
X, Y, _ = simulate(6000, 0, -2)


@cache
def users_lightgbm():
    return lgb.LGBMClassifier(n_estimators=TREES, n_jobs=1, verbosity=-1).fit(X, Y)


def new_ensemble():
    return TreeEnsemble([TreeModel(users_lightgbm().booster_.model_to_string())], [0])


@pytest.fixture
def methods(monkeypatch):
    """The methods that are chosen, in a process that seems not to have loaded the kernels."""
    monkeypatch.delitem(sys.modules, start_up.load_kernels().__name__)
    chosen, choose = [], TreeSums.choose_method

    def recording(self, rows):
        chosen.append(choose(self, rows))
        return chosen[-1]

    monkeypatch.setattr(TreeSums, "choose_method", recording)
    return chosen


def repay_after(monkeypatch, rows, trees=TREES):
    """Make the start-up cost what LightGBM takes for so many rows, so that the tests are small."""
    monkeypatch.setattr(start_up, "START_UP_SECONDS", start_up.LIGHTGBM_SECONDS * rows * trees)


def test_a_models_batches_add_up_and_count_for_no_other_model(methods, monkeypatch):
    repay_after(monkeypatch, 250)
    ensemble = new_ensemble()
    for rows in (100, 100, 100, 5):
        ensemble.output(X[:rows], threads=1)
    new_ensemble().output(X[:100], threads=1)
    assert methods == [Method.LIGHTGBM, Method.LIGHTGBM, Method.SWEEP, Method.WALK, Method.LIGHTGBM]


def test_an_announced_job_gets_the_kernels_for_its_first_batch_unless_it_is_sparse(methods):
    ensemble = new_ensemble()
    ensemble.expect_rows(10_000_000)
    ensemble.output(sparse.csr_matrix(X[:100]), threads=1)
    ensemble.output(X[:100], threads=1)
    assert methods == [Method.LIGHTGBM, Method.SWEEP]


def test_a_small_job_imports_no_lightgbm(methods, monkeypatch):
    ensemble = new_ensemble()
    monkeypatch.delitem(sys.modules, "lightgbm")
    ensemble.output(X[:100], threads=1)
    assert methods == [Method.NUMPY]


def test_once_the_kernels_are_loaded_every_model_uses_them():
    start_up.load_kernels()
    assert TreeSums(new_ensemble().models).choose_method(X[:100]) is Method.SWEEP


def test_the_pilot_gets_the_kernels_as_soon_as_it_sees_a_large_table(methods, monkeypatch):
    # Each of the two pilots scores only half of the rows, which would not repay them.
    repay_after(monkeypatch, 0.9 * len(X), trees=20)
    ro.DownsampledClassifier(ro.Logistic(), keep=0.5, random_state=0).fit(X, Y)
    # First the pilots are judged, and then they draw the sample.
    assert methods == [Method.LIGHTGBM] * 2 + [Method.SWEEP] * 2


def test_members_count_all_the_held_out_rows_together(methods, monkeypatch):
    repay_after(monkeypatch, 0.9 * len(X))
    learner = ro.BoostedTrees(TREES, early_stopping=False)
    ro.DownsampledClassifier(learner, keep=1, random_state=0).fit(X, Y)
    assert methods[0] is Method.SWEEP


@pytest.mark.parametrize(("members", "compiled"), [(1, False), (4, True)])
def test_an_average_of_a_users_lightgbms_counts_them_all(members, compiled, methods, monkeypatch):
    repay_after(monkeypatch, 3 * len(X))
    labels = Labels(np.array([0, 1]), 1)
    average_of([FittedLightGBM(users_lightgbm(), labels) for _ in range(members)]).logits(X)
    # A job that is left to the user's own estimator never reaches the tree scorer.
    assert bool(methods) is compiled


def test_the_twentieth_short_table_is_scored_as_records(methods):
    table = pd.DataFrame(X, columns=list("abcde"))
    model = ro.DownsampledClassifier(ro.BoostedTrees(TREES), keep=0.3).fit(table, Y)
    methods.clear()
    for _ in range(25):
        model.predict_proba(table[:1])
    assert methods == [Method.LIGHTGBM] * 19


def imports_after_each(*steps, **environment):
    """Run some code in a new process, and list the heavy libraries that it has after each step."""
    report = "print('imported', *sorted({'numba', 'lightgbm', 'sklearn'} & set(sys.modules)))"
    code = "import sys\n" + "".join(f"{step}\n{report}\n" for step in steps)
    output = subprocess.check_output(
        [sys.executable, "-c", code], text=True, env=os.environ | environment
    )
    return [line.split()[1:] for line in output.splitlines() if line.startswith("imported")]


def test_scoring_a_file_imports_only_what_repays_it():
    table = pd.DataFrame(X, columns=list("abcde"))
    model = ro.DownsampledClassifier(keep=0.3, random_state=0).fit(table, Y)
    ro.save(model, "m")
    files = {"small": table[:300], "large": pd.concat([table] * 10)}
    steps = []
    for name, rows in files.items():
        rows.to_parquet(f"{name}.parquet", index=False)
        steps.append(f"""
from rareodds.cli import main
sys.argv = "rareodds predict m {name}.parquet --out {name}-scores.parquet".split()
try:
    main()
except SystemExit as stop:
    assert not stop.code
""")
    assert imports_after_each(*steps) == [[], ["numba"]]
    for name, rows in files.items():
        p = pd.read_parquet(f"{name}-scores.parquet")["probability"]
        np.testing.assert_array_equal(p, model.predict_proba(rows)[:, 1])


def test_a_loaded_model_needs_no_lightgbm_a_small_fit_no_numba_and_a_record_no_cache():
    ro.save(ro.DownsampledClassifier(keep=0.3, random_state=0).fit(X, Y), "m")
    load = "import numpy as np, rareodds as ro; ro.load('m').predict(np.eye(5))"
    fit = """
X = np.random.rand(3000, 3)
model = ro.DownsampledClassifier().fit(X, X[:, 0] > 0.9)
model.predict(X)
ro.save(model, "small")
"""
    score_record = f"""
model = ro.load({str(RELEASED / "format-2-boosted.rareodds")!r})
assert 0 < model.predict_proba({{"shop": "s1", "amount": 1, "channel": "web"}})[0, 1] < 1
"""
    # Numba is told to cache only in a folder of the user's choice, and none is chosen.
    no_cache = {"NUMBA_CACHE_LOCATOR_CLASSES": "UserProvidedCacheLocator", "NUMBA_CACHE_DIR": ""}
    imports = imports_after_each(load, fit, score_record, **no_cache)
    assert imports == [["sklearn"], ["lightgbm", "sklearn"], ["lightgbm", "numba", "sklearn"]]
