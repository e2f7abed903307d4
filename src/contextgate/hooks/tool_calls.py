"""Answers a read or an edit that the prefilter did not pass.

Of several edits that the model sends at once under one new record, only the first is denied. A comment that
cites a record holds back only an edit of its own block, or any edit whose old text is not in the file as
given. An edit's history comes with its result, unless it is denied. Records that do not fit in a reply come
with the next denial.
"""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cached_property
from typing import TYPE_CHECKING

from contextgate.gate.forbidden import guards
from contextgate.gate.policy import in_scope
from contextgate.hooks.events import Event, Reply
from contextgate.hooks.findings import EditedFile, findings_in, narrowed
from contextgate.hooks.line_history import history_of
from contextgate.hooks.prefilter import Linked
from contextgate.hooks.prefilter_build import current_prefilter, keep_pasts
from contextgate.hooks.session import Checkout, Session, Settled, note_visit, works_in
from contextgate.lines import checksums
from contextgate.models import FileChange, Finding, Link, Target, receipt_for
from contextgate.text import one_line, some
from contextgate.workspace import Workspace

if TYPE_CHECKING:
    from contextgate.packets import ContextItem

_ROOM_FOR_MORE = 2_500  # bytes of a reply, past which another working tree's part would not fit
_ON_RECORD = "contextgate: what this project has on record about {}."
_NOT_STOPPED = "contextgate did not stop this edit of {}. The project has this on record about it."
_HELD_BACK = (
    "contextgate held back this edit of {}, because the records below bind it and are new to this "
    "conversation. Nothing was changed. The same edit can now be made again, if it agrees with them."
)


def examine(parts: Mapping[Checkout, Event]) -> Reply:
    """Answer a tool call, given as its part in each working tree. The gravest part gets the room first."""
    checkouts, said, notice = list(parts), "", ""
    if len(checkouts) > 1:
        checkouts.sort(key=lambda checkout: _gravity(parts[checkout], checkout), reverse=True)
    for checkout in checkouts:
        with _opened(parts[checkout], checkout) as call:
            reply = call.answer(beside=said)
            notice = notice or call.new_problems()
        said = "\n\n".join(filter(None, (reply.denial, said, reply.context)))
        if reply.denial:
            return Reply(denial=said, notice=notice)
        if len(said.encode(errors="replace")) > _ROOM_FOR_MORE:  # the rest comes with the next call
            break
    return Reply(context=said, notice=notice)


def _gravity(event: Event, checkout: Checkout) -> tuple[bool, bool]:
    with _opened(event, checkout) as call:
        return bool(call.errors) or call.is_held_back, bool(call.findings)


@contextmanager
def _opened(event: Event, checkout: Checkout) -> Iterator["_Call"]:
    """The session is saved on leaving, before any reply is given: a denial that was forgotten would recur."""
    note_visit(event, checkout)
    with Session(checkout, event) as session, Workspace(checkout.root) as workspace:
        yield _Call(event, checkout, session, workspace)


