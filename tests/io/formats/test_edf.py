import tempfile
from datetime import time
from pathlib import Path

import edfio
import mne
import numpy as np
import pyedflib
import pytest
from hypothesis import given
from hypothesis import strategies as st

import sigpca
from sigpca import InputError
from sigpca.io.mne_objects import from_mne


def by_mne(path, **options):
    return mne.io.read_raw(path, verbose="error", **options)


@pytest.fixture
def written(tmp_path):
    def write(recording, suffix="edf"):
        sigpca.write(recording, path := tmp_path / f"out.{suffix}", overwrite=True)
        if suffix != "fif":
            pyedflib.EdfReader(str(path)).close()
        return path

    return write


@pytest.fixture
def foreign(tmp_path, rng):
    """Write ten seconds with edfio, from (label, unit, rate) triples."""

    def write(*channels, **fields):
        signals = [
            edfio.EdfSignal(
                rng.normal(size=10 * rate),
                rate,
                label=label,
                physical_dimension=unit,
                physical_range=(-7.3, 6.1),
            )
            for label, unit, rate in channels
        ]
        edfio.Edf(signals, **fields).write(path := tmp_path / "in.edf")
        return path

    return write


@pytest.mark.parametrize("suffix", ["edf", "bdf"])
@pytest.mark.parametrize("name", ["STI 014", "Status"])
@pytest.mark.parametrize("codes", [[0, 128, 4096], [0, 1, 65535], [65536, 65537, 65791]])
def test_trigger_codes_are_exact_in_other_readers_too(signal, written, suffix, name, codes):
    path = written(signal(np.c_[codes * 100], [name], "stim", ""), suffix)
    assert by_mne(path).get_data()[0].tolist() == sigpca.read(path).data[:, 0].tolist() == codes * 100


def test_trigger_codes_too_far_apart_are_sent_to_bdf(signal, written):
    recording = signal(np.c_[[0, 1, 100_000] * 100], ["STI"], "stim", "")
    with pytest.raises(InputError, match=r"Write \.bdf"):
        written(recording)
    np.testing.assert_array_equal(sigpca.read(written(recording, "bdf")).data, recording.data)


def test_each_channel_has_its_own_range(signal, written, rng):
    data = 1e-6 * rng.normal(size=(1000, 3)) + [0.2, -0.2, 0]
    assert np.abs(by_mne(written(signal(data))).get_data().T - data).max() < 1e-10


def test_unchanged_channels_keep_their_bits_and_changed_ones_are_never_clipped(foreign, written):
    patient = edfio.Patient(code="P7")
    recording = sigpca.read(source := foreign(("Cz", "uV", 100), ("EOG", "mV", 100), patient=patient))
    louder = recording.transform(lambda block, window, out: np.multiply(block, 100, out=out), recording.picks)
    before, after = edfio.read_edf(source), edfio.read_edf(written(louder))
    np.testing.assert_array_equal(after.signals[1].data, before.signals[1].data)
    np.testing.assert_allclose(after.signals[0].data, 100 * before.signals[0].data, atol=0.01)
    assert after.patient.code == "P7"


def test_a_length_that_shorter_records_divide_needs_no_padding(signal, written, rng):
    raw = by_mne(written(signal(rng.normal(size=(1050, 2)))))
    assert (raw.n_times, raw.info["sfreq"], len(raw.annotations)) == (1050, 100, 0)


def test_padding_is_marked_for_other_readers(signal, written, rng):
    path = written(signal(rng.normal(size=(1051, 2))))
    assert by_mne(path).get_data(reject_by_annotation="omit", verbose="error").shape == (2, 1051)
    assert sigpca.read(path).to_mne().n_times == 1051


@given(
    sfreq=st.sampled_from([1 / 3600, 0.1, 1 / 3, 7, 173.61, 256, 600.614990234375, 44100]),
    rows=st.integers(2, 3000),
    size=st.floats(-5, 5).map(lambda power: 10**power),
    offset=st.floats(-30, 30),
    suffix=st.sampled_from(["edf", "bdf"]),
)
def test_any_rate_length_and_scale_reads_back(sfreq, rows, size, offset, suffix):
    data = size * (np.linspace([-1, 0], [1, 0], rows) + offset)
    with tempfile.TemporaryDirectory() as folder:
        sigpca.write(sigpca.read(data, sfreq=sfreq), path := Path(folder, f"x.{suffix}"))
        back = sigpca.read(path)
        pyedflib.EdfReader(str(path)).close()
    assert back.sfreq == pytest.approx(sfreq, rel=1e-7) and back.start is None
    np.testing.assert_allclose(back.data[:, 0], data[:, 0], rtol=0, atol=size * 1e-4)
    assert np.ptp(back.data[:, 1]) == 0 and abs(back.data[0, 1] - data[0, 1]) <= size * 1e-3


@pytest.mark.parametrize(
    ("values", "name", "message"),
    [
        ([1, np.nan], "a", "gaps"),
        ([1, np.inf], "a", "inf"),
        ([0, 1e-13], "a", "cannot describe"),
        ([0, 1e200], "a", "cannot describe"),
    ],
)
def test_values_that_do_not_fit_are_refused(signal, written, tmp_path, values, name, message):
    with pytest.raises(InputError, match=rf"{message}.*\.fif"):
        written(signal(np.c_[values * 50], [name], "sensor", ""))
    assert not list(tmp_path.iterdir())


