"""A text file as pieces of whole lines in UTF-8."""

import io
from collections.abc import Iterator
from typing import IO, Any

from charset_normalizer import from_bytes

from ...base.errors import InputError

# A table has too little prose to tell code pages apart: offered all, the detector takes "°C" for Chinese.
# Latin-1 takes the bytes that Windows-1252 lacks, so that any other code page keeps its numbers and bytes.
ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32", "cp1252", "latin_1"]
# The detector's measure of disorder stays under this for names in another code page, and not for binary data.
MOST_CHAOS = 3
#: Bytes that do not decode are carried through to the output as they are.
ERRORS = "surrogateescape"
SNIFF_BYTES = 2**16
# Room for half a million numbers, which a table stored one channel to a line can have.
LONGEST_LINE = 2**24
# A quoted cell may span this many lines; a stray quote then costs no more.
LONGEST_CELL_LINES = 100


class Text:
    """An open text file, with what is needed to write another like it."""

    def __init__(self, stream: IO[bytes], encoding: str | None = None) -> None:
        sample = stream.read(SNIFF_BYTES)
        # Cut between characters, in any of the encodings.
        while len(sample) > SNIFF_BYTES - 64 and (sample[-1] > 127 or len(sample) % 4):
            sample = sample[:-1]
        # A logger that loses power leaves a run of zeros, which is no sign of binary data.
        sample = sample.replace(bytes(16), b"")
        matches = from_bytes(
            sample,
            cp_isolation=[encoding] if encoding else ENCODINGS,
            threshold=MOST_CHAOS,
            preemptive_behaviour=False,
        )
        # Valid UTF-8 is no accident, though the detector finds "âˆ’" more likely than a minus sign.
        match = min(matches, key=lambda match: match.encoding != "utf_8", default=None)
        if match is None:
            raise InputError(
                "It is not text. If it is a table, save it as UTF-8; "
                "if it is in another format, give it that format's extension."
            )
        self.encoding = "utf_8_sig" if match.bom and match.encoding == "utf_8" else match.encoding
        self.newline = "\r\n" if "\r\n" in str(match) else "\n"
        stream.seek(3 * (self.encoding == "utf_8_sig"))
        # pandas takes UTF-8 as it is, a tenth faster, unless lines end in a bare carriage return.
        as_is = self.encoding.startswith("utf_8") and sample.count(b"\r") <= sample.count(b"\r\n") + 1
        self._stream: IO[Any] = stream
        if not as_is or b"\n" not in sample:
            self._stream = io.TextIOWrapper(stream, self.encoding, error_handler(self.encoding))

    def close(self) -> None:
        self._stream.close()

    def _bytes(self, content: str | bytes) -> bytes:
        return content.encode("utf-8", ERRORS) if isinstance(content, str) else content

    def _line(self) -> bytes:
        line = self._bytes(self._stream.readline(LONGEST_LINE))
        if len(line) >= LONGEST_LINE:
            raise InputError(
                f"It has a line of over {LONGEST_LINE >> 20} MB. Save it with one sample to a line."
            )
        return line

    def read(self, size: int) -> bytes:
        """Return the next ``size`` bytes or so, ending with a whole row."""
        if isinstance(self._stream, io.TextIOWrapper):
            parts = [self._bytes(self._stream.read(size)), self._line()]
        else:
            # Find the end first, so that the piece is read whole and needs no joining.
            start = self._stream.tell()
            self._stream.seek(start + size)
            size += len(self._line())
            self._stream.seek(start)
            parts = [self._stream.read(size)]
        extra = 0
        quotes = sum(part.count(b'"') for part in parts if b'"' in part)
        while quotes % 2 and len(parts) < LONGEST_CELL_LINES and extra < SNIFF_BYTES:
            parts.append(self._line())
            quotes, extra = quotes + parts[-1].count(b'"'), extra + len(parts[-1])
        return b"".join(parts)

    def pieces(self, size: int) -> Iterator[bytes]:
        while piece := self.read(size):
            yield piece


def error_handler(encoding: str) -> str:
    """Return how to treat what does not decode. UTF-16 and UTF-32 cannot carry a stray byte through."""
    return "replace" if encoding.startswith(("utf_16", "utf_32")) else ERRORS


def printable(text: str) -> str:
    """Put a replacement character for each byte that did not decode."""
    return text if text.isascii() else text.encode("utf-8", ERRORS).decode("utf-8", "replace")


def decode_lines(piece: bytes) -> list[str]:
    return [line.decode("utf-8", ERRORS) for line in piece.splitlines()]
