"""What base asks of a branch. A branch that is behind, or that has deleted a record, does not hold it all."""

from collections.abc import Sequence

from contextgate.errors import CannotTell, GitError, NotFound
from contextgate.git.diff import moves
from contextgate.git.repository import Repository
from contextgate.models import Link, Record
from contextgate.records import Index
from contextgate.workflow.base import Range, find_range
from contextgate.workflow.workspace import Workspace


def links_at(base: Index, repository: Repository, span: Range, paths: Sequence[str]) -> dict[str, list[Link]]:
    """What binds a branch's paths at base, though base may have moved the files since the branch began."""
    moved = moves(repository, span.fork, span.base) if paths and span.fork != span.base else {}
    links = base.links_for({*paths, *(moved[path] for path in paths if path in moved)}, informing=False)
    return {path: [*links.get(path, ()), *links.get(moved.get(path, ""), ())] for path in paths}


def binding_at_base(
    workspace: Workspace, paths: Sequence[str], base: str | None = None
) -> dict[str, list[Link]]:
    """The links that the gate will enforce for these paths; none if the working tree's own are the same."""
    span = _range(workspace, base) if paths else None
    if not span or not workspace.repository or (span.base == span.tip and not workspace.index.dirty):
        return {}
    return links_at(workspace.index.at(span.base), workspace.repository, span, paths)


def record_at_base(workspace: Workspace, reference: str, base: str | None = None) -> Record:
    if span := _range(workspace, base):
        return workspace.index.at(span.base).get(reference)
    raise NotFound(f"There is no record {reference!r:.80}.", "See `contextgate records`.")


def _range(workspace: Workspace, base: str | None) -> Range | None:
    """A base that was asked for must exist. Otherwise, having none is no fault."""
    try:
        return find_range(workspace.repository, base, None, staged=False) if workspace.repository else None
    except (CannotTell, GitError):
        if base is not None:
            raise
        return None
