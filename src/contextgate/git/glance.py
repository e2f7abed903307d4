"""Tells whether a working tree has changed. It imports next to nothing, since the hook asks so often."""

# pathlib and subprocess take too long to import.
# ruff: noqa: PTH123

import os
import time
from typing import NamedTuple
from zlib import crc32

CLOCK_TICK_NS = 10_000_000

_STATUS = (
    *("--no-optional-locks", "-c", "core.fsmonitor=false", "status", "--porcelain=v2", "-z", "--branch"),
    *("--no-ahead-behind", "--no-renames", "--untracked-files=all", "--ignore-submodules=all"),
)
_FIELDS_BEFORE_PATH = {b"1": 8, b"u": 10, b"?": 1}


class Glance(NamedTuple):
    """`fingerprint` changes with any commit or edit. In a clean tree it is `head`. Empty means unknown."""

    head: str = ""
    fingerprint: str = ""


def glance(root: str) -> Glance:
    began = time.time_ns() - CLOCK_TICK_NS
    head, changed = "", []
    for row in _status(root).split(b"\0"):
        if row.startswith(b"# branch.oid ") and not row.endswith(b"(initial)"):
            head = row.rpartition(b" ")[2].decode()
        elif row[:1] in _FIELDS_BEFORE_PATH:
            path = os.fsdecode(row.split(b" ", _FIELDS_BEFORE_PATH[row[:1]])[-1])
            changed.append((row, _changed_at(f"{root}/{path}")))
    if not (head and changed):
        return Glance(head, head)
    if any(moment >= began for _, moment in changed):  # a second write could keep the same time
        return Glance(head)
    return Glance(head, f"{head} {crc32(ascii(changed).encode())}")


def reflog(git_dir: str | os.PathLike[str]) -> list[bytes]:
    """Where HEAD has been, oldest first."""
    try:
        with open(f"{git_dir}/logs/HEAD", "rb") as file:
            return file.read().splitlines()
    except FileNotFoundError:
        return []


def _changed_at(path: str) -> int:
    try:
        return os.lstat(path).st_ctime_ns
    except OSError:
        return 0


def _status(root: str) -> bytes:
    """Nothing if git fails. Whoever then looks in full reports why."""
    # An inherited variable could point git at another repository or index.
    env = {name: value for name, value in os.environ.items() if name[:4] != "GIT_" or "CONFIG" in name}
    reader, writer = os.pipe()
    streams = [(os.POSIX_SPAWN_DUP2, writer, 1), (os.POSIX_SPAWN_OPEN, 2, os.devnull, os.O_WRONLY, 0)]
    with open(reader, "rb") as pipe:
        try:
            process = os.posix_spawnp("git", ["git", "-C", root, *_STATUS], env, file_actions=streams)
        except OSError:
            return b""
        finally:
            os.close(writer)
        output = pipe.read()
    return output if os.waitpid(process, 0)[1] == 0 else b""
