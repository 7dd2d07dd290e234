"""One self-contained HTML page for any result."""

import base64
import os
import platform
import tempfile
from collections.abc import Mapping
from importlib.metadata import version
from pathlib import Path
from typing import Any

import jinja2

from .. import __version__
from ..base.errors import InputError
from ..base.summary import Summarised
from ..io.atomic import atomic, check_target
from ..plot import offscreen, save_figure
from .figures import Drawing, drawings, subject
from .words import background, findings

# The libraries whose versions can change a result or a figure.
LIBRARIES = ("numpy", "scipy", "mne", "pandas", "matplotlib")
# What a summary holds of the options that were chosen.
SETTINGS = ("method", "n_components", "centred", "scaling", "stages", "confidence")
# Longer tables start folded.
MOST_OPEN_ROWS = 24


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
    """Write what was found, with figures, tables and versions, as one HTML file that works offline.

    Parameters
    ----------
    result : a model, or a monitor's check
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
        Whether to replace an existing file.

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
    check_target(path, overwrite)
    recording, summary = subject(result, x), result.summary()
    versions = {"sigpca": __version__, "Python": platform.python_version()}
    pages = jinja2.Environment(loader=jinja2.PackageLoader(__name__, "."), autoescape=True, trim_blocks=True)
    page = pages.get_template("page.html").render(
        name=recording.path.name if recording is not None and recording.path else "",
        summary=summary,
        findings=[line for line in (note, *findings(result, summary, recording)) if line],
        background=background(result),
        figures=[(drawing, _image(drawing)) for drawing in drawings(result, recording, cleaned)],
        settings=settings or {name: summary.values[name] for name in SETTINGS if name in summary.values},
        versions=versions | {name: version(name) for name in LIBRARIES},
        most_open_rows=MOST_OPEN_ROWS,
    )
    with atomic(path, overwrite) as scratch:
        scratch.write_text(page, encoding="utf-8", errors="replace")


def _image(drawing: Drawing) -> str:
    with offscreen(), tempfile.TemporaryDirectory() as folder:
        return base64.b64encode(save_figure(drawing.draw(), Path(folder, "figure.png")).read_bytes()).decode()
