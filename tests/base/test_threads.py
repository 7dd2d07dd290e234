import multiprocessing
import os
import sys
import threading
import time
import warnings
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from threadpoolctl import ThreadpoolController, threadpool_info, threadpool_limits

import sigpca
from sigpca.base import blas, threads
from sigpca.base.threads import parallel


def blas_threads():
    return [library["num_threads"] for library in threadpool_info() if library["user_api"] == "blas"]


def test_results_come_in_order_and_nest():
    with threadpool_limits(2):
        sums = parallel(lambda n: sum(parallel(np.square, range(n))), range(30))
        assert list(sums) == [sum(i * i for i in range(n)) for n in range(30)]


def test_blas_gets_its_threads_back_after_a_failure():
    with threadpool_limits(2):
        before = blas_threads()
        with pytest.raises(ZeroDivisionError):
            list(parallel(lambda n: 1 / n, range(-9, 9)))
        assert blas_threads() == before


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_forked_child_makes_its_own_threads():
    with threadpool_limits(2), warnings.catch_warnings(action="ignore", category=DeprecationWarning):
        list(parallel(abs, range(9)))
        child = multiprocessing.get_context("fork").Process(
            target=lambda: list(parallel(abs, range(9))), daemon=True
        )
        child.start()
        child.join(30)
    assert child.exitcode == 0


def test_a_worker_passes_over_a_job_that_the_caller_has_begun():
    begun, passed = threading.Event(), threading.Event()

    def work(number):
        # The worker is held in job 1 until the caller is in job 2, which ends only once job 3 has run.
        if number == 2:
            begun.set()
        if number == 3:
            passed.set()
        return {1: begun, 2: passed}[number].wait(10) if number in (1, 2) else True

    with threadpool_limits(2):
        assert all(parallel(work, range(4)))


def test_an_abandoned_iterator_holds_nothing():
    with threadpool_limits(2):
        before = blas_threads()
        results = parallel(abs, range(3))
        assert [next(results) for _ in range(3)] == [0, 1, 2]
        assert blas_threads() == before


def test_fits_from_many_threads_agree_and_change_nothing(rng):
    x = rng.normal(size=(12_000, 40))
    with threadpool_limits(2):
        before, expected = blas_threads(), sigpca.decompose(x, 3).reconstruct()
        with ThreadPoolExecutor(4) as pool:
            for rebuilt in pool.map(lambda _: sigpca.decompose(x, 3).reconstruct(), range(16)):
                np.testing.assert_allclose(rebuilt, expected, atol=1e-12)
        assert blas_threads() == before


def interrupter(step):
    """Return a profiler that interrupts at one of the calls and returns, where Python looks for signals."""
    seen = []

    def profile(frame, event, argument):
        if event in ("call", "c_return") and frame.f_code.co_filename in (threads.__file__, blas.__file__):
            seen.append(event)
            if len(seen) == step:
                raise KeyboardInterrupt

    return profile


def test_an_interrupt_at_any_step_leaves_blas_and_the_pool_as_they_were():
    with threadpool_limits(2):
        libraries = ThreadpoolController().select(user_api="blas").lib_controllers
        interrupts = []
        for step in range(1, 250):
            try:
                sys.setprofile(interrupter(step))
                list(parallel(abs, range(3)))
            except KeyboardInterrupt as interrupt:
                # Kept, as a notebook does, so that no frame is cleaned up.
                interrupts.append(interrupt)
            finally:
                sys.setprofile(None)
            assert list(parallel(abs, range(-2, 1))) == [2, 1, 0]
            assert {library.num_threads for library in libraries} == {2}
    assert len(interrupts) > 20


@pytest.mark.skipif(not hasattr(os, "sched_getaffinity"), reason="Only Linux steers threads.")
def test_every_job_runs_with_all_the_cores_that_its_caller_has():
    allowed = os.sched_getaffinity(0)
    with threadpool_limits(2):
        for _ in range(3):
            masks = parallel(lambda _: time.sleep(0.002) or os.sched_getaffinity(0), range(4))
            assert list(masks) == [allowed] * 4
    assert os.sched_getaffinity(0) == allowed
