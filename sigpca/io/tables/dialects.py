"""Files that announce the instrument that wrote them. A small reader states the layout of each."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from datetime import datetime, timedelta
from itertools import islice
from typing import Any

import numpy as np

from ...base.errors import InputError
from .cells import is_number, is_value
from .clock import MOST_ABSENT_ROWS
from .dates import DAY, SECONDS, as_cells, looks_like_time, parse
from .header import Header
from .layout import Layout, find_layout
from .rows import Row, split_row, split_rows
from .table import COUNTER, TEXT, TIME
from .times import unix_scale

Columns = list[tuple[str, str]]
_SETTING = "instrument setting"
_RIGOL = (
    r"((?i:.*start\W+increment.*\n.*(volt|sequence))|.*t0 ?=.*tInc ?=|X\W+CH ?\d.*\n(Second\W|\W*Volt|-?\d))"
)


def _number(cell: str) -> float:
    return float(cell.replace(",", "."))


def _rows(lines: Sequence[str], separator: str) -> list[Row]:
    return list(islice(split_rows(lines, separator, comments=False), 600))


def _separator(line: str) -> str:
    """Return the separator of a file that a spreadsheet may have saved again."""
    return next((mark for mark in "\t;, " if mark in line), ",")


def _pairs(names: Sequence[str], units: Sequence[str]) -> Columns:
    return list(zip(names, [*units, *[""] * len(names)], strict=False))


def _layout(rows: list[Row], start: int, separator: str, columns: Columns, **stated: Any) -> Layout:
    """Return the layout of data that starts at this row. A last column of comments needs no cell."""
    names, units = map(list, zip(*columns, strict=True))
    width = max(len(names), len(rows[start].cells))
    needed = stated.pop("needed", len(names) - (names[-1] == "Comment"))
    padding = [""] * width
    data = [row for row in rows[start : start + 200] if needed <= len(row.cells) <= width]
    sample = tuple(row._replace(cells=(row.cells + padding)[:width]) for row in data or [rows[start]])
    header = Header((names + padding)[:width], units, [], [], -1)
    commas = any("," in cell and is_number(cell) for row in sample for cell in row.cells[:needed])
    stated["roles"] = stated.get("roles", {}) | ({len(names) - 1: TEXT} if names[-1] == "Comment" else {})
    head, line = tuple(rows[:start]), rows[start].line
    return Layout(
        separator, width, needed, len(names), head, header, sample, line, False, ".,"[commas], **stated
    )


def _seconds_of_day(cell: str) -> float:
    return float(parse(as_cells([cell]), dated=False)[1, 0])


def _labview_breaks(layout: Layout, lines: Sequence[tuple[int, str]]) -> list[int]:
    """Return the rows at which a segment's header gives a later start than the rate leads up to."""
    starts: dict[int, dict[str, float]] = {}
    for row, text in [*((0, row.text) for row in layout.head), *lines]:
        key, value, *_ = *text.split(layout.separator), ""
        if key in ("Time", "X0") and is_value(value):
            starts.setdefault(row, {})[key] = _number(value) if key == "X0" else _seconds_of_day(value)
    rows, seconds = np.array(list(starts)), [sum(parts.values()) for parts in starts.values()]
    late = np.diff(seconds) % DAY * (layout.rate or 0) - np.diff(rows)
    # Segments that all give one time say nothing about their own.
    return (
        rows[1:][(np.abs(late) > MOST_ABSENT_ROWS) & (np.diff(seconds) != 0)].tolist() if layout.rate else []
    )


