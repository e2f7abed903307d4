"""Tells, without opening the index, that an event has nothing new to hear.

It errs one way: what it does not pass is looked at in full. `prefilter_build` makes what it reads.

These get past it even if nothing comes of it: the first edit of code whose `Past` has not been worked out;
one that rewrites most of what a fix put in at one place, or a line that last came from another file or was
only formatted; the first event after a commit, a checkout or a change of a record, or after a folder or a
Markdown file comes or goes; and the first about a file that is not committed.

Three changes can go unnoticed until the turn ends: the first record in a folder beyond
`MAX_WATCHED_FOLDERS`; past `MAX_WATCHED_RECORDS`, a path that is added to a record in place; and the
deletion of another file that makes a mention bind, for example by leaving only one `db.py`.
"""

# pathlib takes too long to import.
# ruff: noqa: PTH120, PTH123

import marshal
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple, Self
from zlib import crc32

from contextgate import __version__
from contextgate.git.environment import quick_output
from contextgate.git.status import changed_at
from contextgate.hooks.edits import Draft, changes_old_code, source_text
from contextgate.hooks.events import Event
from contextgate.hooks.past import Past
from contextgate.hooks.session import Checkout, Session, Settled, file_name, save, works_in
from contextgate.hooks.watch import FileWatch
from contextgate.lines import changed_lines, checksums, count_in, significant_lines

# These read the instructions of the folder that they stand in and those above it, and none from below.
_READ_ONLY_UPWARD = ("codex", "vscode")


def is_quiet_call(event: Event, checkout: Checkout) -> bool:
    """Whether a read or an edit needs no reply. If so, it has been dealt with."""
    prefilter, session = Prefilter.load(checkout), Session(checkout, event)
    drafts = [Draft.of(edit) for edit in event.files if event.kind == "edit"]
    if not (prefilter and prefilter.passes(event, drafts, checkout, session)):
        return False
    asked: dict[str, list[tuple[int, int]]] = {}
    for draft in drafts:
        if prefilter.wants_history(draft, checkout, session) and (spans := draft.spans()):
            asked.setdefault(draft.edit.source, []).extend(spans)
    if any(prefilter.may_tell(checkout, path, spans, session) for path, spans in asked.items()):
        return False
    written = {
        one.edit.target: set(checksums([*one.added, *(one.near if one.edit.source in asked else ())]))
        for one in drafts
        if one.before
    }
    written = {path: lines for path, lines in written.items() if not session.is_explained(path, lines)}
    is_first = prefilter.head and checkout.root not in session.starts and works_in(event, checkout)
    if written or is_first:
        with session:
            if is_first:
                session.note_start(checkout, prefilter.head)
            for path, lines in written.items():
                session.explain(path, lines)
    return True


class Linked(NamedTuple):
    """A record that is linked to the paths under a place that hold all of `fragments`."""

    id: str
    receipt: str  # a commit needs none, and has no file
    file: str
    forbid: list[str]
    fragments: list[str]
    trial: str  # for a weak link, which is ranked only for the first file under the place

    def is_known_to(self, session: Session) -> bool:
        is_given = self.id in session.given and self.receipt in ("", session.given[self.id])
        return is_given or self.trial in session.tried


