"""Measure the explorer's page for a long EDF: its size, its making, its opening and its redrawing.

    python benchmarks/explorer.py                 # an hour of 64 channels at 256 Hz
    python benchmarks/explorer.py --minutes 240   # the same memory, and the same size of page

It needs Playwright, and Chromium on the PATH. The browser draws without a graphics card.
"""

import argparse
import shutil
import statistics
import tempfile
from pathlib import Path

import numpy as np
from playwright.sync_api import sync_playwright
from processes import SIGPCA, measure

import sigpca
from sigpca.recording import Recording, Source

CHANNELS, SFREQ = 64, 256
JOBS = {"20 components": ["-k", "20"], "64 components": [], "cleaning": ["--clean"]}
FLAGS = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
# Each action is done this often. Reading a pixel back makes the browser finish its drawing.
TIMER = """(action) => Array.from({length: 9}, (_, round) => {
    const start = performance.now();
    new Function("round", action)(round);
    drawNow();
    for (const { canvas } of [traces, overview]) canvas.getContext("2d").getImageData(0, 0, 1, 1);
    return performance.now() - start;
})"""
ACTIONS = {
    "scroll": "view.show(round * 100)",
    "scroll, smoothed": "view.show(ROWS / 3 + round * 100)",
    "a minute in view": "view.show(round * 100, 6 * about.time.page)",
    "all in view": "view.show(0, ROWS)",
}
CHOICES = {
    "drop one": "view.show(0, about.time.page); cards.all[0].toggle()",
    "turn": "turning.turn(5 * round)",
    "drop all": "choice.dropped = new Set(range(choice.count)); choiceChanged()",
}


class Repeated(Source):
    def __init__(self, data: np.ndarray, rows: int) -> None:
        self.data, self.shape, self.dtype = data, (rows, data.shape[1]), data.dtype

    def read(self, start: int, stop: int) -> np.ndarray:
        return self.data[np.arange(start, stop) % len(self.data)]


def simulate(path: Path, minutes: int) -> None:
    made = sigpca.synth.simulate_eeg(120, SFREQ, CHANNELS)
    piece = sigpca.read(made.raw)
    labels = piece.given_names, piece.given_kinds, piece.given_units
    sigpca.write(Recording(Repeated(piece.data, minutes * 60 * SFREQ), *labels, sfreq=piece.sfreq), path)


def browse(path: Path) -> None:
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=FLAGS)
        page = browser.new_page(viewport={"width": 1920, "height": 1080})
        page.goto(path.as_uri())
        opened = page.evaluate("new Promise(done => requestAnimationFrame(() => done(performance.now())))")
        print(f"  opens in {opened / 1000:.2f} s, with {page.evaluate('view.rowsShown')} channels in view")
        for name, action in (ACTIONS | (CHOICES if page.evaluate("hasComponents") else {})).items():
            times = page.evaluate(TIMER, action)
            print(f"  {name:24}{statistics.median(times):5.0f} ms, at most {max(times):.0f}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--minutes", type=int, default=60)
    parser.add_argument("--jobs", nargs="+", choices=list(JOBS), default=list(JOBS))
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        source, path = Path(folder, "long.edf"), Path(folder, "page.html")
        simulate(source, options.minutes)
        for name in options.jobs:
            seconds, peak = measure([*SIGPCA, "explore", source, *JOBS[name], "-o", path, "--overwrite"])
            print(f"{name}: {path.stat().st_size / 1e6:.1f} MB, made in {seconds:.1f} s and {peak:.0f} MB")
            browse(path)


if __name__ == "__main__":
    main()
