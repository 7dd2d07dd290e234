"""Write a file so that it appears whole or not at all."""

import os
import shutil
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from ..base.errors import InputError


def identity(path: Path) -> object:
    """Return what is the same for every name of one file, links included."""
    return (path.stat().st_dev, path.stat().st_ino) if path.exists() else path.resolve()


def check_apart(target: Path, inputs: Iterable[Path]) -> None:
    """Refuse a target that is one of the inputs."""
    if target.exists() and identity(target) in map(identity, inputs):
        raise InputError(f"{target} is an input, and inputs are never replaced. Choose another name.")


def check_target(path: str | os.PathLike[str], overwrite: bool) -> Path:
    """Refuse a path that cannot or must not be written, before any work is done."""
    target = Path(path).expanduser()
    if target.is_dir():
        raise InputError(f"{target} is a folder. Give the name of a file.")
    if target.exists() and not overwrite:
        raise InputError(
            f"{target} already exists. Choose another name, or pass overwrite=True (--overwrite)."
        )
    if not target.parent.is_dir():
        raise InputError(f"The folder {target.parent} does not exist. Create it first.")
    return target


@contextmanager
def atomic(path: str | os.PathLike[str], overwrite: bool, inputs: Sequence[Path] = ()) -> Iterator[Path]:
    """Yield a scratch path with the target's name, and move what is written there into place on success.

    Files written beside it, such as the parts of a split FIF, move too, unless any would replace one of
    ``inputs``. A failure leaves nothing behind.
    """
    target = check_target(path, overwrite).resolve()
    try:
        with tempfile.TemporaryDirectory(prefix=".sigpca-", dir=target.parent) as folder:
            scratch = Path(folder, target.name)
            yield scratch
            written = sorted(Path(folder).iterdir(), key=lambda file: file == scratch)
            for file in written:
                check_apart(target.with_name(file.name), inputs)
                if check_target(target.with_name(file.name), overwrite).exists():
                    shutil.copymode(target.with_name(file.name), file)
            for file in written:
                file.replace(target.with_name(file.name))
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror or error}.") from error
