import os
import pickle
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from threadpoolctl import threadpool_limits

import sigpca


def log(rng, rows):
    stamps = pd.date_range("2024-03-14", periods=rows + 50, freq="s").delete(range(100, 150))
    frame = pd.DataFrame(rng.normal(size=(rows, 4)).round(3), columns=list("abcd"))
    frame.iloc[::37, 1] = -9999
    return frame.assign(time=stamps, site="north\nhall", record=range(rows)).to_csv(index=False)


def test_a_table_on_disk_gives_what_one_in_memory_does(saved, rng, tmp_path, small_pieces, monkeypatch):
    path = saved(log(rng, 400))
    held = sigpca.read(path, missing=-9999)
    sigpca.write(held, tmp_path / "held.csv")
    monkeypatch.setattr("sigpca.recording.source.IN_MEMORY_VALUES", 200)
    monkeypatch.setattr("sigpca.recording.source.BLOCK_VALUES", 300)
    spilled = sigpca.read(path, missing=-9999)
    path.unlink()
    assert not spilled.source.in_memory
    assert (spilled.sfreq, spilled.breaks, spilled.start, spilled.notes) == (
        1,
        (100,),
        held.start,
        held.notes,
    )
    assert_array_equal(pickle.loads(pickle.dumps(spilled)).data, held.data)
    assert_allclose(spilled.times, held.times)
    sigpca.write(spilled, tmp_path / "spilled.csv")
    assert (tmp_path / "spilled.csv").read_text() == (tmp_path / "held.csv").read_text()
    assert pd.read_csv(tmp_path / "spilled.csv")["b"].eq(-9999).sum() == 11


def test_memory_does_not_grow_with_length(saved, rng, monkeypatch):
    for name, value in {
        "reader.PIECE_BYTES": 2**16,
        "reader.HEAD_BYTES": 2**12,
        "clock.SAMPLE_ROWS": 2**10,
    }.items():
        monkeypatch.setattr(f"sigpca.io.tables.{name}", value)
    monkeypatch.setattr("sigpca.recording.source.IN_MEMORY_VALUES", 2**12)
    monkeypatch.setattr("sigpca.recording.source.BLOCK_VALUES", 2**12)
    monkeypatch.setattr("sigpca.base.threads.MOST_THREADS", 1)
    peaks = []
    for rows in (300, 5000, 50_000):
        path = saved(log(rng, rows))
        tracemalloc.start()
        assert sigpca.read(path, missing=-9999).shape == (rows, 4)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] < 1.3 * peaks[1]


def test_no_room_for_the_temporary_file_gets_a_message(saved, rng, monkeypatch, tmp_path):
    monkeypatch.setattr("sigpca.recording.source.IN_MEMORY_VALUES", 200)
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path / "absent"))
    with pytest.raises(sigpca.InputError, match="TMPDIR"):
        sigpca.read(saved(log(rng, 400)), missing=-9999)


def test_rows_survive_any_cut_into_pieces(read, small_pieces):
    lines = [
        "a,b",
        *(line for i in range(300) for line in (f"{i % 7}.5,{i % 11}", *[""] * (700 * (i == 150)))),
    ]
    assert_array_equal(read(lines).data, np.c_[np.arange(300) % 7 + 0.5, np.arange(300) % 11])


def test_spaces_after_the_separator_may_begin_late(read, small_pieces):
    rows = [f"2024-03-14 10:{i // 60:02}:{i % 60:02},{i % 7}.5,x" for i in range(300)]
    late = [row.replace(",", ", ").replace("x", '"x,y"') for row in rows[250:]]
    recording = read(["time,a,note", *rows[:250], *late])
    assert_array_equal(recording.data[:, 0], np.arange(300) % 7 + 0.5)
    assert (recording.sfreq, recording.to_pandas()["note"].iloc[-1]) == (1, "x,y")


def test_threads_give_the_same_rows_and_line_numbers(saved, rng, small_pieces):
    text = log(rng, 400)
    with threadpool_limits(1):
        alone = sigpca.read(saved(text), missing=-9999)
    with threadpool_limits(2):
        assert_array_equal(sigpca.read(saved(text), missing=-9999).data, alone.data)
        with pytest.raises(sigpca.InputError, match="Line 802 has 2 cells"):
            sigpca.read(saved(text + "1,2\n"), missing=-9999)


@pytest.mark.skipif(not hasattr(os, "fork"), reason="Only forked processes share a file's position.")
def test_reading_a_table_on_disk_leaves_the_shared_position_alone(saved, rng, monkeypatch):
    monkeypatch.setattr("sigpca.recording.source.IN_MEMORY_VALUES", 200)
    source = sigpca.read(saved(log(rng, 400)), missing=-9999).source
    before = os.lseek(source.spill._file.fileno(), 0, os.SEEK_CUR)
    assert source.read(10, 20).shape == (10, 4)
    assert os.lseek(source.spill._file.fileno(), 0, os.SEEK_CUR) == before
