"""A standard output that takes all that is written to it, or else raises an error."""

import io
import sys
from typing import Any


class StandardOutputError(OSError):
    """Standard output could not take what was written, and so holds only a part of it."""


class _StandardOutputFile(io.FileIO):
    """The file behind standard output, whose errors can be told from those of other files."""

    def write(self, data: Any) -> int:
        try:
            return super().write(data)
        except BrokenPipeError:
            raise
        except OSError as error:
            raise StandardOutputError(error.errno, error.strerror) from None


def guard_standard_output() -> None:
    """Replace `sys.stdout` by a stream that never loses the end of a write in silence.

    A nearly full disk takes only a part of a write, and reports no error. A buffer then writes the
    rest, and gets the error. But with PYTHONUNBUFFERED, Python's own stream has no buffer.
    """
    stream = sys.__stdout__
    # A terminal never fills up, and a stream that a program has put here is its own business.
    if stream is None or stream is not sys.stdout or stream.isatty():
        return
    stream.flush()
    file = _StandardOutputFile(stream.fileno(), "w", closefd=False)
    sys.stdout = io.TextIOWrapper(
        io.BufferedWriter(file), stream.encoding, stream.errors, line_buffering=True
    )
