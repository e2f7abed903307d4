"""Gathers what a reviewer needs beside each finding: what was decided, and the commits behind the lines."""

from collections import Counter
from collections.abc import Sequence
from urllib.parse import quote

from contextgate.gate.change import Change
from contextgate.gate.reports import Background, Origin
from contextgate.git.base import web_url
from contextgate.history.authors import authors
from contextgate.history.messages import reason
from contextgate.history.store import Store
from contextgate.models import FileChange, Finding, Record
from contextgate.text import one_line

MAX_FINDINGS = 30
MAX_COMMITS = 2
MAX_BLAMED_LINES = 30


def backgrounds(change: Change, findings: Sequence[Finding]) -> dict[Finding, Background]:
    """The background of each of the first findings."""
    site = _Site(web_url(change.repository))
    files = {file.path: file for file in change.files}
    found = {}
    for finding in findings[:MAX_FINDINGS]:
        file = files.get(finding.path or "")
        record = next(iter(change.cite(finding.record).versions), None) if finding.record else None
        commits = _commits_behind(change, file, finding.line, site) if file and finding.line else []
        is_there = file and change.range.head and file.status != "deleted"
        found[finding] = Background(
            url=site.file(change.range.tip, finding.path or "", finding.line) if is_there else "",
            decision=_decision(change, record, site) if record else None,
            commits=[commit for commit in commits if commit.id != finding.record],
        )
    return found


class _Site:
    """Makes links into the repository's pages. Without those, a file's link is its path."""

    def __init__(self, url: str | None) -> None:
        self._url = url

    def file(self, commit: str, path: str, line: int | None) -> str:
        place = quote(path, errors="surrogateescape") + (f"#L{line}" if line else "")
        return f"{self._url}/blob/{commit}/{place}" if self._url else place

    def commit(self, sha: str) -> str:
        return f"{self._url}/commit/{sha}" if self._url else ""


def _decision(change: Change, record: Record, site: _Site) -> Origin:
    if record.kind == "history":  # the finding quotes its reason
        return Origin(record.id, "", site.commit(record.id.removeprefix("commit:")))
    is_ours = record.file in change.files_at_base
    url = site.file(change.range.base, record.file or "", record.line if record.anchor else None)
    return Origin(record.id, one_line(record.summary, 1200), url if is_ours else "")


def _commits_behind(change: Change, file: FileChange, line: int, site: _Site) -> list[Origin]:
    """The commits that wrote most of what the change replaces at a line, or else the line above it."""
    store = change.base.ask(lambda snapshot: snapshot.history and snapshot.history.store)
    old = _old_lines(file, line)
    if not (store and old):
        return []
    at_fork = Store(store.repository, store.cache, change.range.fork)
    runs, _ = authors(at_fork, file.old_path or file.path, old, [(old[0], old[-1])])
    shares = Counter(run.sha for run in runs for _ in range(run.length))
    commits = {commit.sha: commit for commit in store.commits(shares)}
    return [
        Origin(
            one.id,
            f"{one.date:%Y-%m-%d} {one_line(one.subject)}\n{reason(one.message, 400)}".strip(),
            site.commit(sha),
        )
        for sha, _ in shares.most_common(MAX_COMMITS)
        if (one := commits.get(sha))
    ]


def _old_lines(file: FileChange, line: int) -> list[int]:
    shift = 0
    for hunk in file.hunks() if file.status != "added" else ():
        last = hunk.added[-1].number if hunk.added else file.position_after(hunk.removed[0].number)
        if last >= line:
            if hunk.removed:
                return [one.number for one in hunk.removed[:MAX_BLAMED_LINES]]
            return [max(1, hunk.added[0].number - shift - 1)]
        shift += len(hunk.added) - len(hunk.removed)
    return []
