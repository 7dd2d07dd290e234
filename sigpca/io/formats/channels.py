"""What the readers of instruments' files share: labels, and channels at different rates."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from ...base.errors import listing
from ...recording import Recording, Source
from .si import in_volts

_VOLTAGES = {1.0: "V", 1e-3: "mV", 1e-6: "µV", 1e-9: "nV"}


def symbol(unit: str | None) -> str:
    """Return one spelling for each unit of voltage, and any other unit as it is."""
    return _VOLTAGES.get(in_volts(unit or "") or 0.0, (unit or "").strip())


def labelled(source: Source, names: Sequence[str | None], units: Sequence[str | None]) -> Recording:
    """Return a recording whose names are unique, and give kinds as they do in a table."""
    from ..tables.headings import Heading
    from ..tables.kinds import find_kinds

    stated = [(name or "").strip() or str(number) for number, name in enumerate(names, 1)]
    counts = Counter(stated)
    unique = [name if counts[name] == 1 else f"{name} #{number}" for number, name in enumerate(stated, 1)]
    symbols = tuple(map(symbol, units))
    kinds = find_kinds(list(map(Heading, unique, symbols)))
    return Recording(source, tuple(unique), kinds, symbols if any(symbols) else None)


def sample_at(rows: np.ndarray, slowness: float) -> np.ndarray:
    """Return the sample in force at each row, for a channel that has one every ``slowness`` rows."""
    # A thousandth of a row absorbs the rounding of a ratio of two rates.
    return ((rows + 1e-3) // slowness).astype(np.intp)


def held(values: np.ndarray, rows: int, slowness: float) -> np.ndarray:
    """Return a channel on ``rows`` rows, each sample held until the next, with gaps after its end."""
    if slowness == 1 and len(values) == rows:
        return values
    return np.append(values, np.nan)[np.minimum(sample_at(np.arange(rows), slowness), len(values))]


def held_notes(names: Sequence[str], slowness: Sequence[float]) -> tuple[str, ...]:
    slow = [name for name, ratio in zip(names, slowness, strict=True) if ratio != 1]
    return (f"Recorded at a lower rate, each sample held until the next: {listing(slow)}.",) if slow else ()
