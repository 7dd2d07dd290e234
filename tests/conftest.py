import os
from pathlib import Path

# The tests run side by side, and spinning BLAS threads would starve each other.
os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "4")
os.environ.setdefault("MPLBACKEND", "Agg")

import numpy as np
import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "quick", max_examples=25, deadline=None, derandomize=True, suppress_health_check=list(HealthCheck)
)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def real_data():
    """The folder of real recordings, which holds eeg/, sensors/ and tables/."""
    folder = os.environ.get("SIGPCA_TEST_DATA")
    if not folder:
        pytest.skip("SIGPCA_TEST_DATA is not set")
    return Path(folder).resolve()


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture(scope="module")
def cluster():
    """Two worker processes on loopback."""
    from distributed import LocalCluster

    options = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1, "silence_logs": 50}
    # The scheduler serves HTTP even without a dashboard, and its usual port may be another test's.
    scheduler = {"dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=2, processes=True, scheduler_kwargs=scheduler, **options) as local:
        yield local
