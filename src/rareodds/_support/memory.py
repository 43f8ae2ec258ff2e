"""How much memory there is to plan for."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import psutil

from rareodds._support.errors import InputError

_BYTES_IN = {"K": 10**3, "M": 10**6, "G": 10**9, "T": 10**12}


class _CgroupNames(NamedTuple):
    """What one version of Linux's control groups calls the figures of a group's memory."""

    limit_file: str
    usage_file: str
    #: The keys in ``memory.stat`` of cached files, which count as usage but give way.
    cache_keys: tuple[str, ...]


# /proc/self/cgroup lists no controller for version 2, and "memory" for version 1.
_CGROUP_NAMES = {
    "": _CgroupNames("memory.max", "memory.current", ("active_file", "inactive_file")),
    "memory": _CgroupNames(
        "memory.limit_in_bytes",
        "memory.usage_in_bytes",
        ("total_active_file", "total_inactive_file"),
    ),
}


def read_size(text: str) -> float:
    """The bytes in a size such as 500MB or 4g."""
    match = re.fullmatch(r"(\d+\.?\d*) *([KMGT])I?B?", text.strip().upper())
    if match is None:
        raise InputError(f"The memory can't be {text!r}.", "Give a size such as 500MB or 4GB.")
    amount, unit = match.groups()
    return float(amount) * _BYTES_IN[unit]


def memory_limit(size: str | None) -> float:
    """The bytes in the user's `size`, or else those that are free within the process's limits."""
    if size is not None:
        return read_size(size)
    free = [psutil.virtual_memory().available, *free_in_cgroups(Path("/"))]
    # Only some systems can limit a process's address space.
    if hasattr(psutil, "RLIMIT_AS"):
        process = psutil.Process()
        address_space, _ = process.rlimit(psutil.RLIMIT_AS)
        if address_space > 0:
            free.append(address_space - process.memory_info().vms)
    return float(min(free))


def free_in_cgroups(root: Path) -> Iterator[int]:
    """The bytes left under the limit of the process's control group, and of each group above it."""
    memberships = root / "proc/self/cgroup"
    if not memberships.exists():
        return
    for line in memberships.read_text().splitlines():
        _, controller, path = line.split(":", 2)
        if controller not in _CGROUP_NAMES:
            continue
        innermost = Path(path.lstrip("/"))
        for group in (innermost, *innermost.parents):
            folder = root / "sys/fs/cgroup" / controller / group
            try:
                free = _free_in_group(folder, _CGROUP_NAMES[controller])
            except (OSError, ValueError):
                # A group may be out of sight, or have "max" for its limit.
                continue
            yield free


def _free_in_group(folder: Path, names: _CgroupNames) -> int:
    limit = int((folder / names.limit_file).read_text())
    usage = int((folder / names.usage_file).read_text())
    statistics = dict(line.split() for line in (folder / "memory.stat").read_text().splitlines())
    cached = sum(int(statistics.get(key, 0)) for key in names.cache_keys)
    return limit - usage + cached
