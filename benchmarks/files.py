"""Time whole processes that go from file to file, and take their peak memory.

    python benchmarks/files.py edf                   # an hour of 64-channel EDF, beside MNE and scikit-learn
    python benchmarks/files.py stream --gigabytes 2  # each streaming format, decomposed and written back
    python benchmarks/files.py chunks                # a pass over gzipped HDF5, beside h5py loading it whole

The files are made in a temporary folder (--folder), which needs room for about five times the size.
"""

import argparse
import sys
import tempfile
import time
from pathlib import Path

from processes import measure

CHANNELS, SFREQ, COMPONENTS = 64, 256, 8
SAMPLE_BYTES = {"npy": 8, "h5": 8, "fif": 8, "edf": 2, "bdf": 3}

MAKE = f"""
import sys
import numpy as np
import sigpca
from sigpca.recording import Recording, Source

class Simulated(Source):
    shape, dtype = (int(sys.argv[2]), {CHANNELS}), np.dtype(float)
    loads = np.random.default_rng(0).normal(size=({COMPONENTS}, {CHANNELS}))
    noise = np.random.default_rng(1).normal(size=(50_021, {CHANNELS}))

    def read(self, start, stop):
        scores = np.random.default_rng(start).normal(size=(stop - start, {COMPONENTS}))
        return 1e-5 * (scores @ self.loads + self.noise[np.arange(start, stop) % len(self.noise)])

names = tuple(f"EEG {{number:03}}" for number in range({CHANNELS}))
labels = names, ("eeg",) * {CHANNELS}, ("V",) * {CHANNELS}
sigpca.write(Recording(Simulated(), *labels, sfreq={SFREQ}.0), sys.argv[1])
"""
OURS = f"""
import sys
import sigpca
sigpca.write(sigpca.decompose(sys.argv[1], {COMPONENTS}).reconstruct(), sys.argv[2])
"""
PEER = f"""
import sys
import mne
from sklearn.decomposition import PCA
raw = mne.io.read_raw_edf(sys.argv[1], preload=True, verbose="error")
pca = PCA({COMPONENTS})
model = pca.inverse_transform(pca.fit_transform(raw.get_data().T))
mne.io.RawArray(model.T, raw.info, verbose="error").export(sys.argv[2], verbose="error")
"""


def run(script: str, *arguments: object) -> tuple[float, float]:
    """Return the seconds and the peak resident megabytes of a new Python process."""
    return measure([sys.executable, "-c", script, *map(str, arguments)])


def edf_hour(folder: Path, repeats: int) -> None:
    source, target = folder / "hour.edf", folder / "out.edf"
    run(MAKE, source, 3600 * SFREQ)
    runs: dict[str, list[tuple[float, float]]] = {"sigpca": [], "MNE + scikit-learn": []}
    for _ in range(repeats):
        for results, script in zip(runs.values(), (OURS, PEER), strict=True):
            results.append(run(script, source, target))
            target.unlink()
    print(f"An hour of {CHANNELS} channels at {SFREQ} Hz, EDF to EDF, best of {repeats}")
    for name, results in runs.items():
        print(f"{name:20}{min(results)[0]:7.2f} s{min(results)[1]:8.0f} MB")
    ours, peer = map(min, runs.values())
    print(f"{peer[0] / ours[0]:.1f}× as fast, in {ours[1] / peer[1]:.0%} of the memory")


def stream(folder: Path, gigabytes: float, formats: list[str]) -> None:
    print(f"Decompose, reconstruct and write back, {CHANNELS} channels")
    for name in formats:
        for size in (gigabytes / 10, gigabytes):
            with tempfile.TemporaryDirectory(dir=folder) as inner:
                source = Path(inner, f"in.{name}")
                run(MAKE, source, int(size * 1e9 / CHANNELS / SAMPLE_BYTES[name]))
                seconds, megabytes = run(OURS, source, Path(inner, f"out.{name}"))
            print(f"{name:4}{size:6.1f} GB{seconds:8.1f} s{megabytes:7.0f} MB", flush=True)


def chunks(folder: Path, repeats: int) -> None:
    import h5py
    import numpy as np

    import sigpca

    path, rows = folder / "x.h5", 1_000_000
    data = np.random.default_rng(0).integers(-50, 50, (rows, CHANNELS), np.int16)
    print(f"{rows:,} × {CHANNELS} gzipped int16, processor seconds, best of {repeats}")
    for shape in ((rows, 1), (rows // 32, 1), (1000, CHANNELS)):
        with h5py.File(path, "w") as file:
            file.create_dataset("x", data=data, chunks=shape, compression="gzip", compression_opts=1)
        ours, peer = [], []
        for _ in range(repeats):
            start = time.process_time()
            for _ in sigpca.read(path).blocks():
                pass
            ours.append(time.process_time() - start)
            with h5py.File(path) as file:
                file["x"][()]
            peer.append(time.process_time() - start - ours[-1])
        print(f"chunks of {shape!s:14} sigpca {min(ours):.2f} s, h5py {min(peer):.2f} s")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("job", choices=["edf", "stream", "chunks"])
    parser.add_argument("--gigabytes", type=float, default=2.0, help="the larger input; the other is a tenth")
    parser.add_argument("--formats", nargs="+", choices=list(SAMPLE_BYTES), default=list(SAMPLE_BYTES))
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--folder", type=Path)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory(dir=options.folder) as folder:
        if options.job == "edf":
            edf_hour(Path(folder), options.repeats)
        elif options.job == "chunks":
            chunks(Path(folder), options.repeats)
        else:
            stream(Path(folder), options.gigabytes, options.formats)


if __name__ == "__main__":
    main()
