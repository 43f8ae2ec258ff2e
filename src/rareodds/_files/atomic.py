"""Writing aside and renaming, so that no failure leaves half a file in place of a whole one."""

import os
import secrets
import shutil
import signal
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from rareodds._core.errors import InputError


def _sync(path: Path) -> None:
    with path.open("rb+") as file:
        os.fsync(file.fileno())


@contextmanager
def file_aside(path: Path) -> Iterator[Path]:
    """A path to write to, which replaces `path` only if the block ends well."""
    if path.is_dir():
        raise InputError(f"{path} is a folder.", "Give the name of a file.")
    if path.exists() and not path.is_file():
        # A pipe or a device, such as /dev/stdout, must not be replaced.
        yield path
        return
    target = path.resolve()
    target.parent.mkdir(parents=True, exist_ok=True)
    aside = target.with_name(f".{target.name[:100]}.{secrets.token_hex(4)}.part")
    try:
        aside.touch()
        if target.exists():
            shutil.copymode(target, aside)
        yield aside
        _sync(aside)
        aside.replace(target)
    finally:
        aside.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    """Write UTF-8 text."""
    with file_aside(path) as aside:
        aside.write_text(text, encoding="utf-8")


@contextmanager
def files_aside(folder: Path, stale: Iterable[Path]) -> Iterator[Path]:
    """A scratch folder whose files move into `folder` together, once all are written."""
    new = not folder.exists()
    aside = folder / f".{secrets.token_hex(4)}.part"
    aside.mkdir(parents=True)
    try:
        yield aside
        moves = {f: folder / f.relative_to(aside) for f in aside.rglob("*") if f.is_file()}
        for file, target in moves.items():
            _sync(file)
            target.parent.mkdir(exist_ok=True)
            if target.is_dir():
                raise InputError(f"{target} is a folder.", "Move it, or write somewhere else.")
        with _undisturbed():
            for file, target in moves.items():
                file.replace(target)
            for path in set(stale) - set(moves.values()):
                path.unlink(missing_ok=True)
    finally:
        shutil.rmtree(aside, ignore_errors=True)
        if new:
            with suppress(OSError):
                folder.rmdir()


@contextmanager
def _undisturbed() -> Iterator[None]:
    """Ignore Ctrl-C for the moment that the renames take."""
    main = threading.current_thread() is threading.main_thread()
    numbers = (signal.SIGINT, signal.SIGTERM) if main else ()
    before = {number: signal.signal(number, signal.SIG_IGN) for number in numbers}
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


def refuse_overwriting(outputs: Iterable[Path], inputs: Iterable[Path]) -> None:
    """Refuse an output that is an input under whatever name, or that would join an input folder."""
    sources = [path for path in inputs if path.exists()]
    suffixes = {path.suffix for path in sources if path.is_file()}
    for output in outputs:
        for source in sources:
            same = output.exists() and output.samefile(source)
            joins = output.suffix in suffixes and source.resolve() in output.resolve().parents
            if same or joins:
                raise InputError(
                    f"The output {output} would {'overwrite' if same else 'become part of'} the "
                    f"input {source}.",
                    "Give the output another name.",
                )
