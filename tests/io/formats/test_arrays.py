import struct
import wave

import h5py
import numpy as np
import pytest
import scipy.io
from scipy.io import wavfile

import sigpca
from sigpca import InputError


def save_hdf5(path, variables):
    with h5py.File(path, "w") as file:
        file.update(variables)


def save_mat73(path, variables):
    """Lay the file out as MATLAB does: a text header, transposed arrays, UTF-16 text, cells as references."""
    with h5py.File(path, "w", userblock_size=512) as file:
        for name, value in variables.items():
            if isinstance(value, list):
                cells = [
                    file.create_dataset(f"#refs#/{text}", data=np.c_[list(text.encode())]) for text in value
                ]
                for cell in cells:
                    cell.attrs["MATLAB_class"] = np.bytes_("char")
                file[name] = np.array([[cell.ref] for cell in cells], h5py.ref_dtype)
            else:
                file[name] = np.atleast_2d(value).T
    with path.open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\0\2IM")


def save_mat(path, variables):
    scipy.io.savemat(
        path, {k: np.array(v, object) if isinstance(v, list) else v for k, v in variables.items()}
    )


SAVERS = {"x.npz": lambda path, variables: np.savez(path, **variables), "x.h5": save_hdf5}
SAVERS |= {"x.mat": save_mat, "x73.mat": save_mat73}


@pytest.fixture(params=SAVERS)
def saved(request, tmp_path):
    def save(**variables):
        SAVERS[request.param](path := tmp_path / request.param, variables)
        return path

    return save


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("dtype", ["<f8", ">f4", "<i2"])
@pytest.mark.parametrize("axis", [0, 1])
def test_npy_in_any_layout_streams_and_is_written_as_it_came(order, dtype, axis, rng, tmp_path, on_disk):
    data = (100 * rng.normal(size=(700, 3))).astype(dtype)
    np.save(tmp_path / "x.npy", stored := np.array(data.T if axis else data, order=order))
    recording = sigpca.read(tmp_path / "x.npy", time_axis=axis, sfreq=10)
    np.testing.assert_array_equal(recording.source.read(13, 501), data[13:501])
    np.testing.assert_array_equal(recording.data, data)
    sigpca.write(recording, tmp_path / "y.npy")
    np.testing.assert_array_equal(np.load(tmp_path / "y.npy", mmap_mode="r"), stored)
    for given in (None, axis):
        np.testing.assert_array_equal(sigpca.read(tmp_path / "y.npy", time_axis=given).data, data)


def test_a_bare_array_is_written_as_numpy_would(rng, tmp_path):
    sigpca.write(data := rng.normal(size=(9, 2)), tmp_path / "x.npy")
    np.save(tmp_path / "y.npy", data)
    assert (tmp_path / "x.npy").read_bytes() == (tmp_path / "y.npy").read_bytes()


@pytest.mark.parametrize(
    ("array", "message"),
    [
        (np.array([{}, {}]), "pickled"),
        (np.ones((2, 9)), "time_axis=1"),
        (np.ones((9, 2), complex), "complex"),
        (np.ones((9, 2, 2)), "shape"),
        (np.ones((0, 2)), "no samples"),
        (np.array(["a", "b"]), "numbers"),
    ],
)
def test_an_npy_that_is_no_signal_is_refused(array, message, tmp_path):
    np.save(tmp_path / "x.npy", array)
    with pytest.raises(InputError, match=message):
        sigpca.read(tmp_path / "x.npy")


def test_pickled_members_of_an_npz_are_passed_over(tmp_path):
    np.savez(tmp_path / "x.npz", x=np.ones((9, 2)), channels=np.array([{}, {}]))
    assert sigpca.read(tmp_path / "x.npz").channels == ["1", "2"]


def test_the_one_matrix_is_found_with_its_rate_names_and_time_axis(saved, rng, on_disk):
    data = rng.normal(size=(3, 700))
    recording = sigpca.read(saved(eeg=data, Fs=250.0, ch_names=["Cz", "Pz", "VEOG"], gain=np.arange(3.0)))
    np.testing.assert_array_equal(recording.data, data.T)
    assert (recording.sfreq, recording.channels, list(recording.unused)) == (
        250,
        ["Cz", "Pz", "VEOG"],
        ["VEOG"],
    )


