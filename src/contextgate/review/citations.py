"""Which records bind a change, and whether its author read them."""

import shlex
import string
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from contextgate.errors import InvalidInput, NotFound
from contextgate.models import Evidence, Finding, Link, Record, receipt_for
from contextgate.text import one_line


class Records(Protocol):
    """What the gate asks of an index."""

    @property
    def root(self) -> Path: ...

    def get(self, reference: str) -> Record: ...

    def links_for(self, paths: Iterable[str]) -> Mapping[str, Sequence[Link]]: ...


@dataclass(frozen=True, slots=True)
class Obligation:
    """A record that binds `paths` of the change. `reason` says why it binds the first."""

    record: Record
    paths: list[str]
    reason: str


@dataclass(frozen=True, slots=True)
class Citation:
    """One entry as its author wrote it, with the record as each index has it."""

    text: str
    versions: tuple[Record, ...]
    digest: str | None = None
    candidates: tuple[str, ...] = ()

    @property
    def is_current(self) -> bool:
        return any(receipt_for(record) == f"{record.id}@{self.digest}" for record in self.versions)

    def names(self, record: Record) -> bool:
        return any(version.id == record.id for version in self.versions)


def obligations(links: Mapping[str, Sequence[Link]]) -> list[Obligation]:
    found: dict[str, Obligation] = {}
    for path in sorted(links):
        for link in links[path]:
            if link.binding:
                paths = found.setdefault(link.record.id, Obligation(link.record, [], link.reason)).paths
                if path not in paths[-1:]:
                    paths.append(path)
    return [found[id] for id in sorted(found)]


def cite(text: str, indexes: Iterable[Records]) -> Citation:
    """Look up a reference or a receipt. Later indexes are asked only until one has that very version."""
    text = text.strip()
    reference, at, digest = text.rpartition("@")
    is_receipt = bool(reference and at) and all(digit in string.hexdigits for digit in digest)
    reference, wanted = (reference, digest.lower()) if is_receipt else (text, None)
    citation = Citation(text, (), wanted)
    for index in indexes:
        try:
            citation = Citation(text, (*citation.versions, index.get(reference)), wanted)
        except (NotFound, InvalidInput) as error:
            candidates = citation.candidates or getattr(error, "candidates", ())
            citation = Citation(text, citation.versions, wanted, candidates)
        if citation.is_current:
            break
    return citation


def citation_faults(citations: Iterable[Citation]) -> Iterator[Finding]:
    """`unknown_record` and `stale_receipt`. An old receipt is forgiven beside a current one."""
    by_text = {citation.text: citation for citation in citations}
    fresh = {record.id for cited in by_text.values() if cited.is_current for record in cited.versions}
    for text, citation in sorted(by_text.items()):
        if not citation.versions:
            shown = one_line(text if citation.digest is None else text.rpartition("@")[0], 120)
            if citation.candidates:
                cause = f"names no single record. It could be {', '.join(citation.candidates[:6])}: cite one."
            else:
                cause = "is cited, but is not a record. Correct or remove it; see `contextgate records`."
            yield Finding("unknown_record", "error", f"`{shown}` {cause}", shown)
        elif citation.digest is not None and (record := citation.versions[0]).id not in fresh:
            fresh.add(record.id)
            message = (
                f"The receipt for {record.id} does not match its text: the record has changed since it was "
                f"read, or the receipt was miscopied. {how_to_read(record)} and cite the new receipt."
            )
            yield Finding("stale_receipt", "error", message, record.id, record.file)


def unmet(
    required: Iterable[Obligation],
    citations: Sequence[Citation],
    evidence: Evidence = "cited",
    delivered: Sequence[Citation] = (),
) -> Iterator[Finding]:
    """`not_consulted` and `not_delivered`. A known delivery is as good as a receipt."""
    for obligation in required:
        record, path = obligation.record, obligation.paths[0]
        cited = [citation for citation in citations if citation.names(record)]
        deliveries = [delivery for delivery in delivered if delivery.names(record)]
        if not cited:
            wanted = "it" if evidence == "cited" else "its receipt"
            message = (
                f'{record.id} "{one_line(record.title, 100)}" binds {some(obligation.paths)} '
                f"({one_line(obligation.reason).rstrip('.')}). {how_to_read(record)} and cite {wanted}."
            )
            yield Finding("not_consulted", "error", message, record.id, path)
        elif evidence == "cited" or any(delivery.is_current for delivery in deliveries):
            continue
        elif evidence == "logged" and deliveries:
            message = f"{record.id} has changed since it was delivered. Build a new packet for {path}."
            yield Finding("stale_receipt", "error", message, record.id, path)
        elif evidence == "logged":
            message = (
                f"{record.id} is cited, but no logged packet of this work delivered it. "
                f"Build a packet for {path}, read it, and give its id as `packet_id`."
            )
            yield Finding("not_delivered", "error", message, record.id, path)
        elif all(citation.digest is None for citation in cited):
            message = (
                f"{record.id} is cited without its receipt. "
                f"{how_to_read(record)} and cite the receipt that is printed with it."
            )
            yield Finding("not_delivered", "error", message, record.id, path)


def how_to_read(record: Record) -> str:
    return f"Read it with `contextgate show {shlex.quote(record.id)}`"


def some(names: Collection[str], shown: int = 2) -> str:
    """A few of the names, and how many more there are."""
    first = ", ".join(one_line(name) for name in list(names)[:shown])
    return first if len(names) <= shown else f"{first} and {len(names) - shown:,} more"
