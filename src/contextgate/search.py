"""Full-text search: BM25 over words that SQLite's FTS5 splits, stems and keeps in the cache.

FTS5's own `bm25()` counts every text in the table, and the cache holds other branches and later commits
too. So the score is worked out here, from the texts that the asker can see and from nothing else.
"""

import math
import re
import sqlite3
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from itertools import islice
from typing import Any, NamedTuple

from contextgate.memo import Memo

MAX_QUERY = 4000  # characters that are read
MAX_TERMS = 60
MAX_TEXT = 50_000  # characters of one text that are indexed
TITLE_WEIGHT = 3

_K1, _B = 1.2, 0.75  # BM25's usual constants
_OPTIONS = "tokenize='porter unicode61 remove_diacritics 2', content='', columnsize=0"
_HUMP = re.compile(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})")
_CAMEL_CASE = re.compile(r"\b[A-Za-z][a-z0-9]*+[A-Z]\w*")
_UNSPACED = re.compile(
    r"[\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af]+"
)  # Thai, Japanese, Chinese...
_WORD = re.compile(r"[^\W_]{2,}")
_STOP_WORDS = frozenset(
    """about after all also an and any are as at be been before being but by can could did do does doing don
    for from get had has have how if in into is it its just let may me more my no not of on only or other our
    out please should so some such than that the their them then there these they this those to too up us use
    used using very was we were what when where which while who why will with would you your""".split()  # noqa: SIM905
)
# Nearly every task and path has one of these. Among few records, no count would show that.
COMMON_WORDS = frozenset(
    """add adds added allow app bug change changes code error file files fix fixes fixed handle index internal
    issue lib main make new now pkg project remove run src support update work""".split()  # noqa: SIM905
)
_stems_of: Memo[str, list[str]] = Memo(5000)


class Hit(NamedTuple):
    """How well a text matches: a `score` of 1 is one word that no other text has, in a text's title."""

    score: float
    words: tuple[str, ...]  # those of the query that it holds, the rarest first
    is_stressed: bool  # one of them comes as often as a title counts, and in a long text more often

    def is_in(self, title: str) -> bool:
        """Whether the start of one of the words is in a title."""
        starts = (rf"\b{word[:5]}" if word.isascii() else re.escape(word[:5]) for word in self.words)
        return any(re.search(start, _spaced(title).lower()) for start in starts)


