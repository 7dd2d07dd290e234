"""Multichannel WAV, read and written whole. Integer samples are read as fractions of full scale."""

import math
import struct
from pathlib import Path

import numpy as np
from scipy.io import wavfile

from ...base.errors import InputError
from ...recording import ArraySource, Recording
from ...recording.source import floating
from ..arrays import check_array
from . import metadata
from .disk import WHOLE_BYTES, check_length, check_whole, parsing
from .options import Request

_CHUNK = struct.Struct("<4sI")
# What programs that write to a pipe put where the length belongs.
_UNKNOWN_LENGTH = 0x7FFF0000
_COMMENT = b"INFOICMT"


def read(path: Path, request: Request) -> Recording:
    with parsing(path, "WAV"):
        text = _description(path)
        check_whole(path, path.stat().st_size)
        rate, samples = wavfile.read(path)
        samples = samples[:, None] if samples.ndim == 1 else samples
        check_array(samples.shape, samples.dtype, 0)
        if samples.dtype.kind != "f":
            # Only 8-bit WAV is unsigned. scipy puts 24 bits at the top of 32, so one scale serves both.
            full = 2.0 ** (8 * samples.itemsize - 1)
            middle = full if samples.dtype.kind == "u" else 0.0
            samples = samples.astype(np.float32 if samples.itemsize <= 2 else np.float64)
            samples -= middle
            samples /= full
        recording = Recording(ArraySource(samples), sfreq=float(rate) or None)
        recording = metadata.restore(recording, text) if text else recording
    Request(None, request.variable).refuse_choices(path)
    request.refuse_turning(path, recording.time_axis)
    return recording


def _description(path: Path) -> str:
    """Walk the chunks, refusing one that is cut short, and return our text from the comment, if any."""
    with path.open("rb") as file:
        if file.read(12)[:4] != b"RIFF":
            return ""
        while len(header := file.read(_CHUNK.size)) == _CHUNK.size:
            name, size = _CHUNK.unpack(header)
            end = file.tell() + size
            if name == b"data" and size < _UNKNOWN_LENGTH:
                check_length(path, end)
            if name == b"LIST" and file.read(12).startswith(_COMMENT):
                text = file.read(max(size - 12, 0)).partition(b"\0")[0]
                if text.startswith(f'{{"{metadata.KEY}"'.encode()):
                    return text.decode()
            file.seek(end + size % 2)
    return ""


def check(recording: Recording, path: Path) -> None:
    rate, (rows, width) = recording.sfreq, recording.shape
    if not rate:
        raise InputError("WAV needs a sampling rate. Read the data with sfreq= (--sfreq), or write .npy.")
    frame = width * floating(recording.source.dtype).itemsize
    if not math.isclose(rate, round(rate), rel_tol=1e-9):
        raise InputError(f"WAV holds only whole-number rates, not {rate:.10g} Hz. Write .h5, .npy or .fif.")
    # The header has 16 bits for the bytes of a frame and 32 for those of a second.
    if rows * frame >= WHOLE_BYTES or frame >= 2**16 or frame * rate >= 2**32:
        raise InputError(f"{rows:,} samples of {width:,} channels are too much for WAV. Write .h5 or .npy.")


def write(recording: Recording, path: Path) -> None:
    samples = np.ascontiguousarray(recording.source.load(), floating(recording.source.dtype))
    wavfile.write(path, round(recording.sfreq or 0), samples)
    text = metadata.describe(recording).encode() + b"\0"
    text += b"\0" * (len(text) % 2)
    with path.open("r+b") as file:
        file.seek(0, 2)
        file.write(_CHUNK.pack(b"LIST", len(text) + 12) + _COMMENT + struct.pack("<I", len(text)) + text)
        size = file.tell() - _CHUNK.size
        file.seek(0)
        file.write(_CHUNK.pack(b"RIFF", size))
