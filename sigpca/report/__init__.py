"""One self-contained HTML page for any result."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ..base.errors import InputError
from ..base.summary import Summarised
from ..io.atomic import atomic, check_target


def write_report(
    result: Any,
    path: str | os.PathLike[str],
    x: Any = None,
    *,
    cleaned: Any = None,
    note: str = "",
    settings: Mapping[str, object] | None = None,
    overwrite: bool = False,
) -> None:
    """Write the findings, figures, tables and a methods paragraph as one HTML file that works offline.

    Parameters
    ----------
    result : a model, a cleaning, or a monitor's check
        From ``decompose``, ``contrast``, ``decompose_erp`` or any ``fit_`` function.
    path : path
        The file to write.
    x : any container, optional
        The recording, for the figures of traces and spectra. A decomposition defaults to its own data.
    cleaned : any container, optional
        The signal to show beside ``x``. For a denoiser or a cleaner it defaults to ``result.apply(x)``.
    note : str, optional
        A sentence to put before the findings.
    settings : dict, optional
        What is needed to repeat the run, listed at the end. By default, the model's own options.
    overwrite : bool
        Whether to replace an existing page. A file of another sort, such as a recording, is never replaced.

    Examples
    --------
    >>> import pathlib, tempfile, sigpca
    >>> pca = sigpca.decompose(sigpca.synth.two_components(noise=0.1).data, 2)
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     sigpca.write_report(pca, pathlib.Path(folder, "report.html"))
    """
    if not isinstance(result, Summarised):
        raise InputError(
            f"A report is made from a model or a check, not from a {type(result).__name__}. "
            "For a cleaned signal, pass the model: write_report(sigpca.fit_denoiser(x), path, x)."
        )
    _check_replaceable(check_target(path, overwrite))
    from .single import report_page

    page = report_page(result, x, cleaned, note, settings)
    with atomic(path, overwrite) as scratch:
        scratch.write_bytes(page)


def _check_replaceable(target: Path) -> None:
    """Refuse a file that may be a recording. A model does not always know which files it was fitted on."""
    if not target.exists() or target.resolve().suffix.lower() in (".html", ".htm"):
        return
    opening = b"<!DOCTYPE html>"
    with target.open("rb") as stream:
        if stream.read(len(opening)) not in (opening, b""):
            raise InputError(f"{target} is no report, so it is not replaced. Give a name that ends in .html.")
