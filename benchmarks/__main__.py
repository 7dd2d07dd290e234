"""Time every feature through each interface, on a small and a large input, beside its fastest peer.

    python benchmarks [--seed N] [--features fit,denoise] [--sizes small,large] [--slow-peers]

Each row gives sigpca's time, its speed-up over the peer given the same input, its time over the floor
(one read of the data plus one Gram product), and its peak memory: what it allocates, or for the command
line the whole process. The other scripts in this folder check quality and each goal in turn.
"""

import argparse
import os
import sys
import tempfile
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import mne
import numpy as np
import pandas as pd
import peers
from processes import SIGPCA, measure
from threadpoolctl import threadpool_limits
from timing import best_times

import sigpca

# Seconds and channels of simulated EEG at 250 Hz.
SIZES = {"small": (40, 19), "large": (1200, 64)}


def recording(seconds, channels, seed, gaps):
    raw = sigpca.synth.simulate_eeg(seconds, 250, channels, seed=seed).raw
    if not gaps:
        return raw
    data, rng = raw.get_data(), np.random.default_rng(seed)
    for channel, start in zip(
        rng.integers(channels, size=seconds), rng.integers(raw.n_times, size=seconds), strict=True
    ):
        data[channel, start : start + 100] = np.nan
    return mne.io.RawArray(data, raw.info)


def finished(feature, x):
    """Run a feature to its end: the result for a large file is lazy."""
    result = feature.ours(sigpca, x)
    return result.data if isinstance(result, sigpca.Recording) else result


def floor_time(x):
    """One read of the data plus one Gram product, with each core on its own rows."""
    parts = np.array_split(x, os.cpu_count())

    def work(part):
        return np.dot(np.ones(len(part)), part), np.dot(part.T, part)

    with ThreadPoolExecutor(len(parts)) as pool, threadpool_limits(1):
        return best_times(lambda: work(x), lambda: list(pool.map(work, parts))).min()


def allocated(job):
    tracemalloc.start()
    job()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


def rows(name, raw, folder, with_peer, rounds):
    """Yield each interface's name, time, the peer's time and peak memory."""
    feature, array = peers.FEATURES[name], np.ascontiguousarray(raw.get_data().T)
    frame, source, output = (
        pd.DataFrame(array, columns=raw.ch_names),
        folder / "in_raw.fif",
        folder / "out_raw.fif",
    )
    raw.save(source, fmt="double", overwrite=True)
    for interface, x, peer in [
        ("array", array, lambda: feature.peer(array, raw.info)),
        ("DataFrame", frame, lambda: feature.peer(frame.to_numpy(), raw.info)),
        ("MNE", raw, lambda: feature.peer(raw.get_data().T, raw.info)),
        ("file", source, lambda: peers.from_file(name, source)),
    ]:
        job = partial(finished, feature, x)
        ours, *theirs = best_times(job, *[peer] * with_peer, rounds=rounds)
        yield interface, ours, theirs, allocated(job)
    if feature.command:
        arguments = [word.format(source, output) for word in feature.command.split()]
        ours, peak = measure([*SIGPCA, *arguments, "--overwrite"], 2)
        script = [sys.executable, peers.__file__, name, source, output]
        yield "command", ours, [measure(script, 2)[0]] if with_peer else [], peak


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--features", default=",".join(peers.FEATURES))
    parser.add_argument("--sizes", default=",".join(SIZES))
    parser.add_argument("--slow-peers", action="store_true", help="also run the peers that take minutes")
    options = parser.parse_args()
    peers.quiet()
    for size in options.sizes.split(","):
        raws = [recording(*SIZES[size], options.seed, gaps) for gaps in (False, True)]
        x = np.ascontiguousarray(raws[0].get_data().T)
        floor = floor_time(x)
        print(f"\n{len(x):,} × {x.shape[1]}, {x.nbytes / 1e6:.1f} MB; floor {floor * 1e3:.2f} ms")
        print(f"{'':20}{'ms':>9}{'speed-up':>10}{'× floor':>9}{'peak MB':>9}  peer")
        for name in options.features.split(","):
            feature = peers.FEATURES[name]
            with_peer = size == "small" or options.slow_peers or not feature.slow
            with tempfile.TemporaryDirectory() as folder:
                results = rows(name, raws[name == "fill"], Path(folder), with_peer, 2 if feature.slow else 4)
                for interface, ours, theirs, peak in results:
                    gain = f"{theirs[0] / ours:.2f}" if theirs else "–"
                    figures = f"{ours * 1e3:9.1f}{gain:>10}{ours / floor:9.1f}{peak:9.1f}"
                    print(f"{name:10}{interface:10}{figures}  {feature.peer_name}", flush=True)


if __name__ == "__main__":
    main()
