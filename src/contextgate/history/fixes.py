"""The fixes that history holds for a file, and the `undoes_fix` findings for a change to it.

A fix says that it fixes, avoids or prevents something, or names a harm such as a race, a leak or a crash.
It gives a reason or adds a test, changes at most 20 files, and adds at most 50 lines outside tests. Fixes
of typos, style, documentation, manifests and data stay out. A partial clone does not fetch the content of
fixes.
"""

import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from typing import Any, NamedTuple, Protocol

from contextgate.definitions import definitions, enclosing
from contextgate.errors import GitError
from contextgate.git.blame import blame
from contextgate.git.contents import read_files, texts_among
from contextgate.git.log import read_patches
from contextgate.history import names
from contextgate.history.messages import reason
from contextgate.history.prefilter import Guarded, may_lose
from contextgate.history.removals import RETRY_S
from contextgate.history.sorting import says_it_fixes
from contextgate.history.store import Commit, Store
from contextgate.history.tokens import TokenStream, tokens_of
from contextgate.history.undoing import (
    Piece,
    Subtraction,
    is_program,
    kept_code,
    pieces_of,
    skipped_tests,
    skips_in,
)
from contextgate.lines import checksums
from contextgate.models import FileChange, Finding, Line
from contextgate.paths import NOT_CODE
from contextgate.text import one_line, printable

MAX_FIXES = 300  # the latest of one file
MAX_QUOTED_LINES = 20


class Sides(Protocol):
    """Gives the text of a change's files, before it and after it."""

    def old_texts(self, paths: Sequence[str]) -> Mapping[str, str]: ...

    def new_texts(self, paths: Sequence[str]) -> Mapping[str, str]: ...


class Fix(NamedTuple):
    """What a commit put into one file, which was then called `path`. `size` counts its lines in all files."""

    commit: Commit
    path: str
    pieces: list[Piece]
    size: int


def fixes_of(store: Store, paths: Iterable[str]) -> dict[str, list[Fix]]:
    """The fixes of each file, under any of its names, the newest first."""
    touched, programs = {}, list(filter(is_program, paths))
    names.trace_back(store, programs)
    for path in programs:
        life = names.life_of(store, path)
        commits = {one.sha: one for one in store.commits(touch.sha for touch in life) if may_be_fix(one)}
        touched[path] = [(commits[t.sha], t.path) for t in reversed(life) if t.sha in commits][:MAX_FIXES]
    read = read_fixes(store, {commit for pairs in touched.values() for commit, _ in pairs})
    return {
        path: [fix for commit, name in pairs for fix in read.get(commit.sha, ()) if fix.path == name]
        for path, pairs in touched.items()
    }


@lru_cache(maxsize=16_384)  # a commit is asked about for each of its files
def may_be_fix(commit: Commit) -> bool:
    return len(commit.parents) == 1 and bool(commit.files) and says_it_fixes(commit.message)


def read_fixes(store: Store, commits: Iterable[Commit]) -> dict[str, list[Fix]]:
    """What each commit put in, read from git once. It is a fix only if it gives a reason or brings a test."""
    wanted = {commit.sha: commit for commit in sorted(commits, key=lambda commit: -commit.position)}
    stored = store.cache.get("fix", wanted)
    stored = {sha: entry for sha, entry in stored.items() if not 0 < entry["until"] < time.time()}
    parents = {sha: commit.parents[0] for sha, commit in wanted.items() if sha not in stored}
    read: dict[str, Any] = {
        patch.sha: {"pieces": pieces_of(patch.files), "until": time.time() + RETRY_S if patch.unread else 0}
        for patch in read_patches(store.repository, parents, without=NOT_CODE)
    }
    store.cache.put("fix", read)
    found = {}
    for sha, entry in (stored | read).items():
        files = {path: [Piece(*piece) for piece in pieces] for path, pieces in entry["pieces"].items()}
        every = [piece for pieces in files.values() for piece in pieces]
        if any(piece.test for piece in every) or says_it_fixes(wanted[sha].message, with_reason=True):
            size = sum(len(piece.lines) for piece in every if not piece.test)
            found[sha] = [Fix(wanted[sha], path, pieces, size) for path, pieces in files.items()]
    return found