def _labview(lines: Sequence[str]) -> Layout:
    separator = "," if any(line.startswith("Separator,") for line in lines[:12]) else "\t"
    rows = _rows(lines, separator)
    top = next(index for index, row in enumerate(rows) if row.cells[0] == "X_Value")
    settings = {row.cells[0]: row.cells[1:] for row in rows[:top]}
    names = [*(name for name in rows[top].filled if name != "Comment"), "Comment"]
    columns = _pairs(names, ["", *settings.get("Y_Unit_Label", [])])
    columns = [(name, "s" if name == "X_Value" else unit) for name, unit in columns]
    roles = {column: TIME for column, name in enumerate(names) if name == "X_Value"}
    # Delta_X is rounded, or 1 where rows are written one at a time, so a column of times comes first.
    timed = bool(rows[top + 1].cells[0])
    begun = datetime.strptime(settings["Date"][0], "%Y/%m/%d") if "Date" in settings else None
    layout = _layout(rows, top + 1, separator, columns, roles=roles, clock=0 if timed else None)
    return replace(
        layout,
        rate=None if timed else 1 / _number(settings["Delta_X"][0]),
        begun=begun and begun + timedelta(seconds=_seconds_of_day(settings["Time"][0])),
        settings=r"\*\*\*|[A-Z]\w+[\t,]",
        fixed=("X_Value",) if timed else ("X_Value", "Delta_X"),
        breaks=_labview_breaks,
    )


def _labchart_breaks(layout: Layout, lines: Sequence[tuple[int, str]]) -> list[int]:
    return [row for row, text in lines if text.startswith("Interval=")]


def _labchart(lines: Sequence[str]) -> Layout:
    rows = _rows(lines, separator := _separator(lines[0]))
    start = next(index for index, row in enumerate(rows) if row.filled and not row.cells[0].endswith("="))
    settings = {row.cells[0]: row.filled[1:] for row in rows[:start]}
    step, unit = settings["Interval="][0].split()
    cells = [cell for cell in rows[start].filled if not cell.startswith("#")]
    units = [text.partition(" ")[2] for text in settings.get("Range=", [])]
    for index, own in enumerate(settings.get("UnitName=", [])[: len(units)]):
        units[index] = units[index] if own == "*" else own
    names = settings.get("ChannelTitle=") or [f"Channel {i + 1}" for i in range(len(units) or len(cells) - 1)]
    times = [("Time", unit if SECONDS[unit] > 1 else ""), ("Date", "")][: len(cells) - len(names)]
    days = settings.get("ExcelDateTime=")
    return _layout(
        rows,
        start,
        separator,
        [*times, *_pairs(names, units), ("Comment", "")],
        roles=dict.fromkeys(range(len(times)), TIME),
        clock=0 if times and is_number(cells[0]) else None,
        rate=1 / (_number(step) * SECONDS[unit]),
        begun=datetime(1899, 12, 30) + timedelta(seconds=round(_number(days[0]) * DAY, 3)) if days else None,
        settings=r"\w+=",
        fixed=("Interval=", "ChannelTitle=", "UnitName="),
        breaks=_labchart_breaks,
    )


def _biopac(lines: Sequence[str]) -> Layout:
    top = next(index for index, line in enumerate(lines) if "sec/sample" in line)
    step, unit = re.split("[ /]", lines[top].strip())[:2]
    end = top + 2 + 2 * int(lines[top + 1].split()[0])
    described = [line.strip(" \t,") for line in lines[top + 2 : end]]
    separator = _separator(lines[end + 2])
    rows = _rows(lines, separator)
    # A row of CH1, CH2 and a row of each channel's count of samples may follow.
    counts = rows[end + 1].filled
    start = end + 1 + all(re.fullmatch(r"\d* ?(samples)?", cell) for cell in counts)
    start = end if is_number(rows[end].cells[0]) else start
    columns = _pairs(described[::2], described[1::2])
    timed = len(rows[start].filled) > len(columns)
    rate = 1 / (_number(step) * SECONDS[unit])
    began = re.search(r"Recording on: (\d{4}-[-\d]+ [\d:.]+)", "\n".join(lines[:top]))
    layout = _layout(
        rows, start, separator, [("Time", "")] * timed + columns, roles={0: TIME} if timed else {}
    )
    return replace(layout, rate=rate, begun=datetime.fromisoformat(began[1]) if began else None)


def _decimal_points(text: bytes) -> bytes:
    return re.sub(rb"(?<=\d),(?=\d)", b".", text)


