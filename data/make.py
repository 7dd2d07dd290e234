"""Make the simulated files of this folder again: python data/make.py"""

from pathlib import Path

import numpy as np
import pandas as pd

import sigpca

HERE = Path(__file__).parent

eeg = sigpca.synth.simulate_eeg(seconds=30, sfreq=200, channels=32, bad_channel=False, seed=0)
sigpca.write(eeg.raw, HERE / "simulated_eeg.edf", overwrite=True)

sensors = sigpca.synth.simulate_sensors(2000, 12, snr=5, uneven=3, spikes=0.001, dropouts=0.01, seed=0)
log = pd.DataFrame(sensors.data, columns=[f"S{number} (mV)" for number in range(1, 13)])
log.insert(0, "Time (s)", np.arange(len(log)) / 100)
log.round(3).to_csv(HERE / "sensor_log.csv", index=False)
