"""Make the simulated files of this folder again: python data/make.py"""

from pathlib import Path

import sigpca

HERE = Path(__file__).parent

eeg = sigpca.synth.simulate_eeg(seconds=30, sfreq=200, channels=32, bad_channel=False, seed=0)
sigpca.write(eeg.raw, HERE / "simulated_eeg.edf", overwrite=True)
