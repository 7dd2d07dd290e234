import os
import shutil
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

import sigpca

RUN = "denoise in --method truncate -k 2 --out-dir in/out --report in/study.html"

pytestmark = pytest.mark.usefixtures("no_figures")


@pytest.fixture(autouse=True)
def logs(command, rng):
    Path("in/site").mkdir(parents=True)
    for name in ("a", "b", "site/c"):
        x = rng.standard_normal((200, 2)) @ rng.standard_normal((2, 5)) + 0.1 * rng.standard_normal((200, 5))
        np.savetxt(f"in/{name}.csv", x, "%.5f", ",", header="p,q,r,s,t", comments="")


def kept(result):
    return [file.get("kept") for file in result["files"]]


def test_a_folder_gives_what_each_file_gives_alone_and_goes_on_past_a_bad_one(command):
    Path("in/aa.csv").touch()
    Path("in/notes.txt").write_text("Pump 3 was noisy.\n")
    result = command(RUN, status=2)
    assert [file["ok"] for file in result["files"]] == [True, False, True, True]
    assert list(map(Path, result["left_out"])) == [Path("in/notes.txt")]
    wanted = sigpca.denoise("in/site/c.csv", method="truncate", n_components=2)
    assert_allclose(sigpca.read("in/out/site/c.csv").data, wanted.data, atol=1e-4)


def test_a_second_run_redoes_nothing_and_keeps_every_row(command, snapshot, rows_of):
    command(RUN)
    before, rows = snapshot("in/out/site") | snapshot("in/out/reports"), rows_of("in/study.csv")
    assert kept(command(RUN)) == kept(command(f"{RUN} --overwrite")) == [True] * 3
    assert snapshot("in/out/site") | snapshot("in/out/reports") == before
    assert rows_of("in/study.csv") == rows
    shutil.copytree("in", "moved", copy_function=shutil.copy)
    assert kept(command(RUN.replace(" in", " moved"))) == [True] * 3


@pytest.mark.parametrize("moves", [2, 3])
def test_a_run_that_is_stopped_at_any_file_is_finished_by_the_next(command, monkeypatch, rows_of, moves):
    steps, move = iter(range(moves)), shutil.move

    def interrupted(*paths):
        if next(steps, None) is None:
            raise KeyboardInterrupt
        move(*paths)

    with monkeypatch.context() as patch:
        patch.setattr(shutil, "move", interrupted)
        command(RUN, status=130)
    assert kept(command(RUN)) == [True, False, False]
    assert all(
        Path(row["output"]).exists() and Path(row["report"]).exists() for row in rows_of("in/study.csv")
    )
    assert not list(Path("in").rglob("*.part"))


def test_other_settings_are_refused_whole_or_with_overwrite_redone(command, snapshot):
    command(RUN)
    before, other = snapshot("in"), RUN.replace("-k 2", "-k 1")
    assert "n-components was 2, and is 1" in command(other, status=2)
    assert snapshot("in") == before
    assert kept(command(other.partition("--report")[0] + "--overwrite")) == [False] * 3
    assert np.linalg.svd(np.diff(sigpca.read("in/out/a.csv").data, axis=0))[1][1] < 1e-3
    # The reports were of the results that are gone.
    assert not list(Path("in/out").rglob("*.html"))


def test_another_model_under_the_same_name_is_another_setting(command):
    sigpca.decompose("in/a.csv", 2).save("model")
    command("apply model in -o out")
    sigpca.decompose("in/a.csv", 1).save("model", overwrite=True)
    assert "other settings" in command("apply model in -o out", status=2)


def test_an_input_that_changes_but_not_in_size_or_date_is_noticed(command):
    command(RUN)
    file = Path("in/b.csv")
    stat, old = file.stat(), Path("in/out/b.csv").read_bytes()
    file.write_bytes(file.read_bytes().replace(b"1", b"2"))
    os.utime(file, ns=(stat.st_atime_ns, stat.st_mtime_ns))
    assert "has changed since" in command(RUN, status=2)["files"][1]["error"]
    assert Path("in/out/b.csv").read_bytes() == old
    assert kept(command(f"{RUN} --overwrite")) == [True, False, True]


def test_what_the_user_wrote_or_edited_is_never_replaced_unasked(command):
    Path("in/out").mkdir()
    Path("in/out/a.csv").write_text("mine")
    assert "already exists" in command(RUN, status=2)["files"][0]["error"]
    Path("in/out/b.csv").write_text("edited")
    assert kept(command(RUN, status=2)) == [None, None, True]
    Path("in/study.html").write_text("my page")
    assert "study.html has changed" in command(RUN, status=2)
    texts = [Path("in", name).read_text() for name in ("out/a.csv", "out/b.csv", "study.html")]
    assert texts == ["mine", "edited", "my page"]
    assert kept(command(f"{RUN} --overwrite")) == [False, False, True]


def test_no_input_is_replaced_even_with_overwrite(command, snapshot):
    shutil.copytree("in/site", "in/in")
    shutil.copy("in/a.csv", "in/in/a.csv")
    before = snapshot("in")
    assert "is an input" in command("fill in --out-dir out --report in/a.html --overwrite", status=2)
    errors = [file.get("error", "") for file in command("fill in --out-dir . --overwrite", status=2)["files"]]
    assert sum("is an input" in error for error in errors) == 1
    assert snapshot("in").items() >= before.items()


def test_what_is_missing_is_made_and_nothing_else(command, snapshot):
    command(RUN.partition("--report")[0])
    Path("in/out/a.csv").unlink()
    before = snapshot("in/out/site")
    command(RUN)
    assert snapshot("in/out/site") == before
    assert Path("in/out/a.csv").exists()
    assert len(list(Path("in/out/reports").rglob("*.html"))) == 3


def test_a_cluster_does_the_same(command, cluster):
    line = RUN.partition("--report")[0]
    spread = command(f"{line} --scheduler {cluster.scheduler_address}")
    assert kept(spread) == [False] * 3
    assert [file | {"kept": False} for file in command(line)["files"]] == spread["files"]


def test_a_folder_needs_an_output_folder(command):
    assert "--out-dir" in command("fill in", status=2)
    assert "--out-dir" in command("fill in -o x.csv", status=2)


def test_results_of_other_recordings_are_not_mixed_with_unnoticed(command):
    command("fill in/site --out-dir out")
    Path("in/site/c.csv").rename("in/site/d.csv")
    assert "anonymize was False" in command("fill in/site --out-dir out --anonymize", status=2)
    result = command("fill in/site --out-dir out --anonymize --overwrite")
    assert list(map(Path, result["stale"])) == [Path("out/c.csv")]


def test_overwrite_spares_a_table_that_only_shares_the_reports_name(command):
    Path("study.csv").write_text("subject,age\n")
    assert "not a study's table" in command("fill in --out-dir out --report study.html --overwrite", status=2)
    assert Path("study.csv").read_text() == "subject,age\n"


def test_a_folder_that_is_passed_over_as_results_is_named(command):
    command("fill in/site --out-dir in/earlier")
    assert list(map(Path, command("fill in --out-dir out")["left_out"])) == [Path("in/earlier")]
