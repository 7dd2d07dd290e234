import csv
import json
from pathlib import Path

import pytest
from click.testing import CliRunner

from sigpca.cli import main


@pytest.fixture
def command(tmp_path, monkeypatch):
    """Run a command in a scratch folder. Return its JSON, or its message if it printed none."""
    monkeypatch.chdir(tmp_path)

    def run(line, status=0):
        result = CliRunner().invoke(main, f"{line} --json", catch_exceptions=False)
        assert result.exit_code == status, result.output
        return json.loads(result.stdout) if result.stdout else result.stderr

    return run


@pytest.fixture
def no_figures(monkeypatch):
    """Leave the figures out of reports, since they take most of the time."""
    monkeypatch.setattr("sigpca.report.single.drawings", lambda *_: [])


@pytest.fixture
def rows_of():
    def rows(path, separator=","):
        with Path(path).open(encoding="utf-8", newline="") as stream:
            return list(csv.DictReader(stream, delimiter=separator))

    return rows


@pytest.fixture
def snapshot():
    """Return each file under a folder with its contents and when it was written."""
    return lambda folder: {
        path.as_posix(): (path.read_bytes(), path.stat().st_mtime_ns)
        for path in Path(folder).rglob("*")
        if path.is_file()
    }