def test_blocks_join_into_a_file_that_edfio_reads_as_continuous(session, written, on_disk):
    file = edfio.read_edf(written(session))
    assert file.is_continuous and file.starttime == time(5, 6, 7, 250000)
    assert file.annotations[:3] == session.annotations
    np.testing.assert_allclose(file.signals[0].data[:1051], 1e6 * session.data[:, 0], atol=0.002)


def test_records_of_a_decimal_length_have_exact_time_stamps(signal, written):
    file = edfio.read_edf(written(signal(np.ones((70 * 9973, 1)))))
    assert file.data_record_duration == 0.7 and file.is_continuous


def test_an_annotation_on_one_channel_stays_on_it(session, written):
    raw = session.to_mne()
    raw.annotations.append(7, 0.5, "BAD_pop", ch_names=[["Cz"]])
    assert by_mne(written(raw)).annotations.ch_names[3] == ("Cz",)


def test_units_are_read_from_the_file(foreign):
    path = foreign(("Cz", "uV", 10), ("Pz", "uv", 10), ("Oz", "nV", 10), ("Fz", "", 10), ("belt", "%", 10))
    recording, stored = sigpca.read(path), np.array([signal.data for signal in edfio.read_edf(path).signals])
    np.testing.assert_allclose(recording.data, stored.T * [1e-6, 1e-6, 1e-9, 1, 1], rtol=1e-9)
    assert recording.units == ["V", "V", "V", "", "%"] and list(recording.unused) == ["belt"]


@pytest.mark.parametrize("rate", [10, 32, 75])
def test_slower_channels_are_interpolated_alike_in_memory_and_streamed(rate, tmp_path, request):
    def wave(sfreq):
        return 5000 + 100 * np.sin(2 * np.pi * 0.39 * rate * np.arange(20 * sfreq) / sfreq)

    signals = [
        edfio.EdfSignal(wave(own), own, label=f"E{own}", physical_dimension="V") for own in (100, rate)
    ]
    edfio.Edf(signals).write(path := tmp_path / "mixed.edf")
    held = sigpca.read(path)
    assert held.notes == (f"Resampled to 100 Hz: E{rate}.",)
    np.testing.assert_allclose(held.data[200:-200, 1], wave(100)[200:-200], atol=0.1, rtol=0)
    request.getfixturevalue("on_disk")
    np.testing.assert_allclose(sigpca.read(path).data, held.data, rtol=1e-13)


def test_slower_channels_of_a_large_file_do_not_depend_on_the_blocks(foreign, on_disk):
    path = foreign(("Cz", "uV", 100), ("Pz", "uV", 100), ("Resp", "uV", 10))
    recording = sigpca.read(path)
    np.testing.assert_allclose(
        recording.data[::10, 2], 1e-6 * edfio.read_edf(path).signals[2].data, atol=1e-18
    )
    np.testing.assert_allclose(recording.source.read(0, 1000), recording.data, atol=1e-18)
    cropped = from_mne(by_mne(path).crop(1.23, 8).pick(["Resp", "Cz"]))
    np.testing.assert_allclose(cropped.data, recording.data[123:801, [2, 0]], atol=1e-18)


def test_a_pause_in_a_discontinuous_file_is_a_break(foreign):
    path = foreign(("Cz", "uV", 100), annotations=[edfio.EdfAnnotation(9.5, 0, "late")])
    contents = path.read_bytes().replace(b"EDF+C", b"EDF+D").replace(b"+9.5\x15", b"+90.\x15")
    path.write_bytes(contents.replace(b"+9\x14\x14\0+90.", b"+90\x14\x14\0+90"))
    recording = sigpca.read(path)
    assert recording.breaks == (900,) and recording.times[899:901].tolist() == [8.99, 90]
    assert (9, 0, "late") in recording.annotations


def test_latin_1_annotations_are_read(foreign):
    path = foreign(("Cz", "uV", 100), annotations=[edfio.EdfAnnotation(1, 0, "geXffnet")])
    path.write_bytes(path.read_bytes().replace(b"geX", b"ge\xf6"))
    assert sigpca.read(path).annotations[0].label == "geöffnet"


def test_a_file_cut_between_records_is_refused_but_an_unfinished_one_is_read(foreign):
    path = foreign(("Cz", "uV", 100))
    path.write_bytes(contents := path.read_bytes()[:-400])
    with pytest.raises(InputError, match="cut short"):
        sigpca.read(path)
    path.write_bytes(contents[:236] + b"-1      " + contents[244:])
    assert sigpca.read(path).shape == (800, 1)


def test_zero_padding_stays_out_of_fits_in_every_form(signal, written, rng):
    data = 1e-5 * rng.normal(size=(1000, 3))
    data[940:] = 0
    path = written(signal(data))
    assert sigpca.read(path).bad_spans == from_mne(by_mne(path)).bad_spans == ((940, 1000),)
    assert sigpca.read(written(signal(data), "fif")).bad_spans == ((940, 1000),)
    assert from_mne(signal(data).to_mne()).bad_spans == ()
    assert sigpca.read(written(signal(data, kind="sensor"))).bad_spans == ()
