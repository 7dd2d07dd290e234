import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

from sigpca.cli import main


@pytest.mark.parametrize("command", ["decompose", "ssa", "denoise", "fill", "clean", "monitor log.csv"])
def test_every_result_says_once_how_its_table_was_read(command, rng, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    log = pd.DataFrame(rng.normal(size=(2000, 4)), columns=["Fz", "Cz", "Pz", "Oz"])
    log.assign(Clock=np.arange(2000) / 100).to_csv("log.csv", sep=";", decimal=",", index=False)
    result = CliRunner().invoke(main, f"{command} log.csv --time Clock", catch_exceptions=False)
    assert " ".join(result.output.split()).count("time column: Clock") == 1