class _Call:
    """A read or an edit in one working tree, and what the index has on it."""

    def __init__(self, event: Event, checkout: Checkout, session: Session, workspace: Workspace) -> None:
        self._event, self._checkout, self._session, self._workspace = event, checkout, session, workspace
        self._prefilter = prefilter = current_prefilter(workspace, checkout)
        if works_in(event, checkout):
            session.note_start(checkout, prefilter.head)
        # Before the links, so that a change in between shows as another version.
        self._versions = {
            path: prefilter.version_of(checkout, path, edit.before())
            for edit in event.files
            for path in (edit.source, edit.target)
        }
        self._paths = sorted({*filter(None, map(checkout.relative, self._versions))})
        self._files = [EditedFile(workspace, checkout, edit) for edit in event.files if event.kind == "edit"]
        self._file_links = workspace.index.links_for(self._paths, commits=False)
        self._links = narrowed(self._file_links, self._files)
        self._gate = workspace.index.config.gate
        self._may_deny = event.kind == "edit" and self._gate.mode == "enforce"

    @cached_property
    def findings(self) -> list[Finding]:
        # A `forbid` pattern holds in all of a file that cites its record.
        return findings_in(self._workspace, self._files, self._file_links, self._session.accepted)

    @property
    def errors(self) -> list[Finding]:
        """The findings that deny the edit."""
        return [finding for finding in self.findings if self._may_deny and finding.severity == "error"]

    @property
    def is_held_back(self) -> bool:
        """Whether the edit waits for the agent to read a record that binds it."""
        gated = (path for path in self._paths if in_scope(FileChange(path), self._gate))
        unread = any(link.binding and self._is_new(link) for path in gated for link in self._links[path])
        return unread and self._may_deny and self._gate.severity.get("not_consulted", "error") == "error"

    def answer(self, *, beside: str) -> Reply:
        """Give what the agent lacks, in the room that is left `beside` what other working trees have said."""
        items = self._news()
        reply = self._reply(items, beside) if items or self.findings else Reply()
        # History that did not fit comes with the next edit there.
        if all(item.source in self._session.given for item in items if item.kind == "history"):
            asked = {place.path for place in self._places}
            for file in (file for file in self._files if file.before):
                lines = [*file.draft.added, *(file.draft.near if file.old_path in asked else ())]
                self._session.explain(file.edit.target, checksums(lines))
        cut = {item.source for item in items} - self._session.given.keys()
        self._session.tried += {one.trial for one in self._to_rank if one.trial and one.id not in cut}
        for path, version in self._versions.items():
            self._settle(path, version)
        edited = [file.old_path for file in self._files if file.before]
        keep_pasts(self._workspace, self._checkout, self._prefilter, edited)
        return reply

    def new_problems(self) -> str:
        """Tell the person, once, of a record or a source that cannot be read, and so holds no edit back."""
        if not (new := self._prefilter.new_problems(self._session)):
            return ""
        self._session.problems += new
        more = f" See `contextgate doctor` for {len(new) - 1:,} more." if new[1:] else ""
        return f"contextgate cannot hold edits to all of this project's records. {new[0]}{more}"

    def _is_new(self, link: Link) -> bool:
        return self._session.given.get(link.record.id) != receipt_for(link.record)

    @cached_property
    def _places(self) -> list[Target]:
        """The edited lines, of the files in which their history has not been looked up yet."""
        return [
            Target(file.old_path, span)
            for file in self._files
            if self._prefilter.wants_history(file.draft, self._checkout, self._session)
            for span in file.draft.spans()
        ]

    @cached_property
    def _is_fresh(self) -> bool:
        """Whether a file is new to the agent, or its records may have changed."""
        settled = self._session.settled
        return any(settled.get(path, [""])[0] != version for path, version in self._versions.items())

    @cached_property
    def _to_rank(self) -> list[Linked]:
        """The new reverts and weak links that may fit. Edited lines have their own reverts."""
        by_line = {place.path for place in self._places}
        return [
            one
            for path in (self._paths if self._is_fresh else ())
            for one in self._prefilter.linked(path)
            if (one.trial or not (one.file or path in by_line)) and not one.is_known_to(self._session)
        ]

    def _news(self) -> list["ContextItem"]:
        """What the agent lacks of the files' records and reverts, and of the edited lines' history."""
        index, given = self._workspace.index, self._session.given
        loaded = self._prefilter.loaded_by(self._event, self._checkout)
        links = (link for found in self._links.values() for link in found if self._is_fresh or link.binding)
        linked = [link for link in links if self._is_new(link)]
        wanted = {link.record.id for link in linked if link.binding or link.via != "folder"}
        wanted |= {one.id for one in self._to_rank}
        told = {*given, *wanted, *(finding.record for finding in self.findings)}
        history = history_of(index, self._places, told) if self._places else []
        if not (wanted - loaded or history):
            return []
        from contextgate.packets.gathering import offer

        offered = offer(index, [*map(Target, self._paths)], "", self._links)[0]
        unread = [one for one in offered if one.source not in loaded and given.get(one.source) != one.receipt]
        items = [*(one for one in unread if one.source in wanted), *history]
        # Standing rules govern a run's tools, and a coding agent has its own way to load skills.
        names = {link.record.id for link in linked}
        along = (one for one in unread if one.kind == "note" or one.source in names)
        return items and items + [one for one in along if one.source not in wanted]

    def _reply(self, items: Sequence["ContextItem"], beside: str) -> Reply:
        from contextgate.hooks import delivery

        objections = delivery.findings_text(self.findings, beside=beside)
        is_held_back, place = self.is_held_back, one_line(some(self._paths), 150)
        places = [*map(str, self._places)] or self._paths
        packet = delivery.deliver(
            self._workspace,
            self._session,
            self._event,
            items,
            self._paths,
            places,
            beside=beside + objections,
        )
        if self.errors:
            opening = f"contextgate stopped this edit of {place}."
            return Reply(delivery.joined(opening, objections, delivery.how_to_waive(self.errors[0]), packet))
        if is_held_back:
            return Reply(delivery.joined(_HELD_BACK.format(place), objections, packet))
        opening = (_NOT_STOPPED if self._files else _ON_RECORD).format(place)
        return Reply(context=delivery.joined(opening, objections, packet) if packet or objections else "")

    def _settle(self, path: str, version: str) -> None:
        """Let the prefilter pass a file whose binding records have all been given."""
        # Of this file alone: in a change of many, the cap leaves some of them out.
        name = self._checkout.relative(path)
        links = self._workspace.index.links_for([name] if name else [], informing=False)
        if any(self._is_new(link) for found in links.values() for link in found):
            return
        guarding = guards(FileChange(name or ""), links)
        self._session.settled[path] = Settled(version, [text for one in guarding for text in one.forbid])
