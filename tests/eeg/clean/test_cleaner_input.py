"""The cleaner on EEG as people really hold it: other channels, marks, references, gaps, units and size."""

import dask.array as da
import mne
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import sigpca
from sigpca.recording import Source

RATE = 128
pytestmark = pytest.mark.usefixtures("quiet_mne")


@pytest.fixture
def quiet_mne():
    with mne.use_log_level("error"):
        yield


@pytest.fixture(scope="module")
def cleaned(simulated, cleaner):
    return cleaner.apply(simulated.raw).get_data()


def assert_same(actual, expected):
    np.testing.assert_allclose(actual, expected, rtol=0, atol=1e-9 * np.nanmax(np.abs(expected)))


def test_other_kinds_of_channel_pass_through_bit_for_bit(simulated, cleaned, rng):
    names = ["STI", "VEOG", "ECG", "MEG 0111", "Trigger", "EMG chin"]
    info = mne.create_info(names, RATE, ["stim", "eog", "ecg", "mag", "eeg", "eeg"])
    others = rng.normal(0, 1, (6, len(simulated.raw.times)))
    raw = simulated.raw.copy().add_channels([mne.io.RawArray(others, info)], force_update_info=True)
    before = raw.get_data()
    result = sigpca.clean_eeg(raw)
    np.testing.assert_array_equal(raw.get_data(), before)
    np.testing.assert_array_equal(result.get_data()[19:], others)
    assert_same(result.get_data()[:19], cleaned)
    assert result.get_channel_types() == raw.get_channel_types()


def test_marked_channels_and_spans_stay_out_of_the_fit_and_unchanged(simulated, rng):
    results = []
    for size in (1e-3, 1.0):
        raw = simulated.raw.copy()
        raw.info["bads"] = ["C3"]
        raw.annotations.append(10, 3, "bad_cough")
        raw[2] = rng.normal(0, size, len(raw.times))
        raw[:, 10 * RATE : 13 * RATE] = rng.normal(0, size, (19, 3 * RATE))
        result, marked = sigpca.clean_eeg(raw), np.zeros((19, len(raw.times)), bool)
        marked[2] = marked[:, 10 * RATE : 13 * RATE] = True
        np.testing.assert_array_equal(result.get_data()[marked], raw.get_data()[marked])
        assert result.info["bads"] == ["C3"]
        results.append(result.get_data()[~marked])
    np.testing.assert_array_equal(*results)


@settings(max_examples=4)
@given(order=st.permutations(range(19)))
def test_the_order_of_channels_does_not_matter(simulated, cleaner, cleaned, order):
    raw = simulated.raw.copy().reorder_channels([simulated.raw.ch_names[i] for i in order])
    assert_same(cleaner.apply(raw).get_data(), cleaned[order])
    assert_same(sigpca.clean_eeg(raw).get_data(), cleaned[order])


@pytest.mark.parametrize("fate", ["dropped", "marked", "flat"])
def test_a_channel_lost_after_the_fit_is_never_mixed_in(simulated, cleaner, gain_db, fate):
    raw, others = simulated.raw.copy(), simulated.raw.ch_names[1:]
    without = cleaner.apply(raw.copy().drop_channels("Fp1")).get_data()
    assert gain_db(raw.get_data(others), without, simulated.clean.get_data(others)) > 18
    if fate != "dropped":
        raw[0] = 7.0 if fate == "flat" else raw.times
        raw.info["bads"] = ["Fp1"] * (fate == "marked")
        cleaning = cleaner.run(raw)
        assert_same(
            cleaning.signal.get_data()[1:][np.array(others) != simulated.bad_channel],
            without[np.array(others) != simulated.bad_channel],
        )
        assert ("Fp1" in cleaning.repaired) == (fate == "flat")