def test_several_candidates_are_listed(saved):
    path = saved(before=np.zeros((50, 2)), after=np.ones((60, 2)))
    for variable in (None, "during"):
        with pytest.raises(InputError, match=r"variable=.*after \(60 × 2\)"):
            sigpca.read(path, variable=variable)
    assert sigpca.read(path, variable="after").shape == (60, 2)


def test_a_wide_matrix_needs_its_axis_and_a_vector_does_not(saved):
    with pytest.raises(InputError, match="time_axis=1"):
        sigpca.read(saved(x=np.ones((2, 50))))
    assert sigpca.read(saved(x=np.ones(50))).shape == (50, 1)
    with pytest.raises(InputError, match="no array"):
        sigpca.read(saved(fs=5.0))
    with pytest.raises(InputError, match="Stack its trials"):
        sigpca.read(saved(x=np.ones((50, 2, 3))))


def test_times_give_the_rate_only_where_their_unit_is_known(saved):
    seconds = np.delete(np.arange(450) / 4, np.s_[20:420])
    recording = sigpca.read(saved(x=np.ones((2, 50)), time_s=seconds))
    assert (recording.sfreq, recording.breaks, recording.times[20]) == (4, (20,), 105)
    recording = sigpca.read(saved(x=np.ones((2, 50)), times=1000 * seconds))
    assert (recording.shape, recording.sfreq) == ((50, 2), None)
    path = saved(x=np.ones((50, 2)), t=np.arange(50) / 250)
    assert (sigpca.read(path).sfreq, sigpca.read(path, sfreq=250e3).sfreq) == (250, 250e3)


def test_hdf5_attributes_are_found_in_the_groups_above(tmp_path):
    with h5py.File(tmp_path / "x.h5", "w") as file:
        file.create_dataset("run/1/strain", data=np.ones((80, 50)), compression="gzip").attrs["dims"] = (
            "x,time"
        )
        file["run"].attrs["sampling_rate"] = 500
        file.create_group("other").attrs["fs"] = 1
    recording = sigpca.read(tmp_path / "x.h5", variable="strain")
    assert (recording.shape, recording.sfreq) == ((50, 80), 500)


def test_a_matlab_struct_is_looked_into(tmp_path):
    scipy.io.savemat(tmp_path / "x.mat", {"EEG": {"data": np.ones((50, 2)), "srate": 128, "note": "hello"}})
    assert sigpca.read(tmp_path / "x.mat", variable="EEG.data").sfreq == 128


@pytest.mark.parametrize("suffix", ["npy", "h5", "mat"])
def test_uneven_times_are_kept(session, suffix, rng, tmp_path):
    times = np.cumsum(rng.uniform(size=1051))
    sigpca.write(session.replace(clock=times.copy), tmp_path / f"x.{suffix}")
    np.testing.assert_array_equal(sigpca.read(tmp_path / f"x.{suffix}").times, times)


def test_other_programs_read_what_is_written(session, tmp_path):
    for suffix in ("h5", "mat", "wav"):
        sigpca.write(session, tmp_path / f"x.{suffix}")
    mat, (rate, sound) = (
        scipy.io.loadmat(tmp_path / "x.mat", squeeze_me=True),
        wavfile.read(tmp_path / "x.wav"),
    )
    with h5py.File(tmp_path / "x.h5") as file:
        assert file["data"].attrs["sfreq"] == mat["sfreq"] == rate == 128
        assert list(file["channels"].asstr()) == list(mat["channels"]) == session.channels
        np.testing.assert_array_equal([file["data"], mat["data"], sound], [session.data] * 3)


@pytest.mark.parametrize("width", [1, 2, 3, 4])
def test_whole_number_wav_is_read_as_a_share_of_full_scale(width, tmp_path):
    shares = np.array([[-1, 0.5], [0, 0.25], [-0.5, 0.75]])
    counts = (shares * 2 ** (8 * width - 1) + (128 if width == 1 else 0)).astype("<i4")
    with wave.open(str(tmp_path / "x.wav"), "wb") as file:
        file.setparams((2, width, 8000, 0, "NONE", ""))
        file.writeframes(counts.view("u1").reshape(-1, 4)[:, :width].tobytes())
    recording = sigpca.read(tmp_path / "x.wav")
    assert recording.sfreq == 8000 and recording.data.tolist() == shares.tolist()


