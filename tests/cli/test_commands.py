"""Each command gives what the library gives, and refuses bad input without leaving anything behind."""

import json
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import sigpca
from sigpca.cli.interrupts import SIGNALS
from sigpca.io.cluster import each


def table(path):
    return sigpca.read(path).data


def test_decompose_writes_loads_scores_and_figures(sigpca_run, log):
    printed = sigpca_run("decompose", "log.csv", "-k", 2, "--out-dir", "new/out").stdout
    pca = sigpca.decompose(log, 2)
    assert f"{pca.explained_ratio[1]:.2%}" in printed
    assert_allclose(pd.read_csv("new/out/loads.csv", index_col="channel").loc[pca.channels], pca.loads)
    scores = sigpca.read("new/out/scores.csv")
    assert (scores.channels, scores.sfreq) == (["PC1", "PC2"], pytest.approx(50))
    assert_allclose(scores.data, pca.scores, atol=1e-12)
    assert Path("new/out/model.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("arguments", "fit"),
    [
        ("", lambda x: sigpca.decompose(x)),
        ("-k auto --scale std", lambda x: sigpca.decompose(x, "auto", scale="std")),
        ("--variance 0.5 --no-center", lambda x: sigpca.decompose(x, variance=0.5, center=False)),
        ("-k 2 --rotate promax", lambda x: sigpca.decompose(x, 2).rotate("promax")),
        ("-k 2 --sparsity 0.4", lambda x: sigpca.decompose(x, 2, sparsity=0.4)),
        ("-k 2 --robust --out-dir out", lambda x: sigpca.decompose(x, 2, robust=True)),
        ("--channels c,a", lambda x: sigpca.decompose(x[["c", "a"]])),
    ],
)
def test_decompose_options_reach_the_library(sigpca_run, log, arguments, fit):
    values, wanted = (
        json.loads(sigpca_run("decompose", "log.csv", "--json", *arguments.split()).stdout),
        fit(log),
    )
    assert values["channels"] == wanted.channels
    assert_allclose(values["singular_values"], wanted.singular_values)


def test_drop_equals_apply_of_the_saved_model(sigpca_run, log):
    sigpca_run("decompose", "log.csv", "--drop", "PC1,pc3", "-o", "a.csv", "--save-model", "m")
    sigpca_run("apply", "m", "log.csv", "--drop", "PC1,PC3", "-o", "b.npy")
    assert_allclose(table("a.csv"), sigpca.decompose(log).remove([0, 2]), atol=1e-12)
    assert_allclose(np.load("b.npy"), table("a.csv"), atol=1e-12)
    assert list(pd.read_csv("a.csv")) == ["time", *log]


def test_apply_reads_an_array_as_the_model_did_and_says_whose_figures_it_shows(sigpca_run, log):
    np.save("wide.npy", log.to_numpy().T)
    sigpca_run("decompose", "wide.npy", "--time-axis", 1, "-k", 2, "-o", "a.npy", "--save-model", "m")
    assert "the data it was fitted on" in sigpca_run("apply", "m", "wide.npy", "-o", "b.npy").stdout
    sigpca_run("apply", "m", "wide.npy", "--out-dir", "out")
    assert_allclose([np.load("b.npy"), np.load("out/wide.npy")], [np.load("a.npy")] * 2)


def test_a_tilde_is_the_home_folder(sigpca_run, log, tmp_path, monkeypatch):
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(tmp_path))
    sigpca_run("fill", "log.csv", "--out-dir=~/out")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["log.csv", "out"]


def test_denoise_splits_the_input_into_signal_and_residual(sigpca_run, log):
    sigpca_run("denoise", "log.csv", "-o", "clean.csv", "--residual", "noise.csv")
    assert_allclose(table("clean.csv"), sigpca.denoise(log), atol=1e-5)
    assert_allclose(table("clean.csv") + table("noise.csv"), log, atol=1e-12)


