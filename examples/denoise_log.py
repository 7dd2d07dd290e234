"""Denoise a sensor log, see which sensors are at fault, and keep the model for the next log.

    python examples/denoise_log.py            a simulated log, whose truth is known
    python examples/denoise_log.py LOG.csv    your own

It writes denoised.csv, removed.csv, denoiser.sigpca and before_after.png to the current folder.
"""

import sys

import pandas as pd

import sigpca

simulated = None
if len(sys.argv) > 1:
    log = sigpca.read(sys.argv[1])
else:
    simulated = sigpca.synth.simulate_sensors(4000, 12, snr=5, uneven=8, spikes=0.002, dropouts=0.02)
    log = pd.DataFrame(simulated.data, columns=[f"S{number} (mV)" for number in range(1, 13)])

denoiser = sigpca.fit_denoiser(log)
denoised = denoiser.apply(log)
print(denoiser)
if simulated is not None:
    before, after = simulated.snr(simulated.data), simulated.snr(denoised.to_numpy())
    print(f"\nSignal over error: {before:.1f} dB before, {after:.1f} dB after.")

sigpca.write(denoised, "denoised.csv", overwrite=True)
sigpca.write(denoiser.residual(log), "removed.csv", overwrite=True)
denoiser.save("denoiser.sigpca", overwrite=True)
sigpca.plot.save_figure(sigpca.plot.before_after(log, denoised), "before_after.png", overwrite=True)
