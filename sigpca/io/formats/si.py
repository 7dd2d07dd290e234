"""The spellings of a voltage that files and tables use."""

_PREFIXES = {"": 1.0, "m": 1e-3, "milli": 1e-3, "u": 1e-6, "μ": 1e-6, "micro": 1e-6, "n": 1e-9, "nano": 1e-9}
_VOLTS = {prefix + name: factor for prefix, factor in _PREFIXES.items() for name in ("v", "volt", "volts")}


def in_volts(unit: str) -> float | None:
    """Return the factor that takes values in this unit to volts, or None if it is no voltage."""
    # Case folding also makes the micro sign a Greek mu. MV is left alone: it may be megavolts.
    return None if unit == "MV" else _VOLTS.get(unit.strip().casefold())
