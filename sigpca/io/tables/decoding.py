"""A text file as pieces of whole lines in UTF-8."""

import io
import re
from collections.abc import Iterator
from typing import IO, Any

from charset_normalizer import from_bytes

from ...core.errors import InputError

# A table has too little prose to tell code pages apart: offered all, the detector takes "°C" for Chinese.
ENCODINGS = ["ascii", "utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32", "cp1252"]
#: Bytes that do not decode are carried through to the output as they are.
ERRORS = "surrogateescape"
SNIFF_BYTES = 2**16
# Room for half a million numbers, which a table stored one channel to a line can have.
LONGEST_LINE = 2**24
# A quoted cell may span this many lines; a stray quote then costs no more.
LONGEST_CELL_LINES = 100


class Text:
    """An open text file, with what is needed to write another like it."""

    def __init__(self, stream: IO[bytes]) -> None:
        sample = stream.read(SNIFF_BYTES)
        # Cut between characters, in any of the encodings.
        while len(sample) > SNIFF_BYTES - 64 and (sample[-1] > 127 or len(sample) % 4):
            sample = sample[:-1]
        match = from_bytes(sample, cp_isolation=ENCODINGS, threshold=10, preemptive_behaviour=False).best()
        # A logger that loses power leaves a run of zeros, which is no sign of binary data.
        opening = re.sub(r"\0{16,}", "", str(match or "")[:4096])
        if not match or sum(char < "\t" or "\r" < char < "\x1a" for char in opening) > len(opening) / 50 + 2:
            raise InputError(
                "It is not text in UTF-8, UTF-16 or Windows-1252. If it is a table, save it as UTF-8; "
                "if it is in another format, give it that format's extension."
            )
        self.encoding = {"ascii": "utf_8", "utf_8": "utf_8_sig" if match.bom else "utf_8"}.get(
            match.encoding, match.encoding
        )
        self.newline = "\r\n" if "\r\n" in str(match) else "\n"
        stream.seek(3 * (self.encoding == "utf_8_sig"))
        self._stream: IO[Any] = stream
        if (
            not self.encoding.startswith("utf_8")
            or opening.count("\r") > opening.count("\r\n") + 1
            or b"\n" not in sample
        ):
            errors = "replace" if self.encoding.startswith(("utf_16", "utf_32")) else ERRORS
            self._stream = io.TextIOWrapper(stream, self.encoding, errors)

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


def printable(text: str) -> str:
    """Put a replacement character for each byte that did not decode."""
    return text if text.isascii() else text.encode("utf-8", ERRORS).decode("utf-8", "replace")


def decode_lines(piece: bytes) -> list[str]:
    return [line.decode("utf-8", ERRORS) for line in piece.splitlines()]
