"""Running whole models side by side."""

import threading
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

from joblib import cpu_count

Item = TypeVar("Item")
Out = TypeVar("Out")

_worker = threading.local()


def count_threads(n_jobs: int | None) -> int:
    """Every core for None or -1, all but one for -2, and so on."""
    if n_jobs is not None and n_jobs > 0:
        return n_jobs
    return max(1, int(cpu_count(only_physical_cores=True)) + 1 + (n_jobs or -1))


def in_parallel(work: Callable[[Item], Out], items: Iterable[Item], threads: int) -> list[Out]:
    """Run whole models side by side, which on small samples beats LightGBM's own threads."""
    items = list(items)
    if threads == 1 or len(items) == 1:
        return [work(item) for item in items]
    stop = threading.Event()
    pool = ThreadPoolExecutor(threads, initializer=lambda: setattr(_worker, "stop", stop))
    try:
        return list(pool.map(work, items))
    finally:
        stop.set()
        pool.shutdown(cancel_futures=True)


def stop_if_interrupted(_: Any) -> None:
    """A LightGBM callback that ends a worker's model once the caller has given up."""
    if hasattr(_worker, "stop") and _worker.stop.is_set():
        raise KeyboardInterrupt
