"""``explore``: put a subject's samples, its description and the scripts into one file."""

from __future__ import annotations

import base64
import html
import json
import os
from collections.abc import Iterator
from dataclasses import asdict
from importlib.resources import files
from pathlib import Path
from typing import Any

import numpy as np

from .. import __version__
from ..base.errors import InputError, counted, listing
from ..decomposition import Decomposition
from ..eeg.clean.cleaning import Cleaning
from ..io.atomic import atomic, check_apart, check_target
from ..plot.compare import page_rows
from ..plot.frequency import readable_rate
from ..plot.timeline import Timeline
from .axes import channel_axis, time_axis
from .changes import cleaning_subject, model_subject
from .code import Code
from .components import components_subject
from .samples import TILE, Layer, read_layers
from .subject import Subject, packed

# A page stays under 40 MB, which opens in two seconds. A notebook is saved often, with its outputs.
PAGE_BYTES, NOTEBOOK_BYTES = 39 * 10**6, 8 * 10**6
# Samples go into the page in elements of this many tiles, so that no string is long.
ELEMENT_TILES = 32
STYLES = "page side phone"
SCRIPTS = (
    "tools store clock choice signals view traces overview pictures cards turn events code controls main"
)


class Page:
    """A page made by :func:`sigpca.explore`. As the last value of a notebook's cell, it shows itself.

    Attributes
    ----------
    path : Path or None
        The file that was written.
    left_out : list of str
        Sentences on what that file does not hold.
    """

    def __init__(self, result: Any, x: Any, start: float | None = None, code: Code | None = None) -> None:
        self.path: Path | None = None
        self.left_out: list[str] = []
        self._subject = _subject(result, x)
        timeline = Timeline.of(self._subject.recording)
        self._start = None if start is None else timeline.span(start, None)[0]
        self._code = code or _python_code(result, x)

    def save(self, path: str | os.PathLike[str], overwrite: bool = False) -> None:
        """Write the page as one HTML file."""
        check_apart(check_page(path, overwrite), self._subject.recording.files)
        with atomic(path, overwrite) as scratch, scratch.open("w", encoding="utf-8", newline="") as file:
            pieces, self.left_out = self._build(PAGE_BYTES)
            file.writelines(pieces)
        self.path = Path(path)

    def __repr__(self) -> str:
        return f"<Page: {self.path or 'not saved'}>"

    def _repr_html_(self) -> str:
        page = html.escape("".join(self._build(NOTEBOOK_BYTES)[0]))
        return (
            '<iframe title="sigpca explorer" sandbox="allow-scripts" allow="clipboard-write" '
            f'style="width: 100%; height: 720px; border: 1px solid #d9d9d9" srcdoc="{page}"></iframe>'
        )

    def _build(self, most_bytes: int) -> tuple[Iterator[str], list[str]]:
        """Return the page's text, piece by piece, and what it leaves out."""
        subject, recording = self._subject, self._subject.recording
        about: dict[str, Any] = {
            "name": recording.path.name if recording.path else "",
            "title": subject.summary.title,
            "findings": list(subject.summary.findings),
            "version": __version__,
            "channels": channel_axis(recording, subject.columns),
            "time": time_axis(recording),
            "subject": subject.details,
            "code": asdict(self._code),
            "opensAt": self._start,
        }
        # Base64 takes four characters for three bytes, and the last megabyte is for the scripts and events.
        budget = max(most_bytes - len(_json(about)) - 10**6, most_bytes // 4) * 3 // 4
        layers = read_layers(subject, budget, page_rows(recording), self._start)
        events = subject.events.ranked()
        left_out = _left_out(subject, layers, len(events))
        about |= {
            "layers": [
                {"step": layer.step, "size": layer.size, "tiles": layer.tiles, "ranges": packed(layer.ranges)}
                for layer in layers
            ],
            "tile": TILE,
            "width": subject.source.shape[1],
            "events": [event[1:] for event in events],
            "leftOut": left_out,
        }
        return _text(about, layers), left_out


def explore(
    result: Any,
    path: str | os.PathLike[str] | None = None,
    x: Any = None,
    *,
    start: float | None = None,
    overwrite: bool = False,
) -> Page:
    """Make a page to scroll through a recording and see what a result does to it.

    For a decomposition, click components to drop or keep them, turn a pair by hand, and copy the line of
    Python that gives what you see. For a cleaning or a denoising, compare before and after, event by event.
    The page is one file that needs no server and no network. It holds the samples, so share it as you
    would the data.

    Parameters
    ----------
    result : Decomposition, Cleaning, EEGCleaner, Denoiser, GapFiller or SSA
    path : path, optional
        The HTML file to write. Leave it out to show the page in a notebook only.
    x : any container, optional
        The recording. A decomposition and a cleaning default to their own.
    start : float, optional
        Where the page opens, in seconds, or in samples if the data has no times. Of a recording too long
        to hold whole, the page holds every sample for as long as it can from there.
    overwrite : bool
        Whether to replace an existing file.

    Returns
    -------
    Page
        It shows itself in a notebook. Its ``left_out`` says what the file does not hold.

    Examples
    --------
    >>> import pathlib, tempfile, sigpca
    >>> pca = sigpca.decompose(sigpca.synth.two_components(noise=0.1).data, 2)
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     sigpca.explore(pca, pathlib.Path(folder, "page.html")).left_out
    []
    """
    if path is not None:
        check_page(path, overwrite)
    page = Page(result, x, start)
    if path is not None:
        page.save(path, overwrite)
    return page


def check_page(path: Any, overwrite: bool) -> Path:
    if not isinstance(path, str | os.PathLike):
        raise InputError("The second argument is the page's path. Pass the data as x=.")
    if Path(path).suffix.lower() not in (".html", ".htm"):
        raise InputError(f"The page is an HTML file, so {path} must end in .html.")
    return check_target(path, overwrite)


def _subject(result: Any, x: Any) -> Subject:
    if isinstance(result, Decomposition):
        return components_subject(result, x)
    if isinstance(result, Cleaning):
        if x is not None:
            raise InputError("A cleaning knows its recording. Leave x out, or pass the cleaner with x.")
        return cleaning_subject(result)
    kind = getattr(result, "kind", None)
    if not isinstance(kind, str) or kind not in ("eeg_cleaner", "denoiser", "gap_filler", "ssa"):
        raise InputError(
            "The explorer shows a decomposition, an EEG cleaner, a denoiser, a gap filler or an SSA, not a "
            f"{type(result).__name__}. Pass the model, as in explore(sigpca.fit_denoiser(x), path, x)."
        )
    if x is None:
        raise InputError("This model needs its data too, as in explore(model, path, x).")
    return cleaning_subject(result.run(x)) if kind == "eeg_cleaner" else model_subject(result, x)


def _python_code(result: Any, x: Any) -> Code:
    """Return the code for a call of ``explore``, in the names of its parameters."""
    if x is not None:
        return Code("result", "x", note="Here result and x are what you passed to sigpca.explore.")
    model = "result.signal" if isinstance(result, Cleaning) else "result"
    return Code(model, note="Here result is what you passed to sigpca.explore.")


def _left_out(subject: Subject, layers: list[Layer], listed: int) -> list[str]:
    recording, lines = subject.recording, []
    if len(layers) > 1:
        exact, smooth = layers
        rate, unit = readable_rate(recording.sfreq)
        lines.append(
            f"The recording is too long to hold whole. The page has every sample of "
            f"{100 * len(exact.tiles) * TILE / recording.shape[0]:.2g}% of it, and of the rest only what is "
            f"slower than {rate / smooth.step / 2:.3g} {unit}. To see a part in full, give its time as "
            "--start (start=)."
        )
    hidden = np.delete(np.array(recording.channels), subject.columns)
    if len(hidden):
        lines.append(f"Not drawn: {counted(len(hidden), 'channel')} ({listing(hidden)}).")
    if listed < (total := subject.events.counts.total()):
        lines.append(f"The list has {listed:,} of {total:,} events: the largest of each kind.")
    return lines + subject.left_out


def _json(about: dict[str, Any]) -> str:
    # With no "<" in it, users' text cannot end the element that holds it.
    return json.dumps(about, allow_nan=False, separators=(",", ":")).replace("<", "\\u003c")


def _text(about: dict[str, Any], layers: list[Layer]) -> Iterator[str]:
    def static(name: str) -> str:
        return (files(__package__) / "static" / name).read_text(encoding="utf-8")

    head, _, tail = static("page.html").partition("<!-- data and scripts -->")
    style = "".join(static(f"{name}.css") for name in STYLES.split())
    yield head.replace("<!-- style -->", f"<style>\n{style}</style>")
    yield f'<script type="application/json" id="about">{_json(about)}</script>\n'
    for number, layer in enumerate(layers):
        for first in range(0, len(layer.codes), ELEMENT_TILES):
            text = base64.b64encode(b"".join(layer.codes[first : first + ELEMENT_TILES])).decode()
            yield f'<script type="text/plain" data-layer="{number}">{text}</script>\n'
    for name in SCRIPTS.split():
        yield f"<script>\n{static(f'{name}.js')}</script>\n"
    yield tail
