"""Keep MNE quiet, from any number of threads."""

import logging
import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager


class _Silence:
    """Counts the callers that want MNE quiet, and remembers its level from before the first."""

    def __init__(self) -> None:
        self.lock, self.holders, self.level = threading.Lock(), 0, logging.NOTSET


_silence = _Silence()


@contextmanager
def quiet() -> Iterator[None]:
    """Hold back MNE's messages and warnings. The last thread to leave puts the level back.

    ``mne.use_log_level`` and ``verbose=`` put back the level that they found, which may be another thread's.
    """
    # Importing MNE sets its level, so that must come first.
    from mne.utils import logger

    silence = _silence
    with silence.lock:
        if not silence.holders:
            silence.level = logger.level
        silence.holders += 1
        logger.setLevel(logging.ERROR)
    try:
        yield
    finally:
        with silence.lock:
            silence.holders -= 1
            if not silence.holders:
                logger.setLevel(silence.level)


def _forget_other_threads() -> None:
    global _silence
    if _silence.holders:
        logging.getLogger("mne").setLevel(_silence.level)
    _silence = _Silence()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_forget_other_threads)