@pytest.mark.parametrize("time_axis", [0, 1])
def test_a_wide_array_needs_no_time_axis_once_it_is_written(time_axis, rng, tmp_path):
    recording = sigpca.read(array := rng.normal(size=(3, 50)), time_axis=time_axis)
    sigpca.write(recording, path := tmp_path / "x.npy")
    np.testing.assert_array_equal(sigpca.read(path).data, recording.data)
    np.testing.assert_array_equal(np.load(path), array)


def test_jitter_in_a_vector_of_times_makes_no_breaks(saved):
    seconds = np.arange(200) / 100
    seconds[10::20] += 0.007
    recording = sigpca.read(saved(x=np.ones((200, 2)), time_s=seconds))
    assert (recording.sfreq, recording.breaks) == (100, ())


@pytest.mark.parametrize(
    ("labels", "kinds"),
    [(["Fp1", "Cz", "ECG"], ["eeg", "eeg", "ecg"]), (["E1", "E2", "EOG"], ["sensor", "sensor", "eog"])],
)
def test_names_give_the_kinds_that_they_give_in_a_table(saved, labels, kinds):
    assert sigpca.read(saved(x=np.ones((50, 3)), labels=labels)).kinds == kinds


def test_a_variable_for_each_channel_is_read_beside_its_time_and_settings(saved, rng, on_disk):
    a, b, temperature = rng.normal(size=(3, 700))
    others = {"time_ms": 4.0 * np.arange(700), "index": np.arange(700), "gains": np.eye(3), "rpm": 1797.0}
    recording = sigpca.read(saved(T=temperature, a=a, b=b, **others))
    np.testing.assert_array_equal(recording.source.read(5, 700), np.c_[temperature, a, b][5:])
    assert (recording.channels, recording.sfreq) == (["T", "a", "b"], 250)
    assert recording.left_out == {"gains": "only 9 values", "index": "counter", "time_ms": "time"}


def test_vectors_of_different_lengths_are_chosen_by_name(saved):
    path = saved(a=np.zeros(50), b=np.ones(50), c=np.ones(70))
    with pytest.raises(InputError, match="commas between"):
        sigpca.read(path)
    for variable in ("b,a", ["b", "a"]):
        assert sigpca.read(path, variable=variable).data[0].tolist() == [1, 0]


def test_runs_in_groups_of_their_own_are_not_taken_for_channels(tmp_path):
    save_hdf5(path := tmp_path / "x.h5", {f"run{n}/{name}": np.full(50, n) for n in (1, 2) for name in "ab"})
    with pytest.raises(InputError, match="variable="):
        sigpca.read(path)
    assert sigpca.read(path, variable="run2").data[0].tolist() == [2, 2]


def test_the_user_names_the_time_and_its_unit(saved):
    path = saved(x=np.ones((2, 50)), ticks=4 * np.arange(50), t=np.arange(50) / 100)
    assert sigpca.read(path).sfreq == 100
    assert sigpca.read(path, time="ticks", units={"ticks": "ms"}).sfreq == 250
    assert sigpca.read(path, time="none", time_axis=1).sfreq is None
    with pytest.raises(InputError, match=r"one of.*ticks"):
        sigpca.read(path, time="clock")


def test_matlabs_serial_dates_are_not_taken_for_seconds(saved):
    path = saved(x=np.ones((50, 2)), time=739_000 + np.arange(50) / 24)
    assert sigpca.read(path).sfreq is None
    assert sigpca.read(path, units={"time": "days"}).sfreq == pytest.approx(1 / 3600)


