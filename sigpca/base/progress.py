"""Progress of long passes over the data. The library reports it; only the command line shows it."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, TypeVar

T = TypeVar("T")
Display = Callable[[Iterable[Any], int, str], Iterable[Any]]

_display: ContextVar[Display | None] = ContextVar("display", default=None)


def track(steps: Iterable[T], total: int, label: str) -> Iterable[T]:
    """Pass ``steps`` through the current display, if there is one."""
    display = _display.get()
    return steps if display is None or total < 2 else display(steps, total, label)


@contextmanager
def shown(display: Display) -> Iterator[None]:
    """Send progress to ``display(steps, total, label)``, which must yield the steps on."""
    token = _display.set(display)
    try:
        yield
    finally:
        _display.reset(token)
