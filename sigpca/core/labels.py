"""Component labels. Python counts from 0; what people read says PC1, PC2, ..., or IC1, IC2, ... after ICA."""

import re
from collections.abc import Iterable
from numbers import Integral

import numpy as np

from ..base.errors import InputError, counted

Components = int | str | Iterable[int | str]


def label(index: int, prefix: str = "PC") -> str:
    return f"{prefix}{index + 1}"


def indices(components: Components, count: int, prefix: str = "PC") -> np.ndarray:
    """Turn indices or labels, one or many, into distinct indices below ``count``.

    A label starts with the model's own ``prefix``, or with "PC", which every model takes.
    """
    given = components.tolist() if isinstance(components, np.ndarray) else components
    items = given if isinstance(given, Iterable) and not isinstance(given, str) else [given]
    return np.array(list(dict.fromkeys(_index(item, count, prefix) for item in items)), dtype=int)


def _index(item: object, count: int, prefix: str) -> int:
    if isinstance(item, str) and (match := re.fullmatch(rf"(PC|{prefix})(\d+)", item.strip().upper())):
        index = int(match[2]) - 1
    elif isinstance(item, Integral) and not isinstance(item, bool):
        index = int(item) + (count if int(item) < 0 else 0)
    else:
        independent = isinstance(item, str) and re.fullmatch(r"IC\d+", item.strip().upper())
        hint = " IC labels belong to the result of rotate('ica') (--rotate ica)." if independent else ""
        raise InputError(
            f"{item!r} does not name a component. Give an index from 0, or a label such as '{prefix}1'.{hint}"
        )
    if not 0 <= index < count:
        by_index = "" if isinstance(item, str) else f", or 0 to {count - 1} by index"
        span = f": {prefix}1 to {prefix}{count}{by_index}" if count else ""
        raise InputError(f"There is no component {item}. The model has {counted(count, 'component')}{span}.")
    return index
