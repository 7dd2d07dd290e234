"""Side-by-side timing, shared by the benchmarks."""

import time

import numpy as np

# Long enough for one job's spinning BLAS threads to go to sleep before the next starts.
PAUSE = 0.12


def best_times(*jobs, rounds=5):
    """Run the jobs in turn, and return each one's shortest time in seconds."""
    times = np.empty((rounds, len(jobs)))
    for row in times:
        for index, job in enumerate(jobs):
            time.sleep(PAUSE)
            start = time.perf_counter()
            job()
            row[index] = time.perf_counter() - start
    return times.min(axis=0)
