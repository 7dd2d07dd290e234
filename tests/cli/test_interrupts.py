import signal
from types import SimpleNamespace

import pytest

from sigpca.cli.interrupts import interruptible


def test_a_stop_inside_a_lock_waits_for_the_next_block():
    frame = SimpleNamespace(f_code=SimpleNamespace(co_name="__enter__"), f_globals={"__name__": "threading"})
    before = signal.getsignal(signal.SIGTERM)
    with interruptible() as watched:
        steps = watched(range(3))
        assert next(steps) == 0
        signal.getsignal(signal.SIGTERM)(signal.SIGTERM, frame)
        with pytest.raises(KeyboardInterrupt):
            next(steps)
    assert signal.getsignal(signal.SIGTERM) == before


def test_a_stop_that_was_swallowed_is_raised_again():
    with interruptible() as watched:
        with pytest.raises(KeyboardInterrupt):
            signal.raise_signal(signal.SIGTERM)
        with pytest.raises(KeyboardInterrupt):
            next(watched(range(3)))