class Prefilter(NamedTuple):
    """An outline of the index, in values that `marshal` can store. Bulky parts stay packed until needed."""

    edition: str  # changes with the records, the commit, staged moves and deletions
    head: str
    made_at: int
    watch: tuple[Any, ...]  # a FileWatch
    problems: list[str]  # of the records that cannot be read
    committed: bytes  # the sorted checksums of the commit's files and folders
    programs: bytes  # of the files among them whose lines have a history worth telling
    plain: bytes  # of those that no fix protects either
    places: dict[str, bytes]  # a file or a folder -> its list of Linked
    citing: str  # a pattern for whatever may cite a record
    removals: tuple[Any, ...]  # a RemovalFilter
    loaded: dict[str, bytes]  # a client -> the ids that it reads by itself, each with its folder
    ignored: list[str]  # the commits that blame looks past
    basis: int  # changes when no past can be kept
    pasts: dict[str, bytes]  # a file -> its Past, for those that were edited or are likely to be
    is_prepared: bool  # whether all the likely ones are there

    @classmethod
    def load(cls, checkout: Checkout) -> Self | None:
        try:
            with open(_file_of(checkout), "rb") as stream:
                checksum, data = stream.read(4), stream.read()
        except OSError:
            return None
        return cls(*marshal.loads(data)) if checksum == _checksum(data) else None

    def save(self, checkout: Checkout) -> None:
        data = marshal.dumps(tuple(self))
        save(_file_of(checkout), _checksum(data) + data)

    def holds(self, checkout: Checkout) -> bool:
        return FileWatch(*self.watch).holds(checkout.root)

    def passes(self, event: Event, drafts: Sequence[Draft], checkout: Checkout, session: Session) -> bool:
        """Whether there is no record to give and nothing to object to."""
        if drafts and self.new_problems(session):
            return False
        known: dict[str, Settled] = {}
        texts = [one.before for one in drafts] or [edit.before() for edit in event.files]
        for edit, text in zip(event.files, texts, strict=True):
            for path in {edit.source, edit.target}:
                if (settled := self._known(event, checkout, path, text, session)) is None:
                    return False
                known[path] = settled
        if self._may_undo_fix(drafts, checkout):
            return False
        return not self._may_object(drafts, known, checkout) and self.holds(checkout)

    def new_problems(self, session: Session) -> list[str]:
        return [message for message in self.problems if message not in session.problems]

    def wants_history(self, draft: Draft, checkout: Checkout, session: Session) -> bool:
        """Whether an edit changes committed code, near lines whose history has not been looked up yet."""
        path = draft.edit.source
        if not count_in(self.programs, [path_checksum(checkout.relative(path) or "")]):
            return False
        is_new = not session.is_explained(path, checksums(draft.near))
        return is_new and changes_old_code(draft.removed, draft.added)

    def may_tell(
        self, checkout: Checkout, path: str, spans: Sequence[tuple[int, int]], session: Session
    ) -> bool:
        """Whether the history of some edited lines may hold a commit to tell the agent of."""
        if not (past := self._past(checkout.relative(path) or "")):
            return True
        from contextgate.hooks.light_look import LightLook

        return LightLook(checkout, self.head, self.ignored, session.given, past).may_tell(spans)

    def is_plain(self, name: str) -> bool:
        return count_in(self.plain, [path_checksum(name)]) > 0

    def has_past(self, name: str) -> bool:
        """Whether it is committed code, whether or not its past has been worked out."""
        return count_in(self.committed, [path_checksum(name)]) > 0 and not self.is_plain(name)

    def _past(self, name: str) -> Past | None:
        return Past.unpack(self.pasts[name]) if name in self.pasts else None

    def _may_undo_fix(self, drafts: Sequence[Draft], checkout: Checkout) -> bool:
        """Whether the edit touches what a fix put in, and enough of that may then be gone."""
        names = [(one, checkout.relative(one.edit.source) or "") for one in drafts if one.before]
        pasts = [
            (one, self._past(name))
            for one, name in names
            if not self.is_plain(name) or one.edit.source != one.edit.target
        ]
        if not any(_touches_fix(draft, past) for draft, past in pasts):
            return False
        from contextgate.history.prefilter import has_skip, may_take_out

        for draft, past in pasts:
            if not past:
                return True
            removed, added = self._since_commit(draft, checkout)
            # None are removed if git failed.
            if not removed or has_skip(added) or may_take_out(past.pieces, removed):
                return True
        return False

    def _may_object(self, drafts: Sequence[Draft], known: Mapping[str, Settled], checkout: Checkout) -> bool:
        """Whether the added lines may be reverted or forbidden code."""
        if not (added := [line for one in drafts for line in one.added]):
            return False
        from contextgate.history.prefilter import RemovalFilter

        # Only what was added since the commit can match. The whole text often settles it without asking git.
        removals = RemovalFilter(*self.removals)
        if removals.may_match(known, added, [one.after for one in drafts]) and removals.may_match(
            known, added, ["\n".join(self._since_commit(one, checkout)[1]) for one in drafts]
        ):
            return True
        if not (patterns := {pattern for settled in known.values() for pattern in settled.patterns}):
            return False
        from contextgate.regexes import may_match

        return may_match(patterns, added)

    def _since_commit(self, draft: Draft, checkout: Checkout) -> tuple[list[str], list[str]]:
        """The lines that the file will have lost and gained."""
        name = checkout.relative(draft.edit.source) or checkout.relative(draft.edit.target) or ""
        committed = quick_output(checkout.root, "cat-file", "blob", f"{self.head}:{name}")
        removed, added = changed_lines(source_text(name, committed.decode(errors="replace")), draft.after)
        return [*removed.values()], [*added.values()]

    def loaded_by(self, event: Event, checkout: Checkout) -> set[str]:
        """The ids of the instructions and rules that the event's client reads by itself."""
        stored = self.loaded.get("copilot" if event.client == "vscode" else event.client)
        scopes: dict[str, str] = marshal.loads(stored) if stored else {}
        if event.client not in _READ_ONLY_UPWARD:
            return set(scopes)
        here = f"{checkout.relative(event.cwd) or ''}/"
        return {name for name, folder in scopes.items() if here.startswith(folder)}

    def version_of(self, checkout: Checkout, path: str, text: str) -> str:
        """A value that changes whenever the records of the file may have."""
        # Staging a new file can make it the new name of an old one.
        nearest = self._uncommitted(checkout, path)
        staging = (nearest, changed_at(f"{checkout.git_dir}/index")) if nearest else None
        return f"{self.edition} {crc32(ascii((self._citations(text), staging)).encode())}"

    def linked(self, name: str) -> Iterator[Linked]:
        parts = name.split("/")
        for length in range(len(parts) + 1):
            packed = self.places.get("/".join(parts[:length]))
            for linked in map(Linked._make, marshal.loads(packed)) if packed else ():
                if all(fragment in name for fragment in linked.fragments):
                    yield linked

    def _known(
        self, event: Event, checkout: Checkout, path: str, text: str, session: Session
    ) -> Settled | None:
        """What an edit of a file is held to, if the agent has been given all that is linked to it."""
        linked = list(self.linked(checkout.relative(path) or path))
        began = FileWatch(*self.watch).began  # of very many records, the watch holds only the folders
        if any(changed_at(f"{checkout.root}/{one.file}") >= began for one in linked if one.file):
            return None
        if path in session.settled:
            settled = Settled(*session.settled[path][:2])  # an earlier release kept more
            if settled.version == self.version_of(checkout, path, text):
                return settled
        if self._uncommitted(checkout, path) or (changed_at(path) >= self.made_at and self._citations(text)):
            return None
        lacking = {one.id for one in linked if not one.is_known_to(session)}
        if lacking and lacking - self.loaded_by(event, checkout):
            return None
        return Settled("", [pattern for one in linked for pattern in one.forbid])

    def _uncommitted(self, checkout: Checkout, path: str) -> str | None:
        """The file, or else the nearest folder above it that exists, if the commit lacks that.

        A record may mention it, or the file that it was moved from, and the outline cannot know.
        """
        while not os.path.lexists(path):
            path = os.path.dirname(path)
        return None if count_in(self.committed, [path_checksum(checkout.relative(path) or "")]) else path

    def _citations(self, text: str) -> list[str]:
        """What may cite a record, each with the text around it, which names a cited file or its entry."""
        found = re.finditer(self.citing, lowered := text.lower())
        sides = (
            (lowered[max(one.start() - 100, 0) : one.end()], lowered[one.end() : one.end() + 60])
            for one in found
        )
        return [start.rpartition("\n")[2] + end.partition("\n")[0] for start, end in sides]


def _touches_fix(draft: Draft, past: Past | None) -> bool:
    from contextgate.history.prefilter import may_undo_fix

    if past:
        return may_undo_fix(set(past.protected), draft.removed, draft.added)
    # The file's fixes have not been read, so any line that says something may be one's.
    is_marked = not draft.removed or _says_to_keep(draft.before)
    protected = {0, *checksums(draft.removed if is_marked else significant_lines(draft.removed))}
    return may_undo_fix(protected, draft.removed, draft.added)


def _says_to_keep(text: str) -> bool:
    from contextgate.history.prefilter import KEEP_WORDS

    lowered = text.lower()
    return any(word in lowered for word in KEEP_WORDS)


def path_checksum(name: str) -> int:
    return crc32(os.fsencode(name))


def _file_of(checkout: Checkout) -> str:
    return f"{checkout.folder}/{file_name(checkout.root)}.prefilter"


def _checksum(data: bytes) -> bytes:
    """A checksum that a damaged file fails, and so does one that another installation wrote."""
    return crc32(data, crc32(f"{__version__} {changed_at(__file__)}".encode())).to_bytes(4)
