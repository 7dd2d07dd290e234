"""Watch a plant's sensors live: fit on normal running, save the monitor, and check rows as they arrive.

    python examples/monitor_plant.py                    a simulated plant, in which one sensor drifts
    python examples/monitor_plant.py NORMAL.csv NEW.csv your own logs

It writes control_chart.png and verdicts.csv to the current folder.
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.signal import lfilter

import sigpca

SENSORS = ["feed", "steam", "pressure", "top temp", "base temp", "level", "reflux", "product"]
BLOCK_ROWS = 60


def simulated_plant():
    """Two slow causes drive eight sensors. From minute 400 of the new data, one of them drifts."""
    rng = np.random.default_rng(0)
    causes = lfilter([0.3], [1, -0.95], rng.normal(size=(3720, 2)), axis=0)
    readings = 50 + causes @ rng.normal(size=(2, 8)) + 0.1 * rng.normal(size=(3720, 8))
    log = pd.DataFrame(readings, columns=SENSORS)
    log.loc[3400:, "pressure"] += np.linspace(0, 1, 320)
    log.loc[3100:3160, "level"] = np.nan
    return log[:3000], log[3000:]


if len(sys.argv) == 3:
    baseline, new = (sigpca.read(path).to_pandas() for path in sys.argv[1:])
else:
    baseline, new = simulated_plant()

with tempfile.TemporaryDirectory() as folder:
    sigpca.fit_monitor(baseline).save(Path(folder, "plant.sigpca"))
    monitor = sigpca.load(Path(folder, "plant.sigpca"))
print(monitor, end="\n\n")

check = None
for start in range(0, len(new), BLOCK_ROWS):
    check = monitor.check(new.iloc[start : start + BLOCK_ROWS], after=check)
    if check.alarms.mean() > 0.25:
        worst = check.channels[check.contributions[check.alarms].mean(axis=0).argmax()]
        print(f"From row {start}: {check.alarms.sum()} alarms, mostly from {worst}")

whole = monitor.check(new)
print(f"\n{whole}")
sigpca.write(whole.to_recording(), "verdicts.csv", overwrite=True)
sigpca.plot.save_figure(sigpca.plot.control_chart(whole), "control_chart.png", overwrite=True)
