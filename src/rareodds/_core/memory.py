"""How much memory there is to plan for."""

import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import psutil

from rareodds._core.errors import InputError

# In versions 2 and 1: the limit, the usage, and the cached files that count as usage but give way.
_CGROUP_FILES = {
    "": ("memory.max", "memory.current", ("active_file", "inactive_file")),
    "memory": (
        "memory.limit_in_bytes",
        "memory.usage_in_bytes",
        ("total_active_file", "total_inactive_file"),
    ),
}


def read_size(text: str) -> float:
    """The bytes in a size such as 500MB or 4g."""
    if not (match := re.fullmatch(r"(\d+\.?\d*) *([KMGT])I?B?", text.strip().upper())):
        raise InputError(f"The memory can't be {text!r}.", "Give a size such as 500MB or 4GB.")
    return float(float(match[1]) * 1000 ** ("KMGT".index(match[2]) + 1))


def memory_limit(given: str | None) -> float:
    """The bytes given, or else those that are free within any limit on the process."""
    if given is not None:
        return read_size(given)
    limits = [psutil.virtual_memory().available, *free_in_cgroups(Path("/"))]
    if hasattr(psutil, "RLIMIT_AS") and (most := psutil.Process().rlimit(psutil.RLIMIT_AS)[0]) > 0:
        limits.append(most - psutil.Process().memory_info().vms)
    return float(min(limits))


def free_in_cgroups(root: Path) -> Iterator[int]:
    """What is left under each limit of the process's control group and of those above it."""
    groups = root / "proc/self/cgroup"
    for line in groups.read_text().splitlines() if groups.exists() else ():
        _, controllers, path = line.split(":", 2)
        if controllers not in _CGROUP_FILES:
            continue
        limit, usage, cache = _CGROUP_FILES[controllers]
        own = Path(path.lstrip("/"))
        for group in (own, *own.parents):
            folder = root / "sys/fs/cgroup" / controllers / group
            # A group may be out of sight, or have "max" for its limit.
            with suppress(OSError, ValueError):
                free = int((folder / limit).read_text()) - int((folder / usage).read_text())
                stat = dict(map(str.split, (folder / "memory.stat").read_text().splitlines()))
                yield free + sum(int(stat.get(name, 0)) for name in cache)
