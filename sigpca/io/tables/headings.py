"""A column's name and unit, to and from the label in a header."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import NamedTuple

_SI = (
    r"(?:[fpnuµμmk]?(?:V|A|VA|var|N|Nm|T|S|F|g|m|s|[lL]|bar|mol|M|rad|ε|Sv)|cm|d[mlL]|hPa"
    r"|[uµμmkMG]?(?:W|Wh|J|Pa|Hz|Ω|[Oo]hms?))"
)
_OTHER = (
    r"(?i:[°º] ?[CFK]?|℃|deg(?:rees?)?[ _]?[CFK]?|celsius|kelvin|volts?|(?:micro|milli)(?:volts?|seconds?)"
    r"|microstrain|(?:mu|[mun])?sec(?:ond)?s?|min(?:ute)?s?|h|hrs?|hours?|days?|% ?(?:rh)?|percent|pp[mbt]"
    r"|db[am]?|rpm|bpm|psi[ag]?|atm|torr|mmhg|[hk]pa|lux|lx|mph|knots|dps|gauss|counts?|lsb|a\.u\.|ft|lbs?|gpm|ntu)"
    r"|[CKGd‰$€£¥]"
)
_TERM = rf"(?:{_SI}|{_OTHER})(?:(?:\^-?|-)[1-4]|[²³]|(?:(?<=m)|(?<=/s))[23])?"
_UNIT = re.compile(rf"(?:1(?=/)|{_TERM})(?: ?[/*·. ] ?{_TERM}){{0,3}}(?:x10\^-?\d+)?")
# Without brackets only units that are no ordinary word or index count: "a °C", "temp_degC", not "x_min".
_SUFFIX = re.compile(r"(.*\S)(?: +([°º][CF]|%)|[_ ](deg[CF]|[hkM]Pa|mbar|[uµμm]V|mA|kW|[uµμn]T|rpm|ppm))")
_BRACKETS = re.compile(r"(.*?\S)( *)(?:[(（]([^()]+)[)）]|\[([^\[\]]*)\])")
_FORMULA = re.compile(r"'*\s*[=+\-@]|'*[\t\r]")
_HARMLESS = re.compile(r"\s*-+|\s*[-+][\d.,:\s]*([eE][-+]?\d+)?|-(inf|nan|1\.#\w+)", re.IGNORECASE)
_ALIASES = {"uV": "µV", "μV": "µV", "uT": "µT", "μT": "µT", "degC": "°C", "ºC": "°C", "℃": "°C", "degF": "°F"}
_ALIASES |= {"Volt": "V", "Volts": "V"}
# No header cell is longer; this keeps the patterns quick on a damaged file.
LONGEST_LABEL = 200


class Heading(NamedTuple):
    name: str
    unit: str = ""


def is_unit(text: str) -> bool:
    return len(text) < 30 and bool(_UNIT.fullmatch(text))


def as_text(cell: str) -> str:
    """Put an apostrophe before text that a spreadsheet would run as a formula (OWASP's advice for CSV)."""
    return "'" + cell if _FORMULA.match(cell) and not _HARMLESS.fullmatch(cell) else cell


def from_text(cell: str) -> str:
    """Undo :func:`as_text`."""
    return cell[1:] if cell.startswith("'") and as_text(cell[1:]) == cell else cell


@lru_cache(maxsize=4096)
def split_label(label: str) -> Heading:
    """Split the unit from a label. Brackets that hold something else stay in the name.

    Examples
    --------
    >>> split_label("Gyroscope X (deg/s)"), split_label("CO(GT)")
    (Heading(name='Gyroscope X', unit='deg/s'), Heading(name='CO(GT)', unit=''))
    """
    label = label.strip()
    if len(label) > LONGEST_LABEL:
        return Heading(label)
    if found := _BRACKETS.fullmatch(label):
        name, space, round_unit, square_unit = found.groups()
        unit = (round_unit or square_unit or "").strip()
        stated = space and square_unit is not None and not unit.isdigit()
        # In solar data, G(h) is the irradiance on a horizontal plane.
        if re.fullmatch(r"[A-SU-Z]\w?\(h\)", label):
            return Heading(label)
        if stated or is_unit(unit) or is_unit(unit.partition(" since ")[0]):
            return Heading(name, unit.strip("-"))
    # HOBO loggers write "Temp, °C (LGR S/N: 2002, SEN S/N: 2002)".
    name, _, unit = label.partition(" (LGR S/N")[0].rpartition(", ")
    if name and (is_unit(unit) or "(LGR S/N" in label):
        return Heading(name, unit)
    if found := _SUFFIX.fullmatch(label):
        return Heading(found[1], found[2]) if found[2] else Heading(label, found[3])
    return Heading(label)


def join_label(name: str, unit: str) -> str:
    """Return a label that :func:`split_label` reads back as this name and unit."""
    forms = (name, f"{name} ({unit})", f"{name} [{unit}]")
    return next((form for form in forms if split_label(form) == (name, unit)), name)


def unique(names: Iterable[str]) -> list[str]:
    """Number the repeats of a name as pandas does: a, a.1, a.2."""
    given = list(names)
    taken, seen = set(given), Counter[str]()
    for index, name in enumerate(given):
        if seen[name]:
            while f"{name}.{seen[name]}" in taken:
                seen[name] += 1
            given[index] = f"{name}.{seen[name]}"
            taken.add(given[index])
        seen[name] += 1
    return given


def find_headings(labels: Sequence[str], units: Sequence[str] = ()) -> list[Heading]:
    """Give each column a name of its own and a unit, which a row of units may supply."""
    split = [split_label(label) for label in labels]
    # Beside "Sensor (B)", the brackets of "Sensor (A)" hold no amperes.
    lettered = {
        label.partition("(")[0].strip()
        for label, (_, unit) in zip(labels, split, strict=True)
        if not unit and "(" in label
    }
    split = [
        Heading(label.strip()) if own.name in lettered else own
        for label, own in zip(labels, split, strict=True)
    ]
    counts = Counter(heading.name for heading in split)
    # "Level (m)" beside "Level (V)" is told apart by its unit.
    names = [
        (heading.name if counts[heading.name] == 1 else label.strip()) or f"column {index + 1}"
        for index, (label, heading) in enumerate(zip(labels, split, strict=True))
    ]
    rowed = [re.sub(r"^[(\[](.*)[)\]]$", r"\1", unit).strip("- ") for unit in units]
    rowed += [""] * (len(labels) - len(rowed))
    found = (heading.unit or unit for heading, unit in zip(split, rowed, strict=False))
    return [Heading(name, _ALIASES.get(unit, unit)) for name, unit in zip(unique(names), found, strict=True)]
