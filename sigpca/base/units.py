"""The units that people read: results are in SI, but plots and summaries show µV and fT."""

_SHOWN = {"T": ("fT", 1e15), "T/m": ("fT/cm", 1e13), "V/m²": ("mV/m²", 1e3), "M": ("µM", 1e6)}


def display_unit(unit: str, kind: str) -> tuple[str, float]:
    """Return the unit to show for a channel, and the factor that takes its values there."""
    if kind == "sensor":
        return unit, 1.0
    return ("µV", 1e6) if unit == "V" else _SHOWN.get(unit, (unit, 1.0))
