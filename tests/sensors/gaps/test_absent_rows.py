import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import sigpca
from sigpca.cli import main

KEPT = np.r_[0:50, 52:100, 130:200]
LEVEL = np.sin(np.arange(200) / 9)
TIMES = {
    "dates": pd.date_range("2024-03-30", periods=200, freq="h", tz="Europe/Berlin"),
    "durations": pd.to_timedelta(np.arange(200), "min"),
    "seconds": pd.Index(np.arange(200) / 4),
    "whole seconds": pd.Index(np.arange(200) * 5),
    "newest first": pd.date_range("2024-01-01", periods=200, freq="min")[::-1],
}


@pytest.mark.parametrize("indexed", [True, False])
@pytest.mark.parametrize("kind", TIMES)
def test_absent_stamps_are_offered_inserted_and_filled(kind, indexed):
    whole = pd.DataFrame({"time": TIMES[kind], "level": LEVEL, "site": "north"})
    log = whole.iloc[KEPT].set_index("time") if indexed else whole.iloc[KEPT]
    assert "lacks 32 time stamps" in repr(sigpca.fit_gap_filler(log))
    filled = sigpca.fill_gaps(log, insert_rows=True).reset_index(drop=not indexed)
    pd.testing.assert_series_equal(filled.time, whole.time)
    np.testing.assert_array_equal(filled.level[KEPT], LEVEL[KEPT])
    np.testing.assert_allclose(filled.level, LEVEL, atol=0.01)
    assert filled.site.dropna().index.tolist() == KEPT.tolist()


def test_a_series_stays_one():
    filled = sigpca.fill_gaps(pd.Series(LEVEL, TIMES["dates"], name="level").iloc[KEPT], insert_rows=True)
    assert isinstance(filled, pd.Series) and filled.index.equals(TIMES["dates"]) and filled.name == "level"


def test_no_stamps_or_a_wrong_one_are_refused():
    with pytest.raises(sigpca.InputError, match="no evenly spaced time stamps"):
        sigpca.fill_gaps(LEVEL, insert_rows=True)
    stamps = pd.date_range("2024-01-01", periods=199, freq="s").append(pd.to_datetime(["2094-01-01"]))
    with pytest.raises(sigpca.InputError, match="before row 200"):
        sigpca.fill_gaps(pd.Series(LEVEL, stamps), insert_rows=True)


def test_the_command_inserts_rows_and_writes_errors(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    stamps = pd.date_range("2024-01-13", periods=200, freq="h")
    table = {"Date": stamps.strftime("%d.%m.%Y"), "Time": stamps.strftime("%H:%M"), "level (m)": LEVEL}
    pd.DataFrame(table).iloc[KEPT].to_csv("log.csv", sep=";", decimal=",", index=False)
    result = CliRunner().invoke(
        main, ["fill", "log.csv", "--insert-rows", "-o", "out.csv", "--error", "error.csv"]
    )
    assert result.exit_code == 0 and "Filled 32 of 32" in result.output
    assert pd.read_csv("out.csv").columns.tolist() == ["Date", "level (m)"]
    out = sigpca.read("out.csv")
    assert (out.start, out.sfreq, out.breaks, out.units) == (stamps[0], 1 / 3600, (), ["m"])
    np.testing.assert_allclose(out.data[:, 0], LEVEL, atol=0.01)
    assert np.flatnonzero(sigpca.read("error.csv").data[:, 0] == 0).tolist() == KEPT.tolist()
