"""The errors that users see, and the wording they share."""

from collections.abc import Iterable
from importlib import import_module
from types import ModuleType


class InputError(ValueError):
    """Input that sigpca cannot use. The message names the cause and the fix."""


class MissingExtraError(InputError, ImportError):
    """An optional dependency is not installed."""


def require(module: str, extra: str) -> ModuleType:
    """Import an optional dependency, or say how to install it."""
    try:
        return import_module(module)
    except ImportError as error:
        raise MissingExtraError(
            f"This needs {module.partition('.')[0]}, which comes with sigpca's '{extra}' extra. "
            f'In the sigpca folder, run: pip install ".[{extra}]"'
        ) from error


def listing(names: Iterable[object], most: int = 8) -> str:
    """Join names for a message, cutting a long list short."""
    items = [str(name) for name in names]
    shown = ", ".join(items[:most])
    return shown if len(items) <= most else f"{shown} and {len(items) - most} more"


def counted(count: int, noun: str) -> str:
    """Return "1 channel" or "3 channels"."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
