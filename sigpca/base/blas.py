"""Hold BLAS to one thread, from any number of threads, and give it back what it had.

threadpoolctl finds the libraries, but their own functions set the count. From version 3.8 it lets only
one Python thread do that for OpenBLAS and ignores the rest, so the last to finish could not undo it.
"""

import os
import sys
import threading
from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

from threadpoolctl import ThreadpoolController


class _Library(NamedTuple):
    path: str
    get: Callable[[], int]
    set: Callable[[int], Any]
    #: Whether each thread has a count of its own, as under OpenMP, or the process has one.
    per_thread: bool = False


def _bind(found: Any) -> _Library:
    path, library = found.filepath, found.dynlib
    if found.internal_api == "mkl":
        return _Library(path, library.MKL_Get_Max_Threads, library.MKL_Set_Num_Threads)
    if found.internal_api == "openblas":
        if found.threading_layer == "openmp" and hasattr(library, "omp_set_num_threads"):
            return _Library(path, library.omp_get_max_threads, library.omp_set_num_threads, per_thread=True)
        # Each build has its own prefix and suffix.
        for name in found.check_symbols:
            if hasattr(library, name):
                return _Library(
                    path, getattr(library, name), getattr(library, name.replace("_get_", "_set_"))
                )
    return _Library(path, found.get_num_threads, found.set_num_threads)


@cache
def _libraries(scipy_loaded: bool) -> list[_Library]:
    """Find the loaded BLAS libraries. SciPy brings a second one, so its import renews the search."""
    return list(map(_bind, ThreadpoolController().select(user_api="blas").lib_controllers))


_lock = threading.RLock()
# The counts to give back: those of the process, and under each holder those of its thread.
_shared: dict[str, tuple[_Library, int]] = {}
_holders: dict[object, list[tuple[_Library, int]]] = {}


def thread_count() -> int:
    """Return the threads that BLAS has when it is not held."""
    with _lock:
        counts = [count for _, count in _shared.values()]
        counts = counts or [library.get() for library in _libraries("scipy.linalg" in sys.modules)]
    return min(counts) if counts else os.cpu_count() or 1


def hold(holder: object) -> None:
    """Set BLAS to one thread until every holder has been released."""
    with _lock:
        own = _holders[holder] = []
        for library in _libraries("scipy.linalg" in sys.modules):
            if library.per_thread:
                own.append((library, library.get()))
                library.set(1)
            elif library.path not in _shared:
                _shared[library.path] = library, library.get()
                library.set(1)


def release(holder: object) -> None:
    """Undo ``hold``, on the same thread. It may be repeated, or follow a hold that was cut short."""
    with _lock:
        for library, count in _holders.get(holder, ()):
            library.set(count)
        _holders.pop(holder, None)
        if not _holders:
            for library, count in _shared.values():
                library.set(count)
            _shared.clear()


def _after_fork() -> None:
    """A forked child has the holds and the lock, but not the threads that would release them."""
    global _lock
    _lock = threading.RLock()
    _holders.clear()
    release(None)


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)
