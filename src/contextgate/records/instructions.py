"""Chooses the sections of agents' instructions that fit a place and a task. They inform, and never bind.

A section fits if it names the path or a folder above it, if its heading has a word of the path or the
file's language, or if it has the task's words. So do the text above a file's first subheading, and a
section that names no other path in a file of a folder above the path, unless the client loads that rule
only on request.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from contextgate.models import Target
from contextgate.ranking import RECORDS, Clue, Offer, Ranked, rank
from contextgate.records.catalog import KEY_PARTS, Catalog, key_for
from contextgate.records.link.places import keys_of
from contextgate.records.read.mentions import unpack
from contextgate.records.read.record import ParsedRecord
from contextgate.records.search import RecordSearch
from contextgate.records.snapshot import Snapshot
from contextgate.records.tree import stem
from contextgate.search import COMMON_WORDS, Hit, quoted, words_in

MAX_SECTIONS = 5
MAX_CHARACTERS = 4000  # of them all; the best one comes however long it is

_LANGUAGES = {
    "py": "python", "ts": "typescript", "tsx": "typescript", "js": "javascript", "jsx": "javascript",
    "rs": "rust", "go": "go", "rb": "ruby", "java": "java", "kt": "kotlin", "swift": "swift", "sql": "sql",
    "css": "css", "sh": "shell", "tf": "terraform", "php": "php",
}  # fmt: skip


def rank_instructions(
    snapshot: Snapshot, search: RecordSearch, targets: Sequence[Target], task: str
) -> list[Ranked]:
    """The sections with a clue in their favour, the best first. Those that fit well enough have a `detail`.

    They are ranked apart from the records, so that neither crowds out the other.
    """
    catalog, paths = snapshot.catalog, sorted({target.path for target in targets})
    sections = _applying(catalog, paths)
    if not sections:
        return []
    # Whoever asks about some lines is past the general advice on the repository and its language.
    is_general = not any(target.lines for target in targets)
    in_task, in_paths = _weighted(task), _weighted(" ".join(map(stem, paths)))
    languages = (_LANGUAGES.get(path.rpartition(".")[2]) for path in paths if is_general)
    in_paths |= dict.fromkeys(filter(None, languages), 1.0)
    lengths = Counter(catalog.entries[position].file for position in sections)
    by_task = search.find(snapshot, in_task, titles_only=False)
    by_paths = search.find(snapshot, in_paths, titles_only=True)
    keys = {path: keys_of(path, KEY_PARTS) for path in paths}
    offers = []
    for position in sections:
        entry = catalog.entries[position]
        may_open = is_general or bool(entry.scope) or (lengths[entry.file] == 1 and not entry.imports)
        clues = [
            *_by_place(snapshot, position, keys, may_open=may_open),
            *_by_task(entry, by_task.get(position), len(in_task) / (3 if is_general else 2)),
        ]
        if hit := by_paths.get(position):
            clues.append(Clue("text", min(0.5 * hit.score, 0.6), f"its heading has {quoted(hit)}"))
        offers += [Offer(catalog.ids[position], False, clues)] if clues else []
    return list(_chosen(rank(offers), snapshot))


def applies_to(entry: ParsedRecord, paths: Sequence[str]) -> bool:
    """Whether a path lies in the folder that the instructions or rules were written for."""
    return not entry.scope or any(path.startswith(entry.scope) for path in paths)


def loaded_by(catalog: Catalog, client: str) -> set[str]:
    """The ids of the instructions and rules that a coding agent reads by itself, in any of their copies."""
    files = {entry.file for entry in (*catalog.entries, *catalog.unused) if client in entry.loaded_by}
    if client == "claude" and not any(file.endswith("CLAUDE.md") for file in files):
        files |= {entry.file for entry in catalog.entries if entry.file.endswith("AGENTS.md")}
    importers = [entry for entry in (*catalog.entries, *catalog.unused) if entry.file in files]
    files.update(file for entry in importers for file in entry.imports if client in ("claude", "gemini"))
    loaded = {
        (entry.scope, entry.checksum) for entry in catalog.entries if entry.file in files and entry.checksum
    }
    return {
        name
        for name, entry in zip(catalog.ids, catalog.entries, strict=True)
        if entry.kind == "note" and (entry.file in files or (entry.scope, entry.checksum) in loaded)
    }


def _applying(catalog: Catalog, paths: Sequence[str]) -> list[int]:
    """The sections in scope, and of those that several files share only the first."""
    copies = defaultdict(list)
    for position in catalog.instructions:
        if applies_to(entry := catalog.entries[position], paths):
            copies[entry.checksum].append(position)
    return [positions[0] for positions in copies.values()]


def _weighted(text: str) -> dict[str, float]:
    return {
        word: 1.0
        for word in words_in(text)
        if word not in COMMON_WORDS and (len(word) > 2 or not word.isascii())
    }


def _by_place(
    snapshot: Snapshot, position: int, keys: dict[str, set[str]], *, may_open: bool
) -> Iterator[Clue]:
    """The clue in a section's naming a path, or else in its file's being about the path's folder."""
    entry, tree = snapshot.catalog.entries[position], snapshot.tree
    mentions = [mention for mention in unpack(entry.mentions) if mention.form != "class"]
    paths = [path for path in keys if applies_to(entry, [path])]
    wanted = set().union(*(keys[path] for path in paths))
    likely = (one for one in mentions if wanted.intersection(map(key_for, one.readings())))
    named = [found for mention in likely for found in snapshot.candidates.settle(position, mention)]
    covering = [
        (one.breadth, path, one.reason)
        for one in named
        for path in paths
        # A folder that holds most of the scope, such as `src/`, tells nothing apart.
        if one.path == path
        or (path.startswith(one.path) and one.breadth <= max(tree.size(entry.scope or "./") / 2, 50))
    ]
    if covering:
        breadth, path, reason = min(covering)
        is_listing = len(mentions) > 12  # a map of the repository names everything
        yield Clue(
            "link", (1.0 if breadth <= 50 else 0.4) / (1 + 1.5 * is_listing), f"about {path}: it {reason}"
        )
    elif paths and entry.loaded_by:  # any other rule is for when it is asked for
        is_about_others = any("/" in mention.text and not mention.weak for mention in mentions)
        if entry.is_opening and may_open:
            yield Clue(
                "link",
                0.7 if entry.scope else 0.5,
                f"it opens the instructions for {entry.scope or 'the repository'}",
            )
        elif entry.scope and not is_about_others:
            yield Clue("link", 0.55, f"it is among the instructions for {entry.scope}")


def _by_task(entry: ParsedRecord, hit: Hit | None, enough: float) -> Iterator[Clue]:
    """The clue in the task's words. Unless one is in the heading, fewer than `enough` are chance."""
    if hit:
        is_chance = not hit.is_in(entry.title) and len(hit.words) < min(enough, 6)
        yield Clue("text", min(0.4 * hit.score, 1.0) / (1 + 4 * is_chance), f"its text has {quoted(hit)}")


def _chosen(ranked: list[Ranked], snapshot: Snapshot) -> Iterator[Ranked]:
    fitting = [one for one in ranked if one.score >= RECORDS[1].evidence][:MAX_SECTIONS]
    texts = snapshot.texts(snapshot.catalog.by_id[one.source] for one in fitting)
    sizes = {one.source: len(text) for one, text in zip(fitting, texts, strict=True)}
    room = MAX_CHARACTERS
    for one in ranked:
        has_room = one.source in sizes and (room == MAX_CHARACTERS or sizes[one.source] <= room)
        room -= sizes[one.source] if has_room else 0
        shortfall = "other sections fit better" if one.score >= RECORDS[1].evidence else "it fits too little"
        yield one._replace(detail="full" if has_room else None, shortfall="" if has_room else shortfall)
