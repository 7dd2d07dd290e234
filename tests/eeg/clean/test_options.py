"""What the user can ask of the cleaner, in Python and on the command line."""

import json
import pickle
from pathlib import Path

import mne
import numpy as np
import pytest
from click.testing import CliRunner

import sigpca
from sigpca.cli.clean import clean

RATE = 128


def test_events_are_annotated_in_the_result_and_in_its_file(simulated, cleaner, tmp_path):
    cleaning = cleaner.run(simulated.raw)
    sigpca.write(cleaning.signal, tmp_path / "clean.edf")
    for marks in (cleaning.signal.annotations, mne.read_annotations(tmp_path / "clean.edf")):
        added = marks[marks.description != "stimulus"]
        assert list(added.description) == [label for _, _, label in cleaning.events]
        np.testing.assert_allclose(added.onset, [event.onset for event in cleaning.events], atol=1e-4)
    assert vars(pickle.loads(pickle.dumps(cleaning.events[0]))) == vars(cleaning.events[0])


def test_marking_only_changes_no_sample(simulated, cleaner):
    marked = cleaner.run(simulated.raw, mark_only=True)
    np.testing.assert_array_equal(marked.signal.get_data(), simulated.raw.get_data())
    assert marked.events == cleaner.run(simulated.raw).events
    assert not any(event.removed for event in marked.events)
    assert marked.signal.info["bads"] == [simulated.bad_channel]
    assert not np.shares_memory(marked.signal._data, simulated.raw._data)


@pytest.mark.parametrize("protect", [(10, 20), [(10, 14), (14, 20)], "seizure"])
def test_a_protected_span_is_unchanged_and_not_marked_bad(simulated, gain_db, protect):
    raw = simulated.raw.copy()
    raw.annotations.append(10, 10, "seizure")
    result, inside = sigpca.clean_eeg(raw, protect=protect), (raw.times >= 10) & (raw.times < 20)
    x, y, brain = (each.get_data() for each in (raw, result, simulated.clean))
    np.testing.assert_array_equal(y[:, inside], x[:, inside])
    assert gain_db(x[:, ~inside], y[:, ~inside], brain[:, ~inside]) > 12
    assert not any(label.startswith("BAD") for label in result.annotations.description)


def test_a_span_to_learn_from_is_all_that_the_fit_reads(simulated):
    learned = sigpca.fit_eeg_cleaner(simulated.raw, learn_from=(0, 20))
    cropped = sigpca.fit_eeg_cleaner(simulated.raw.copy().crop(0, 20, include_tmax=False))
    np.testing.assert_allclose(
        *(each.apply(simulated.raw).get_data() for each in (learned, cropped)), atol=1e-12
    )


@pytest.mark.parametrize("span", ["nap", (5, 2), (50, 60), 3, [(1, 2, 3)], (np.nan, 4)])
def test_a_bad_span_is_named(simulated, cleaner, span):
    with pytest.raises(sigpca.InputError, match="protect="):
        cleaner.run(simulated.raw, protect=span)


@pytest.mark.parametrize("search", [True, False])
def test_marked_channels_are_rebuilt_on_request(simulated, search):
    raw = simulated.clean.copy()
    raw[2] = np.nan
    raw.info["bads"] = ["C3"]
    cleaning = sigpca.fit_eeg_cleaner(raw, repair_marked=True, bad_channels=search).run(raw)
    assert (cleaning.bad_channels, cleaning.signal.info["bads"]) == ({"C3": "marked bad"}, [])
    raw[2] = 0
    expected = raw.interpolate_bads(verbose="error").get_data()
    np.testing.assert_allclose(cleaning.signal.get_data(), expected, atol=0.02 * expected.std())


def test_the_command_takes_the_same_options(simulated, tmp_path):
    source, target = tmp_path / "in_raw.fif", tmp_path / "out_raw.fif"
    simulated.raw.save(source, fmt="double", verbose="error")
    options = "--protect 10:20.5 --learn-from 0:30 --no-muscle --no-heart --repair-marked --json"
    result = CliRunner().invoke(clean, [str(source), "-o", str(target), *options.split()])
    assert json.loads(result.stdout)["protected"] == 10.5
    wanted = sigpca.clean_eeg(
        simulated.raw, protect=(10, 20.5), learn_from=(0, 30), muscle=False, heart=False
    )
    written = mne.io.read_raw(target, verbose="error")
    np.testing.assert_allclose(written.get_data(), wanted.get_data(), atol=1e-9)
    assert list(written.annotations.description) == list(wanted.annotations.description)


def test_a_fast_dense_recording_is_fitted_on_means_of_its_rows(monkeypatch, gain_db):
    # A subsample of this size holds 2 s at the full rate.
    monkeypatch.setattr("sigpca.eeg.clean.sample.LARGE", 2**16)
    simulated = sigpca.synth.simulate_eeg(12, 4000, 8, bursts=False)
    cleaner = sigpca.fit_eeg_cleaner(simulated.raw)
    assert cleaner.mains == [50, 100, 150]
    assert (
        gain_db(*(raw.get_data() for raw in (simulated.raw, cleaner.apply(simulated.raw), simulated.clean)))
        > 14
    )


def test_a_cleaner_of_format_1_keeps_its_mains_bad_channels_and_eyes():
    folder = Path(__file__).parents[2] / "fixtures/format1"
    cleaner = sigpca.load(folder / "eeg_cleaner.model")
    assert (cleaner.mains, len(cleaner.bad_channels), list(cleaner.eye_loads)) == ([50], 1, ["blink"])
    with np.load(folder / "signals.npz") as stored:
        x, names, released = stored["input"], stored["names"].tolist(), stored["eeg_cleaner"]
    stride = x.shape[1] // released.shape[1]
    raw = mne.io.RawArray(x, mne.create_info(names, RATE, "eeg"), verbose="error")
    cleaned = cleaner.apply(raw).get_data()[:, ::stride]
    assert np.nanstd(cleaned - released) < 0.2 * np.nanstd(x[:, ::stride] - released)
