"""Running whole models, or blocks of rows, side by side."""

import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import copy_context
from functools import cache
from typing import Any, TypeVar

import numpy as np

from rareodds._support.types import Floats

Item = TypeVar("Item")
Out = TypeVar("Out")

#: With fewer cells, starting threads takes longer than converting them.
CELLS_FOR_THREADS = 200_000

# In a thread of `in_parallel`, `_worker.stop` is an event that is set once the caller has left.
_worker = threading.local()


def count_threads(n_jobs: int | None) -> int:
    """The threads that `n_jobs` asks for: every core for None or -1, all but one for -2, etc."""
    if n_jobs is not None and n_jobs > 0:
        return n_jobs
    if not n_jobs:
        n_jobs = -1
    return max(1, _physical_cores() + 1 + n_jobs)


def threads_for_cells(cells: int) -> int:
    """The threads that are worth starting to convert so many cells."""
    return count_threads(None) if cells > CELLS_FOR_THREADS else 1


@cache
def _physical_cores() -> int:
    from joblib import cpu_count

    return int(cpu_count(only_physical_cores=True))


def in_parallel(work: Callable[[Item], Out], items: Iterable[Item], threads: int) -> list[Out]:
    """Apply `work` to each item in so many threads, and return the results in the items' order.

    The threads live only for this call, so that a fork leaves none behind.
    """
    items = list(items)
    if threads == 1 or len(items) <= 1:
        return [work(item) for item in items]
    stop = threading.Event()

    def start_worker() -> None:
        _worker.stop = stop

    pool = ThreadPoolExecutor(threads, initializer=start_worker)
    try:
        # A copy of the context tells each thread how to number the rows in its messages.
        jobs = [pool.submit(copy_context().run, work, item) for item in items]
        return [job.result() for job in jobs]
    finally:
        stop.set()
        pool.shutdown(cancel_futures=True)


def by_blocks(work: Callable[[slice], Any], rows: int, size: int, threads: int) -> Floats:
    """One number for each row, worked out for `size` rows at a time."""
    result = np.empty(rows)

    def fill(start: int) -> None:
        block = slice(start, min(start + size, rows))
        result[block] = work(block)

    in_parallel(fill, range(0, rows, size), threads)
    return result


def prefetched(items: Iterator[Item]) -> Iterator[Item]:
    """Yield the items, making the next in a thread while this one is used. None ends them."""
    with ThreadPoolExecutor(1) as pool:
        next_item = pool.submit(next, items, None)
        while (item := next_item.result()) is not None:
            next_item = pool.submit(next, items, None)
            yield item


@contextmanager
def in_background(work: Callable[[Item], None]) -> Iterator[Callable[[Item], None]]:
    """Yield a function that starts `work` on an item in a thread, once the last one is done.

    An error of that work is raised by the next call, or at the end of the block.
    """
    jobs: list[Future[None]] = []

    def wait() -> None:
        while jobs:
            jobs.pop().result()

    with ThreadPoolExecutor(1) as pool:

        def start(item: Item) -> None:
            wait()
            jobs.append(pool.submit(work, item))

        yield start
        wait()


def dot(a: Any, b: Any) -> Any:
    """``a @ b`` for long vectors and thin matrices, on this thread alone.

    BLAS's threads take longer to wake than these sums do, and then spin on the trees' cores.
    """
    if b.ndim == 1:
        return np.einsum("...i,i->...", a, b)
    return np.einsum("...i,ij->...j", a, b)


def stop_if_interrupted(_: Any) -> None:
    """A LightGBM callback that ends a worker's model once the caller has given up."""
    if hasattr(_worker, "stop") and _worker.stop.is_set():
        raise KeyboardInterrupt
