"""Find the trend and the cycles of a sensor log, and take the strongest cycle out.

    python examples/trend_and_cycles.py            data/sensor_log.csv
    python examples/trend_and_cycles.py LOG.csv    your own

It writes ssa.png, ssa.sigpca and without_cycle.csv to the current folder.
"""

import sys
from pathlib import Path

import sigpca

log = sigpca.read(sys.argv[1] if len(sys.argv) > 1 else Path(__file__).parent.parent / "data/sensor_log.csv")

ssa = sigpca.decompose_ssa(log)
print(ssa)
sigpca.plot.save_figure(sigpca.plot.ssa(ssa), "ssa.png", overwrite=True)
ssa.save("ssa.sigpca", overwrite=True)

if len(ssa.periods):
    sigpca.write(ssa.remove(0), "without_cycle.csv", overwrite=True)
    print(f"\nwithout_cycle.csv holds the log without its cycle of {ssa.period_text(0)}.")
