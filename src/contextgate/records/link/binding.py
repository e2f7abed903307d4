"""Decides which candidates bind: by the record's kind and status, the sort of file, and the two caps.

A superseded record goes on binding while it has no successor or only a proposed one, or if it is only
partly superseded. One "deprecated in favour of" another hands its links on too. A record can supersede only
one of its own kind, and decisions and incidents count as one kind.

Mentions and citations never bind a manifest, a lock file or prose. Nor do a command's arguments, bare file
names in code blocks, or URLs of other repositories. Under the caps citations rank first, then files before
folders, records that name few paths, and newer records. Imported threads rank last.
"""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from contextgate.paths import is_lock_file, is_manifest, is_prose
from contextgate.records.catalog import Catalog
from contextgate.records.link.candidates import Candidate

PER_FILE = 5
PER_CHANGE = 10

_ORDER = ("declared", "citation", "mention", "symbol", "commit", "folder")


def needs_declaration(path: str) -> bool:
    """Whether only a declaration can bind the file."""
    return is_manifest(path) or is_lock_file(path) or is_prose(path)


class Binding:
    """Takes `may_bind` from the candidates that cannot bind. Those that keep it past both caps do."""

    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog

    def binds(self, record: int) -> bool:
        """Whether the record is in force. A superseded one is, until a successor takes over all of it."""
        entry = self._catalog.entries[record]
        if entry.kind not in ("decision", "incident") or entry.status in ("proposed", "deprecated"):
            return False
        return entry.is_partly_superseded or self.heir(record) is None

    def heir(self, record: int) -> int | None:
        """The last successor that is more than an idea."""
        heirs = self._catalog.successor_chain(record)
        settled = [
            heir for heir in heirs if self._catalog.entries[heir].status not in ("proposed", "rejected")
        ]
        return settled[-1] if settled else None

    def handed_on(self, candidates: Iterable[Candidate]) -> Iterator[Candidate]:
        """The candidates, and a copy of each for its record's successors."""
        for one in candidates:
            yield one
            heirs = self._catalog.successor_chain(one.record)
            for heir in {*heirs[-1:], self.heir(one.record)} if heirs else ():
                if heir is not None:
                    reason = f"supersedes {self._catalog.ids[one.record]}, which {one.reason}"
                    yield one._replace(record=heir, reason=reason)

    def eligible(self, path: str, candidates: Iterable[Candidate]) -> list[Candidate]:
        """Each record's best candidate of each kind to a file, the most specific first, before any cap."""
        infers = not needs_declaration(path)
        best: dict[tuple[int, str], Candidate] = {}
        for one in sorted(self.handed_on(candidates), key=self.rank):
            may_bind = one.may_bind and self.binds(one.record) and (one.via == "declared" or infers)
            best.setdefault((one.record, one.via), one._replace(may_bind=may_bind))
        return sorted(best.values(), key=self.rank)

    def for_file(self, eligible: list[Candidate]) -> list[Candidate]:
        return self._capped({"": eligible}, PER_FILE, "one file")[""]

    def for_change(self, by_file: Mapping[str, list[Candidate]]) -> dict[str, list[Candidate]]:
        return self._capped(by_file, PER_CHANGE, "one change")

    def rank(self, one: Candidate) -> tuple[Any, ...]:
        """The key to sort by: narrow candidates first, then records that name few things, then newer ones."""
        entry = self._catalog.entries[one.record]
        named = (entry.mentions.count("/") // 10).bit_length()
        age = -int(entry.date.replace("-", "") or 0)
        return (
            not one.may_bind,
            entry.is_imported,
            _ORDER.index(one.via),
            one.breadth,
            named,
            age,
            one.record,
            one.path,
            len(one.reason),
            one.reason,
        )

    def _capped(
        self, by_file: Mapping[str, list[Candidate]], cap: int, scope: str
    ) -> dict[str, list[Candidate]]:
        binding = sorted(
            (one for candidates in by_file.values() for one in candidates if one.may_bind), key=self.rank
        )
        declared = {one.record for one in binding if one.via == "declared"}
        inferred = list(dict.fromkeys(one.record for one in binding if one.record not in declared))
        over = set(inferred[cap:])
        note = f" (only the {cap} most specific inferred links bind {scope})"

        def demoted(one: Candidate) -> Candidate:
            return (
                one._replace(may_bind=False, reason=one.reason + note)
                if one.may_bind and one.record in over
                else one
            )

        return {path: [demoted(one) for one in candidates] for path, candidates in by_file.items()}
