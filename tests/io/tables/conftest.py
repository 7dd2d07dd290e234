from itertools import count

import pytest

import sigpca


@pytest.fixture
def saved(tmp_path):
    """Save text, or a list of lines, and return the path."""
    numbers = count()

    def save(content, suffix=".csv", encoding="utf-8"):
        path = tmp_path / f"table{next(numbers)}{suffix}"
        text = content if isinstance(content, str | bytes) else "\n".join(content) + "\n"
        path.write_bytes(text if isinstance(text, bytes) else text.encode(encoding))
        return path

    return save


@pytest.fixture
def read(saved):
    return lambda content, **options: sigpca.read(saved(content), **options)


@pytest.fixture
def timed(read):
    """Read a table with these cells under this label, beside two channels."""

    def read_timed(label, cells, **options):
        rows = (f"{cell},{i * 7 % 11}.5,{i * 5 % 13}.25" for i, cell in enumerate(cells))
        return read([f"{label},a,b", *rows], **options)

    return read_timed


@pytest.fixture
def small_pieces(monkeypatch):
    """Make a table of a few kilobytes be parsed in many pieces."""
    for name, value in {"PIECE_BYTES": 600, "PIECE_BYTES_PER_COLUMN": 1, "HEAD_BYTES": 600}.items():
        monkeypatch.setattr(f"sigpca.io.tables.reader.{name}", value)
