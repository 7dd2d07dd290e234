"""What there is evidence against goes, however often it happens. What there is none against stays."""

import mne
import numpy as np
import pytest
from scipy import signal

import sigpca
from sigpca.synth import simulate_eeg

RATE = 128
CALM = simulate_eeg(60, RATE, 32, blinks=False, mains=None, bad_channel=False, bursts=False, seed=2).raw
BRAIN, TIMES = CALM.get_data(), CALM.times
PLACES = np.array([channel["loc"][:3] for channel in CALM.info["chs"]])


def patch(name, metres=0.07):
    """Return a smooth map in µV that is 1 at this electrode, as a column."""
    distances = np.linalg.norm(PLACES - PLACES[CALM.ch_names.index(name)], axis=1, keepdims=True)
    return 1e-6 * (1 + (distances / metres) ** 2) ** -1.5


def bumps(centres, seconds):
    return sum(np.exp(-(((TIMES - centre) / seconds) ** 2)) for centre in centres)


def noise(low, high, seed=0):
    sections = signal.butter(4, [low, high], "band", fs=RATE, output="sos")
    series = signal.sosfiltfilt(sections, np.random.default_rng(seed).normal(size=len(TIMES)))
    return series / series.std()


def run(added, positions=True, **options):
    x = mne.io.RawArray(
        BRAIN + added, CALM.info if positions else mne.create_info(32, RATE, "eeg"), verbose=0
    )
    return sigpca.fit_eeg_cleaner(x, **options).run(x)


def left(cleaning, added):
    return np.linalg.norm(cleaning.signal.get_data() - BRAIN) / np.linalg.norm(added)


PHASE = 2 * np.pi * (9 * TIMES - 0.06 * TIMES**2)
SEIZURE = 120 * (np.sin(PHASE) + 0.4 * np.sin(2 * PHASE)) * np.clip(bumps([30], 12) * 3 - 0.5, 0, 1)
EVENTS = {
    "temporal seizure": patch("T7") * SEIZURE,
    "frontal seizure": patch("F3") * SEIZURE,
    "slow waves": patch("Fz", 0.12) * 60 * noise(0.5, 2) * (TIMES > 25),
    "K-complexes": patch("Fz", 0.1)
    * (90 * bumps(np.arange(4.45, 57, 9), 0.25) - 150 * bumps(range(4, 57, 9), 0.15)),
    "spikes": patch("C4") * -200 * bumps(np.arange(3, 57, 4.3), 0.015),
    "periodic discharges": patch("P3") * -80 * bumps(np.arange(0.5, 60, 0.9), 0.035),
    "periodic spikes": patch("P3") * -300 * bumps(np.arange(0.5, 60, 0.7), 0.015)
    - patch("P3") * 250 * bumps(np.arange(0.65, 60, 0.7), 0.07),
    "spikes for a while": patch("P3") * -90 * bumps(np.arange(0.5, 37, 0.7), 0.015),
    "gamma": patch("Cz") * 30 * np.sin(2 * np.pi * 40 * TIMES) * bumps(range(5, 57, 10), 1),
}


@pytest.mark.parametrize("positions", [True, False])
@pytest.mark.parametrize("name", EVENTS)
def test_large_events_of_the_brain_stay(name, positions):
    cleaning = run(EVENTS[name], positions)
    assert np.linalg.norm(cleaning.signal.get_data() - BRAIN - EVENTS[name]) < 0.05 * np.linalg.norm(
        EVENTS[name]
    )
    assert not [event for event in cleaning.events if event.label.startswith("BAD")]


def test_a_seizure_is_marked_and_stays_among_blinks():
    blinks = (patch("Fp1", 0.05) + patch("Fp2", 0.05)) * 200 * bumps(np.arange(1, 59, 1.7), 0.08)
    cleaning = run(EVENTS["frontal seizure"] + blinks)
    error = cleaning.signal.get_data() - BRAIN - EVENTS["frontal seizure"]
    assert np.linalg.norm(error) < 0.25 * np.linalg.norm(blinks)
    (event,) = (
        e for e in cleaning.events if e.label == "large event" and e.onset < 30 < e.onset + e.duration
    )
    assert (event.removed, event.channel, event.duration > 12) == (False, "F3", True)


def test_slow_waves_with_the_blinks_map_stay_on_a_sparse_cap():
    front = patch("Fp1", 0.05) + patch("Fp2", 0.05)
    waves = front * 25 * noise(0.5, 2) * (TIMES > 30)
    blinks = front * 300 * bumps(np.arange(1, 28, 2.9), 0.08)
    raw = mne.io.RawArray(BRAIN + waves + blinks, CALM.info, verbose=0)
    picks = [CALM.ch_names.index(name) for name in ("Fp1", "Fp2", "C3", "C4", "O1", "O2")]
    kept = sigpca.clean_eeg(raw.pick(picks)).get_data() - BRAIN[picks]
    assert np.sum(kept[:, TIMES > 30] ** 2) > 0.9 * np.sum(waves[picks] ** 2)
    assert np.linalg.norm(kept[:, TIMES < 30]) < 0.35 * np.linalg.norm(blinks[picks])


