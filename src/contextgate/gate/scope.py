"""Narrows an inferred link from its file to the lines that it is about.

A citation is about the block that it sits in or above. A long record that mentions a long file or a folder
is about what it names there.

A citation above a field or a constant reaches the statements up to the next blank line or comment. One in
the file's header, which ends with its imports, reaches the whole file. Blocks are told by indentation.

A mention in a short record binds the whole file, and the short files of a folder. One in a long record does
if the record names few files, and the file is short or is named in its summary. Otherwise the change must
edit a definition that the record names, or lines that hold two of its identifiers, or bring a word of its
title into the file, or delete the file, or add one to a folder that the title names. A long record binds no
edit to a data or ignore file, nor to the tests in a folder.
"""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence

from contextgate.blocks import Source
from contextgate.definitions import definitions, enclosing
from contextgate.models import FileChange, Line, Link
from contextgate.paths import is_data, is_test

SHORT_RECORD = 2500  # characters; each file that it mentions is its subject
SHORT_FILE = 100  # lines; whoever mentions it means all of it
MAX_PATHS = 5  # a record that names more files lists what was changed
MIN_NAMES = 2  # of the record's, in the changed lines

_CODE_NAME = re.compile(r"(?a)(?<![\w/])[A-Za-z](?:[a-z0-9]++[A-Z][A-Za-z0-9]++|[A-Za-z0-9]*+_\w++)(?!/)")
_CALLED_OR_QUOTED = re.compile(r"(?a)`(?:\w+\.)*(\w+)(?:\([^`]*\))?`")
_PATH = re.compile(r"(?a)(?<![\w./:-])[\w.-]++(?:/[\w.-]++)++")
_TITLE_WORD = re.compile(r"[a-z]{5,}")

Cited = Mapping[str, Sequence[int]]  # the lines that cite each record


def touched_citations(file: FileChange, old: str, new: str, before: Cited, after: Cited) -> dict[str, int]:
    """The records whose citations reach the change, each with the first line of the new text that they reach.

    `before` and `after` are the citations in the `old` and the `new` text.
    """
    start = first_line(file) or 1
    removed, added = _reached(Source(old), before, file.removed), _reached(Source(new), after, file.added)
    found = {name: file.position_after(line) if line else start for name, line in removed}
    return found | {name: line or start for name, line in added}


def touched_mention(link: Link, file: FileChange, old: str) -> int | None:
    """The first line of the new text at which a change meets what a record says of the file, if any.

    `old` is the file's text before the change.
    """
    record, start = link.record, first_line(file) or 1
    is_folder, is_short = link.path.endswith("/"), old.count("\n") <= SHORT_FILE
    if len(record.text) <= SHORT_RECORD:
        is_its_subject = is_short or not is_folder
    elif is_data(file.path) or (is_folder and is_test(file.path)):
        return None
    else:
        is_inventory = len({path for path in _PATH.findall(record.text) if "." in path}) > MAX_PATHS
        is_its_subject = not (is_folder or is_inventory) and (is_short or link.path in record.summary)
    if is_its_subject:
        return start
    title = {word.removesuffix("s") for word in _TITLE_WORD.findall(record.title.lower())}
    if file.status == "added":
        return (
            start if any(word in link.path.rstrip("/").rpartition("/")[2].lower() for word in title) else None
        )
    names = set(_CODE_NAME.findall(record.text))
    changed = "\n".join(one.text for one in (*file.added, *file.removed))
    if len(names.intersection(_CODE_NAME.findall(changed))) >= MIN_NAMES:
        return next(
            (one.number for one in file.added if names.intersection(_CODE_NAME.findall(one.text))), start
        )
    if line := _in_named_definition(file, old, names.union(_CALLED_OR_QUOTED.findall(record.text))):
        return line
    # What the record is called, arriving in a file that did not have it: a retry, under "No retry".
    known = f"{file.path}\n{old}".lower()
    new = [word for word in title if word not in known]
    return next((line.number for line in file.added if any(word in line.text.lower() for word in new)), None)


def _in_named_definition(file: FileChange, old: str, names: set[str]) -> int | None:
    """The first line that the change edits in a named definition, and not in another inside that."""
    found, shift = definitions(old.split("\n")), 0
    for hunk in file.hunks():
        at = hunk.removed[0].number if hunk.removed else hunk.added[0].number - shift - 1
        shift += len(hunk.added) - len(hunk.removed)
        one = enclosing(found, at)
        is_inside = one and (hunk.removed or at < one.last or hunk.added[0].text[:1].isspace())
        if one and is_inside and one.name.rpartition(".")[2] in names:
            return hunk.added[0].number if hunk.added else file.position_after(at)
    return None


def first_line(file: FileChange) -> int | None:
    """Where the change starts in the new text."""
    if file.status == "deleted" or not (file.added or file.removed):
        return None
    starts = [file.position_after(line.number) for line in file.removed[:1]]
    return min([*starts, *(line.number for line in file.added[:1])])


def _reached(source: Source, cited: Cited, lines: Iterable[Line]) -> Iterator[tuple[str, int | None]]:
    """Each record with the first of the lines in one of its blocks, or None if the header cites it."""
    changed = [line.number for line in lines if line.text.strip()]
    for name, numbers in cited.items():
        scopes = [source.scope(number) for number in numbers]
        within = (line for line in changed if any(scope and line in scope for scope in scopes))
        if (first := next(within, None)) or None in scopes:
            yield name, first
