"""Electrode positions: the recording's own, or standard ones found from its labels."""

import re
from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np

from ..recording import Recording
from .mne_log import quiet
from .mne_objects import MneOrigin

Positions = dict[str, np.ndarray]

# MNE 1.13 renamed the second of these to the first.
_TEN_FIVE = ("colin27_1005", "standard_1005")
# Caps whose labels are mere numbers. Smaller ones are left out: "E1" to "E32" could be anything.
_NUMBERED = ("biosemi128", "biosemi160", "biosemi256", "GSN-HydroCel-129", "GSN-HydroCel-257")
# A numbered cap must be nearly complete, since BioSemi's 64 channels may be called A1 to B32 too.
_CAP_SHARE = 0.85
_SMALLEST_CAP = 128
# Metres. MNE's default for the centre of the head, and a distance from it that is well inside any head.
_USUAL_CENTRE, _FARTHEST = np.array([0.0, 0.0, 0.04]), 0.06
# A head departs from a sphere by about a tenth, so a montage thinner than that is as good as flat.
_FLAT = 0.1
# A type before the electrode and a common reference after it. A bipolar "Fp1-F7" has no one position.
_LABEL = re.compile(
    r"(?:(?:eeg|pol)[ _:-]*|1-)?([a-z]+\d*h?)"
    r"(?:[ _:/-]+\(?(?:ref\d?|le|re|ar|avg?|average|car|gnd|[am][12]|a1[+_]?a2|m1[+_]?m2)\)?)?"
)


def electrode_info(recording: Recording, columns: Sequence[int] | np.ndarray) -> Any:
    """Return an ``mne.Info`` of these columns as EEG channels with positions, or None if they are unknown.

    Channels keep the user's names. Positions are in metres in MNE's head frame: the recording's own, or
    else those of the standard montage that most labels match. A channel without one has NaN.

    Examples
    --------
    >>> from sigpca.recording import ArraySource
    >>> recording = Recording(ArraySource(np.zeros((9, 3))), ("Fc5.", "EEG Fp1-Ref", "Cz.."))
    >>> electrode_info(recording, [0, 1, 2])["chs"][1]["loc"][:2].round(2)
    array([-0.03,  0.11])
    """
    import mne

    names = [recording.channels[column] for column in columns]
    found = own_positions(recording, names)
    if not _most(found, names):
        # A cap is recognised by all of its labels, however few of them are asked for.
        pairs = zip(recording.channels, recording.kinds, strict=True)
        found = _standard([name for name, kind in pairs if kind == "eeg" or name in names])
    if not _most(found, names):
        return None
    info = mne.create_info(names, recording.sfreq or 1.0, "eeg")
    placed = {name: found[name] for name in names if name in found}
    montage = mne.channels.make_dig_montage(placed, coord_frame="head")
    with quiet():
        return info.set_montage(montage, on_missing="ignore")


def leading_positions(names: Sequence[str]) -> np.ndarray:
    """Return channel × 3: the standard position of the first electrode of each bipolar pair, or NaN.

    Examples
    --------
    >>> leading_positions(["Fp1-F7", "EEG Fp1-F3", "ECG"])[:, 1].round(2)
    array([0.11, 0.11,  nan])
    """
    firsts = [name.rpartition("-")[0] for name in names]
    found = _standard(firsts)
    return np.array([found.get(first, np.full(3, np.nan)) for first in firsts])


def head_centre(places: np.ndarray) -> np.ndarray:
    """Return the centre of the sphere that fits these electrodes, n × 3 in metres in the head's frame.

    Electrodes that lie in or near one plane do not say how far along its normal the centre is. In such
    directions it stays where the centre of a head usually is.

    Examples
    --------
    >>> ring = [(0.09 * np.cos(angle), 0.09 * np.sin(angle), 0.05) for angle in range(6)]
    >>> head_centre(np.array(ring)).round(3) + 0
    array([0.  , 0.  , 0.04])
    """
    offsets = places - _USUAL_CENTRE
    squares = (offsets**2).sum(axis=1)
    # On a sphere about c, |x|² - 2 c·x is the same for all x.
    shift = np.linalg.lstsq(2 * (offsets - offsets.mean(axis=0)), squares - squares.mean(), rcond=_FLAT)[0]
    return _USUAL_CENTRE + (shift if np.linalg.norm(shift) <= _FARTHEST else 0)


def _most(found: Positions, names: Sequence[str]) -> bool:
    return 2 * sum(name in found for name in names) > len(names)


def own_positions(recording: Recording, names: list[str]) -> Positions:
    """Return the positions that came with the recording, for those of these channels that have one."""
    if not isinstance(recording.origin, MneOrigin):
        return {}
    kinds = dict(zip(recording.channels, recording.kinds, strict=True))
    # MEG sensors have places too, but in the device's frame and off the scalp.
    wanted = {name for name in names if kinds[name] not in ("mag", "grad")}
    places = {ch["ch_name"]: ch["loc"][:3] for ch in recording.origin.template.info["chs"]}
    found = {
        name: xyz for name, xyz in places.items() if name in wanted and np.isfinite(xyz).all() and xyz.any()
    }
    # Some exporters give every electrode the same stand-in position.
    return found if 2 * len({xyz.tobytes() for xyz in found.values()}) > len(found) else {}


def _electrode(label: str) -> str:
    match = _LABEL.fullmatch(label.lower().strip(" ."))
    return match[1] if match else ""


def _standard(names: list[str]) -> Positions:
    electrodes = {name: _electrode(name) for name in names}
    labels = set(electrodes.values()) - {""}
    if not labels:
        return {}
    montage = _ten_five(labels)
    if len(labels) >= _CAP_SHARE * _SMALLEST_CAP and 2 * len(labels & montage.keys()) <= len(labels):
        caps = [cap for cap in map(_montage, _NUMBERED) if len(labels & cap.keys()) >= _CAP_SHARE * len(cap)]
        montage = max(caps, key=lambda cap: (len(labels & cap.keys()), -len(cap)), default={})
    found = {name: montage[label] for name, label in electrodes.items() if label in montage}
    return found if _most(found, names) else {}


def _ten_five(labels: set[str]) -> Positions:
    """Return the 10-05 positions, less any row of them that these labels use for plain counting."""
    import mne

    montage = _montage(next(name for name in _TEN_FIVE if name in mne.channels.get_builtin_montages()))
    # 10-05 has no C7 or A3, so where those occur C1 and A1 are not its electrodes either.
    counting = {label[0] for label in labels & {"a3", "c7", "c8", "m3"}}
    return {label: xyz for label, xyz in montage.items() if label.rstrip("0123456789") not in counting}


@cache
def _montage(name: str) -> Positions:
    import mne

    with quiet():
        montage = mne.channels.make_standard_montage(name)
        to_head = mne.channels.compute_native_head_t(montage)["trans"]
    places = montage.get_positions()["ch_pos"]
    return {label.lower(): to_head[:3, :3] @ xyz + to_head[:3, 3] for label, xyz in places.items()}
