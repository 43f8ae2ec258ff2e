"""Writing to a temporary name and renaming, so that no failure leaves half a file behind."""

import os
import secrets
import shutil
import signal
import stat
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from rareodds._support.errors import InputError

# A temporary name holds this much of the real one, to stay within a file system's limit.
_NAME_CHARACTERS = 100


def _flush_to_disk(path: Path) -> None:
    with path.open("rb+") as file:
        os.fsync(file.fileno())


def _mode_of_output(target: Path, unused_name: Path) -> int:
    """Return the permissions of the file that is replaced, or else those of a new file there."""
    if target.exists():
        return stat.S_IMODE(target.stat().st_mode)
    unused_name.touch()
    mode = stat.S_IMODE(unused_name.stat().st_mode)
    unused_name.unlink()
    return mode


@contextmanager
def file_aside(path: Path) -> Iterator[Path]:
    """Yield a temporary path to write to, which replaces `path` only if the block succeeds."""
    if path.is_dir():
        raise InputError(f"{path} is a folder.", "Give the name of a file.")
    if path.exists() and not path.is_file():
        # A pipe or a device, such as /dev/stdout, must not be replaced.
        yield path
        return
    target = path.resolve()
    target.parent.mkdir(parents=True, exist_ok=True)
    temporary = target.with_name(f".{target.name[:_NAME_CHARACTERS]}.{secrets.token_hex(4)}.part")
    try:
        mode = _mode_of_output(target, temporary)
        # Until it is whole, the file is its owner's alone. A read-only output stays protected.
        temporary.touch(mode & stat.S_IRWXU, exist_ok=False)
        yield temporary
        _flush_to_disk(temporary)
        # Some file systems, such as FAT, keep no permissions.
        with suppress(OSError):
            temporary.chmod(mode)
        temporary.replace(target)
    finally:
        temporary.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    """Write UTF-8 text, so that the file is either whole or unchanged."""
    with file_aside(path) as temporary:
        temporary.write_text(text, encoding="utf-8")


@contextmanager
def files_aside(folder: Path, stale: Iterable[Path]) -> Iterator[Path]:
    """Yield a temporary folder, whose files move into `folder` together once all are written.

    The `stale` files are removed at that moment, unless a new file has replaced them.
    """
    folder_is_new = not folder.exists()
    temporary = folder / f".{secrets.token_hex(4)}.part"
    temporary.mkdir(stat.S_IRWXU, parents=True)
    try:
        yield temporary
        files = [path for path in temporary.rglob("*") if path.is_file()]
        targets = {file: folder / file.relative_to(temporary) for file in files}
        # Whatever can fail is done before the first file moves.
        for file, target in targets.items():
            _flush_to_disk(file)
            target.parent.mkdir(exist_ok=True)
            if target.is_dir():
                raise InputError(f"{target} is a folder.", "Move it, or write somewhere else.")
        with _ignoring_interrupts():
            for file, target in targets.items():
                file.replace(target)
            for path in set(stale) - set(targets.values()):
                path.unlink(missing_ok=True)
    finally:
        shutil.rmtree(temporary, ignore_errors=True)
        if folder_is_new:
            # This removes only an empty folder, which is what a failure leaves.
            with suppress(OSError):
                folder.rmdir()


@contextmanager
def _ignoring_interrupts() -> Iterator[None]:
    """Ignore Ctrl-C and SIGTERM for the moment that the renames take."""
    earlier_handlers = {}
    # Only the main thread may set a signal's handler.
    if threading.current_thread() is threading.main_thread():
        for number in (signal.SIGINT, signal.SIGTERM):
            earlier_handlers[number] = signal.signal(number, signal.SIG_IGN)
    try:
        yield
    finally:
        for number, handler in earlier_handlers.items():
            signal.signal(number, handler)


def refuse_overwriting(outputs: Iterable[Path], inputs: Iterable[Path]) -> None:
    """Refuse an output that is an input under whatever name, or that would join an input folder."""
    existing_inputs = [path for path in inputs if path.exists()]
    input_suffixes = {path.suffix for path in existing_inputs if path.is_file()}
    for output in outputs:
        for input_path in existing_inputs:
            if output.exists() and output.samefile(input_path):
                harm = "overwrite"
            elif (
                output.suffix in input_suffixes and input_path.resolve() in output.resolve().parents
            ):
                harm = "become part of"
            else:
                continue
            raise InputError(
                f"The output {output} would {harm} the input {input_path}.",
                "Give the output another name.",
            )
