"""Tables beside pandas: reading, writing, the cost of a DataFrame, and memory on a large file.

python benchmarks/tables.py            # speed, about a minute
python benchmarks/tables.py --memory 2 # peak memory on a 2 GB CSV file
"""

import argparse
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from processes import measure
from timing import best_times

import sigpca

RNG = np.random.default_rng(0)
# pandas needs this to keep every digit, until 3.1.
EXACT = {"float_precision": "round_trip"} if tuple(map(int, pd.__version__.split(".")[:2])) < (3, 1) else {}


def compare(label, ours, theirs, rounds, calls=1):
    """Print the best time of each, per call."""
    jobs = (lambda job=job: [job() for _ in range(calls)] for job in (ours, theirs))
    own, other = best_times(*jobs, rounds=rounds) * 1e3 / calls
    print(f"{label:<44}{own:10.2f} ms{other:10.2f} ms{own / other:7.2f}×", flush=True)


def logger_frame(rows, channels=16):
    values = (RNG.normal(size=(rows, channels)) * 30).round(4)
    return pd.DataFrame(values, columns=[f"s{i}" for i in range(channels)])


def reading(folder):
    path, rows = folder / "log.csv", 350_000
    frame = logger_frame(rows)
    stamps = pd.date_range("2024-03-14", periods=rows, freq="s")
    cases = {
        "seconds": (np.arange(rows) / 250, {}, {}),
        "semicolons, decimal commas": (np.arange(rows) / 250, *[{"sep": ";", "decimal": ","}] * 2),
        "ISO timestamps": (stamps, {}, {"parse_dates": ["time"], "date_format": "ISO8601"}),
        "day-first timestamps": (
            stamps,
            {"date_format": "%d/%m/%Y %H:%M:%S"},
            {"parse_dates": ["time"], "date_format": "%d/%m/%Y %H:%M:%S"},
        ),
    }
    for label, (times, to_csv, read_csv) in cases.items():
        frame.set_axis(pd.Index(times, name="time")).to_csv(path, **to_csv)
        by_hand = partial(pd.read_csv, path, **read_csv, **EXACT)
        compare(f"read {path.stat().st_size / 1e6:.0f} MB, {label}", partial(sigpca.read, path), by_hand, 7)


def writing(folder):
    frame, path = pd.DataFrame(RNG.normal(size=(100_000, 16))).add_prefix("s"), folder / "out.csv"
    by_hand = partial(frame.to_csv, path, index=False)
    compare("write 100,000 × 16", partial(sigpca.write, frame, path, overwrite=True), by_hand, 2)


def containers():
    for rows, channels, calls in ((1000, 11, 200), (200_000, 64, 1)):
        frame = logger_frame(rows, channels)
        forms = {
            "": frame,
            ", columns apart": pd.DataFrame(
                {name: frame[name].to_numpy(copy=True) for name in frame}, copy=False
            ),
            ", dated": frame.set_axis(pd.date_range("2024-03-14", periods=rows, freq="s")),
            ", time column": frame.assign(time=np.arange(rows) / 250),
        }
        bare = partial(sigpca.decompose, frame.to_numpy(), 5)
        for label, form in forms.items():
            compare(
                f"decompose {rows:,} × {channels}{label}", partial(sigpca.decompose, form, 5), bare, 7, calls
            )


def memory(folder, gigabytes):
    """Decompose and rewrite a large log with timestamps and text in a process of its own."""
    path, rows = folder / "large.csv", 50_000
    frame = logger_frame(rows).assign(site="north")
    tails = frame.to_csv(index=False, header=False).splitlines()
    with path.open("w") as file:
        file.write(",".join(["time", *frame]) + "\n")
        first = np.datetime64("2024-03-14T00:00:00")
        while file.tell() < gigabytes * 1e9:
            stamps = (first + np.arange(rows)).astype(str).tolist()
            file.write("\n".join(map(",".join, zip(stamps, tails, strict=True))) + "\n")
            first += rows
    script = "import sys, sigpca; sigpca.write(sigpca.decompose(sys.argv[1], 3).reconstruct(), sys.argv[2])"
    seconds, peak = measure([sys.executable, "-c", script, path, folder / "out.csv"])
    print(f"{path.stat().st_size / 1e9:.2f} GB: peak {peak:.0f} MB, {seconds:.0f} s")


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument(
        "--memory", type=float, metavar="GB", help="measure peak memory on a file of this size"
    )
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        if options.memory:
            return memory(Path(name), options.memory)
        print(f"{'':<44}{'sigpca':>13}{'reference':>13}{'ratio':>8}")
        containers()
        reading(Path(name))
        writing(Path(name))


if __name__ == "__main__":
    main()
