"""Finds the files that a commit renamed or split, from the lines that left one file and arrived in another.

Git's own detection stops at a missing blob, takes a re-indented file for a new one, and sees no splits.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import repeat
from posixpath import basename
from typing import NamedTuple

from contextgate.errors import GitError
from contextgate.git.environment import MAX_BLOB_BYTES
from contextgate.git.log import RawCommit, Touch
from contextgate.git.objects import blob_sizes, read_blobs
from contextgate.git.repository import Repository
from contextgate.lines import significant_lines, stripped
from contextgate.paths import is_code, is_third_party

MAX_COMMIT_BYTES = 20_000_000  # past this, a commit's files are paired by name
MAX_GONE = 100  # deleted files of a working tree that are read
SMALL_FILE = 40  # lines
MIN_SPLIT_LINES = 3
MIN_SPLIT_BYTES = 60

_EMPTY_BLOBS = ("e69de29bb2d1d6434b8b", "473a0f4c3be8a93681a2")  # how they begin in SHA-1 and SHA-256


class Move(NamedTuple):
    """`new` was made from `old`: from all of it, or by a split from a part."""

    sha: str
    old: str
    new: str
    is_split: bool = False


@dataclass(slots=True)
class _Case:
    """A commit's new files, and the deleted or changed files that they may have come from."""

    sha: str
    added: list[Touch]
    sources: list[Touch]

    def blobs(self) -> list[str]:
        """In the order in which `_by_content` takes them."""
        before = [blob for file in self.sources for blob in (file.old, file.new)[: 1 + (file.status == "M")]]
        return before + [file.new for file in self.added]


def may_move(commit: RawCommit) -> bool:
    """Whether it adds a file, and changes or deletes another."""
    return "A" in commit.statuses and bool(commit.statuses.strip("A"))


def find_moves(repository: Repository, entries: Iterable[RawCommit]) -> Iterator[Move]:
    cases = []
    for entry in entries:
        if may_move(entry):
            files = entry.files
            added = [file for file in files if file.status == "A"]
            sources = [f for f in files if f.status == "D" or (f.status == "M" and is_code(f.path))]
            case = _Case(entry.sha, added, sources)
            yield from _identical(case)
            if case.added and case.sources:
                cases.append(case)
    sizes = blob_sizes(repository, (blob for case in cases for blob in case.blobs()))
    for case in cases:
        yield from _set_aside_unreadable(case, sizes)
    cases = [case for case in cases if case.added and case.sources]
    contents = (data or b"" for data in read_blobs(repository, [b for case in cases for b in case.blobs()]))
    for case in cases:
        yield from _by_content(case, contents)


def unstaged_moves(
    repository: Repository, commit: str, gone: Sequence[str], contents: Mapping[str, bytes]
) -> dict[str, str]:
    """For each of these files that the commit lacks, the one that it was renamed from among those `gone`."""
    names, paths = set(map(basename, contents)), [path for path in contents if "\n" not in path]
    olds = sorted((old for old in gone if "\n" not in old), key=lambda old: basename(old) not in names)
    paths += olds[:MAX_GONE]
    try:
        blobs = dict(zip(paths, read_blobs(repository, [f"{commit}:{path}" for path in paths]), strict=True))
    except GitError:  # a partial clone lacks one
        return {}
    lost = {Touch("D", old, "", ""): _lines(blobs[old] or b"") for old in olds[:MAX_GONE]}
    new = (path for path in contents if blobs.get(path, b"") is None)
    origins = ((path, next(_origins(_lines(contents[path]), lost), None)) for path in new)
    return {path: origin[0].path for path, origin in origins if origin}


def _identical(case: _Case) -> list[Move]:
    deleted = defaultdict(list)
    for file in case.sources:
        if file.status == "D":
            deleted[file.old].append(file.path)
    moves = []
    for file in case.added if deleted else ():
        olds = deleted.get(file.new, [])
        if file.new.startswith(_EMPTY_BLOBS):
            olds = [old for old in olds if basename(old) == basename(file.path)]
        if olds:
            moves.append(Move(case.sha, _nearest(file.path, olds), file.path))
    _drop(case, {path for move in moves for path in (move.old, move.new)})
    return moves


def _nearest(path: str, others: Sequence[str]) -> str:
    if len(others) == 1:
        return others[0]
    parts = set(path.split("/"))
    return max(
        others[:100], key=lambda old: (basename(old) == basename(path), len(parts & {*old.split("/")}))
    )


