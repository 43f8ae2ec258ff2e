from pathlib import Path

import pytest

from rareodds._support.memory import free_in_cgroups

VERSION_2 = {
    "proc/self/cgroup": "0::/pod/job\n",
    "sys/fs/cgroup/pod/job/memory.max": "max\n",
    "sys/fs/cgroup/pod/memory.max": "1000\n",
    "sys/fs/cgroup/pod/memory.current": "700\n",
    "sys/fs/cgroup/pod/memory.stat": "anon 550\nactive_file 50\ninactive_file 100\n",
}
# A container sees the host's path for its group, and that group at the root.
VERSION_1 = {
    "proc/self/cgroup": "5:cpu:/docker/1\n4:memory:/docker/1\n",
    "sys/fs/cgroup/memory/memory.limit_in_bytes": "1000\n",
    "sys/fs/cgroup/memory/memory.usage_in_bytes": "700\n",
    "sys/fs/cgroup/memory/memory.stat": "total_inactive_file 150\n",
}


@pytest.mark.parametrize(("files", "free"), [(VERSION_2, [450]), (VERSION_1, [450]), ({}, [])])
def test_a_containers_free_memory_is_its_limit_less_what_is_in_use(files, free):
    for name, text in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text)
    assert list(free_in_cgroups(Path())) == free
