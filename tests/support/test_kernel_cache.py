"""Numba's cache never stops scoring, and never holds a kernel that is out of date."""

import ast
import errno
import os
import subprocess
import sys
from pathlib import Path

import numba
import pytest

from rareodds._learners.trees import plain_trees
from rareodds._learners.trees.scorer import kernels, layout, pieces
from rareodds._support.kernel_cache import cached

from helpers import RELEASED


def halved(number):
    if number < 0:
        raise ValueError("negative")
    return number / 2


@pytest.fixture
def cache_folder(tmp_path, monkeypatch):
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))
    return tmp_path


@pytest.mark.parametrize("pattern", ["*.nbi", "*.nbc"])
@pytest.mark.parametrize("length", [0, 40])
def test_a_damaged_cache_is_written_anew(cache_folder, pattern, length):
    cached(kernels.compiled)(halved)(3)
    [path] = cache_folder.rglob(pattern)
    path.write_bytes(path.read_bytes()[:length])
    assert cached(kernels.compiled)(halved)(3) == 1.5
    later = kernels.compiled(halved, cache=True)
    assert later(3) == 1.5
    assert later.stats.cache_hits


def test_a_full_disk_stops_nothing_and_a_kernels_own_error_is_raised(cache_folder, monkeypatch):
    def no_space(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "replace", no_space)
    kernel = cached(kernels.compiled)(halved)
    assert kernel(3) == 1.5
    with pytest.raises(ValueError, match="negative"):
        kernel(-1)


def test_the_kernels_import_nothing_that_numba_would_build_into_them():
    imported = {
        alias.asname or alias.name
        for node in ast.walk(ast.parse(Path(kernels.__file__).read_text()))
        if isinstance(node, ast.Import | ast.ImportFrom)
        for alias in node.names
    }
    assert imported <= {"Any", "Array", "Callable", "Floats", "Ints", "cached", "np", "numba"}


def test_the_kernels_constants_are_those_of_the_tables():
    of_tables = vars(plain_trees) | vars(pieces) | vars(layout)
    repeated = {name for name in vars(kernels) if name.isupper() and not name.startswith("_")}
    for name in repeated - {"ARE_COMPILED"}:
        assert getattr(kernels, name) == of_tables[name], name


def test_records_and_large_jobs_score_the_same_with_the_compiler_turned_off():
    code = f"""
from pathlib import Path
from rareodds._export.model_file.reading import read_model
scoring = read_model(Path({str(RELEASED / "format-2-boosted.rareodds")!r}))[0].scoring
records = [{{"shop": f"s{{n}}", "amount": n / 9, "channel": "web"}} for n in range(100)]
before_numba = scoring.predictions(records)
assert scoring.predictions(records[1])[0] == before_numba[1]
assert (scoring.predictions(records) == before_numba).all()
"""
    environment = os.environ | {"NUMBA_DISABLE_JIT": "1"}
    subprocess.run([sys.executable, "-W", "ignore", "-c", code], check=True, env=environment)
