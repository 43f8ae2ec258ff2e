"""Temporary files are private, go away, and are named when their folder takes none."""

import bz2
import os
import shutil
import signal
import stat
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

from rareodds._files import spool
from rareodds._files.table import open_table
from rareodds._files.writing.atomic import file_aside, files_aside
from rareodds._support import temporary

from helpers import run, spawn

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX modes and signals")

CSV = "x,shop,y\n" + "".join(f"{n / 8},s{n % 7},{int(n % 10 == 0)}\n" for n in range(2000))
SAMPLE = ("--target", "y", "--keep", "0.5", "--out", "o.csv")


@pytest.fixture(autouse=True)
def folder(monkeypatch):
    """The temporary folder, beside a table and an earlier output."""
    Path("t.csv").write_text(CSV)
    Path("t.bz2").write_bytes(bz2.compress(CSV.encode()))
    Path("o.csv").write_text("earlier")
    (folder := Path("temporary").absolute()).mkdir()
    monkeypatch.setenv("TMPDIR", str(folder))
    return folder


def mode_of(path):
    return stat.S_IMODE(path.stat().st_mode)


def test_an_output_is_private_until_it_is_whole():
    Path("o.csv").chmod(0o640)
    for name, mode in (("o.csv", 0o640), ("new.csv", mode_of(Path("t.csv")))):
        with file_aside(Path(name)) as part:
            assert mode_of(part) == 0o600
        assert mode_of(Path(name)) == mode
    with files_aside(Path("report"), []) as part:
        assert mode_of(part) == 0o700


def test_a_copy_that_needs_a_name_is_private_and_goes_after_an_error(folder, monkeypatch):
    monkeypatch.setattr(temporary, "_MOST_UNNAMED_FILES", 0)
    with pytest.raises(KeyError), open_table("t.bz2"):
        raise KeyError(modes := list(map(mode_of, folder.iterdir())))
    assert (modes, list(folder.iterdir())) == ([0o700], [])


@pytest.mark.parametrize("name", ["SIGTERM", "SIGKILL"])
def test_the_copy_of_standard_input_goes_with_the_process(folder, name):
    process = spawn("sample", "-", *SAMPLE, stdin=subprocess.PIPE)
    # No pipe holds this much, so the copy has begun once it is written.
    process.stdin.write(CSV.encode() * 100)
    process.send_signal(getattr(signal, name))
    message = process.communicate()[1].decode()
    if name == "SIGTERM":
        assert process.returncode == 143
        assert "interrupted by SIGTERM. No earlier output was changed" in message
    if name == "SIGTERM" or sys.platform == "linux":
        assert not list(folder.iterdir())
    assert Path("o.csv").read_text() == "earlier"


@pytest.fixture
def small_files_only():
    """Make each write fail that takes a file past 1,000 bytes, as a full disk would."""
    import resource

    before = resource.getrlimit(resource.RLIMIT_FSIZE)

    def run_limited(*arguments, **options):
        resource.setrlimit(resource.RLIMIT_FSIZE, (1000, before[1]))
        try:
            return run(*arguments, **options)
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, before)

    return run_limited


@pytest.mark.parametrize("name", ["-", "t.bz2"])
def test_a_full_or_missing_folder_is_named(folder, small_files_only, name):
    full = small_files_only("sample", name, *SAMPLE, stdin=CSV, code=2).err
    assert f"The temporary folder {folder} is full" in full
    folder.rmdir()
    missing = run("sample", name, *SAMPLE, stdin=CSV, code=2).err
    assert f"The temporary folder {folder} can't be used" in missing
    assert "TMPDIR" in full and "TMPDIR" in missing
    assert Path("o.csv").read_text() == "earlier"


def test_a_full_output_disk_is_not_blamed_on_the_folder(small_files_only):
    message = small_files_only("sample", "t.csv", *SAMPLE, code=2).err
    assert "Free some space" in message and "TMPDIR" not in message
    assert Path("o.csv").read_text() == "earlier"
    assert sorted(os.listdir()) == ["o.csv", "t.bz2", "t.csv", "temporary"]  # noqa: PTH208


@pytest.mark.parametrize("fault", ["little room", "missing"])
def test_cells_that_cannot_be_kept_are_parsed_again_with_the_same_result(
    folder, monkeypatch, fault
):
    monkeypatch.setattr(spool, "_BYTES_IN_MEMORY", 100)
    assert "parses them again" not in run("sample", "t.csv", *SAMPLE).err
    expected = Path("o.csv").read_text()
    Path("o.csv").unlink()
    if fault == "missing":
        folder.rmdir()
    else:
        monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=1000))
    assert "parses them again" in run("sample", "t.csv", *SAMPLE).err
    assert Path("o.csv").read_text() == expected
