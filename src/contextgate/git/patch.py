"""Reads git's unified diffs."""

import codecs
import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Literal

from contextgate.models import FileChange, Line

# What `parse_patch` expects, whatever the user's configuration says.
PATCH_OPTIONS = (
    "--patch", "--unified=0", "--inter-hunk-context=0", "--no-color", "--no-ext-diff", "--no-textconv",
    "--src-prefix=a/", "--dst-prefix=b/", "--submodule=short", "--diff-algorithm=myers",
)  # fmt: skip

_HUNK = re.compile(rb"@@ -(\d+)(?:,\d+)? \+(\d+)")
_PLUS, _MINUS, _SPACE, _AT = b"+- @"


def parse_patch(lines: Iterable[bytes]) -> Iterator[FileChange]:
    """The files of a diff made with PATCH_OPTIONS. A file with a NUL in a changed line counts as binary."""
    file: _File | None = None
    for header, body in _sections(lines):
        if file and file.header == header:  # a change of type comes as a deletion, then an addition
            file.status = "modified"
            file.read_hunks(body)
            continue
        if file:
            yield file.change()
        file = _File(header, _only_name(header))
        file.read_headers(body)
        file.read_hunks(body)
    if file:
        yield file.change()


def _sections(lines: Iterable[bytes]) -> Iterator[tuple[bytes, list[bytes]]]:
    header, body = b"", list[bytes]()
    for line in lines:
        if line.startswith(b"diff --git "):
            if header:
                yield header, body
            header, body = line.removeprefix(b"diff --git ").removesuffix(b"\n"), []
        elif line:
            body.append(line)
    if header:
        yield header, body


@dataclass(slots=True)
class _File:
    header: bytes
    path: str
    old_path: str | None = None
    status: Literal["added", "modified", "deleted", "renamed"] = "modified"
    added: list[Line] = field(default_factory=list)
    removed: list[Line] = field(default_factory=list)
    binary: bool = False

    def read_headers(self, body: list[bytes]) -> None:
        for line in body:
            if line[0] == _AT:
                return
            if line.startswith(b"new file"):
                self.status = "added"
            elif line.startswith(b"deleted file"):
                self.status = "deleted"
            elif line.startswith(b"rename from "):
                self.old_path = _last_name(line)
            elif line.startswith((b"rename to ", b"copy to ")):
                self.path, self.status = _last_name(line), "renamed" if self.old_path else "added"
            elif line.startswith((b"Binary files ", b"GIT binary patch")):
                self.binary = True

    def read_hunks(self, body: list[bytes]) -> None:
        if b"\0" in b"".join(body):
            self.binary = True
            return
        old = new = -1
        for line in body:
            sign = line[0]
            if sign == _AT and (hunk := _HUNK.match(line)):
                old, new = int(hunk[1]), int(hunk[2])
            elif old < 0:
                continue
            elif sign == _PLUS:
                self.added.append(Line(new, line[1:].rstrip(b"\r\n").decode("utf-8", "replace")))
                new += 1
            elif sign == _MINUS:
                self.removed.append(Line(old, line[1:].rstrip(b"\r\n").decode("utf-8", "replace")))
                old += 1
            elif sign == _SPACE:
                old, new = old + 1, new + 1

    def change(self) -> FileChange:
        lines = tuple(self.added), tuple(self.removed)
        return FileChange(self.path, self.status, self.old_path, *lines, self.binary)


def _only_name(header: bytes) -> str:
    """The name in `a/NAME b/NAME`, which may hold spaces. A moved file's names come in later lines."""
    name = header[len(header) // 2 + 1 :]
    return _unquote(name).removeprefix("b/") if name.startswith((b"b/", b'"b/')) else ""


def _last_name(line: bytes) -> str:
    return _unquote(line.removesuffix(b"\n").split(b" ", 2)[2])


def _unquote(name: bytes) -> str:
    if name.startswith(b'"') and name.endswith(b'"'):
        name = codecs.decode(name[1:-1], "unicode_escape").encode("latin-1")
    return os.fsdecode(name)
