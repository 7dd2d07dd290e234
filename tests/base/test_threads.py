import multiprocessing
import os
import warnings

import numpy as np
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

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