def protected_lines(store: Store, path: str, text: str) -> set[int]:
    """The checksums of the file's lines that a finding could quote, for `prefilter.may_undo_fix`."""
    lines = [Line(*pair) for pair in enumerate(text.split("\n"), 1)]
    fixes = fixes_of(store, [path]).get(path, ())
    wanted = {line for fix in fixes for piece in fix.pieces for line in piece.lines}
    stream = TokenStream(lines if wanted else ())
    found = [line.text for tokens in wanted for place in stream.find(tokens.split()) for line in place]
    return set(checksums([*found, *(line for _, code in kept_code(text) for line in code.values())]))


def guarded_pieces(store: Store, path: str, text: str) -> list[Guarded]:
    """All that a change to the file could still take out, for `prefilter.may_take_out`."""
    fixes = fixes_of(store, [path]).get(path, ())
    pieces = [(piece.lines, bool(piece.test)) for fix in fixes for piece in fix.pieces]
    held = {token for line in text.split("\n") for token in tokens_of(line)} if pieces else set()
    kept = (" ".join(tokens_of(line)) for _, code in kept_code(text) for line in code.values())
    return [
        *(one for one in pieces if may_lose(one, held.issuperset)),
        *(([line], False) for line in kept if line),
    ]


class _Harm(NamedTuple):
    fix: Fix
    file: FileChange
    lines: list[Line]
    what: str
    is_test: bool = False
    is_skip: bool = False


def fix_findings(store: Store, change: Iterable[FileChange], sides: Sides) -> list[Finding]:
    """`undoes_fix`, for a change to the files of the store's commit."""
    subtraction = Subtraction(change)
    fixes = fixes_of(store, [file.old_path or file.path for file in subtraction.files])
    return undone_fixes(store, subtraction, fixes, sides, subtraction.files, store.tip)


def undone_fixes(
    store: Store,
    change: Subtraction,
    fixes: Mapping[str, Sequence[Fix]],
    sides: Sides,
    commented: Sequence[FileChange],
    base: str,
) -> list[Finding]:
    """One finding for each fix that the change undoes, and for each comment in `commented` that it defies.

    `fixes` are by the files' names before the change, and `base` is the commit that it is made for.
    """
    harms: dict[Commit, list[_Harm]] = {}
    for file in change.files:
        own = fixes.get(file.old_path or file.path, ())
        for harm in (*_removals(store, change, file, own, sides), *_skips(file, own, sides)):
            harms.setdefault(harm.fix.commit, []).append(harm)
    findings = [_finding(commit, found) for commit, found in harms.items()]
    reported = {(one.file.path, line) for found in harms.values() for one in found for line in one.lines}
    texts = sides.old_texts([file.old_path or file.path for file in commented if file.status != "deleted"])
    for file in commented:
        for comment, lines in change.guarded(file, texts.get(file.old_path or file.path, "")):
            if (file.path, lines[0]) not in reported:
                findings.append(_defied(file, comment, lines, _author_of(store, base, file, comment)))
    return findings


def _author_of(store: Store, base: str, file: FileChange, comment: Line) -> Commit | None:
    """The commit that wrote a comment. None if it is not committed, or the clone cannot tell."""
    path = file.old_path or file.path
    lines = texts_among(read_files(store.repository, base, [path])).get(path, "").split("\n")
    places = [number for number, line in enumerate(lines, 1) if line.strip() == comment.text.strip()]
    if not places:
        return None
    number = min(places, key=lambda place: abs(place - comment.number))
    try:
        with blame(store.repository, base, path, [(number, number)], ()) as runs:
            shas = [run.sha for run in runs]
    except GitError:
        return None
    return next(iter(store.commits(shas)), None)


