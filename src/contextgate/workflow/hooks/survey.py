"""Makes the sieve from the index."""

import marshal
import os
import re
import time
from array import array
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path

from contextgate.config import FILE_NAME
from contextgate.git.repository import Repository
from contextgate.paths import is_glob
from contextgate.records.outline import Outline, edition, may_hold_records, outline
from contextgate.records.patterns import fixed_part
from contextgate.workflow.hooks.memory import Checkout
from contextgate.workflow.hooks.sieve import FEWEST_LINES, Linked, Sieve, stamp_of, subfolders
from contextgate.workflow.workspace import Workspace

# Each costs a system call for every event. Past this many, only their folders are watched.
MAX_WATCHED_RECORDS = 3000

_PARENTS = ["", "doc/", "docs/"]
_CLOCK_TICK_NS = 10_000_000
_WILDCARD = re.compile(r"(?s)[\[{].*[\]}]|[*?]")


def current_sieve(workspace: Workspace, checkout: Checkout, sieve: Sieve | None) -> Sieve:
    """The given sieve, unless the index has seen a change that its watch has not."""
    # The index must look at the files after this moment, so that no change can fall between the two.
    began = time.time_ns() - _CLOCK_TICK_NS
    workspace.index.refresh()
    version = edition(workspace.index)
    if sieve and sieve.edition == version:
        return sieve
    found = outline(workspace.index)
    watched = b"\0".join(sorted({os.fsencode(path) for path in _watched(workspace, found)}))
    stamp, changed_at = stamp_of(checkout.root, watched, _PARENTS)
    small = [lines for lines in found.removals if lines.fewest < FEWEST_LINES]
    sieve = Sieve(
        root=checkout.root,
        edition=version,
        made_at=began,
        watched=watched,
        parents=_PARENTS,
        stamp=stamp if changed_at < began else -1,
        places=_places(found),
        citing=found.citing,
        small_removals=_packed(lines.marks for lines in small),
        large_removals=_packed(lines.marks for lines in found.removals),
    )
    sieve.save(checkout)
    return sieve


def _places(found: Outline) -> dict[str, bytes]:
    """A glob is filed under its fixed folder, with the plain text that any path that it matches holds."""
    places = defaultdict(list)
    for record in found.records:
        for path in sorted(record.paths):
            fragments = (text.strip("/") for text in _WILDCARD.split(path) if is_glob(path))
            linked = Linked(record.id, record.receipt, record.file, record.forbid, [*filter(None, fragments)])
            places[fixed_part(path)].append(tuple(linked))
    return {path: marshal.dumps(linked) for path, linked in places.items()}


def _packed(groups: Iterable[frozenset[int]]) -> bytes:
    return array("I", sorted(frozenset[int]().union(*groups))).tobytes()


def _watched(workspace: Workspace, found: Outline) -> Iterator[str | Path]:
    yield from (FILE_NAME, ".adr-dir")
    if len(found.files) <= MAX_WATCHED_RECORDS:
        yield from found.files
    yield from map(fixed_part, workspace.index.config.records.include)
    for folder in map(Path, {file.rpartition("/")[0] for file in found.files}):
        yield from (folder, *(above for above in folder.parents if may_hold_records(above.as_posix())))
    for parent in _PARENTS:
        for name in subfolders(f"{workspace.root}/{parent}"):
            if may_hold_records(parent + name):
                yield parent + name
                yield from (
                    f"{parent}{name}/{inner}" for inner in subfolders(f"{workspace.root}/{parent}{name}")
                )
    if workspace.repository:
        yield from _files_behind_head(workspace.repository)


def _files_behind_head(repository: Repository) -> Iterator[Path]:
    head = repository.git_dir / "HEAD"
    branch = os.fsdecode(head.read_bytes()).strip().removeprefix("ref: ")
    yield from (head, repository.git_dir / "reftable")
    yield from (repository.common_dir / name for name in (branch, "packed-refs", "reftable", "shallow"))