def test_steady_muscle_goes_and_its_electrodes_stay():
    muscle = sum(
        patch(name, 0.025) * 25 * noise(18, 60, seed) for seed, name in enumerate(("T7", "T8", "O2"))
    )
    cleaning = run(muscle)
    assert left(cleaning, muscle) < 0.25
    assert not cleaning.bad_channels
    assert left(run(muscle, muscle=False), muscle) == pytest.approx(1)


@pytest.mark.parametrize("channels", [32, 6])
def test_a_pop_goes_from_its_electrode(channels):
    raw = CALM.copy().pick(range(channels))
    pop = 3e-4 * np.exp(-6 * np.abs(TIMES - 20.3)) * (TIMES > 20.3)
    raw[2] = BRAIN[2] + pop
    cleaning = sigpca.fit_eeg_cleaner(raw).run(raw)
    assert np.linalg.norm(cleaning.signal.get_data() - BRAIN[:channels]) < 0.35 * np.linalg.norm(pop)
    assert ("electrode", "C3") in [(event.label, event.channel) for event in cleaning.events]


def test_a_short_dropout_is_filled_and_a_long_one_is_marked():
    offsets = np.full((32, 1), 0.02)
    added = offsets + np.zeros_like(BRAIN)
    for channel, rows in ((4, slice(10 * RATE, 11 * RATE)), (9, slice(30 * RATE, 34 * RATE))):
        added[channel, rows] = -BRAIN[channel, rows]
    cleaning = run(added)
    rows = slice(10 * RATE, 11 * RATE)
    error = (cleaning.signal.get_data() - BRAIN - offsets)[4, rows]
    assert np.linalg.norm(error) < 0.7 * np.linalg.norm(BRAIN[4, rows])
    found = [(*event, event.removed) for event in cleaning.events if "dropout" in event.label]
    assert found == [(10, 1, "dropout", True), (30, 4, "BAD_dropout", False)]


@pytest.mark.parametrize("ecg", [True, False])
def test_the_heartbeat_goes(ecg):
    beats = np.cumsum(np.random.default_rng(0).normal(0.85, 0.03, 69))
    wave = bumps(beats, 0.014) + 0.25 * bumps(beats + 0.25, 0.05)
    heart = 5e-4 * (PLACES[:, :1] + 0.3 * PLACES[:, 1:2]) * wave
    raw = mne.io.RawArray(BRAIN + heart, CALM.info.copy(), verbose=0)
    if ecg:
        lead = mne.io.RawArray(1e-3 * wave[None], mne.create_info(["ECG"], RATE, "ecg"), verbose=0)
        raw.add_channels([lead], force_update_info=True)
    cleaning = sigpca.fit_eeg_cleaner(raw).run(raw)
    assert cleaning.heartbeats == pytest.approx(69, abs=1)
    assert np.linalg.norm(cleaning.signal.get_data()[:32] - BRAIN) < 0.55 * np.linalg.norm(heart)
    stream = cleaning.cleaner.live()
    live = np.vstack([stream.push(raw.get_data().T[: 15 * RATE]), stream.flush()]).T[:32]
    assert np.linalg.norm(live - BRAIN[:, : 15 * RATE]) < 0.7 * np.linalg.norm(heart[:, : 15 * RATE])
    assert abs(np.corrcoef(cleaning.maps["heartbeat"], heart[:, wave.argmax()])[0, 1]) > 0.98


def test_two_channels_that_share_their_noise_are_both_bad():
    added = np.zeros_like(BRAIN)
    added[[3, 16]] = 6e-5 * noise(1, 60)
    assert list(run(added).bad_channels) == ["C4", "P3"]


def test_what_no_brain_could_make_is_marked_bad_with_a_warning():
    cleaning = run(patch("Pz", 0.1) * 5000 * bumps([20], 0.2))
    assert "BAD_artifact" in cleaning.signal.annotations.description
    assert "gross artifact" in cleaning.warnings[0]
    assert f"Warning: {cleaning.warnings[0]}" in cleaning.summary().findings


def test_positions_that_the_data_contradicts_are_not_used():
    raw = simulate_eeg(20, RATE, 64, blinks=False, mains=None, bursts=False).raw
    raw[:] = raw.get_data()[np.random.default_rng(0).permutation(64)]
    cleaning = sigpca.fit_eeg_cleaner(raw).run(raw)
    assert list(cleaning.repaired.values()) == ["regression"]
    assert "check the positions" in repr(cleaning)
