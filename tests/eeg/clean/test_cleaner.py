"""Each stage against planted artifacts, and the brain signal against each stage."""

import mne
import numpy as np
import pytest
from scipy import signal

import sigpca
from sigpca.synth import simulate_eeg

RATE = 128
STAGES = {"mains": "mains", "bad_channels": "bad_channel", "eyes": "blinks", "bursts": "bursts"}


def pulse(length, centre, seconds):
    return np.cos(np.pi * np.clip((np.arange(length) / RATE - centre) / seconds, -0.5, 0.5)) ** 4


def on(raw, **sizes):
    """Return a scalp map in volts, as a column, from sizes in µV."""
    return np.array([[sizes.get(name, 0) * 1e-6] for name in raw.ch_names])


@pytest.mark.parametrize("positions", [True, False])
@pytest.mark.parametrize(
    ("name", "least"), [("mains", 30), ("bad_channel", 16), ("blinks", 18), ("bursts", 18)]
)
def test_each_artifact_is_removed(simulated, as_raw, gain_db, name, least, positions):
    brain = simulated.clean.get_data()
    x = brain + simulated.artifacts[name].T
    cleaned = sigpca.clean_eeg(as_raw(x)).get_data() if positions else sigpca.clean_eeg(x.T, sfreq=RATE).T
    assert gain_db(x, cleaned, brain) > least


@pytest.mark.parametrize(
    ("sfreq", "channels", "hum"), [(100, 8, None), (250, 32, 60), (600.615, 19, 60), (125, 64, 60)]
)
def test_all_four_at_any_rate_and_width(gain_db, sfreq, channels, hum):
    simulated = simulate_eeg(26, sfreq, channels, mains=hum, bursts=channels > 8, seed=channels)
    cleaner = sigpca.fit_eeg_cleaner(simulated.raw)
    assert cleaner.mains == [hz for hz in (60, 120, 180) if hum and hz < sfreq / 2]
    assert cleaner.bad_channels == {simulated.bad_channel: "noisy"}
    signals = (simulated.raw, cleaner.apply(simulated.raw), simulated.clean)
    assert gain_db(*(raw.get_data() for raw in signals)) > 15


def test_clean_eeg_comes_back_bit_for_bit_with_its_offsets_and_drift(simulated, as_raw, rng):
    times = simulated.clean.times
    drift = rng.normal(0, 0.03, (19, 1)) + rng.normal(0, 5e-5, (19, 1)) * times
    x = simulated.clean.get_data() + drift + rng.normal(0, 2e-4, (19, 1)) * np.sin(0.1 * times)
    cleaning = sigpca.fit_eeg_cleaner(as_raw(x)).run(as_raw(x))
    np.testing.assert_array_equal(cleaning.signal.get_data(), x)
    assert cleaning.summary().findings[0] == "Found nothing to remove."


def test_offsets_and_drift_stay_while_the_artifacts_go(simulated, as_raw, gain_db, rng):
    drift = rng.normal(0, 0.03, (19, 1)) + rng.normal(0, 1e-5, (19, 1)) * simulated.raw.times
    x = simulated.raw.get_data() + drift
    good = np.array(simulated.raw.ch_names) != simulated.bad_channel
    cleaned = sigpca.clean_eeg(as_raw(x)).get_data()
    assert gain_db(x[good], cleaned[good], (simulated.clean.get_data() + drift)[good]) > 17


@pytest.mark.parametrize("stage", STAGES)
def test_a_stage_switched_off_leaves_its_artifact_and_no_other(simulated, gain_db, stage):
    cleaning = sigpca.fit_eeg_cleaner(simulated.raw, **{stage: False}).run(simulated.raw)
    wanted = simulated.clean.get_data() + simulated.artifacts[STAGES[stage]].T
    good = np.array(simulated.raw.ch_names) != simulated.bad_channel
    cleaned, x = cleaning.signal.get_data(), simulated.raw.get_data()
    assert gain_db(x[good], cleaned[good], wanted[good]) > 14
    assert np.array_equal(cleaned[~good], x[~good]) == (stage == "bad_channels")
    names = "muscle, electrodes" if stage == "bursts" else stage.replace("_", " ")
    assert f"Switched off, and left in the data: {names}." in cleaning.summary().findings


