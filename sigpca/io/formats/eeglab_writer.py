"""Write EEGLAB's .set with eeglabio: continuous or epoched, with the samples inside."""

from pathlib import Path
from typing import Any

import numpy as np

from ...base.errors import InputError, require
from ...recording import Annotation, Recording
from ..mne_channels import mne_type
from ..mne_objects import MneOrigin
from ..positions import own_positions
from . import disk, timeline, vendor_note
from .si import check_volts, in_si

# EEGLAB's event for a break.
_BOUNDARY = "boundary"


def check(recording: Recording, path: Path) -> None:
    require("eeglabio", "export")
    if not recording.sfreq:
        raise InputError("EEGLAB needs a sampling rate. Read the data with sfreq= (--sfreq), or write .npy.")
    if {"mag", "grad", "ref_meg"} & set(recording.kinds):
        raise InputError("EEGLAB cannot hold MEG channels. Write .fif or .h5 instead.")
    if (size := 8 * recording.shape[0] * recording.shape[1]) > disk.WHOLE_BYTES:
        raise InputError(
            f"An EEGLAB file holds up to {disk.WHOLE_BYTES / 1e9:.1f} GB of samples, and these are "
            f"{size / 1e9:,.1f} GB. Write .vhdr or .edf instead, which EEGLAB imports."
        )
    check_volts(recording, "EEGLAB")


def write(recording: Recording, path: Path) -> None:
    from scipy.io import savemat

    recording, origin = in_si(recording), recording.origin
    epochs = origin.template if isinstance(origin, MneOrigin) and origin.describes(recording) else None
    data = np.asarray(recording.source.load().T, float)
    fields = {"sfreq": recording.sfreq, "ch_names": recording.channels, "ch_locs": _places(recording)}
    labels = {}
    with disk.quiet():
        if isinstance(origin, MneOrigin) and epochs is not None and hasattr(epochs, "events"):
            # eeglabio makes the events that the epochs are locked to.
            known = set(origin.annotations)
            require("eeglabio.epochs", "export").export_set(
                str(path),
                data.reshape(len(data), len(epochs.events), -1).swapaxes(0, 1),
                events=epochs.events,
                event_id=epochs.event_id,
                tmin=epochs.tmin,
                tmax=epochs.tmax,
                annotations=_events([mark for mark in recording.annotations if mark not in known]),
                precision="double",
                **fields,
            )
        else:
            marks = [mark for mark, _ in timeline.scoped(recording)]
            if not any(mark.label == _BOUNDARY for mark in marks):
                labels = {_BOUNDARY: timeline.EDGE}
                marks = [m._replace(label=_BOUNDARY) if m.label == timeline.EDGE else m for m in marks]
            require("eeglabio.raw", "export").export_set(
                str(path),
                data,
                annotations=_events(marks),
                ch_types=[mne_type(kind).upper() for kind in recording.kinds],
                precision="double",
                **fields,
            )
    with path.open("r+b") as file:
        # A MAT file is a row of variables, so one more can follow.
        file.seek(0, 2)
        savemat(file, {"comments": vendor_note.note(recording, labels)})


def _events(marks: list[Annotation]) -> list[Any] | None:
    if not marks:
        return None
    onsets, durations, labels = zip(*sorted(marks), strict=True)
    return [list(labels), np.array(onsets, float), np.array(durations, float)]


def _places(recording: Recording) -> np.ndarray | None:
    """Return the electrodes' own positions with EEGLAB's axes: to the nose, to the left, and up."""
    found = own_positions(recording, recording.channels)
    if not found:
        return None
    right, forward, up = np.array([found.get(name, np.full(3, np.nan)) for name in recording.channels]).T
    return np.c_[forward, -right, up]
