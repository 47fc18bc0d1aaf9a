"""The one reader of text files. Every parser starts here, so all accept the same encodings and line ends."""

import codecs
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from postmoore.core.errors import DamagedInput, InputError
from postmoore.core.units import format_quantity

MAX_TEXT_BYTES = 2**30

# UTF-32 comes first, because its little-endian mark starts with that of UTF-16.
_MARKS = [
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
]


def read_text(path: Path, max_bytes: int = MAX_TEXT_BYTES) -> str:
    """The file's text, with `\\n` line ends and no byte-order mark."""
    try:
        with path.open("rb") as file:
            data = b"" if (too_large := path.stat().st_size > max_bytes) else file.read(max_bytes + 1)
    except OSError as error:
        raise InputError(f"cannot be read: {error.strerror}", file=path) from error
    if too_large or len(data) > max_bytes:
        raise InputError(f"is larger than the limit of {format_quantity(max_bytes, 'B')}", file=path)
    return decode_text(data, path)


def read_json(path: Path, fix: str = "") -> Any:
    text = read_text(path)
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:  # a number with thousands of digits is no JSONDecodeError
        cause, line = (
            getattr(error, "msg", "a number is too long, or it is nested too deep"),
            getattr(error, "lineno", None),
        )
        raise DamagedInput(f"is damaged JSON: {cause}", file=path, line=line, fix=fix) from error


def decode_text(data: bytes, path: Path) -> str:
    text = _decode(data, path)
    if "\r" in text:
        # A file converted to Windows line ends twice has \r\r\n.
        text = text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n")
    if "\0" in text:
        line = text.count("\n", 0, text.index("\0")) + 1
        raise DamagedInput("holds binary data, where text was expected", file=path, line=line)
    # Files joined with `cat` carry marks in the middle, and DOS tools end a file with Ctrl-Z.
    return text.replace("\ufeff", "").removesuffix("\x1a")


def _decode(data: bytes, path: Path) -> str:
    wide = next((name for mark, name in _MARKS if data.startswith(mark)), None) or _unmarked_utf16(data)
    try:
        return data.decode(wide or "utf-8")
    except UnicodeDecodeError as error:
        if wide:
            raise DamagedInput(f"is not valid {wide.upper()}", file=path, fix="Save it as UTF-8.") from error
        return data.removeprefix(codecs.BOM_UTF8).decode("cp1252", errors="replace")


def _unmarked_utf16(data: bytes) -> str | None:
    """Mostly Latin text in UTF-16 has a zero in every other byte."""
    even, odd = data[0:400:2], data[1:400:2]
    if odd.count(0) > len(odd) / 2 and 0 not in even:
        return "utf-16-le"
    if even.count(0) > len(even) / 2 and 0 not in odd:
        return "utf-16-be"
    return None


def numbered_lines(path: Path) -> Iterator[tuple[int, str]]:
    """Each line with the number that an editor shows, for `InputError(file=, line=)`."""
    return enumerate(read_text(path).removesuffix("\n").split("\n"), start=1)