def test_alpha_bursts_spindles_and_evoked_responses_survive(simulated, as_raw):
    raw, times = simulated.clean, simulated.clean.times
    x = raw.get_data()
    x += on(raw, O1=150, O2=130, P3=70, P4=60) * pulse(len(times), 10, 5) * np.sin(2 * np.pi * 9 * times)
    x += on(raw, Cz=80, C3=50, C4=50, Fz=50) * pulse(len(times), 20, 2) * np.sin(2 * np.pi * 13 * times)
    x += on(raw, Pz=40, P3=30, P4=30, Cz=30) * sum(pulse(len(times), t, 0.5) for t in range(22, 39, 2))
    np.testing.assert_array_equal(sigpca.clean_eeg(as_raw(x)).get_data(), x)


def test_each_blink_is_an_event_and_its_map_is_learned(simulated, as_raw):
    blinks = simulated.artifacts["blinks"]
    x = simulated.clean.get_data() + blinks.T
    cleaning = sigpca.fit_eeg_cleaner(as_raw(x)).run(as_raw(x))
    peaks = signal.find_peaks(blinks[:, 0], 1e-4)[0] / RATE
    assert [event.label for event in cleaning.events] == ["blink"] * len(peaks)
    assert all(
        event.onset < peak < event.onset + event.duration
        for event, peak in zip(cleaning.events, peaks, strict=True)
    )
    assert all(event.removed and event.channel in ("Fp1", "Fp2") for event in cleaning.events)
    np.testing.assert_allclose(
        [event.size for event in cleaning.events], blinks[(peaks * RATE).astype(int), 0], 0.2
    )
    assert np.corrcoef(cleaning.cleaner.eye_loads["blink"], blinks.max(axis=0))[0, 1] > 0.99


@pytest.mark.parametrize("evidence", ["positions", "eog"])
def test_glances_to_either_side_are_removed(simulated, as_raw, gain_db, evidence):
    brain = simulated.clean.get_data()
    wave = sum(
        (-1) ** i * np.minimum(3 * pulse(brain.shape[1], t, 1), 1) for i, t in enumerate(range(3, 38, 5))
    )
    x = brain + on(simulated.raw, F7=100, F8=-100, Fp1=50, Fp2=-50, T7=35, T8=-35, F3=25, F4=-25) * wave
    raw = as_raw(x)
    if evidence == "eog":
        info = mne.create_info(20, RATE, ["eeg"] * 19 + ["eog"])
        raw = mne.io.RawArray(np.vstack([x, 2e-4 * wave + brain[0]]), info, verbose="error")
    cleaning = sigpca.fit_eeg_cleaner(raw, bursts=False).run(raw)
    assert [event.label for event in cleaning.events] == ["eye movement"] * 7
    assert gain_db(x, cleaning.signal.get_data()[:19], brain) > 12


def test_a_loose_frontal_electrode_is_no_blink(simulated, as_raw):
    x = simulated.clean.get_data()
    x += on(simulated.raw, Fp1=300) * sum(pulse(x.shape[1], t, 0.4) for t in range(3, 38, 5))
    assert not sigpca.fit_eeg_cleaner(as_raw(x)).eye_loads


