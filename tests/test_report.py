import base64
import os
import re
import shutil
import subprocess
from html.parser import HTMLParser

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import sigpca
from sigpca.cli import main

HOSTILE = ["<script>alert(1)</script>", "$x_1$", r"$\frac$", '"><img src=x>', "{{ 7 * 7 }}"]


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.sources, self.text = [], [], ""
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attrs):
        self.tags.append(tag)
        self.sources += [value for name, value in attrs if name in ("src", "href")]

    def handle_data(self, data):
        self.text += data

    @property
    def figures(self):
        prefix = "data:image/png;base64,"
        assert all(source.startswith(prefix) for source in self.sources)
        assert all(base64.b64decode(source[len(prefix) :]).startswith(b"\x89PNG") for source in self.sources)
        return len(self.sources)


@pytest.fixture
def frame(rng):
    return pd.DataFrame(
        rng.standard_normal((400, 2)).cumsum(0) @ rng.random((2, 5)) + rng.random((400, 5)), columns=HOSTILE
    )


@pytest.mark.parametrize(
    ("command", "figures"),
    [("decompose {} -k 2", 4), ("denoise {}", 2), ("monitor {} {}", 1), ("fill {}", 2)],
)
def test_every_command_reports_and_names_stay_text(frame, tmp_path, command, figures):
    source, report = tmp_path / "<script>$x_1$.csv", tmp_path / "r.html"
    frame.to_csv(source, index=False)
    arguments = [str(source) if word == "{}" else word for word in command.split()]
    assert (
        CliRunner().invoke(main, [*arguments, "--report", str(report)], catch_exceptions=False).exit_code == 0
    )
    page = Page(report)
    assert page.figures == figures
    assert "script" not in page.tags
    assert source.name in page.text
    assert f"sigpca {arguments[0]}" in page.text
    assert f"numpy {np.__version__}" in page.text


def test_eeg_gets_scalp_maps_and_a_cleaner_its_traces(tmp_path):
    raw = sigpca.synth.simulate_eeg(15, channels=19).raw
    sigpca.write_report(sigpca.decompose(raw, 2), tmp_path / "pca.html")
    sigpca.write_report(sigpca.fit_eeg_cleaner(raw), tmp_path / "cleaner.html", raw)
    assert "Probably a single noisy channel" in Page(tmp_path / "pca.html").text.partition("Review")[0]
    sigpca.write_report(sigpca.decompose(raw.copy().crop(0, 0.03), 2), tmp_path / "short.html")
    assert "Review" not in Page(tmp_path / "short.html").text
    page = Page(tmp_path / "cleaner.html")
    assert page.figures == 5
    assert all(
        title in page.text for title in ("The whole recording", "Maps of", "largest events", "Methods")
    )


def test_a_report_opens_with_what_was_done(frame, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    frame.to_csv("x.csv", index=False)
    sigpca.decompose("x.csv", 2).save("model")
    CliRunner().invoke(main, "apply model x.csv --drop PC1 --report r.html")
    text = Page(tmp_path / "r.html").text
    assert text.index("removed PC1") < text.index("Before and after") < text.index("Loads\n")
    CliRunner().invoke(main, "fill x.csv absent.csv --out-dir out --report batch.html")
    assert "no result written: absent.csv" in Page(tmp_path / "batch.html").text


def test_a_loaded_model_reports_without_its_data(frame, tmp_path):
    sigpca.decompose(frame, 2, scale="std").save(tmp_path / "model")
    sigpca.write_report(sigpca.load(tmp_path / "model"), tmp_path / "r.html")
    page = Page(tmp_path / "r.html")
    assert page.figures == 2
    assert "standard deviation" in page.text
    with pytest.raises(sigpca.InputError, match="overwrite"):
        sigpca.write_report(sigpca.decompose(frame), tmp_path / "r.html")
    with pytest.raises(sigpca.InputError, match="pass the model"):
        sigpca.write_report(frame, tmp_path / "other.html")


@pytest.mark.skipif(not shutil.which("chromium"), reason="chromium is not on PATH")
@pytest.mark.parametrize("width", [390, 1280])
def test_a_browser_shows_every_figure_within_the_window(frame, tmp_path, width):
    sigpca.write_report(sigpca.decompose(frame, 2), tmp_path / "r.html")
    # The report allows no script of its own, so a page around it does the measuring.
    (tmp_path / "frame.html").write_text(
        f'<iframe src="r.html" width="{width}" onload="const d = this.contentDocument; document.title = '
        '[d.documentElement.scrollWidth, [...d.images].filter(i => i.naturalWidth).length]"></iframe>'
    )
    flags = "headless disable-gpu disable-quic no-first-run disable-background-networking disable-sync"
    flags += " disable-component-update allow-file-access-from-files dump-dom"
    flags += " no-sandbox" * (hasattr(os, "geteuid") and os.geteuid() == 0)
    command = [
        "chromium",
        *(f"--{flag}" for flag in flags.split()),
        f"--user-data-dir={tmp_path / 'profile'}",
    ]
    dom = subprocess.run(
        [*command, (tmp_path / "frame.html").as_uri()], capture_output=True, timeout=90
    ).stdout
    page_width, images = map(int, re.search(rb"<title>(\d+),(\d+)", dom).groups())
    assert page_width <= width
    assert images == 4


def test_filled_gaps_are_on_the_page_that_is_shown(rng):
    whole = rng.standard_normal((6000, 3))
    gappy = whole.copy()
    gappy[2000:2050, 1] = np.nan
    with sigpca.plot.offscreen():
        low, high = sigpca.plot.before_after(gappy, whole).axes[0].get_xlim()
    assert low < 2000 < 2050 < high


@pytest.mark.parametrize("name", ["x.eeg", "x.vhdr"])
def test_no_part_of_a_recording_is_replaced_by_a_page_or_a_figure(tmp_path, name):
    sigpca.write(sigpca.synth.simulate_eeg(5, channels=19).raw, tmp_path / "x.vhdr")
    pca, target = sigpca.decompose(tmp_path / "x.vhdr", 2), tmp_path / name
    before = target.read_bytes()
    for write in (sigpca.write_report, sigpca.explore):
        with pytest.raises(sigpca.InputError, match=r"in \.html"):
            write(pca, target, overwrite=True)
    with pytest.raises(sigpca.InputError, match="png"):
        sigpca.plot.save_figure(sigpca.plot.scree(pca), target, overwrite=True)
    assert target.read_bytes() == before
