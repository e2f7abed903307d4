"""Turns bytes as people save them into text, and text into something safe to print."""

import codecs
import re
from collections.abc import Collection
from pathlib import Path
from typing import IO

from contextgate.errors import InvalidInput

MAX_INPUT_BYTES = 50_000_000

_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF8, "utf-8-sig"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
_CODE_PAGES = ["cp1250", "cp1251", "cp1252", "cp1253", "cp1254", "cp932", "gbk", "cp949", "cp950"]
_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_PRINTABLE_ASCII = bytes(code for code in range(128) if not _UNPRINTABLE.match(chr(code)))
_ODD_SPACE = re.compile("[\xa0\u2000-\u200a\u202f\u205f\u3000]")
_AROUND_KEY = re.compile(r"^(?:[^\S\n]|-)*+(?:[\"']?\w[\w.-]*+[\"']?[^\S\n]*+[:=][^\S\n]*+)?", re.MULTILINE)


def read_file(file: Path) -> str:
    try:
        with file.open("rb") as stream:
            return read_stream(stream, str(file))
    except OSError as error:
        raise InvalidInput(f"{file}: {error.strerror}.", "Check the path and its permissions.") from None


def read_stream(stream: IO[bytes], name: str) -> str:
    data = stream.read(MAX_INPUT_BYTES + 1)
    if len(data) > MAX_INPUT_BYTES:
        raise InvalidInput(f"{name} is over {MAX_INPUT_BYTES:,} bytes.", "Give a smaller part of it.")
    return decode(data, name)


def decode(data: bytes, name: str) -> str:
    """Read UTF-8, UTF-16, UTF-32 or a Windows code page, and give LF line ends."""
    try:
        text = data.decode(_encoding(data))
    except UnicodeDecodeError as error:
        raise InvalidInput(f"{name} is not readable text: {error}.", "Save it as UTF-8.") from None
    if "\0" in text:
        raise InvalidInput(f"{name} holds NUL bytes, so it is not text.", "Save it as UTF-8.")
    return text.replace("\r\n", "\n").replace("\r", "\n")


def _encoding(data: bytes) -> str:
    for mark, encoding in _MARKS:
        if data.startswith(mark):
            return encoding
    # In UTF-16 every line end has a NUL beside it. A stray one in other text is an error.
    if b"\0" in data and 2 * max(data.count(b"\n\0"), data.count(b"\0\n")) >= data.count(b"\n"):
        return "utf-16-le" if data[1::2].count(0) > data[::2].count(0) else "utf-16-be"
    try:
        data.decode()
    except UnicodeDecodeError:
        return _code_page(data)
    return "utf-8"


def _code_page(data: bytes) -> str:
    # Western text has its accents one or two at a time, which is too little for a detector to go on.
    if not re.search(rb"[\x80-\xff]{3}|[\x81\x8d\x8f\x90\x9d]", data):
        return "cp1252"
    from charset_normalizer import from_bytes

    best = from_bytes(data, cp_isolation=_CODE_PAGES).best()
    return best.encoding if best else "cp1252"


def plain_spaces_around_keys(text: str) -> str:
    """Replace the no-break spaces that pasting leaves around YAML and TOML keys. Values stay as they are."""
    return _AROUND_KEY.sub(lambda key: _ODD_SPACE.sub(" ", key[0]), text) if _ODD_SPACE.search(text) else text


def odd_space_hint(text: str) -> str:
    """For a document that does not parse, advice that names its first no-break space, if it has one."""
    found = _ODD_SPACE.search(text)
    line = text.count("\n", 0, found.start()) + 1 if found else 0
    return f"Line {line} holds the special space U+{ord(found[0]):04X}: type it again." if found else ""


def printable(text: str) -> str:
    """Spell out control characters, direction overrides and lone surrogates. Keeps tabs and line feeds."""
    if text.isascii() and not text.encode().translate(None, _PRINTABLE_ASCII):  # far quicker than the pattern
        return text
    return _UNPRINTABLE.sub(lambda found: found[0].encode("unicode_escape").decode(), text)


def one_line(text: str, limit: int = 200) -> str:
    """Fold white space and cut to `limit` characters."""
    folded = printable(" ".join(text.split()))
    return folded if len(folded) <= limit else folded[: limit - 1].rstrip() + "…"


def some(names: Collection[str], shown: int = 2) -> str:
    """A few of the names, and how many more there are."""
    first = ", ".join(one_line(name) for name in list(names)[:shown])
    return first if len(names) <= shown else f"{first} and {len(names) - shown:,} more"
