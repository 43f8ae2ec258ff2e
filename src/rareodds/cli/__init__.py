"""The ``rareodds`` command.

Each command has a file here, which turns flags into a call and the result into text. The work
itself is in `rareodds._commands`. A command imports that work inside its function, so that
``--help`` and the other commands don't wait for libraries that they never use.
"""

import atexit
import gc
import signal
import sys

from rareodds._files.writing.standard_output import guard_standard_output
from rareodds.cli._app import application, interrupt, plain_errors

__all__ = ["main"]

# Imports make a few hundred thousand objects that all stay. At the garbage collector's default
# threshold, looking through them again and again takes a fifth of the start-up.
_OBJECTS_BETWEEN_COLLECTIONS = 100_000
# Ctrl-C, a request to end, and a closed terminal. Windows lacks the last.
_STOPPING_SIGNALS = ("SIGINT", "SIGTERM", "SIGHUP")


def main() -> None:
    """Set the process up, and run the command that its arguments name."""
    for stream in (sys.stdout, sys.stderr):
        # A console that lacks a character then shows its escape, and doesn't crash.
        if hasattr(stream, "reconfigure"):
            stream.reconfigure(errors="backslashreplace")
    guard_standard_output()
    for number in signal.Signals:
        # A signal that the caller has us ignore, as nohup does, stays ignored.
        if number.name in _STOPPING_SIGNALS and signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, interrupt)
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    # Freezing spares the garbage collector a last look through every object on the way out.
    atexit.register(gc.freeze)
    # The help and the version are printed outside of any command, and can meet a full disk too.
    with plain_errors():
        # A quoted glob, and the * of --columns, must reach us as they were typed on Windows too.
        application(sys.argv[1:])(prog_name="rareodds", windows_expand_args=False)
