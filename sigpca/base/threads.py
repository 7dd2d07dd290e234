"""Run work on all cores, each thread on its own rows with BLAS held to one thread.

OpenBLAS splits tall, thin products poorly, so this beats leaving the threading to it. The number
of threads is BLAS's own, which lets ``OMP_NUM_THREADS`` and ``threadpool_limits`` govern sigpca too.
"""

import os
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache, partial
from itertools import islice
from typing import Any, Protocol, TypeVar

from threadpoolctl import ThreadpoolController

T = TypeVar("T")
R = TypeVar("R")
T_co = TypeVar("T_co", covariant=True)


class Items(Protocol[T_co]):
    """A list, or items that are made as they are asked for and know about how many they are."""

    def __iter__(self) -> Iterator[T_co]: ...
    def __len__(self) -> int: ...


# Each thread holds a few blocks, so this bounds memory; beyond it the memory bus is the limit anyway.
MOST_THREADS = 8

_in_worker = threading.local()
_lock = threading.Lock()
_holders = 0
_released: list[tuple[Any, int]] = []


@cache
def _blas_libraries(scipy_loaded: bool) -> list[Any]:
    """Find the loaded BLAS libraries. SciPy brings a second one, so its import renews the search."""
    return ThreadpoolController().select(user_api="blas").lib_controllers


@contextmanager
def single_blas() -> Iterator[int]:
    """Hold BLAS to one thread, and yield the number it had. May be nested or entered by many threads."""
    global _holders
    with _lock:
        if not _holders:
            _released[:] = [(lib, lib.num_threads) for lib in _blas_libraries("scipy.linalg" in sys.modules)]
            for library, _ in _released:
                library.set_num_threads(1)
        _holders += 1
        available = min((count for _, count in _released), default=os.cpu_count() or 1)
    try:
        yield min(available, MOST_THREADS)
    finally:
        with _lock:
            _holders -= 1
            if not _holders:
                for library, count in _released:
                    library.set_num_threads(count)


def thread_count() -> int:
    """Return how many threads ``parallel`` would use."""
    with single_blas() as threads:
        return threads


def _mark_worker() -> None:
    _in_worker.active = True


@cache
def _pool(threads: int) -> ThreadPoolExecutor:
    return ThreadPoolExecutor(threads, "sigpca", initializer=_mark_worker)


if hasattr(os, "register_at_fork"):
    # A forked child has the pools but not their threads.
    os.register_at_fork(after_in_child=_pool.cache_clear)


def on_one_core(work: Callable[[], R]) -> R:
    """Run work that has other threads busy beside it, so that it starts none of its own."""
    before = getattr(_in_worker, "active", False)
    _mark_worker()
    try:
        with single_blas():
            return work()
    finally:
        _in_worker.active = before


def parallel(work: Callable[[T], R], items: Items[T]) -> Iterator[R]:
    """Yield ``work(item)`` in order, computed on all cores and only a few items ahead.

    A single item, or a call from inside another ``parallel``, runs on the calling thread.
    """
    if len(items) < 2 or getattr(_in_worker, "active", False):
        return map(work, items)
    return _threaded(work, items)


def _threaded(work: Callable[[T], R], items: Items[T]) -> Iterator[R]:
    with single_blas() as threads:
        if threads == 1:
            yield from map(work, items)
            return
        pool = _pool(threads)
        pending: deque[Future[R]] = deque()
        try:
            waiting = iter(items)
            # In a short job this thread takes a share: it is awake, and its cache is warm.
            own = list(islice(waiting, len(items) <= threads))
            pending.extend(pool.submit(work, item) for item in islice(waiting, 2 * threads - 1))
            for item in own:
                yield on_one_core(partial(work, item))
            for item in waiting:
                pending.append(pool.submit(work, item))
                yield pending.popleft().result()
            while pending:
                yield pending.popleft().result()
        finally:
            for future in [future for future in pending if not future.cancel()]:
                future.exception()
