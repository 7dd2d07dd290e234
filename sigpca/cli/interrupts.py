"""Stop at Ctrl-C, or when told to, in a way that unwinds and so removes unfinished files."""

import signal
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from types import FrameType
from typing import Any

SIGNALS = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)]
# An exception raised in these modules can leave a lock held for ever, or be ignored in a callback.
FRAGILE = ("threading", "concurrent.futures", "weakref")


def _fragile(frame: FrameType | None) -> bool:
    if frame is None or frame.f_code.co_name == "wait":
        return False
    return frame.f_globals.get("__name__", "").startswith(FRAGILE)


@contextmanager
def interruptible() -> Iterator[Callable[[Iterable[Any]], Iterator[Any]]]:
    """Turn signals into KeyboardInterrupt. Yield a wrapper for loops, which raises one that had to wait."""
    asked = False

    def stop(number: int, frame: FrameType | None) -> None:
        nonlocal asked
        again, asked = asked, True
        if again or not _fragile(frame):
            raise KeyboardInterrupt

    def watched(steps: Iterable[Any]) -> Iterator[Any]:
        for step in steps:
            if asked:
                raise KeyboardInterrupt
            yield step

    with ExitStack() as undo:
        for number in SIGNALS if threading.current_thread() is threading.main_thread() else []:
            # A signal that is ignored, as under nohup, stays so.
            if signal.getsignal(number) != signal.SIG_IGN:
                undo.callback(signal.signal, number, signal.signal(number, stop))
        yield watched
