"""Run work on all cores, each thread on its own rows with BLAS held to one thread.

OpenBLAS splits tall, thin products poorly, so this beats leaving the threading to it. The number
of threads is BLAS's own, which lets ``OMP_NUM_THREADS`` and ``threadpool_limits`` govern sigpca too.

KeyboardInterrupt can strike between any two steps of the calling thread. So BLAS is held only while
a job runs, never by a suspended generator, and threads share nothing but locks and queues written
in C. ``concurrent.futures`` waits on conditions written in Python, which an interrupt can leave locked.
"""

import ctypes
import os
import sys
import threading
import warnings
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import Context
from functools import cache, partial
from queue import SimpleQueue
from typing import Any, Generic, Protocol, TypeVar

from . import blas

T = TypeVar("T")
R = TypeVar("R")
T_co = TypeVar("T_co", covariant=True)


class Items(Protocol[T_co]):
    """A list, or items that are made as they are asked for and know about how many they are."""

    def __iter__(self) -> Iterator[T_co]: ...
    def __len__(self) -> int: ...


# Each thread holds a few blocks, so this bounds memory; beyond it the memory bus is the limit anyway.
MOST_THREADS = 8


class _Local(threading.local):
    #: Whether other threads are at work beside this one.
    busy = False


_local = _Local()
_warnings_lock = threading.RLock()


def thread_count() -> int:
    """Return how many threads ``parallel`` would use."""
    return min(blas.thread_count(), MOST_THREADS)


def is_alone() -> bool:
    """Tell whether this thread must do its work itself, as it must inside ``on_one_core`` or ``parallel``."""
    return _local.busy


@contextmanager
def single_blas() -> Iterator[None]:
    """Hold BLAS to one thread. May be nested or entered by many threads, but not across a ``yield``.

    An interrupt just as the block ends delays the release until its traceback is dropped.
    ``with_single_blas`` has no such moment.
    """
    holder = object()
    try:
        blas.hold(holder)
        yield
        blas.release(holder)
    except BaseException:
        blas.release(holder)
        raise


def with_single_blas(work: Callable[..., R], *arguments: Any) -> R:
    """Return ``work(*arguments)``, with BLAS held to one thread."""
    holder = object()
    try:
        blas.hold(holder)
        result = work(*arguments)
        # Inside the try, and again below, because an interrupt may cut the release itself short.
        blas.release(holder)
    except BaseException:
        blas.release(holder)
        raise
    return result


def on_one_core(work: Callable[..., R], *arguments: Any) -> R:
    """Return ``work(*arguments)``, run so that neither it nor BLAS starts any threads."""
    if _local.busy:
        return work(*arguments)
    try:
        _local.busy = True
        return with_single_blas(work, *arguments)
    finally:
        _local.busy = False


@contextmanager
def quiet() -> Iterator[list[warnings.WarningMessage]]:
    """Catch warnings, one thread at a time: two at once would put back each other's filters."""
    with _warnings_lock, warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        yield caught


class _Job(Generic[T, R]):
    """One call, made by the first thread that runs it. Any other that does so waits for its end."""

    value: R
    error: BaseException | None = None

    def __init__(self, work: Callable[[T], R], item: T) -> None:
        self.call: Callable[[], R] | None = partial(on_one_core, work, item)
        self.lock = threading.Lock()
        self.done = False

    def run(self) -> None:
        with self.lock:
            call, self.call = self.call, None
            if call is None:
                return
            try:
                # An empty context, so that numpy's error state is the same whichever thread this is.
                self.value = Context().run(call)
            except BaseException as error:
                self.error = error
                if not isinstance(error, Exception):
                    raise
            finally:
                self.done = True

    def run_if_free(self) -> None:
        if self.call is not None:
            self.run()

    def result(self) -> R:
        self.run()
        if self.error is not None:
            raise self.error
        # A queue may refer to this job for a while yet, and must not keep its block alive.
        value = self.value
        del self.value
        return value


class _Pool:
    def __init__(self, workers: int) -> None:
        self.jobs: SimpleQueue[_Job] = SimpleQueue()
        #: The workers that wait for a job, and the cores to give back to those that were steered.
        self.waiting: set[int] = set()
        self.steered: dict[int, set[int]] = {}
        for _ in range(workers):
            threading.Thread(target=self._serve, name="sigpca", daemon=True).start()

    def _serve(self) -> None:
        own = threading.get_native_id()
        while True:
            self.waiting.add(own)
            job = self.jobs.get()
            self.waiting.discard(own)
            # A library that a job loads counts the cores of its thread, and its own threads inherit them.
            if allowed := self.steered.pop(own, None):
                _set_cores(own, allowed)
            # The job keeps the error for its caller.
            with suppress(BaseException):
                job.run_if_free()
            del job

    def steer(self) -> None:
        """Make the waiting workers wake on other cores than the calling thread's.

        Linux often wakes a thread on the core of the one that woke it, and takes milliseconds to part them.
        """
        if _current_core is not None:
            allowed = os.sched_getaffinity(0)
            others = allowed - {_current_core()} or allowed
            for worker in self.waiting.copy():
                self.steered[worker] = allowed
                _set_cores(worker, others)


def _set_cores(thread: int, cores: set[int]) -> None:
    # A sandbox may forbid it, which costs only time.
    with suppress(OSError):
        os.sched_setaffinity(thread, cores)


_pool = cache(_Pool)
_current_core = getattr(ctypes.CDLL(None), "sched_getcpu", None) if sys.platform == "linux" else None


def _after_fork() -> None:
    """A forked child has the pools and the lock, but not the threads behind them."""
    global _warnings_lock
    _warnings_lock = threading.RLock()
    _pool.cache_clear()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)


def parallel(work: Callable[[T], R], items: Items[T]) -> Iterator[R]:
    """Yield ``work(item)`` in order, computed on all cores and only a few items ahead.

    A single item, or a call from inside another ``parallel``, runs on the calling thread.
    """
    if len(items) < 2 or _local.busy or (threads := thread_count()) == 1:
        return map(work, items)
    return _threaded(work, items, threads)


def _threaded(work: Callable[[T], R], items: Items[T], threads: int) -> Iterator[R]:
    # The calling thread is one of the team: it is awake, and its cache is warm.
    pool = _pool(threads - 1)
    pool.steer()
    pending: deque[_Job[T, R]] = deque()
    try:
        for number, item in enumerate(items):
            pending.append(_Job(work, item))
            if number:
                pool.jobs.put(pending[-1])
            if len(pending) == 2 * threads:
                yield _first_result(pending)
        while pending:
            yield _first_result(pending)
    finally:
        for job in pending:
            job.call = None
        for job in pending:
            job.run()


def _first_result(pending: deque[_Job[T, R]]) -> R:
    """Take the oldest job's result, and run jobs that no thread has begun until it is there."""
    for job in pending:
        if pending[0].done:
            break
        job.run_if_free()
    result = pending[0].result()
    pending.popleft()
    return result