def test_cropped_data_keeps_its_annotations_projectors_and_montage(simulated):
    raw = simulated.raw.copy().set_meas_date(1e9).set_eeg_reference(projection=True).crop(5)
    raw[:, 10 * RATE : 12 * RATE] = 0
    result = sigpca.clean_eeg(raw)
    assert (result.first_samp, result.get_montage(), len(result.info["projs"])) == (
        5 * RATE,
        raw.get_montage(),
        1,
    )
    added = result.annotations.description != "stimulus"
    np.testing.assert_array_equal(result.annotations.onset[~added], raw.annotations.onset)
    assert np.isnan(result.get_data(reject_by_annotation="NaN")[0]).nonzero()[0].tolist() == [
        *range(10 * RATE, 12 * RATE)
    ]


@pytest.mark.parametrize("positions", [True, False])
def test_a_noisy_channel_under_an_average_reference_leaves_the_others_too(
    simulated, as_raw, gain_db, positions
):
    x, brain = (
        values - values.mean(axis=0) for values in (simulated.raw.get_data(), simulated.clean.get_data())
    )
    raw = as_raw(x) if positions else mne.io.RawArray(x, mne.create_info(19, RATE, "eeg"))
    cleaning = sigpca.fit_eeg_cleaner(raw).run(raw)
    assert list(cleaning.repaired) == [raw.ch_names[simulated.raw.ch_names.index(simulated.bad_channel)]]
    result = cleaning.signal.get_data()
    assert np.abs(result.mean(axis=0)).max() < 1e-12 * np.abs(x).max()
    assert gain_db(x, result, brain) > 19


def test_the_reference_electrode_stays_at_zero_while_a_dead_one_is_repaired(simulated, as_raw):
    names, x = simulated.raw.ch_names, simulated.clean.get_data()
    x -= simulated.clean.get_data("Cz")
    np.testing.assert_array_equal(sigpca.clean_eeg(as_raw(x)).get_data(), x)
    x[names.index("P3")] = 0
    cleaning = sigpca.fit_eeg_cleaner(as_raw(x)).run(as_raw(x))
    assert cleaning.bad_channels == cleaning.cleaner.bad_channels == {"P3": "flat"}
    assert not cleaning.signal.get_data("Cz").any()
    assert "Cz is flat because it is the reference" in repr(cleaning)


def test_a_duplicate_channel_breaks_nothing(simulated, gain_db):
    x, brain = (raw.get_data()[[*range(19), 2]].T for raw in (simulated.raw, simulated.clean))
    result = sigpca.clean_eeg(x, sfreq=RATE)
    assert_same(result[:, 19], result[:, 2])
    assert gain_db(x, result, brain) > 17


def test_clinical_labels_give_positions_and_are_kept(simulated):
    names = [f"EEG {name}-Ref" for name in simulated.raw.ch_names]
    raw = mne.io.RawArray(simulated.raw.get_data(), mne.create_info(names, RATE, "eeg"))
    cleaning = sigpca.fit_eeg_cleaner(raw).run(raw)
    assert cleaning.repaired == {f"EEG {simulated.bad_channel}-Ref": "splines"}
    assert cleaning.signal.ch_names == names


@pytest.mark.parametrize("factor", [1e-200, 1e-13, 1e6, 1e200])
def test_the_result_scales_with_the_input(simulated, cleaned, as_raw, factor):
    assert_same(sigpca.clean_eeg(as_raw(simulated.raw.get_data() * factor)).get_data() / factor, cleaned)


def test_channels_in_different_units_of_voltage_are_put_on_one_scale(simulated, cleaned):
    recording, factors = sigpca.read(simulated.raw), np.where(np.arange(19) % 2, 1e3, 1e6)
    units = tuple("mV" if factor == 1e3 else "µV" for factor in factors)
    mixed = recording.replace(source=sigpca.read(recording.data * factors).source, given_units=units)
    assert_same((sigpca.clean_eeg(mixed).data / factors).T, cleaned)


