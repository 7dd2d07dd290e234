"""Clean an EEG recording, say what was removed and what was kept, and draw it before and after.

    python examples/clean_eeg.py                a simulated recording
    python examples/clean_eeg.py FILE [SFREQ]   your own; SFREQ is for a file that states no rate

It writes NAME_clean_raw.fif, NAME_traces.png and NAME_spectra.png to the current folder.
"""

import sys
from pathlib import Path

import sigpca

try:
    if len(sys.argv) > 1:
        name = Path(sys.argv[1]).stem
        recording = sigpca.read(sys.argv[1], sfreq=float(sys.argv[2]) if len(sys.argv) > 2 else None)
    else:
        name, recording = "simulated", sigpca.read(sigpca.synth.simulate_eeg(seconds=30, channels=19).raw)
    cleaner = sigpca.fit_eeg_cleaner(recording)
    cleaning = cleaner.run(recording)
    print(cleaning)
    for event in cleaning.events:
        if not event.removed:
            print(f"Look at {event.onset:.1f} s: {event.label}")

    sigpca.write(cleaning.signal, f"{name}_clean_raw.fif")
    for kind, draw in {"traces": sigpca.plot.before_after, "spectra": sigpca.plot.spectra}.items():
        figure = draw(recording, cleaning.signal, channels=cleaner.channels)
        sigpca.plot.save_figure(figure, f"{name}_{kind}.png")
except sigpca.InputError as error:
    sys.exit(str(error))
