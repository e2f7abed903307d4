"""Gathers all that the index offers for a request, before any budget."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Literal

from contextgate.errors import CannotTell, NotFound
from contextgate.git.base import find_range
from contextgate.models import Link, Record, Target
from contextgate.packets.commits import commit_items
from contextgate.packets.items import ContextItem, Omission
from contextgate.packets.selection import choose, informing_item
from contextgate.packets.targets import Paths, Targets
from contextgate.records.index import Index
from contextgate.records.relevance import Relevance, Since
from contextgate.workspace import Workspace, logger

_LACKS = "This clone lacks the earlier versions that would tell who wrote these lines."

# A branch whose binding records are delivered too. None is the default branch, and False is none.
Base = str | Literal[False] | None
# Such as "product:kettle".
Subjects = Iterable[str] | str


@dataclass(frozen=True)
class PacketRequest:
    """What a packet is asked for, as of the commit `at` or else the working tree.

    With `diff`, the places include those of the change from `base`.
    """

    places: Paths = ()
    text: str | None = None
    at: str | None = None
    diff: bool = False
    base: Base = None
    records: Iterable[str] = ()  # references to those that are required whatever the places
    about: Subjects = ()


class Gathering:
    """The `items` and what was `omitted`, for `targets` in `index`."""

    def __init__(self, workspace: Workspace, request: PacketRequest) -> None:
        self.index = index = workspace.index if request.at is None else workspace.index.at(request.at)
        self.targets = targets = Targets(index)
        targets.add_places(request.places)
        self.since = _add_change(workspace, request, targets) if request.diff else None
        if request.text:
            targets.add_text(request.text)
        links = index.links_for(targets.paths, commits=False)
        _add_binding_at_base(workspace, request, links)
        by_subject = index.links_about(request.about)
        self.subjects = list(by_subject)
        for subject, found in by_subject.items():
            links[subject] = [*links.get(subject, ()), *found]
        named = [find_record(workspace, reference, request.base or None) for reference in request.records]
        self.items, self.omitted = offer(index, list(targets), request.text or "", links, named, self.since)
        for cut in targets.fallbacks:
            logger.warning("%s: %s", cut.source, cut.reason)
        self.omitted += [*targets.fallbacks, *_unreadable(index)]


def offer(
    index: Index,
    targets: Sequence[Target],
    task: str,
    links: Mapping[str, Sequence[Link]],
    named: Iterable[Record] = (),
    since: Since | None = None,
) -> tuple[list[ContextItem], list[Omission]]:
    """Rank what bears on the targets and the task, and make items of the strong and the required."""
    now, relevance = datetime.now(UTC), Relevance(index, targets, task, links, since)
    strong = [one for one in relevance.ranked if one.detail]
    bound = _bound(links)  # `choose` makes their items
    records = (one for one in strong if not (one.is_commit or one.source in bound))
    informing = [informing_item(relevance.record(one), one, now) for one in records]
    gaps = []
    if relevance.history:
        informing += commit_items(relevance.history, [one for one in strong if one.is_commit], now)
        gaps = [
            Omission(path, _LACKS, "history", _LACKS, cause="unreadable")
            for path in relevance.history.lacking
        ]
    items, omitted = choose(links, index.standing(), named, relevance.ranked, informing, now)
    return items, omitted + gaps


def find_record(workspace: Workspace, reference: str, base: str | None = None) -> Record:
    """The working tree's record of this name, or else base's."""
    try:
        return workspace.index.get(reference)
    except NotFound as error:
        if workspace.repository and not error.candidates:
            upstream = workspace.upstream(workspace.repository)
            if span := upstream.range(base):
                with suppress(NotFound):
                    return upstream.at(span.base).get(reference)
        raise


def _add_change(workspace: Workspace, request: PacketRequest, targets: Targets) -> Since:
    """Add the places of the change that the gate would judge."""
    from contextgate.git.diff import Diff

    if not (repository := workspace.repository):
        raise CannotTell(f"{workspace.root} is not a git clone, so it has no change.", "Name the places.")
    span = find_range(repository, request.base or None, request.at, staged=False)
    files = Diff(repository, span.fork, span.head).files
    targets.add_change(files)
    return Since(span.fork, {file.path: file.old_path for file in files if file.old_path})


def _add_binding_at_base(workspace: Workspace, request: PacketRequest, links: dict[str, list[Link]]) -> None:
    """The gate takes its obligations from base, which a branch may be behind.

    A packet at a commit holds nothing from later, unless it is given a base.
    """
    if request.base is False or not workspace.repository or (request.at and not request.base):
        return
    upstream, paths = workspace.upstream(workspace.repository), sorted(links)
    if request.at:
        span = find_range(workspace.repository, request.base, request.at, staged=False)
        binding = upstream.links(upstream.at(span.base), span, paths)
    else:
        binding = upstream.binding(paths, request.base)
    bound = _bound(links)
    for path, found in binding.items():
        links[path] = [*(link for link in found if link.record.id not in bound), *links[path]]


def _bound(links: Mapping[str, Sequence[Link]]) -> set[str]:
    return {link.record.id for found in links.values() for link in found if link.binding}


def _unreadable(index: Index) -> Iterable[Omission]:
    for problem in index.problems():
        logger.warning("A record was left out. %s", problem.message)
        yield Omission(problem.file, f"unreadable: {problem.message}", "decision", cause="unreadable")
