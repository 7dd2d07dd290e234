"""Multichannel WAV, read and written whole. Integer samples are read as fractions of full scale."""

import math
import struct
from pathlib import Path
from typing import NamedTuple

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
_PCM, _FLOAT, _A_LAW, _MU_LAW, _EXTENSIBLE = 1, 3, 6, 7, 0xFFFE
# The bits that each law stores inverted.
_LAWS = {_A_LAW: 0x55, _MU_LAW: 0xFF}


class _Contents(NamedTuple):
    """What the chunks of a file say."""

    code: int = _PCM
    channels: int = 0
    rate: int = 0
    #: Where the samples begin, and how many bytes they take.
    offset: int = 0
    size: int = 0
    #: Our own description, from the comment.
    text: str = ""


def read(path: Path, request: Request) -> Recording:
    with parsing(path, "WAV"):
        contents = _survey(path)
        check_whole(path, path.stat().st_size)
        rate, samples = _companded(path, contents) if contents.code in _LAWS else _linear(path, contents)
        check_array(samples.shape, samples.dtype, 0)
        recording = Recording(ArraySource(samples), sfreq=float(rate) or None)
        recording = metadata.restore(recording, contents.text) if contents.text else recording
    Request(None, request.variable).refuse_choices(path)
    request.refuse_turning(path, recording.time_axis)
    return recording


def _linear(path: Path, contents: _Contents) -> tuple[int, np.ndarray]:
    if contents.code not in (_PCM, _FLOAT):
        raise InputError(
            f"{path.name} is compressed, with WAV's codec number {contents.code}. Only PCM, floating point, "
            "µ-law and A-law are read. Convert it to PCM."
        )
    rate, samples = wavfile.read(path)
    samples = samples[:, None] if samples.ndim == 1 else samples
    if samples.dtype.kind != "f":
        # Only 8-bit WAV is unsigned. scipy puts 24 bits at the top of 32, so one scale serves both.
        full = 2.0 ** (8 * samples.itemsize - 1)
        middle = full if samples.dtype.kind == "u" else 0.0
        samples = samples.astype(np.float32 if samples.itemsize <= 2 else np.float64)
        samples -= middle
        samples /= full
    return rate, samples


def _companded(path: Path, contents: _Contents) -> tuple[int, np.ndarray]:
    """Expand bytes that hold a sign, an exponent of 3 bits and a mantissa of 4 (ITU-T G.711)."""
    byte = np.arange(256)
    bits = byte ^ _LAWS[contents.code]
    exponent, mantissa = bits >> 4 & 7, bits & 15
    if contents.code == _MU_LAW:
        size = ((8 * mantissa + 132) << exponent) - 132
    else:
        size = np.where(exponent, (8 * mantissa + 132) << exponent, 16 * mantissa + 8)
    shares = (np.where(byte & 128, size, -size) / 2**15).astype(np.float32)
    rows = min(contents.size, path.stat().st_size - contents.offset) // contents.channels
    codes = np.fromfile(path, np.uint8, rows * contents.channels, offset=contents.offset)
    return contents.rate, shares[codes].reshape(rows, contents.channels)


def _survey(path: Path) -> _Contents:
    """Walk the chunks, and refuse a file whose samples are cut short."""
    contents, long_size = _Contents(), None
    with path.open("rb") as file:
        order = {b"RIFF": "<", b"RF64": "<", b"RIFX": ">"}.get(file.read(12)[:4])
        while order and len(header := file.read(_CHUNK.size)) == _CHUNK.size:
            (name, size), start = struct.unpack(f"{order}4sI", header), file.tell()
            if name == b"ds64":
                (long_size,) = struct.unpack("<8xQ", file.read(16))
            elif name == b"fmt ":
                code, channels, rate = struct.unpack(f"{order}HHI", file.read(8))
                if code == _EXTENSIBLE:
                    (code,) = struct.unpack(f"{order}16xI", file.read(20))
                contents = contents._replace(code=code, channels=channels, rate=rate)
            elif name == b"data":
                size = size if long_size is None else long_size
                if long_size is not None or size < _UNKNOWN_LENGTH:
                    check_length(path, start + size)
                contents = contents._replace(offset=start, size=size)
            elif name == b"LIST" and file.read(12).startswith(_COMMENT):
                text = file.read(max(size - 12, 0)).partition(b"\0")[0]
                if text.startswith(f'{{"{metadata.KEY}"'.encode()):
                    contents = contents._replace(text=text.decode())
            file.seek(start + size + size % 2)
    return contents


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
