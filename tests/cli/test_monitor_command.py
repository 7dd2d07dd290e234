from pathlib import Path

import numpy as np
import pandas as pd
from click.testing import CliRunner

from sigpca.cli import main


def test_verdicts_name_the_sensor_and_alarms_can_set_the_exit_status(rng, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    log = pd.DataFrame(rng.normal(size=(900, 3)), columns=["flow", "level", "heat"])
    log[:800].to_csv("normal.csv", index=False)
    (log[800:] / 2).to_csv("calm.csv", index=False)
    (log[800:] + np.array([0, 30, 0])).to_csv("fault.csv", index=False)

    def status(line):
        return CliRunner().invoke(main, f"monitor normal.csv {line}").exit_code

    assert status("calm.csv --fail-on-alarm") == status("fault.csv") == 0
    assert status("fault.csv --fail-on-alarm -o verdicts.csv") == 1
    assert set(pd.read_csv("verdicts.csv").sensor_name) == {"level"}

    assert status("calm.csv --save-model monitor.npz") == 0
    Path("logs").mkdir()
    Path("logs/fault.csv").write_bytes(Path("fault.csv").read_bytes())
    cases = {"calm.csv": 0, "fault.csv": 1, "calm.csv fault.csv --out-dir a": 1, "logs --out-dir b": 1}
    for files, wanted in [*cases.items(), ("logs --out-dir b", 1)]:
        result = CliRunner().invoke(
            main, f"apply monitor.npz {files} --fail-on-alarm", catch_exceptions=False
        )
        assert result.exit_code == wanted
