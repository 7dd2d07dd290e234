"""Work on many files, one after another or spread over a Dask cluster."""

import os
import sys
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager
from functools import partial
from typing import Any, TypeVar

from ..base.errors import InputError, require
from ..base.progress import track
from .containers import FileToRead, is_path

R = TypeVar("R")

# Seconds to wait for a scheduler to answer, and then for its first worker.
PATIENCE = 10


@contextmanager
def connected(address: str | None) -> Iterator[None]:
    """Make the Dask scheduler at this address the one that ``each`` uses. None does nothing."""
    if address is None:
        yield
        return
    distributed = require("distributed", "dask")
    try:
        client = distributed.Client(address, timeout=PATIENCE)
    except (OSError, ValueError) as error:
        raise InputError(f"No Dask scheduler answers at {address} ({error}). Check --scheduler.") from error
    with client:
        try:
            client.wait_for_workers(1, timeout=PATIENCE)
        except TimeoutError as error:
            raise InputError(f"The Dask scheduler at {address} has no workers. Start some first.") from error
        yield


def _client() -> Any:
    try:
        return sys.modules["distributed"].default_client()
    except (KeyError, ValueError):
        return None


def each(
    work: Callable[..., R],
    inputs: Sequence[Any],
    *others: Sequence[Any],
    lost: Callable[[str], R] | None = None,
) -> Iterator[R]:
    """Yield ``work(input, *other)`` in order. Files go to the active Dask client, if there is one.

    A cluster repeats what a dead worker had done, so ``work`` must be safe to run twice. Where the
    cluster gives up, ``lost(reason)`` stands in for the result; without it, that is an error.
    """
    client = _client()
    results: Iterator[R]
    if client is None or not all(map(is_path, inputs)):
        results = map(work, inputs, *others)
    else:
        # Workers have their own working folders.
        files = [FileToRead.of(path).absolute() for path in inputs]
        futures = client.map(work, files, *others, pure=False)
        results = map(partial(_collect, lost), futures, inputs)
    return iter(track(results, len(inputs), "Files"))


def _collect(lost: Callable[[str], R] | None, future: Any, path: Any) -> R:
    from distributed import KilledWorker

    try:
        return future.result()
    except KilledWorker:
        reason = f"Every worker that took {os.fspath(path)} died. Check the workers' memory and logs."
    except CancelledError:
        reason = f"The Dask scheduler went away before {os.fspath(path)} was done. Run it again."
    finally:
        future.release()
    if lost is None:
        raise InputError(reason)
    return lost(reason)