def test_integers_and_float32_are_cleaned_like_float64(simulated):
    x = np.round(simulated.raw.get_data().T * 3e7).astype(np.int16)
    expected = sigpca.clean_eeg(x.astype(float), sfreq=RATE)
    assert_same(sigpca.clean_eeg(x, sfreq=RATE), expected)
    single = sigpca.clean_eeg(x.astype(np.float32), sfreq=RATE)
    assert single.dtype == np.float32
    np.testing.assert_allclose(single, expected, atol=0.01)


def test_gaps_stay_gaps_and_do_not_spread(simulated, as_raw, gain_db, rng):
    x, brain = simulated.raw.get_data(), simulated.clean.get_data()
    x[rng.random(x.shape) < 0.002] = x[4, 15 * RATE : 16 * RATE] = x[:, 30 * RATE : 31 * RATE] = np.nan
    result = sigpca.clean_eeg(as_raw(x))
    good = np.array(simulated.raw.ch_names) != simulated.bad_channel
    np.testing.assert_array_equal(np.isnan(result.get_data()[good]), np.isnan(x[good]))
    bad = [mark for mark in result.annotations if mark["description"].startswith("BAD")]
    assert [mark["description"] for mark in bad] == ["BAD_gap"] * 2
    np.testing.assert_allclose([mark["onset"] for mark in bad], [15, 30], atol=0.02)
    after = result.get_data(reject_by_annotation="NaN")
    seen = np.isfinite(after + x)
    assert gain_db(x[seen], after[seen], brain[seen]) > 17


def test_nothing_is_filtered_across_a_join(simulated, cleaner):
    parts = [simulated.raw.copy().crop(21.3), simulated.raw.copy().crop(0, 17.1)]
    parts[1].apply_function(lambda values: values + 0.01)
    separately = np.hstack([cleaner.apply(part).get_data() for part in parts])
    assert_same(cleaner.apply(mne.concatenate_raws(parts)).get_data(), separately)


def test_epochs_are_cleaned_one_by_one(simulated, gain_db):
    epochs, brain = (
        mne.make_fixed_length_epochs(raw, 2, preload=True) for raw in (simulated.raw, simulated.clean)
    )
    cleaner = sigpca.fit_eeg_cleaner(epochs)
    result = cleaner.apply(epochs)
    assert isinstance(result, mne.BaseEpochs)
    assert gain_db(epochs.get_data(), result.get_data(), brain.get_data()) > 15
    assert_same(cleaner.apply(epochs[3]).get_data(), result[3].get_data())


class OnDisk(Source):
    """Samples that are not in memory, and that note the longest read."""

    def __init__(self, array):
        self.array, self.shape, self.dtype, self.longest = array, array.shape, array.dtype, 0

    def read(self, start, stop):
        self.longest = max(self.longest, stop - start)
        return self.array[start:stop].copy()


@settings(max_examples=12)
@given(start=st.integers(0, 5000), rows=st.integers(1, 600))
def test_the_result_does_not_depend_on_where_blocks_are_cut(simulated, cleaner, start, rows):
    x = simulated.raw.get_data().T
    x[2000:2100], x[3000:3005, 3], x[3500:3540] = np.nan, np.nan, 0
    x[500:600, 5] = x[1000:1400, 6] = 0
    streamed = cleaner.apply(sigpca.Recording(OnDisk(x), sfreq=RATE))
    stop = min(start + rows, len(x))
    whole = cleaner.apply(x)
    np.testing.assert_allclose(streamed.source.read(start, stop), whole[start:stop], rtol=0, atol=1e-13)


