"""Time and peak memory of a whole process. Needs a Unix."""

import os
import subprocess
import sys
import time

SIGPCA = [sys.executable, "-m", "sigpca"]
# Started from a small process, because a child's peak memory counts its parent's at the fork.
_LAUNCHER = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def measure(command, rounds=1):
    """Return the shortest time in seconds and the largest peak resident memory in MB."""
    times, peaks = [], []
    for _ in range(rounds):
        start = time.perf_counter()
        peak = subprocess.check_output([sys.executable, "-S", "-c", _LAUNCHER, *map(os.fspath, command)])
        times.append(time.perf_counter() - start)
        peaks.append(int(peak) / (1e6 if sys.platform == "darwin" else 1e6 / 1024))
    return min(times), max(peaks)