def _drop(case: _Case, paths: set[str]) -> None:
    if paths:
        case.added = [file for file in case.added if file.path not in paths]
        case.sources = [file for file in case.sources if file.path not in paths]


def _set_aside_unreadable(case: _Case, sizes: Mapping[str, int]) -> list[Move]:
    """Leave in the case only what is worth reading. A file that cannot be read moved if its name did."""
    case.sources = [file for file in case.sources if file.status == "D" or _shrank(file, sizes)]
    if not case.sources:
        return []
    is_huge = sum(sizes.get(blob, 0) for blob in case.blobs()) > MAX_COMMIT_BYTES
    unread, by_name = set(), defaultdict(list)
    for file in case.sources + case.added:
        size = sizes.get(file.new if file.status == "A" else file.old)
        if is_huge or size is None or size > MAX_BLOB_BYTES or is_third_party(file.path):
            unread.add(file.path)
        by_name[basename(file.path)].append(file)
    pairs = [(files[0], files[1]) for files in by_name.values() if [f.status for f in files] == ["D", "A"]]
    moves = [Move(case.sha, old.path, new.path) for old, new in pairs if unread & {old.path, new.path}]
    _drop(case, unread)
    return moves


def _shrank(file: Touch, sizes: Mapping[str, int]) -> bool:
    """Whether a tenth of it or more is gone."""
    if file.old not in sizes or file.new not in sizes:
        return False
    return sizes[file.old] - sizes[file.new] >= max(MIN_SPLIT_BYTES, sizes[file.old] // 10)


def _by_content(case: _Case, contents: Iterator[bytes]) -> Iterator[Move]:
    lost: dict[Touch, set[bytes]] = {}
    owners: dict[bytes, int] = {}
    namesakes = defaultdict(list)
    for number, file in enumerate(case.sources):
        lost[file] = _lines(next(contents))
        if file.status == "M":
            lost[file].difference_update(stripped(next(contents)))
        owners.update(zip(lost[file], repeat(number)))
        namesakes[basename(file.path)].append(file)
    for file in case.added:
        lines = _lines(next(contents))
        shares = Counter(map(owners.__getitem__, owners.keys() & lines))
        likely = [case.sources[number] for number in sorted(shares, key=lambda n: (-shares[n], n))[:5]]
        candidates = {old: lost[old] for old in (*namesakes[basename(file.path)][:20], *likely)}
        for old, is_split in _origins(lines, candidates):
            yield Move(case.sha, old.path, file.path, is_split)


def _origins(lines: set[bytes], lost: Mapping[Touch, set[bytes]]) -> Iterator[tuple[Touch, bool]]:
    """The files that these lines came from, and whether by a split. Each line counts for one of them."""
    unclaimed = lines
    for old in sorted(lost, key=lambda old: (-_size(lines & lost[old]), len(lost[old]), old.path)):
        part, is_gone = unclaimed & lost[old], old.status == "D"
        if is_gone and _is_alike(part, lost[old], lines):
            yield old, False
        elif _is_mostly(part, lines) or (is_gone and _is_mostly(part, lost[old])):
            yield old, True
        unclaimed = unclaimed - part


def _lines(data: bytes) -> set[bytes]:
    return set() if b"\0" in data[:8000] else set(stripped(data))


def _size(lines: Iterable[bytes]) -> int:
    return sum(map(len, lines))


def _is_alike(part: set[bytes], old: set[bytes], new: set[bytes]) -> bool:
    """Half of each file is shared, and in a small one that is more than a licence header and imports."""
    if 2 * _size(part) < max(_size(old), _size(new), 1):
        return False
    return len(part) > SMALL_FILE or _covers(3 * _count_significant(part), new - part)


def _is_mostly(part: set[bytes], whole: set[bytes]) -> bool:
    """Whether the part holds half of the lines that say something."""
    if len(part) < MIN_SPLIT_LINES or 4 * len(part) < len(whole):
        return False
    shared = _count_significant(part)
    return shared >= MIN_SPLIT_LINES and _covers(shared, whole - part)


def _covers(count: int, lines: set[bytes]) -> bool:
    """Whether at most so many of the lines say something. Their number alone often settles it."""
    return count >= len(lines) or count >= _count_significant(lines)


def _count_significant(lines: Iterable[bytes]) -> int:
    return len(significant_lines(b"\n".join(lines).decode(errors="replace").split("\n")))