def _story(commit: Commit) -> str:
    why = printable(reason(commit.message, 400))
    return f' on {commit.date:%Y-%m-%d}: "{one_line(commit.subject)}".' + (
        f' Its reason: "{why}"' if why else ""
    )


def _defied(file: FileChange, comment: Line, lines: Sequence[Line], commit: Commit | None) -> Finding:
    message = f'{one_line(file.path)} takes out code that a comment says to keep: "{one_line(comment.text)}".'
    if commit:
        message += f" It came with {commit.id}{_story(commit)}"
    line, quoted = file.position_after(lines[0].number), tuple(lines[:MAX_QUOTED_LINES])
    return Finding("undoes_fix", "warning", message, commit.id if commit else None, file.path, line, quoted)


def _removals(
    store: Store, change: Subtraction, file: FileChange, fixes: Sequence[Fix], sides: Sides
) -> Iterator[_Harm]:
    claimed: set[Line] = set()  # a line belongs to the last fix that wrote it
    for fix in fixes if file.removed else ():
        gone = [(piece, lines) for piece in fix.pieces if (lines := change.taken_out(file, piece))]
        gone = [(piece, lines) for piece, lines in gone if not claimed.issuperset(lines)]
        code = [(piece, lines) for piece, lines in gone if not piece.test]
        is_restored = any(change.restores(file, piece) for piece, _ in code)
        is_most = 2 * sum(len(piece.lines) for piece, _ in code) >= fix.size
        if code and (is_restored or is_most) and _is_its_own(store, fix, *code[0], sides, file):
            lines = sorted({line for _, some in code for line in some})
            claimed.update(lines)
            yield _Harm(fix, file, lines, "takes out what {} put in")
        for piece, lines in gone:
            if piece.test:
                claimed.update(lines)
                yield _Harm(
                    fix,
                    file,
                    lines,
                    f"deletes the test `{one_line(piece.test, 100)}` that came with {{}}",
                    True,
                )


def _is_its_own(
    store: Store, fix: Fix, piece: Piece, lines: Sequence[Line], sides: Sides, file: FileChange
) -> bool:
    """Whether these are the fix's lines. Where the file has them twice, the definition around them tells."""
    name = file.old_path or file.path
    old = sides.old_texts([name]).get(name, "").split("\n")
    stream = TokenStream(Line(*pair) for pair in enumerate(old, 1))
    if any(stream.count(line.split()) < 2 for line in piece.lines):
        return True
    then = texts_among(read_files(store.repository, fix.commit.sha, [fix.path])).get(fix.path, "")
    return _definition_at(then.split("\n"), piece.at) == _definition_at(old, lines[0].number)


def _definition_at(lines: Sequence[str], number: int) -> str | None:
    found = enclosing(definitions(lines), number)
    return found.name if found else None


def _skips(file: FileChange, fixes: Sequence[Fix], sides: Sides) -> Iterator[_Harm]:
    tests = {piece.test: fix for fix in reversed(fixes) for piece in fix.pieces if piece.test}
    if tests and skips_in(file):
        for name, line in skipped_tests(file, sides.new_texts([file.path]).get(file.path, "")).items():
            if name in tests:
                yield _Harm(
                    tests[name],
                    file,
                    [line],
                    f"skips the test `{one_line(name, 100)}` that came with {{}}",
                    True,
                    True,
                )


def _finding(commit: Commit, harms: Sequence[_Harm]) -> Finding:
    harm = min(harms, key=lambda harm: (harm.is_test, -len(harm.lines)))
    before, _, after = harm.what.rpartition("{}")
    message = f"{one_line(harm.file.path)} {before}the fix {commit.id}{after}{_story(commit)}"
    if not harm.is_test and any(other.is_test for other in harms):
        message += " Its test goes too."
    line = harm.lines[0].number if harm.is_skip else harm.file.position_after(harm.lines[0].number)
    quoted = () if harm.is_skip else tuple(harm.lines[:MAX_QUOTED_LINES])
    return Finding("undoes_fix", "warning", message, commit.id, harm.file.path, line, quoted)