def test_a_long_recording_streams_in_bounded_blocks_and_equals_memory(simulated, monkeypatch):
    monkeypatch.setattr("sigpca.recording.source.BLOCK_VALUES", 2**15)
    x = np.tile(simulated.raw.get_data()[:8].T, (17, 1))
    x[50_000:50_300] = 0
    source = OnDisk(x)
    streamed, loaded = (
        sigpca.clean_eeg(data) for data in (sigpca.Recording(source, sfreq=RATE), sigpca.read(x, sfreq=RATE))
    )
    assert not streamed.source.in_memory
    assert streamed.annotations == loaded.annotations
    assert (50_000 / RATE, 300 / RATE, "BAD_flat") in streamed.annotations
    assert_same(streamed.data, loaded.data)
    assert source.longest < len(x) / 10


def test_events_keep_their_times_in_every_block(simulated, cleaner, monkeypatch):
    x = np.tile(simulated.raw.get_data().T, (3, 1))
    monkeypatch.setattr("sigpca.recording.source.THREADED_VALUES", 2**30)
    whole = cleaner.run(x).events
    monkeypatch.setattr("sigpca.recording.source.BLOCK_VALUES", 2**15)
    assert cleaner.run(sigpca.Recording(OnDisk(x), sfreq=RATE)).events == whole
    assert whole[-1].onset > 110


def test_a_raw_on_disk_and_a_dask_array_equal_memory(simulated, cleaned, tmp_path):
    simulated.raw.save(tmp_path / "a_raw.fif", fmt="double")
    raw = mne.io.read_raw_fif(tmp_path / "a_raw.fif")
    np.testing.assert_allclose(sigpca.clean_eeg(raw).get_data(), cleaned, atol=1e-9)
    assert not raw.preload
    x = simulated.raw.get_data().T
    lazy = sigpca.clean_eeg(da.from_array(x, chunks=(1700, 19)), sfreq=RATE)
    assert_same(lazy.compute(), sigpca.clean_eeg(x, sfreq=RATE))


def spoiled(x, index, value):
    x[index] = value
    return x


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        (lambda x: x, {"sfreq": None}, r"sfreq= \(--sfreq\)"),
        (lambda x: x, {"sfreq": 1}, "50 Hz or more"),
        (lambda x: x, {"mains": 100}, "half the rate"),
        (lambda x: x, {"mains": "auto"}, "True, False or a frequency"),
        (lambda x: x.T, {}, "time_axis=1"),
        (lambda x: x[:300], {}, "too short"),
        (lambda x: 0 * x, {}, "flat stretches"),
        (lambda x: spoiled(x, (9, 4), np.inf), {}, r"\(inf\) in channel 5"),
        (lambda x: spoiled(x, (..., 4), np.nan), {}, r"\(NaN\) in channel 5"),
    ],
)
def test_bad_input_is_named(simulated, change, options, message):
    with pytest.raises(sigpca.InputError, match=message):
        sigpca.clean_eeg(change(simulated.raw.get_data().T), **{"sfreq": RATE} | options)


def test_data_that_does_not_suit_a_cleaner_is_refused(simulated, cleaner, as_raw):
    x = simulated.raw.get_data()
    for other, message in [
        (as_raw(x * 1e6), "unit must differ"),
        (simulated.raw.copy().resample(100), "fitted at 128 Hz"),
        (as_raw(spoiled(x, (0, 99), -np.inf)), "Fp1"),
        (simulated.raw.copy().pick(simulated.bad_channel), "none of the cleaner's good channels"),
    ]:
        with pytest.raises(sigpca.InputError, match=message):
            cleaner.apply(other)
    with pytest.raises(sigpca.InputError, match="no good EEG channels to clean, only mag"):
        sigpca.clean_eeg(mne.io.RawArray(simulated.raw.get_data(), mne.create_info(19, RATE, "mag")))


@pytest.mark.parametrize("channels", [1, 2, 3])
def test_a_few_channels_still_lose_their_hum(simulated, gain_db, channels):
    brain = simulated.clean.get_data()[:channels].T
    x = brain + simulated.artifacts["mains"][:, :channels]
    assert gain_db(x, sigpca.clean_eeg(x, sfreq=RATE), brain) > 15
