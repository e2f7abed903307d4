"""Recognises removed lines that come back wrapped another way, or with one variable renamed.

It rewrites the change as the removed code was written, so that `matching` needs only one set of rules.

Three quarters of the longest names that a file lost must be back in one file. Markup and data are left out.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

from contextgate.history.tokens import TokenStream, tokens_of, weight
from contextgate.lines import fold, names_in
from contextgate.models import FileChange, Line

MIN_RENAMED = 40  # characters, in two lines or more. With less, a name may be all that tells two lines apart.

_Found = dict[str, list[Line]]  # a removed line -> the added lines that hold it


class RemovedText(NamedTuple):
    """The lines that a commit took from each file, and the names in those that it added."""

    lines: dict[str, list[str]]
    added_names: list[str]


class ChangeTokens:
    """The tokens of a change, each file's read when they are first needed."""

    def __init__(self, files: Sequence[FileChange]) -> None:
        self.files = files
        self._added: dict[str, TokenStream] = {}

    def added(self, file: FileChange) -> TokenStream:
        if file.path not in self._added:
            self._added[file.path] = TokenStream(file.added)
        return self._added[file.path]

    @cached_property
    def removed(self) -> TokenStream:
        return TokenStream(line for file in self.files for line in file.removed)


class Respelled(NamedTuple):
    """The change with the removed spelling, and for each line that was replaced, what stands there really."""

    files: list[FileChange]
    origins: dict[tuple[str, Line], list[Line]]


def respell(change: ChangeTokens, removed: RemovedText, suspects: Mapping[str, Collection[str]]) -> Respelled:
    """`suspects` gives, for some of the change's files, the files whose lost lines they may hold."""
    result = Respelled([], {})
    for file in change.files:
        lost = [text for path in suspects.get(file.path, ()) for text in removed.lines.get(path, ())]
        found = _find(lost, change.added(file), change.removed, removed.added_names) if lost else {}
        if all(fold([text]) == fold(line.text for line in lines) for text, lines in found.items()):
            result.files.append(file)
            continue
        replaced = {line for lines in found.values() for line in lines}
        spelled = {Line(lines[0].number, text): lines for text, lines in found.items()}
        result.origins.update({(file.path, line): lines for line, lines in spelled.items()})
        added = sorted([*spelled, *(line for line in file.added if line not in replaced)])
        result.files.append(replace(file, added=tuple(added)))
    return result


def _find(lost: Iterable[str], added: TokenStream, before: TokenStream, taken: Collection[str]) -> _Found:
    """The lost lines that are new in `added`: as they were, or under the one renaming that explains most."""
    lines = {text: tokens for text in lost if (tokens := tokens_of(text))}
    found = {
        text: next(added.find(tokens))
        for text, tokens in lines.items()
        if (count := added.count(tokens)) and count > before.count(tokens)
    }
    renamed: dict[tuple[str, str], _Found] = defaultdict(dict)
    used = names_in(lines).union(taken)
    for text, tokens in lines.items():
        places = [] if text in found else [one for one in added.find_renamed(tokens) if len(one[0]) == 1]
        if not places or any(len(renames) <= 1 for renames, _ in before.find_renamed(tokens)):
            continue  # or the change had such a line already
        for [(old, new)], place in places:
            if _is_variable(old) and _is_variable(new) and new not in used:
                renamed[old, new].setdefault(text, place)
    best = max(renamed.values(), key=lambda some: sum(weight(lines[text]) for text in some), default={})
    both = _filling(found | best, lines)
    is_enough = len(both) > 1 and sum(weight(lines[text]) for text in both) >= MIN_RENAMED
    return both if is_enough else _filling(found, lines)


def _filling(found: _Found, tokens: Mapping[str, Sequence[str]]) -> _Found:
    """Those that make up most of the added lines they lie in. A short line is part of many longer ones."""
    filled = Counter[Line]()
    for text, place in found.items():
        filled.update(dict.fromkeys(place, len(tokens[text])))
    return {
        text: place
        for text, place in found.items()
        if all(4 * filled[line] >= 3 * len(tokens_of(line.text)) for line in place)
    }


def _is_variable(token: str) -> bool:
    return bool(re.fullmatch(r"(?!(?i:true|false|none|null|nil)$)[^\W\d]\w*", token))
