"""Component labels. Python counts from 0; everything people read says PC1, PC2, ..."""

import re
from collections.abc import Iterable
from numbers import Integral

import numpy as np

from ..base.errors import InputError, counted

Components = int | str | Iterable[int | str]


def label(index: int) -> str:
    return f"PC{index + 1}"


def indices(components: Components, count: int) -> np.ndarray:
    """Turn indices or labels, one or many, into distinct indices below ``count``."""
    given = components.tolist() if isinstance(components, np.ndarray) else components
    items = given if isinstance(given, Iterable) and not isinstance(given, str) else [given]
    return np.array(list(dict.fromkeys(_index(item, count) for item in items)), dtype=int)


def _index(item: object, count: int) -> int:
    if isinstance(item, str) and (match := re.fullmatch(r"PC(\d+)", item.strip(), re.IGNORECASE)):
        index = int(match[1]) - 1
    elif isinstance(item, Integral) and not isinstance(item, bool):
        index = int(item) + (count if int(item) < 0 else 0)
    else:
        raise InputError(
            f"{item!r} does not name a component. Give an index from 0, or a label such as 'PC1'."
        )
    if not 0 <= index < count:
        by_index = "" if isinstance(item, str) else f", or 0 to {count - 1} by index"
        span = f": PC1 to PC{count}{by_index}" if count else ""
        raise InputError(f"There is no component {item}. The model has {counted(count, 'component')}{span}.")
    return index
