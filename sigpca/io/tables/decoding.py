"""A text file as pieces of whole lines in UTF-8."""

import codecs
import io
import re
from typing import IO, Any

import chardet

from ...base.errors import InputError

# A table has too little prose to tell more code pages apart than these.
ENCODINGS = ["ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"]
ENCODINGS += ["cp1252", "cp1251", "gb18030", "cp932"]
# Lines of plain ASCII say nothing of the code page, yet chardet scores them, and then takes half of all
# Western headers for Russian or Japanese. The zeros that a power cut leaves would pass for binary data.
_UNTELLING = re.compile(rb"(?:^|[\r\n])[\t\r\n -~]*[\r\n]|\0{8,}|\x1a")
#: Bytes that do not decode are carried through to the output as they are.
ERRORS = "surrogateescape"
SNIFF_BYTES = 2**16
# Room for half a million numbers, which a table stored one channel to a line can have.
LONGEST_LINE = 2**24
# A quoted cell may span this many lines; a stray quote then costs no more.
LONGEST_CELL_LINES = 100


def _detect(sample: bytes) -> str:
    best = chardet.detect(_UNTELLING.sub(b"\n", sample), include_encodings=ENCODINGS, compat_names=False)
    if best["encoding"] is None:
        raise InputError(
            "It is not text, and its format is unknown. If it is flat binary, give dtype= and n_channels= "
            "(--dtype, --n-channels); if a table, encoding= (--encoding)."
        )
    return best["encoding"].replace("ascii", "utf-8")


class Text:
    """An open text file, with what is needed to write another like it."""

    def __init__(self, stream: IO[bytes], encoding: str | None = None) -> None:
        sample = stream.read(SNIFF_BYTES)
        returns = sample.count(b"\r") if b"\r" in sample else 0
        try:
            self.encoding = codecs.lookup(encoding or _detect(sample)).name
            self.newline = "\r\n" if returns and "\r\n" in sample.decode(self.encoding, "replace") else "\n"
        except LookupError:
            raise InputError(f"encoding= (--encoding) is a name like cp1250, not {encoding!r}.") from None
        stream.seek(3 * (self.encoding.startswith("utf-8") and sample.startswith(codecs.BOM_UTF8)))
        # pandas takes UTF-8 as it is, a tenth faster, unless lines end in a bare carriage return.
        as_is = self.encoding.startswith("utf-8") and (returns < 2 or returns <= sample.count(b"\r\n") + 1)
        self._stream: IO[Any] = stream
        if not as_is or b"\n" not in sample:
            self._stream = io.TextIOWrapper(stream, self.encoding, error_handler(self.encoding))
        #: The last of the text that was read.
        self.ending = b""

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
        if isinstance(self._stream, io.BufferedReader):
            # Find the end first, so that the piece is read whole and needs no joining.
            start = self._stream.tell()
            self._stream.seek(start + size)
            size += len(self._line())
            self._stream.seek(start)
            parts = [self._stream.read(size)]
        else:
            parts = [self._bytes(self._stream.read(size)), self._line()]
        extra = 0
        quotes = sum(part.count(b'"') for part in parts if b'"' in part)
        while quotes % 2 and len(parts) < LONGEST_CELL_LINES and extra < SNIFF_BYTES:
            parts.append(self._line())
            quotes, extra = quotes + parts[-1].count(b'"'), extra + len(parts[-1])
        piece = b"".join(parts)
        self.ending = piece[-SNIFF_BYTES:] or self.ending
        return piece


def error_handler(encoding: str) -> str:
    """Return how to treat what does not decode. UTF-16 and UTF-32 cannot carry a stray byte through."""
    return "replace" if encoding.startswith(("utf-16", "utf-32")) else ERRORS


def printable(text: str) -> str:
    """Put a replacement character for each byte that did not decode."""
    return text if text.isascii() else text.encode("utf-8", ERRORS).decode("utf-8", "replace")


def decode_lines(piece: bytes) -> list[str]:
    text = piece.decode("utf-8", ERRORS)
    text = text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text
    return text.removesuffix("\n").split("\n") if text else []