def _openbci(lines: Sequence[str]) -> Layout:
    start = next(index for index, line in enumerate(lines) if line.strip(", ") and line[0] != "%")
    if not lines[start][0].isdigit():  # From version 5 on, the columns have names.
        return find_layout(lines, ",")
    # In some countries it writes "1, 8988,7, 8934,4".
    mend = _decimal_points if ", " in lines[start] and re.search(r"\d,\d+, .*\d,\d", lines[start]) else None
    rows = _rows([mend(line.encode()).decode() for line in lines[:600]] if mend else lines, ",")
    # The first versions write the accelerometer's cells only in the rows that have a reading.
    widths = sorted(
        (row.filled for row in rows[start : start + 32] if row.filled and row.text[0] != "%"), key=len
    )
    cells = widths[-1][1:]
    count = next(
        (i for i, cell in enumerate(cells) if looks_like_time(cell) or unix_scale(_number(cell))), len(cells)
    )
    # Boards have 4, 8 or 16 channels; an accelerometer's three follow.
    stated = re.search(r"Number of channels = (\d+)", "".join(lines[:start]))
    exg = min(int(stated[1]), count) if stated else max((n for n in (4, 8, 16) if n <= count), default=count)
    names = [f"EXG Channel {i}" for i in range(exg)] + [f"Aux Channel {i}" for i in range(count - exg)]
    names = ["Sample Index", *names, *["Timestamp"] * (len(cells) - count)]
    columns = _pairs(names, ["", *["µV"] * exg])
    last = len(cells) if len(cells) > count else None
    roles = {0: COUNTER} | dict.fromkeys(range(count + 1, len(names)), TIME)
    needed = len(names) if last else 1 + exg
    return _layout(rows, start, ",", columns, roles=roles, clock=last, mend=mend, needed=needed)


def _mind_monitor(lines: Sequence[str]) -> Layout:
    events = r"[^,]*,+(/.*)"
    samples = ["" if re.match(events, line) else line for line in lines]
    # Rows of events may come first, so the data starts right under the names.
    layout = find_layout(samples, ",")
    return replace(layout, events=events, start=1, head=layout.head[:1])


def _hobo(lines: Sequence[str]) -> Layout:
    """The last columns mark events, such as the logger's being read. Rows may end before them."""
    top = next(index for index, line in enumerate(lines) if "LGR S/N" in line)
    separator = _separator(lines[top])
    width = len(split_row(lines[top], separator).cells)
    rows = [line + separator * (width - 1 - line.count(separator)) for line in lines[top + 1 :]]
    layout = find_layout([*lines[: top + 1], *rows], separator)
    last = max(column for row in layout.sample for column, cell in enumerate(row.cells) if is_value(cell))
    return replace(layout, needed=last + 1)


def _emotiv(lines: Sequence[str]) -> Layout:
    settings = dict(re.findall(r"(\w+):([^,]*)", lines[0]))
    columns = _pairs(settings["labels"].split(), [])
    roles = {column: TIME for column, (name, _) in enumerate(columns) if "TIME" in name} | {0: COUNTER}
    return _layout(_rows(lines, ","), 1, ",", columns, roles=roles, rate=_number(settings["sampling"]))


def _rigol(lines: Sequence[str]) -> Layout:
    top = next(index for index in range(8) if re.match(_RIGOL, "\n".join(lines[index : index + 2])))
    separator = _separator(lines[top])
    rows = _rows(lines, separator)
    names, units = rows[top].cells, ["" if unit == "Sequence" else unit for unit in rows[top + 1].cells]
    keys = [name.lower() for name in names]
    if "start" in keys:
        columns, step = _pairs(names[: keys.index("start")], units), units[keys.index("increment")]
        roles = {0: COUNTER} if keys[0] == "x" else {}
        return _layout(rows, top + 2, separator, columns, roles=roles, rate=1 / _number(step))
    if keys[0][:1] == "x":  # Older models give each row's time, once or for each channel.
        start = top + 1 + (not is_number(units[0]))
        labels = rows[top].filled
        columns = _pairs(labels, units if start > top + 1 else [])
        roles = {column: TIME for column, label in enumerate(labels) if label[0] in "Xx"}
        return _layout(rows, start, separator, columns, roles=roles, clock=0)
    # Newer ones write "CH1V,CH2V,t0 = -0.006, tInc = 1e-08".
    columns = _pairs([name for name in rows[top].filled if "=" not in name], [])
    step, roles = rows[top].filled[-1].partition("=")[2].strip(" s"), {0: TIME} if "time" in keys[0] else {}
    return _layout(rows, top + 1, separator, columns, roles=roles, rate=1 / _number(step))


