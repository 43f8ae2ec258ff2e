"""The ``rareodds`` command."""

import atexit
import gc
import signal
import sys

from rareodds.cli._commands import app

__all__ = ["main"]

# Imports make a few hundred thousand objects that all stay. At Python's own threshold, looking
# through them again and again takes a fifth of the start-up.
_OBJECTS_BETWEEN_COLLECTIONS = 100_000


def main() -> None:
    """Run the command line."""
    for stream in (sys.stdout, sys.stderr):
        # A console that lacks a character gets its escape, not a crash.
        if hasattr(stream, "reconfigure"):
            stream.reconfigure(errors="backslashreplace")
    # Leave as on Ctrl-C, so that files written aside are removed.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    # Nor need they be looked through on the way out.
    atexit.register(gc.freeze)
    # A quoted glob, and the * of --columns, must reach us as they were typed on Windows too.
    app(prog_name="rareodds", windows_expand_args=False)
