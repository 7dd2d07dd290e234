import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

from sigpca.cli import main


@pytest.fixture
def sigpca_run(tmp_path, monkeypatch):
    """Run the command in a scratch folder, and check its exit status."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments, status=0):
        result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result

    return run


@pytest.fixture
def log(rng, tmp_path):
    """Two rhythms in six noisy sensors, saved as log.csv."""
    time = np.arange(1000) / 50
    signal = np.column_stack([np.sin(time), np.cos(7 * time)]) @ rng.standard_normal((2, 6))
    frame = pd.DataFrame(signal + 0.1 * rng.standard_normal(signal.shape), columns=list("abcdef"))
    frame.assign(time=time)[["time", *frame]].to_csv(tmp_path / "log.csv", index=False)
    return frame
