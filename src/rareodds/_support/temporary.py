"""Temporary files, which only their owner can open, and the error for a folder that takes none."""

import errno
import os
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import IO

#: A full disk, a used-up quota and a file over the size limit all have the same way out.
OUT_OF_SPACE_ERRORS = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
# On Linux, a library can open a file that has no name by its descriptor in this folder.
_OPEN_FILES = Path("/proc/self/fd")
# A file with no name must be held open, and a process may often hold only 1,024 files.
_MOST_UNNAMED_FILES = 100


class TemporaryFolderError(OSError):
    """The temporary folder is full, missing or closed to this user."""

    def __str__(self) -> str:
        if self.errno in OUT_OF_SPACE_ERRORS:
            state, fix = "is full", "Free some space there, or name a larger folder in TMPDIR."
        else:
            state, fix = "can't be used", "Name another folder in TMPDIR."
        return f"The temporary folder {self.filename} {state} ({self.strerror}). {fix}"


def temporary_folder() -> str:
    """Return the folder for temporary files.

    Python would pass over a TMPDIR that can't be used, and put the user's rows somewhere else.
    """
    return os.environ.get("TMPDIR") or tempfile.gettempdir()


@contextmanager
def blaming_temporary_folder(only_if_full: bool = False) -> Iterator[None]:
    """Take the block's system errors for the folder's. If it also reads, give `only_if_full`."""
    try:
        yield
    except TemporaryFolderError:
        raise
    except OSError as error:
        if error.errno is None or (only_if_full and error.errno not in OUT_OF_SPACE_ERRORS):
            raise
        reason = os.strerror(error.errno)
        raise TemporaryFolderError(error.errno, reason, temporary_folder()) from None


@contextmanager
def private_folder() -> Iterator[Path]:
    """Yield a new folder, which is removed with all its files when the block ends."""
    with blaming_temporary_folder():
        folder = tempfile.TemporaryDirectory(prefix="rareodds-", dir=temporary_folder())
    with folder as name:
        yield Path(name)


@contextmanager
def unnamed_file() -> Iterator[IO[bytes]]:
    """Yield an open file that has no name, so that it goes even if the process is killed."""
    with blaming_temporary_folder():
        file = tempfile.TemporaryFile(dir=temporary_folder())  # noqa: SIM115
    try:
        yield file
    finally:
        # After a full disk, closing tries once more to write what nobody will read.
        with suppress(OSError):
            file.close()


class TemporaryPaths(ExitStack):
    """Makes files for libraries that need a path, and removes them when its block ends."""

    _count = 0

    def new(self) -> Path:
        """Return the path of a new file. Where the system allows it, the file is in no folder."""
        self._count += 1
        if _OPEN_FILES.is_dir() and self._count <= _MOST_UNNAMED_FILES:
            return _OPEN_FILES / str(self.enter_context(unnamed_file()).fileno())
        return self.enter_context(private_folder()) / "copy"