def _tektronix(lines: Sequence[str]) -> Layout:
    """Each channel takes three columns of settings, then its times and values, then an empty one."""
    rows = _rows(lines, separator := _separator(lines[0]))
    start = next(i for i, row in enumerate(rows[:3]) if is_number(row.cells[3]) and is_number(row.cells[4]))
    columns: Columns = []
    roles: dict[int, str] = {}
    for left in range(0, len(rows[start].cells) - 4, 6):
        settings = {row.cells[left]: row.cells[left + 1] for row in rows[:20]}
        name = settings.get("Source") or (rows[0].cells[4] if start else f"CH{left // 6 + 1}")
        columns += [("", "")] * (left + 3 - len(columns))
        roles |= dict.fromkeys(range(max(left - 1, 0), left + 3), _SETTING) | {left + 3: TIME}
        columns += [("Time", "s"), (name, settings.get("Vertical Units", ""))]
    if start:  # Siglent names its channels above them, side by side.
        columns += _pairs(list(filter(None, rows[0].cells[5:])), [])
    return _layout(rows, start, separator, columns, roles=roles, clock=3)


def _tektronix_stacked(lines: Sequence[str]) -> Layout:
    """Newer models write their settings above the samples. Their times may have too few digits to use."""
    rows = _rows(lines, separator := _separator(lines[0]))
    top = next((index for index, row in enumerate(rows) if row.cells[:1] in (["TIME"], ["Time"])), 0)
    settings = {row.cells[0]: row.cells for row in rows[:top]}
    if "Sample Interval" not in settings:
        return find_layout(lines)
    names = rows[top].cells[: len(rows[top + 1].cells)]
    roles = {column: TIME for column, name in enumerate(names) if name.upper() == "TIME"}
    units = ["" if unit == "Vertical Units" else unit for unit in settings.get("Vertical Units", [])]
    rate = 1 / _number(settings["Sample Interval"][1])
    times = [row.cells[0] for row in rows[top + 1 :]]
    clock = 0 if len(set(times)) == len(times) else None
    return _layout(rows, top + 1, separator, _pairs(names, units), roles=roles, rate=rate, clock=clock)


#: Each dialect's name, how its first lines go, and its reader.
DIALECTS: list[tuple[str, str, Callable[[Sequence[str]], Layout]]] = [
    ("LabVIEW", r"LabVIEW Measurement", _labview),
    ("LabChart", r"Interval=[\t,;]", _labchart),
    ("Biopac", r"(.*\n){0,4}[\d.,]+ [mu]?sec/sample.*\n\d+ channels?", _biopac),
    ("OpenBCI", r"%(OpenBCI|OBCI)", _openbci),
    ("Emotiv", r"title:.*labels:", _emotiv),
    ("Mind Monitor", r"TimeStamp,(Delta|RAW)_TP9,.*Elements", _mind_monitor),
    ("HOBO", r"(.*\n)?.*LGR S/N", _hobo),
    ("Tektronix", r"Model[,;\t]((.*\n)*)(Waveform Type|Point Format|Sample Interval)\W", _tektronix_stacked),
    ("Rigol", rf"(.*\n)*{_RIGOL}", _rigol),
    ("Tektronix", r'"?Record Length"?([,;\t])[^\n]*?\1[^,;\t\n]*\1[^,;\t\n]+\1[^,;\t\n]', _tektronix),
]


def find_dialect(lines: Sequence[str]) -> Layout | None:
    """Return the layout of a file in a known dialect."""
    opening = "\n".join(line[:500] for line in lines[:8])
    for name, signature, reader in DIALECTS:
        if re.match(signature, opening):
            try:
                layout = reader(lines)
            except InputError:
                raise
            except (ValueError, LookupError, StopIteration, ArithmeticError):
                raise InputError(
                    f"It starts as a {name} file does, but its header is incomplete or no data follows. "
                    "Export it again, or remove the lines above the table."
                ) from None
            return replace(layout, dialect=name)
    return None