class Corpus:
    """Texts with a title, each known by a number. `typical` is the usual length of one, in characters."""

    def __init__(self, name: str, typical: int) -> None:
        self._name = name
        self._typical = typical
        self.schema = f"""
        CREATE VIRTUAL TABLE IF NOT EXISTS {name}_text USING fts5(title, body, {_OPTIONS});
        CREATE VIRTUAL TABLE IF NOT EXISTS {name}_terms USING fts5vocab({name}_text, instance);
        CREATE TABLE IF NOT EXISTS {name}_lengths (doc INTEGER PRIMARY KEY, length);
        CREATE TABLE IF NOT EXISTS {name}_owned (
            owner, term, doc, count, PRIMARY KEY (owner, term, doc)) WITHOUT ROWID;
        CREATE VIRTUAL TABLE IF NOT EXISTS temp.query USING fts5(word, {_OPTIONS});
        CREATE VIRTUAL TABLE IF NOT EXISTS temp.query_terms USING fts5vocab(temp, query, instance);
        """

    def add(self, db: sqlite3.Connection, texts: Iterable[tuple[int, str, str]], owner: str = "") -> None:
        """Index each number's title and body. An `owner`'s are kept apart, and cost other askers nothing."""
        spaced = ((doc, _spaced(title), _spaced(body[:MAX_TEXT])) for doc, title, body in texts)
        while rows := list(islice(spaced, 1000)):
            if owner:
                self._add_owned(db, rows, owner)
            else:
                db.executemany(f"INSERT INTO {self._name}_text (rowid, title, body) VALUES (?, ?, ?)", rows)
            lengths = ((doc, len(title) + len(body)) for doc, title, body in rows)
            db.executemany(f"INSERT INTO {self._name}_lengths VALUES (?, ?)", lengths)

    def _add_owned(self, db: sqlite3.Connection, rows: list[tuple[int, str, str]], owner: str) -> None:
        """FTS5 cannot give the texts of one owner alone, so it only splits and stems these."""
        _split(
            db,
            [
                (2 * doc + is_title, text)
                for doc, *texts in rows
                for is_title, text in zip((1, 0), texts, strict=True)
            ],
        )
        db.execute(
            f"""INSERT INTO {self._name}_owned
                SELECT ?, term, doc / 2, sum(CASE doc % 2 WHEN 1 THEN {TITLE_WEIGHT} ELSE 1 END)
                FROM query_terms GROUP BY 2, 3""",
            (owner,),
        )

    def last(self, db: sqlite3.Connection) -> int:
        """The highest number that is indexed."""
        return int(db.execute(f"SELECT coalesce(max(doc), 0) FROM {self._name}_lengths").fetchone()[0])

    def search(
        self,
        db: sqlite3.Connection,
        words: Mapping[str, float],
        is_visible: Callable[[int], object],
        total: int,
        owner: str = "",
        known: dict[str, list[Any]] | None = None,
    ) -> dict[int, Hit]:
        """Every visible text that holds one of the weighted words. `total` counts the visible texts.

        `known` keeps what was read for each stem, for an asker who goes on seeing the same texts.
        """
        query = f"""
            SELECT doc, count, length FROM {self._name}_lengths JOIN (
                SELECT doc, sum(CASE col WHEN 'title' THEN {TITLE_WEIGHT} ELSE 1 END) AS count
                FROM {self._name}_terms WHERE term = :term GROUP BY doc) USING (doc)
            UNION ALL
            SELECT doc, count, length FROM {self._name}_owned JOIN {self._name}_lengths USING (doc)
            WHERE owner = :owner AND term = :term"""
        known, postings = {} if known is None else known, {}
        for stem, word in _stems(db, words).items():
            if stem not in known:
                known[stem] = [
                    row for row in db.execute(query, {"term": stem, "owner": owner}) if is_visible(row[0])
                ]
            postings[word] = known[stem]
        scores: dict[int, float] = defaultdict(float)
        held, stressing = defaultdict(list), set()
        for word, rows in sorted(postings.items(), key=lambda pair: (len(pair[1]), pair[0])):
            weight = words[word] * _rarity(len(rows), total) / _rarity(1, total) * (1 + _K1 / TITLE_WEIGHT)
            for doc, count, length in rows:
                scores[doc] += weight * count / (count + _K1 * (1 - _B + _B * length / self._typical))
                held[doc].append(word)
                if count >= TITLE_WEIGHT * max(length / self._typical, 1):
                    stressing.add(doc)
        return {doc: Hit(score, tuple(held[doc]), doc in stressing) for doc, score in scores.items()}


def words_in(text: str, *, whole: bool = False) -> list[str]:
    """The distinct words of a query that are worth looking for. With `whole`, names stay as written."""
    start = text[:MAX_QUERY]
    found = dict.fromkeys(re.findall(r"\w{3,}", start) if whole else _WORD.findall(_spaced(start).lower()))
    return [word for word in found if word.lower() not in _STOP_WORDS][:MAX_TERMS]


def quoted(hit: Hit) -> str:
    """The rarest words of a hit, for the reason of an item."""
    return ", ".join(f"'{word}'" for word in hit.words[:3])


def _rarity(holding: int, total: int) -> float:
    return math.log(1 + (max(total - holding, 0) + 0.5) / (holding + 0.5))


def _stems(db: sqlite3.Connection, words: Iterable[str]) -> dict[str, str]:
    """Each stem as FTS5 makes it, with the first word that has it."""
    known = {word: _stems_of.get(word) for word in words}
    if new := [word for word, stems in known.items() if stems is None]:
        _split(db, enumerate(new))
        found = db.execute("SELECT doc, term FROM query_terms").fetchall()
        for number, word in enumerate(new):
            known[word] = _stems_of.keep(word, [stem for doc, stem in found if doc == number])
    first = {stem: word for word in reversed(known) for stem in known[word] or ()}
    return dict(sorted(first.items()))


def _split(db: sqlite3.Connection, texts: Iterable[tuple[int, str]]) -> None:
    """Fill `query_terms` with the stems of these numbered texts."""
    db.execute("INSERT INTO query (query) VALUES ('delete-all')")
    db.executemany("INSERT INTO query (rowid, word) VALUES (?, ?)", texts)


def _spaced(text: str) -> str:
    """The text with the parts of each camelCase name beside it, and unspaced scripts as pairs of letters."""
    text = _CAMEL_CASE.sub(lambda name: f"{name[0]} {_HUMP.sub(' ', name[0])}", text)
    if text.isascii():
        return text
    text = text.encode(errors="replace").decode()  # SQLite takes no lone surrogate
    return _UNSPACED.sub(lambda run: f" {' '.join(map(str.__add__, run[0], run[0][1:])) or run[0]} ", text)
