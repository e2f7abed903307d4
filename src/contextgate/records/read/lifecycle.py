"""Settles a record's status, successors and predecessors, from all the places where it may state them.

Of several dated statuses the latest counts. "Accepted, and proposed to be superseded" is accepted, "Not
implemented" and "Planned" are proposed, and an incident that is "open" is accepted.

A successor is named in the status, under a label such as "Superseded by", or in a notice at the top or
among the record's links. Or else it names the older record: in its status, under "Supersedes", or in the
first paragraph of its Context. A claim to replace only a part retires nothing.
"""

import re
from typing import Any, NamedTuple

from contextgate.models import Kind, Status
from contextgate.records.read import header, succession
from contextgate.records.read.front_matter import flatten
from contextgate.records.read.markup import Document
from contextgate.records.read.status import is_superseded_in_part, read_status, status_of_folder


class Lifecycle(NamedTuple):
    status: Status
    successors: list[str]
    successor_title: str
    is_partly_superseded: bool
    predecessors: list[str]


def read_lifecycle(
    stated: dict[str, Any], fields: dict[str, str], document: Document, file: str, kind: Kind
) -> Lifecycle:
    """Combine what the front matter has `stated` with the `fields` and the notices in the text.

    The front matter's status counts before the text's, but either may name a successor.
    """
    fields = {key: document.with_plain_links(value) for key, value in fields.items()}
    statements = [text for text in (_lines(stated.get("status")), fields.get("status")) if text]
    status = read_status(statements[0], kind) if statements else status_of_folder(file)
    said = "\n\n".join(statements)
    notices = document.with_plain_links(
        f"{header.opening_of(document)[:2000]}\n\n{header.cross_references(document)}"
    )
    notices = re.sub(r"~~[^~\n]*~~", "", notices)
    successors = _references(stated, fields, "supersededby")
    if status == "superseded":
        retiring = "\n".join(text for text in statements if read_status(text) == "superseded")
        successors += (
            succession.successors_in(said)
            or succession.announced_in(notices)
            or succession.successors_in(document.with_plain_links(document.prose))
            or succession.names_in(retiring)
        )
    elif status == "deprecated":
        successors += succession.replacements_in(said) or succession.announced_in(notices)
    elif status in ("accepted", "unknown"):
        successors += succession.announced_in(f"{said}\n\n{notices}")
        status = "superseded" if successors else status
    claims = f"{document.with_plain_links(header.top_of_context(document))}\n\n{notices}"
    predecessors = _references(stated, fields, "supersedes") + succession.predecessors_in(said)
    return Lifecycle(
        status,
        list(dict.fromkeys(successors)),
        succession.successor_title_in(said) if status == "superseded" else "",
        status == "superseded" and is_superseded_in_part(said),
        list(dict.fromkeys(predecessors + succession.claimed_in(claims))),
    )


def _lines(value: Any) -> str:
    """A status in front matter as text. A history of them has a line for each step, with its date."""
    if isinstance(value, dict) and any(key[:1].isdigit() for key in value):
        return "\n".join(f"- {day} {' '.join(flatten(step))}" for day, step in value.items())
    if isinstance(value, list):
        return "\n".join("- " + _lines(step).replace("\n", " ") for step in value)
    return "\n".join(flatten(value))


def _references(stated: dict[str, Any], fields: dict[str, str], key: str) -> list[str]:
    """The records named under a key. In front matter, a value with no link or comma is one reference."""
    if key not in stated and key not in fields:
        return []
    written = fields.get(key, "")
    is_partial = key == "supersedes" and succession.names_a_part(written.strip("*_ ").partition("\n")[0])
    read = succession.listed_in if key == "supersedes" else succession.references_in
    found = [] if is_partial else read(written)
    for value in flatten(stated.get(key)):
        if value.lower().strip("-— ") not in ("", "none", "n/a", "na", "tbd"):
            found += (succession.references_in(value) if re.search(r"[\[,(]", value) else []) or [value]
    return found