@pytest.mark.parametrize("command", ["fill", "denoise"])
def test_the_filled_cells_can_be_written(sigpca_run, log, command):
    gappy = log.mask((log.index % 50 == 9)[:, None] & (log.columns == "c"))
    gappy.to_csv("gappy.csv", index=False)
    sigpca_run(command, "gappy.csv", "-o", "whole.csv", "--filled", "cells.csv")
    assert_allclose(table("cells.csv"), gappy.isna())
    assert_allclose(table("whole.csv"), log, atol=0.6)


def test_monitor_and_a_saved_monitor_agree(sigpca_run, log):
    log.assign(d=log.d + 2 * (log.index >= 600)).to_csv("fault.csv", index=False)
    printed = sigpca_run(
        "monitor", "log.csv", "fault.csv", "-o", "a.csv", "--save-model", "m", "--contributions", "c.csv"
    )
    sigpca_run("apply", "m", "fault.csv", "-o", "b.csv")
    assert "Alarms" in printed.stdout
    assert Path("a.csv").read_text() == Path("b.csv").read_text()
    assert pd.read_csv("a.csv").alarm[600:].all()
    assert pd.read_csv("c.csv")[list(log)][600:].mean().idxmax() == "d"


def test_verdicts_on_a_dated_log_carry_its_dates(sigpca_run, log):
    dates = pd.date_range("2024-03-04", periods=len(log), freq="h")
    log.assign(when=dates).to_csv("dated.csv", index=False)
    sigpca_run("monitor", "dated.csv", "dated.csv", "-o", "verdicts.csv")
    assert list(pd.read_csv("verdicts.csv", parse_dates=["time"]).time) == list(dates)
    assert sigpca.read("verdicts.csv").sfreq == pytest.approx(1 / 3600)


def test_clean_switches_stages_off(sigpca_run):
    raw = sigpca.synth.simulate_eeg(20, channels=19).raw
    sigpca.write(raw, "in_raw.fif")
    sigpca_run("clean", "in_raw.fif", "-o", "out_raw.fif", "--no-eyes", "--no-bursts", "--mains", 50)
    wanted = sigpca.clean_eeg(raw, mains=50, eyes=False, bursts=False)
    assert_allclose(table("out_raw.fif"), wanted.get_data().T, atol=1e-9)


def test_info_says_what_is_left_out_and_why(sigpca_run, log):
    log.assign(site="north", stuck=4.5, b=log.b.where(log.index > 9)).to_csv("site.csv", index=False)
    values = json.loads(sigpca_run("info", "site.csv", "--json", "--kind", "f=stim").stdout)
    assert (list(values["left_out"]), values["gaps"][1]) == (["site"], 10)
    assert values["unused"] == {"f": "stim channel", "stuck": "flat"}
    assert "50 Hz" in sigpca_run("info", "log.csv").stdout


def test_plot_writes_a_figure(sigpca_run, log):
    sigpca_run("plot", "log.csv", "--stop", 5)
    assert Path("log.png").stat().st_size > 10_000


def test_many_files_go_on_past_a_bad_one(sigpca_run, log):
    Path("empty.csv").touch()
    log.to_csv("more.csv", index=False)
    result = sigpca_run("denoise", "log.csv", "empty.csv", "more.csv", "--out-dir", "out", status=2)
    assert "2 done, 1 failed" in result.stdout
    assert "is empty" in result.stdout
    assert sorted(path.name for path in Path("out").iterdir()) == ["log.csv", "more.csv"]


