"""Running whole models, or blocks of rows, side by side."""

import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from functools import cache
from typing import Any, TypeVar

import numpy as np

from rareodds._core.types import Floats

Item = TypeVar("Item")
Out = TypeVar("Out")

_worker = threading.local()


def count_threads(n_jobs: int | None) -> int:
    """Every core for None or -1, all but one for -2, and so on."""
    if n_jobs is not None and n_jobs > 0:
        return n_jobs
    return max(1, _cores() + 1 + (n_jobs or -1))


@cache
def _cores() -> int:
    from joblib import cpu_count

    return int(cpu_count(only_physical_cores=True))


def in_parallel(work: Callable[[Item], Out], items: Iterable[Item], threads: int) -> list[Out]:
    """The threads live only for this call, so that a fork leaves none behind."""
    items = list(items)
    if threads == 1 or len(items) <= 1:
        return [work(item) for item in items]
    stop = threading.Event()
    pool = ThreadPoolExecutor(threads, initializer=lambda: setattr(_worker, "stop", stop))
    try:
        # A copy of the context tells each thread how to number the rows in its messages.
        return [job.result() for job in [pool.submit(copy_context().run, work, i) for i in items]]
    finally:
        stop.set()
        pool.shutdown(cancel_futures=True)


def by_blocks(work: Callable[[slice], Any], rows: int, size: int, threads: int) -> Floats:
    """One number for each row, worked out for `size` rows at a time."""
    result = np.empty(rows)

    def fill(start: int) -> None:
        part = slice(start, min(start + size, rows))
        result[part] = work(part)

    in_parallel(fill, range(0, rows, size), threads)
    return result


def ahead(items: Iterator[Item]) -> Iterator[Item]:
    """Make the next item while this one is worked on."""
    with ThreadPoolExecutor(1) as pool:
        coming = pool.submit(next, items, None)
        while (item := coming.result()) is not None:
            coming = pool.submit(next, items, None)
            yield item


def dot(a: Any, b: Any) -> Any:
    """``a @ b`` for long vectors and thin matrices, on this thread alone.

    BLAS's threads take longer to wake than these sums do, and then spin on the trees' cores.
    """
    return np.einsum("...i,i->..." if b.ndim == 1 else "...i,ij->...j", a, b)


def stop_if_interrupted(_: Any) -> None:
    """A LightGBM callback that ends a worker's model once the caller has given up."""
    if hasattr(_worker, "stop") and _worker.stop.is_set():
        raise KeyboardInterrupt