def wav_file(path, code, data, form=b"RIFF"):
    chunks = b"fmt " + struct.pack("<IHHIIHH", 16, code, 2, 8000, 16000, 2, 8) + b"data"
    if form == b"RF64":
        sizes = b"ds64" + struct.pack("<IQQQI", 28, 72 + len(data), len(data), len(data) // 2, 0)
        path.write_bytes(b"RF64\xff\xff\xff\xffWAVE" + sizes + chunks + b"\xff" * 4 + data)
    else:
        body = b"WAVE" + chunks + struct.pack("<I", len(data)) + data
        path.write_bytes(form + struct.pack("<I", len(body)) + body)
    return path


@pytest.mark.parametrize(
    ("code", "data", "counts"),
    [(7, b"\x00\x80\xff\xef", [-32124, 32124, 0, 132]), (6, b"\x2a\xaa\xd5\x45", [-32256, 32256, 8, -264])],
)
def test_companded_wav_has_the_values_of_g711(code, data, counts, tmp_path):
    recording = sigpca.read(wav_file(tmp_path / "x.wav", code, data))
    assert recording.sfreq == 8000 and (2**15 * recording.data).ravel().tolist() == counts


def test_another_codec_is_named_as_the_cause(tmp_path):
    with pytest.raises(InputError, match=r"compressed.*Convert it to PCM"):
        sigpca.read(wav_file(tmp_path / "x.wav", 17, bytes(100)))


def test_rf64_is_read_unless_it_is_cut_short(tmp_path):
    path = wav_file(tmp_path / "x.wav", 1, bytes(range(200)), b"RF64")
    assert sigpca.read(path).shape == (100, 2)
    path.write_bytes(path.read_bytes()[:-20])
    with pytest.raises(InputError, match="cut short"):
        sigpca.read(path)


@pytest.mark.parametrize(("dtype", "axis"), [("int16", None), (">f4", 1)])
def test_flat_binary_is_streamed(dtype, axis, rng, tmp_path, on_disk):
    data = (1000 * rng.normal(size=(700, 3))).astype(dtype)
    (data.T if axis else data).tofile(path := tmp_path / "continuous.dat")
    recording = sigpca.read(path, time_axis=axis, dtype=dtype, n_channels=3, sfreq=30_000)
    assert not recording.source.in_memory and recording.sfreq == 30_000
    np.testing.assert_array_equal(recording.source.read(11, 650), data[11:650])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"dtype": "int16"}, "both"),
        ({"dtype": "int16", "n_channels": 0}, "both"),
        ({"dtype": "int16", "n_channels": 7}, "no whole number"),
        ({"dtype": "O", "n_channels": 3}, "type of number"),
        ({"dtype": "int24", "n_channels": 3}, "type of number"),
    ],
)
def test_flat_binary_that_is_wrongly_described_is_refused(options, message, tmp_path):
    np.arange(300, dtype="i2").tofile(tmp_path / "x.bin")
    with pytest.raises(InputError, match=message):
        sigpca.read(tmp_path / "x.bin", **options)


def test_labcharts_matlab_export_is_cut_into_channels_and_blocks(tmp_path):
    settings = {"datastart": [[1, 7], [-1, -1], [5, 9]], "dataend": [[4, 8], [-1, -1], [6, 9]]}
    settings |= {"samplerate": [[100, 100], [0, 0], [50, 50]], "unittextmap": [[2, 2], [-1, -1], [1, 1]]}
    settings |= {"titles": ["Flow", "Off", "Pulse"], "unittext": ["V", "L/s"]}
    scipy.io.savemat(tmp_path / "x.mat", {"data": np.arange(9.0), **settings})
    recording = sigpca.read(tmp_path / "x.mat")
    assert (recording.channels, recording.units) == (["Flow", "Pulse"], ["L/s", "V"])
    assert (recording.sfreq, recording.breaks) == (100, (4,))
    assert recording.data.T.tolist() == [[0, 1, 2, 3, 6, 7], [4, 4, 5, 5, 8, 8]]


def test_a_step_gives_the_rate_and_a_label_is_no_channel(tmp_path, rng):
    settings = {"isi": 0.5, "isi_units": "ms", "labels": ["ECG", "EDA"], "units": ["mV", "µS"]}
    scipy.io.savemat(tmp_path / "biopac.mat", {"data": rng.normal(size=(50, 2)), **settings})
    recording = sigpca.read(tmp_path / "biopac.mat")
    assert (recording.sfreq, recording.units) == (2000, ["mV", "µS"])
    np.savez(
        tmp_path / "x.npz", a=rng.normal(size=50), b=rng.normal(size=50), label=np.arange(50) // 30, dt=0.01
    )
    recording = sigpca.read(tmp_path / "x.npz")
    assert (recording.channels, recording.sfreq) == (["a", "b"], 100)