def test_mains_is_taken_from_its_own_band_only_and_up_to_the_ends(simulated, as_raw):
    hum = simulated.artifacts["mains"].T
    x = simulated.clean.get_data() + hum
    removed = x - sigpca.clean_eeg(as_raw(x)).get_data()
    hz, power = signal.welch(removed, RATE, nperseg=4 * RATE)
    assert power[:, np.abs(hz - 50) > 4].max() < 1e-6 * power.max()
    for end in (slice(RATE // 4), slice(-RATE // 4, None)):
        assert np.linalg.norm((removed - hum)[:, end]) < 0.1 * np.linalg.norm(hum[:, end])


def test_another_frequency_is_removed_on_request_only(gain_db):
    simulated = simulate_eeg(20, RATE, 8, blinks=False, mains=16.7, bad_channel=False, bursts=False)
    assert sigpca.fit_eeg_cleaner(simulated.raw).mains in ([], [50])
    signals = (simulated.raw, sigpca.clean_eeg(simulated.raw, mains=16.7), simulated.clean)
    assert gain_db(*(raw.get_data() for raw in signals)) > 20


def test_hum_with_a_map_that_the_fit_never_saw_is_removed(simulated, as_raw, gain_db):
    brain = simulated.clean.get_data()
    x = brain + simulated.artifacts["mains"].T[::-1]
    good = np.array(simulated.raw.ch_names) != simulated.bad_channel
    cleaner = sigpca.fit_eeg_cleaner(simulated.raw, eyes=False)
    assert gain_db(x[good], cleaner.apply(as_raw(x)).get_data()[good], brain[good]) > 20


@pytest.mark.parametrize("reason", ["flat", "noisy", "uncorrelated", "often missing"])
def test_a_bad_channel_gets_mnes_splines(reason, rng):
    raw = simulate_eeg(20, RATE, 64, blinks=False, mains=None, bad_channel=False, bursts=False).raw
    own = raw.get_data("Cz")[0]
    faults = {
        "flat": np.full_like(own, 0.1),
        "noisy": own + rng.normal(0, 6e-5, len(own)),
        "uncorrelated": own[::-1],
        "often missing": np.where(raw.times > 10, np.nan, own),
    }
    raw[raw.ch_names.index("Cz")] = faults[reason]
    cleaning = sigpca.fit_eeg_cleaner(raw).run(raw)
    assert (cleaning.bad_channels, cleaning.repaired) == ({"Cz": reason}, {"Cz": "splines"})
    raw.info["bads"] = ["Cz"]
    expected = raw.interpolate_bads(verbose="error").get_data()
    np.testing.assert_allclose(cleaning.signal.get_data(), expected, atol=0.02 * own.std())


def unplaced(x):
    return mne.io.RawArray(x, mne.create_info(len(x), RATE, "eeg"), verbose="error")


def test_a_flat_channel_without_positions_gets_the_mean_and_is_marked_bad(simulated):
    x = simulated.clean.get_data()
    x[3] = 0.1
    cleaning = sigpca.fit_eeg_cleaner(unplaced(x)).run(unplaced(x))
    assert (cleaning.repaired, cleaning.signal.info["bads"]) == ({"3": "mean"}, ["3"])
    x[3] = np.delete(x, 3, axis=0).mean(axis=0)
    np.testing.assert_allclose(cleaning.signal.get_data(), x, atol=1e-15)
    assert "rough guess" in repr(cleaning)


@pytest.mark.parametrize("during_the_fit", [True, False])
def test_a_channel_that_goes_flat_without_positions_is_regressed(simulated, gain_db, during_the_fit):
    brain, x = simulated.clean.get_data(), simulated.clean.get_data()
    x[3, 28 * RATE * during_the_fit :] = 0
    cleaning = sigpca.fit_eeg_cleaner(unplaced(x if during_the_fit else brain)).run(unplaced(x))
    assert (cleaning.repaired, cleaning.signal.info["bads"]) == ({"3": "regression"}, [])
    assert gain_db(np.delete(x, 3, axis=0).mean(axis=0), cleaning.signal.get_data()[3], brain[3]) > 2


def test_an_often_missing_channel_without_positions_is_marked_bad_and_kept(simulated):
    x = simulated.clean.get_data()
    x[3, 20 * RATE :] = np.nan
    cleaning = sigpca.fit_eeg_cleaner(unplaced(x)).run(unplaced(x))
    assert cleaning.unrepaired == cleaning.signal.info["bads"] == ["3"]
    np.testing.assert_array_equal(cleaning.signal.get_data(), x)
    assert "electrode positions: 3 (often missing)" in repr(cleaning)


def test_a_burst_in_every_direction_is_marked_bad(simulated, as_raw, rng):
    x = simulated.clean.get_data()
    x[:, 20 * RATE : 22 * RATE] += rng.normal(0, 2e-4, (19, 2 * RATE))
    (mark,) = (each for each in sigpca.clean_eeg(as_raw(x)).annotations if each["description"] == "BAD_burst")
    assert 19 < mark["onset"] <= 20
    assert 22 <= mark["onset"] + mark["duration"] < 23


def test_a_saved_cleaner_cleans_and_reports_on_another_recording(simulated, cleaner, gain_db, tmp_path):
    first, second = simulated.raw.copy().crop(0, 20), simulated.raw.copy().crop(20)
    fitted = sigpca.fit_eeg_cleaner(first)
    fitted.save(tmp_path / "cleaner.sigpca")
    loaded = sigpca.load(tmp_path / "cleaner.sigpca")
    assert repr(loaded) == repr(fitted)
    cleaning = loaded.run(second)
    np.testing.assert_array_equal(cleaning.signal.get_data(), fitted.apply(second).get_data())
    assert gain_db(second.get_data(), cleaning.signal.get_data(), simulated.clean.get_data(tmin=20)) > 18
    values = cleaning.summary().json()
    assert values["counts"]["blink"] == len(
        signal.find_peaks(simulated.artifacts["blinks"][20 * RATE :, 0], 1e-4)[0]
    )
    assert values["repaired"] == {simulated.bad_channel: "splines"}
    change = second.get_data("Fp1") - cleaning.signal.get_data("Fp1")
    assert values["removed_rms"]["Fp1"] == pytest.approx(np.sqrt(np.mean(change**2)))
