import re
import sys
from datetime import UTC, datetime
from html import unescape
from pathlib import Path
from urllib.parse import unquote

import mne
import numpy as np
import pytest

import sigpca
from sigpca.study.measures import OUTLYING, Measure, outlier_scores


def test_outliers_are_those_that_are_worse_by_a_factor(rng):
    artifact = Measure("", "", float, slight=1)
    values = np.array([0, 0, 0, 1, 0, 9, np.nan])
    assert (outlier_scores(values, artifact) >= OUTLYING).tolist() == [False] * 5 + [True, False]
    lengths = np.array([600.0, 610, 590, 30])
    assert outlier_scores(lengths, artifact).max() < 1
    assert outlier_scores(lengths, artifact._replace(both_ways=True)).argmax() == 3
    skewed = 10 * rng.lognormal(size=2000)
    assert np.mean(outlier_scores(skewed, artifact) >= OUTLYING) < 0.003


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no such names")
@pytest.mark.usefixtures("no_figures")
def test_the_outlier_comes_first_links_lead_to_reports_and_names_stay_text(command, rows_of, rng):
    names = ["=1+1", "b", "c", 'z <i>"#?%20,$x$']
    Path("=in").mkdir()
    Path("pages").mkdir()
    for name in names:
        raw = sigpca.synth.simulate_eeg(12, channels=19).raw
        if name == names[-1]:
            raw.apply_function(lambda x: x + 3e-4 * rng.standard_normal(len(x)), picks=[3, 6, 9, 12, 15, 17])
        sigpca.write(raw, f"=in/{name}.edf")
    command("clean =in --out-dir out --report pages/study.html")

    rows = rows_of("pages/study.csv")
    assert [row["file"] for row in rows] == [f"'=in/{name}.edf" for name in (names[-1], *names[:-1])]
    assert [row["outlier"] for row in rows] == ["yes", "no", "no", "no"]
    assert "bad_channels" in rows[0]["outlier_in"]
    assert (float(rows[1]["seconds"]), rows[1]["channels"], rows[1]["bad_channels"]) == (12, "19", "1")

    page = Path("pages/study.html").read_text(encoding="utf-8")
    table, *reports = (Path("pages", unquote(unescape(link))) for link in re.findall(r'href="(.*?)"', page))
    assert table == Path("pages/study.csv")
    assert [path.resolve() for path in reports] == [Path(row["report"]).resolve() for row in rows]
    assert "<i>" not in page + reports[0].read_text(encoding="utf-8")
    assert "The 4 EEG recordings" in page


@pytest.mark.parametrize("place", ["in --out-dir out", "in/night.edf"])
def test_anonymize_keeps_the_date_out_of_a_long_recordings_figures(command, monkeypatch, rng, place):
    raw = mne.io.RawArray(
        1e-5 * rng.standard_normal((3, 12_000)), mne.create_info(3, 1, "eeg"), verbose=False
    )
    Path("in").mkdir()
    sigpca.write(raw.set_meas_date(datetime(2019, 3, 17, tzinfo=UTC)), "in/night.edf")
    labels = []

    def save(figure, path):
        labels.extend(ax.get_xlabel() for ax in figure.axes)
        path.touch()
        return path

    monkeypatch.setattr("sigpca.report.single.save_figure", save)
    for option, label in (("", "Time (h from 2019-03-17 00:00)"), ("--anonymize", "Time (h)")):
        labels.clear()
        command(f"denoise {place} --method truncate -k 1 --report report.html --overwrite {option}")
        assert {text for text in labels if text.startswith("Time (h")} == {label}
