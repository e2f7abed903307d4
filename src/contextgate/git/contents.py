"""Reads changed files from a commit or from disk, within a limit, and tells text from binary by content."""

import codecs
import os
from collections.abc import Collection, Mapping
from contextlib import suppress
from pathlib import Path

from contextgate.git.repository import Repository

MAX_TEXT_BYTES = 50_000_000
_SNIFFED_BYTES = 8000


def read_blobs(repository: Repository, commit: str, paths: Collection[str]) -> dict[str, bytes]:
    """The files' bytes, cut as `read_file` cuts them."""
    asked = [path for path in paths if "\n" not in path]
    if not asked:
        return {}
    found = {}
    query = os.fsencode("".join(f"{commit}:{path}\n" for path in asked))
    with repository.stream("cat-file", "--batch", stdin=query) as output:
        for path in asked:
            size = output.readline().rpartition(b" ")[2].strip()
            if size.isdigit():
                found[path] = data = output.read(min(int(size), _SNIFFED_BYTES))
                if is_text(data):
                    found[path] += output.read(min(int(size), MAX_TEXT_BYTES + 1) - len(data))
                left = int(size) + 1 - len(found[path])
                while skipped := output.read(min(left, 1 << 20)):
                    left -= len(skipped)
    return found


def read_file(path: Path) -> bytes | None:
    """The start of a binary file, or a text file up to just past the limit."""
    with suppress(OSError):
        if path.is_symlink():
            return os.fsencode(path.readlink())
        with path.open("rb") as file:
            start = file.read(_SNIFFED_BYTES)
            return start + file.read(MAX_TEXT_BYTES + 1 - len(start)) if is_text(start) else start
    return None


def _encoding(data: bytes) -> str:
    return "utf-16" if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) else "utf-8"


def is_text(data: bytes) -> bool:
    """Unlike git, forgives UTF-16 and a stray NUL: one in a comment must not hide a source file."""
    start = data[:_SNIFFED_BYTES].decode(_encoding(data), "replace")[:-1]  # the cut may split a character
    nuls = start.count("\0")
    return nuls == 0 or (nuls <= 1 + len(start) // 100 and "\ufffd" not in start)


def as_text(data: bytes) -> str:
    return data.decode(_encoding(data), "replace")


def texts_among(contents: Mapping[str, bytes]) -> dict[str, str]:
    return {
        path: as_text(data)
        for path, data in contents.items()
        if is_text(data) and len(data) <= MAX_TEXT_BYTES
    }
