"""Decides whether the lines that a change adds are the ones that a commit removed."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from typing import NamedTuple

from contextgate.models import FileChange, Line
from contextgate.paths import is_manifest
from contextgate.records.history.lines import fingerprint, is_code, is_test, weight


class Addition:
    """The lines that are new in a change. One that it removes as often as it adds has only moved."""

    def __init__(self, change: Iterable[FileChange]) -> None:
        code = [file for file in change if is_code(file.path)]
        self.files = {file.path: [(fingerprint(line.text), line) for line in file.added] for file in code}
        self.old_names = {file.path: file.old_path for file in code}
        counts = Counter(mark for lines in self.files.values() for mark, _ in lines)
        counts.subtract(fingerprint(line.text) for file in code for line in file.removed)
        self.marks = {mark for mark, count in counts.items() if count > 0 and mark}


class Removal:
    """The lines that a commit removed, by file."""

    def __init__(self, files: Mapping[str, Sequence[int]]) -> None:
        self.files = files
        self.marks = frozenset().union(*files.values())


class Match(NamedTuple):
    path: str
    lines: tuple[Line, ...]
    strong: bool
    is_reland: bool


def match(addition: Addition, removal: Removal, homes: Callable[[], Collection[str]]) -> Match | None:
    shared = addition.marks & removal.marks
    source = frozenset().union(*(marks for path, marks in removal.files.items() if not is_test(path)))
    if 2 * len(shared) < len(removal.marks) and not (source and 2 * len(shared & source) >= len(source)):
        return None
    by_file = {
        path: [(m, line) for m, line in lines if m in shared] for path, lines in addition.files.items()
    }
    path = max(
        sorted(by_file), key=lambda path: (bool(by_file[path]) and not is_test(path), len(by_file[path]))
    )
    size = sum(map(weight, shared))
    at_home = path in homes()
    strong = size >= 25 if at_home else size >= 45 and len(shared) > 1
    if not (at_home or size >= 30):
        return None
    return Match(path, tuple(line for _, line in by_file[path]), strong and not is_manifest(path), at_home)
