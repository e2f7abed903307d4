"""Finds records by their words. Each version of a record is indexed once, when a search first needs it."""

import sqlite3
from collections import Counter, defaultdict
from collections.abc import Mapping
from typing import Any, NamedTuple

from contextgate.cache import Cache, select_in
from contextgate.records.snapshot import Snapshot
from contextgate.search import Corpus, Hit

MAX_TITLES = 30  # a word that more titles have tells none apart

_BATCH = 500
_KEPT_WORDS = 2000
_KEYS = "CREATE TABLE IF NOT EXISTS record_keys (doc INTEGER PRIMARY KEY, key UNIQUE);"
_TEXTS, _TITLES = Corpus("record", typical=5000), Corpus("title", typical=50)


class _Documents(NamedTuple):
    """Which record of a catalog each document is. The numbers hold for one connection."""

    db: sqlite3.Connection
    digest: str
    positions: dict[int, int]
    common: set[str]  # words that are in too many titles
    postings: dict[str, list[Any]]  # of the words that were last looked for


class RecordSearch:
    def __init__(self, cache: Cache, tenant: str = "") -> None:
        self._cache, self._tenant = cache, tenant
        self._latest: dict[Corpus, _Documents] = {}

    def find(self, snapshot: Snapshot, words: Mapping[str, float], *, titles_only: bool) -> dict[int, Hit]:
        """The records that hold one of the words, by position.

        A search of titles reads no file, and passes over a word that very many of them have.
        """
        corpus = _TITLES if titles_only else _TEXTS

        def search(db: sqlite3.Connection) -> dict[int, Hit]:
            known = self._latest.get(corpus)
            if known is None or (known.db, known.digest) != (db, snapshot.catalog.digest):
                known = _Documents(db, snapshot.catalog.digest, _indexed(db, corpus, snapshot), set(), {})
                self._latest[corpus] = known
            rare = {word: weight for word, weight in words.items() if word not in known.common}
            positions = known.positions
            if not titles_only or len(known.postings) > _KEPT_WORDS:
                known.postings.clear()
            hits = corpus.search(
                db, rare, positions.__contains__, len(positions), self._tenant, known.postings
            )
            counts = Counter(word for hit in hits.values() for word in hit.words) if titles_only else {}
            if common := {word for word, count in counts.items() if count > MAX_TITLES}:
                known.common.update(common)
                return search(db)
            return {positions[doc]: hit for doc, hit in hits.items()}

        return self._cache.run(search, _KEYS + corpus.schema) if words and snapshot.catalog.entries else {}


def _indexed(db: sqlite3.Connection, corpus: Corpus, snapshot: Snapshot) -> dict[int, int]:
    """Index the records that are new. Gives each record's position by its document's number."""
    catalog, is_whole = snapshot.catalog, corpus is _TEXTS
    keys = {
        ascii((is_whole, entry.key, entry.tenant, entry.checksum or entry.version)): position
        for position, entry in enumerate(catalog.entries)
    }
    query = "SELECT key, doc FROM record_keys WHERE key IN ({})"
    docs = dict(select_in(db, query, keys))
    missing = [key for key in keys if key not in docs]
    for start in range(0, len(missing), _BATCH):
        batch = missing[start : start + _BATCH]
        bodies = snapshot.texts([keys[key] for key in batch]) if is_whole else [""] * len(batch)
        with db:
            rows = defaultdict(list)
            for key, body in zip(batch, bodies, strict=True):
                added = db.execute("INSERT OR IGNORE INTO record_keys (key) VALUES (?)", (key,))
                if added.rowcount and added.lastrowid:  # or else another process has just indexed it
                    entry = catalog.entries[keys[key]]
                    rows[entry.tenant].append((added.lastrowid, f"{entry.title} {entry.description}", body))
            for tenant, texts in rows.items():
                corpus.add(db, texts, tenant)
        docs.update(select_in(db, query, batch))
    return {doc: keys[key] for key, doc in docs.items()}
