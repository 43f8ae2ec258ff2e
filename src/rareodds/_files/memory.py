"""How much memory there is to plan for."""

import re
from contextlib import suppress
from pathlib import Path

import psutil

from rareodds._core.errors import InputError


def read_size(text: str) -> float:
    """The bytes in a size such as 500MB or 4g."""
    if not (match := re.fullmatch(r"(\d+\.?\d*) *([KMGT])I?B?", text.strip().upper())):
        raise InputError(f"The memory can't be {text!r}.", "Give a size such as 500MB or 4GB.")
    return float(float(match[1]) * 1000 ** ("KMGT".index(match[2]) + 1))


def memory_limit(given: str | None) -> float:
    """The bytes given, or else those that are free within any limit on the process."""
    if given is not None:
        return read_size(given)
    limits = [psutil.virtual_memory().available]
    for file in ("memory.max", "memory/memory.limit_in_bytes"):
        with suppress(OSError, ValueError):
            limits.append(int(Path("/sys/fs/cgroup", file).read_text()))
    if hasattr(psutil, "RLIMIT_AS") and (most := psutil.Process().rlimit(psutil.RLIMIT_AS)[0]) > 0:
        limits.append(most - psutil.Process().memory_info().vms)
    return float(min(limits))