def test_many_files_give_one_joint_decomposition(sigpca_run, log):
    (log + 9).iloc[:, ::-1].to_csv("more.csv", index=False)
    sigpca_run("decompose", "log.csv", "more.csv", "-k", 2, "--out-dir", "out")
    assert_allclose(table("out/scores_more.csv"), sigpca.decompose(log, 2).scores, atol=1e-10)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("info absent.csv", "does not exist"),
        ("info wide.npy", "--time-axis 1"),
        ("decompose log.csv -k 7 --out-dir out", "at most 6"),
        ("decompose log.csv -k many", "whole number"),
        ("decompose log.csv --channels a,z", "z"),
        ("decompose log.csv --drop 1 -o x.csv", "PC1,PC3"),
        ("decompose log.csv --drop PC9 -o x.csv --out-dir out", "no component PC9"),
        ("decompose log.csv --drop PC1", "needs -o"),
        ("decompose log.csv -o wide.npy --save-model m", "--overwrite"),
        ("decompose log.csv -o x.doc --out-dir out", "must end in"),
        ("decompose log.csv -o new/out/x.doc --out-dir new/out", "must end in"),
        (f"decompose log.csv --save-model {'m' * 300}", "too long"),
        ("monitor log.csv log.csv -o x.csv --contributions x.doc", "must end in"),
        ("decompose log.csv --out-dir wide.npy", "is a file"),
        ("decompose log.csv --report nowhere/r.html --out-dir out", "does not exist"),
        ("denoise log.csv -o ./log.csv --overwrite", "never replaced"),
        ("denoise log.csv --out-dir . --overwrite", "never replaced"),
        ("denoise log.csv -o x.csv --residual x.csv", "both be written"),
        ("denoise log.csv wide.npy -o x.csv", "--out-dir"),
        ("monitor log.csv log.csv --confidence 99", "confidence"),
        ("apply log.csv log.csv -o x.csv", "not a sigpca model"),
        ("plot log.csv -o x.gif", "png, svg or pdf"),
    ],
)
def test_bad_input_gets_one_message_and_writes_nothing(sigpca_run, log, tmp_path, arguments, message):
    np.save("wide.npy", log.to_numpy().T)
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    result = sigpca_run(*arguments.split(), status=2)
    assert message in result.stderr
    assert result.stdout == ""
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
@pytest.mark.parametrize("stop", SIGNALS)
def test_an_interrupt_leaves_the_old_file_whole(rng, tmp_path, stop):
    np.save(tmp_path / "in.npy", rng.standard_normal((1_000_000, 8)))
    (tmp_path / "out.csv").write_text("old")
    command = [sys.executable, "-m", "sigpca", "decompose", "in.npy", "-o", "out.csv", "--overwrite"]
    with subprocess.Popen(
        command,
        cwd=tmp_path,
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(stop, signal.SIG_DFL),
    ) as process:
        while process.poll() is None and not list(tmp_path.glob(".sigpca-*/*")):
            time.sleep(0.005)
        process.send_signal(stop)
        assert b"Traceback" not in process.communicate()[1]
    assert process.returncode == 130
    assert sorted(path.name for path in tmp_path.iterdir()) == ["in.npy", "out.csv"]
    assert (tmp_path / "out.csv").read_text() == "old"


def test_files_are_spread_over_a_scheduler(sigpca_run, log, cluster):
    log.to_csv("more.csv", index=False)
    sigpca_run("denoise", "log.csv", "more.csv", "--out-dir", "out", "--scheduler", cluster.scheduler_address)
    assert_allclose(table("out/more.csv"), sigpca.denoise(log), atol=1e-5)


def test_a_cluster_may_repeat_a_file_but_replaces_no_older_one(sigpca_run, log, cluster, monkeypatch):
    def twice(*arguments, **options):
        list(each(*arguments, **options))
        return each(*arguments, **options)

    monkeypatch.setattr("sigpca.study.run.each", twice)
    log.to_csv("more.csv", index=False)
    Path("out").mkdir()
    Path("out/log.csv").write_text("old")
    arguments = ["--out-dir", "out", "--json", "--scheduler", cluster.scheduler_address]
    printed = sigpca_run("fill", "log.csv", "more.csv", *arguments, status=2).stdout
    assert [file["ok"] for file in json.loads(printed)["files"]] == [False, True]
    assert Path("out/log.csv").read_text() == "old"


def test_the_main_job_on_a_real_recording(sigpca_run, real_data):
    printed = sigpca_run("decompose", real_data / "eeg/S001R01.edf", "-k", 5, "--out-dir", "out").stdout
    assert "PC5" in printed
    assert table("out/scores.csv").shape == (9760, 5)
