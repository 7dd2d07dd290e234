import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose


@pytest.fixture
def hourly(rng, tmp_path):
    hours = np.arange(600)[:, None]
    x = hours / 200 + np.sin(2 * np.pi * hours / 24 + [0, 1]) + 0.2 * rng.normal(size=(600, 2))
    frame = pd.DataFrame(x, pd.date_range("2024-03-01", periods=600, freq="h", name="date"), ["a", "b"])
    frame.to_csv(tmp_path / "log.csv")
    return frame


def table(path):
    return pd.read_csv(path, index_col="date", parse_dates=True)


def test_says_what_it_found_and_writes_parts_that_add_up(sigpca_run, hourly):
    text = sigpca_run("ssa", "log.csv", "--out-dir", "out", "--report", "out/report.html").output
    assert "Found a trend" in text and "a cycle of 24 h" in " ".join(text.split())
    total = sum(table(f"out/{name}.csv") for name in ("trend", "cycles", "residual"))
    assert_allclose(total, hourly, atol=1e-5)
    assert total.index.equals(hourly.index) and Path("out/ssa.png").exists()
    assert "a cycle of 24 h" in Path("out/report.html").read_text(encoding="utf-8")


def test_a_saved_model_gives_the_same_and_json_has_seconds(sigpca_run, hourly):
    found = json.loads(sigpca_run("ssa", "log.csv", "-o", "one.csv", "--save-model", "m", "--json").output)
    assert_allclose(found["periods"], [86_400], rtol=0.01)
    sigpca_run("apply", "m", "log.csv", "-o", "two.csv")
    assert_allclose(table("two.csv"), table("one.csv"))


def test_drop_leaves_the_noise(sigpca_run, hourly):
    sigpca_run("ssa", "log.csv", "--drop", "trend,C1", "--window", 96, "-o", "left.csv")
    assert_allclose(table("left.csv").std(), 0.2, atol=0.03)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--drop", "C1"], "needs -o"),
        (["--drop", "C7", "-o", "x.csv"], "no cycle"),
        (["--window", 999], "600 rows"),
    ],
)
def test_mistakes_get_a_message_and_no_file(sigpca_run, hourly, arguments, message):
    assert message in sigpca_run("ssa", "log.csv", *arguments, status=2).output
    assert not Path("x.csv").exists()
