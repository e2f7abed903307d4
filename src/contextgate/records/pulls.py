"""Writes pull-request threads as records.

A merged one is accepted, one closed unmerged is rejected, and an open one is proposed. A rejection's
rationale is its last three remarks, always with the last by a member of the project. Hidden comments and
those of bots are dropped.
"""

import hashlib
import re
from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import Literal, NamedTuple

from contextgate.models import Status
from contextgate.records.github import Pull, read_pulls
from contextgate.records.read.markup import Document, plain
from contextgate.records.read.sections import slug
from contextgate.records.writing import compose, save
from contextgate.text import decode, one_line

MAX_FILES = 300
MAX_REMARKS = 100
MAX_REMARK = 4000

_STATES: dict[str, tuple[Status, str]] = {
    "merged": ("accepted", "Merged"),
    "closed": ("rejected", "Closed without merging"),
    "open": ("proposed", "Still open"),
}
_STAMP = re.compile(r"^imported: .*\n", re.MULTILINE)
_BYLINE = re.compile(r"^[\w\[\]/-]+, [\d-]*:$", re.MULTILINE)
_SOURCE = re.compile(r'^source: "(.*)"$', re.MULTILINE)


class Imported(NamedTuple):
    """`warning` says what the export seems to lack."""

    file: str
    outcome: Literal["created", "updated", "unchanged", "kept"]
    warning: str = ""


def import_pulls(root: Path, texts: Mapping[str, str]) -> list[Imported]:
    """Write a record for each pull request, or none unless all the input can be read.

    `texts` maps each input's name to its JSON.
    """
    return [_write_pull(root, pull)._replace(warning=pull.warning) for pull in read_pulls(texts)]


def _write_pull(root: Path, pull: Pull) -> Imported:
    """Save the record. It replaces an earlier import only if that is unedited and the thread has moved on."""
    record_id = f"PR-{pull.number}"
    file, text = _render(root, pull, record_id)
    old = _read(root, file)
    source = _SOURCE.search(old or "")
    if source and pull.url and source[1] != pull.url:  # the same number in another repository
        file, text = _render(root, pull, f"{slug(' '.join(pull.url.split('/')[-4:-2]))}-{record_id}")
        old = _read(root, file)
    if old == text:
        return Imported(file, "unchanged")
    if old is not None:
        has_moved_on = not _holds_more(old, text, pull) or f"\nstatus: {_STATES[pull.state][0]}\n" not in old
        if not has_moved_on or old != _stamped(_STAMP.sub("", old, count=1)):
            return Imported(file, "kept")
    save(root, file, text, replace=old is not None)
    return Imported(file, "created" if old is None else "updated")


def _holds_more(old: str, new: str, pull: Pull) -> bool:
    """Whether an earlier import has a remark or a section that this export lacks, and not by choice."""
    remarks = Counter(f"{remark.author}, {remark.at[:10]}:" for remark in (*pull.remarks, *pull.left_out))
    has_more_files = old.count("\n- `") > new.count("\n- `") and (pull.warning or not pull.files)
    has_description = "\n## Description\n" in old and not pull.description
    return bool(Counter(_BYLINE.findall(old)) - remarks or has_more_files or has_description)


def _read(root: Path, file: str) -> str | None:
    return decode((root / file).read_bytes(), file) if (root / file).is_file() else None


def _render(root: Path, pull: Pull, record_id: str) -> tuple[str, str]:
    status, outcome = _STATES[pull.state]
    # The last words on a thread that was closed are the likeliest to say why.
    worded = [remark for remark in pull.remarks if len(_excerpt(remark.text)) > 12] or pull.remarks
    last = worded[-3:][::-1]
    insiders = [remark for remark in worded if remark.author in pull.insiders]
    if pull.state == "closed" and insiders and insiders[-1] not in last:  # others talked on after it
        last = [insiders[-1], *last[:2]]
    closing = [f"{remark.author}: {_excerpt(remark.text)}" for remark in last]
    sections = {
        "Decision": f"{outcome}: {pull.title.rstrip('.')}. {_excerpt(pull.description)}",
        "Rationale" if pull.state == "closed" else "Latest remarks": "\n\n".join(closing),
        # Mentions and not `paths`, so that the caps hold however many threads are imported.
        "Files changed": "\n".join(f"- `{file}`" for file in pull.files[:MAX_FILES]),
        "Description": _quoted(pull.description),
        "Discussion": "\n\n".join(
            f"{remark.author}, {remark.at[:10]}:\n\n{remark.place}{_quoted(remark.text)}"
            for remark in pull.remarks[-MAX_REMARKS:]
        ),
    }
    file, text = compose(
        root,
        kind="decision",
        title=pull.title,
        body="\n\n".join(f"## {heading}\n\n{body.strip()}" for heading, body in sections.items() if body),
        name=f"pulls/{record_id.lower()}",
        fields={"id": record_id, "status": status, "date": pull.date, "source": pull.url},
    )
    return file, _stamped(text)


def _stamped(text: str) -> str:
    return text.replace("\n---\n", f"\nimported: {hashlib.sha256(text.encode()).hexdigest()[:12]}\n---\n", 1)


def _excerpt(text: str) -> str:
    bodies = "\n".join(section.body for section in Document(text[:MAX_REMARK], "").sections)
    own_words = (line for line in bodies.split("\n") if not re.match(r"\s*(>|[-*] \[[ xX]\])", line))
    return one_line(plain(" ".join(own_words)), 600)


def _quoted(text: str) -> str:
    cut = text.strip()[:MAX_REMARK] + ("…" if len(text.strip()) > MAX_REMARK else "")
    return "\n".join(f"> {line}".rstrip() for line in cut.splitlines())
